"""The sampled cells, each scored for the lineages that this tissue may hold."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from schilda.annotation.candidates.tissue_prior import neoplastic
from schilda.annotation.candidates.usual_markers import share_of, usual_markers
from schilda.annotation.decide.scores import Scores

# A type is looked for if this share of the organ's atlases have it, or if it is some cluster's best.
LEAST_USAGE = 0.15
# A gene counts in full from this share of its highest log level in any cell.
FULL_LEVEL = 0.7
# A subtype's list can be led by genes that many cells have, so it counts up to this many times its lineage's.
SUBTYPE_LEAD = 2
UNSEEN = 2


@dataclass(frozen=True, eq=False)
class SingleCells:
    """
    scores: cells by `lineages`; the weighted share of the leading markers that the cell expresses.
    unrelated: lineages by lineages.
    rows: for each cluster, its cells.
    """

    lineages: np.ndarray
    scores: np.ndarray
    unrelated: np.ndarray
    rows: list[np.ndarray]


def single_cells(scores: Scores) -> SingleCells | None:
    levels, graph = scores.observed.cells, scores.graph
    if (
        levels is None
        or (sample := levels.markers.sample) is None
        or not len(terms := _expected_types(scores))
    ):
        return None
    lineages, starts = np.unique(graph.lineage[terms], return_index=True)
    leading = usual_markers(scores.clusters.species, graph).leading[levels.genes][:, np.r_[terms, lineages]]
    places = np.flatnonzero(np.diff(leading.indptr))
    values = levels.sampled(places)
    # Ambient RNA puts abundant genes in every cell, but far below the level of the cells that make them.
    full = np.maximum(FULL_LEVEL * values.max(axis=0).toarray().ravel(), 1)
    values = values @ sparse.diags_array(1 / full)
    values.data = np.minimum(values.data, 1) ** 2
    by_term, own = np.hsplit(share_of(leading[places], values, UNSEEN), [len(terms)])
    best = np.maximum.reduceat(by_term, starts, axis=1)
    best = np.where(own.any(axis=0), np.minimum(best, SUBTYPE_LEAD * own), best)
    unrelated = ~graph.cell_types.compatibilities(lineages)
    return SingleCells(lineages, best, unrelated, sample.rows(len(levels.sizes)))


def _expected_types(scores: Scores) -> np.ndarray:
    """Sorted by lineage."""
    graph, usage, winners = scores.graph, scores.shortlist.prior.usage.copy(), scores.best(scores.belief)
    usage[winners] = np.maximum(usage[winners], LEAST_USAGE)
    of_lineage = np.zeros_like(usage)
    np.maximum.at(of_lineage, graph.lineage, usage * graph.notes.lineage[graph.lineage])
    # "Endocrine cell" would claim both alpha and beta cells, so a lineage gives way to commoner ones below it.
    kept = of_lineage >= graph.cell_types.below.multiply(of_lineage).max(axis=1).toarray().ravel()
    kept &= (of_lineage > 0) & ~neoplastic(graph)
    terms = np.flatnonzero((usage >= LEAST_USAGE) & kept[graph.lineage])
    return terms[np.argsort(graph.lineage[terms], kind="stable")]
