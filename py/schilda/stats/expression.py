"""Expression values, and how to tell from a matrix alone what has been done to it."""

import math
from dataclasses import dataclass
from enum import Enum
from typing import Any

import numpy as np
from scipy import sparse

from schilda.errors import InputError
from schilda.stats.stored import StoredMatrix, evenly_spaced, map_lines

SCALE_FACTOR = 10_000.0
SAMPLED_CELLS = 200
SAMPLED_VALUES = 200_000
# A million on the log2 scale is 20.
LARGEST_LOG = 25
MISSING_ADVICE = (
    'Missing values come from joining samples that have different genes. Join them again with join="inner", '
    "which keeps the genes that all have, or with fill_value=0 if a gene was absent for having no counts."
)


@dataclass(frozen=True, eq=False)
class Expression:
    """A cells by genes matrix, which is only ever read: sparse, dense or a `StoredMatrix` that is still on disk.

    Go through it with `blocks.map_cell_blocks` or `blocks.map_gene_blocks`, which take all three.

    Counts are normalised on the fly, as Seurat's LogNormalize does: log1p(count / total * 10,000).
    Otherwise the values are log(1 + normalised), to `log_base`.
    """

    matrix: Any
    genes: list[str]
    counts: bool
    origin: str
    log_base: float = math.e

    def __post_init__(self) -> None:
        if self.matrix.ndim != 2 or self.matrix.shape[1] != len(self.genes) or not len(self.genes):
            raise InputError(
                f"{self.origin} has the shape {self.matrix.shape} but {len(self.genes)} gene names. "
                "Give a matrix of cells by genes, with one name for each gene."
            )


class Scale(Enum):
    """What a matrix holds, in words that complete "X holds ..."."""

    COUNTS = "counts"
    LINEAR = "fractional counts or values that were never logged"
    LOG = "log-normalised values"
    LOG2 = "log2-normalised values"
    LOG10 = "log10-normalised values"
    SCALED = "scaled values"
    NOT_FINITE = "missing or infinite values"
    NOT_NUMBERS = "values that are not real numbers"
    EMPTY = "no value above zero"

    @property
    def usable(self) -> bool:
        return self in (Scale.COUNTS, Scale.LINEAR, *LOG_BASES)


LOG_BASES = {Scale.LOG: math.e, Scale.LOG2: 2.0, Scale.LOG10: 10.0}


def as_expression(matrix: Any, genes: list[str], origin: str, scale: Scale | None = None) -> Expression:
    """Wrap a cells by genes matrix, or say why it cannot be used. `scale` is found when not given."""
    scale = scale or find_scale(matrix)
    if not scale.usable:
        raise InputError(
            f"{origin} holds {scale.value}, from which no markers can be found. "
            "Use counts or log-normalised values."
        )
    return Expression(matrix, genes, scale not in LOG_BASES, origin, LOG_BASES.get(scale, math.e))


def log_normalised(counts: sparse.csr_array) -> sparse.csr_array:
    """A copy of these cells' counts as Seurat's LogNormalize gives them."""
    levels = counts.astype(np.float64)
    levels.data = np.log1p(levels.data / np.repeat(levels.sum(axis=1), np.diff(levels.indptr)) * SCALE_FACTOR)
    return levels


def find_scale(matrix: Any) -> Scale:
    """Tell counts from log-normalised from other values, in a matrix of cells by genes."""
    if isinstance(matrix, StoredMatrix):
        return _stored_scale(matrix)
    values = matrix.data if sparse.issparse(matrix) else np.asarray(matrix)
    if values.dtype.kind not in "biuf":
        return Scale.NOT_NUMBERS
    least, most = _extremes(values)
    if scale := _scale_by_values(values, least, most):
        return scale
    cells = _sample_cells(matrix)
    return _scale_by_fit(cells, most) or _likeliest_scale(matrix, cells, most)


def _stored_scale(matrix: StoredMatrix) -> Scale:
    """A sample of cells mostly settles it. The whole matrix is read only where it does not."""
    cells = _sample_cells(matrix)
    least, most = _extremes(cells.data)
    scale = _scale_by_values(cells.data, least, most) or _scale_by_fit(cells, most)
    if scale not in (None, Scale.EMPTY):
        return scale
    ends = map_lines(lambda lines, _: _extremes(lines.data), matrix, "Checking the values")
    least, most = _extremes(np.array(list(ends), float))
    return _scale_by_values(cells.data, least, most) or _likeliest_scale(matrix, cells, most)


def _extremes(values: np.ndarray) -> tuple[float, float]:
    return float(values.min(initial=0)), float(values.max(initial=0))


def _scale_by_values(values: np.ndarray, least: float, most: float) -> Scale | None:
    if not (math.isfinite(least) and math.isfinite(most)):
        return Scale.NOT_FINITE
    if least < 0:
        return Scale.SCALED
    if most == 0:
        return Scale.EMPTY
    if values.dtype.kind != "f":
        return Scale.COUNTS
    whole = most % 1 == 0 and not np.any(values[:: values.size // SAMPLED_VALUES + 1] % 1)
    return Scale.COUNTS if whole else None


def _scale_by_fit(cells: sparse.csr_array, most: float) -> Scale | None:
    scales = [Scale.LINEAR, *LOG_BASES] if most <= LARGEST_LOG else [Scale.LINEAR]
    return _scale_by_steps(cells, scales) or _scale_by_totals(cells, scales)


def _likeliest_scale(matrix: Any, cells: sparse.csr_array, most: float) -> Scale:
    if _has_unit_variance(matrix, cells):
        return Scale.SCALED
    return Scale.LOG if most <= LARGEST_LOG else Scale.LINEAR


def _sample_cells(matrix: Any) -> sparse.csr_array:
    rows = evenly_spaced(SAMPLED_CELLS, matrix.shape[0])
    cells = sparse.csr_array(matrix[rows].astype(np.float64))
    cells.eliminate_zeros()
    return cells


def _unlogged(values: np.ndarray, scale: Scale) -> np.ndarray:
    return np.expm1(values * math.log(LOG_BASES[scale])) if scale in LOG_BASES else values


def _best_fit(errors: dict[Scale, float]) -> Scale | None:
    """The scale that fits closely and far better than any other, if there is one."""
    best, *others = sorted(errors, key=errors.__getitem__)
    clear = errors[best] < 0.01 and all(errors[other] > 10 * errors[best] + 1e-6 for other in others)
    return best if clear else None


def _scale_by_steps(cells: sparse.csr_array, scales: list[Scale]) -> Scale | None:
    """A cell's two lowest levels are mostly one molecule and two, whatever its size factor."""
    filled = np.diff(cells.indptr) > 0
    starts = cells.indptr[:-1][filled]
    lowest = np.minimum.reduceat(cells.data, starts)
    above = cells.data > np.repeat(lowest, np.diff(cells.indptr)[filled])
    second = np.minimum.reduceat(np.where(above, cells.data, np.inf), starts)
    pairs = np.column_stack([lowest, second])[second < np.inf]
    if not len(pairs):
        return None
    ratios = {scale: _unlogged(pairs[:, 1], scale) / _unlogged(pairs[:, 0], scale) for scale in scales}
    return _best_fit({scale: float(np.median(np.abs(ratio - 2))) for scale, ratio in ratios.items()})


def _scale_by_totals(cells: sparse.csr_array, scales: list[Scale]) -> Scale | None:
    """On the right scale, cells that were normalised to one total add up to it again."""
    starts = cells.indptr[:-1][np.diff(cells.indptr) > 0]
    if len(starts) < 2:
        return None
    totals = {scale: np.add.reduceat(_unlogged(cells.data, scale), starts) for scale in scales}
    return _best_fit({scale: float(np.std(total) / np.mean(total)) for scale, total in totals.items()})


def _has_unit_variance(matrix: Any, cells: sparse.csr_array) -> bool:
    """Genes that were scaled without centring have no negative values to give them away."""
    commonest = np.argsort(np.bincount(cells.indices, minlength=cells.shape[1]))[-40:]
    genes = sparse.csc_array(matrix[:, commonest].astype(np.float64))
    variance = genes.multiply(genes).mean(axis=0) - genes.mean(axis=0) ** 2
    # Tools divide by n or by n - 1, and clipping at a ceiling spares only some genes.
    unit = np.minimum(np.abs(variance - 1), np.abs(variance - 1 + 1 / matrix.shape[0])) < 1e-4
    return matrix.shape[0] > 1 and bool(unit.mean() >= 0.1)
