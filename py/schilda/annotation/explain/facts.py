"""The evidence behind each label, as plain data. It is gathered only for the clusters that are asked about."""

from collections.abc import Iterator, Mapping
from functools import cache, cached_property
from itertools import islice

import numpy as np

from schilda.annotation.copy_number.facts import copy_number_facts
from schilda.annotation.copy_number.malignancy import Malignancy
from schilda.annotation.decide.calls import Call, terms_of
from schilda.annotation.decide.scores import Scores
from schilda.annotation.explain.table import WORTH_SHOWING
from schilda.annotation.explain.type_facts import Fact, TypeFacts, without
from schilda.annotation.markers import Markers
from schilda.graph.canonical import canonical_markers
from schilda.result.columns import cl_id
from schilda.result.dots import (
    CANONICAL_PER_CLUSTER,
    GENES_PER_CLUSTER,
    deciding_genes,
    plotted_genes,
    stored_levels,
)


class Facts(Mapping[str, Fact]):
    """Cluster name to its evidence."""

    def __init__(
        self,
        scores: Scores,
        calls: list[Call],
        markers: Markers,
        supporting: list[np.ndarray],
        malignancy: Malignancy | None = None,
    ) -> None:
        self._malignancy = malignancy
        self._levels, self._supporting = (markers.detection, markers.expression), supporting
        self._scores, self._calls, self._graph = scores, calls, scores.graph
        self._clusters = scores.clusters
        self._rows = {name: row for row, name in enumerate(scores.clusters.names)}
        self._types = TypeFacts(scores)
        self._path = cache(self._graph.cell_types.path)
        self._gathered: dict[str, Fact] = {}

    def __iter__(self) -> Iterator[str]:
        return iter(self._rows)

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, name: str) -> Fact:
        if name not in self._gathered:
            self._gathered[name] = self._gather(self._rows[name])
        return self._gathered[name]

    def __reduce__(self) -> tuple[type, tuple[Fact]]:
        """A copy holds the facts alone, not the graph behind them."""
        return dict, (dict(self),)

    def _gather(self, cluster: int) -> Fact:
        call, types, clusters = self._calls[cluster], self._types, self._clusters
        markers, none = clusters.genes_of(cluster), np.empty(0, int)
        term = _explained_term(call)
        supporting, second = self._supporting[cluster], self._seconds[cluster]
        explained = [supporting, second, none if term is None else types.supporting(cluster, term)]
        if clusters.states[cluster]:
            explained.append(markers[clusters.weights[cluster, : len(markers)] < 1])
        genes = {
            "canonical": self._canonical[cluster],
            "supporting": supporting,
            "second_supporting": second,
            "against": none if term is None else types.against(cluster, term),
            "missing": none if term is None else without(types.missing(cluster, term), supporting),
            "unexplained": without(markers[:10], np.concatenate(explained)),
        }
        ontology = self._graph.cell_types
        path = [] if call.term is None else self._path(call.term, through=self._graph.lineage[call.term])
        return {
            "markers": self._clusters.shown(markers, self._graph),
            **self._genes(cluster, genes),
            "unresolved": clusters.unresolved[cluster],
            "path": [self._term(step) for step in path],
            "differs": "" if term is None else self._graph.differences.get(ontology.ids[term]) or "",
            "pathways": []
            if term is None
            else [
                each | {"genes": clusters.shown(each["genes"], self._graph)}
                for each in types.pathways(cluster, term)
            ],
            "activity": [] if term is None else types.activity(cluster, term),
            "coexpressed": []
            if term is None
            else [clusters.shown(pair, self._graph) for pair in types.coexpressed(cluster, term)],
            "citations": [] if term is None else types.citations(supporting, term),
            **self._rivals(cluster, call.term),
            "copy_number": self._malignancy and copy_number_facts(self._malignancy, cluster),
            "reasoning": call.reasoning,
            "dots": self._dots.get(clusters.names[cluster], []),
        }

    @cached_property
    def _canonical(self) -> list[np.ndarray]:
        """Among the measured genes, but whether or not the cluster expresses them."""
        terms = list(map(_explained_term, self._calls))
        known = canonical_markers(
            self._graph, [term for term in terms if term is not None], self._clusters.species
        )
        if (cells := self._scores.observed.cells) is not None:
            known = {term: genes[cells.places(genes) >= 0] for term, genes in known.items()}
        return [np.empty(0, int) if term is None else known[term][:CANONICAL_PER_CLUSTER] for term in terms]

    @cached_property
    def _dots(self) -> dict[str, list[Fact]]:
        detection, expression = self._levels
        if self._scores.observed.cells is None or detection is None or expression is None:
            return {}
        clusters, graph = self._clusters, self._graph
        deciding = {
            name: plotted_genes(clusters.shown(self._canonical[row], graph), self._deciding(row))
            for name, row in self._rows.items()
        }
        wanted = np.unique(
            np.concatenate(
                [
                    *self._canonical,
                    *self._supporting,
                    *self._seconds,
                    clusters.genes[:, :GENES_PER_CLUSTER].ravel(),
                ]
            )
        )
        wanted = wanted[wanted >= 0]
        columns = dict(
            zip(
                clusters.shown(wanted, graph),
                map(clusters.spellings.__getitem__, wanted.tolist()),
                strict=True,
            )
        )
        return stored_levels(deciding, columns, detection, expression)

    @cached_property
    def _seconds(self) -> list[np.ndarray]:
        return [
            self._types.of_second(row, _explained_term(call), call.second)
            for row, call in enumerate(self._calls)
        ]

    def _deciding(self, cluster: int) -> list[str]:
        clusters, others = self._clusters, self._seconds[cluster]
        leading = clusters.shown(clusters.genes_of(cluster)[:GENES_PER_CLUSTER], self._graph)
        return deciding_genes(
            clusters.shown(self._supporting[cluster], self._graph),
            clusters.shown(others, self._graph),
            leading,
        )

    def _genes(self, cluster: int, kinds: dict[str, np.ndarray]) -> dict[str, list[Fact]]:
        genes = np.concatenate(list(kinds.values()))
        shares = self._types.detected(cluster, genes).astype(float).round(3).tolist()
        facts = (
            {"gene": symbol, "detected": share if share == share else None}
            for symbol, share in zip(self._clusters.shown(genes, self._graph), shares, strict=True)
        )
        return {kind: list(islice(facts, len(found))) for kind, found in kinds.items()}

    def _rivals(self, cluster: int, term: int | None) -> Fact:
        if term is None:
            return {"lineages": [], "runners_up": [], "probability": None}
        terms, belief, lineages, related = (each[cluster].tolist() for each in self._candidates)
        by_lineage: dict[int, float] = dict.fromkeys(sorted(lineages), 0)
        for lineage, probability in zip(lineages, belief, strict=True):
            by_lineage[lineage] += probability
        by_term = dict(zip(terms, belief, strict=True))
        own = by_term.pop(term, 0.0)
        others = self._likeliest(by_term, 4)
        # Broader and narrower terms can crowd out the table's runner-up, which contradicts the label.
        rivals = {
            each: by_term[each] for each, is_related in zip(terms, related, strict=True) if not is_related
        }
        return {
            "lineages": self._likeliest(by_lineage, self._scores.observed.options.n_candidates),
            "runners_up": others + [each for each in self._likeliest(rivals, 1) if each not in others],
            "probability": round(own, 3),
        }

    @cached_property
    def _candidates(self) -> tuple[np.ndarray, ...]:
        """Clusters by candidates: the terms, their probabilities and lineages, and whether they fit the label."""
        scores, terms = self._scores, terms_of(self._calls)
        return scores.terms, scores.belief, scores.lineages, scores.is_under(terms) | scores.is_over(terms)

    def _likeliest(self, probabilities: dict[int, float], most: int) -> list[Fact]:
        shown = [term for term, probability in probabilities.items() if probability >= WORTH_SHOWING]
        return [
            self._term(term) | {"probability": round(probabilities[term], 3)}
            for term in sorted(shown, key=probabilities.__getitem__, reverse=True)[:most]
        ]

    def _term(self, term: int) -> Fact:
        return {"name": self._graph.cell_types.names[term], "cl_id": cl_id(self._graph.cell_types, term)}


def _explained_term(call: Call) -> int | None:
    """A malignant cluster's genes are those of the normal type that it resembles."""
    return call.term if call.resembles is None else call.resembles
