"""From scores to an honest confidence, and whether a cluster has anything to go by at all."""

import numpy as np

from schilda.annotation.arrays import pick
from schilda.annotation.candidates.shortlist import Shortlist
from schilda.annotation.candidates.support import support_of
from schilda.annotation.candidates.usual_markers import usual_markers
from schilda.annotation.decide.scores import Scores
from schilda.annotation.decide.weights import probability
from schilda.annotation.evidence import Features

# Added before taking logs, so that no feature is infinite: to a probability, a fit and a list's length.
LEAST_PROBABILITY, LEAST_FIT, LEAST_LENGTH = 0.01, 0.05, 0.5
# Fewer cells than this, with no marker, say too little about what they express.
LEAST_CELLS = 10
# From cells, a cluster is unknown if not even its likeliest type is this sure.
LEAST_CONFIDENCE = 0.15
# More cells than this make a label no surer.
MANY_CELLS = 50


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


def has_signal(scores: Scores) -> np.ndarray:
    """Whether each cluster fits some type better than random genes would."""
    clusters, cells = scores.clusters, scores.observed.cells
    marked = clusters.genes[:, 0] >= 0
    if cells is not None:
        # A subcluster may have no marker, and still plainly be what its siblings are.
        own = probability(
            scores.weights.cells.confidence, confidence_features(scores, scores.best(scores.belief))
        )
        return (own >= LEAST_CONFIDENCE) & (marked | (cells.sizes >= LEAST_CELLS))
    signal = probability(scores.weights.signal, marker_strength(scores.shortlist)) >= 0.5
    if scores.among_bundled is not None:
        # An atlas's one short list may miss what the bundled ones find, so they can vouch for its type.
        best = scores.best(scores.belief)
        vouched = has_signal(scores.among_bundled) & (_among_bundled(scores, best) >= 0.5)
        signal |= vouched & support_of(scores.graph).users[best]
    # Cell-cycle and interferon genes can back a label, but cannot carry one alone.
    return signal & marked & (clusters.weights == 1).any(axis=1)


def confidence_features(scores: Scores, terms: np.ndarray) -> Features:
    under, over = scores.is_under(terms), scores.is_over(terms)
    belief = {
        "compatible": _log_odds((scores.belief * (under | over)).sum(axis=1)),
        "within": _log_odds((scores.belief * under).sum(axis=1)),
    }
    if scores.observed.cells is not None:
        return belief | _cell_strength(scores, terms, under)
    strength = marker_strength(scores.shortlist)
    del strength["total fit"]
    return strength | belief


def _cell_strength(scores: Scores, terms: np.ndarray, under: np.ndarray) -> Features:
    """The best of poor candidates can be likely, so how well the label itself is borne out enters too."""
    levels, expressed = scores.observed.cells, scores.shortlist.expressed
    assert levels is not None and expressed is not None
    listed = usual_markers(scores.clusters.species, scores.graph).stand_in
    own = np.maximum(pick(expressed.full, listed[terms][:, None]), pick(expressed.full, scores.terms) * under)
    return {
        "full": np.log(own.max(axis=1) + LEAST_FIT),
        "cells": np.log(np.clip(levels.sizes, 1, MANY_CELLS)),
        "panel": np.full(len(terms), levels.panel),
    }


def confidence(scores: Scores, terms: np.ndarray) -> np.ndarray:
    """That an expert's label is the cluster's entry of `terms`, or above or below it."""
    model = scores.weights.confidence if scores.observed.cells is None else scores.weights.cells.confidence
    own = probability(model, confidence_features(scores, terms))
    return np.fmin(own, _among_bundled(scores, terms))


def _among_bundled(scores: Scores, terms: np.ndarray) -> np.ndarray:
    """The confidence in `terms` beside the bundled types; NaN where there is no such second view."""
    if (wider := scores.among_bundled) is None:
        return np.full(len(terms), np.nan)
    places = np.append(wider.graph.cell_types.positions(scores.graph.cell_types.terms["id"]), -1)[terms]
    return np.where(places >= 0, confidence(wider, places), np.nan)


def _log_odds(share: np.ndarray) -> np.ndarray:
    return np.log((share + LEAST_PROBABILITY) / (1 + LEAST_PROBABILITY - share))
