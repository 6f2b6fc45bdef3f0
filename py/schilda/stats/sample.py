"""A few cells of each group, picked out of the blocks of genes as they pass."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

PER_GROUP = 150
IN_ALL = 10_000


@dataclass(frozen=True, eq=False)
class CellSample:
    """
    blocks: cells by consecutive genes, with no stored zeros. The values are normalised.
    log_base: that of the values, or None where they are not logged.
    group: each cell's.
    """

    blocks: list[sparse.csc_array]
    log_base: float | None
    group: np.ndarray

    def values(self, wanted: np.ndarray) -> sparse.csc_array:
        """Cells by the genes where `wanted` is true, as natural logs. Few are, so whole blocks are never joined."""
        parts = np.split(wanted, np.cumsum([block.shape[1] for block in self.blocks[:-1]], dtype=int))
        values = sparse.hstack(
            [block[:, part] for block, part in zip(self.blocks, parts, strict=True)], "csc"
        )
        values.data = (
            np.log1p(values.data) if self.log_base is None else values.data * math.log(self.log_base)
        )
        return values

    def rows(self, groups: int) -> list[np.ndarray]:
        """Each group's cells."""
        ends = np.cumsum(np.bincount(self.group, minlength=groups))
        return np.split(np.argsort(self.group, kind="stable"), ends[:-1])

    def summaries(self, parts: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """Parts by genes: the share of the part's cells with the gene, and their mean normalised value."""
        from schilda.stats.compiled import in_parallel
        from schilda.stats.sample_blocks import part_sums

        sizes, codes = np.array([len(part) for part in parts]), np.full(len(self.group), -1)
        codes[np.concatenate(parts)] = np.repeat(np.arange(len(parts)), sizes)
        sums = in_parallel(lambda block: part_sums(block, codes, self.log_base), self.blocks)
        detection, means = np.concatenate(list(sums), axis=1) / sizes
        return detection.T, means.T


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
