"""Authors name clusters against each other: several of one lineage get finer names than one alone."""

import numpy as np

from schilda.annotation.arrays import TINY, pick
from schilda.annotation.candidates.shortlist import Shortlist
from schilda.annotation.evidence import Features

# A list from another organ counts this much beside one from this organ.
ELSEWHERE = 0.8
# More clusters of a kind than this change no naming habit.
MOST_CLUSTERS = 10


def features(shortlist: Shortlist) -> Features:
    terms, matches = shortlist.terms, shortlist.matches
    fit = np.maximum(matches.best * ELSEWHERE, shortlist.in_organ)
    standing = pick(fit, terms) / np.maximum(fit.max(axis=0), TINY)[terms]
    if shortlist.observed.independent:
        standing = matches.of(terms)
    return {
        "best of its kind": standing,
        "taken": np.minimum(_in_others(shortlist, shortlist.guess, terms), 1),
        "subdivided": _count(_in_others(shortlist, shortlist.under, terms)),
        "siblings": siblings(shortlist),
    }


def siblings(shortlist: Shortlist) -> np.ndarray:
    """For a subtype, how many other clusters are of its lineage."""
    lineages = shortlist.graph.lineage[shortlist.terms]
    return _count(_in_others(shortlist, shortlist.under, lineages)) * (lineages != shortlist.terms)


def _in_others(shortlist: Shortlist, values: np.ndarray, terms: np.ndarray) -> np.ndarray:
    others = np.maximum(values.sum(axis=0)[terms] - pick(values, terms), 0)
    return others * (not shortlist.observed.independent)


def _count(clusters: np.ndarray) -> np.ndarray:
    """From 0 to about 1."""
    return np.log1p(np.minimum(clusters, MOST_CLUSTERS)) / 2
