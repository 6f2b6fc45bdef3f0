"""A cluster's copy number as plain data, for its evidence."""

from typing import Any

import numpy as np

from schilda.annotation.copy_number.arms import Profile
from schilda.annotation.copy_number.genome import BIN, Genome
from schilda.annotation.copy_number.malignancy import POSSIBLE, Malignancy

# In bins: the standard deviation of the window that smooths the profile.
SMOOTHING = 2
# A stretch is drawn at half its value where its error is this large, so that noise fades.
FADING = 0.15


def copy_number_facts(found: Malignancy, cluster: int) -> dict[str, Any] | None:
    """None where it cannot be read. `profile` has, by chromosome, a log2 ratio or None for each `BIN` bases."""
    if found.copy_number is None or (estimate := found.copy_number.estimates.get(cluster)) is None:
        return None
    genome, profile = found.copy_number.genome, estimate.profile
    # In a normal cluster, an arm that strays is more likely noise.
    changed = estimate.changed & (found.probability[cluster] >= POSSIBLE and estimate.log_odds > 0)
    return {
        "probability": round(float(found.probability[cluster]), 3),
        "gains": np.array(genome.arms)[changed & (profile.arms > 0)].tolist(),
        "losses": np.array(genome.arms)[changed & (profile.arms < 0)].tolist(),
        "is_reference": cluster in found.copy_number.reference,
        "profile": _by_chromosome(_smoothed(profile, genome) / np.log(2), genome),
    }


def _smoothed(profile: Profile, genome: Genome) -> np.ndarray:
    arm, place = genome.bins.arm.to_numpy(), genome.bins.start.to_numpy() / BIN
    window = np.exp(-(((place[:, None] - place) / SMOOTHING) ** 2) / 2) * (arm[:, None] == arm)
    weights = window / profile.bin_variance
    return weights @ profile.bins / (weights.sum(axis=1) + 1 / FADING**2)


def _by_chromosome(values: np.ndarray, genome: Genome) -> dict[str, list[float | None]]:
    """A bin that holds a centromere shows the long arm."""
    profile: dict[str, dict[int, float]] = {}
    bins = zip(
        genome.bins.chromosome, (genome.bins.start // BIN).tolist(), values.round(2).tolist(), strict=True
    )
    for chromosome, place, value in bins:
        profile.setdefault(chromosome, {})[place] = value
    return {name: [bins.get(place) for place in range(max(bins) + 1)] for name, bins in profile.items()}
