"""From scores to an honest confidence, and whether a cluster has anything to go by at all."""

import numpy as np

from schilda.annotation.arrays import TINY, pick
from schilda.annotation.candidates.shortlist import Shortlist
from schilda.annotation.candidates.support import support_of
from schilda.annotation.candidates.tissue_prior import neoplastic
from schilda.annotation.decide.scores import Scores
from schilda.annotation.decide.weights import INTERCEPT, probability
from schilda.annotation.evidence import Features
from schilda.graph.genes import SPECIES_FACTS

# Added before taking logs, so that no feature is infinite: to a probability, a fit and a list's length.
LEAST_PROBABILITY, LEAST_FIT, LEAST_LENGTH = 0.01, 0.05, 0.5
# Fewer cells than this, with no marker, say too little about what they express.
LEAST_CELLS = 10
# Clusters are subclusters of a lineage if this share of the others are of it.
SIBLINGS = 0.5
# A label that no gene of the cluster supports is never surer than this, and so never confident.
BY_SIBLINGS = 0.75
# Markers drift as species part. The odds of a label fall by e over so many million years; set by hand, since only
# one labelled study of another species was at hand.
DRIFT = 600
# More cells than this make a label no surer.
MANY_CELLS = 30


def marker_strength(shortlist: Shortlist) -> Features:
    """How much each cluster's markers say at all. Chance fits a short list better, so the length enters too."""
    matches, lift = shortlist.matches, support_of(shortlist.graph).lift
    fit = lift * matches.top[:, 0]
    return {
        "fit": np.log(fit + LEAST_FIT),
        "consensus fit": np.log(lift * matches.consensus.max(axis=1) + LEAST_FIT),
        "total fit": np.log1p(fit * matches.length),
        "length": np.log(matches.length + LEAST_LENGTH),
    }


def signal_features(scores: Scores) -> Features:
    strength, levels, expressed = (
        marker_strength(scores.shortlist),
        scores.observed.cells,
        scores.shortlist.expressed,
    )
    if levels is None or expressed is None:
        return strength
    return {
        "total fit": strength["total fit"],
        "length": strength["length"],
        "fullest": np.log(expressed.full.max(axis=1) + LEAST_FIT),
        "above chance": np.log(
            (expressed.unusual.max(axis=1) + LEAST_FIT) / (levels.unusual.mean(axis=1) + LEAST_FIT)
        ),
        "panel": np.full(len(levels.sizes), levels.panel),
    }


def has_signal(scores: Scores) -> np.ndarray:
    """Whether each cluster can be labelled."""
    return _own_signal(scores) | named_by_siblings(scores)


def named_by_siblings(scores: Scores) -> np.ndarray:
    """Among subclusters of one lineage, a list that shows little but a state is one more of them."""
    clusters = scores.clusters
    if scores.observed.cells is not None:
        return np.zeros(len(clusters), bool)
    common = pick(scores.shortlist.common, scores.best(scores.belief)[:, None])[:, 0]
    listed = (clusters.genes[:, 0] >= 0) | np.array([bool(state) for state in clusters.states])
    return (common >= SIBLINGS) & listed & ~_own_signal(scores)


def _own_signal(scores: Scores) -> np.ndarray:
    """Whether each cluster fits some type better than random genes would."""
    clusters, cells = scores.clusters, scores.observed.cells
    model = scores.weights.signal if cells is None else scores.weights.cells.signal
    signal = probability(model, signal_features(scores)) >= 0.5
    if scores.among_bundled is not None:
        # An atlas's one short list may miss what the bundled ones find, so they can vouch for its type.
        best = scores.best(scores.belief)
        vouched = has_signal(scores.among_bundled) & (_among_bundled(scores, best) >= 0.5)
        signal |= vouched & support_of(scores.graph).users[best]
    marked = clusters.genes[:, 0] >= 0
    if cells is not None:
        # A subcluster may have no marker, and still plainly be what its siblings are.
        return signal & (marked | (cells.sizes >= LEAST_CELLS))
    # Cell-cycle and interferon genes can back a label, but cannot carry one alone.
    return signal & marked & (clusters.weights == 1).any(axis=1)


def confidence_features(scores: Scores, terms: np.ndarray) -> Features:
    under, over = scores.is_under(terms), scores.is_over(terms)
    shares = scores.belief
    if scores.observed.cells is not None and scores.clusters.site.tumour:
        # Copy number weighs malignancy afterwards, so it must not count against a normal type here too.
        is_tumour = neoplastic(scores.graph)
        shares = shares * (~is_tumour[scores.terms] | is_tumour[terms][:, None])
        shares /= np.maximum(shares.sum(axis=1, keepdims=True), TINY)
    belief = {
        "compatible": _log_odds((shares * (under | over)).sum(axis=1)),
        "within": _log_odds((shares * under).sum(axis=1)),
    }
    if (levels := scores.observed.cells) is not None:
        panel = np.full(len(terms), levels.panel)
        return belief | {"cells": np.log(np.clip(levels.sizes, 1, MANY_CELLS)), "panel": panel}
    strength = marker_strength(scores.shortlist)
    del strength["total fit"]
    return strength | belief


def confidence(scores: Scores, terms: np.ndarray) -> np.ndarray:
    """That an expert's label is the cluster's entry of `terms`, or above or below it."""
    model = scores.weights.confidence if scores.observed.cells is None else scores.weights.cells.confidence
    distance = SPECIES_FACTS[scores.clusters.species].divergence / DRIFT
    own = probability({**model, INTERCEPT: model[INTERCEPT] - distance}, confidence_features(scores, terms))
    own = np.where(named_by_siblings(scores), np.minimum(own, BY_SIBLINGS), own)
    return np.fmin(own, _among_bundled(scores, terms))


def _among_bundled(scores: Scores, terms: np.ndarray) -> np.ndarray:
    """The confidence in `terms` beside the bundled types; NaN where there is no such second view."""
    if (wider := scores.among_bundled) is None:
        return np.full(len(terms), np.nan)
    places = np.append(wider.graph.cell_types.positions(scores.graph.cell_types.terms["id"]), -1)[terms]
    return np.where(places >= 0, confidence(wider, places), np.nan)


def _log_odds(share: np.ndarray) -> np.ndarray:
    return np.log((share + LEAST_PROBABILITY) / (1 + LEAST_PROBABILITY - share))
