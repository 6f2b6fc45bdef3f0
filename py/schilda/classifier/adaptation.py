"""Fits a discriminant to a query from another study, condition or platform.

The query's first labels show what its types share beyond the reference, which is taken off. Its surest cells
then train a second discriminant, which knows the query's own noise, such as a response in half of its cells.
The further the query is from the reference, the more that one counts.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy import sparse

from schilda.classifier.discriminant import VARIANCE_FLOOR, Discriminant, log_likelihoods, usual_gain
from schilda.classifier.models import Query, Training
from schilda.classifier.sums import gene_moments, group_moments

Odds = Callable[[sparse.csr_array], np.ndarray]

# With less of the markers, as in a panel, the query's other genes are worth more than the factors.
LEAST_MARKER_SHARE = 0.25
# In mean log level, beyond every type of the reference.
INDUCED = 0.5
LEAST_CELLS, LEAST_TYPES = 5, 3
ROUNDS = 2
SUREST = 0.7
# The reference keeps a say, or the query's types could drift from their names.
MOST_OWN_SHARE = 0.6
# Squared distances to the reference's types, as a share of those types' own from their middle.
NO_SHIFT, FULL_SHIFT = 0.1, 0.4


def adapted_odds(model: Discriminant, query: Query, temperature: float) -> tuple[Odds, float]:
    """Cells' tempered log likelihoods, and how far the query is from the reference, from 0 to 1."""
    sample, measured = query.sample, query.measured
    if measured[model.markers].mean() < LEAST_MARKER_SHARE:
        model = _on_measured_genes(model, query)
    odds, count = _odds(model, sample, measured, temperature), len(model.profiles)
    labels = _common(odds(sample) + model.log_prior)
    means, variances = group_moments(sample, labels, count)
    induced = query.state_genes & (means.max(axis=0) > model.profiles.max(axis=0) + INDUCED)
    if (measured & ~induced)[model.markers].any() and induced[model.markers].any():
        measured = measured & ~induced
        odds = _odds(model, sample, measured, temperature)
    sizes = np.bincount(labels[labels >= 0], minlength=count)
    if np.count_nonzero(sizes) < LEAST_TYPES:
        return odds, 0.0
    shift = _shift(model, means, variances, sizes, measured)
    if not shift:
        return odds, shift
    genes = model.markers[measured[model.markers]]
    sample = sample[:, genes]
    first = _without_batch(_cut(model, genes), sample, temperature, shift)
    odds = _self_trained(first, sample, model.log_prior, temperature, shift)
    return lambda cells: odds(cells[:, genes]), shift


def _odds(model: Discriminant, sample: sparse.csr_array, measured: np.ndarray, temperature: float) -> Odds:
    project, lengths = model.projection(measured)
    temperature *= usual_gain(project(sample), lengths) ** 2
    return lambda cells: log_likelihoods(project(cells), lengths) / temperature


def _on_measured_genes(model: Discriminant, query: Query) -> Discriminant:
    """The reference's mean levels of all shared genes, with independent noise of the query's size."""
    genes = np.flatnonzero(query.measured)
    _, variance = gene_moments(query.sample)
    spread = np.sqrt(
        (variance[genes] + model.profiles[model.seen][:, genes].var(axis=0)) / 2 + VARIANCE_FLOOR
    )
    centres = model.profiles[:, genes] / spread
    return replace(model, markers=genes, spread=spread, centres=centres, factors=np.zeros((len(genes), 0)))


def _cut(model: Discriminant, genes: np.ndarray) -> Discriminant:
    """For cells that have only these of the markers."""
    kept = np.isin(model.markers, genes)
    arrays = model.spread[kept], model.centres[:, kept], model.factors[kept]
    return Discriminant(model.profiles[:, genes], np.arange(len(genes)), *arrays, model.log_prior)


def _common(odds: np.ndarray) -> np.ndarray:
    """Each cell's best type, or -1 if too few have it."""
    labels = odds.argmax(axis=1)
    return np.where(np.bincount(labels)[labels] >= LEAST_CELLS, labels, -1)


def _shift(
    model: Discriminant, means: np.ndarray, variances: np.ndarray, sizes: np.ndarray, measured: np.ndarray
) -> float:
    kept, present = measured[model.markers], sizes > 0
    genes, weights = model.markers[kept], model.spread[kept] ** -2.0
    known = model.profiles[:, genes]
    # Chance is taken off twice: for the query's mean, and for the reference's.
    gaps = (means[:, genes] - known) ** 2 - 2 * variances[:, genes] / np.maximum(sizes, 1)[:, None]
    lengths = (known - known[model.seen].mean(axis=0)) ** 2 @ weights
    found = np.median((gaps @ weights / np.maximum(lengths, 1e-9))[present])
    return float(np.interp(found, [NO_SHIFT, FULL_SHIFT], [0, 1]))


def _without_batch(model: Discriminant, sample: sparse.csr_array, temperature: float, shift: float) -> Odds:
    """Moves every type by the median of their gaps to the query. A gap of 0 has a vote too."""
    moved, measured = model, np.ones(sample.shape[1], bool)
    for _ in range(ROUNDS):
        labels = _common(_odds(moved, sample, measured, temperature)(sample) + model.log_prior)
        gaps = (group_moments(sample, labels, len(model.profiles))[0] - model.profiles)[
            np.unique(labels[labels >= 0])
        ]
        batch = np.median(np.vstack([gaps, np.zeros(sample.shape[1])]), axis=0)
        moved = replace(model, centres=model.centres + shift * batch / model.spread)
    return _odds(moved, sample, measured, temperature)


def _self_trained(
    first: Odds, sample: sparse.csr_array, log_prior: np.ndarray, temperature: float, shift: float
) -> Odds:
    odds = first
    for _ in range(ROUNDS):
        labels = _surest(odds(sample) + log_prior)
        if len(np.unique(labels[labels >= 0])) < LEAST_TYPES:
            break
        own = Discriminant.solved(sample, labels, Training(len(log_prior)))
        second = _odds(own, sample, np.ones(sample.shape[1], bool), temperature)
        odds = _blended(first, second, own.seen, shift * MOST_OWN_SHARE)
    return odds


def _surest(odds: np.ndarray) -> np.ndarray:
    """Labels, with -1 for each type's cells of the least margin."""
    labels, ordered = _common(odds), np.sort(odds, axis=1)
    margins = ordered[:, -1] - ordered[:, -2]
    for kind in np.unique(labels[labels >= 0]):
        cells = np.flatnonzero(labels == kind)
        labels[cells[margins[cells] < np.quantile(margins[cells], 1 - SUREST)]] = -1
    return labels


def _blended(first: Odds, second: Odds, common: np.ndarray, share: float) -> Odds:
    """`second` only chooses among the common types, so a rare type keeps its cells."""

    def odds(cells: sparse.csr_array) -> np.ndarray:
        found = first(cells)
        theirs = found[:, common]
        mixed = (1 - share) * theirs + share * second(cells)[:, common]
        found[:, common] = mixed + (theirs.max(axis=1) - mixed.max(axis=1))[:, None]
        return found

    return odds
