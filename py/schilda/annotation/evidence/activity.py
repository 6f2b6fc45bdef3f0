"""The user's AUCell scores: active gene sets that are a candidate's pathways, or are named after it."""

from functools import lru_cache

import numpy as np
from scipy import sparse

from schilda.annotation.arrays import damped, pick
from schilda.annotation.candidates.shortlist import Shortlist
from schilda.annotation.evidence import Features, Stage
from schilda.graph.knowledge import Graph
from schilda.graph.ontology import name_key

STAGES = (Stage.ARBITRATE, Stage.REFINE)
# A set counts from this many standard deviations above the other cells, and for at most so many more.
ACTIVE, MOST_ACTIVITY = 0.5, 3
_COLLECTIONS = {"gobp", "go", "reactome", "hallmark"}


def features(shortlist: Shortlist) -> Features:
    activity = shortlist.observed.activity
    if activity is None or "pathways" in shortlist.observed.options.without:
        return {}
    links = activity_links(activity.columns.tolist(), shortlist.graph)
    by_type = damped(np.clip(activity.to_numpy() - ACTIVE, 0, MOST_ACTIVITY) @ links)
    return {"activity": pick(by_type.astype(np.float32), shortlist.terms)}


def activity_links(sets: list[str], graph: Graph) -> sparse.csr_array:
    """Gene sets by cell types."""
    active = graph.has_activity_in.astype(bool)
    rows, columns = [], []
    for row, (name, pathway) in enumerate(zip(sets, pathways_named(sets, graph), strict=True)):
        if pathway is not None:
            terms = active[[pathway]].indices
        else:
            term = graph.cell_types.find(name)
            terms = () if term is None else graph.cell_types.descendants(term)
        rows += [row] * len(terms)
        columns += list(terms)
    return sparse.csr_array((np.ones(len(rows)), (rows, columns)), shape=(len(sets), len(graph.cell_types)))


def pathways_named(sets: list[str], graph: Graph) -> list[int | None]:
    return [_pathways_by_key(graph).get(_set_key(name)) for name in sets]


@lru_cache(maxsize=1)
def _pathways_by_key(graph: Graph) -> dict[str, int]:
    spellings = graph.pathways.to_pydict().values()
    return {_set_key(text): number for texts in spellings for number, text in enumerate(texts)}


def _set_key(name: str) -> str:
    """MSigDB's REACTOME_TCR_SIGNALING is the graph's "TCR signaling"."""
    return " ".join(word for word in name_key(name).split() if word not in _COLLECTIONS)
