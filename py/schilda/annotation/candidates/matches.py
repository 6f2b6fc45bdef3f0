"""How well each cluster's markers fit each cell type's lists."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from schilda.annotation.arrays import TINY, pick
from schilda.annotation.candidates.support import Lists, as_query, rank_weights, support_of
from schilda.annotation.candidates.tissue_prior import TissuePrior
from schilda.annotation.candidates.usual_markers import usual_markers
from schilda.annotation.cells.levels import Levels
from schilda.annotation.clusters import Clusters
from schilda.graph.genes import modelled_species
from schilda.graph.knowledge import Graph

# Orthologs do not always mark the same type, so the other species' lists count a little less.
OTHER_SPECIES = 0.85
# The lists of organs that are less likely than this are left out of the match in the organ.
LEAST_CLOSENESS = 0.3
# A textbook list has about this fit. No list is taken for less than the second share of that.
STRONG_FIT, WEAKEST = 2, 0.1
# A subcluster with fewer markers than this is read in part by so many of the genes that it shares with its siblings.
FEW_MARKERS, SHARED_GENES = 5, 30


@dataclass(frozen=True, eq=False)
class Matches:
    """
    query: clusters by genes; each marker's share of the cluster's weight.
    length: each cluster's weight in all, which is about its number of markers.
    of_states: the share of its markers that belong to a state, as a column.
    by_list: clusters by ranked lists; the mean support of the cluster's markers.
    top: each cluster's best such fit, as a column.
    best: clusters by cell types; the fit of the type's best ranked list.
    opinions: the same for each kind of second opinion.
    given: the same shape; the share of a user's markers for the type that the cluster has.
    """

    lists: Lists
    query: sparse.csr_array
    length: np.ndarray
    of_states: np.ndarray
    by_list: np.ndarray
    top: np.ndarray
    best: np.ndarray
    opinions: dict[str, np.ndarray]
    given: np.ndarray | None

    @cached_property
    def consensus(self) -> np.ndarray:
        return self.opinions.get("consensus", self.best)

    @property
    def strength(self) -> np.ndarray:
        """How much each cluster's markers say, up to 1, as a column."""
        return np.clip(self.top / STRONG_FIT * (1 - self.of_states), WEAKEST, 1)

    def of(self, terms: np.ndarray) -> np.ndarray:
        """Clusters by `terms`: each one's fit, as a share of the cluster's best."""
        return pick(self.best, terms) / self.top

    def in_organ(self, prior: TissuePrior, by_list: np.ndarray | None = None) -> np.ndarray:
        """As `best`, among the lists that were written for this organ. `by_list` replaces the markers' fit."""
        by_list = self.by_list if by_list is None else by_list
        closeness = prior.closeness[self.lists.tissue]
        local = np.flatnonzero(closeness > LEAST_CLOSENESS)
        return self.lists.best(by_list[:, local] * closeness[local], self.best.shape[1], local)


def match_lists(clusters: Clusters, graph: Graph, possible: np.ndarray, levels: Levels | None) -> Matches:
    """Cell types that are not `possible` fit nothing."""
    support, size = support_of(graph), len(graph.cell_types)
    # A pseudogene or unnamed locus that no source lists says nothing, so it must not dilute the other markers.
    lists, weights = support.ranked, rank_weights(clusters) * support.listed[clusters.genes]
    length = np.maximum(weights.sum(axis=1), TINY)
    query = as_query(clusters, graph.genes, weights / length[:, None])
    if levels is not None and (own := np.minimum(length / FEW_MARKERS, 1)[:, None]).min() < 1:
        query = sparse.csr_array(
            query * own + _shared_genes(clusters, graph, levels) * (1 - own), dtype=np.float32
        )
    by_list = lists.fit(query)
    by_list *= species_weights(lists, clusters) * possible[lists.term]
    best = lists.best(by_list, size)
    top = np.maximum(best.max(axis=1, keepdims=True), TINY)
    if (given := support.given_markers_found(clusters)) is not None:
        best = np.maximum(best, given * top)
    opinions = {name: each.best(each.fit(query), size) * possible for name, each in support.opinions.items()}
    listed = clusters.weights > 0
    of_states = (listed & (clusters.weights < 1)).sum(axis=1) / np.maximum(listed.sum(axis=1), 1)
    return Matches(
        lists, query, length, of_states[:, None].astype(np.float32), by_list, top, best, opinions, given
    )


def _shared_genes(clusters: Clusters, graph: Graph, levels: Levels) -> sparse.csr_array:
    """As a query: the genes that would mark each cluster among all cell types."""
    genes, lead = levels.leading(SHARED_GENES)
    lead = lead**2 * usual_markers(clusters.species, graph).counted[genes]
    return as_query(
        replace(clusters, genes=genes), graph.genes, lead / (lead.sum(axis=1, keepdims=True) + TINY)
    )


def species_weights(lists: Lists, clusters: Clusters) -> np.ndarray:
    return np.where(
        lists.is_mouse == (modelled_species(clusters.species) == "mouse"), 1, OTHER_SPECIES
    ).astype(np.float32)
