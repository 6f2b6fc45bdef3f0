"""Looks for a second cell type in the markers that the first leaves unexplained."""

from dataclasses import dataclass

import numpy as np

from schilda.annotation.decide.scores import ALL, Evidence, Rows
from schilda.annotation.evidence.shortlist import Features
from schilda.annotation.evidence.support import as_query, rank_weights, support_of

# Support from which a gene counts as wholly accounted for.
EXPLAINED = 2.5
# The mean support that the unexplained genes must give some type before a pair is worth weighing.
WORTH_WEIGHING = 0.25


@dataclass(frozen=True)
class Pairs:
    """For the clusters in `rows`: their two best unrelated types, and measures of whether both are there."""

    rows: np.ndarray
    first: np.ndarray
    second: np.ndarray
    features: Features


def best_pairs(evidence: Evidence) -> Pairs:
    """Each type is chosen on the genes that the other does not claim."""
    guess = _narrowest(evidence, evidence.belief + evidence.shortlist.features["close match"])
    rest = np.clip(1 - claims(evidence, guess) / EXPLAINED, 0, 1)
    rows = np.flatnonzero(_best_fit(evidence, rest) > WORTH_WEIGHING)
    if not len(rows):
        return Pairs(rows, rows, rows, {})
    lesser = evidence.part(rows, rest[rows])
    second = _narrowest(lesser, lesser.belief * ~_related(lesser, guess[rows]))
    greater = evidence.part(rows, claims(evidence, guess)[rows] >= claims(evidence, second, rows))
    first = _narrowest(greater, greater.belief * ~_related(greater, second))
    return Pairs(
        rows,
        first,
        second,
        _measures(evidence, rows, first, second) | _standing(evidence, rows, lesser, second),
    )


def claims(evidence: Evidence, terms: np.ndarray, rows: Rows = ALL) -> np.ndarray:
    """Clusters by rank: each marker's support for a type, or in part for any type of its lineage."""
    return np.maximum(
        evidence.gene_support(terms, rows), 0.6 * evidence.gene_support(terms, rows, whole_lineage=True)
    )


def _narrowest(evidence: Evidence, merit: np.ndarray) -> np.ndarray:
    """The best candidate that is no broad term, since "lymphocyte" would explain both halves of a mixture."""
    graph = evidence.graph
    narrow = (graph.cell_types.below @ graph.notes.lineage.astype(int) == 0) | graph.notes.lineage[
        graph.lineage
    ]
    return evidence.best(merit * np.where(narrow, 1, 0.01)[evidence.terms])


def _related(evidence: Evidence, terms: np.ndarray) -> np.ndarray:
    lineages = evidence.graph.lineage[terms]
    return evidence.is_under(lineages) | evidence.is_over(lineages)


def _best_fit(evidence: Evidence, shares: np.ndarray) -> np.ndarray:
    weights = rank_weights(evidence.clusters)
    query = as_query(evidence.clusters, evidence.graph.genes, weights * shares)
    query.indices = support_of(evidence.graph).shared(query.indices)
    best = (query @ support_of(evidence.graph).by_term).max(axis=1).toarray().ravel()
    return best / 2 / np.maximum(weights.sum(axis=1), 1e-6)


def _measures(evidence: Evidence, rows: np.ndarray, first: np.ndarray, second: np.ndarray) -> Features:
    weights = rank_weights(evidence.clusters)[rows]
    total = np.maximum(weights.sum(axis=1), 1e-6)
    a, b = claims(evidence, first, rows), claims(evidence, second, rows)
    own = np.array([(np.maximum(x - y, 0) * weights).sum(axis=1) for x, y in [(a, b), (b, a)]])
    genes = np.array([((x > 1.5) & (y < 1)).sum(axis=1) for x, y in [(a, b), (b, a)]])
    return {
        "lesser part": np.log1p(own.min(axis=0)),
        "lesser share": own.min(axis=0) / total,
        "greater share": own.max(axis=0) / total,
        "lesser genes": np.log1p(genes.min(axis=0)),
        "shared": (np.minimum(a, b) * weights).sum(axis=1) / total,
        "likeness": _likeness(first, second, evidence),
        "length": np.log(total + 0.5),
    }


def _standing(evidence: Evidence, rows: np.ndarray, lesser: Evidence, second: np.ndarray) -> Features:
    """Whether one type fits well enough, and how believable the second is by itself."""
    return {
        "fit": evidence.shortlist.strength["fit"][rows],
        "second's fit": lesser.shortlist.strength["fit"],
        "second's consensus": lesser.shortlist.strength["consensus fit"],
        "second's belief": (lesser.belief * _related(lesser, second)).sum(axis=1),
        "second's usage": np.sqrt(evidence.shortlist.habitat.usage[second]),
    }


def _likeness(first: np.ndarray, second: np.ndarray, evidence: Evidence) -> np.ndarray:
    """The root of the cosine between the two types' markers."""
    by_term = support_of(evidence.graph).by_term.T.tocsr()
    a, b = by_term[first], by_term[second]
    norms = np.sqrt(a.multiply(a).sum(axis=1) * b.multiply(b).sum(axis=1))
    return np.sqrt(a.multiply(b).sum(axis=1) / np.maximum(norms, 1e-6))
