"""Every cluster's copy number, against a reference of normal clusters."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from schilda.annotation.arrays import Outcome, by_clusters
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

    def evidence(self, profile: Profile) -> np.ndarray:
        return DIMINISHING * np.arcsinh(profile.evidence(self.arm_noise) / DIMINISHING)

    def log_odds(self, profile: Profile) -> np.ndarray:
        """What the profile adds to the prior log odds that its cluster is malignant."""
        evidence = self.evidence(profile)
        return evidence * np.where(evidence > 0, self.slope, self.flat_slope)


@dataclass(frozen=True, eq=False)
class Estimate:
    """
    referenced: whether any other cluster served as its reference.
    changed: whether each arm is gained or lost, if the cluster is malignant.
    """

    profile: Profile
    referenced: bool
    log_odds: float
    changed: np.ndarray

    @property
    def calibration(self) -> Calibration:
        return fitted()[self.referenced]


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
        np.where(np.rint(sizes.astype(detection.dtype) @ detection) >= LEAST_DETECTIONS, genes, -1),
        species,
        graph,
        gene_levels,
    )
    if genome is None:
        return None
    counts = np.zeros((len(sizes), len(genome)), np.float32)

    def count(rows: np.ndarray) -> None:
        own, seen = (
            each[rows].take(genome.columns, axis=1).astype(np.float32, copy=False)
            for each in (means, detection)
        )
        counts[rows] = effective_counts(own, seen, sizes[rows, None].astype(np.float32))

    _for_rows(count, sizes >= LEAST_CELLS, genome)
    judged = counts.sum(axis=1) >= LEAST_COUNTS
    reference, members = _reference(counts, normal & judged, genome, trusted)
    return CopyNumber(genome, _against(reference, members, counts, judged), np.flatnonzero(members).tolist())


def _reference(
    counts: np.ndarray, normal: np.ndarray, genome: Genome, trusted: bool
) -> tuple[Reference, np.ndarray]:
    """With whether each cluster is in it."""
    reference, unknown = Reference.empty(genome, len(counts)), Reference.empty(genome).bias()
    doubted = np.zeros(len(counts), bool)

    def fit_alone(rows: np.ndarray) -> None:
        ratios = log_ratios(counts[rows], genome, unknown)
        profile = profile_of(ratios, genome)
        reference.add(rows, ratios, profile)
        doubted[rows] = fitted()[False].log_odds(profile) > 0

    _for_rows(fit_alone, normal, genome)
    if trusted or not doubted.any():
        return reference, normal
    # Changes that all of them share are the donor's or the experiment's, and no reason to drop any.
    changed = [row for row, each in _against(reference, normal, counts, doubted).items() if each.log_odds > 0]
    reference.drop(changed)
    return reference, normal & ~np.isin(np.arange(len(counts)), changed)


def _against(
    reference: Reference, members: np.ndarray, counts: np.ndarray, wanted: np.ndarray
) -> dict[int, Estimate]:
    """A cluster of the reference is compared with the rest of it."""
    whole, genome = reference.total(), reference.genome

    def estimated(rows: np.ndarray) -> dict[int, Estimate]:
        bias = (whole.less(reference, rows) if members[rows].any() else whole).bias()
        profile = profile_of(log_ratios(counts[rows], genome, bias), genome)
        referenced = (members.sum() > members[rows]).tolist()
        odds = {kind: fitted()[kind].log_odds(profile).tolist() for kind in set(referenced)}
        changed = {kind: profile.changed(fitted()[kind].arm_noise) >= SURE_ARM for kind in odds}
        return {
            row: Estimate(profile.of(at), kind, odds[kind][at], changed[kind][at])
            for at, (row, kind) in enumerate(zip(rows.tolist(), referenced, strict=True))
        }

    return {row: each for batch in _for_rows(estimated, wanted, genome) for row, each in batch.items()}


def _for_rows(work: Callable[[np.ndarray], Outcome], wanted: np.ndarray, genome: Genome) -> list[Outcome]:
    """`work(rows)` for the rows where `wanted` is true, on all threads."""
    from schilda.stats.blas import one_blas_thread

    rows = np.flatnonzero(wanted)
    with one_blas_thread():
        return by_clusters(lambda at: work(rows[at]), (len(rows), len(genome)))
