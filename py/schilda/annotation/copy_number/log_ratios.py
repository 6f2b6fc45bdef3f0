"""Each gene's level in a cluster, against what a healthy cluster like it would have in this experiment.

The expected log level is a regression on the axes along which healthy types differ, plus the experiment's
own bias for the gene, which the reference clusters show.
"""

from dataclasses import dataclass

import numpy as np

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
# Above this share of cells, detection saturates and only the mean says how high a gene is.
SATURATED = 0.8
_MEDIAN_OF_CHI_SQUARE = 0.455


@dataclass(frozen=True, eq=False)
class LogRatios:
    """By gene: observed over expected, its variance, and the part of that which comes from counting."""

    values: np.ndarray
    variance: np.ndarray
    counting: np.ndarray

    @property
    def robust_weights(self) -> np.ndarray:
        return (DEGREES_OF_FREEDOM + 1) / (DEGREES_OF_FREEDOM * self.variance + self.values**2)


@dataclass(frozen=True, eq=False)
class Bias:
    """By gene: the experiment's bias for its arm and for the gene itself, and what remains unknown of that."""

    of_arm: np.ndarray
    of_gene: np.ndarray
    variance: np.ndarray


def effective_counts(means: np.ndarray, detection: np.ndarray, cells: int) -> np.ndarray:
    """A cluster's levels in units of independent observations, whatever the values were scaled to.

    The rarest genes show what one observation adds to a mean. Detection gives a second estimate, which a
    few cells with many reads cannot inflate.
    """
    if not detection.any():
        return np.zeros(len(means), np.float32)
    detected = detection * cells
    rare = detection <= np.quantile(detection[detection > 0], 0.3)
    by_mean = means * (detected[rare].sum() / means[rare].sum())
    by_detection = -cells * np.log1p(-detected / (cells + 1))
    share = np.interp(detection, [SATURATED, 1], [0.5, 1])
    return (by_mean**share * by_detection ** (1 - share)).astype(np.float32)


def log_ratios(counts: np.ndarray, genome: Genome, bias: Bias) -> LogRatios:
    """A robust regression of counts with log-normal scatter, by iteratively reweighted least squares."""
    design, offset = (
        np.column_stack([genome.covariates, bias.of_gene]),
        genome.usual + bias.of_arm + bias.of_gene,
    )
    scatter = genome.variance + LEAST_VARIANCE + bias.variance
    fitted = offset + np.log(counts.sum() / np.exp(offset).sum())
    ratios = compared(counts, fitted, scatter)
    penalty = RIDGE * np.eye(design.shape[1], dtype=np.float32)
    for _ in range(ROUNDS):
        weighted = design.T * ratios.robust_weights
        slopes = np.linalg.solve(weighted @ design + penalty, weighted @ (fitted - offset + ratios.values))
        fitted = offset + design @ slopes
        scatter = scatter * _excess_scatter(compared(counts, fitted, scatter))
        ratios = compared(counts, fitted, scatter)
    return ratios


def compared(counts: np.ndarray, fitted: np.ndarray, scatter: np.ndarray) -> LogRatios:
    """`fitted` is the log of the expected counts, and `scatter` the variance around it."""
    expected = np.exp(np.clip(fitted, *LOG_COUNTS))
    padded = expected + PSEUDOCOUNT
    values = np.log((counts + PSEUDOCOUNT) / padded) * padded / expected
    return LogRatios(values, scatter + 1 / expected, 1 / expected)


def _excess_scatter(ratios: LogRatios) -> float:
    """Judged on the best counted genes, and changed by steps, since counting noise hides it in the rest."""
    best = ratios.counting <= np.quantile(ratios.counting[::8], 0.3)
    squares = ratios.values[best] ** 2 / ratios.variance[best]
    return float(np.clip(np.median(squares) / _MEDIAN_OF_CHI_SQUARE, 2 / 3, 2))
