"""The default knockout, on planted programmes and on noise."""

import anndata
import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import schilda
from schilda.cli import app

RAISED, LOWERED = ["CD3D", "CD3E", "CD3G", "CD247", "LCK", "ZAP70", "LAT", "LCP2"], ["CD14", "LYZ", "CST3"]
B_TARGETS = ["CD19", "CD79A", "CD79B", "MS4A1", "BLNK", "CD22"]
ABUNDANT = [f"RPL{number}" for number in range(3, 16)]
NAMED = ["TCF7", *RAISED, *LOWERED, "PAX5", *B_TARGETS, *ABUNDANT, "IRF6"]


def simulated(seed, cells=400):
    """TCF7 and PAX5 have targets. Cells differ in depth, and abundant genes rise and fall together."""
    rng = np.random.default_rng(seed)
    names = [*NAMED, *(f"ZNF{number}" for number in range(400, 850))]
    rates = pd.DataFrame(np.ones((cells, 1)) * rng.uniform(0.2, 6, len(names)), columns=names)
    rates[NAMED], rates[ABUNDANT] = 3.0, 40.0
    first, second, third = rng.gamma(2, 0.5, (3, cells, 1))
    rates[["TCF7", *RAISED]] *= first
    rates[LOWERED] *= 3 * np.exp(-1.5 * first)
    rates[["PAX5", *B_TARGETS]] *= second
    rates[ABUNDANT] *= third
    counts = rng.poisson(rates.to_numpy() * rng.lognormal(0, 0.4, (cells, 1))).astype(np.float32)
    obs = pd.DataFrame({"half": np.resize(["a", "b"], cells)}, map(str, range(cells)))
    return anndata.AnnData(counts, obs, pd.DataFrame(index=names))


@pytest.fixture(scope="module")
def cells():
    return simulated(0)


def significant(result, gene, way):
    return set(result.table.query("knockout == @gene and p_adj < 0.05 and direction == @way").gene)


def test_each_knockout_finds_its_own_targets_with_their_sign(cells):
    result = schilda.knockout(cells, ["tcf7", "PAX5", "ZNF400"])
    for gene, way, targets in [
        ("TCF7", "down", RAISED),
        ("TCF7", "up", LOWERED),
        ("PAX5", "down", B_TARGETS),
    ]:
        assert significant(result, gene, way) >= set(targets)
    # An FDR of 0.05 allows one false gene beside these 17.
    assert (result.table.p_adj < 0.05).sum() <= 18
    assert "ZNF400: nothing specific" in repr(result)
    pathways = result.pathways.query("knockout == 'TCF7' and direction == 'down' and p_adj < 0.05")
    assert pathways.pathway.str.contains("T cell|TCR").any()
    assert schilda.plot_knockout(result, "ZNF400").get_suptitle().endswith("(nothing specific)")


def test_the_effect_is_a_regression_that_allows_for_depth(cells):
    totals = cells.X.sum(axis=1)
    levels = pd.DataFrame(np.log2(1 + cells.X / totals[:, None] * 1e4), columns=cells.var_names)
    depth = np.log1p(np.c_[(cells.X > 0).sum(axis=1), totals].astype(float))
    design = np.c_[levels.TCF7, np.ones(len(depth)), depth, depth**2]
    slopes = np.linalg.lstsq(design, levels[RAISED + LOWERED], rcond=None)[0][0]
    found = schilda.knockout(cells, "TCF7").table.set_index("gene").effect[RAISED + LOWERED]
    np.testing.assert_allclose(found, -slopes * levels.TCF7.mean(), rtol=1e-3)


def test_logs_give_what_counts_give(cells):
    logged = cells.copy()
    logged.X = np.log1p(cells.X.astype(float) / cells.X.sum(axis=1, keepdims=True) * 1e4)
    first, second = (schilda.knockout(each, "TCF7").table.set_index("gene").z for each in (cells, logged))
    np.testing.assert_allclose(first, second[first.index], atol=0.02)


@pytest.mark.parametrize(("count", "kept"), [(40, 1), (300, 0.04)])
def test_shuffled_genes_seldom_have_a_significant_partner(count, kept):
    data, rng = simulated(count, count), np.random.default_rng(1)
    data.X = rng.permuted(rng.binomial(data.X.astype(int), kept), axis=0).astype(np.float32)
    least = schilda.knockout(data, data.var_names[-130:]).table.groupby("knockout").p_adj.min()
    assert len(least) > 80 and (least < 0.05).mean() <= 0.05


def test_names_that_are_no_genes_are_left_out_and_never_read_as_aliases(cells, caplog):
    result = schilda.knockout(cells, ["LPS", "electroacupuncture", "PAX5"])
    assert set(result.table.knockout) == {"PAX5"} and "Left out 'LPS', 'electroacupuncture'" in caplog.text
    with pytest.raises(schilda.InputError, match="no gene 'LPS'"):
        schilda.knockout(cells, "LPS")


def test_a_tables_factors_are_knocked_out_in_their_own_clusters(cells, tmp_path, monkeypatch):
    table = pd.DataFrame(
        {"cluster": list("aaabb"), "factor": ["SOX2", "TCF7", "PAX5", "PAX5", "TCF7"], "groupby": "half"}
    )
    result = schilda.knockout(cells, table, top=1)
    assert set(zip(result.table.group, result.table.knockout, strict=True)) == {("a", "TCF7"), ("b", "PAX5")}
    alone = schilda.knockout(cells[cells.obs.half == "b"].copy(), "PAX5").table
    for found in (result.table.query("group == 'b'"), schilda.knockout(cells, table, group="b", top=1).table):
        np.testing.assert_allclose(found.z, alone.z)
    assert "PAX5 in b" in schilda.plot_knockout(result, group="b").get_suptitle()
    with pytest.raises(schilda.InputError, match="'PAX5 in a' was not knocked out"):
        schilda.plot_knockout(result, "PAX5", group="a")

    monkeypatch.chdir(tmp_path)
    cells.copy().write_h5ad("cells.h5ad")
    table.to_csv("factors.csv", index=False)
    done = CliRunner().invoke(app, "knockout cells.h5ad factors.csv --top 1 -o genes.csv --plot a.png")
    assert done.exit_code == 0, done.output
    np.testing.assert_allclose(pd.read_csv("genes.csv").z, result.table.z, atol=1e-4)


@pytest.mark.parametrize(
    ("genes", "options", "message"),
    [
        ("TCF7", {"method": "crispr"}, "'coexpression', 'sctenifoldknk'"),
        ("TCF7", {"groupby": "half"}, "needs a group"),
        (pd.DataFrame({"name": ["TCF7"]}), {}, "no factor"),
        (pd.DataFrame({"factor": ["LPS"], "gene": ""}), {}, "None of the table's 1 factors is a gene"),
        (pd.DataFrame({"factor": ["TCF7", "PAX5"], "cell_type": ["T", "B"]}), {}, "several types"),
    ],
)
def test_bad_requests_are_refused(cells, genes, options, message):
    with pytest.raises(schilda.InputError, match=message):
        schilda.knockout(cells, genes, **options)
