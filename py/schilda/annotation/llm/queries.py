"""Asking models about clusters, and keeping each one's answers and failures."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from schilda.annotation.llm import replies
from schilda.annotation.llm.descriptions import Descriptions, neutral_id
from schilda.annotation.llm.graph_view import GraphView
from schilda.annotation.llm.opinions import Opinion
from schilda.llm.client import Client, Failure, Question, Task, ask_together

# Expected lengths of an answer: bare, explained, and of each further name in it.
BARE_TOKENS, EXPLAINED_TOKENS, NAME_TOKENS = 30, 110, 10


class Model:
    """One model's part in a run."""

    def __init__(self, name: str, client: Client, view: GraphView, describe: Descriptions) -> None:
        self.client, self.llm, self.opinion = client, client.llm, Opinion(name)
        self._ontology, self._describe = view.ontology, describe

    @property
    def askable(self) -> list[int]:
        """The clusters that can still be asked about."""
        return [n for n, genes in enumerate(self._describe.genes) if genes and n not in self.opinion.failures]

    def task(
        self,
        name: str,
        instructions: str,
        *extra: str,
        per_request: int,
        data_set: Callable[[list[str]], str] = lambda _: "",
    ) -> Task:
        """A task whose answers are labels, with `extra` text fields. `data_set` follows the species and tissue."""
        explained = self.llm.explanations
        return Task(
            name=name,
            instructions=instructions,
            preamble=lambda asked: f"{self._describe.sample(self.llm.context)}\n\n{data_set(asked)}".strip(),
            fields=replies.label_fields(*extra, explained=explained),
            per_request=per_request,
            tokens_per_item=(EXPLAINED_TOKENS if explained else BARE_TOKENS) + NAME_TOKENS * len(extra),
            check=lambda _, answer: replies.complaint(answer, self._ontology),
        )


@dataclass(frozen=True)
class Query:
    """`items` are texts by cluster, and `others` by their own ids, such as a mixture's second part."""

    model: Model
    task: Task
    items: Mapping[int, str]
    others: Mapping[str, str] = field(default_factory=dict)

    @property
    def texts(self) -> dict[str, str]:
        return {neutral_id(n): text for n, text in self.items.items()} | dict(self.others)


def ask(queries: Sequence[Query]) -> list[dict[Any, Any]]:
    """Each query's answers by cluster, and its others' answers or failures by id. A cluster's failure is noted."""
    results = ask_together([Question(query.model.client, query.task, query.texts) for query in queries])
    answers = []
    for query, outcomes in zip(queries, results, strict=True):
        found: dict[Any, Any] = {name: outcomes[name] for name in query.others}
        for n in query.items:
            if isinstance(outcome := outcomes[neutral_id(n)], Failure):
                query.model.opinion.fail(n, outcome.cause)
            else:
                found[n] = outcome.value
        answers.append(found)
    return answers
