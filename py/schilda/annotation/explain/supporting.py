"""The genes that are shown as the reason for a label."""

import numpy as np

from schilda.annotation.arrays import lookup
from schilda.annotation.candidates.support import gene_support, rank_weights, support_of
from schilda.annotation.candidates.usual_markers import usual_markers
from schilda.annotation.decide.scores import Scores

MOST_GENES = 12
# From cells: a gene must come this near to its full level, and the lineage's markers count this much.
LEAST_FULL, FROM_LINEAGE = 0.3, 0.5


def supporting_genes(scores: Scores, terms: np.ndarray) -> list[np.ndarray]:
    """For each cluster, the graph's genes that speak for its entry of `terms`, most telling first."""
    genes, weights = (
        _among_markers(scores, terms) if scores.observed.cells is None else _among_levels(scores, terms)
    )
    support = support_of(scores.graph)
    weights = (
        weights
        * (lookup(support.against, support.shared(genes), terms[:, None]) == 0)
        * (terms >= 0)[:, None]
    )
    order = np.argsort(-weights, axis=1, kind="stable")[:, :MOST_GENES]
    return [row[best[weight[best] > 0]] for row, weight, best in zip(genes, weights, order, strict=True)]


def _among_markers(scores: Scores, terms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    clusters = scores.clusters
    own, broad = (gene_support(clusters, scores.graph, terms, whole_lineage=whole) for whole in (False, True))
    # A type that only the second opinions list is shown by its lineage's genes.
    return clusters.genes, np.where(own.any(axis=1, keepdims=True), own, broad) * rank_weights(clusters)


def _among_levels(scores: Scores, terms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Genes that all clusters share count too, and so does how many papers name a gene for the type."""
    levels, graph = scores.observed.cells, scores.graph
    assert levels is not None
    markers = usual_markers(scores.clusters.species, graph)
    own, broad = markers.stand_in[terms], markers.stand_in[graph.lineage[terms]]
    usual = (markers.by_type[own] + FROM_LINEAGE * markers.by_type[broad])[:, levels.genes]
    places = np.unique(usual.indices)
    weights, full = usual[:, places].toarray(), levels.full[:, places]
    if "literature" in markers.opinions:
        lists = support_of(graph).opinions["literature"].term
        cited = markers.opinions["literature"][levels.genes[places]] @ (lists[:, None] == np.unique(own))
        weights *= 1 + np.sqrt(cited[:, np.searchsorted(np.unique(own), own)].T)
    weights *= np.where(full >= LEAST_FULL, full, 0) * (
        1 + levels.raised[:, places] + levels.unusual[:, places]
    )
    return np.broadcast_to(levels.genes[places], weights.shape), weights
