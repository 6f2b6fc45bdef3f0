"""One run with a model, or its estimate."""

import warnings
from dataclasses import asdict
from functools import reduce
from operator import add
from typing import Any

from schilda.annotation.decide.calls import Call, decide
from schilda.annotation.decide.graph_decider import GraphDecider
from schilda.annotation.decide.scores import Scores
from schilda.annotation.llm.default import JointDecider
from schilda.annotation.llm.descriptions import neutral_id
from schilda.annotation.llm.paper import PaperDecider
from schilda.annotation.llm.queries import ModelQueries
from schilda.errors import RequestsFailed, listed
from schilda.llm.client import Client
from schilda.llm.settings import LLM

_METHOD = ("method", "context", "wording", "mixture_hint", "explanations")


def decide_with_model(scores: Scores, llm: LLM) -> tuple[list[Call], dict[str, Any]]:
    """The calls, and the record of what was asked. A dry run gives the graph's calls and an estimate."""
    client = Client(llm)
    queries = ModelQueries(scores, llm, client)
    decider = PaperDecider(queries) if llm.method == "paper" else JointDecider(queries)
    method = {name: getattr(llm, name) for name in _METHOD}
    if llm.dry_run:
        rounds = decider.rounds(GraphDecider().propose(scores))
        estimates = (
            client.estimate(task, {neutral_id(n): text for n, text in items.items()})
            for task, items in rounds
        )
        return queries.graph_calls, {"model": llm.model, **method, "estimate": asdict(reduce(add, estimates))}
    calls = decide(scores, decider)
    client.finish()
    if queries.failures:
        names = [scores.clusters.names[n] for n in sorted(queries.failures)]
        warnings.warn(
            f"The model gave no answer for {len(names)} of {len(calls)} clusters ({listed(names, 5)}), which keep "
            f"the graph's labels and have the status failed. {queries.failures[min(queries.failures)]}",
            RequestsFailed,
            stacklevel=4,
        )
    return calls, client.record() | method
