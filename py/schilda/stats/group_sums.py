"""Some genes' normalised values, summed over groups of cells."""

import math
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from schilda.stats.expression import SCALE_FACTOR, Expression


def group_sums(
    expression: Expression, codes: np.ndarray, genes: np.ndarray, client: Any = None
) -> np.ndarray:
    """Groups by `genes`, not logged. `codes` gives each cell's group, or -1 to leave it out."""
    from schilda.stats.blocks import map_cell_blocks

    log_base = None if expression.counts else expression.log_base
    sums = np.zeros((codes.max() + 1, len(genes)))
    work = partial(_block_sums, codes, genes, log_base)
    for groups, part in map_cell_blocks(work, expression, "Comparing samples", client=client):
        sums[groups] += part
    return sums


def _block_sums(
    codes: np.ndarray, genes: np.ndarray, log_base: float | None, block: sparse.csr_array, cells: slice
) -> tuple[np.ndarray, np.ndarray]:
    kept = np.flatnonzero(codes[cells] >= 0)
    groups, rows = np.unique(codes[cells][kept], return_inverse=True)
    values = block[:, genes].astype(float)
    if log_base is None:
        weights = SCALE_FACTOR / np.maximum(block.sum(axis=1, dtype=float), 1e-300)
    else:
        values, weights = (values * math.log(log_base)).expm1(), np.ones(block.shape[0])
    members = sparse.csr_array((weights[kept], (rows, kept)), shape=(len(groups), block.shape[0]))
    return groups, (members @ values).toarray()
