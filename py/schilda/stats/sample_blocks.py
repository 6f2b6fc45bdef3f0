"""The kernels that take a sample of cells out of a block of genes, and that sum it over groups of them."""

import math

import numpy as np
from numpy import uint64
from scipy import sparse

from schilda.stats.compiled import kernel
from schilda.stats.expression import SCALE_FACTOR
from schilda.stats.rank_sums import GeneBlock


def sampled(block: GeneBlock, places: np.ndarray, depths: np.ndarray | None) -> sparse.csc_array:
    """The cells that have a place, by the block's genes. Counts are normalised, and logs stay as they are."""
    # SciPy would widen every index to match 64-bit starts.
    starts = np.zeros(len(block.starts), np.int32)
    rows, values = np.empty(len(block.cells), np.int32), np.empty(len(block.cells), np.float32)
    _take_cells(*block, places, np.empty(0) if depths is None else depths, starts, rows, values)
    columns = values[: starts[-1]].copy(), rows[: starts[-1]].copy(), starts
    return sparse.csc_array(columns, shape=(places.max() + 1, len(starts) - 1))


def part_sums(block: sparse.csc_array, parts: np.ndarray, log_base: float | None) -> np.ndarray:
    """Two arrays of genes by parts: the cells above zero, and the sum of their normalised values.

    `parts` gives each cell's, or -1.
    """
    sums = np.zeros((2, block.shape[1], parts.max() + 1))
    to_natural = 0.0 if log_base is None else math.log(log_base)
    _add_to_parts(block.indptr, block.indices, block.data, parts, to_natural, *sums)
    return sums


@kernel
def _take_cells(
    starts: np.ndarray, cells: np.ndarray, stored: np.ndarray, places: np.ndarray, depths: np.ndarray,
    to_starts: np.ndarray, to_rows: np.ndarray, to_values: np.ndarray,
) -> None:  # fmt: skip
    """Every entry is written and only some are kept, since no processor can predict which."""
    taken = uint64(0)
    for gene in range(len(starts) - 1):
        for entry in range(uint64(starts[gene]), uint64(starts[gene + 1])):
            cell, value = uint64(cells[entry]), stored[entry]
            to_rows[taken] = row = places[cell]
            to_values[taken] = value / depths[cell] * SCALE_FACTOR if len(depths) else value
            taken += uint64((row >= 0) & (value > 0))
        to_starts[gene + 1] = taken


@kernel
def _add_to_parts(
    starts: np.ndarray, cells: np.ndarray, values: np.ndarray, parts: np.ndarray, to_natural: float,
    detected: np.ndarray, linear: np.ndarray,
) -> None:  # fmt: skip
    for gene in range(len(starts) - 1):
        for entry in range(uint64(starts[gene]), uint64(starts[gene + 1])):
            part = parts[uint64(cells[entry])]
            if part >= 0:
                value = np.float64(values[entry])
                if to_natural:
                    value = np.exp(value * to_natural) - 1
                detected[gene, part] += 1
                linear[gene, part] += value
