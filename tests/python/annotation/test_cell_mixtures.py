"""Mixtures found cell by cell."""

import re

import anndata
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import schilda
from schilda.annotation.decide.cell_mixtures import _split
from schilda.annotation.decide.single_cells import SingleCells
from schilda.graph.store import BUNDLED
from schilda.stats.expression import Expression
from schilda.stats.markers import compare_groups
from schilda.stats.sample import IN_ALL, PER_GROUP, sample_places

BETA = "type B pancreatic cell"


@pytest.fixture
def cells():
    return anndata.read_h5ad(BUNDLED.parent / "pancreas.h5ad")


def pooled(cells, larger, smaller, count):
    """`count` cells of one type among those of another, and the share that they make."""
    groups = cells.obs.cell_type.astype(str)
    groups.iloc[np.flatnonzero(groups == smaller)[:count]] = larger
    cells.obs["pooled"] = groups
    return schilda.annotate(cells, groupby="pooled", tissue="pancreas"), count / (groups == larger).sum()


def stated_share(row):
    return int(re.search(r"(\d+)%", row["reason"])[1]) / 100


def test_a_small_share_of_another_type_is_noted(cells):
    result, share = pooled(cells, BETA, "endothelial cell", 5)
    row = result.row(BETA)
    assert share < 0.15 and "endothelial" in row["reason"]
    assert (row["status"], row["cl_id"]) == ("confident", "CL:0000169")
    assert stated_share(row) == pytest.approx(share, abs=0.03)


@pytest.mark.parametrize(("larger", "smaller"), [(BETA, "endothelial cell"), ("endothelial cell", BETA)])
def test_a_mixture_is_named_after_its_larger_part(cells, larger, smaller):
    result, share = pooled(cells, larger, smaller, 15)
    row = result.row(larger)
    assert (row["status"], row["cell_type"], row["second_cell_type"]) == ("mixed", larger, smaller)
    assert row["state"] is None and row["confidence"] > 0.8
    assert stated_share(row) == pytest.approx(share, abs=0.08)
    assert result.evidence[larger]["second_supporting"]


def test_the_sample_holds_the_cells_own_normalised_values(cells):
    codes = np.arange(cells.n_obs) % 3 - 1
    expression = Expression(cells.X, list(cells.var_names), True, "X")
    sample = compare_groups(expression, codes, ["a", "b"], sample=True).sample
    counts = cells.X.toarray()[codes >= 0].astype(float)
    wanted = np.arange(cells.n_vars) % 7 > 0
    expected = np.log1p(1e4 * counts / counts.sum(1)[:, None])
    np.testing.assert_allclose(sample.values(wanted).toarray(), expected[:, wanted], rtol=1e-6)
    assert sample.group.tolist() == codes[codes >= 0].tolist()


@pytest.mark.parametrize("log_base", [None, 2])
def test_parts_of_the_sample_have_their_cells_shares_and_means(log_base):
    counts = np.random.default_rng(0).poisson(1, (40, 70))
    linear = 1e4 * counts / counts.sum(axis=1, keepdims=True)
    values = np.log2(1 + linear) if log_base else counts
    expression = Expression(values, list(map(str, range(70))), not log_base, "X", log_base or np.e)
    parts = [np.array([3, 30, 7]), np.arange(10, 25)]
    shares, means = compare_groups(expression, np.arange(40) % 2, ["a", "b"], sample=True).sample.summaries(
        parts
    )
    np.testing.assert_allclose(shares, [(counts[part] > 0).mean(axis=0) for part in parts])
    np.testing.assert_allclose(means, [linear[part].mean(axis=0) for part in parts], rtol=1e-5)


def test_labelling_a_mixtures_parts_repeats_no_warning(cells, caplog):
    cells.obs["pooled"] = cells.obs.cell_type.astype(str).replace("endothelial cell", BETA)
    assert schilda.annotate(cells, groupby="pooled", tissue="xyzzy").row(BETA)["reason"]
    assert caplog.text.count("xyzzy") == 1


@given(st.lists(st.integers(0, 400), min_size=2, max_size=6), st.integers(0, 99))
def test_each_group_gives_its_cells_up_to_the_limit(sizes, seed):
    codes = np.random.default_rng(seed).permutation(np.repeat(np.arange(-1, len(sizes) - 1), sizes))
    places = sample_places(codes, np.array(sizes[1:]), lambda: np.zeros((1, len(codes))))
    taken = np.bincount(codes[places >= 0], minlength=len(sizes) - 1)
    assert taken.tolist() == np.minimum(sizes[1:], PER_GROUP).tolist()
    assert places[places >= 0].tolist() == list(range(taken.sum()))


@pytest.mark.parametrize("layout", [sparse.csr_array, sparse.csc_array, np.asarray])
def test_the_same_cells_are_sampled_in_any_order_and_layout(layout):
    rng = np.random.default_rng(0)
    counts, codes = rng.poisson(1, (900, 30)).astype(float), np.arange(900) % 2

    def sampled(order, layout):
        expression = Expression(layout(counts[order]), list(map(str, range(30))), True, "X")
        sample = compare_groups(expression, codes[order], ["a", "b"], sample=True).sample
        return sorted(map(tuple, sample.values(np.ones(30, bool)).toarray()))

    assert sampled(rng.permutation(900), layout) == sampled(np.arange(900), sparse.csr_array)


def test_more_groups_than_the_sample_has_room_for_give_a_cell_each():
    codes = np.repeat(np.arange(IN_ALL + 1), 2)
    places = sample_places(codes, np.full(IN_ALL + 1, 2), lambda: np.zeros((1, len(codes))))
    assert codes[places >= 0].tolist() == list(range(IN_ALL + 1))


def test_a_third_type_that_resembles_the_second_joins_neither_part():
    epithelial, t, nk = [0.5, 0, 0], [0, 0.5, 0.1], [0, 0.3, 0.5]
    scores = np.repeat([epithelial, t, nk], [30, 12, 6], axis=0)
    cells = SingleCells(np.arange(3), scores, ~np.eye(3, dtype=bool), [np.arange(48)])
    assert [part.tolist() for part in _split(cells, 0)] == [list(range(30)), list(range(30, 42))]
