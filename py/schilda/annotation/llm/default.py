"""The default method: model and graph read each cluster apart, and only their differences are argued out."""

from dataclasses import replace

import numpy as np

from schilda.annotation.decide.calls import Call, Candidates, Verdicts
from schilda.annotation.decide.scores import Scores
from schilda.annotation.llm import prompts
from schilda.annotation.llm.queries import ModelQueries
from schilda.annotation.llm.replies import ModelLabel
from schilda.llm.client import Task

PER_REQUEST = 15
# Later rounds repeat only the leading markers; the evidence names any others that matter.
MARKERS_REPEATED = 25
LEVELS_SHOWN = 4


class JointDecider:
    def __init__(self, queries: ModelQueries) -> None:
        self._queries, self._describe, self._llm = queries, queries.describe, queries.llm
        self._labels: dict[int, ModelLabel] = {}
        self._settled: set[int] = set()

    def propose(self, scores: Scores) -> Candidates:
        """The model's readings, made without the graph, joined by the graph's."""
        candidates: Candidates = [[] for _ in range(len(scores.clusters))]
        for cluster, answer in self._queries.ask(*self._proposal()).items():
            reading = self._labels[cluster] = self._queries.read(cluster, answer)
            if reading.term is not None:
                self._queries.unprompted[cluster] = reading.term
            candidates[cluster] = self._candidates(cluster, reading)
        return candidates

    def arbitrate(self, scores: Scores, candidates: Candidates) -> Verdicts:
        disputed = {n: candidates[n] for n in self._queries.askable if self._disputed(n)}
        for cluster, answer in self._queries.ask(*self._arbitration(disputed)).items():
            self._revise(cluster, self._queries.read(cluster, answer))
        self._settled = set(disputed)
        verdicts: Verdicts = [()] * len(candidates)
        for cluster, reading in self._labels.items():
            verdicts[cluster] = tuple(
                int(scores.graph.lineage[t]) for t in (reading.term, reading.second) if t is not None
            )
        return verdicts

    def refine(self, scores: Scores, verdicts: Verdicts) -> list[Call]:
        """Only where the two agree on the kind of cell and differ on the term."""
        queries, scopes = self._queries, {}
        for n in set(queries.askable) - self._settled:
            ours, theirs = self._labels[n].term, queries.graph_calls[n].term
            if ours is not None and theirs is not None and ours != theirs:
                lineages = (verdicts[n][0], int(scores.graph.lineage[theirs]), ours, theirs)
                scopes[n] = next(
                    t for t in lineages if queries.ontology.is_a(ours, t) and queries.ontology.is_a(theirs, t)
                )
        for cluster, answer in queries.ask(*self._refinement(dict(sorted(scopes.items())))).items():
            earlier = self._labels[cluster]
            reading = queries.within(
                queries.read(cluster, answer), scopes[cluster], fallback=earlier.term or 0
            )
            self._revise(cluster, replace(reading, second=earlier.second))
        return queries.calls(self._labels)

    def rounds(self, candidates: Candidates) -> list[tuple[Task, dict[int, str]]]:
        """The longest that the rounds would be, for an estimate: no cluster is asked about more than twice."""
        disputed = {
            n: self._candidates(n, ModelLabel(None)) + candidates[n][:1] for n in self._queries.askable
        }
        return [self._proposal(), self._arbitration(disputed)]

    def _revise(self, cluster: int, reading: ModelLabel) -> None:
        self._labels[cluster] = replace(reading, notes=self._labels[cluster].notes + reading.notes)

    def _candidates(self, cluster: int, reading: ModelLabel) -> list[int]:
        scores, call = self._queries.scores, self._queries.graph_calls[cluster]
        favoured = [call.term, call.second, *self._likeliest(cluster)]
        theirs = list(dict.fromkeys(t for t in favoured if t is not None))[
            : scores.observed.options.n_candidates
        ]
        ours = [t for t in (reading.term, reading.second, reading.alternative) if t is not None]
        # Alphabetical, so that the order does not say whose reading is whose.
        return sorted({*ours, *theirs}, key=self._queries.ontology.names.__getitem__)

    def _likeliest(self, cluster: int) -> list[int]:
        scores = self._queries.scores
        belief = scores.belief[cluster]
        return list(
            scores.terms[cluster][np.argsort(-belief, kind="stable")[: (belief > 0.03).sum()]].tolist()
        )

    def _disputed(self, cluster: int) -> bool:
        reading, call = self._labels[cluster], self._queries.graph_calls[cluster]
        if call.term is None:
            return False
        if reading.term is None or not self._same_kind(reading.term, call.term):
            return True
        if reading.second is None or call.second is None:
            return reading.second != call.second
        return not self._same_kind(reading.second, call.second)

    def _same_kind(self, a: int, b: int) -> bool:
        lineage = self._queries.scores.graph.lineage
        return bool(lineage[a] == lineage[b]) or self._queries.ontology.compatible(a, b)

    def _task(self, name: str, job: str, *extra: str, evidence: bool) -> Task:
        text = prompts.instructions(job, self._llm, evidence=evidence, mixtures="second" in extra)
        labels = {n: reading.term for n, reading in self._labels.items() if reading.term is not None}
        return self._queries.task(
            name,
            text,
            *extra,
            per_request=PER_REQUEST,
            others=lambda asked: self._describe.others(asked, labels),
        )

    def _proposal(self) -> tuple[Task, dict[int, str]]:
        task = self._task("propose", prompts.LABEL, "lineage", "alternative", "second", evidence=False)
        return task, {n: self._describe.markers(n) for n in self._queries.askable}

    def _arbitration(self, disputed: dict[int, list[int]]) -> tuple[Task, dict[int, str]]:
        task = self._task("arbitrate", prompts.SETTLE, "lineage", "second", evidence=True)
        return task, {
            n: self._item(n, "Readings:", terms, coexpression=True) for n, terms in disputed.items()
        }

    def _refinement(self, scopes: dict[int, int]) -> tuple[Task, dict[int, str]]:
        ontology, items = self._queries.ontology, {}
        for n, scope in scopes.items():
            terms = [self._labels[n].term, self._queries.graph_calls[n].term, *self._likeliest(n)]
            inside = list(dict.fromkeys(t for t in terms if t is not None and ontology.is_a(t, scope)))[
                :LEVELS_SHOWN
            ]
            heading = f"Major type: {self._describe.term(scope)}"
            items[n] = self._item(
                n, heading, sorted(inside, key=ontology.names.__getitem__), coexpression=False
            )
        return self._task("refine", prompts.CHOOSE_LEVEL, evidence=True), items

    def _item(self, cluster: int, heading: str, terms: list[int], *, coexpression: bool) -> str:
        notes = [
            self._describe.candidate(cluster, term, coexpression=coexpression, with_usage=True)
            for term in terms
        ]
        return "\n".join(
            [self._describe.markers(cluster, MARKERS_REPEATED), heading, *notes, *self._mixture_note(cluster)]
        )

    def _mixture_note(self, cluster: int) -> list[str]:
        call = self._queries.graph_calls[cluster]
        if call.second is None or call.second_share is None:
            return []
        return [f"Cell by cell, {call.reason}: {self._queries.ontology.names[call.second]}."]
