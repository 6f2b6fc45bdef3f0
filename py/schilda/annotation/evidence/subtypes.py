"""A type among its subtypes. A cluster that fits one of them is of the type too, whatever the type's own lists say."""

import numpy as np

from schilda.annotation.candidates.shortlist import Shortlist
from schilda.annotation.candidates.support import support_of
from schilda.annotation.evidence import Features


def features(shortlist: Shortlist) -> Features:
    graph, terms, matches = shortlist.graph, shortlist.terms, shortlist.matches
    match = matches.of(terms)
    return {
        "lead of a subtype": (shortlist.below * match[:, None, :]).max(axis=2) - match,
        "has no subtypes": support_of(graph).finest[terms].astype(np.float32),
    }
