import numpy as np
import pytest
from scipy import sparse

from schilda.errors import InputError
from schilda.stats.expression import Expression, Scale, as_expression, find_scale

RNG = np.random.default_rng(0)
COUNTS = RNG.poisson(RNG.lognormal(-1, 1.5, 300) * RNG.lognormal(0, 0.4, (400, 1))).astype(float)
SHARES = COUNTS / COUNTS.sum(axis=1, keepdims=True)
LOGS = np.log1p(SHARES * 1e4)
CORRECTED = COUNTS * RNG.uniform(0.5, 1, COUNTS.shape)
TPM = CORRECTED / CORRECTED.sum(axis=1, keepdims=True) * 1e6
SEEN = LOGS[:, LOGS.any(axis=0)]

MATRICES = {
    "counts": (COUNTS, Scale.COUNTS),
    "shallow counts": (COUNTS.clip(max=3), Scale.COUNTS),
    "ambient-corrected counts": (CORRECTED, Scale.LINEAR),
    "CPM": (SHARES * 1e6, Scale.LINEAR),
    "TPM": (TPM, Scale.LINEAR),
    "normalised to a small total": (SHARES * 20, Scale.LINEAR),
    "corrected and normalised to a small total": (TPM / 1e5, Scale.LINEAR),
    "log-normalised": (LOGS, Scale.LOG),
    "log-normalised, some genes": (LOGS[:, :60], Scale.LOG),
    "log-normalised, rounded": (LOGS.round(2), Scale.LOG),
    "log of corrected counts": (np.log1p(COUNTS), Scale.LOG),
    "log TPM, some genes": (np.log1p(TPM)[:, :60], Scale.LOG),
    "log2 with size factors": (np.log2(COUNTS / RNG.lognormal(0, 0.4, (400, 1)) + 1), Scale.LOG2),
    "log2 TPM": (np.log2(TPM + 1), Scale.LOG2),
    "log10": (LOGS / np.log(10), Scale.LOG10),
    "z-scores": ((SEEN - SEEN.mean(axis=0)) / SEEN.std(axis=0), Scale.SCALED),
    "scaled without centring": (SEEN / SEEN.std(axis=0, ddof=1), Scale.SCALED),
    "scaled without centring, clipped": ((SEEN / SEEN.std(axis=0)).clip(max=4), Scale.SCALED),
    "zeros": (COUNTS * 0, Scale.EMPTY),
    "no cells": (COUNTS[:0], Scale.EMPTY),
    "one cell": (LOGS[:1], Scale.LOG),
}


@pytest.mark.parametrize("name", MATRICES)
@pytest.mark.parametrize("layout", [np.array, sparse.csr_matrix, sparse.csc_array])
def test_scale_is_told_from_the_values(name, layout):
    matrix, scale = MATRICES[name]
    assert find_scale(layout(matrix.astype(np.float32))) is scale


@pytest.mark.parametrize(
    ("value", "scale"), [(np.nan, Scale.NOT_FINITE), (np.inf, Scale.NOT_FINITE), (-1, Scale.SCALED)]
)
def test_one_bad_value_is_found_in_any_cell(value, scale):
    matrix = COUNTS.copy()
    matrix[1, 7] = value
    assert find_scale(sparse.csr_array(matrix)) is scale


def test_other_types():
    assert find_scale(COUNTS.astype(np.uint16)) is Scale.COUNTS
    assert find_scale(np.array([["a"]])) is Scale.NOT_NUMBERS


def test_expression_is_treated_by_its_scale():
    genes = list(map(str, range(300)))
    assert as_expression(TPM, genes, "X").counts
    logged = as_expression(np.log2(TPM + 1), genes, "X")
    assert (logged.counts, logged.log_base) == (False, 2)
    with pytest.raises(InputError, match="the assay holds scaled values"):
        as_expression(LOGS - 1, genes, "the assay")


def test_gene_names_must_fit_the_matrix():
    with pytest.raises(InputError, match="400 gene names"):
        Expression(COUNTS, ["gene"] * 400, True, "X")
