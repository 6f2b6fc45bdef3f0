"""AUCell: how early a gene set's genes come in each cell's ranking (Aibar et al., Nat Methods 14:1083, 2017).

A gene at rank r earns max(T - r, 0), and a set's score is its genes' sum over the most that they could earn.
Tied genes, zeros included, share the mean of their ranks' earnings. That is exactly what AUCell, which breaks
ties at random, gives on average.
"""

import math
from collections.abc import Iterator
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
from numpy import uint64
from scipy import sparse

from schilda.errors import InputError, arg
from schilda.stats.blocks import map_cell_blocks
from schilda.stats.compiled import kernel
from schilda.stats.expression import Expression

TOP_SHARE = 0.05
# 2^64 over the golden ratio, which spreads the bits of nearby doubles over a hash table.
_SCATTER = uint64(0x9E3779B97F4A7C15)


def score_cells(
    expression: Expression,
    members: sparse.csr_array,
    *,
    max_rank: int | None = None,
    dtype: type = np.float64,
    client: Any = None,
) -> np.ndarray:
    """Cells by sets. `members` is genes by sets, with an entry for each member and no empty set."""
    scores: np.ndarray = np.empty((expression.matrix.shape[0], members.shape[1]), dtype)
    first = 0
    for block in _blocks(expression, members, _checked_rank(max_rank, members.shape[0]), client):
        scores[first : first + len(block)] = block
        first += len(block)
    return scores


def _checked_rank(max_rank: int | None, genes: int) -> int:
    rank = math.ceil(TOP_SHARE * genes) if max_rank is None else max_rank
    if not isinstance(rank, Real) or rank % 1 or not 2 <= rank <= genes:
        raise InputError(
            f"AUCell would look at each cell's top {rank} of {genes} genes, which gives no score. Use a "
            f"matrix of all genes, or set {arg.max_rank} to a whole number from 2 to {genes}."
        )
    return int(float(rank))


def _blocks(
    expression: Expression, members: sparse.csr_array, rank: int, client: Any
) -> Iterator[np.ndarray]:
    sizes = np.bincount(members.indices, minlength=members.shape[1]).astype(float)
    work = partial(
        _score_block, members.indptr.astype(uint64), members.indices.astype(np.uint32), sizes, rank
    )
    return map_cell_blocks(work, expression, "Scoring gene sets", client=client)


def _score_block(
    starts: np.ndarray, sets: np.ndarray, sizes: np.ndarray, rank: int, block: sparse.csr_array, cells: slice
) -> np.ndarray:
    values, scores = block.data.astype(np.float64), np.zeros((block.shape[0], len(sizes)))
    counted = np.minimum(sizes, rank - 1)
    most = counted * rank - counted * (counted + 1) / 2
    rows, genes = block.indptr.astype(np.int64), block.indices.astype(np.uint32)
    zeros = _earn(rows, values, values.view(uint64), block.shape[1], rank)
    _add_to_sets(rows, genes, values, zeros, starts, sets, sizes, most, scores)
    return scores


@kernel
def _earn(rows: np.ndarray, values: np.ndarray, bits: np.ndarray, genes: int, rank: int) -> np.ndarray:
    """Replace each value by what it earns, and return what a zero earns in each cell. `bits` views `values`.

    A cell has thousands of values but few levels, so those are counted in a hash table and alone are sorted.
    """
    width = 4
    while 1 << width < 2 * genes:
        width += 1
    # Slots hold a level's number, counting from 1.
    slots, mask = np.zeros(1 << width, np.uint32), uint64((1 << width) - 1)
    levels, places = np.empty(genes, np.uint64), np.empty(genes, np.uint64)
    tally, level_of = np.empty(genes), np.empty(genes, np.uint32)
    zeros = np.zeros(len(rows) - 1)
    for cell in range(len(zeros)):
        own, found = bits[rows[cell] : rows[cell + 1]], 0
        for entry in range(len(own)):
            slot = own[entry] * _SCATTER >> uint64(64 - width)
            while slots[slot] and levels[slots[slot] - 1] != own[entry]:
                slot = (slot + uint64(1)) & mask
            if not slots[slot]:
                levels[found], places[found], tally[found] = own[entry], slot, 0
                found += 1
                slots[slot] = found
            level_of[entry] = slots[slot] - 1
            tally[level_of[entry]] += 1
        above = 0.0
        # Positive doubles sort as their bits do.
        for level in np.argsort(levels[:found])[::-1]:
            tied = tally[level]
            tally[level], slots[places[level]] = _mean_earning(above, tied, rank), 0
            above += tied
        zeros[cell] = _mean_earning(above, genes - above, rank)
        for entry in range(len(own)):
            values[rows[cell] + entry] = tally[level_of[entry]]
    return zeros


@kernel
def _mean_earning(above: float, tied: float, rank: int) -> float:
    earning = min(tied, rank - 1 - above)
    return earning * (rank - above - (earning + 1) / 2) / tied if earning > 0 else 0.0


@kernel
def _add_to_sets(
    rows: np.ndarray, genes: np.ndarray, earned: np.ndarray, zeros: np.ndarray,
    starts: np.ndarray, sets: np.ndarray, sizes: np.ndarray, most: np.ndarray, scores: np.ndarray,
) -> None:  # fmt: skip
    """Every member is first taken for a zero, so that only a cell's detected genes need a visit."""
    for cell in range(len(zeros)):
        sums = scores[cell]
        for entry in range(uint64(rows[cell]), uint64(rows[cell + 1])):
            gene, extra = genes[entry], earned[entry] - zeros[cell]
            if extra > 0:
                for member in range(starts[gene], starts[gene + 1]):
                    sums[sets[member]] += extra
        for number in range(len(sums)):
            sums[number] = min((sums[number] + zeros[cell] * sizes[number]) / most[number], 1.0)
