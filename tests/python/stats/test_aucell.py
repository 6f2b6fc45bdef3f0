import itertools
import logging
import math

import anndata
import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from scipy import sparse
from typer.testing import CliRunner

import schilda
from schilda.cli import app
from schilda.graph.store import BUNDLED
from schilda.stats import blocks

DEMO = BUNDLED.parent / "pancreas.h5ad"


def cells_of(values):
    genes = pd.DataFrame(index=[f"g{gene}" for gene in range(values.shape[1])])
    return anndata.AnnData(values, pd.DataFrame(index=[f"c{n}" for n in range(values.shape[0])]), genes)


def recovery_area(order, members, top):
    """The area under the curve of members found by each rank, over that of the best ranking."""
    found = np.cumsum(np.isin(order, members))[: top - 1]
    return found.sum() / np.minimum(np.arange(1, top), len(members)).sum()


def slow_score(cell, members, top):
    """The area is a sum over genes, and a tied gene takes each of its tie's ranks equally often."""
    ties = [np.flatnonzero(cell == level) for level in np.unique(cell)[::-1]]
    best = np.minimum(np.arange(1, top), len(members)).sum()
    area, above = 0, 0
    for tie in ties:
        area += np.isin(tie, members).sum() * np.mean([max(top - above - 1 - n, 0) for n in range(len(tie))])
        above += len(tie)
    return area / best


def named(sets):
    return {f"s{number}": [f"g{gene}" for gene in genes] for number, genes in enumerate(sets)}


def test_without_ties_a_score_is_the_area_under_the_recovery_curve():
    rng = np.random.default_rng(0)
    values = np.array([rng.permutation(410) for _ in range(12)], float)
    sets = [rng.choice(410, size, replace=False) for size in (1, 5, 19, 20, 21, 200, 410)]
    expected = [[recovery_area(np.argsort(-cell), genes, 21) for genes in sets] for cell in values]
    np.testing.assert_allclose(schilda.aucell(cells_of(values), named(sets)), expected, atol=1e-14)


def test_ties_give_the_mean_over_every_way_to_break_them():
    values, members = np.array([[3, 1, 1, 1, 0, 0], [0, 2, 0, 0, 0, 0], [0] * 6, [1] * 6], float), [1, 4]
    orders = np.array(list(itertools.permutations(range(6))))
    expected = [
        np.mean([recovery_area(order, members, 4) for order in orders if (np.diff(cell[order]) <= 0).all()])
        for cell in values
    ]
    np.testing.assert_allclose(schilda.aucell(cells_of(values), named([members]), max_rank=4)["s0"], expected)


@pytest.mark.parametrize("seed", range(8))
def test_sparse_counts_match_the_slow_way_in_every_layout(seed, tmp_path, monkeypatch):
    rng = np.random.default_rng(seed)
    genes = int(rng.integers(40, 300))
    monkeypatch.setattr(blocks, "BLOCK_AREA", 4 * genes)
    values = rng.poisson(rng.lognormal(-1, 1.5, (15, 1)) * rng.lognormal(0, 1, genes)).astype(np.float32)
    sets = [rng.choice(genes, rng.integers(1, genes), replace=False) for _ in range(6)]
    expected = [[slow_score(cell, members, math.ceil(genes / 20)) for members in sets] for cell in values]
    scores = schilda.aucell(cells_of(values), named(sets))
    np.testing.assert_allclose(scores, expected, atol=1e-14)
    for layout in (sparse.csr_matrix, sparse.csc_matrix):
        cells_of(layout(np.log1p(values))).write_h5ad(tmp_path / "cells.h5ad")
        assert_frame_equal(schilda.aucell(tmp_path / "cells.h5ad", named(sets)), scores, check_exact=True)


def test_repeated_and_absent_genes_do_not_count_and_absent_sets_are_reported(caplog):
    cells = cells_of(np.random.default_rng(0).poisson(2, (5, 100)).astype(float))
    sets = {
        "clean": ["g1", "g2"],
        "messy": ["g1", "g1", "other", "g2"],
        "absent": ["g1", *"abcde"],
        "empty": [],
    }
    with caplog.at_level(logging.WARNING):
        scores = schilda.aucell(cells, sets, max_rank=50)
    assert list(scores) == ["clean", "messy"]
    assert scores.clean.tolist() == scores.messy.tolist()
    assert "'absent', 'empty'" in caplog.text


@pytest.mark.parametrize(
    ("sets", "options", "message"),
    [
        ({"a": ["G1", "G2"]}, {}, "such as 'G1', 'G2', and the cells 'g0'"),
        ({}, {}, "are empty"),
        (["g1"], {}, "are a list"),
        ("nowhere.gmt", {}, "no file"),
        ({"a": ["g1"]}, {"max_rank": 1}, "from 2 to 100"),
        ({"a": ["g1"]}, {"max_rank": "many"}, "from 2 to 100"),
        ({"a": ["g1"]}, {"graph": BUNDLED}, "only one can be scored"),
        (None, {}, "none can be scored"),
    ],
)
def test_bad_input(sets, options, message):
    with pytest.raises(schilda.InputError, match=message):
        schilda.aucell(cells_of(np.ones((3, 100))), sets, **options)


def test_the_graphs_pathways_are_the_default_and_annotation_takes_the_scores():
    cells = anndata.read_h5ad(DEMO)
    scores = schilda.aucell(cells)
    edges = schilda.load_graph().table("participates_in").to_pandas()
    genes = edges.gene[edges.pathway == "R-HSA-264876"].str.removeprefix("human:")
    genes = [*genes, "TMEM27"]  # The cells have CLTRN under its old name.
    np.testing.assert_allclose(scores["Insulin processing"], schilda.aucell(cells, {"a": genes})["a"])
    plain = schilda.annotate(cells, groupby="cluster").table
    assert schilda.annotate(cells, groupby="cluster", aucell=scores).table.cl_id.equals(plain.cl_id)


def test_the_command_writes_what_the_function_gives(tmp_path):
    (tmp_path / "sets.gmt").write_text("beta\t\tINS\tIAPP\nalpha\t\tGCG\tTTR\n")
    options = ["--gene-sets", str(tmp_path / "sets.gmt"), "-o", str(tmp_path / "scores.csv")]
    assert CliRunner().invoke(app, ["aucell", str(DEMO), *options]).exit_code == 0
    expected = schilda.aucell(DEMO, {"beta": ["INS", "IAPP"], "alpha": ["GCG", "TTR"]})
    assert_frame_equal(pd.read_csv(tmp_path / "scores.csv", index_col="cell"), expected, check_names=False)
