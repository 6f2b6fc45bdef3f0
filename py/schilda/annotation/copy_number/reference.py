"""What normal clusters show of an experiment's bias: for single genes, and for whole arms."""

from dataclasses import dataclass

import numpy as np

from schilda.annotation.copy_number.arms import Profile, log_normal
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
    """Clusters' log ratios in a form that adds up, so that one can be taken out of the sum again.

    genes, arms: two arrays of clusters by these, the log ratios times their weights, and the weights.
    """

    genome: Genome
    genes: np.ndarray
    arms: np.ndarray

    @classmethod
    def empty(cls, genome: Genome, clusters: int = 1) -> "Reference":
        return cls(
            genome,
            np.zeros((2, clusters, len(genome)), np.float32),
            np.zeros((2, clusters, len(genome.arms))),
        )

    def add(self, rows: np.ndarray, ratios: LogRatios, profile: Profile) -> None:
        weights = 1 / (self.genome.variance + LEAST_VARIANCE + ratios.counting)
        self.genes[0, rows], self.genes[1, rows] = ratios.values * weights, weights
        self.arms[0, rows], self.arms[1, rows] = profile.arms / profile.arm_variance, 1 / profile.arm_variance

    def drop(self, rows: list[int]) -> None:
        self.genes[:, rows] = self.arms[:, rows] = 0

    def total(self) -> "Reference":
        genes = self.genes.sum(axis=1, keepdims=True, dtype=float).astype(np.float32)
        return Reference(self.genome, genes, self.arms.sum(axis=1, keepdims=True))

    def less(self, clusters: "Reference", rows: np.ndarray) -> "Reference":
        """This total without each of those clusters in turn."""
        return Reference(
            self.genome, self.genes - clusters.genes[:, rows], self.arms - clusters.arms[:, rows]
        )

    def bias(self) -> Bias:
        of_arm = self._moved_arms().astype(np.float32).take(self.genome.arm, axis=1)
        total, weight = self.genes
        variance = 1 / (weight + 1 / BETWEEN_EXPERIMENTS)
        return Bias(of_arm, (total - of_arm * weight) * variance, variance)

    def _moved_arms(self) -> np.ndarray:
        """The posterior mean of each arm's bias, which is near zero unless the clusters clearly show one."""
        weight = np.maximum(self.arms[1], 1e-6)
        mean, variance = self.arms[0] / weight, 1 / weight + SHARED_NOISE**2
        against = log_normal(mean, variance) - log_normal(mean, variance + MOVED_BY**2)
        moved = 1 / (1 + (1 - MOVED) / MOVED * np.exp(against))
        return moved * mean * MOVED_BY**2 / (MOVED_BY**2 + variance)
