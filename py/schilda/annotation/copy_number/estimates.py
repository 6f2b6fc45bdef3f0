"""Every cluster's copy number, against a reference of normal clusters."""

import json
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np

from schilda.annotation.copy_number.arms import Profile, profile_of
from schilda.annotation.copy_number.genome import GENE_LEVELS, Genome, genome_of
from schilda.annotation.copy_number.log_ratios import effective_counts, log_ratios
from schilda.annotation.copy_number.reference import Reference
from schilda.annotation.markers import Markers
from schilda.graph.knowledge import Graph

# Written by `python -m knowledge.fit.copy_number`.
CALIBRATION = Path(__file__).parents[2] / "data" / "copy_number.json"
KINDS = {True: "with reference", False: "without reference"}
SPECIES = ("human", "mouse")
# Fewer cells show their own bursts of transcription, and fewer counts nothing.
LEAST_CELLS, LEAST_COUNTS = 5, 1000
# Genes seen in fewer cells may be ones that the experiment cannot measure.
LEAST_DETECTIONS = 3
# Beyond this log Bayes factor, more of it adds less: what is left to doubt is the model.
DIMINISHING = 10
SURE_ARM = 0.9


@dataclass(frozen=True)
class Calibration:
    """A profile's log odds, from its Bayes factor at this `arm_noise`. Few normal clusters reach `threshold`.

    A flat profile has a slope of its own, since some tumours are flat too.
    """

    arm_noise: float
    slope: float
    flat_slope: float
    threshold: float

    def evidence(self, profile: Profile) -> float:
        return float(DIMINISHING * np.arcsinh(profile.evidence(self.arm_noise) / DIMINISHING))

    def log_odds(self, profile: Profile) -> float:
        """What the profile adds to the prior log odds that its cluster is malignant."""
        evidence = self.evidence(profile)
        return evidence * (self.slope if evidence > 0 else self.flat_slope)


@dataclass(frozen=True)
class Estimate:
    """referenced: whether any other cluster served as its reference."""

    profile: Profile
    referenced: bool

    @property
    def calibration(self) -> Calibration:
        return fitted()[self.referenced]

    @cached_property
    def log_odds(self) -> float:
        return self.calibration.log_odds(self.profile)

    @property
    def changed(self) -> np.ndarray:
        """Whether each arm is gained or lost, if the cluster is malignant."""
        return self.profile.changed(self.calibration.arm_noise) >= SURE_ARM


@dataclass(frozen=True, eq=False)
class CopyNumber:
    """
    estimates: by the position of each cluster that can be judged.
    reference: the positions of the clusters that were taken as normal.
    """

    genome: Genome
    estimates: dict[int, Estimate]
    reference: list[int]

    def changed_chromosomes(self, cluster: int) -> set[str]:
        bins = self.genome.bins
        return set(bins.chromosome[self.estimates[cluster].changed[bins.arm]])


@cache
def fitted() -> dict[bool, Calibration]:
    """By whether there is a reference."""
    stored = json.loads(CALIBRATION.read_bytes())
    return {referenced: Calibration(**stored[kind]) for referenced, kind in KINDS.items()}


def estimate_copy_number(
    markers: Markers,
    species: str,
    graph: Graph,
    normal: np.ndarray,
    *,
    trusted: bool = False,
    gene_levels: Path = GENE_LEVELS,
) -> CopyNumber | None:
    """None where the input cannot show copy number.

    `normal` marks the clusters for the reference. Unless they are `trusted`, those that have gains or losses
    themselves are dropped from it, as a sarcoma among the fibroblasts would be.
    """
    if markers.expression is None or markers.detection is None or species not in SPECIES:
        return None
    sizes = np.array([markers.sizes[name] for name in markers.genes])
    means, detection = markers.expression.to_numpy(), markers.detection.to_numpy()
    genes = graph.genes.resolve(markers.expression.columns.tolist(), species)
    genome = genome_of(
        np.where(np.rint(sizes @ detection) >= LEAST_DETECTIONS, genes, -1), species, graph, gene_levels
    )
    if genome is None:
        return None
    counts = {
        row: effective_counts(means[row, genome.columns], detection[row, genome.columns], sizes[row])
        for row in np.flatnonzero(sizes >= LEAST_CELLS).tolist()
    }
    counts = {row: each for row, each in counts.items() if each.sum() >= LEAST_COUNTS}
    unknown = Reference.empty(genome).bias()
    alone = {row: log_ratios(counts[row], genome, unknown) for row in counts if normal[row]}
    reference = {row: Reference.of(ratios, genome) for row, ratios in alone.items()}
    if not trusted:
        # Changes that all of them share are the donor's or the experiment's, and no reason to drop any.
        doubted = {
            row: counts[row] for row in alone if Estimate(profile_of(alone[row], genome), False).log_odds > 0
        }
        changed = {row for row, each in _against(reference, doubted, genome).items() if each.log_odds > 0}
        reference = {row: each for row, each in reference.items() if row not in changed}
    return CopyNumber(genome, _against(reference, counts, genome), list(reference))


def _against(
    reference: dict[int, Reference], counts: dict[int, np.ndarray], genome: Genome
) -> dict[int, Estimate]:
    """A cluster of the reference is compared with the rest of it."""
    whole = sum(reference.values(), Reference.empty(genome))
    usual, estimates = whole.bias(), {}
    for row, each in counts.items():
        ratios = log_ratios(each, genome, (whole - reference[row]).bias() if row in reference else usual)
        estimates[row] = Estimate(profile_of(ratios, genome), referenced=len(reference) > (row in reference))
    return estimates
