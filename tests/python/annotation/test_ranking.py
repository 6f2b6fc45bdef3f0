import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from schilda.annotation.markers import KEPT_PER_CLUSTER
from schilda.annotation.ranking import Statistics, best_genes, marker_scores, markers_from_comparison
from schilda.io.markers.marker_tables import read_markers
from schilda.stats.expression import Expression
from schilda.stats.markers import compare_groups

GENES = [f"G{number}" for number in range(2000)]


def compared(sizes, planted):
    """Poisson counts of one population, with ten genes raised in each group that is named in `planted`."""
    rng = np.random.default_rng(0)
    codes = np.repeat(np.arange(len(sizes)), list(sizes.values()))
    rates = np.tile(rng.lognormal(-3, 1.5, len(GENES)), (len(codes), 1))
    for name, first in planted.items():
        rates[:, first : first + 10] = 0.05
        rates[codes == list(sizes).index(name), first : first + 10] = 8
    expression = Expression(sparse.csr_matrix(rng.poisson(rates).astype(float)), GENES, True, "X")
    return compare_groups(expression, codes, list(sizes))


def test_specific_well_detected_genes_come_first():
    table = pd.DataFrame(
        [
            ("specific", 4.0, 0.9, 0.05, 1e-50),
            ("ambient", 5.0, 1.0, 0.95, 1e-50),
            ("patchy", 9.0, 0.15, 0.0, 1e-20),
            ("ribosomal", 0.7, 1.0, 0.99, 1e-200),
            ("near-absent", 12.0, 0.02, 0.0, 1e-12),
            ("down", -4.0, 0.2, 0.9, 1e-250),
            ("chance", 1.0, 0.4, 0.2, 0.004),
            ("untested", np.nan, 0.9, 0.1, np.nan),
        ],
        columns=["gene", "log2fc", "pct_in", "pct_out", "p"],
    ).set_index("gene")
    scores = pd.Series(marker_scores(Statistics(**{c: table[c].to_numpy() for c in table})), table.index)
    assert list(scores[scores > 0].sort_values(ascending=False).index) == [
        "specific",
        "ambient",
        "patchy",
        "ribosomal",
    ]


def test_without_detection_a_huge_fold_change_does_not_win_alone():
    scores = marker_scores(Statistics(log2fc=np.array([3.0, np.inf]), score=np.array([25.0, 4.0])))
    assert scores[0] > scores[1] > 0


rows = st.tuples(st.integers(0, 2), st.integers(0, 5), st.sampled_from([-1, 0, 1e-9, 0.5, 0.501, 3, 1e9]))


@given(st.lists(rows, max_size=30), st.permutations("abcdef"))
def test_best_genes_sorts_as_python_does(table, genes):
    expected = {}
    for code, name in enumerate("xyz"):
        ranked = sorted(
            (-score, genes[gene]) for cluster, gene, score in table if cluster == code and score > 0
        )
        expected[name] = list(dict.fromkeys(gene for _, gene in ranked))
    cluster, gene, score = np.array(table, float).reshape(-1, 3).T
    assert best_genes("xyz", genes, cluster.astype(int), gene.astype(int), score) == expected


def test_only_the_best_are_kept():
    best = best_genes(["a"], GENES, np.zeros(2000, int), np.arange(2000), np.arange(2000.0))
    assert best["a"] == GENES[::-1][:KEPT_PER_CLUSTER]


@pytest.mark.parametrize("size", [3, 5, 10, 100])
def test_small_clusters_get_their_genes(size):
    markers = markers_from_comparison(compared({"rest": 400, "small": size}, {"small": 0}), "")
    assert set(markers.genes["small"][:10]) == set(GENES[:10])


@pytest.mark.parametrize("size", [10, 30, 200])
def test_a_random_split_gets_next_to_none(size):
    markers = markers_from_comparison(compared({"rest": 400, "split": size}, {}), "")
    assert len(markers.genes["split"]) <= 1
    assert "up-regulated" in markers.reasons["rest"]


def test_a_matrix_gives_sizes_reasons_and_the_ranking_of_its_own_table():
    sizes = {"a": 150, "pair": 2, "b": 150}
    comparison = compared(sizes, {"a": 0, "pair": 10, "b": 20})
    markers = markers_from_comparison(comparison, "From X.")
    assert (markers.sizes, markers.origin, list(markers.genes)) == (sizes, "From X.", list(sizes))
    assert "under 3 cells" in markers.reasons["pair"]
    assert markers.detection.loc["b", "G20"] == comparison.pct_in[2, 20]
    assert markers.expression.loc["b", "G20"] == comparison.mean_in[2, 20]
    assert read_markers(comparison.table()).genes["a"] == markers.genes["a"]
