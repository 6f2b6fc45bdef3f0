"""The method of the scHilda paper: the model proposes, arbitrates and refines every cluster, and its word is final."""

from dataclasses import replace
from typing import Any

import numpy as np

from schilda.annotation.decide.calls import Call, Candidates, Verdicts
from schilda.annotation.decide.graph_decider import GraphDecider
from schilda.annotation.decide.scores import Scores
from schilda.annotation.evidence.pathways import pathway_hits
from schilda.annotation.llm import prompts, replies
from schilda.annotation.llm.consensus import Consensus
from schilda.annotation.llm.descriptions import Descriptions, neutral_id
from schilda.annotation.llm.graph_view import GraphView
from schilda.annotation.llm.queries import BARE_TOKENS, Model, Query, ask
from schilda.annotation.llm.replies import ModelLabel
from schilda.annotation.llm.weights import fitted_for_models
from schilda.llm.client import Failure

PER_REQUEST = 4
SUBTYPES_SHOWN = 8


class PaperDecider:
    def __init__(self, view: GraphView, describe: Descriptions, model: Model) -> None:
        self._view, self._describe, self._model = view, describe, model
        self._llm, self._opinion, self._ontology = model.llm, model.opinion, view.ontology
        self._pathway_hits = pathway_hits(view.scores.observed)

    def propose(self, scores: Scores) -> Candidates:
        candidates: Candidates = [[] for _ in range(len(scores.clusters))]
        for n, answer in ask([self._proposal()])[0].items():
            candidates[n] = replies.proposed_terms(answer, self._ontology)[
                : scores.observed.options.n_candidates
            ]
            self._opinion.first[n] = ModelLabel(next(iter(candidates[n]), None))
            self._opinion.last[n] = ModelLabel(None)
        return candidates

    def arbitrate(self, scores: Scores, candidates: Candidates) -> Verdicts:
        verdicts: Verdicts = [()] * len(candidates)
        for n, answer in ask([self._arbitration(candidates)])[0].items():
            label = self._opinion.last[n] = self._read(n, answer)
            verdicts[n] = tuple(term for term in (label.term, label.second) if term is not None)
        return verdicts

    def refine(self, scores: Scores, verdicts: Verdicts) -> list[Call]:
        opinion, answers = self._opinion, ask([self._refinement(verdicts)])[0]
        for n in (n for n in self._model.askable if verdicts[n]):
            label = self._within(n, answers[n], verdicts[n][0])
            second, outcome = ModelLabel(None), answers.get(_second_id(n))
            if isinstance(outcome, Failure):
                opinion.fail(n, outcome.cause)
                continue
            if outcome:
                second = self._within(n, outcome.value, verdicts[n][1])
            opinion.last[n] = replace(
                label, second=second.term, notes=opinion.last[n].notes + label.notes + second.notes
            )
        terms, seconds = zip(*map(self._taken, range(len(verdicts))), strict=True)
        return Consensus(self._view, [opinion], fitted_for_models()).calls_for(terms, seconds)

    def rounds(self) -> list[Query]:
        """The three rounds as they would be with the graph's candidates, for an estimate."""
        candidates = GraphDecider().propose(self._view.scores)
        verdicts: Verdicts = [tuple(lineages[:1]) for lineages in candidates]
        return [self._proposal(), self._arbitration(candidates), self._refinement(verdicts)]

    def _taken(self, cluster: int) -> tuple[int | None, int | None]:
        """The model's label and second type, but no tumour where the user named none."""
        label, possible = self._opinion.last.get(cluster), self._view.possible
        if label is None or (label.term is not None and not possible[label.term]):
            return self._view.calls[cluster].term, self._view.calls[cluster].second
        return label.term, label.second if label.second is not None and possible[label.second] else None

    def _read(self, cluster: int, answer: Any) -> ModelLabel:
        return replies.read(answer, self._describe.genes[cluster], self._ontology)

    def _within(self, cluster: int, answer: Any, lineage: int) -> ModelLabel:
        """Catch a subtype that lies outside the lineage that was settled."""
        label, names = self._read(cluster, answer), self._ontology.names
        if label.term is not None and self._ontology.is_a(label.term, lineage):
            return label
        named = "no subtype" if label.term is None else names[label.term]
        note = f"The model went on to name {named}, which is no {names[lineage]}; not taken."
        return ModelLabel(lineage, notes=(*label.notes, note))

    def _proposal(self) -> Query:
        count = self._view.scores.observed.options.n_candidates
        job = prompts.PROPOSE.format(count=count)
        hint = " A cluster may hold two cell types: then list both." if self._llm.mixture_hint else ""
        text = prompts.instructions(job + hint, self._llm, evidence=False, mixtures=False, explained=False)
        task = replace(
            self._model.task("propose", text, per_request=PER_REQUEST),
            fields=replies.Proposals,
            tokens_per_item=BARE_TOKENS * count,
            check=lambda _, answer: replies.proposal_complaint(answer, self._ontology),
        )
        return Query(self._model, task, {n: self._describe.markers(n) for n in self._model.askable})

    def _arbitration(self, candidates: Candidates) -> Query:
        text = prompts.instructions(prompts.ARBITRATE, self._llm, evidence=True, mixtures=True)
        items = {
            n: self._item(n, "Candidates:", candidates[n], coexpression=True)
            for n in self._model.askable
            if candidates[n]
        }
        return Query(
            self._model, self._model.task("arbitrate", text, "second", per_request=PER_REQUEST), items
        )

    def _refinement(self, verdicts: Verdicts) -> Query:
        text = prompts.instructions(prompts.REFINE, self._llm, evidence=True, mixtures=False)
        firsts, seconds = (
            {n: self._subgraph(n, verdicts[n], part) for n in self._model.askable if len(verdicts[n]) > part}
            for part in (0, 1)
        )
        task = self._model.task("refine", text, per_request=PER_REQUEST)
        return Query(self._model, task, firsts, {_second_id(n): text for n, text in seconds.items()})

    def _subgraph(self, cluster: int, verdict: tuple[int, ...], part: int) -> str:
        scores, lineage = self._view.scores, verdict[part]
        below = self._ontology.descendants(lineage)
        links = (self._pathway_hits[[cluster]] @ scores.graph.has_activity_in).toarray()[0]
        links /= links.max() + 1
        if "markers" not in scores.observed.options.without:
            links[scores.terms[cluster]] += scores.all_features["match"][cluster]
        subtypes = [
            t for t in below[np.argsort(-links[below], kind="stable")] if links[t] > 0 and t != lineage
        ]
        heading = f"Major type: {self._describe.term(lineage)}"
        if len(verdict) == 2:
            heading += f", in a mixture with {self._ontology.names[verdict[1 - part]]}"
        return self._item(cluster, heading, subtypes[:SUBTYPES_SHOWN], coexpression=False)

    def _item(self, cluster: int, heading: str, terms: list[int], *, coexpression: bool) -> str:
        notes = [self._describe.candidate(cluster, term, coexpression=coexpression) for term in terms]
        return "\n".join([self._describe.markers(cluster), heading, *notes])


def _second_id(cluster: int) -> str:
    return f"{neutral_id(cluster)}b"
