"""The graph's own labels, and what it makes of any term that a model names."""

from functools import cache, cached_property
from itertools import zip_longest

import numpy as np

from schilda.annotation.candidates.tissue_prior import neoplastic, possible_types
from schilda.annotation.candidates.usual_markers import usual_markers
from schilda.annotation.copy_number.malignancy import Malignancy, judge_malignancy
from schilda.annotation.decide.calibration import confidence
from schilda.annotation.decide.calls import Call, decide
from schilda.annotation.decide.graph_decider import GraphDecider
from schilda.annotation.decide.scores import Scores
from schilda.annotation.explain.type_facts import TypeFacts
from schilda.annotation.markers import Markers

# A subtype with less of the graph's probability than this has no evidence of its own.
LEAST_BELIEF = 0.1
# Cells contradict a type if at least so many of its usual markers were measured, and none is expressed.
LEAST_MEASURED, PRESENT = 3, 0.2


class GraphView:
    def __init__(self, scores: Scores) -> None:
        self.scores, self.ontology = scores, scores.graph.cell_types
        self.calls = decide(scores, GraphDecider())
        self.facts = TypeFacts(scores)
        self.has_cells = scores.observed.cells is not None
        # Where copy number can be read, nothing else makes a cluster malignant.
        self.reads_copy_number = self.has_cells and bool(self.malignancy.judged.any())
        self.possible = (
            ~neoplastic(scores.graph)
            if self.reads_copy_number
            else possible_types(scores.graph, scores.clusters.site)
        )
        self.has_marker_for, self.objection = cache(self._has_marker_for), cache(self._objection)
        self.is_unsupported_subtype = cache(self._is_unsupported_subtype)
        self._confidences: dict[tuple[int, int], float] = {}

    @cached_property
    def malignancy(self) -> Malignancy:
        """As it looks beside the graph's own labels."""
        return self.malignancy_beside(self.calls)

    def malignancy_beside(self, calls: list[Call]) -> Malignancy:
        observed = self.scores.observed
        markers = observed.cells.markers if observed.cells else Markers({}, "lists")
        return judge_malignancy(markers, observed.clusters, calls, observed.graph, observed.options)

    def lineage(self, term: int) -> int:
        return int(self.scores.graph.lineage[term])

    def same_kind(self, a: int | None, b: int | None) -> bool:
        if a is None or b is None:
            return a == b
        return self.lineage(a) == self.lineage(b) or self.ontology.compatible(a, b)

    def is_below(self, term: int, other: int | None) -> bool:
        return other is not None and term != other and self.ontology.is_a(term, other)

    def likeliest(self, cluster: int, least: float) -> list[int]:
        belief = self.scores.belief[cluster]
        return list(
            self.scores.terms[cluster][np.argsort(-belief, kind="stable")[: (belief > least).sum()]].tolist()
        )

    def belief(self, cluster: int, terms: np.ndarray | int) -> float:
        """The graph's probability that the cluster's label is one of `terms`."""
        return float(self.scores.belief[cluster][np.isin(self.scores.terms[cluster], terms)].sum())

    def confidences(self, terms: list[list[int]]) -> list[list[float]]:
        """The graph's confidence in each of each cluster's terms."""
        known = self._confidences
        new = [[term for term in each if (n, term) not in known] for n, each in enumerate(terms)]
        for column in zip_longest(*new, fillvalue=-1):
            known.update(
                zip(enumerate(column), confidence(self.scores, np.array(column)).tolist(), strict=True)
            )
        return [[known[n, term] for term in each] for n, each in enumerate(terms)]

    def _is_unsupported_subtype(self, cluster: int, term: int) -> bool:
        """Whether the term goes below the graph's label, or its own lineage, on no evidence that the graph sees."""
        own = self.calls[cluster].term
        if own is not None and self.ontology.is_a(own, term):
            return False
        is_subtype = self.is_below(term, own) or self.is_below(term, self.lineage(term))
        return is_subtype and self.belief(cluster, self.ontology.descendants(term)) < LEAST_BELIEF

    def _objection(self, cluster: int, term: int) -> str | None:
        """Why the term cannot be taken, however far the model is trusted."""
        own = self.calls[cluster].term
        if term == own:
            return None
        if not self.possible[term]:
            return "markers alone cannot show a tumour"
        if self.is_below(term, own) and self.scores.shortlist.prior.foreign[term]:
            return "that subtype belongs to another tissue"
        if (levels := self.scores.observed.cells) is not None:
            places = levels.places(self.usual_markers(term))
            present = levels.present[cluster, places[places >= 0]]
            if len(present) >= LEAST_MEASURED and present.max() < PRESENT:
                return "the cells express none of its markers"
        return None

    def usual_markers(self, term: int) -> np.ndarray:
        """Best first. A type with none of its own has its nearest ancestor's."""
        stand_in = usual_markers(self.scores.clusters.species, self.scores.graph).stand_in
        return self.facts.usual_markers(stand_in[term])

    def _has_marker_for(self, cluster: int, term: int) -> bool:
        """Also where the graph's label is of the same kind, as a subcluster's may be with no marker of it."""
        return self.same_kind(term, self.calls[cluster].term) or len(self.facts.supporting(cluster, term)) > 0
