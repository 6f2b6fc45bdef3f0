"""The cluster's markers against the graph's lists, each source's fit being a share of its best."""

import numpy as np

from schilda.annotation.arrays import TINY, dense_product, lookup, pick
from schilda.annotation.candidates.shortlist import Shortlist
from schilda.annotation.candidates.support import OPINIONS, support_of
from schilda.annotation.evidence import Features
from schilda.annotation.evidence.other_clusters import siblings

# This power of the fit is near 0 for all but the closest matches.
CLOSE = 4
# A type that a source lacks gets this much of what its nearest listed ancestor gets.
INHERITED = 0.8
# Finding up to this share of a user's few markers happens by chance.
GIVEN_BY_CHANCE = 0.4
# Brings "subtype" to the range of the other features, since the fit shrinks all weights alike.
SUBTYPE_SCALE = 4


def features(shortlist: Shortlist) -> Features:
    graph, terms, matches = shortlist.graph, shortlist.terms, shortlist.matches
    support, own = support_of(graph), matches.of(terms)
    # No bundled list can be expected to know a user's type.
    least = own * support.users[terms]
    found = {
        "match": own,
        "close match": own**CLOSE,
        "match in organ": np.maximum(pick(shortlist.in_organ, terms) / matches.top, least),
        "lineage match": np.maximum(matches.of(graph.lineage[terms]), least),
        "against": lookup(matches.query @ support.against, np.arange(len(terms))[:, None], terms),
        "subtype": _beyond_lineage(shortlist),
    }
    for name in OPINIONS:
        found[name] = (
            np.maximum(opinion(shortlist, name, matches.opinions[name]), least)
            if name in matches.opinions
            else own
        )
    if matches.given is not None:
        found["given"] = np.maximum(pick(matches.given, terms) - GIVEN_BY_CHANCE, 0)
    return found | {"split": siblings(shortlist) * found["subtype"]}


def opinion(shortlist: Shortlist, name: str, fit: np.ndarray) -> np.ndarray:
    """From a source's `fit` for all types to the candidates', as shares of the best."""
    ontology, terms = shortlist.graph.cell_types, shortlist.terms
    known = np.bincount(support_of(shortlist.graph).opinions[name].term, minlength=len(ontology)) > 0
    nearest = pick(fit, ontology.nearest(known)[terms]) / np.maximum(fit.max(axis=1, keepdims=True), TINY)
    return nearest * np.where(known, 1, INHERITED).astype(np.float32)[terms]


def _beyond_lineage(shortlist: Shortlist) -> np.ndarray:
    """The weight of the markers that are typical of a subtype and not of its lineage."""
    graph, terms, query = shortlist.graph, shortlist.terms, shortlist.matches.query
    genes, candidates = np.unique(query.indices), np.unique(terms)
    present, places = query[:, genes], np.searchsorted(candidates, terms)
    excess = np.zeros(terms.shape, np.float32)
    for typical in support_of(graph).typical.values():
        rows = typical[genes]
        beyond = (rows[:, candidates] - rows[:, graph.lineage[candidates]]).maximum(0)
        excess = np.maximum(excess, pick(dense_product(present, beyond), places))
    return SUBTYPE_SCALE * excess
