"""scTenifoldKnk's method, against the slow obvious way and a planted regulator."""

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from typer.testing import CliRunner

import schilda
from schilda.cli import app
from schilda.knockouts.sctenifoldknk.alignment import displacement
from schilda.knockouts.sctenifoldknk.denoising import Network, denoise
from schilda.knockouts.sctenifoldknk.regression import regression_network

TARGETS = ["CD3D", "CD3E", "CD3G", "CD247", "LCK", "ZAP70", "LAT", "LCP2", "ITK", "CD4"]


@pytest.mark.parametrize(("cells", "genes", "seed"), [(40, 25, 0), (15, 30, 1), (30, 30, 2)])
def test_regression_equals_one_svd_per_gene(cells, genes, seed):
    values = np.random.default_rng(seed).poisson(2, (cells, genes)).astype(float)
    scaled, expected = stats.zscore(values, ddof=1), np.zeros((genes, genes))
    for gene in range(genes):
        others = np.arange(genes) != gene
        axes = np.linalg.svd(scaled[:, others])[2][:3].T
        expected[others, gene] = (
            axes @ np.linalg.lstsq(scaled[:, others] @ axes, scaled[:, gene], rcond=None)[0]
        )
    np.testing.assert_allclose(regression_network(values, 3), expected, atol=2e-6)


@pytest.mark.parametrize("genes", [12, 60])
def test_counted_copies_equal_repeated_cells(genes):
    rng = np.random.default_rng(genes)
    values, copies = rng.poisson(2, (25, genes)).astype(float), rng.integers(1, 4, 25)
    repeated = regression_network(np.repeat(values, copies, axis=0), 3)
    np.testing.assert_allclose(regression_network(values, 3, copies), repeated, atol=2e-6)


def test_denoising_recovers_what_the_networks_share():
    rng = np.random.default_rng(0)
    shared = rng.normal(size=(30, 3)) @ rng.normal(size=(3, 30))
    noisy = [sparse.csr_array(shared + rng.normal(scale=0.3, size=(30, 30))) for _ in range(10)]
    found = denoise(noisy, 3, rng)
    np.testing.assert_allclose(found.outgoing @ found.incoming.T, shared / np.abs(shared).max(), atol=0.04)


@pytest.mark.parametrize("seed", range(3))
def test_alignment_equals_a_dense_eigendecomposition(seed):
    outgoing, incoming = np.random.default_rng(seed).uniform(0, 0.5, (2, 40, 3)) ** 2
    wild = outgoing @ incoming.T * (1 - np.eye(40))
    knocked = wild * (np.arange(40) != 7)[:, None]
    tie = 0.9 * ((wild + 1).sum() + (knocked + 1).sum()) / 80 * np.eye(40)
    joint = np.block([[wild + 1, tie], [tie, knocked + 1]]) * (1 - np.eye(80))
    values, vectors = np.linalg.eig(np.diag(joint.sum(axis=0)) - joint)
    lowest = vectors[:, np.argsort(values.real)[1:3]]
    expected = np.linalg.norm(lowest[:40] - lowest[40:], axis=1)
    np.testing.assert_allclose(displacement(Network(outgoing, incoming), 7, 2), expected, rtol=1e-4)


@pytest.fixture(scope="module")
def planted():
    """TCF7 drives ten genes; two other programmes vary apart from it."""
    rng = np.random.default_rng(0)
    symbols = [f"ZNF{number}" for number in range(500, 689)]
    rates = np.full((400, 200), 3.0)
    for programme in (slice(0, 11), slice(11, 22), slice(22, 33)):
        rates[:, programme] *= rng.gamma(2, 0.5, (400, 1))
    cells = anndata.AnnData(rng.poisson(rates).astype(np.float32))
    cells.var_names = ["TCF7", *TARGETS, *symbols]
    cells.X[:, -1] = 0
    cells.obs["half"] = np.repeat(["a", "b"], 200)
    return cells


def test_a_planted_regulators_targets_and_their_pathway_are_found(planted):
    result = schilda.knockout(planted, ["tcf7", "ZNF500"], method="scTenifoldKnk", n_networks=4)
    others = result.table.query("knockout == 'TCF7' and gene != 'TCF7'")
    assert set(others.gene[:10]) == set(TARGETS)
    assert len(significant := set(others.gene[others.p_adj < 0.05])) >= 5 and significant <= set(TARGETS)
    assert not set(result.table.query("knockout == 'ZNF500'").gene[:11]) & set(TARGETS)
    assert (
        result.pathways.query("knockout == 'TCF7' and p_adj < 0.05").pathway.str.contains("T cell|TCR").any()
    )


def test_a_seed_repeats_and_logs_give_what_counts_give(planted):
    logged = planted.copy()
    logged.X = np.log1p(planted.X.astype(float) / planted.X.sum(axis=1, keepdims=True) * 1e4)
    first, again, other = (
        schilda.knockout(cells, "TCF7", method="sctenifoldknk", n_networks=2, seed=seed)
        .table.set_index("gene")
        .distance.sort_index()
        for cells, seed in [(planted, 1), (logged, 1), (planted, 2)]
    )
    np.testing.assert_allclose(first, again, rtol=0.01, atol=first.max() * 1e-4)
    assert not np.allclose(first, other, rtol=0.01, atol=0)


@pytest.mark.parametrize(
    ("genes", "options", "message"),
    [
        ("TCF77", {}, "Near names: 'TCF7'"),
        ("ZNF688", {}, "detected in 0.0%"),
        ([], {}, "No gene"),
        ("TCF7", {"groupby": "half", "group": "c"}, "'a', 'b'"),
        ("TCF7", {"n_genes": 10**6}, "n_genes"),
    ],
)
def test_bad_input_is_refused(planted, genes, options, message):
    with pytest.raises(schilda.InputError, match=message):
        schilda.knockout(planted, genes, **options)


def test_the_command_writes_tables_and_a_plot(planted, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    planted.copy().write_h5ad("cells.h5ad")
    options = "--method sctenifoldknk --groupby half --group a --n-networks 2"
    options += " -o genes.csv --pathways sets.csv --plot plot.png"
    done = CliRunner().invoke(app, ["knockout", "cells.h5ad", "TCF7", *options.split()])
    assert done.exit_code == 0, done.output
    assert set(pd.read_csv("genes.csv").gene[:11]) == {"TCF7", *TARGETS}
    assert "pathway" in pd.read_csv("sets.csv") and (tmp_path / "plot.png").read_bytes().startswith(
        b"\x89PNG"
    )
