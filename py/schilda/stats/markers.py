"""Each group of cells against all the others, as Seurat 5's FindAllMarkers does it."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from schilda.errors import InputError, arg, listed
from schilda.stats.expression import Expression
from schilda.stats.sample import CellSample, sample_places
from schilda.stats.stored import StoredMatrix

if TYPE_CHECKING:
    from schilda.stats.rank_sums import GeneBlock, RankSums

logger = logging.getLogger(__name__)

MIN_CELLS = 3
MANY_GROUPS = 128
# R returns exactly 0 from this z on, and Seurat's order among the best markers depends on it.
UNDERFLOW_Z = 37.5193


class Contrast(NamedTuple):
    """Some genes in some groups, against the remaining cells."""

    pct_in: np.ndarray
    pct_out: np.ndarray
    log2fc: np.ndarray
    p: np.ndarray


@dataclass(frozen=True, eq=False)
class Comparison:
    """Every gene in every group against the remaining cells. Arrays are groups by genes, unrounded.

    What follows from them is worked out by `at`, since most uses need it for few of the genes.
    """

    groups: list[str]
    genes: list[str]
    sizes: np.ndarray  # cells per group
    pct_in: np.ndarray  # share of the group's cells above zero
    mean_in: np.ndarray  # of normalised values, not logged
    z: np.ndarray  # positive where the group ranks higher
    detected: np.ndarray  # by gene: the cells above zero in all groups
    totals: np.ndarray  # by gene: the sum of their normalised values
    sample: CellSample | None = None

    def at(self, group: np.ndarray | int, gene: np.ndarray) -> Contrast:
        """For these positions, which are broadcast together."""
        from scipy.special import ndtr

        inside, outside = np.maximum(self.sizes[group], 1), self.sizes.sum() - self.sizes[group]
        pct_in, linear = self.pct_in[group, gene], self.mean_in[group, gene] * inside
        elsewhere, z = np.maximum(self.totals[gene] - linear, 0), np.abs(self.z[group, gene], dtype=float)
        return Contrast(
            pct_in,
            pct_out=(self.detected[gene] - np.rint(pct_in * inside)) / outside,
            log2fc=np.log2((linear + 1) / inside) - np.log2((elsewhere + 1) / outside),
            p=np.where(z < UNDERFLOW_Z, 2 * ndtr(-z), 0),
        )

    def of_genes(self, genes: np.ndarray | None = None) -> Contrast:
        """Groups by these genes, or by all."""
        return self.at(
            np.arange(len(self.groups))[:, None], np.arange(len(self.genes)) if genes is None else genes
        )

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
        from schilda.stats.compiled import in_parallel

        for name, share in (("min_pct", min_pct), ("min_diff_pct", min_diff_pct)):
            if share > 1:
                raise InputError(
                    f"{arg(name)} is {share}, which no gene can reach. Give a share of cells, such as 0.25."
                )
        self._report_untestable()
        least = least_z(return_thresh)

        def rows_of(group: int) -> tuple[np.ndarray, ...]:
            gene = np.flatnonzero((np.abs(self.z[group]) >= least) & self.testable[group])
            pct_in, pct_out, log2fc, p = self.at(group, gene)
            pct_in, pct_out = _round_as_r(pct_in), _round_as_r(pct_out)
            gap = np.abs(pct_in - pct_out)
            changed = (np.abs(log2fc) >= logfc_threshold) & (log2fc > 0 if only_pos else True)
            common = (np.maximum(pct_in, pct_out) >= min_pct) & (gap >= min_diff_pct)
            kept = np.flatnonzero(changed & common & (p < return_thresh))
            rows = kept[np.lexsort((-gap[kept], p[kept]))]
            return p[rows], log2fc[rows], pct_in[rows], pct_out[rows], gene[rows]

        parts = list(in_parallel(rows_of, range(len(self.groups))))
        p, log2fc, pct_in, pct_out, gene = map(np.concatenate, zip(*parts, strict=True))
        return pd.DataFrame(
            {
                "p_val": p,
                "avg_log2FC": log2fc,
                "pct.1": pct_in,
                "pct.2": pct_out,
                "p_val_adj": np.minimum(p * len(self.genes), 1),
                "cluster": np.repeat(np.array(self.groups, object), [len(part[0]) for part in parts]),
                "gene": np.array(self.genes, object)[gene],
            },
            copy=False,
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

    matrix = expression.matrix
    if isinstance(matrix, StoredMatrix) and client is None and len(matrix.edges()) <= 2:
        # One stretch is held whole anyway, so it is read once and never spilled.
        expression = replace(expression, matrix=matrix.to_memory())
    places = sample_places(codes, sizes, partial(cell_keys, expression.matrix, client)) if sample else None
    statistics, cells = _test_genes(expression, codes, sizes, places, client)
    log_base = None if expression.counts else expression.log_base
    some = None if places is None else CellSample(cells, log_base, codes[places >= 0])
    return Comparison(list(names), list(expression.genes), sizes, **statistics, sample=some)


def least_z(p: float) -> float:
    """No smaller z, of either sign, has a p-value this small. It is a little low, to allow for rounding."""
    from scipy.special import ndtri

    return 0.999 * min(-float(ndtri(np.clip(p, 0, 1) / 2)), UNDERFLOW_Z)


def _checked_codes(codes: np.ndarray, groups: int, cells: int) -> np.ndarray:
    """The kernel checks no bounds."""
    codes = np.asarray(codes)
    if codes.shape != (cells,) or codes.dtype.kind not in "iu" or np.any((codes < -1) | (codes >= groups)):
        raise InputError(
            f"The {codes.size} group codes do not fit {cells} cells in {groups} groups. "
            f"Give each cell one whole number from 0 to {groups - 1}, or -1 to leave it out."
        )
    # Short codes stay in the processor's cache, and each further type would compile the kernels again.
    return codes.astype(np.int16 if groups <= np.iinfo(np.int16).max else np.int32)


def _test_genes(
    expression: Expression, codes: np.ndarray, sizes: np.ndarray, places: np.ndarray | None, client: Any
) -> tuple[dict[str, np.ndarray], list[Any]]:
    """The arrays of a `Comparison`, and the sampled cells block by block."""
    from schilda.stats.blocks import map_gene_blocks

    # Labelling, which asks for a sample, does not need the digits that a table does.
    dtype = np.float32 if places is not None and len(sizes) > MANY_GROUPS else np.float64
    test = partial(_test_block, codes, sizes, places, expression.log_base, dtype)
    whole: dict[str, np.ndarray] = {}
    cells, first = [], 0
    for statistics, some in map_gene_blocks(test, expression, "Finding markers", client=client):
        last = first + len(statistics["z"])
        for name, by_gene in statistics.items():
            if name not in whole:
                whole[name] = np.empty((len(expression.genes), *by_gene.shape[1:]), by_gene.dtype)
            whole[name][first:last] = by_gene
        cells.append(some)
        first = last
    return {name: by_gene.T for name, by_gene in whole.items()}, cells


def _test_block(
    codes: np.ndarray,
    sizes: np.ndarray,
    places: np.ndarray | None,
    log_base: float,
    dtype: type,
    block: "GeneBlock",
    depths: np.ndarray | None,
) -> tuple[dict[str, np.ndarray], sparse.csc_array | None]:
    from schilda.stats.rank_sums import rank_block
    from schilda.stats.sample_blocks import sampled

    cells = None if places is None else sampled(block, places, depths)
    return _statistics(rank_block(block, codes, sizes, depths, log_base), sizes, dtype), cells


def _statistics(sums: "RankSums", sizes: np.ndarray, dtype: type) -> dict[str, np.ndarray]:
    """Genes come first."""
    detected, linear, excess, ties = sums
    cells = float(sizes.sum())
    inside, outside = np.maximum(sizes, 1), cells - sizes
    variance = inside * outside / 12 * np.maximum(cells + 1 - ties / (cells * (cells - 1)), 0)[:, None]
    shift = excess - np.clip(excess, -0.5, 0.5)
    # With no variance there is no shift either.
    z = shift / np.sqrt(np.maximum(variance, np.finfo(float).tiny))
    by_group = {"pct_in": detected / inside, "mean_in": linear / inside, "z": z}
    by_gene = {"detected": detected.sum(axis=1), "totals": linear.sum(axis=1)}
    return by_gene | {name: values.astype(dtype, copy=False) for name, values in by_group.items()}


def _round_as_r(shares: np.ndarray) -> np.ndarray:
    """R 4's round(x, 3): the nearer candidate as doubles measure it, or else the even one."""
    below = np.floor(shares * 1000)
    down, up = shares - below / 1000, (below + 1) / 1000 - shares
    return (below + ((up < down) | ((up == down) & (below % 2 == 1)))) / 1000
