"""Sums and columns of sparse cells, taken a few cells at a time and on several threads."""

import numpy as np
from scipy import sparse

from schilda.stats.compiled import in_parallel, kernel

# Enough to be worth a thread.
CELLS_AT_ONCE = 1000
SPARE_PLACES = 64


def with_values(cells: sparse.csr_array, values: np.ndarray) -> sparse.csr_array:
    """Other values in the same places, which are shared and not copied."""
    return sparse.csr_array((values, cells.indices, cells.indptr), cells.shape)


def group_moments(values: sparse.csr_array, labels: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each group's mean and variance of each gene. A label of -1 leaves a cell out."""
    means, variances = np.zeros((2, count, values.shape[1]), np.float32)

    def fill(group: int) -> None:
        _moments(*_arrays(values), np.flatnonzero(labels == group), means[group], variances[group])

    list(in_parallel(fill, np.unique(labels[labels >= 0]).tolist()))
    return means, variances


def gene_moments(values: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """Each gene's mean and variance in all the cells."""
    (mean,), (variance,) = group_moments(values, np.zeros(values.shape[0], int), 1)
    return mean, variance


def median(rows: np.ndarray) -> np.ndarray:
    """`np.median(rows, axis=0)`. For few rows, sorting is several times as fast."""
    ordered = np.sort(rows, axis=0)
    return (ordered[(len(rows) - 1) // 2] + ordered[len(rows) // 2]) / 2


def pooled_means(values: sparse.csr_array, members: np.ndarray) -> np.ndarray:
    """The mean of the cells in each row of `members`."""
    return _pooled(values, members, np.arange(values.shape[1]))


def dense_columns(values: sparse.csr_array, genes: np.ndarray, rows: np.ndarray | None = None) -> np.ndarray:
    """`values[rows][:, genes].toarray()`, for genes that do not repeat. The default is all rows."""
    return _pooled(values, (np.arange(values.shape[0]) if rows is None else rows)[:, None], genes)


def _pooled(values: sparse.csr_array, members: np.ndarray, genes: np.ndarray) -> np.ndarray:
    # The other genes fall into spare places, which is faster than a test, and into several, so that none waits.
    places = len(genes) + np.arange(values.shape[1], dtype=np.uint32) % SPARE_PLACES
    places[genes] = np.arange(len(genes))
    members, means = np.ascontiguousarray(members, np.intp), np.empty((len(members), len(genes)), np.float32)
    step = max(CELLS_AT_ONCE // members.shape[1], 1)
    parts = [slice(start, start + step) for start in range(0, len(members), step)]
    list(in_parallel(lambda part: _means(*_arrays(values), places, members[part], means[part]), parts))
    return means


def _arrays(values: sparse.csr_array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Unsigned, so that the kernels need not look for indices that count from the end."""
    return values.data, values.indices.view(f"u{values.indices.itemsize}"), values.indptr.astype(np.uintp)


@kernel
def _moments(
    data: np.ndarray,
    genes: np.ndarray,
    starts: np.ndarray,
    rows: np.ndarray,
    mean: np.ndarray,
    variance: np.ndarray,
) -> None:
    sums = np.zeros((len(mean), 2))
    for row in rows:
        for at in range(starts[row], starts[row + 1]):
            value = np.float64(data[at])
            sums[genes[at], 0] += value
            sums[genes[at], 1] += value * value
    for gene in range(len(mean)):
        level = sums[gene, 0] / len(rows)
        mean[gene], variance[gene] = level, max(sums[gene, 1] / len(rows) - level * level, 0.0)


@kernel
def _means(
    data: np.ndarray,
    genes: np.ndarray,
    starts: np.ndarray,
    places: np.ndarray,
    members: np.ndarray,
    means: np.ndarray,
) -> None:
    size = np.float32(members.shape[1])
    for pool in range(len(members)):
        sums = np.zeros(means.shape[1] + SPARE_PLACES, np.float32)
        for row in members[pool]:
            for at in range(starts[row], starts[row + 1]):
                sums[places[genes[at]]] += data[at]
        for place in range(means.shape[1]):
            means[pool, place] = sums[place] / size
