"""The default method: the graph and each model label the clusters apart, and only their differences are asked again."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from schilda.annotation.decide.calls import Call, Candidates, Verdicts
from schilda.annotation.decide.scores import Scores
from schilda.annotation.llm import prompts, replies
from schilda.annotation.llm.cell_summaries import CellSummaries
from schilda.annotation.llm.consensus import Consensus
from schilda.annotation.llm.descriptions import Descriptions
from schilda.annotation.llm.graph_view import GraphView
from schilda.annotation.llm.known_lists import KNOWN_LISTS
from schilda.annotation.llm.queries import BARE_TOKENS, Model, Query, ask
from schilda.annotation.llm.trust import LEAST_TRUST, trust_in
from schilda.annotation.llm.weights import fitted_for_models
from schilda.graph.free_text import says_none
from schilda.llm.client import Answer, Task

PER_REQUEST = 15
# The graph's less likely candidates would only lengthen the prompt.
LEAST_SHOWN = 0.05


class JointDecider:
    def __init__(self, view: GraphView, describe: Descriptions, models: Sequence[Model]) -> None:
        self._view, self._describe, self._models = view, describe, models
        levels = view.scores.observed.cells
        self._cells = None if levels is None else CellSummaries(view, levels)
        self._of_cells = self._cells.data_set if self._cells else ""
        self._trusted = list(models)
        self._known = {
            f"K{number}": (view.ontology.index[term], f"Markers: {genes}")
            for number, (term, genes) in enumerate(KNOWN_LISTS.items(), 1)
            if term in view.ontology.index
        }

    def propose(self, scores: Scores) -> Candidates:
        """The labels of the models that earn trust, made without the graph, joined by the graph's."""
        proposals = [self._proposal(model) for model in self._models]
        answers = ask([*proposals, *map(self._known_lists, self._models)])
        for query, labels, known in zip(proposals, answers, answers[len(proposals) :], strict=False):
            opinion = query.model.opinion
            opinion.first = {n: self._read(query, n, answer) for n, answer in labels.items()}
            opinion.last = dict(opinion.first)
            opinion.known = self._known_answers(known)
        weights = fitted_for_models()
        self._trusted = [m for m in self._models if trust_in(self._view, m.opinion, weights) >= LEAST_TRUST]
        return [self._candidates(n) for n in range(len(scores.clusters))]

    def arbitrate(self, scores: Scores, candidates: Candidates) -> Verdicts:
        """The second round, on the clusters where any two differ."""
        disputed = {n: terms for n, terms in enumerate(candidates) if self._is_disputed(n)}
        queries = [self._arbitration(model, disputed) for model in self._trusted]
        for query, answers in zip(queries, ask(queries), strict=True):
            opinion = query.model.opinion
            for n, answer in answers.items():
                label = self._read(query, n, answer)
                opinion.last[n] = replace(
                    label, notes=tuple(dict.fromkeys(opinion.first[n].notes + label.notes))
                )
        return [tuple(dict.fromkeys(map(self._view.lineage, terms))) for terms in candidates]

    def refine(self, scores: Scores, verdicts: Verdicts) -> list[Call]:
        return Consensus(self._view, [model.opinion for model in self._models], fitted_for_models()).calls()

    def rounds(self) -> list[Query]:
        """The longest that the rounds would be, for an estimate: every cluster disputed, with one more candidate."""
        disputed = {n: (terms := self._candidates(n)) + terms[:1] for n in range(len(self._view.calls))}
        return [
            query
            for model in self._models
            for query in (self._proposal(model), self._known_lists(model), self._arbitration(model, disputed))
        ]

    def _read(self, query: Query, cluster: int, answer: Any) -> replies.ModelLabel:
        shown = f"{query.items[cluster]} {self._of_cells}".replace(";", " ").split()
        return replies.read(answer, shown, self._view.ontology)

    def _known_answers(self, outcomes: dict[str, Any]) -> dict[int, int | None]:
        """To say "Unknown" is no fault and no merit, and is left out."""
        ontology, known = self._view.ontology, {}
        for name, outcome in outcomes.items():
            if isinstance(outcome, Answer) and not says_none(outcome.value.name):
                known[self._known[name][0]] = replies.read(outcome.value, [], ontology).term
        return known

    def _first_labels(self, cluster: int) -> list[replies.ModelLabel]:
        return [model.opinion.first[cluster] for model in self._trusted if cluster in model.opinion.first]

    def _candidates(self, cluster: int) -> list[int]:
        view, call = self._view, self._view.calls[cluster]
        favoured = dict.fromkeys([call.term, call.second, *view.likeliest(cluster, LEAST_SHOWN)])
        graphs = [term for term in favoured if term is not None][: view.scores.observed.options.n_candidates]
        named = [
            t for label in self._first_labels(cluster) for t in (label.term, label.second, label.alternative)
        ]
        # Alphabetical, so that the order does not say whose label is whose.
        terms = {*graphs, *(term for term in named if term is not None and view.possible[term])}
        return sorted(terms, key=view.ontology.names.__getitem__)

    def _is_disputed(self, cluster: int) -> bool:
        call = self._view.calls[cluster]
        return any(
            label.term != call.term or not self._view.same_kind(label.second, call.second)
            for label in self._first_labels(cluster)
        )

    def _task(self, model: Model, name: str, job: str, *extra: str, evidence: bool) -> Task:
        job = " ".join(
            filter(
                None,
                [
                    job,
                    prompts.CELLS if self._cells else "",
                    prompts.tumours(self._view.scores.clusters.site, self._view.reads_copy_number),
                ],
            )
        )
        text = prompts.instructions(job, model.llm, evidence=evidence, mixtures=True)
        data_set = partial(self._data_set, model)
        return model.task(name, text, *extra, "second", per_request=PER_REQUEST, data_set=data_set)

    def _data_set(self, model: Model, asked: list[str]) -> str:
        others = self._describe.others(asked, model.opinion.first, model.llm.planned_context)
        return "\n\n".join(filter(None, [self._of_cells, others]))

    def _proposal(self, model: Model) -> Query:
        task = self._task(model, "propose", prompts.LABEL, "lineage", "alternative", evidence=False)
        return Query(model, task, {n: self._cluster(n) for n in model.askable})

    def _known_lists(self, model: Model) -> Query:
        fields = replies.label_fields(explained=False)
        task = Task(
            "known lists", prompts.KNOWN, lambda _: "Species: human", fields, PER_REQUEST, BARE_TOKENS
        )
        is_needed = bool(model.askable)
        return Query(model, task, {}, {name: text for name, (_, text) in self._known.items() if is_needed})

    def _arbitration(self, model: Model, disputed: dict[int, list[int]]) -> Query:
        task = self._task(model, "arbitrate", prompts.SETTLE, "lineage", evidence=True)
        return Query(model, task, {n: self._dispute(n, disputed[n]) for n in model.askable if n in disputed})

    def _cluster(self, cluster: int) -> str:
        return "\n".join(
            [self._describe.markers(cluster), *(self._cells.cluster(cluster) if self._cells else ())]
        )

    def _dispute(self, cluster: int, terms: list[int]) -> str:
        cells = self._cells
        notes = [
            self._describe.reading(cluster, t, cells.of_type(cluster, t) if cells else {}) for t in terms
        ]
        return "\n".join(
            [self._cluster(cluster), "Readings:", *notes, *(cells.mixture(cluster) if cells else ())]
        )
