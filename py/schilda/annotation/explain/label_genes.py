"""The genes that set apart clusters of one type, for their labels."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import chain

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


@dataclass(frozen=True, eq=False)
class DistinguishingGenes:
    """A `GeneRanking`. With cells, each cluster's markers are scored against the namesake that has most of each."""

    markers: Markers
    clusters: Clusters
    graph: Graph

    def __call__(self, names: list[str]) -> list[Iterator[str]]:
        clusters, graph, rows = self.clusters, self.graph, self._rows
        listed = cache(
            lambda: by_marker_rank(lambda name: clusters.shown(clusters.genes_of(rows[name]), graph), names)
        )

        def ranked(at: int, by_level: list[str]) -> Iterator[str]:
            yield from by_level
            yield from listed()[at]

        return [ranked(at, genes) for at, genes in enumerate(self._by_level(names))]

    def _by_level(self, names: list[str]) -> list[list[str]]:
        if (detection := self.markers.detection) is None or (expression := self.markers.expression) is None:
            return [[] for _ in names]
        lists = [self.markers.genes[name] for name in names]
        cluster = np.repeat(np.arange(len(names)), list(map(len, lists)))
        own = np.fromiter(map(self._columns.__getitem__, chain.from_iterable(lists)), int)
        columns, gene = np.unique(own, return_inverse=True)
        cells = np.array([[self._rows[name]] for name in names]), columns
        shares, other_shares = _own_and_highest_other(detection.to_numpy()[cells], cluster, gene)
        means, other_means = _own_and_highest_other(expression.to_numpy()[cells], cluster, gene)
        scores = marker_scores(Statistics(np.log2((means + 1) / (other_means + 1)), shares, other_shares))
        order = np.lexsort((-scores, cluster))
        best = order[
            (np.arange(len(order)) - np.searchsorted(cluster, cluster) < CANDIDATES) & (scores[order] > 0)
        ]
        found: list[list[str]] = [[] for _ in names]
        for at, name in zip(
            cluster[best], self._informative(detection.columns[own[best]].tolist()), strict=True
        ):
            found[at] += [name] * bool(name)
        return found

    def _informative(self, names: list[str]) -> list[str]:
        """As symbols, with "" for housekeeping genes and those of a state."""
        if ids := [name for name in names if is_ensembl(name)]:
            genes = self.graph.genes.resolve(ids, self.clusters.species).tolist()
            symbols = {
                name: self.graph.genes.symbol(gene)
                for name, gene in zip(ids, genes, strict=True)
                if gene >= 0
            }
            names = [symbols.get(name, name) for name in names]
        weights = states.WEIGHTS[states.programmes_of(names)]
        return [name if weight == 1 else "" for name, weight in zip(names, weights, strict=True)]

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {name: row for row, name in enumerate(self.clusters.names)}

    @cached_property
    def _columns(self) -> dict[str, int]:
        """The first of each name."""
        assert self.markers.detection is not None
        return {name: at for at, name in reversed(list(enumerate(self.markers.detection.columns.tolist())))}


def _own_and_highest_other(
    values: np.ndarray, rows: np.ndarray, columns: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """These entries, and for each the highest of its column's other rows."""
    own, (second, first) = values[rows, columns], np.sort(values, axis=0)[-2:, columns]
    return own, np.asarray(np.where(own == first, second, first))
