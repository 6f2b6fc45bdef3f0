"""A cluster's copy number as plain data, for its evidence."""

from functools import lru_cache
from itertools import compress
from typing import Any

import numpy as np
from scipy import sparse

from schilda.annotation.copy_number.arms import Profile
from schilda.annotation.copy_number.genome import Genome
from schilda.annotation.copy_number.malignancy import POSSIBLE, Malignancy

# In bins: the standard deviation of the window that smooths the profile.
SMOOTHING = 2
# A stretch is drawn at half its value where its error is this large, so that noise fades.
FADING = 0.15


def copy_number_facts(found: Malignancy, cluster: int) -> dict[str, Any] | None:
    """None where it cannot be read. `profile` has, by chromosome, a log2 ratio or None for each bin."""
    if found.copy_number is None or (estimate := found.copy_number.estimates.get(cluster)) is None:
        return None
    genome, profile = found.copy_number.genome, estimate.profile
    # In a normal cluster, an arm that strays is more likely noise.
    changed = estimate.changed & (found.probability[cluster] >= POSSIBLE and estimate.log_odds > 0)
    return {
        "probability": round(float(found.probability[cluster]), 3),
        "gains": list(compress(genome.arms, (changed & (profile.arms > 0)).tolist())),
        "losses": list(compress(genome.arms, (changed & (profile.arms < 0)).tolist())),
        "is_reference": cluster in found.copy_number.reference,
        "in_tumour": found.in_tumour,
        "profile": _by_chromosome(_smoothed(profile, genome) / np.log(2), genome),
    }


def _smoothed(profile: Profile, genome: Genome) -> np.ndarray:
    window, precision = _window(genome), 1 / profile.bin_variance
    return window @ (profile.bins * precision) / (window @ precision + 1 / FADING**2)


@lru_cache(1)
def _window(genome: Genome) -> sparse.csr_array:
    """Bins by bins."""
    arm, place = genome.bins.arm, genome.bins.place
    first, second = np.nonzero(arm[:, None] == arm)
    return sparse.csr_array(
        (np.exp(-(((place[first] - place[second]) / SMOOTHING) ** 2) / 2), (first, second))
    )


def _by_chromosome(values: np.ndarray, genome: Genome) -> dict[str, list[float | None]]:
    rounded = np.append(values.round(2).astype(object), [None])
    return {name: rounded[bins].tolist() for name, bins in _bins_along(genome).items()}


@lru_cache(1)
def _bins_along(genome: Genome) -> dict[str, np.ndarray]:
    """For each chromosome, the bin at each place, or -1. Where that holds a centromere, it is the long arm's."""
    along = {}
    for name in dict.fromkeys(genome.bins.chromosome):
        bins = np.flatnonzero(genome.bins.chromosome == name)
        along[name] = np.full(genome.bins.place[bins].max() + 1, -1)
        along[name][genome.bins.place[bins]] = bins
    return along
