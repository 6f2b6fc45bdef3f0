"""Finds mixtures cell by cell. A type that makes up a tenth of a cluster hardly shows in its markers."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from schilda.annotation.cells.detection_rates import expected_weight, usual_markers
from schilda.graph.knowledge import Graph
from schilda.stats.sample import CellSample

LEAST_SHARE, LEAST_CELLS = 0.06, 4
# A cell counts for a type if it has this much of the type's markers, and this many times the other's.
LEAST_SCORE, MARGIN = 0.15, 1.75
LEAST_USAGE = 0.15
# A subtype's score counts up to this many times its lineage's.
SUBTYPE_LEAD = 2


@dataclass(frozen=True)
class CellMixtures:
    """Each cluster's commonest lineage and the commonest unrelated one, or -1 where there is too little of it."""

    first: np.ndarray
    second: np.ndarray
    second_share: np.ndarray

    @classmethod
    def empty(cls, clusters: int) -> "CellMixtures":
        return cls(np.full(clusters, -1), np.full(clusters, -1), np.zeros(clusters))


def find_cell_mixtures(
    sample: CellSample, genes: np.ndarray, species: str, graph: Graph, usage: np.ndarray, winners: np.ndarray
) -> CellMixtures:
    """`genes` are the sample's, `usage` is each type's in this organ, and `winners` are the clusters' types."""
    found = CellMixtures.empty(len(winners))
    if not len(terms := _expected_types(graph, usage, winners)):
        return found
    lineages, starts = np.unique(graph.lineage[terms], return_index=True)
    usual = usual_markers(species, graph)
    scores = np.maximum.reduceat(_scores(sample, genes, usual[:, terms]), starts, axis=1)
    # A subtype's list can be led by genes that many cells have, so the lineage's own markers must show too.
    own = usual[:, lineages]
    scores = np.where(
        own.sum(axis=0) > 0, np.minimum(scores, SUBTYPE_LEAD * _scores(sample, genes, own)), scores
    )
    unrelated = ~(graph.cell_types.above + graph.cell_types.below)[lineages][:, lineages].toarray()
    for cluster in np.unique(sample.group):
        cells = scores[sample.group == cluster]
        best, top = cells.argmax(axis=1), cells.max(axis=1)
        main = np.bincount(best).argmax()
        clear = (top >= LEAST_SCORE) & (top >= MARGIN * cells[:, main]) & unrelated[main, best]
        counts = np.bincount(best[clear], minlength=1)
        other = counts.argmax()
        # The main type's cells must stand as clearly apart, or the two are only ends of one population.
        apart = np.count_nonzero((best == main) & (top >= np.maximum(LEAST_SCORE, MARGIN * cells[:, other])))
        enough = min(counts[other], apart) >= max(LEAST_CELLS, LEAST_SHARE * len(cells))
        if enough and any(
            graph.cell_types.compatible(graph.lineage[winners[cluster]], t) for t in lineages[[main, other]]
        ):
            found.first[cluster], found.second[cluster] = lineages[main], lineages[other]
            found.second_share[cluster] = np.mean(best == other)
    return found


def _expected_types(graph: Graph, usage: np.ndarray, winners: np.ndarray) -> np.ndarray:
    """The types to look for, sorted by lineage: those of this organ, and the clusters' own."""
    usage = usage.copy()
    usage[winners] = np.maximum(usage[winners], LEAST_USAGE)
    of_lineage = np.zeros_like(usage)
    np.maximum.at(of_lineage, graph.lineage, usage * graph.notes.lineage[graph.lineage])
    # "Endocrine cell" would claim both alpha and beta cells, so a lineage gives way to commoner ones below it.
    kept = of_lineage >= graph.cell_types.below.multiply(of_lineage).max(axis=1).toarray().ravel()
    terms = np.flatnonzero((usage >= LEAST_USAGE) & (kept & (of_lineage > 0))[graph.lineage])
    return terms[np.argsort(graph.lineage[terms], kind="stable")]


def _scores(sample: CellSample, genes: np.ndarray, usual: sparse.csr_array) -> np.ndarray:
    """Cells by types: the weighted share of the type's usual markers that the cell expresses."""
    measured = usual[np.maximum(genes, 0)].multiply((genes >= 0)[:, None]).tocsr()
    telling = measured.sum(axis=1) != 0
    values = sample.values(telling)
    # Ambient RNA puts abundant genes in every cell, but far below the level of the cells that make them.
    full = np.maximum(0.7 * values.max(axis=0).toarray().ravel(), 1)
    levels = values @ sparse.diags_array(1 / full)
    levels.data = np.minimum(levels.data, 1) ** 2
    return (levels @ measured[telling]).toarray() / expected_weight(measured, usual)
