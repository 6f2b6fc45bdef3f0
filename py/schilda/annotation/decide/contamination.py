"""Subclusters of one lineage, of which some took up the RNA of types that were filtered out.

The foreign genes lead such a cluster's markers, and no other cluster shows how high they can be.
"""

import numpy as np

from schilda.annotation.arrays import TINY
from schilda.annotation.candidates.usual_markers import usual_markers
from schilda.annotation.cells.baseline import log_level
from schilda.annotation.decide.scores import Scores

# The data are of one lineage if more than this share of the clusters are, and they express its markers this fully.
MOST_CLUSTERS, EXPRESSED = 0.5, 0.4
# Another cluster is of it too if the markers that only that lineage has are at most so many doublings lower there.
MOST_DOUBLINGS = 0.35


def without_foreign_types(scores: Scores, terms: np.ndarray) -> np.ndarray:
    levels, graph = scores.observed.cells, scores.graph
    assert levels is not None
    lineages = np.where(terms >= 0, graph.lineage[terms], -1)
    common = int(np.bincount(lineages + 1).argmax()) - 1
    members = lineages == common
    if common < 0 or members.mean() <= MOST_CLUSTERS:
        return terms
    markers, terms = usual_markers(scores.clusters.species, graph), terms.copy()
    term = np.bincount(terms[members]).argmax()
    for row in np.flatnonzero(~members & (terms >= 0)):
        if graph.cell_types.compatible(common, lineages[row]):
            continue
        own, foreign = markers.by_type[markers.stand_in[[term, terms[row]]]][:, levels.genes].toarray()
        telling = np.flatnonzero((own > 0) & (foreign == 0))
        # Only genes that the lineage does express here can show its absence.
        weights = own[telling] * levels.unusual[members][:, telling].mean(axis=0)
        expressed = levels.full[members][:, telling].mean(axis=0) @ weights / (weights.sum() + TINY)
        logs = log_level(levels.mean[:, telling]) @ weights / (weights.sum() + TINY)
        if expressed >= EXPRESSED and np.median(logs[members]) - logs[row] <= MOST_DOUBLINGS:
            terms[row] = term
    return terms
