"""How far the cells express each candidate's usual markers."""

from schilda.annotation.arrays import pick
from schilda.annotation.candidates.shortlist import Shortlist
from schilda.annotation.cells.detection_rates import background_lineages
from schilda.annotation.evidence import Features


def features(shortlist: Shortlist) -> Features:
    if (cells := shortlist.observed.cells) is None:
        return {}
    graph, terms = shortlist.graph, shortlist.terms
    return {
        "detected": pick(cells.by_type, terms),
        "background": pick(background_lineages(cells.by_type, graph), graph.lineage[terms]),
    }
