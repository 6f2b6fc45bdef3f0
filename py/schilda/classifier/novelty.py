"""Finds cells that no type of the reference explains.

A probability cannot: a new type is often plainly nearer to one known type than to the rest. So small
neighbourhoods of the query are averaged, which removes dropout, and compared gene by gene with their types.
A neighbourhood is novel if it fits far worse than the query's others do, or lacks what sets its type apart.
A known type in a new state is not novel: genes that follow a cell's state are left out, and a neighbourhood
that keeps its type's own genes need only fit as well as that type's other cells.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.special import expit

from schilda.classifier.models import Query
from schilda.classifier.neighbours import NEIGHBOURS, Embedding, neighbourhoods
from schilda.classifier.sums import median, pooled_means

# Levels and gaps are in mean log(1 + counts per 10,000).
LEAST_LEVEL = 0.8
TELLING_GENES = 10
NOVEL_GAP = 0.8
# More than even another species adds to a known type.
FOREIGN_GAP = 3.0
# A type's usual misfit is that of its better neighbourhoods, since the others may be the novel ones.
WELL_FITTED = 0.2
OWN_TYPE_SHARE = 0.4
CONTRAST_GENES = 8
# Another species keeps little over half of a type's contrast, so only the least is asked of it.
LEAST_CONTRAST, ENOUGH_CONTRAST = 0.45, 0.7
SHARE_OF_USUAL = 0.8
# Powers of a pool's share of the full size. Dropout makes the mean of fewer cells fit worse and look fainter.
NOISE_ALLOWANCE, DROPOUT_ALLOWANCE = 0.2, 0.07
STEEPNESS = 6.0
# New types kept under the first share of their nearest type's own genes; stimulated cells, over the second.
IDENTITY_GENES, IDENTITY_LOST, IDENTITY_KEPT = 30, 0.55, 0.65
# A new type with close kin keeps those genes too. In a query of one type, nothing else would catch it.
LEAST_VARIETY = 0.15


def novelty_scorer(
    query: Query, probabilities: np.ndarray, profiles: np.ndarray
) -> Callable[[sparse.csr_array], np.ndarray]:
    """Gives each cell the novelty of the nearest neighbourhood. `profiles` holds the types' mean levels."""
    sample, measured, state_genes, other_species = query
    embed = Embedding.of(sample)
    places = embed(sample)
    pools = neighbourhoods(places)
    members = pools.indices.reshape(pools.shape[0], -1)
    levels = pooled_means(sample, members)
    genes = measured & (np.maximum(levels.max(axis=0), profiles.max(axis=0)) > LEAST_LEVEL)
    genes &= ~state_genes
    if not genes.any():
        genes = measured
    types, size = (pools @ probabilities).argmax(axis=1), members.shape[1]
    # A mask would lay the result out by columns, and all that follows goes along rows.
    levels, profiles = levels.compress(genes, axis=1), profiles.compress(genes, axis=1)
    novelty = _novelty(levels, types, profiles, size, other_species)
    centres = pools @ places
    centres /= np.maximum(np.linalg.norm(centres, axis=1, keepdims=True), 1e-6)
    return lambda cells: novelty[(embed(cells) @ centres.T).argmax(axis=1)]


def _novelty(
    levels: np.ndarray, types: np.ndarray, profiles: np.ndarray, size: int, other_species: bool
) -> np.ndarray:
    misfit = _misfit(levels, types, profiles)
    allowance = (size / NEIGHBOURS) ** NOISE_ALLOWANCE
    kept = _identity(levels, types, profiles) * _is_mixed(levels, types, profiles)
    worse = (misfit - _usual(misfit, types, kept)) / NOVEL_GAP * allowance - 1
    lacking = _shortfall(levels, types, profiles, size, np.maximum(kept, other_species))
    foreign = _foreign(levels, types, profiles, size) / FOREIGN_GAP - 1 - kept
    return expit(STEEPNESS * np.max([worse, lacking, foreign], axis=0))


def _identity(levels: np.ndarray, types: np.ndarray, profiles: np.ndarray) -> np.ndarray:
    """From 0 to 1: whether each neighbourhood keeps the genes that its type has and the lowest quarter lack."""
    shares, low = np.zeros(len(levels)), np.quantile(profiles, 0.25, axis=0)
    for kind in np.unique(types):
        genes = np.argsort(low - profiles[kind])[:IDENTITY_GENES]
        due = np.maximum(profiles[kind] - low, 0)[genes]
        found = _deepened(levels[types == kind], profiles[kind])[:, genes] - low[genes]
        shares[types == kind] = np.clip(found, 0, due).sum(axis=1) / max(due.sum(), 1e-6)
    return np.interp(shares, [IDENTITY_LOST, IDENTITY_KEPT], [0, 1])


def _is_mixed(levels: np.ndarray, types: np.ndarray, profiles: np.ndarray) -> bool:
    """Whether the query varies along its labels by a fair share of the variance between known types."""
    expected = profiles[types] - profiles[types].mean(axis=0)
    return bool(np.vdot(levels, expected) / len(types) > LEAST_VARIETY * profiles.var(axis=0).sum())


def _deepened(rows: np.ndarray, profile: np.ndarray) -> np.ndarray:
    """Shallow cells have lower mean logs of every gene, which is no sign of another type."""
    return rows * max(profile.sum() / max(rows.sum(axis=1).mean(), 1e-6), 1)


def _misfit(levels: np.ndarray, types: np.ndarray, profiles: np.ndarray) -> np.ndarray:
    """The size of the genes most in excess, plus that of the genes most lacking, beyond the batch's effect."""
    present = np.unique(types)
    residuals = _type_means(levels, types) - profiles[present]
    misfit = np.empty(len(levels), levels.dtype)
    for at, kind in enumerate(present):
        rows, batch = levels[types == kind], _batch_effect(residuals, at)
        most, least = profiles[kind] + np.maximum(batch, 0), profiles[kind] + np.minimum(batch, 0)
        misfit[types == kind] = _largest(rows, most) + _largest(least, rows)
    return misfit


def _type_means(levels: np.ndarray, types: np.ndarray) -> np.ndarray:
    return np.array([levels[types == each].mean(axis=0) for each in np.unique(types)])


def _batch_effect(residuals: np.ndarray, own: int) -> np.ndarray:
    """What the query's other types share. A type's own residual would explain itself away."""
    others = residuals.copy()
    others[own] = 0
    return median(others)


def _largest(higher: np.ndarray, lower: np.ndarray) -> np.ndarray:
    """The size of each row's widest gaps."""
    gaps = higher - lower
    count = min(TELLING_GENES, gaps.shape[1])
    gaps.partition(-count, axis=1)
    return np.sqrt(np.mean(np.maximum(gaps[:, -count:], 0) ** 2, axis=1))


def _usual(misfit: np.ndarray, types: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """The misfit to expect of a known type, which grows from the same study to another species."""
    present, which = np.unique(types, return_inverse=True)
    own = np.array([np.quantile(misfit[types == each], WELL_FITTED) for each in present])
    usual = (OWN_TYPE_SHARE * own + (1 - OWN_TYPE_SHARE) * np.median(own))[which]
    return usual + kept * np.maximum(own[which] - usual, 0)


def _foreign(levels: np.ndarray, types: np.ndarray, profiles: np.ndarray, size: int) -> np.ndarray:
    """How far a neighbourhood, and its label's cells as a whole, express genes beyond every known type."""
    _, which, counts = np.unique(types, return_inverse=True, return_counts=True)
    most, whole = profiles.max(axis=0), _type_means(levels, types)
    allowance = np.minimum(counts * size / NEIGHBOURS, 1) ** NOISE_ALLOWANCE
    return np.minimum(_largest(levels, most), (_largest(whole, most) * allowance)[which])


def _shortfall(
    levels: np.ndarray, types: np.ndarray, profiles: np.ndarray, size: int, lenience: np.ndarray
) -> np.ndarray:
    """Above 0 where a neighbourhood, and its label's cells as a whole, lack the contrast of a known type.

    The reference sets this standard, so it holds even where the whole query is novel. Where `lenience` is 1,
    only the least is asked.
    """
    present, which, counts = np.unique(types, return_inverse=True, return_counts=True)
    own, whole = np.zeros(len(levels)), np.zeros(len(present))
    for at, kind in enumerate(present):
        rows = _deepened(levels[which == at], profiles[kind])
        found = _contrast(np.vstack([rows.mean(axis=0), rows]), profiles[kind], profiles)
        whole[at], own[which == at] = found[0], found[1:]
    fullness = np.minimum(counts * size / NEIGHBOURS, 1)
    needed = lenience * LEAST_CONTRAST + (1 - lenience) * _needed(whole, fullness == 1)[which]
    return 1 - np.maximum(own, whole[which]) / (needed * fullness[which] ** DROPOUT_ALLOWANCE)


def _contrast(levels: np.ndarray, profile: np.ndarray, profiles: np.ndarray) -> np.ndarray:
    """The share that each row has of what sets its type apart from another, for the other where it is least.

    A new type may have most markers of the nearest known one, but seldom those that part it from its kin.
    """
    count = min(CONTRAST_GENES, len(profile))
    genes = np.argpartition(profile - profiles, -count, axis=1)[:, -count:]
    rivals = np.take_along_axis(profiles, genes, 1)
    due = np.maximum(profile[genes] - rivals, 0)
    found = np.clip(levels[:, genes] - rivals, 0, due)
    # Between close subtypes, a gap that a batch could close says little.
    return ((found.mean(axis=2) + NOVEL_GAP) / (due.mean(axis=1) + NOVEL_GAP)).min(axis=1)


def _needed(contrasts: np.ndarray, well_sampled: np.ndarray) -> np.ndarray:
    """Less is asked of a type where the query's other known types are faint too, as on another platform."""
    known = well_sampled & (contrasts >= LEAST_CONTRAST)
    others = (contrasts[known & (np.arange(len(known)) != own)] for own in range(len(known)))
    usual = np.array([np.median([1, *each]) for each in others])
    return np.clip(SHARE_OF_USUAL * usual, LEAST_CONTRAST, ENOUGH_CONTRAST)
