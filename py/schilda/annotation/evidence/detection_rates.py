"""Evidence that only cells give: which genes are detected at all, and AUCell's pathway activity."""

from functools import lru_cache

import numpy as np
import pandas as pd
from scipy import sparse

from schilda.annotation.evidence.support import support_of
from schilda.graph.genes import other_species
from schilda.graph.knowledge import Graph
from schilda.graph.ontology import name_key

# Dropout keeps most true markers well under 100%, so this share of cells counts as fully present.
FULLY_DETECTED = 0.4
USUAL_WEIGHT = 0.3
# A cluster that expresses this much of a type's usual markers is no noise, however odd its markers are.
CLEARLY_DETECTED = 0.6
# A type is in the background if all but this share of the clusters express it.
STRAY_CLUSTERS = 0.25
ACTIVE = 0.5
_COLLECTIONS = {"gobp", "go", "reactome", "hallmark"}


def detection_by_gene(detection: pd.DataFrame, genes: np.ndarray) -> pd.DataFrame:
    """The same shares, with `genes`, the columns' positions in the graph, as columns."""
    known = detection.loc[:, genes >= 0].set_axis(genes[genes >= 0], axis=1)
    return known.T.groupby(level=0).max().T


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
    """Each type's full marks. Genes that the data lack count for little, since a filter may have dropped them."""
    return np.asarray(0.7 * measured.sum(axis=0) + 0.3 * usual.sum(axis=0) + 0.5)


@lru_cache(maxsize=1)
def usual_markers(species: str, graph: Graph) -> sparse.csr_array:
    """Genes of this species by cell types: those that lead the type's lists, weighted for specificity."""
    support = support_of(graph)
    typical = support.typical[species]
    if (borrowing := support.given & (typical.sum(axis=0) == 0)).any():
        # A user's list is of one species, and must not seem unexpressed in the other.
        ortholog = graph.genes.ortholog[: len(graph.genes)]
        theirs = support.typical[other_species(species)][np.maximum(ortholog, 0)]
        typical = typical + theirs.multiply((ortholog >= 0)[:, None]).multiply(borrowing)
    leading = typical.multiply(typical > USUAL_WEIGHT).tocsr()
    return leading.multiply(support.by_term[support.shared(np.arange(len(graph.genes)))]).tocsr()


def activity_by_type(activity: pd.DataFrame, graph: Graph) -> np.ndarray:
    """Clusters by cell types, 0 to 1: the active gene sets that are the type's pathways, or named after it."""
    links = activity_links(activity.columns.tolist(), graph)
    scores = np.clip(activity.to_numpy() - ACTIVE, 0, 3) @ links
    return (scores / (scores.max(axis=1, keepdims=True) + 1)).astype(np.float32)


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
