"""What the graph holds for or against one cell type in one cluster."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from typing import Any

import numpy as np
from scipy import sparse

from schilda.annotation.arrays import lookup
from schilda.annotation.candidates.support import rank_weights, support_of
from schilda.annotation.candidates.usual_markers import usual_markers
from schilda.annotation.clusters import LEADING
from schilda.annotation.decide.scores import Scores
from schilda.annotation.evidence import activity
from schilda.annotation.evidence.coexpression import coexpressed_pairs
from schilda.annotation.evidence.pathways import pathway_hits

Fact = dict[str, Any]
ABSENT = 0.1


@dataclass(frozen=True)
class _Rows:
    """A few rows of a sparse matrix. SciPy's own indexing would take most of the time, cluster after cluster."""

    count: int
    rows: np.ndarray
    columns: np.ndarray
    values: np.ndarray

    @classmethod
    def of(cls, matrix: sparse.csr_array, rows: np.ndarray) -> "_Rows":
        starts = matrix.indptr[rows]
        lengths = matrix.indptr[rows + 1] - starts
        entries = np.arange(lengths.sum()) + np.repeat(starts - np.cumsum(lengths) + lengths, lengths)
        return cls(
            len(rows), np.repeat(np.arange(len(rows)), lengths), matrix.indices[entries], matrix.data[entries]
        )

    def column(self, column: int) -> np.ndarray:
        values, found = np.zeros(self.count, self.values.dtype), self.columns == column
        values[self.rows[found]] = self.values[found]
        return values


def without(genes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """For lists this short, `np.isin` is ten times slower."""
    return genes[(genes[:, None] != others).all(axis=1)]


def _dense_row(matrix: sparse.csr_array, row: int) -> np.ndarray:
    entries, values = slice(*matrix.indptr[row : row + 2]), np.zeros(matrix.shape[1], matrix.dtype)
    values[matrix.indices[entries]] = matrix.data[entries]
    return values


@dataclass(frozen=True)
class _Near:
    """One cluster's rows of the graph, taken once, as it is asked about for several types in a row."""

    cluster: int
    genes: np.ndarray
    support: _Rows
    denials: tuple[_Rows, _Rows]
    members: _Rows

    def against(self, term: int) -> np.ndarray:
        return self.denials[0].column(term) + self.denials[1].column(term) > 0


class TypeFacts:
    def __init__(self, scores: Scores) -> None:
        self._scores, self._graph, self._clusters = scores, scores.graph, scores.clusters
        self._support, self._weights = support_of(scores.graph), rank_weights(scores.clusters)
        self._last: _Near | None = None

    def supporting(self, cluster: int, term: int, *, inherit: bool = True) -> np.ndarray:
        """The markers that speak for the type, or else for its lineage, most telling first."""
        near = self._near(cluster)
        weight = near.support.column(term)
        if inherit and not weight.any():
            weight = lookup(
                self._support.by_lineage, self._support.shared(near.genes), self._graph.lineage[term]
            )
        weight = weight * self._weights[cluster, : len(weight)] * ~near.against(term)
        return near.genes[np.argsort(-weight, kind="stable")[: np.count_nonzero(weight)]]

    def of_second(self, cluster: int, first: int | None, second: int | None, most: int = 12) -> np.ndarray:
        """A mixture's markers of its second type. One too small to show among them is known by its usual genes."""
        if first is None or second is None:
            return np.empty(0, int)
        genes = without(self.supporting(cluster, second), self.supporting(cluster, first)[:most])
        if not len(genes) and self._scores.observed.cells is not None:
            genes = self.usual_markers(second)
            genes = genes[self.detected(cluster, genes) >= ABSENT / 2]
        return genes[:most]

    def against(self, cluster: int, term: int) -> np.ndarray:
        near = self._near(cluster)
        return near.genes[near.against(term)]

    def missing(self, cluster: int, term: int, most: int = 6) -> np.ndarray:
        """The type's usual markers that the cluster does not list and, where cells were given, hardly expresses."""
        usual = without(self.usual_markers(term), self._clusters.genes_of(cluster))
        if self._scores.observed.cells is not None:
            usual = usual[self.detected(cluster, usual) < ABSENT]
        return usual[:most]

    def detected(self, cluster: int, genes: np.ndarray) -> np.ndarray:
        """The share of the cluster's cells that have each gene; NaN for one that was not measured."""
        if (levels := self._scores.observed.cells) is None:
            return np.full(len(genes), np.nan)
        places = levels.places(genes)
        return np.where(places >= 0, levels.detection[cluster, places], np.nan)

    def pathways(self, cluster: int, term: int, most: int = 4) -> list[Fact]:
        """Pathways that several markers share and that are active in the type or its lineage."""
        near = self._near(cluster)
        own, broad = (_dense_row(self._activity_by_type, each) for each in (term, self._graph.lineage[term]))
        weight = _dense_row(self._pathway_hits, cluster) * np.maximum(own, broad)
        hit = np.flatnonzero(weight)
        return [
            {
                "id": self._pathways["id"][at],
                "name": self._pathways["name"][at],
                "genes": near.genes[np.flatnonzero(near.members.column(at))],
            }
            for at in hit[np.argsort(-weight[hit], kind="stable")[:most]]
        ]

    def coexpressed(self, cluster: int, term: int, most: int = 6) -> np.ndarray:
        """Pairs of markers that are co-expressed in the type's lineage."""
        pairs, lineage = self._coexpressed, self._graph.lineage
        pairs = pairs[slice(*np.searchsorted(pairs[:, 0], [cluster, cluster + 1]))]
        pairs = np.sort(pairs[lineage[pairs[:, 3]] == lineage[term], 1:3], axis=1)
        if not len(pairs):
            return pairs
        times = Counter(sorted(map(tuple, pairs.tolist())))
        genes = self._clusters.genes_of(cluster)
        best = np.array([pair for pair, _ in times.most_common(most)])
        return genes[(best[:, :, None] == self._support.shared(genes)).argmax(axis=2)]

    def active_pathways(self, cluster: int, term: int, most: int) -> list[str]:
        """The graph's own names for the active AUCell sets that bear on the type."""
        sets = [each["name"] for each in self.activity(cluster, term) if each["supports"]]
        found = [pathway for pathway in activity.pathways_named(sets, self._graph) if pathway is not None]
        return [self._graph.pathways["name"][pathway].as_py() for pathway in found[:most]]

    def activity(self, cluster: int, term: int, most: int = 4) -> list[Fact]:
        """The user's AUCell sets that are active in the cluster, those that bear on the type first."""
        if self._scores.observed.activity is None or "pathways" in self._scores.observed.options.without:
            return []
        z = self._scores.observed.activity.iloc[cluster]
        bears = self._activity_links[:, [term, self._graph.lineage[term]]].sum(axis=1) > 0
        order = [at for at in np.lexsort((-z.to_numpy(), ~bears)) if z.iloc[at] > activity.ACTIVE][:most]
        return [
            {"name": z.index[at], "z": round(float(z.iloc[at]), 2), "supports": bool(bears[at])}
            for at in order
        ]

    def citations(self, genes: np.ndarray, term: int, most: int = 5) -> list[Fact]:
        graph = self._graph
        either, terms = (
            np.column_stack([genes, graph.genes.ortholog[genes]]),
            np.array([[term], [graph.lineage[term]]]),
        )
        lists = graph.citations(terms, either[:, None, :])
        found = (
            {
                "gene": symbol,
                "pmids": list(dict.fromkeys(chain.from_iterable(lists[4 * at : 4 * at + 4])))[:2],
            }
            for at, symbol in enumerate(self._clusters.shown(genes, graph))
        )
        return list(islice((each for each in found if each["pmids"]), most))

    def usual_markers(self, term: int) -> np.ndarray:
        entries = slice(*self._usual.indptr[term : term + 2])
        return self._usual.indices[entries][np.argsort(-self._usual.data[entries], kind="stable")[:12]]

    def _near(self, cluster: int) -> _Near:
        if self._last is None or self._last.cluster != cluster:
            genes, against = self._clusters.genes_of(cluster), self._support.against
            shared = self._support.shared(genes)
            self._last = _Near(
                cluster=cluster,
                genes=genes,
                support=_Rows.of(self._support.by_term, shared),
                denials=(_Rows.of(against, genes), _Rows.of(against, shared)),
                members=_Rows.of(self._graph.participates_in, shared[:LEADING]),
            )
        return self._last

    @cached_property
    def _pathway_hits(self) -> sparse.csr_array:
        return pathway_hits(self._scores.observed)

    @cached_property
    def _coexpressed(self) -> np.ndarray:
        return coexpressed_pairs(self._scores.observed)

    @cached_property
    def _activity_by_type(self) -> sparse.csr_array:
        return self._graph.has_activity_in.T.tocsr()

    @cached_property
    def _pathways(self) -> dict[str, list[str]]:
        return dict(self._graph.pathways.to_pydict())

    @cached_property
    def _usual(self) -> sparse.csr_array:
        return usual_markers(self._clusters.species, self._graph).by_type

    @cached_property
    def _activity_links(self) -> sparse.csr_array:
        sets = (
            [] if self._scores.observed.activity is None else self._scores.observed.activity.columns.tolist()
        )
        return activity.activity_links(sets, self._graph)
