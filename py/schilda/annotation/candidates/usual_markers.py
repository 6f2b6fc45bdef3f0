"""What each cell type usually expresses, among the genes that a data set measured."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from scipy import sparse

from schilda.annotation import states
from schilda.annotation.candidates.support import support_of
from schilda.annotation.cells.levels import Levels
from schilda.annotation.clusters import Clusters
from schilda.graph.genes import modelled_species, other_species
from schilda.graph.knowledge import Graph

# Where a type has lists in both species, those of the other one count this much.
OTHER_SPECIES = 0.3
# A gene is one of a type's leading markers from this mean weight in its lists.
LEADING_WEIGHT = 0.4
# It sets a subtype apart if its weight there is this many times that in the lineage.
SUBTYPE_EXCESS = 1.5
# A share of a type's markers is taken as if this much more weight were unexpressed, or one gene could fill it.
UNSEEN_WEIGHT = 4


class UsualMarkers:
    """Matrices are the graph's genes of one species by cell types. Get them through `usual_markers`.

    typical: the gene's mean weight in the type's lists, in which orthologs are pooled.
    usual: that times how specific it is.
    """

    def __init__(self, graph: Graph, species: str) -> None:
        support, genes = support_of(graph), graph.genes
        self._support, self._graph = support, graph
        own = np.flatnonzero(genes.is_mouse[: len(genes)] == (species == "mouse"))
        paired = own[genes.ortholog[own] >= 0]
        ends = np.r_[own, paired], np.r_[own, genes.ortholog[paired]]
        self.counted = states.weights_of(genes)
        # Multiplying by this takes any matrix of genes to this species, and discounts the genes of states.
        self.pooling = sparse.csr_array((self.counted[ends[0]], ends), (len(genes), len(genes)))
        ours, theirs = (self.pooling @ support.typical[each] for each in (species, other_species(species)))
        both = (ours.sum(axis=0) > 0) & (theirs.sum(axis=0) > 0)
        ours, theirs = ours * np.where(both, 1 - OTHER_SPECIES, 1), theirs * np.where(both, OTHER_SPECIES, 1)
        self.typical = sparse.csr_array(ours + theirs, dtype=np.float32)
        self._specificity = support.by_term[support.shared(np.arange(len(genes)))]
        self.usual = sparse.csr_array(self.typical * self._specificity)
        self.listed = self.typical.sum(axis=0) > 0
        # A type with no list of its own is judged by its nearest ancestor's.
        self.stand_in = graph.cell_types.nearest(self.listed)

    @cached_property
    def leading(self) -> sparse.csr_array:
        """The few genes that a type hardly ever lacks."""
        return sparse.csr_array(self.usual * self.typical * (self.typical > LEADING_WEIGHT))

    @cached_property
    def beyond_lineage(self) -> sparse.csr_array:
        excess = self.typical - SUBTYPE_EXCESS * self.typical[:, self._graph.lineage]
        return sparse.csr_array(excess.maximum(0) * self._specificity)

    @cached_property
    def against(self) -> sparse.csr_array:
        return sparse.csr_array((self.pooling @ self._support.against).minimum(1))

    @cached_property
    def ranked(self) -> sparse.csr_array:
        """Genes by the single ranked lists."""
        return self.pooling @ self._support.ranked.support

    @cached_property
    def opinions(self) -> dict[str, sparse.csr_array]:
        return {name: self.pooling @ lists.support for name, lists in self._support.opinions.items()}

    @cached_property
    def by_type(self) -> sparse.csr_array:
        """`usual`, as cell types by genes."""
        return self.usual.T.tocsr()


def usual_markers(species: str, graph: Graph) -> UsualMarkers:
    return _usual_markers(graph, modelled_species(species))


_usual_markers = lru_cache(maxsize=2)(UsualMarkers)


def share_of(markers: sparse.csr_array, levels: Any, unseen: float = UNSEEN_WEIGHT) -> np.ndarray:
    """Clusters by the columns of `markers`: the weighted mean of `levels`, clusters by its rows."""
    sums = levels @ markers
    return ((sums.toarray() if sparse.issparse(sums) else sums) / (markers.sum(axis=0) + unseen)).astype(
        np.float32
    )


@dataclass(frozen=True, eq=False)
class Expressed:
    """Clusters by cell types: the mean over a type's measured markers of the `Levels` of the same name."""

    unusual: np.ndarray
    full: np.ndarray

    @classmethod
    def of(cls, levels: Levels, clusters: Clusters, graph: Graph) -> "Expressed":
        usual, support = usual_markers(clusters.species, graph).usual[levels.genes], support_of(graph)
        shares = (share_of(usual, values) for values in (levels.unusual, levels.full))
        return cls(*(support.discounting_short_lists(share, clusters) for share in shares))
