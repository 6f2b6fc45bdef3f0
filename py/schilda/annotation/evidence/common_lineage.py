"""A list among its siblings. Subclusters' markers leave out the genes of the lineage that they all share."""

from schilda.annotation.arrays import pick
from schilda.annotation.candidates.shortlist import Shortlist
from schilda.annotation.evidence import Features


def features(shortlist: Shortlist) -> Features:
    """The weaker a list is, the more its siblings and the tissue count."""
    terms, matches = shortlist.terms, shortlist.matches
    common, weak = pick(shortlist.common, terms), 1 - matches.strength
    return {
        "common lineage": common,
        "common lineage, weak list": common * weak,
        "common lineage, list of a state": common * matches.of_states,
        "usage, weak list": shortlist.prior.usage[terms] * weak,
    }
