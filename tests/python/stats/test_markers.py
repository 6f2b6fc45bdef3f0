import logging
import math
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats

from schilda import progress
from schilda.errors import InputError
from schilda.stats.expression import Expression
from schilda.stats.markers import compare_groups

LAYOUTS = [sparse.csr_array, sparse.csc_matrix, np.ascontiguousarray, np.asfortranarray]


def compare(matrix, codes, counts=True, groups=None, **options):
    genes = [f"g{number}" for number in range(matrix.shape[1])]
    names = [f"c{number}" for number in range(groups or max(codes) + 1)]
    return compare_groups(Expression(matrix, genes, counts, "X", **options), np.array(codes), names)


def log_normalise(counts):
    rows = [(row, float(np.cumsum(row)[-1]) or 1) for row in counts.astype(float)]
    return np.array([[math.log1p(count / total * 10_000) for count in row] for row, total in rows])


def slow_comparison(logs, codes, group):
    inside, outside = logs[codes == group], logs[(codes != group) & (codes >= 0)]
    varies = np.ptp(logs[codes >= 0], axis=0) > 0
    p, u = np.ones(len(varies)), np.full(len(varies), len(inside) * len(outside) / 2)
    if varies.any():
        u[varies], p[varies] = stats.mannwhitneyu(inside[:, varies], outside[:, varies], method="asymptotic")
    terms = [np.log2((np.expm1(cells).sum(axis=0) + 1) / len(cells)) for cells in (inside, outside)]
    return {
        "p": p,
        "z": np.sign(u - len(inside) * len(outside) / 2) * stats.norm.isf(p / 2),
        "log2fc": terms[0] - terms[1],
        "pct_in": (inside > 0).mean(axis=0),
        "pct_out": (outside > 0).mean(axis=0),
        "mean_in": np.expm1(inside).mean(axis=0),
    }


def assert_agrees(comparison, logs, codes):
    found = vars(comparison) | comparison.of_genes()._asdict()
    for group in np.unique(codes[codes >= 0]):
        for name, expected in slow_comparison(logs, codes, group).items():
            slack = 0 if name == "p" else 1e-11
            assert_allclose(found[name][group], expected, rtol=1e-9, atol=slack, err_msg=name)


def slow_table(
    logs, codes, only_pos=False, min_pct=0.01, logfc_threshold=0.1, min_diff_pct=-1, return_thresh=0.01
):
    rows = []
    for group in range(codes.max() + 1):
        found, kept = slow_comparison(logs, codes, group), []
        for gene, (p, change) in enumerate(zip(found["p"], found["log2fc"], strict=True)):
            pcts = [round(float(found[side][gene]), 3) for side in ("pct_in", "pct_out")]
            common = max(pcts) >= min_pct and max(pcts) - min(pcts) >= min_diff_pct
            if common and (change if only_pos else abs(change)) >= logfc_threshold and p < return_thresh:
                kept.append([p, change, *pcts, min(1, p * logs.shape[1]), f"c{group}", f"g{gene}"])
        rows += sorted(kept, key=lambda row: (row[0], -abs(row[2] - row[3])))
    return pd.DataFrame(
        rows, columns=["p_val", "avg_log2FC", "pct.1", "pct.2", "p_val_adj", "cluster", "gene"]
    )


@pytest.fixture(scope="module")
def cells():
    """Counts with many ties, two empty genes, an empty cell and cells of no group."""
    rng = np.random.default_rng(0)
    codes = rng.permutation(np.repeat([0, 1, 2, -1], [103, 61, 37, 9]))
    counts = rng.poisson((rng.lognormal(-1, 1.5, 70) * rng.lognormal(0, 0.7, (4, 70)))[codes])
    counts[:, [0, 69]] = counts[5] = 0
    return counts.astype(np.float32), codes


@pytest.mark.parametrize("layout", LAYOUTS)
def test_counts_and_logs_agree_with_scipy(cells, layout):
    counts, codes = cells
    logs = log_normalise(counts)
    assert_agrees(compare(layout(counts), codes), logs, codes)
    single = logs.astype(np.float32)
    assert_agrees(compare(layout(single), codes, counts=False), single.astype(float), codes)


def test_log2_values_give_the_same_fold_changes(cells):
    counts, codes = cells
    logs = log_normalise(counts)
    assert_agrees(compare(logs / math.log(2), codes, counts=False, log_base=2), logs, codes)


@settings(max_examples=80)
@given(st.data(), st.integers(2, 70), st.integers(1, 6), st.sampled_from(LAYOUTS), st.booleans())
def test_any_small_matrix_agrees_with_scipy(data, cells, genes, layout, counts):
    values = st.sampled_from([0, 0, 0, 1, 2, 3, 0.1, 0.2, 0.3, 0.7]) | st.floats(0.01, 9)
    matrix = data.draw(arrays(float, (cells, genes), elements=values))
    codes = np.append(data.draw(arrays(int, cells - 2, elements=st.integers(-1, 3))), [0, 1])
    comparison = compare(layout(matrix), codes, counts, groups=5)
    assert_agrees(comparison, log_normalise(matrix) if counts else matrix, codes)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"only_pos": True},
        {"min_pct": 0.5, "logfc_threshold": 1},
        {"min_diff_pct": 0.2, "return_thresh": 0.5},
    ],
)
def test_table_has_seurats_columns_rows_and_order(cells, options):
    counts, codes = cells
    expected = slow_table(log_normalise(counts), codes, **options)
    assert len(expected) > 10
    table = compare(sparse.csr_array(counts), codes).table(**options)
    pd.testing.assert_frame_equal(table, expected, rtol=1e-9, atol=0, check_dtype=False)


def test_p_underflows_as_in_r_and_then_the_gap_in_shares_decides():
    codes = np.repeat([0, 1], 1000)
    logs = (np.arange(2000)[:, None] < [826, 828, 900, 1000, 900]).astype(float)
    comparison = compare(logs, codes, counts=False)
    assert comparison.z[0, 0] < 37.5193 < comparison.z[0, 1] < 37.6
    table = comparison.table(only_pos=True)
    assert table.gene.tolist() == ["g3", "g2", "g4", "g1", "g0"]
    assert (table.p_val == 0).tolist() == [True, True, True, True, False]


def test_shares_are_rounded_as_r_does_before_they_are_filtered():
    # From R 4.2: round(c(1, 3, 7, 9, 13) / 80, 3) and round(1 / 16, 3).
    shares = np.array([1 / 80, 3 / 80, 7 / 80, 9 / 80, 13 / 80, 1 / 16])
    rounded = [0.013, 0.038, 0.088, 0.112, 0.162, 0.062]
    comparison = compare(np.eye(2).repeat(6, axis=1).repeat(30, axis=0)[:, :6], np.repeat([0, 1], 30), False)
    comparison = replace(comparison, pct_in=np.tile(shares, (2, 1)), detected=np.rint(shares * 30))
    assert comparison.table(only_pos=True).sort_values("gene")["pct.1"].tolist() == rounded
    assert "g1" in comparison.table(min_pct=rounded[1]).gene.tolist()


def test_tiny_groups_stay_in_the_rest_but_get_no_rows(cells, caplog):
    counts, codes = cells
    codes = np.append([3, 3], codes[2:])
    comparison = compare(counts, codes)
    assert_agrees(comparison, log_normalise(counts), codes)
    with caplog.at_level(logging.WARNING):
        assert set(comparison.table(return_thresh=1).cluster) == {"c0", "c1", "c2"}
    assert "'c3'" in caplog.text


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_matrix_of_zeros_gives_an_empty_table(layout):
    assert compare(layout(np.zeros((8, 3))), [0, 1] * 4).table().shape == (0, 7)


@pytest.mark.parametrize(
    ("codes", "message"),
    [
        ([1, 1, 1, -1], "only one group, 'c1'"),
        ([-1] * 4, "no group"),
        ([0, 1], "not fit"),
        ([0, 1, 2, 0], "not fit"),
    ],
)
def test_unusable_groups_are_refused(codes, message):
    with pytest.raises(InputError, match=message):
        compare(np.ones((4, 2)), codes, groups=2)


@pytest.mark.parametrize("value", [-1, np.nan, np.inf])
def test_impossible_values_are_refused(value):
    with pytest.raises(InputError, match="X has negative, missing or infinite"):
        compare(np.array([[1, 2], [value, 1]]), [0, 1])


def test_progress_is_reported_for_each_block(cells):
    heard = []
    with progress.listening(lambda task, done, total: heard.append((done, total))):
        compare(*cells)
    assert len(heard) > 10
    assert_array_equal(heard, [(done, len(heard) - 1) for done in range(len(heard))])


def test_importing_loads_neither_numba_nor_anndata():
    script = (
        "import sys, schilda.stats.markers, schilda.io.cells; print({'numba', 'anndata'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


@pytest.mark.parametrize("groups", [128, 129])
def test_many_groups(groups):
    codes = np.arange(400) % groups
    logs = np.random.default_rng(0).poisson(1, (400, 2)) / 2
    assert_agrees(compare(logs, codes, counts=False), logs, codes)
