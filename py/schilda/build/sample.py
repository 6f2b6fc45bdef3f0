"""The cells on which pathway activity and co-expression are measured: a bounded number of each type."""

from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from schilda.stats.blocks import map_cell_blocks
from schilda.stats.expression import Expression, log_normalised

CELLS_PER_TYPE = 1000
CELLS_IN_ALL = 50_000
FEWEST_PER_TYPE = 50


def choose_cells(codes: np.ndarray, per_type: int | None) -> np.ndarray:
    """Ascending positions. The draw is seeded, since evenly spaced cells could fall in step with the file's order."""
    sizes = np.bincount(codes[codes >= 0])
    limit = per_type or _affordable(sizes)
    shuffled = np.random.RandomState(0).permutation(len(codes))
    by_type = shuffled[np.argsort(codes[shuffled], kind="stable")][np.count_nonzero(codes < 0) :]
    return np.sort(np.concatenate([cells[:limit] for cells in np.split(by_type, np.cumsum(sizes)[:-1])]))


def _affordable(sizes: np.ndarray) -> int:
    limits = range(CELLS_PER_TYPE, FEWEST_PER_TYPE, -1)
    return next(
        (limit for limit in limits if np.minimum(sizes, limit).sum() <= CELLS_IN_ALL), FEWEST_PER_TYPE
    )


def read_sample(expression: Expression, cells: np.ndarray, client: Any) -> Expression:
    """Those cells, log-normalised and in memory."""
    pick = partial(_pick, cells, expression.counts)
    blocks = list(map_cell_blocks(pick, expression, "Sampling cells", client=client))
    return Expression(sparse.vstack(blocks, format="csr"), expression.genes, False, expression.origin)


def _pick(cells: np.ndarray, counts: bool, block: sparse.csr_array, span: slice) -> sparse.csr_array:
    rows = block[cells[slice(*np.searchsorted(cells, [span.start, span.stop]))] - span.start]
    return (log_normalised(rows) if counts else rows).astype(np.float32)
