"""Array operations on clusters by candidates."""

import numpy as np
from scipy import sparse

# Stands in for zero in a divisor.
TINY = 1e-6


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
