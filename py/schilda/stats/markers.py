"""Each group of cells against all the others, as Seurat 5's FindAllMarkers does it."""

import logging
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import sparse

from schilda.errors import InputError, arg, listed
from schilda.stats.expression import Expression
from schilda.stats.sample import CellSample, sample_places, sampled

if TYPE_CHECKING:
    from schilda.stats.rank_sums import GeneBlock, RankSums

logger = logging.getLogger(__name__)

MIN_CELLS = 3
MANY_GROUPS = 128
# R returns exactly 0 from this z on, and Seurat's order among the best markers depends on it.
UNDERFLOW_Z = 37.5193


@dataclass(frozen=True, eq=False)
class Comparison:
    """Every gene in every group against the remaining cells. Arrays are groups by genes, unrounded."""

    groups: list[str]
    genes: list[str]
    sizes: np.ndarray  # cells per group
    pct_in: np.ndarray  # share of the group's cells above zero
    pct_out: np.ndarray
    log2fc: np.ndarray
    z: np.ndarray  # positive where the group ranks higher
    p: np.ndarray
    mean_in: np.ndarray  # of normalised values, not logged
    sample: CellSample | None = None

    @property
    def testable(self) -> np.ndarray:
        """Whether each group, and the rest that it is compared with, has enough cells."""
        return np.minimum(self.sizes, self.sizes.sum() - self.sizes) >= MIN_CELLS

    def table(
        self,
        *,
        only_pos: bool = False,
        min_pct: float = 0.01,
        logfc_threshold: float = 0.1,
        min_diff_pct: float = -math.inf,
        return_thresh: float = 0.01,
    ) -> pd.DataFrame:
        """The table of Seurat 5's FindAllMarkers, whose options and defaults these are."""
        for name, share in (("min_pct", min_pct), ("min_diff_pct", min_diff_pct)):
            if share > 1:
                raise InputError(
                    f"{arg(name)} is {share}, which no gene can reach. Give a share of cells, such as 0.25."
                )
        self._report_untestable()
        changed = (self.log2fc if only_pos else np.abs(self.log2fc)) >= logfc_threshold
        if only_pos:
            changed &= self.log2fc > 0
        group, gene = np.nonzero(changed & (self.p < return_thresh) & self.testable[:, None])
        pct_in, pct_out = _round_as_r(self.pct_in[group, gene]), _round_as_r(self.pct_out[group, gene])
        p, gap = self.p[group, gene], np.abs(pct_in - pct_out)
        kept = np.flatnonzero((np.maximum(pct_in, pct_out) >= min_pct) & (gap >= min_diff_pct))
        rows = kept[np.lexsort((-gap[kept], p[kept], group[kept]))]
        return pd.DataFrame(
            {
                "p_val": p[rows],
                "avg_log2FC": self.log2fc[group[rows], gene[rows]],
                "pct.1": pct_in[rows],
                "pct.2": pct_out[rows],
                "p_val_adj": np.minimum(p[rows] * len(self.genes), 1),
                "cluster": np.array(self.groups, object)[group[rows]],
                "gene": np.array(self.genes, object)[gene[rows]],
            }
        )

    def _report_untestable(self) -> None:
        if names := [name for name, enough in zip(self.groups, self.testable, strict=True) if not enough]:
            logger.warning(
                "No markers for %s: the test needs %d cells in a group and as many outside it.",
                listed(names),
                MIN_CELLS,
            )


def compare_groups(
    expression: Expression,
    codes: np.ndarray,
    names: Sequence[str],
    client: Any = None,
    *,
    sample: bool = False,
) -> Comparison:
    """Two-sided Wilcoxon tests with tie and continuity corrections, and Seurat 5's fold changes.

    `codes` gives each cell's position in `names`, or -1 to leave the cell out.
    """
    codes = _checked_codes(codes, len(names), expression.matrix.shape[0])
    sizes = np.bincount(codes[codes >= 0], minlength=len(names))
    if np.count_nonzero(sizes) < 2:
        found = f"only one group, {names[int(sizes.argmax())]!r}" if sizes.any() else "no group"
        raise InputError(
            f"The cells fall into {found}. Markers come from comparing groups, so at least two are needed. "
            "Cluster the cells or group them by another column; for one population, give its marker list."
        )
    from schilda.stats.cell_keys import cell_keys

    places = sample_places(codes, sizes, partial(cell_keys, expression.matrix, client)) if sample else None
    statistics, cells = _test_genes(expression, codes, sizes, places, client)
    comparison = Comparison(list(names), list(expression.genes), sizes, sample=None, **statistics)
    if places is None:
        return comparison
    return replace(comparison, sample=CellSample(cells, codes[places >= 0]))


def _checked_codes(codes: np.ndarray, groups: int, cells: int) -> np.ndarray:
    """The kernel checks no bounds."""
    codes = np.asarray(codes)
    if codes.shape != (cells,) or codes.dtype.kind not in "iu" or np.any((codes < -1) | (codes >= groups)):
        raise InputError(
            f"The {codes.size} group codes do not fit {cells} cells in {groups} groups. "
            f"Give each cell one whole number from 0 to {groups - 1}, or -1 to leave it out."
        )
    # Single bytes keep the codes of many cells in the processor's cache.
    return codes.astype(np.int8 if groups <= MANY_GROUPS else np.int32)


def _test_genes(
    expression: Expression, codes: np.ndarray, sizes: np.ndarray, places: np.ndarray | None, client: Any
) -> tuple[dict[str, np.ndarray], list[Any]]:
    """The arrays of a `Comparison`, and the sampled cells block by block."""
    from schilda.stats.blocks import map_gene_blocks

    test = partial(_test_block, codes, sizes, places, expression.log_base)
    # Labelling, which asks for a sample, does not need the digits that a table does.
    dtype = np.float32 if places is not None and len(sizes) > MANY_GROUPS else np.float64
    whole: dict[str, np.ndarray] = defaultdict(lambda: np.empty((len(sizes), len(expression.genes)), dtype))
    cells, first = [], 0
    for statistics, some in map_gene_blocks(test, expression, "Finding markers", client=client):
        last = first + len(statistics["z"])
        for name, by_gene in statistics.items():
            whole[name][:, first:last] = by_gene.T
        cells.append(some)
        first = last
    return whole, cells


def _test_block(
    codes: np.ndarray,
    sizes: np.ndarray,
    places: np.ndarray | None,
    log_base: float,
    block: "GeneBlock",
    depths: np.ndarray | None,
) -> tuple[dict[str, np.ndarray], sparse.csc_array | None]:
    from schilda.stats.rank_sums import rank_block

    cells = None if places is None else sampled(block, places, depths, log_base)
    return _statistics(rank_block(block, codes, sizes, depths, log_base), sizes), cells


def _statistics(sums: "RankSums", sizes: np.ndarray) -> dict[str, np.ndarray]:
    """Genes by groups. With hundreds of groups this is as much work as the ranking, so each block does its own."""
    from scipy.special import ndtr

    detected, linear, excess, ties = sums
    cells = float(sizes.sum())
    inside, outside = np.maximum(sizes, 1), cells - sizes
    variance = inside * outside / 12 * np.maximum(cells + 1 - ties / (cells * (cells - 1)), 0)[:, None]
    shift = excess - np.clip(excess, -0.5, 0.5)
    z = np.divide(shift, np.sqrt(variance), out=np.zeros_like(shift), where=shift != 0)
    elsewhere = linear.sum(axis=1, keepdims=True) - linear
    return {
        "pct_in": detected / inside,
        "pct_out": (detected.sum(axis=1, keepdims=True) - detected) / outside,
        "log2fc": np.log2((linear + 1) / inside) - np.log2((elsewhere + 1) / outside),
        "z": z,
        "p": np.where(np.abs(z) < UNDERFLOW_Z, 2 * ndtr(-np.abs(z)), 0),
        "mean_in": linear / inside,
    }


def _round_as_r(shares: np.ndarray) -> np.ndarray:
    """R 4's round(x, 3): the nearer candidate as doubles measure it, or else the even one."""
    below = np.floor(shares * 1000)
    down, up = shares - below / 1000, (below + 1) / 1000 - shares
    return (below + ((up < down) | ((up == down) & (below % 2 == 1)))) / 1000
