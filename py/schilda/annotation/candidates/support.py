"""How strongly each gene speaks for each marker list, and how well a cluster's genes fit the lists."""

from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np
from scipy import sparse

from schilda.annotation.arrays import dense_product, lookup
from schilda.annotation.clusters import Clusters
from schilda.graph.genes import Genes
from schilda.graph.knowledge import Graph
from schilda.graph.profiles import Profiles

# Collections of mixed length and quality, pooled into second opinions. A source of any other role holds ranked
# lists, which carry the main weight.
OPINIONS = ("consensus", "literature", "signatures")
# The roles of the sources that users add.
USERS = ("user", "atlas")
# A marker at this rank counts half as much as the first.
HALVING_RANK = 20
# Support compares a gene's weight in a list with this many times its mean weight over the types.
RANKED_DAMPING, OPINION_DAMPING = 3, 1
# That mean is taken over at least so many types, and never falls below this, or a gene listed once would decide all.
LEAST_TYPES, LEAST_BACKGROUND = 100, 0.003
# Long lists are scaled down by this power of their length, which leaves a prior for well-studied types.
LENGTH_POWER = 0.4
# The weight of the first ten genes of a ranked list.
LEADING_WEIGHT = 0.5
FULL_LIST = 10
# The best fit of random genes grows about as this power of the number of lists, and the test for a signal
# is fitted to about so many.
CHANCE_GROWTH, FITTED_LISTS = 0.055, 7400


@dataclass(frozen=True)
class Lists:
    """Marker lists, sorted by cell type.

    support: genes by lists; the log of how much likelier a gene is in this list than in any.
    """

    support: sparse.csr_array
    term: np.ndarray
    is_mouse: np.ndarray
    tissue: np.ndarray

    def fit(self, query: sparse.csr_array) -> np.ndarray:
        """Clusters by lists: the weighted mean support."""
        return dense_product(query, self.support)

    def best(self, fit: np.ndarray, size: int, chosen: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Clusters by all `size` cell types: the best of each type's lists. `fit` covers those `chosen`."""
        terms, starts = np.unique(self.term[chosen], return_index=True)
        by_term = np.zeros((len(fit), size), np.float32)
        if len(terms):
            by_term[:, terms] = np.maximum.reduceat(fit, starts, axis=1)
        return by_term


class Support:
    """The graph's markers, weighted for specificity. Get it through `support_of`."""

    def __init__(self, graph: Graph) -> None:
        self._genes, self._size, self._lineage = graph.genes, len(graph.cell_types), graph.lineage
        roles = {source: graph.roles[source] for source in graph.markers}
        ranked = [source for source, role in roles.items() if role not in OPINIONS] or list(roles)
        self._ranked = [graph.markers[source] for source in ranked]
        # A handful of users' lists cannot say how common a gene is, so they are judged against the first source.
        own = [roles[source] in USERS for source in ranked]
        self.ranked = _join(
            [
                _weigh(profiles, graph.genes, RANKED_DAMPING, among=self._ranked[0] if is_own else profiles)
                for profiles, is_own in zip(self._ranked, own, strict=True)
            ]
        )
        # A graph of atlases alone has far fewer lists, so a given fit is further above chance.
        self.lift = max(FITTED_LISTS / len(self.ranked.term), 1) ** CHANCE_GROWTH if all(own) else 1
        self.opinions = {
            name: _join([_weigh(graph.markers[source], graph.genes, OPINION_DAMPING) for source in present])
            for name in OPINIONS
            if (present := [source for source, role in roles.items() if role == name])
        }
        listed = np.append(sum(np.diff(each.weights.indptr) for each in graph.markers.values()) > 0, False)
        # Atlases alone list so few genes that one chance hit would be left to speak for a whole cluster.
        self.listed = listed | listed[graph.genes.ortholog] | all(own)
        # The types below which no other has a list.
        has_list = np.bincount(self.ranked.term, minlength=self._size) > 0
        self.finest = graph.cell_types.below @ has_list.astype(int) == has_list
        self.against: sparse.csr_array = sum(
            _against(profiles, self._size) for profiles in graph.markers.values()
        )
        # Types that the user described, whom the bundled second opinions cannot be expected to know.
        self.users = np.zeros(self._size, bool)
        for source in (source for source, role in roles.items() if role in USERS):
            self.users[graph.markers[source].term] = True
        self._given = next((graph.markers[source] for source, role in roles.items() if role == "user"), None)
        self.given = np.isin(np.arange(self._size), () if self._given is None else self._given.term)

    def given_markers_found(self, clusters: Clusters) -> np.ndarray | None:
        """Clusters by cell types: the share of a type's markers, as the user listed them, that the cluster has.

        People list a few telling genes, which the fit of a whole list would undervalue.
        """
        if self._given is None:
            return None
        leading = self._given.weights.multiply(self._given.weights > LEADING_WEIGHT).tocsr()
        lists = Lists(
            leading.multiply(1 / leading.sum(axis=0)).tocsr(),
            self._given.term,
            self._given.is_mouse,
            self._given.tissue,
        )
        present = as_query(
            clusters, self._genes, np.sqrt(rank_weights(clusters) / np.maximum(clusters.weights, 1e-6))
        )
        return lists.best(lists.fit(present), self._size)

    def discounting_short_lists(self, detected: np.ndarray, clusters: Clusters) -> np.ndarray:
        """Ambient RNA can put all of a user's few genes in every cluster, so they count where they are markers."""
        found = self.given_markers_found(clusters)
        if found is None or self._given is None:
            return detected
        credit = np.ones(self._size, np.float32)
        credit[self._given.term] = np.minimum((self._given.weights > 0).sum(axis=0) / FULL_LIST, 1)
        return detected * np.clip(2 * found, credit, 1)

    @cached_property
    def by_term(self) -> sparse.csr_array:
        """Genes by cell types: the strongest support in any of the type's ranked lists, in either species."""
        edges = self.ranked.support.tocoo()
        return _strongest(self.shared(edges.row), self.ranked.term[edges.col], edges.data, self._shape)

    @cached_property
    def by_lineage(self) -> sparse.csr_array:
        edges = self.by_term.tocoo()
        return _strongest(edges.row, self._lineage[edges.col], edges.data, self._shape)

    @cached_property
    def typical(self) -> dict[str, sparse.csr_array]:
        """By species, genes by cell types: a gene's mean weight over the type's ranked lists."""
        weights = sparse.hstack([profiles.weights for profiles in self._ranked], format="csr").maximum(0)
        term = np.concatenate([profiles.term for profiles in self._ranked])
        is_mouse = np.concatenate([profiles.is_mouse for profiles in self._ranked])
        listing = np.bincount(weights.indices, weights.data, len(term)) > 0
        typical = {}
        for species, chosen in (("human", listing & ~is_mouse), ("mouse", listing & is_mouse)):
            share = chosen / np.maximum(np.bincount(term, chosen, self._size), 1)[term]
            mean = sparse.csr_array(
                (share.astype(np.float32), (np.arange(len(term)), term)), (len(term), self._size)
            )
            typical[species] = weights @ mean
        return typical

    def shared(self, genes: np.ndarray) -> np.ndarray:
        """The human ortholog where there is one, so that both species' lists can be pooled."""
        return self._genes.in_human(genes)

    @property
    def _shape(self) -> tuple[int, int]:
        return len(self._genes), self._size


_supports: WeakKeyDictionary[Graph, Support] = WeakKeyDictionary()


def support_of(graph: Graph) -> Support:
    if graph not in _supports:
        _supports[graph] = Support(graph)
    return _supports[graph]


def rank_weights(clusters: Clusters) -> np.ndarray:
    return clusters.weights / (1 + np.arange(clusters.genes.shape[1], dtype=np.float32) / HALVING_RANK)


def gene_support(
    clusters: Clusters, graph: Graph, terms: np.ndarray, *, whole_lineage: bool = False
) -> np.ndarray:
    """Clusters by rank: how strongly each marker speaks for its cluster's entry of `terms`."""
    support = support_of(graph)
    genes = support.shared(clusters.genes)
    if whole_lineage:
        return lookup(support.by_lineage, genes, np.where(terms >= 0, graph.lineage[terms], -1)[:, None])
    return lookup(support.by_term, genes, terms[:, None])


def as_query(clusters: Clusters, genes: Genes, weights: np.ndarray) -> sparse.csr_array:
    """Clusters by genes. Each gene also stands as its ortholog, so that it meets either species' lists."""
    both = np.hstack([clusters.genes, genes.ortholog[clusters.genes]])
    values = np.tile(weights, 2).astype(np.float32)
    present = (both >= 0) & (values > 0)
    starts = np.r_[0, np.cumsum(present.sum(axis=1))]
    return sparse.csr_array((values[present], both[present], starts), shape=(len(clusters), len(genes)))


def _weigh(profiles: Profiles, genes: Genes, damping: float, among: Profiles | None = None) -> Lists:
    """Support is log(1 + weight / (damping * background)), the background being the gene's mean weight over types."""
    weights, values = profiles.weights, _levelled(profiles)
    shared = genes.in_human(np.arange(len(genes)))
    others, theirs = (profiles, values) if among is None or among is profiles else (among, _levelled(among))
    lists_of_term = np.bincount(others.term)
    per_type = theirs / lists_of_term[others.term][others.weights.indices]
    totals = np.bincount(np.repeat(shared, np.diff(others.weights.indptr)), per_type, len(genes))
    background = totals / max(int(np.count_nonzero(lists_of_term)), LEAST_TYPES) + LEAST_BACKGROUND
    support = np.log1p(
        values / np.repeat((damping * background[shared]).astype(np.float32), np.diff(weights.indptr))
    )
    matrix = sparse.csr_array((support, weights.indices, weights.indptr), shape=weights.shape)
    return Lists(matrix, profiles.term, profiles.is_mouse, profiles.tissue)


def _levelled(profiles: Profiles) -> np.ndarray:
    """The positive weights, with each list's best at about 1."""
    lists, values = profiles.weights.indices, np.maximum(profiles.weights.data, 0)
    top = np.full(len(profiles.term), 1e-9, np.float32)
    np.maximum.at(top, lists, values)
    mass = np.bincount(lists, values, len(top)) / top
    return (
        values
        * (1 / top / np.maximum(mass / np.median(mass[mass > 0]), 1e-9) ** LENGTH_POWER).astype(np.float32)[
            lists
        ]
    )


def _join(parts: list[Lists]) -> Lists:
    if len(parts) == 1:
        return parts[0]
    order = np.argsort(np.concatenate([part.term for part in parts]), kind="stable")
    support = sparse.hstack([part.support for part in parts], format="csr")
    support.indices = np.argsort(order).astype(support.indices.dtype)[support.indices]
    support.has_sorted_indices = False
    facts = (
        np.concatenate([getattr(part, name) for part in parts])[order]
        for name in ("term", "is_mouse", "tissue")
    )
    return Lists(support, *facts)


def _against(profiles: Profiles, size: int) -> sparse.csr_array:
    weights = profiles.weights
    edges = np.flatnonzero(weights.data < 0)
    genes = np.searchsorted(weights.indptr, edges, side="right") - 1
    terms = profiles.term[weights.indices[edges]]
    return sparse.csr_array((np.ones(len(edges), np.float32), (genes, terms)), shape=(weights.shape[0], size))


def _strongest(
    rows: np.ndarray, columns: np.ndarray, values: np.ndarray, shape: tuple[int, int]
) -> sparse.csr_array:
    keys = rows.astype(np.int64) * shape[1] + columns
    order = np.argsort(keys)
    starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    return sparse.csr_array(
        (np.maximum.reduceat(values[order], starts), np.divmod(keys[order[starts]], shape[1])), shape
    )
