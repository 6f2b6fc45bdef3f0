"""Evidence that only cells give: which genes are detected at all."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd
from scipy import sparse

from schilda.annotation.candidates.support import support_of
from schilda.annotation.clusters import Clusters
from schilda.annotation.markers import Markers
from schilda.graph.genes import modelled_species, other_species
from schilda.graph.knowledge import Graph
from schilda.stats.sample import CellSample

# Dropout keeps most true markers well under 100%, so this share of cells counts as fully present.
FULLY_DETECTED = 0.4
USUAL_WEIGHT = 0.3
# A cluster that expresses this much of a type's usual markers is no noise, however odd its markers are.
CLEARLY_DETECTED = 0.6
# A type is in the background if all but this share of the clusters express it.
STRAY_CLUSTERS = 0.25


@dataclass(frozen=True, eq=False)
class Detection:
    """
    genes: the position in the graph of each of the matrix's genes, or -1.
    rates: clusters by the graph's measured genes; the share of cells with the gene.
    by_type: clusters by cell types; how far the type's usual markers are expressed.
    """

    genes: np.ndarray
    rates: pd.DataFrame
    by_type: np.ndarray
    sample: CellSample | None

    @classmethod
    def of(cls, markers: Markers, clusters: Clusters, graph: Graph) -> "Detection":
        assert markers.detection is not None
        genes = graph.genes.resolve(markers.detection.columns.tolist(), clusters.species)
        known = markers.detection.loc[:, genes >= 0].set_axis(genes[genes >= 0], axis=1)
        rates = known.T.groupby(level=0).max().T
        by_type = usual_markers_detected(rates, clusters.species, graph)
        return cls(genes, rates, support_of(graph).discounting_short_lists(by_type, clusters), markers.sample)


def usual_markers_detected(detection: pd.DataFrame, species: str, graph: Graph) -> np.ndarray:
    """Clusters by cell types: the weighted share of a type's usual markers that the cluster expresses.

    Markers cannot say what all clusters share, as after subclustering; this can.
    """
    usual = usual_markers(species, graph)
    measured = usual[detection.columns.to_numpy()]
    expected = expected_weight(measured, usual)
    return (np.minimum(detection.to_numpy() / FULLY_DETECTED, 1) @ measured / expected).astype(np.float32)


def background_lineages(detected: np.ndarray, graph: Graph) -> np.ndarray:
    """Clusters by lineages: how clearly the cluster, and most others too, express one of the lineage's types.

    Such a type's genes are nobody's markers, which would leave it behind any type that a few stray genes fit.
    """
    clear = (detected - CLEARLY_DETECTED) * graph.notes.lineage[graph.lineage]
    own = _by_lineage(clear, graph)
    shared = _by_lineage(np.minimum(clear, np.quantile(clear, STRAY_CLUSTERS, axis=0)), graph)
    # A lineage shares in the gain of one above it, or a few alpha cells among beta cells would be "endocrine".
    for lineage in np.flatnonzero(shared.any(axis=0)).tolist():
        below = graph.cell_types.descendants(lineage)
        shared[:, below] = np.maximum(shared[:, below], np.minimum(shared[:, [lineage]], own[:, below]))
    return shared


def _by_lineage(values: np.ndarray, graph: Graph) -> np.ndarray:
    cluster, term = np.nonzero(values > 0)
    highest = np.zeros(values.shape, np.float32)
    np.maximum.at(highest, (cluster, graph.lineage[term]), values[cluster, term])
    return highest


def expected_weight(measured: sparse.csr_array, usual: sparse.csr_array) -> np.ndarray:
    """The highest score that each type could reach."""
    return np.asarray(0.7 * measured.sum(axis=0) + 0.3 * usual.sum(axis=0) + 0.5)


@lru_cache(maxsize=1)
def usual_markers(species: str, graph: Graph) -> sparse.csr_array:
    """Genes of this species by cell types: those that lead the type's lists, weighted for specificity."""
    support = support_of(graph)
    typical = support.typical[modelled_species(species)]
    if (borrowing := support.given & (typical.sum(axis=0) == 0)).any():
        # A user's list is of one species, and must not seem unexpressed in the other.
        ortholog = graph.genes.ortholog[: len(graph.genes)]
        theirs = support.typical[other_species(species)][np.maximum(ortholog, 0)]
        typical = typical + theirs.multiply((ortholog >= 0)[:, None]).multiply(borrowing)
    leading = typical.multiply(typical > USUAL_WEIGHT).tocsr()
    return leading.multiply(support.by_term[support.shared(np.arange(len(graph.genes)))]).tocsr()
