"""From genes to stretches and arms of chromosomes, and the evidence that a cluster has gained or lost some."""

from dataclasses import dataclass

import numpy as np

from schilda.annotation.copy_number.genome import Genome
from schilda.annotation.copy_number.log_ratios import LogRatios

# In standard deviations: no gene moves its neighbourhood further, however strongly it is switched on.
MOST_PER_GENE = 2
# Neighbouring genes are regulated together, so a bin is no surer than this, however many it has.
BIN_NOISE = 0.05
# The mean and spread of the log ratio of a lost and of a gained arm. They lie short of log(1/2) and
# log(3/2), as cells buffer a gene's dose and many tumours have doubled their genome.
LOSS, GAIN = (-0.32, 0.13), (0.24, 0.10)
# The share of a typical solid tumour's arms that are changed.
CHANGED = 0.3
# A few arms of healthy clusters stray twice as far as their error allows.
STRAYING, STRAY_VARIANCE = 0.03, 4


@dataclass(frozen=True, eq=False)
class Profile:
    """Log ratios and their variances, by bin and by arm, with the middle of the genome at zero.

    It is of one cluster, or has a row for each of several.
    arm_noise, wherever it is asked for, is how far the arms of healthy clusters stray beyond their error.
    Those that are dense in genes stray further, by the factor `density`.
    """

    bins: np.ndarray
    bin_variance: np.ndarray
    arms: np.ndarray
    arm_variance: np.ndarray
    density: np.ndarray

    def of(self, row: int) -> "Profile":
        return Profile(
            self.bins[row], self.bin_variance[row], self.arms[row], self.arm_variance[row], self.density
        )

    def evidence(self, arm_noise: float) -> np.ndarray:
        """The log Bayes factor of a tumour's genome against a flat one."""
        flat, changed = self._log_likelihoods(arm_noise)
        return np.logaddexp(np.log(1 - CHANGED), np.log(CHANGED) + changed - flat).sum(axis=-1)

    def log_likelihood_if_flat(self, arm_noise: float) -> float:
        return float(self._log_likelihoods(arm_noise)[0].sum())

    def changed(self, arm_noise: float) -> np.ndarray:
        """The probability that each arm is gained or lost, if the cluster is malignant."""
        flat, changed = self._log_likelihoods(arm_noise)
        return 1 / (1 + (1 - CHANGED) / CHANGED * np.exp(flat - changed))

    def _log_likelihoods(self, arm_noise: float) -> tuple[np.ndarray, np.ndarray]:
        """Of each arm, if it is unchanged and if it is changed."""
        variance = self.arm_variance + (arm_noise * self.density) ** 2
        flat = np.logaddexp(
            np.log(1 - STRAYING) + log_normal(self.arms, variance),
            np.log(STRAYING) + log_normal(self.arms, STRAY_VARIANCE * variance),
        )
        changes = [log_normal(self.arms - mean, variance + spread**2) for mean, spread in (LOSS, GAIN)]
        return flat, np.logaddexp(*changes) - np.log(2)


def profile_of(ratios: LogRatios, genome: Genome) -> Profile:
    weights, limit = 1 / ratios.variance, MOST_PER_GENE * np.sqrt(ratios.variance)
    values = np.clip(ratios.values, -limit, limit)
    sums, precision = (
        np.add.reduceat(each, genome.bins.first, axis=1).astype(float) for each in (weights * values, weights)
    )
    mean = (sums.sum(axis=1, keepdims=True) / precision.sum(axis=1, keepdims=True)).astype(values.dtype)
    gene_scatter = np.mean((values - mean) ** 2 * weights, axis=1, keepdims=True)
    bins, variance, arm = sums / precision, gene_scatter / precision + BIN_NOISE**2, genome.bins.arm
    on_arm = np.eye(len(genome.arms))[arm]
    arm_precision = (1 / variance) @ on_arm
    arms = (bins / variance) @ on_arm / arm_precision
    # Bins that disagree within their arms may be noise or shorter changes, so half of the excess counts.
    disagreement = ((bins - arms[:, arm]) ** 2 / variance).sum(axis=1, keepdims=True) / max(
        len(arm) - len(genome.arms), 1
    )
    centre, arm_variance = _centre(arms, arm_precision), np.sqrt(np.maximum(disagreement, 1)) / arm_precision
    return Profile(bins - centre, variance, arms - centre, arm_variance, genome.density)


def _centre(arms: np.ndarray, precision: np.ndarray) -> np.ndarray:
    """The weighted mean of the middle half of the genome, which gains and losses hardly move."""
    order = np.argsort(arms)
    reached = np.cumsum(np.take_along_axis(precision, order, axis=1), axis=1) / precision.sum(
        axis=1, keepdims=True
    )
    weights = np.diff(np.clip(reached, 0.25, 0.75), prepend=0.25)
    return np.average(np.take_along_axis(arms, order, axis=1), axis=1, weights=weights, keepdims=True)


def log_normal(distance: np.ndarray, variance: np.ndarray) -> np.ndarray:
    return -(distance**2 / variance + np.log(variance)) / 2
