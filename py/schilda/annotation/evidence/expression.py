"""How far the cells express each candidate's markers. A gene that was not measured says nothing."""

import numpy as np

from schilda.annotation.arrays import TINY, pick, relative
from schilda.annotation.candidates.matches import species_weights
from schilda.annotation.candidates.shortlist import Shortlist
from schilda.annotation.candidates.support import support_of
from schilda.annotation.candidates.usual_markers import share_of, usual_markers
from schilda.annotation.evidence import Features
from schilda.annotation.evidence.marker_lists import CLOSE, opinion

# As `UNSEEN_WEIGHT`, for a single list, which is not averaged and so weighs more.
UNSEEN_IN_LIST = 6
# A lineage is in the background as far as all but this share of the clusters express it.
STRAY_CLUSTERS = 0.25


def features(shortlist: Shortlist) -> Features:
    levels, expressed = shortlist.observed.cells, shortlist.expressed
    if levels is None or expressed is None:
        return {}
    graph, terms = shortlist.graph, shortlist.terms
    markers = usual_markers(shortlist.observed.clusters.species, graph)
    listed, users = markers.stand_in[terms], support_of(graph).users[terms]
    found = {
        "full": pick(expressed.full, listed),
        "fullest": pick(relative(expressed.full), listed),
        "most unusual": pick(relative(expressed.unusual), listed),
    }
    found["close to fullest"] = found["fullest"] ** CLOSE
    lists, beyond = markers.ranked[levels.genes], markers.beyond_lineage[levels.genes]
    by_others = {
        "full in organ": _in_organ(shortlist, share_of(lists, levels.full, UNSEEN_IN_LIST)),
        "unusual in organ": _in_organ(shortlist, share_of(lists, levels.unusual, UNSEEN_IN_LIST)),
        "unusual by consensus": _by_opinion(shortlist, "consensus", levels.unusual),
        "raised by literature": _by_opinion(shortlist, "literature", levels.raised),
    }
    for name, values in by_others.items():
        # No bundled list can be expected to know a user's type.
        found[name] = (
            found["most unusual"] if values is None else np.maximum(values, found["most unusual"] * users)
        )
    subtype = (graph.lineage[terms] != terms) & ~users
    measured, distinct = markers.usual[levels.genes].sum(axis=0), beyond.sum(axis=0)
    coverage = ((measured + 1) / (markers.usual.sum(axis=0) + 1))[listed]
    return found | {
        "subtype full": pick(share_of(beyond, levels.full), terms) * subtype,
        "subtype unusual": pick(share_of(beyond, levels.unusual), terms) * subtype,
        "subtype measured": (distinct / (distinct + UNSEEN_IN_LIST))[terms] * subtype,
        "is subtype": subtype.astype(np.float32),
        "coverage": relative(coverage),
        "background": _background(shortlist, expressed.unusual),
    }


def _in_organ(shortlist: Shortlist, by_list: np.ndarray) -> np.ndarray:
    """The best of each candidate's lists for this organ, beside the best list of all."""
    matches = shortlist.matches
    by_list *= species_weights(matches.lists, shortlist.observed.clusters)
    best = pick(matches.in_organ(shortlist.prior, by_list), shortlist.terms)
    return best / np.maximum(by_list.max(axis=1, keepdims=True), TINY)


def _by_opinion(shortlist: Shortlist, name: str, levels: np.ndarray) -> np.ndarray | None:
    """By the cosine, since these lists' lengths differ widely. None where the graph has no such source."""
    observed, graph = shortlist.observed, shortlist.graph
    if name not in shortlist.matches.opinions or observed.cells is None:
        return None
    lists = usual_markers(observed.clusters.species, graph).opinions[name][observed.cells.genes]
    fit = levels @ lists / np.sqrt((lists * lists).sum(axis=0) + 1)
    return opinion(shortlist, name, support_of(graph).opinions[name].best(fit, len(graph.cell_types)))


def _background(shortlist: Shortlist, by_type: np.ndarray) -> np.ndarray:
    """How clearly the cluster, and most others too, express some type of the candidate's lineage.

    Such a type's genes are nobody's markers, which would leave it behind any that a few stray genes fit.
    """
    graph = shortlist.graph
    types = np.flatnonzero(np.isin(graph.lineage, graph.lineage[shortlist.terms]) & by_type.any(axis=0))
    shared = np.minimum(by_type[:, types], np.quantile(by_type[:, types], STRAY_CLUSTERS, axis=0))
    by_lineage = np.zeros(by_type.shape[::-1], np.float32)
    np.maximum.at(by_lineage, graph.lineage[types], shared.T.astype(np.float32))
    return pick(by_lineage.T, graph.lineage[shortlist.terms])
