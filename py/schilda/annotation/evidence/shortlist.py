"""The shortlist of cell types for each cluster, and the measures by which they are weighed."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from schilda.annotation.clusters import Clusters
from schilda.annotation.evidence.support import (
    OPINIONS,
    OTHER_SPECIES,
    Support,
    as_query,
    rank_weights,
    support_of,
)
from schilda.annotation.evidence.tissue_prior import COMMON, Habitat, find_habitat, possible_types
from schilda.annotation.weights import softmax
from schilda.graph.knowledge import Graph

SHORTLIST = 40
Features = dict[str, np.ndarray]


@dataclass(frozen=True)
class Shortlist:
    """
    terms: clusters by candidates.
    features: name to an array of that shape.
    strength: name to a value per cluster; how much the markers say at all.
    """

    terms: np.ndarray
    features: Features
    strength: Features
    habitat: Habitat


def shortlist(
    clusters: Clusters, graph: Graph, detected: np.ndarray | None, habitat: Habitat | None
) -> Shortlist:
    """`detected` is, for clusters by cell types, how far the type's usual markers are expressed.

    A `habitat` is given for the parts of mixtures, which are not named against each other.
    """
    support, size = support_of(graph), len(graph.cell_types)
    weights = rank_weights(clusters)
    total = np.maximum(weights.sum(axis=1), 1e-6)
    query = as_query(clusters, graph.genes, weights / total[:, None])

    fit = support.ranked.fit(query)
    fit *= np.where(support.ranked.is_mouse == (clusters.species == "mouse"), 1, OTHER_SPECIES).astype(
        np.float32
    )
    possible = possible_types(graph, clusters.site) | support.users
    fit *= possible[support.ranked.term]
    match = support.ranked.best(fit, size)
    opinions = {
        name: lists.best(lists.fit(query), size) * possible for name, lists in support.opinions.items()
    }
    top = np.maximum(match.max(axis=1, keepdims=True), 1e-6)
    given = support.given_markers_found(clusters)
    if given is not None:
        match = np.maximum(match, given * top)

    promise = (
        match / top
        + 0.5 * _relative(opinions.get("consensus", match))
        + 0.05 * graph.notes.usage.astype(np.float32)
    )
    guess = softmax(10 * promise) * (top > 1e-6)
    apart = habitat is not None
    habitat = habitat or find_habitat(graph, clusters.site, guess)
    local = np.flatnonzero(habitat.closeness[support.ranked.tissue] > 0.3)
    here = support.ranked.best(fit[:, local] * habitat.closeness[support.ranked.tissue[local]], size, local)
    under = guess @ graph.cell_types.above.astype(np.float32)

    promise += 0.3 * (here / top + habitat.usage + under * (graph.notes.usage > 0))
    if detected is not None:
        promise += 0.7 * detected
    terms = _leading(np.where(possible, promise, -1), graph)
    features = (
        _marker_features(terms, match / top, here / top, opinions, query, graph)
        | _prior_features(terms, habitat, graph)
        | _context_features(terms, match, here, guess, under, graph)
    )
    if given is not None:
        features["given"] = np.maximum(pick(given, terms) - 0.4, 0)
    if apart:
        features |= {name: 0 * features[name] for name in ("taken", "subdivided", "siblings")}
        features["best of its kind"] = features["match"]
    features["split"] = features["siblings"] * features["subtype"]
    consensus = opinions.get("consensus", match).max(axis=1)
    strength = _strength(support.lift * top[:, 0], support.lift * consensus, total)
    return Shortlist(terms, features, strength, habitat)


def pick(values: np.ndarray, terms: np.ndarray) -> np.ndarray:
    return np.take_along_axis(values, terms, axis=1)


def lookup(matrix: sparse.csr_array, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """`matrix[rows, columns]`, broadcast; zero where a position is -1."""
    rows, columns = np.broadcast_arrays(rows, columns)
    values = np.zeros(rows.shape, matrix.dtype)
    if (known := (rows >= 0) & (columns >= 0)).any():
        values[known] = matrix[rows[known], columns[known]]
    return values


def _leading(promise: np.ndarray, graph: Graph) -> np.ndarray:
    """The most promising cell types. The best one's lineage is always among them, as a place to retreat to."""
    count = min(SHORTLIST, promise.shape[1])
    promise[np.arange(len(promise)), graph.lineage[promise.argmax(axis=1)]] = np.inf
    # Most types have no markers, and selecting among their ties would be slow.
    known = np.flatnonzero(promise.max(axis=0) >= np.sort(promise.min(axis=0))[-count])
    return np.sort(known[np.argpartition(-promise[:, known], count - 1, axis=1)[:, :count]], axis=1)


def _relative(scores: np.ndarray) -> np.ndarray:
    return scores / np.maximum(scores.max(axis=1, keepdims=True), 1e-6)


def _marker_features(
    terms: np.ndarray,
    match: np.ndarray,
    here: np.ndarray,
    opinions: Features,
    query: sparse.csr_array,
    graph: Graph,
) -> Features:
    support, own = support_of(graph), pick(match, terms)
    features = {
        "match": own,
        "close match": own**4,
        "match in organ": np.maximum(pick(here, terms), own * support.users[terms]),
        "lineage match": np.maximum(pick(match, graph.lineage[terms]), own * support.users[terms]),
        "against": lookup(query @ support.against, np.arange(len(terms))[:, None], terms),
        "subtype": _beyond_lineage(query, terms, support, graph),
    }
    for name in OPINIONS:
        features[name] = own
        if name in opinions:
            known = np.bincount(support.opinions[name].term, minlength=match.shape[1]) > 0
            # A type that a source lacks gets part of what its nearest listed ancestor gets.
            opinion = pick(_relative(opinions[name]), graph.cell_types.nearest(known)[terms])
            opinion *= np.where(known, 1, 0.8).astype(np.float32)[terms]
            features[name] = np.maximum(opinion, own * support.users[terms])
    return features


def _beyond_lineage(query: sparse.csr_array, terms: np.ndarray, support: Support, graph: Graph) -> np.ndarray:
    """The weight of the markers that are typical of a subtype and not of its lineage."""
    genes, candidates = np.unique(query.indices), np.unique(terms)
    present, places = query[:, genes], np.searchsorted(candidates, terms)
    excess = np.zeros(terms.shape, np.float32)
    for typical in support.typical.values():
        rows = typical[genes]
        beyond = (rows[:, candidates] - rows[:, graph.lineage[candidates]]).maximum(0)
        excess = np.maximum(excess, pick((present @ beyond).toarray(), places))
    return 4 * excess


def _prior_features(terms: np.ndarray, habitat: Habitat, graph: Graph) -> Features:
    users = support_of(graph).users
    usage = np.where(users, COMMON, habitat.usage)
    priors = {
        "usage in organ": usage,
        "unseen in organ": (usage == 0) & habitat.usage.any(),
        "foreign": habitat.foreign & ~users,
        "usage": np.where(users, 1, graph.notes.usage / 3),
        "is lineage": graph.notes.lineage | users,
        "depth": np.where(users, 0.5, graph.cell_types.information / 8),
    }
    return {name: prior.astype(np.float32)[terms] for name, prior in priors.items()}


def _context_features(
    terms: np.ndarray, match: np.ndarray, here: np.ndarray, guess: np.ndarray, under: np.ndarray, graph: Graph
) -> Features:
    """Authors name clusters against each other: several of one lineage get finer names than one alone."""

    def in_others(values: np.ndarray, of: np.ndarray) -> np.ndarray:
        return np.maximum(values.sum(axis=0)[of] - pick(values, of), 0)

    fit = np.maximum(match * 0.8, here)
    lineages = graph.lineage[terms]
    return {
        "best of its kind": pick(fit, terms) / np.maximum(fit.max(axis=0), 1e-6)[terms],
        "taken": np.minimum(in_others(guess, terms), 1),
        "subdivided": np.log1p(np.minimum(in_others(under, terms), 10)) / 2,
        "siblings": np.log1p(np.minimum(in_others(under, lineages), 10)) / 2 * (lineages != terms),
    }


def _strength(match: np.ndarray, consensus: np.ndarray, total: np.ndarray) -> Features:
    """Chance gives a short list a better mean fit than a long one, so the length enters too."""
    return {
        "fit": np.log(match + 0.05),
        "consensus fit": np.log(consensus + 0.05),
        "total fit": np.log1p(match * total),
        "length": np.log(total + 0.5),
    }
