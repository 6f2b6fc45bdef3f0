"""Some genes' normalised values, summed over groups of cells."""

import math
from functools import partial
from typing import Any

import numpy as np
from numpy import uint64
from scipy import sparse

from schilda.stats.blocks import map_cell_blocks
from schilda.stats.compiled import kernel
from schilda.stats.expression import SCALE_FACTOR, Expression


def group_sums(
    expression: Expression, codes: np.ndarray, genes: np.ndarray, client: Any = None
) -> np.ndarray:
    """Groups by the distinct `genes`, not logged. `codes` gives each cell's group, or -1 to leave it out."""
    places = np.full(len(expression.genes), -1)
    places[genes] = np.arange(len(genes))
    sums = np.zeros((codes.max() + 1, len(genes)))
    work = partial(_block_sums, codes, places, 0.0 if expression.counts else math.log(expression.log_base))
    for groups, part in map_cell_blocks(work, expression, "Comparing samples", client=client):
        sums[groups] += part
    return sums


def _block_sums(
    codes: np.ndarray, places: np.ndarray, to_natural: float, block: sparse.csr_array, cells: slice
) -> tuple[np.ndarray, np.ndarray]:
    groups, rows = np.unique(codes[cells], return_inverse=True)
    sums = np.zeros((len(groups), places.max() + 1))
    indices, values = block.indices.astype(np.int32, copy=False), block.data.astype(float, copy=False)
    _add_cells(
        block.indptr.astype(np.int64),
        indices,
        values,
        rows,
        places,
        to_natural,
        np.empty(len(places), np.int64),
        sums,
    )
    return groups[groups >= 0], sums[groups >= 0]


@kernel
def _add_cells(
    starts: np.ndarray, genes: np.ndarray, values: np.ndarray,
    rows: np.ndarray, places: np.ndarray, to_natural: float, wanted: np.ndarray, sums: np.ndarray,
) -> None:  # fmt: skip
    """`to_natural` is 0 for counts. A cell's wanted entries are listed first, without a branch for each."""
    for cell in range(len(rows)):
        depth, count, row = 0.0, 0, sums[rows[cell]]
        for entry in range(starts[cell], starts[cell + 1]):
            depth += values[uint64(entry)]
            wanted[uint64(count)] = entry
            count += places[uint64(genes[uint64(entry)])] >= 0
        for entry in wanted[:count]:
            if to_natural:
                row[places[genes[entry]]] += math.exp(values[entry] * to_natural) - 1
            else:
                row[places[genes[entry]]] += values[entry] / depth * SCALE_FACTOR
