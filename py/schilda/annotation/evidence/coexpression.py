"""COEXPRESSED_IN: pairs of the cluster's markers that vary together in a candidate's lineage."""

from functools import lru_cache

import numpy as np
from scipy import sparse

from schilda.annotation.arrays import damped, pick
from schilda.annotation.candidates.shortlist import Shortlist
from schilda.annotation.candidates.support import support_of
from schilda.annotation.clusters import LEADING
from schilda.annotation.evidence import Features, Stage
from schilda.annotation.observations import Observations
from schilda.graph.knowledge import Graph

# As in the paper, co-expression does not choose among subtypes.
STAGES = (Stage.ARBITRATE,)


def features(shortlist: Shortlist) -> Features:
    graph, pairs = shortlist.graph, coexpressed_pairs(shortlist.observed)
    counts = np.zeros((len(shortlist.terms), len(graph.cell_types)), np.float32)
    np.add.at(counts, (pairs[:, 0], graph.lineage[pairs[:, 3]]), 1)
    return {"coexpression": damped(np.log1p(pick(counts, graph.lineage[shortlist.terms])))}


def coexpressed_pairs(observed: Observations) -> np.ndarray:
    """Rows of cluster (ascending), gene, partner and cell type: the edges among its leading markers."""
    clusters, graph = observed.clusters, observed.graph
    if "coexpression" in observed.options.without:
        return np.empty((0, 4), int)
    shared, edges = support_of(graph).shared, _pooled_edges(graph)
    genes = clusters.genes[:, :LEADING]
    cluster, rank = np.nonzero(genes >= 0)
    holds = sparse.csr_array(
        (np.ones(len(cluster), bool), (shared(genes[cluster, rank]), cluster)),
        (len(graph.genes), len(clusters)),
    )
    cluster, edge = holds[edges[:, 0]].multiply(holds[edges[:, 1]]).T.tocsr().nonzero()
    return np.column_stack([cluster, edges[edge]])


@lru_cache(maxsize=2)
def _pooled_edges(graph: Graph) -> np.ndarray:
    """The graph's edges, with both species' genes pooled."""
    return np.column_stack(
        [support_of(graph).shared(graph.coexpressed_in[:, :2]), graph.coexpressed_in[:, 2]]
    )
