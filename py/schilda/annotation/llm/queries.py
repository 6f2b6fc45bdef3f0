"""What both methods share: asking about clusters, keeping track of failures, and turning labels into calls."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from schilda.annotation.decide.calibration import confidence, has_signal
from schilda.annotation.decide.calls import Call, decide
from schilda.annotation.decide.choice import status_of
from schilda.annotation.decide.graph_decider import GraphDecider
from schilda.annotation.decide.scores import Scores
from schilda.annotation.llm import replies
from schilda.annotation.llm.descriptions import Descriptions, neutral_id
from schilda.annotation.llm.replies import ModelLabel
from schilda.llm.client import Client, Failure, Task
from schilda.llm.settings import LLM

# The share of the graph's doubt that is removed by a model which, unprompted, read the cluster alike.
AGREEING = 0.15
# The same for a model which overrules the graph, if it agrees with the graph everywhere else.
OVERRULING = 0.55


class ModelQueries:
    def __init__(self, scores: Scores, llm: LLM, client: Client) -> None:
        self.scores, self.llm, self.client = scores, llm, client
        self.ontology = scores.graph.cell_types
        self.describe = Descriptions(scores, llm.context)
        self.graph_calls = decide(scores, GraphDecider())
        self.failures: dict[int, str] = {}
        # What the model said before it saw any of the graph's evidence.
        self.unprompted: dict[int, int] = {}

    @property
    def askable(self) -> list[int]:
        """The clusters that can still be asked about."""
        return [n for n, genes in enumerate(self.describe.genes) if genes and n not in self.failures]

    def task(
        self,
        name: str,
        instructions: str,
        *extra: str,
        per_request: int,
        others: Callable[[list[str]], str] = lambda _: "",
    ) -> Task:
        """A task whose answers are labels, with `extra` text fields."""
        return Task(
            name=name,
            instructions=instructions,
            preamble=lambda asked: f"{self.describe.sample()}\n\n{others(asked)}".strip(),
            fields=replies.label_fields(*extra, explained=self.llm.explanations),
            per_request=self.llm.per_request or per_request,
            tokens_per_item=(110 if self.llm.explanations else 30) + 10 * len(extra),
            check=lambda _, answer: replies.complaint(answer, self.ontology),
        )

    def ask(
        self, task: Task, items: Mapping[int, str], seconds: Mapping[int, str] | None = None
    ) -> dict[Any, Any]:
        """Answers by cluster. Those about the `seconds` of mixtures come under `(cluster, "second")`."""
        keys: dict[str, Any] = {neutral_id(n): n for n in items} | {
            f"{neutral_id(n)}b": (n, "second") for n in seconds or {}
        }
        texts = dict(zip(keys, [*items.values(), *(seconds or {}).values()], strict=True))
        answers = {}
        for name, outcome in (self.client.ask(task, texts) if texts else {}).items():
            if isinstance(outcome, Failure):
                self.failures[int(name.strip("Cb")) - 1] = outcome.cause
            else:
                answers[keys[name]] = outcome.value
        return answers

    def read(self, cluster: int, answer: Any) -> ModelLabel:
        return replies.read(answer, self.describe.genes[cluster], self.ontology)

    def within(self, reading: ModelLabel, lineage: int, fallback: int) -> ModelLabel:
        """Catch a subtype that lies outside the lineage that was settled."""
        if reading.term is not None and self.ontology.is_a(reading.term, lineage):
            return reading
        named = "no subtype" if reading.term is None else self.ontology.names[reading.term]
        note = f"The model went on to name {named}, which is no {self.ontology.names[lineage]}; not taken."
        return ModelLabel(fallback, notes=(*reading.notes, note))

    def calls(self, readings: Mapping[int, ModelLabel]) -> list[Call]:
        terms = np.full(len(self.graph_calls), -1)
        for cluster, reading in readings.items():
            terms[cluster] = -1 if reading.term is None else reading.term
        lineages = np.where(terms >= 0, self.scores.graph.lineage[terms], -1)
        sure = self._confidence(terms)
        lineage_sure = np.maximum(self._confidence(lineages), sure)
        calls = list(self.graph_calls)
        for n, reading in readings.items():
            call = Call("unknown", reason="the model found no cell type in its markers")
            if reading.term is not None:
                status = status_of(sure[n], reading.second is not None)
                call = Call(
                    status,
                    reading.term,
                    int(lineages[n]),
                    float(sure[n]),
                    float(lineage_sure[n]),
                    reading.second,
                )
            calls[n] = replace(
                call,
                decided_by=self.llm.model,
                free_text=reading.free_text,
                reasoning=_reasoning_text(reading),
            )
        for n, cause in self.failures.items():
            calls[n] = replace(self.graph_calls[n], status="failed", reason=cause)
        return calls

    def _confidence(self, terms: np.ndarray) -> np.ndarray:
        """The graph's confidence in the model's term, raised by as much as the model has earned.

        A model that guesses agrees with the graph nowhere, and so adds nothing.
        """
        own = confidence(self.scores, terms) * np.where(has_signal(self.scores), 1, 0.5)
        agrees = np.zeros(len(terms), bool)
        for n, first in self.unprompted.items():
            theirs = self.graph_calls[n].term
            agrees[n] = theirs is not None and self.ontology.compatible(first, theirs)
        agreement = agrees.sum() / (len(self.unprompted) + 1)
        return own + (1 - own) * agreement * np.where(agrees, AGREEING, OVERRULING)


def _reasoning_text(reading: ModelLabel) -> str:
    cited = f"Cited: {', '.join(reading.cited)}." if reading.cited else ""
    return " ".join(filter(None, (reading.reasoning, cited, *reading.notes)))
