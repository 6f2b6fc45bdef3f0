"""Array operations on clusters by candidates."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np
from scipy import sparse

# Stands in for zero in a divisor.
TINY = 1e-6
# So many entries of an array of clusters by genes are worked on at a time, as they fit the processor's cache.
BATCH_AREA = 2**17

Outcome = TypeVar("Outcome")


def by_clusters(work: Callable[[slice], Outcome], shape: tuple[int, ...]) -> list[Outcome]:
    """`work(rows)` for each stretch of an array of clusters by genes, on all threads. It loads numba."""
    from schilda.stats.compiled import in_parallel

    step = max(BATCH_AREA // shape[1], 1)
    return list(in_parallel(work, [slice(first, first + step) for first in range(0, shape[0], step)]))


def by_genes(work: Callable[[slice], Outcome], shape: tuple[int, ...]) -> list[Outcome]:
    return by_clusters(work, shape[::-1])


def pick(values: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """From clusters by all cell types to clusters by `terms`."""
    return np.take_along_axis(values, terms, axis=1)


def lookup(matrix: sparse.csr_array, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """`matrix[rows, columns]`, broadcast; zero where a position is -1."""
    rows, columns = np.broadcast_arrays(rows, columns)
    values = np.zeros(rows.shape, matrix.dtype)
    if (known := (rows >= 0) & (columns >= 0)).any():
        values[known] = matrix[rows[known], columns[known]]
    return values


def dense_product(left: sparse.csr_array, right: sparse.csr_array) -> np.ndarray:
    """As `(left @ right).toarray()`, in half the time: the rows of `right` are added straight into the result."""
    rows = right[left.indices]
    values = rows.data * np.repeat(left.data, np.diff(rows.indptr))
    shape = left.shape[0], right.shape[1]
    return np.asarray(sparse.csr_array((values, rows.indices, rows.indptr[left.indptr]), shape).toarray())


def row_quantiles(values: np.ndarray, share: float) -> np.ndarray:
    """As `np.quantile` along the rows, whose selection is several times slower than a whole sort."""
    ordered = np.array(values, order="C")
    ordered.sort()
    below, beyond = divmod(share * (values.shape[1] - 1), 1)
    low, high = ordered[:, int(below)], ordered[:, int(below) + (beyond > 0)]
    return low + beyond * (high - low)


def relative(scores: np.ndarray) -> np.ndarray:
    """As shares of each cluster's best."""
    return scores / np.maximum(scores.max(axis=1, keepdims=True), TINY)


def damped(scores: np.ndarray) -> np.ndarray:
    """As `relative`, but a cluster whose best score is small keeps small ones."""
    return scores / (scores.max(axis=1, keepdims=True) + 1)


def softmax(scores: np.ndarray) -> np.ndarray:
    """Over the last axis. Importing SciPy's would add a tenth to every start."""
    odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)
