"""Looks for a second cell type in the markers that the first leaves unexplained."""

from dataclasses import dataclass, replace

import numpy as np

from schilda.annotation.arrays import TINY
from schilda.annotation.candidates.support import as_query, gene_support, rank_weights, support_of
from schilda.annotation.decide.calibration import marker_strength
from schilda.annotation.decide.scores import Scores, score_candidates
from schilda.annotation.evidence import Features
from schilda.annotation.observations import Observations
from schilda.annotation.options import RELATIONS

# Support from which a gene counts as wholly accounted for.
EXPLAINED = 2.5
# The mean support that the unexplained genes must give some type before a pair is worth weighing. Weighing
# takes twice the time of labelling, and below this only one mixture in a hundred would be found.
WORTH_WEIGHING = 0.4
# A marker of a sibling type is claimed with this much of its support.
FROM_LINEAGE = 0.6
# A marker is one type's alone if it gives it more support than the first of these, and the other less than the second.
CLAIMED, UNCLAIMED = 1.5, 1
# A broad term can be a part only if every narrow one is a hundred times less likely.
BROAD = 0.01


@dataclass(frozen=True)
class Pairs:
    """For the clusters in `rows`: their two best unrelated types, and measures of whether both are there."""

    rows: np.ndarray
    first: np.ndarray
    second: np.ndarray
    features: Features


def best_pairs(scores: Scores) -> Pairs:
    """Each type is chosen on the genes that the other does not claim."""
    guess = _narrowest(scores, scores.belief + scores.all_features["close match"])
    rest = np.clip(1 - claims(scores, guess) / EXPLAINED, 0, 1)
    rows = np.flatnonzero(_best_fit(scores, rest) > WORTH_WEIGHING)
    if not len(rows):
        return Pairs(rows, rows, rows, {})
    lesser = component(scores, rows, rest[rows])
    second = _narrowest(lesser, lesser.belief * ~_related(lesser, guess[rows]))
    greater = component(scores, rows, claims(scores, guess)[rows] >= claims(scores, second, rows))
    first = _narrowest(greater, greater.belief * ~_related(greater, second))
    return Pairs(
        rows,
        first,
        second,
        _measures(scores, rows, first, second) | _standing(scores, rows, lesser, second),
    )


def claims(scores: Scores, terms: np.ndarray, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
    """Clusters by rank: each marker's support for a type, or in part for any type of its lineage."""
    clusters = scores.clusters if isinstance(rows, slice) else scores.clusters.select(rows)
    own, lineage = (
        gene_support(clusters, scores.graph, terms, whole_lineage=whole) for whole in (False, True)
    )
    return np.maximum(own, FROM_LINEAGE * lineage)


def component(scores: Scores, rows: np.ndarray, shares: np.ndarray) -> Scores:
    """The scores of some clusters alone, each marker counting by its share."""
    clusters = scores.clusters.select(rows)
    clusters = replace(clusters, weights=(clusters.weights * shares).astype(np.float32))
    options = replace(scores.observed.options, without=RELATIONS)
    observed = Observations(clusters, scores.graph, options, independent=True)
    return score_candidates(observed, scores.weights, scores.shortlist.prior)


def _narrowest(scores: Scores, merit: np.ndarray) -> np.ndarray:
    """The best candidate that is no broad term, since "lymphocyte" would explain both halves of a mixture."""
    graph = scores.graph
    narrow = (graph.cell_types.below @ graph.notes.lineage.astype(int) == 0) | graph.notes.lineage[
        graph.lineage
    ]
    return scores.best(merit * np.where(narrow, 1, BROAD)[scores.terms])


def _related(scores: Scores, terms: np.ndarray) -> np.ndarray:
    lineages = scores.graph.lineage[terms]
    return scores.is_under(lineages) | scores.is_over(lineages)


def _best_fit(scores: Scores, shares: np.ndarray) -> np.ndarray:
    weights = rank_weights(scores.clusters)
    query = as_query(scores.clusters, scores.graph.genes, weights * shares)
    query.indices = support_of(scores.graph).shared(query.indices)
    best = (query @ support_of(scores.graph).by_term).max(axis=1).toarray().ravel()
    return best / 2 / np.maximum(weights.sum(axis=1), TINY)


def _measures(scores: Scores, rows: np.ndarray, first: np.ndarray, second: np.ndarray) -> Features:
    weights = rank_weights(scores.clusters)[rows]
    total = np.maximum(weights.sum(axis=1), TINY)
    a, b = claims(scores, first, rows), claims(scores, second, rows)
    own = np.array([(np.maximum(x - y, 0) * weights).sum(axis=1) for x, y in [(a, b), (b, a)]])
    genes = np.array([((x > CLAIMED) & (y < UNCLAIMED)).sum(axis=1) for x, y in [(a, b), (b, a)]])
    return {
        "lesser part": np.log1p(own.min(axis=0)),
        "lesser share": own.min(axis=0) / total,
        "greater share": own.max(axis=0) / total,
        "lesser genes": np.log1p(genes.min(axis=0)),
        "shared": (np.minimum(a, b) * weights).sum(axis=1) / total,
        "likeness": _likeness(first, second, scores),
        "length": marker_strength(scores.shortlist)["length"][rows],
    }


def _standing(scores: Scores, rows: np.ndarray, lesser: Scores, second: np.ndarray) -> Features:
    """Whether one type fits well enough, and how believable the second is by itself."""
    return {
        "fit": marker_strength(scores.shortlist)["fit"][rows],
        "second's fit": marker_strength(lesser.shortlist)["fit"],
        "second's consensus": marker_strength(lesser.shortlist)["consensus fit"],
        "second's belief": (lesser.belief * _related(lesser, second)).sum(axis=1),
        "second's usage": np.sqrt(scores.shortlist.prior.usage[second]),
    }


def _likeness(first: np.ndarray, second: np.ndarray, scores: Scores) -> np.ndarray:
    """The root of the cosine between the two types' markers."""
    by_term = support_of(scores.graph).by_term.T.tocsr()
    a, b = by_term[first], by_term[second]
    norms = np.sqrt(a.multiply(a).sum(axis=1) * b.multiply(b).sum(axis=1))
    return np.sqrt(a.multiply(b).sum(axis=1) / np.maximum(norms, TINY))
