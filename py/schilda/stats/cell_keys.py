"""A key for each cell that follows from its values alone, so that a sample does not depend on the cells' order."""

from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from schilda.stats.compiled import in_parallel, kernel
from schilda.stats.stored import Sliceable, StoredMatrix, map_lines


def cell_keys(matrix: Any, client: Any = None) -> np.ndarray:
    """Two rows of hashes, as `np.lexsort` takes them: of each cell's values, and of which genes it has.

    The genes lead, so that counts and their logs give one sample. Whole numbers add up alike in any order.
    """
    weights = np.random.default_rng(0).integers(2**63, size=matrix.shape[1], dtype=np.uint64)
    cells = matrix.shape[0]
    if sparse.issparse(matrix) and matrix.format in ("csr", "csc"):
        by_gene = matrix.format == "csc"
        return _keys(weights, by_gene, matrix.T if by_gene else matrix, slice(0, None))
    stored = matrix if isinstance(matrix, StoredMatrix) else Sliceable(matrix)
    parts = map_lines(partial(_keys, weights, stored.by_gene), stored, "Sampling cells", client)
    return sum(parts, np.zeros((2, cells), np.uint64)) if stored.by_gene else np.hstack(list(parts))


def _keys(weights: np.ndarray, by_gene: bool, lines: sparse.csr_array, span: slice) -> np.ndarray:
    keys = np.zeros((2, lines.shape[by_gene]), np.uint64)
    # In stretches, so that values of another type are never copied whole.
    step = max(lines.shape[0] * 2**22 // max(lines.nnz, 1), 1)

    def add(first: int) -> None:
        starts = lines.indptr[first : first + step + 1].astype(np.int64)
        entries = slice(starts[0], starts[-1])
        bits = np.asarray(lines.data[entries], np.float32).view(np.uint32)
        indices = lines.indices[entries].astype(np.int32, copy=False)
        if by_gene:
            _add_genes(starts - starts[0], indices, bits, weights[span.start + first :], keys)
        else:
            _add_cells(starts - starts[0], indices, bits, weights, keys[:, first:])

    firsts = range(0, lines.shape[0], step)
    # Stretches of genes all add to the same keys, so they take turns.
    list(map(add, firsts) if by_gene else in_parallel(add, firsts))
    return keys


@kernel
def _add_cells(
    starts: np.ndarray, genes: np.ndarray, bits: np.ndarray, weights: np.ndarray, keys: np.ndarray
) -> None:
    for cell in range(len(starts) - 1):
        values = pattern = np.uint64(0)
        for entry in range(np.uint64(starts[cell]), np.uint64(starts[cell + 1])):
            weight = weights[np.uint64(genes[entry])]
            values += weight * np.uint64(bits[entry])
            pattern += weight * np.uint64(bits[entry] != 0)
        keys[0, cell], keys[1, cell] = values, pattern


@kernel
def _add_genes(
    starts: np.ndarray, cells: np.ndarray, bits: np.ndarray, weights: np.ndarray, keys: np.ndarray
) -> None:
    for gene in range(len(starts) - 1):
        for entry in range(starts[gene], starts[gene + 1]):
            keys[0, cells[entry]] += weights[gene] * np.uint64(bits[entry])
            keys[1, cells[entry]] += weights[gene] * np.uint64(bits[entry] != 0)
