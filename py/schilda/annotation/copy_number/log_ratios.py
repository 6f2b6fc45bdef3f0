"""Each gene's level in a cluster, against what a healthy cluster like it would have in this experiment.

The expected log level is a regression on the axes along which healthy types differ, plus the experiment's
own bias for the gene, which the reference clusters show. Arrays are clusters by genes.
"""

from dataclasses import dataclass, replace

import numpy as np

from schilda.annotation.arrays import row_quantiles
from schilda.annotation.copy_number.genome import Genome

# No gene is trusted to better than a fifth of its level.
LEAST_VARIANCE = 0.03
# Below this many counts the ratio becomes a difference, so that a zero is data like any other.
PSEUDOCOUNT = 2
# Student's t, so that a type's own markers do not bend the fit.
DEGREES_OF_FREEDOM = 5
# What can be expected of one gene, which keeps the steps finite in a cluster that fits nothing.
LOG_COUNTS = (-6, 25)
ROUNDS, RIDGE = 3, 2.0
# This share of the detected genes are the rarest, and of all genes the best counted.
RAREST, BEST_COUNTED = 0.3, 0.3
# Above this share of cells, detection saturates and only the mean says how high a gene is.
SATURATED = 0.8
_MEDIAN_OF_CHI_SQUARE = 0.455


@dataclass(frozen=True, eq=False)
class LogRatios:
    """Observed over expected, its variance, and the part of that which comes from counting."""

    values: np.ndarray
    variance: np.ndarray
    counting: np.ndarray

    @property
    def robust_weights(self) -> np.ndarray:
        return (DEGREES_OF_FREEDOM + 1) / (DEGREES_OF_FREEDOM * self.variance + self.values**2)


@dataclass(frozen=True, eq=False)
class Bias:
    """The experiment's bias for its arm and for the gene itself, and what remains unknown of that."""

    of_arm: np.ndarray
    of_gene: np.ndarray
    variance: np.ndarray


def effective_counts(means: np.ndarray, detection: np.ndarray, cells: np.ndarray | int) -> np.ndarray:
    """A cluster's levels in units of independent observations, whatever the values were scaled to.

    The rarest genes show what one observation adds to a mean. Detection gives a second estimate, which a
    few cells with many reads cannot inflate.
    """
    detected, unseen = detection * cells, np.count_nonzero(detection == 0, axis=-1, keepdims=True)
    rank = np.minimum(unseen + RAREST * (detection.shape[-1] - unseen - 1), detection.shape[-1] - 1)
    rare = detection <= np.take_along_axis(np.sort(detection), rank.astype(int), axis=-1)
    observations, levels = ((each * rare).sum(axis=-1, keepdims=True) for each in (detected, means))
    by_mean = means * (observations / np.where(levels > 0, levels, 1))
    by_detection = -cells * np.log1p(-detected / (cells + 1))
    counts, saturated = np.sqrt(by_mean * by_detection), detection > SATURATED
    share = np.interp(detection[saturated], [SATURATED, 1], [0.5, 1])
    counts[saturated] = by_mean[saturated] ** share * by_detection[saturated] ** (1 - share)
    return counts.astype(np.float32, copy=False)


def log_ratios(counts: np.ndarray, genome: Genome, bias: Bias) -> LogRatios:
    """A robust regression of counts with log-normal scatter, by iteratively reweighted least squares."""
    offset, scatter = (
        genome.usual + bias.of_arm + bias.of_gene,
        genome.variance + LEAST_VARIANCE + bias.variance,
    )
    explained = np.log(counts.sum(axis=1, keepdims=True) / np.exp(offset).sum(axis=1, keepdims=True))
    ratios = compared(counts, offset + explained, scatter)
    for _ in range(ROUNDS):
        explained = _regressed(explained + ratios.values, ratios.robust_weights, genome, bias.of_gene)
        ratios = compared(counts, offset + explained, scatter)
        scatter = scatter * _excess_scatter(ratios)
        ratios = replace(ratios, variance=scatter + ratios.counting)
    return ratios


def _regressed(values: np.ndarray, weights: np.ndarray, genome: Genome, bias: np.ndarray) -> np.ndarray:
    """The fitted values of each cluster's ridge regression on the genome's covariates and on its own `bias`."""
    size, of_bias = genome.covariates.shape[1], weights * bias
    normal, (first, second) = np.empty((len(values), size + 1, size + 1), np.float32), np.triu_indices(size)
    normal[:, first, second] = normal[:, second, first] = weights @ genome.products
    normal[:, :size, size] = normal[:, size, :size] = of_bias @ genome.covariates
    normal[:, size, size] = np.einsum("ij,ij->i", of_bias, bias)
    moments = np.column_stack(
        [(weights * values) @ genome.covariates, np.einsum("ij,ij->i", of_bias, values)]
    )
    slopes = np.linalg.solve(normal + RIDGE * np.eye(size + 1, dtype=np.float32), moments[..., None])[..., 0]
    return slopes[:, :size] @ genome.covariates.T + slopes[:, size:] * bias


def compared(counts: np.ndarray, fitted: np.ndarray, scatter: np.ndarray) -> LogRatios:
    """`fitted` is the log of the expected counts, and `scatter` the variance around it."""
    expected = np.exp(np.clip(fitted, *LOG_COUNTS))
    padded, counting = expected + PSEUDOCOUNT, 1 / expected
    values = np.log((counts + PSEUDOCOUNT) / padded) * padded * counting
    return LogRatios(values, scatter + counting, counting)


def _excess_scatter(ratios: LogRatios) -> np.ndarray:
    """Judged on the best counted genes, and changed by steps, since counting noise hides it in the rest."""
    best = ratios.counting <= row_quantiles(ratios.counting[:, ::8], BEST_COUNTED)[:, None]
    # Sorting them all is faster than picking out the best, which the zeros then lie before.
    squares, count = np.sort(ratios.values**2 / ratios.variance * best), np.count_nonzero(best, axis=1)
    middle = squares.shape[1] - 1 - np.column_stack([(count - 1) // 2, count // 2])
    median = np.take_along_axis(squares, middle, axis=1).mean(axis=1, keepdims=True)
    return np.clip(median / _MEDIAN_OF_CHI_SQUARE, 2 / 3, 2)
