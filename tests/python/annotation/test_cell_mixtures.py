"""Mixtures found cell by cell."""

import re

import anndata
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import schilda
from schilda.graph.store import BUNDLED
from schilda.stats.expression import Expression
from schilda.stats.markers import compare_groups
from schilda.stats.sample import PER_GROUP, sample_places

BETA = "type B pancreatic cell"


@pytest.fixture
def cells():
    return anndata.read_h5ad(BUNDLED.parent / "pancreas.h5ad")


def test_a_small_share_of_another_type_is_found(cells):
    groups = cells.obs.cell_type.astype(str)
    groups.iloc[np.flatnonzero(groups == "endothelial cell")[:5]] = BETA
    cells.obs["pooled"] = groups
    result = schilda.annotate(cells, groupby="pooled")
    row, share = result.row(BETA), 5 / (groups == BETA).sum()
    assert share < 0.15
    assert (row["status"], row["cl_id"], row["second_cl_id"]) == ("mixed", "CL:0000169", "CL:0000115")
    assert int(re.search(r"(\d+)%", row["reason"])[1]) / 100 == pytest.approx(share, abs=0.03)
    assert (
        result.row("pancreatic A cell")["status"] == result.row("endothelial cell")["status"] == "confident"
    )


def test_the_sample_holds_the_cells_own_normalised_values(cells):
    codes = np.arange(cells.n_obs) % 3 - 1
    expression = Expression(cells.X, list(cells.var_names), True, "X")
    sample = compare_groups(expression, codes, ["a", "b"], sample=True).sample
    counts = cells.X.toarray()[codes >= 0].astype(float)
    wanted = np.arange(cells.n_vars) % 7 > 0
    expected = np.log1p(1e4 * counts / counts.sum(1)[:, None])
    np.testing.assert_allclose(sample.values(wanted).toarray(), expected[:, wanted], rtol=1e-6)
    assert sample.group.tolist() == codes[codes >= 0].tolist()


@given(st.lists(st.integers(0, 400), min_size=2, max_size=6), st.integers(0, 99))
def test_each_group_gives_its_cells_up_to_the_limit(sizes, seed):
    codes = np.random.default_rng(seed).permutation(np.repeat(np.arange(-1, len(sizes) - 1), sizes))
    places = sample_places(codes, np.array(sizes[1:]))
    taken = np.bincount(codes[places >= 0], minlength=len(sizes) - 1)
    assert taken.tolist() == np.minimum(sizes[1:], PER_GROUP).tolist()
    assert places[places >= 0].tolist() == list(range(taken.sum()))


def test_a_small_second_type_is_shown_by_its_usual_genes(cells):
    evidence = schilda.annotate(cells, groupby="cell_type", tissue="pancreas").evidence[
        "pancreatic ductal cell"
    ]
    genes = {each["gene"] for each in evidence["second_supporting"]}
    assert {"PRSS1", "CPA1"} <= genes and not genes & set(evidence["markers"])
