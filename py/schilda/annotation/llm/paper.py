"""The method of the scHilda paper: the model proposes, arbitrates and refines every cluster."""

from dataclasses import replace

import numpy as np

from schilda.annotation.decide.calls import Call, Candidates, Verdicts
from schilda.annotation.decide.scores import Scores
from schilda.annotation.evidence.pathways import pathway_hits
from schilda.annotation.llm import prompts, replies
from schilda.annotation.llm.queries import ModelQueries
from schilda.annotation.llm.replies import ModelLabel
from schilda.llm.client import Task

PER_REQUEST = 4
SUBTYPES_SHOWN = 8


class PaperDecider:
    def __init__(self, queries: ModelQueries) -> None:
        self._pathway_hits = pathway_hits(queries.scores.observed)
        self._queries, self._describe, self._llm = queries, queries.describe, queries.llm
        self._arbitrated: dict[int, ModelLabel] = {}

    def propose(self, scores: Scores) -> Candidates:
        candidates: Candidates = [[] for _ in range(len(scores.clusters))]
        for cluster, answer in self._queries.ask(*self._proposal()).items():
            candidates[cluster] = replies.proposed_terms(answer, self._queries.ontology)[
                : scores.observed.options.n_candidates
            ]
            self._arbitrated[cluster] = ModelLabel(None)
            if candidates[cluster]:
                self._queries.unprompted[cluster] = candidates[cluster][0]
        return candidates

    def arbitrate(self, scores: Scores, candidates: Candidates) -> Verdicts:
        verdicts: Verdicts = [()] * len(candidates)
        for cluster, answer in self._queries.ask(*self._arbitration(candidates)).items():
            reading = self._arbitrated[cluster] = self._queries.read(cluster, answer)
            verdicts[cluster] = tuple(term for term in (reading.term, reading.second) if term is not None)
        return verdicts

    def refine(self, scores: Scores, verdicts: Verdicts) -> list[Call]:
        queries, readings = self._queries, dict(self._arbitrated)
        answers = queries.ask(*self._refinement(verdicts))
        for cluster in (n for n in queries.askable if verdicts[n]):
            first, *second = (
                queries.within(queries.read(cluster, answers[key]), lineage, fallback=lineage)
                for key, lineage in zip((cluster, (cluster, "second")), verdicts[cluster], strict=False)
            )
            notes = readings[cluster].notes + first.notes + (second[0].notes if second else ())
            readings[cluster] = replace(first, second=second[0].term if second else None, notes=notes)
        return queries.calls(readings)

    def rounds(self, candidates: Candidates) -> list[tuple[Task, dict[int, str]]]:
        """The three rounds as they would be with these candidates, for an estimate."""
        verdicts: Verdicts = [tuple(lineages[:1]) for lineages in candidates]
        return [self._proposal(), self._arbitration(candidates), self._refinement(verdicts)[:2]]

    def _proposal(self) -> tuple[Task, dict[int, str]]:
        count = self._queries.scores.observed.options.n_candidates
        job = prompts.PROPOSE.format(count=count)
        hint = " A cluster may hold two cell types: then list both." if self._llm.mixture_hint else ""
        text = prompts.instructions(job + hint, self._llm, evidence=False, mixtures=False, explained=False)
        task = replace(
            self._queries.task("propose", text, per_request=PER_REQUEST),
            fields=replies.Proposals,
            tokens_per_item=30 * count,
            check=lambda _, answer: replies.proposal_complaint(answer, self._queries.ontology),
        )
        return task, {n: self._describe.markers(n) for n in self._queries.askable}

    def _arbitration(self, candidates: Candidates) -> tuple[Task, dict[int, str]]:
        text = prompts.instructions(prompts.ARBITRATE, self._llm, evidence=True, mixtures=True)
        items = {
            n: self._item(n, "Candidates:", candidates[n], coexpression=True)
            for n in self._queries.askable
            if candidates[n]
        }
        return self._queries.task("arbitrate", text, "second", per_request=PER_REQUEST), items

    def _refinement(self, verdicts: Verdicts) -> tuple[Task, dict[int, str], dict[int, str]]:
        text = prompts.instructions(prompts.REFINE, self._llm, evidence=True, mixtures=False)
        firsts, seconds = (
            {
                n: self._subgraph(n, verdicts[n], part)
                for n in self._queries.askable
                if len(verdicts[n]) > part
            }
            for part in (0, 1)
        )
        return self._queries.task("refine", text, per_request=PER_REQUEST), firsts, seconds

    def _subgraph(self, cluster: int, verdict: tuple[int, ...], part: int) -> str:
        scores, lineage = self._queries.scores, verdict[part]
        below = self._queries.ontology.descendants(lineage)
        links = (self._pathway_hits[[cluster]] @ scores.graph.has_activity_in).toarray()[0]
        links /= links.max() + 1
        if "markers" not in scores.observed.options.without:
            links[scores.terms[cluster]] += scores.all_features["match"][cluster]
        subtypes = [
            t for t in below[np.argsort(-links[below], kind="stable")] if links[t] > 0 and t != lineage
        ]
        heading = f"Major type: {self._describe.term(lineage)}"
        if len(verdict) == 2:
            heading += f", in a mixture with {self._queries.ontology.names[verdict[1 - part]]}"
        return self._item(cluster, heading, subtypes[:SUBTYPES_SHOWN], coexpression=False)

    def _item(self, cluster: int, heading: str, terms: list[int], *, coexpression: bool) -> str:
        notes = [
            self._describe.candidate(cluster, term, coexpression=coexpression, with_usage=False)
            for term in terms
        ]
        return "\n".join([self._describe.markers(cluster), heading, *notes])
