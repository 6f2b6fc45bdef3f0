"""From scores to an honest confidence, and whether a cluster has anything to go by at all."""

import numpy as np

from schilda.annotation.candidates.shortlist import Shortlist
from schilda.annotation.candidates.support import support_of
from schilda.annotation.cells.detection_rates import CLEARLY_DETECTED
from schilda.annotation.decide.scores import Scores
from schilda.annotation.decide.weights import probability
from schilda.annotation.evidence import Features

# Added before taking logs, so that no feature is infinite: to a probability, a fit and a list's length.
LEAST_PROBABILITY, LEAST_FIT, LEAST_LENGTH = 0.01, 0.05, 0.5
# Fewer cells than this, with no marker, say too little about what they express.
LEAST_CELLS = 10
# Cells can carry a label on weaker markers than any fitted list has, which must not make it surer.
LEAST_STRENGTH = {"fit": 0.0, "length": np.log(10)}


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
    signal = probability(scores.weights.signal, marker_strength(scores.shortlist)) >= 0.5
    if scores.among_bundled is not None:
        # An atlas's one short list may miss what the bundled ones find, so they can vouch for its type.
        best = scores.best(scores.belief)
        vouched = has_signal(scores.among_bundled) & (_among_bundled(scores, best) >= 0.5)
        signal |= vouched & support_of(scores.graph).users[best]
    marked = clusters.genes[:, 0] >= 0
    if cells is None:
        # Cell-cycle and interferon genes can back a label, but cannot carry one alone.
        return signal & marked & (clusters.weights == 1).any(axis=1)
    clear = cells.by_type.max(axis=1) >= CLEARLY_DETECTED
    groups = np.empty(0, int) if cells.sample is None else cells.sample.group
    enough = np.bincount(groups, minlength=len(clusters)) >= LEAST_CELLS
    # A subcluster may have no marker, and still plainly be what its siblings are.
    return (signal | clear) & marked | (scores.all_features["background"].any(axis=1) & enough)


def confidence_features(scores: Scores, terms: np.ndarray) -> Features:
    under, over = scores.is_under(terms), scores.is_over(terms)
    strength = marker_strength(scores.shortlist)
    del strength["total fit"]
    if scores.observed.cells is not None:
        strength |= {name: np.maximum(strength[name], least) for name, least in LEAST_STRENGTH.items()}
    return strength | {
        "compatible": _log_odds((scores.belief * (under | over)).sum(axis=1)),
        "within": _log_odds((scores.belief * under).sum(axis=1)),
    }


def confidence(scores: Scores, terms: np.ndarray) -> np.ndarray:
    """That an expert's label is the cluster's entry of `terms`, or above or below it."""
    own = probability(scores.weights.confidence, confidence_features(scores, terms))
    return np.fmin(own, _among_bundled(scores, terms))


def _among_bundled(scores: Scores, terms: np.ndarray) -> np.ndarray:
    """The confidence in `terms` beside the bundled types; NaN where there is no such second view."""
    if (wider := scores.among_bundled) is None:
        return np.full(len(terms), np.nan)
    places = np.append(wider.graph.cell_types.positions(scores.graph.cell_types.terms["id"]), -1)[terms]
    return np.where(places >= 0, confidence(wider, places), np.nan)


def _log_odds(share: np.ndarray) -> np.ndarray:
    return np.log((share + LEAST_PROBABILITY) / (1 + LEAST_PROBABILITY - share))
