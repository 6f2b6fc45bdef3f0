"""The kernel of the Wilcoxon test: rank sums of every group for one block of genes.

Only values above zero are sorted. A gene's zeros form one tie, whose midrank follows from their number.
Positions are unsigned in the hot loops, which spares numba's check for negative indices.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy import uint64

from schilda.stats.compiled import kernel
from schilda.stats.expression import SCALE_FACTOR

SHORT_RUN = 24
WIDEST_DIGIT = 10
# Up to here, the first term that the series for exp leaves out is below 1e-15.
SERIES_REACH = 1 / 8


class GeneBlock(NamedTuple):
    """Consecutive genes in compressed columns, with at most one entry per gene and cell."""

    starts: np.ndarray  # int64, one more than there are genes
    cells: np.ndarray  # int32
    values: np.ndarray  # float64


class RankSums(NamedTuple):
    """Genes by groups, except for `ties`. Blocks join by concatenation."""

    detected: np.ndarray  # cells above zero
    linear: np.ndarray  # sum of normalised values, not logged
    excess: np.ndarray  # rank sum less its expectation, which is U - n1 n2 / 2
    ties: np.ndarray  # per gene, the sum of t^3 - t over ties of size t


def rank_block(
    block: GeneBlock, codes: np.ndarray, sizes: np.ndarray, depths: np.ndarray | None, log_base: float
) -> RankSums:
    """Rank one block. `depths` is each cell's total where the values are counts, and None for logs."""
    genes = len(block.starts) - 1
    shape = (genes, len(sizes))
    sums = RankSums(np.zeros(shape), np.zeros(shape), np.zeros(shape), np.zeros(genes))
    longest = np.diff(block.starts).max(initial=0)
    values, groups = np.empty((2, longest)), np.empty((2, longest), codes.dtype)
    cell_depths = np.empty(0) if depths is None else depths
    _rank_genes(
        *block, codes, cell_depths, math.log(log_base), sizes.sum(),
        values[0], values[0].view(uint64), groups[0], values[1].view(uint64), groups[1],
        np.empty(2 << WIDEST_DIGIT, np.uint32), np.empty((longest // 2 + 1, 2), np.int64), *sums,
    )  # fmt: skip
    zeros = sizes.sum() - sums.detected.sum(axis=1)
    sums.excess[:] += (sizes - sums.detected) * ((zeros - sizes.sum()) / 2)[:, None]
    sums.ties[:] += (zeros - 1) * zeros * (zeros + 1)
    return sums


@kernel
def _rank_genes(
    starts: np.ndarray, cells: np.ndarray, stored: np.ndarray,
    codes: np.ndarray, depths: np.ndarray, to_natural: float, population: int,
    values: np.ndarray, keys: np.ndarray, groups: np.ndarray,
    spare_keys: np.ndarray, spare_groups: np.ndarray, tallies: np.ndarray, pending: np.ndarray,
    detected: np.ndarray, linear: np.ndarray, excess: np.ndarray, ties: np.ndarray,
) -> None:  # fmt: skip
    """`keys` is `values` seen as integers: positive doubles sort as their bits do."""
    counts = len(depths) > 0
    for gene in range(len(ties)):
        n = 0
        for entry in range(uint64(starts[gene]), uint64(starts[gene + 1])):
            cell, value = uint64(cells[entry]), stored[entry]
            if value > 0 and codes[cell] >= 0:
                # Seurat's order of operations, on which its ties depend.
                values[uint64(n)] = value / depths[cell] * SCALE_FACTOR if counts else value
                groups[uint64(n)] = codes[cell]
                n += 1
        _sort(keys[:n], groups, spare_keys, spare_groups, tallies, pending)
        if counts:
            _tie_as_logs(values[:n])
        _find_last_of_ties(keys[:n], spare_keys)
        ties[gene] = _add_ranks(keys[:n], groups, spare_keys, population, detected[gene], excess[gene])
        if not counts:
            _unlog(values[:n], to_natural)
        of_gene = linear[gene]
        for position in range(uint64(n)):
            of_gene[uint64(groups[position])] += values[position]


@kernel
def _tie_as_logs(values: np.ndarray) -> None:
    """Seurat ranks logarithms, which can be equal for counts that differ in their last bits."""
    last = 0.0
    for position in range(len(values)):
        value = values[position]
        if (last < value) & (value < last * (1 + 1e-14)) and math.log1p(value) == math.log1p(last):
            value = values[position] = last
        last = value


@kernel
def _find_last_of_ties(keys: np.ndarray, lasts: np.ndarray) -> None:
    later = last = uint64(0)
    for position in range(len(keys) - 1, -1, -1):
        at = uint64(position)
        last = last if keys[at] == later else at
        lasts[at], later = last, keys[at]


@kernel
def _add_ranks(
    keys: np.ndarray, groups: np.ndarray, lasts: np.ndarray, population: int,
    detected: np.ndarray, excess: np.ndarray,
) -> float:  # fmt: skip
    """Add each sorted value's centred midrank to its group, and return the sum of t^3 - t.

    A midrank lies halfway between the two ends of its tie. One sweep from each side finds them
    without branching on ties, which no processor can predict.
    """
    first_rank, squares, earlier, first = (population + 1) / 2 - len(keys), 0.0, uint64(0), 0
    for position in range(len(keys)):
        at = uint64(position)
        first = first if keys[at] == earlier else position
        group, last, earlier = uint64(groups[at]), np.int64(lasts[at]), keys[at]
        squares += (last - first) * (last - first + 2)
        detected[group] += 1
        excess[group] += first_rank + (first + last) / 2
    return squares


@kernel
def _unlog(values: np.ndarray, to_natural: float) -> None:
    """Sorted values lie close together, so most follow from an earlier one by a short series, faster than exp.

    It is exact to the last few bits, and what subtracting 1 loses vanishes beside the fold change's pseudocount.
    """
    first = 0
    while first < len(values):
        start = values[first]
        base, last = math.exp(start * to_natural), first + 1
        while last < len(values) and (values[uint64(last)] - start) * to_natural < SERIES_REACH:
            last += 1
        for position in range(uint64(first), uint64(last)):
            x = (values[position] - start) * to_natural
            series = 1 / 120 + x * (1 / 720 + x * (1 / 5040 + x * (1 / 40320 + x * (1 / 362880))))
            values[position] = (
                base * (1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * series))))) - 1
            )
        first = last


@kernel
def _sort(
    keys: np.ndarray, groups: np.ndarray, spare_keys: np.ndarray, spare_groups: np.ndarray,
    tallies: np.ndarray, pending: np.ndarray,
) -> None:  # fmt: skip
    """Sort by leading bits, then again wherever those left a run out of order. Linear in the length."""
    pending[0, 0], pending[0, 1], waiting = 0, len(keys), 1
    while waiting:
        waiting -= 1
        first, last = pending[waiting, 0], pending[waiting, 1]
        run, run_groups = keys[first:last], groups[first:last]
        if len(run) <= SHORT_RUN:
            _insertion_sort(run, run_groups)
            continue
        least, shift = _sort_by_leading_bits(run, run_groups, spare_keys, spare_groups, tallies)
        stop = 1
        while stop < len(run):
            if run[uint64(stop)] < run[uint64(stop - 1)]:
                lead, start = (run[stop] - least) >> shift, stop - 1
                while start > 0 and (run[start - 1] - least) >> shift == lead:
                    start -= 1
                while stop < len(run) and (run[stop] - least) >> shift == lead:
                    stop += 1
                pending[waiting, 0], pending[waiting, 1] = first + start, first + stop
                waiting += 1
            stop += 1


@kernel
def _insertion_sort(keys: np.ndarray, groups: np.ndarray) -> None:
    for position in range(1, len(keys)):
        key, group = keys[position], groups[position]
        while position > 0 and keys[position - 1] > key:
            keys[position], groups[position] = keys[position - 1], groups[position - 1]
            position -= 1
        keys[position], groups[position] = key, group


@kernel
def _sort_by_leading_bits(
    keys: np.ndarray, groups: np.ndarray,
    spare_keys: np.ndarray, spare_groups: np.ndarray, tallies: np.ndarray,
) -> tuple[uint64, uint64]:  # fmt: skip
    """Two radix passes that order the keys by `(key - least) >> shift`. Returns `least` and `shift`."""
    n, one = uint64(len(keys)), uint64(1)
    least = most = keys[0]
    for i in range(n):
        least = keys[i] if keys[i] < least else least
        most = keys[i] if keys[i] > most else most
    width, shift = uint64(5), uint64(0)
    while width < WIDEST_DIGIT and n >> width:
        width += one
    while (most - least) >> shift >> width >> width:
        shift += one
    digits = one << width
    low, high = tallies[:digits], tallies[digits:]
    for digit in range(digits):
        low[digit] = high[digit] = 0
    for i in range(n):
        lead = (keys[i] - least) >> shift
        low[lead & (digits - one)] += 1
        high[lead >> width] += 1
    _radix_pass(n, keys, groups, spare_keys, spare_groups, low, least, shift, digits)
    _radix_pass(n, spare_keys, spare_groups, keys, groups, high, least, shift + width, digits)
    return least, shift


@kernel
def _radix_pass(
    n: uint64, keys: np.ndarray, groups: np.ndarray, to_keys: np.ndarray, to_groups: np.ndarray,
    tally: np.ndarray, least: uint64, shift: uint64, digits: uint64,
) -> None:  # fmt: skip
    placed = uint64(0)
    for digit in range(digits):
        tally[digit], placed = placed, placed + tally[digit]
    for i in range(n):
        key = keys[i]
        digit = (key - least) >> shift & (digits - uint64(1))
        place = tally[digit]
        to_keys[place], to_groups[place], tally[digit] = key, groups[i], place + 1
