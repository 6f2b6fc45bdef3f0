"""What normal clusters show of an experiment's bias: for single genes, and for whole arms."""

from dataclasses import dataclass

import numpy as np

from schilda.annotation.copy_number.arms import log_normal, profile_of
from schilda.annotation.copy_number.genome import Genome
from schilda.annotation.copy_number.log_ratios import LEAST_VARIANCE, Bias, LogRatios

# Variance of a gene's log level between experiments, before any reference cluster is seen.
BETWEEN_EXPERIMENTS = 0.25
# The share of arms that a protocol or a donor's trisomy moves in all cells, and by about how much.
MOVED, MOVED_BY = 0.05, 0.25
# However many clusters agree, their genes' own biases move an arm by this much.
SHARED_NOISE = 0.05


@dataclass(frozen=True, eq=False)
class Reference:
    """Precision-weighted sums over clusters, so that one can be taken out again.

    genes, arms: two rows, the sum of weighted log ratios and that of the weights.
    """

    genome: Genome
    genes: np.ndarray
    arms: np.ndarray

    @classmethod
    def empty(cls, genome: Genome) -> "Reference":
        return cls(genome, np.zeros((2, len(genome))), np.zeros((2, len(genome.arms))))

    @classmethod
    def of(cls, cluster: LogRatios, genome: Genome) -> "Reference":
        profile, variance = profile_of(cluster, genome), genome.variance + LEAST_VARIANCE + cluster.counting
        genes = np.array([cluster.values / variance, 1 / variance])
        return cls(genome, genes, np.array([profile.arms, np.ones_like(profile.arms)]) / profile.arm_variance)

    def __add__(self, other: "Reference") -> "Reference":
        return Reference(self.genome, self.genes + other.genes, self.arms + other.arms)

    def __sub__(self, other: "Reference") -> "Reference":
        return Reference(self.genome, self.genes - other.genes, self.arms - other.arms)

    def bias(self) -> Bias:
        of_arm = self._moved_arms()[self.genome.bins.arm.to_numpy()[self.genome.bin]]
        total, weight = self.genes
        variance = 1 / (weight + 1 / BETWEEN_EXPERIMENTS)
        return Bias(
            *(each.astype(np.float32) for each in (of_arm, (total - of_arm * weight) * variance, variance))
        )

    def _moved_arms(self) -> np.ndarray:
        """The posterior mean of each arm's bias, which is near zero unless the clusters clearly show one."""
        weight = np.maximum(self.arms[1], 1e-6)
        mean, variance = self.arms[0] / weight, 1 / weight + SHARED_NOISE**2
        against = log_normal(mean, variance) - log_normal(mean, variance + MOVED_BY**2)
        moved = 1 / (1 + (1 - MOVED) / MOVED * np.exp(against))
        return moved * mean * MOVED_BY**2 / (MOVED_BY**2 + variance)
