"""One run with a model, or its estimate."""

import warnings
from dataclasses import asdict
from functools import reduce
from operator import add
from typing import Any

from schilda.annotation.decide.calls import Call, decide
from schilda.annotation.decide.graph_decider import GraphDecider
from schilda.annotation.decide.scores import Scores
from schilda.annotation.llm.briefing import neutral_id
from schilda.annotation.llm.consultation import Consultation
from schilda.annotation.llm.default import JointDecider
from schilda.annotation.llm.paper import PaperDecider
from schilda.errors import RequestsFailed, listed
from schilda.llm.client import Client
from schilda.llm.settings import LLM

_METHOD = ("method", "context", "wording", "mixture_hint", "explanations")


def decide_with_model(scores: Scores, llm: LLM) -> tuple[list[Call], dict[str, Any]]:
    """The calls, and the record of what was asked. A dry run gives the graph's calls and an estimate."""
    client = Client(llm)
    talk = Consultation(scores, llm, client)
    decider = PaperDecider(talk) if llm.method == "paper" else JointDecider(talk)
    method = {name: getattr(llm, name) for name in _METHOD}
    if llm.dry_run:
        rounds = decider.rounds(GraphDecider().propose(scores))
        estimates = (
            client.estimate(task, {neutral_id(n): text for n, text in items.items()})
            for task, items in rounds
        )
        return talk.graph_calls, {"model": llm.model, **method, "estimate": asdict(reduce(add, estimates))}
    calls = decide(scores, decider)
    client.finish()
    if talk.failures:
        names = [scores.clusters.names[n] for n in sorted(talk.failures)]
        warnings.warn(
            f"The model gave no answer for {len(names)} of {len(calls)} clusters ({listed(names, 5)}), which keep "
            f"the graph's labels and have the status failed. {talk.failures[min(talk.failures)]}",
            RequestsFailed,
            stacklevel=4,
        )
    return calls, client.record() | method
