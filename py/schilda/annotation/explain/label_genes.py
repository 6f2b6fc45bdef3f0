"""The genes that set apart clusters of one type, for their labels."""

import numpy as np

from schilda.annotation import states
from schilda.annotation.clusters import Clusters
from schilda.annotation.markers import Markers
from schilda.annotation.ranking import Statistics, marker_scores
from schilda.graph.genes import is_ensembl
from schilda.graph.knowledge import Graph
from schilda.result.labels import by_marker_rank

# More than are lost to clone names and to other clusters' labels.
CANDIDATES = 12


def distinguishing_genes(
    markers: Markers, clusters: Clusters, graph: Graph, names: list[str]
) -> list[list[str]]:
    """A `GeneRanking`. With cells, each cluster's markers are scored against the namesake that has most of each."""
    rows = {name: row for row, name in enumerate(clusters.names)}
    listed = by_marker_rank(lambda name: clusters.shown(clusters.genes_of(rows[name]), graph), names)
    if markers.detection is None or markers.expression is None:
        return listed
    first = ~markers.detection.columns.duplicated()
    genes = markers.detection.columns[first]
    shares, means = (
        table.loc[names].to_numpy()[:, first] for table in (markers.detection, markers.expression)
    )
    found = []
    for at, name in enumerate(names):
        own = genes.get_indexer(markers.genes[name])
        own = own[own >= 0]
        other_shares, other_means = (np.delete(each[:, own], at, 0).max(axis=0) for each in (shares, means))
        log2fc = np.log2((means[at, own] + 1) / (other_means + 1))
        scores = marker_scores(Statistics(log2fc, shares[at, own], other_shares))
        best = genes[own[np.argsort(-scores, kind="stable")[: min(np.count_nonzero(scores), CANDIDATES)]]]
        found.append(_informative(best.tolist(), clusters, graph) + listed[at])
    return found


def _informative(names: list[str], clusters: Clusters, graph: Graph) -> list[str]:
    """As symbols, without ribosomal, mitochondrial, stress and housekeeping genes."""
    if ids := [name for name in names if is_ensembl(name)]:
        genes = graph.genes.resolve(ids, clusters.species).tolist()
        symbols = {name: graph.genes.symbol(gene) for name, gene in zip(ids, genes, strict=True) if gene >= 0}
        names = [symbols.get(name, name) for name in names]
    weights = states.WEIGHTS[states.programmes_of(names)]
    return [name for name, weight in zip(names, weights, strict=True) if weight > 0]
