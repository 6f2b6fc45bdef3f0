"""A few cells of each group, picked out of the blocks of genes as they pass."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from schilda.stats.expression import SCALE_FACTOR

if TYPE_CHECKING:
    from schilda.stats.rank_sums import GeneBlock

PER_GROUP = 150
IN_ALL = 10_000


@dataclass(frozen=True, eq=False)
class CellSample:
    """`blocks` are cells by consecutive genes, log-normalised; `group` is each cell's."""

    blocks: list[sparse.csc_array]
    group: np.ndarray

    def values(self, wanted: np.ndarray) -> sparse.csc_array:
        """Cells by the genes where `wanted` is true. Few are, so the whole blocks are never joined."""
        parts = np.split(wanted, np.cumsum([block.shape[1] for block in self.blocks[:-1]], dtype=int))
        return sparse.hstack([block[:, part] for block, part in zip(self.blocks, parts, strict=True)], "csc")

    def rows(self, groups: int) -> list[np.ndarray]:
        """Each group's cells."""
        ends = np.cumsum(np.bincount(self.group, minlength=groups))
        return np.split(np.argsort(self.group, kind="stable"), ends[:-1])

    def summaries(self, parts: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """Parts by genes: the share of the part's cells with the gene, and their mean normalised value."""
        sizes, cells = np.array([len(part) for part in parts]), np.concatenate(parts)
        members = (
            np.repeat(1 / sizes, sizes),
            (np.repeat(np.arange(len(parts)), sizes), np.arange(len(cells))),
        )
        mean, values = (
            sparse.csr_array(members),
            sparse.hstack([block[cells] for block in self.blocks], "csc"),
        )
        return (mean @ (values > 0)).toarray(), (mean @ values.expm1()).toarray()


def sample_places(codes: np.ndarray, sizes: np.ndarray, keys: Callable[[], np.ndarray]) -> np.ndarray:
    """Each cell's row in the sample, or -1. Cells are taken evenly along their `keys`, whatever their order."""
    taken = np.minimum(sizes, np.clip(IN_ALL // len(sizes), 1, PER_GROUP))
    group = np.repeat(np.arange(len(sizes)), taken)
    step = np.arange(len(group)) - np.repeat(np.cumsum(taken) - taken, taken)
    first = np.count_nonzero(codes < 0) + np.cumsum(sizes) - sizes
    order = np.lexsort((*keys(), codes)) if (taken < sizes).any() else np.argsort(codes, kind="stable")
    chosen = order[first[group] + step * sizes[group] // taken[group]]
    places = np.full(len(codes), -1, np.int32)
    places[np.sort(chosen)] = np.arange(len(chosen))
    return places


def sampled(
    block: "GeneBlock", places: np.ndarray, depths: np.ndarray | None, log_base: float
) -> sparse.csc_array:
    rows = places.take(block.cells)
    entries = np.flatnonzero(rows >= 0)
    values = block.values.take(entries)
    if depths is None:
        values *= math.log(log_base)
    else:
        values = np.log1p(values / np.maximum(depths[block.cells.take(entries)], 1e-300) * SCALE_FACTOR)
    # SciPy would widen every index to match 64-bit starts.
    starts = np.searchsorted(entries, block.starts).astype(np.int32)
    columns = (values.astype(np.float32), rows.take(entries), starts)
    return sparse.csc_array(columns, shape=(places.max() + 1, len(block.starts) - 1))
