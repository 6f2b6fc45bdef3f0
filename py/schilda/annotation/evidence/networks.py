"""The paper's evidence beyond markers: pathways that the markers share, and their co-expression."""

import numpy as np
from scipy import sparse

from schilda.annotation.clusters import Clusters
from schilda.annotation.evidence.shortlist import pick
from schilda.annotation.evidence.support import as_query, support_of
from schilda.graph.knowledge import Graph

LEADING = 20


def pathway_hits(clusters: Clusters, graph: Graph) -> sparse.csr_array:
    """Clusters by pathways: how many leading markers take part, beyond the first."""
    leading = (clusters.weights == 1) & (np.arange(clusters.genes.shape[1]) < LEADING)
    hits = as_query(clusters, graph.genes, leading) @ graph.participates_in
    hits.data -= 1
    hits.eliminate_zeros()
    return hits


def pathway_support(hits: sparse.csr_array, terms: np.ndarray, graph: Graph) -> np.ndarray:
    """PARTICIPATES_IN, then HAS_ACTIVITY_IN: how active the hit pathways are in each candidate."""
    return _scaled(pick((hits @ graph.has_activity_in).toarray(), terms))


def coexpressed_pairs(clusters: Clusters, graph: Graph) -> np.ndarray:
    """Rows of cluster (ascending), gene, partner and cell type: COEXPRESSED_IN edges among its leading markers."""
    shared = support_of(graph).shared
    edges = np.column_stack([shared(graph.coexpressed_in[:, :2]), graph.coexpressed_in[:, 2]])
    genes = clusters.genes[:, :LEADING]
    cluster, rank = np.nonzero(genes >= 0)
    holds = sparse.csr_array(
        (np.ones(len(cluster), bool), (shared(genes[cluster, rank]), cluster)),
        (len(graph.genes), len(clusters)),
    )
    cluster, edge = holds[edges[:, 0]].multiply(holds[edges[:, 1]]).T.tocsr().nonzero()
    return np.column_stack([cluster, edges[edge]])


def coexpression_support(pairs: np.ndarray, terms: np.ndarray, graph: Graph) -> np.ndarray:
    """The same for all candidates of a lineage, since co-expression must not choose among subtypes."""
    counts = np.zeros((len(terms), len(graph.cell_types)), np.float32)
    np.add.at(counts, (pairs[:, 0], graph.lineage[pairs[:, 3]]), 1)
    return _scaled(np.log1p(pick(counts, graph.lineage[terms])))


def _scaled(scores: np.ndarray) -> np.ndarray:
    return scores / (scores.max(axis=1, keepdims=True) + 1)
