"""One run with one model or several, or its estimate."""

import logging
import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from schilda.annotation.decide.calls import Call, decide
from schilda.annotation.decide.scores import Scores
from schilda.annotation.llm.default import JointDecider
from schilda.annotation.llm.descriptions import Descriptions
from schilda.annotation.llm.graph_view import GraphView
from schilda.annotation.llm.paper import PaperDecider
from schilda.annotation.llm.queries import Model
from schilda.annotation.llm.trust import LEAST_TRUST, trust_in
from schilda.annotation.llm.weights import fitted_for_models
from schilda.errors import RequestsFailed, listed
from schilda.llm.client import Client, Estimate
from schilda.llm.settings import LLM

logger = logging.getLogger(__name__)

_METHOD = ("method", "context", "wording", "mixture_hint", "explanations")
_TOTALS = ("requests", "cache_hits", "batch_replies", "input_tokens", "output_tokens")


def decide_with_models(scores: Scores, llms: Sequence[LLM]) -> tuple[list[Call], dict[str, Any]]:
    """The calls, and the record of what was asked. A dry run gives the graph's calls and an estimate."""
    view = GraphView(scores)
    models, decider = set_up(view, llms)
    method = {name: getattr(llms[0], name) for name in _METHOD}
    if llms[0].dry_run:
        estimate = sum((q.model.client.estimate(q.task, q.texts) for q in decider.rounds()), Estimate())
        return view.calls, {
            "model": ", ".join(llm.model for llm in llms),
            **method,
            "estimate": asdict(estimate),
        }
    calls = decide(scores, decider)
    for model in models:
        model.client.finish()
        _warn_of_failures(model, calls, scores.clusters.names)
    return calls, _record(view, models) | method


def set_up(view: GraphView, llms: Sequence[LLM]) -> tuple[list[Model], JointDecider | PaperDecider]:
    describe, clients = Descriptions(view), Client.for_all(llms)
    models = [Model(name, client, view, describe) for name, client in zip(_names(llms), clients, strict=True)]
    is_paper = llms[0].method == "paper"
    return models, PaperDecider(view, describe, models[0]) if is_paper else JointDecider(
        view, describe, models
    )


def _names(llms: Sequence[LLM]) -> list[str]:
    """Two servers may call their models alike."""
    counts = Counter(llm.model for llm in llms)
    return [llm.model if counts[llm.model] == 1 else f"{llm.model} ({at})" for at, llm in enumerate(llms, 1)]


def _warn_of_failures(model: Model, calls: list[Call], names: list[str]) -> None:
    if not (failures := model.opinion.failures):
        return
    outcome = "keep the graph's labels and have the status failed"
    if any(calls[n].status != "failed" for n in failures):
        outcome = "were decided without it"
    warnings.warn(
        f"The model {model.opinion.model!r} gave no answer for {len(failures)} of {len(calls)} clusters "
        f"({listed([names[n] for n in sorted(failures)], 5)}), which {outcome}. {failures[min(failures)]}",
        RequestsFailed,
        stacklevel=5,
    )


def _record(view: GraphView, models: Sequence[Model]) -> dict[str, Any]:
    """The totals and every exchange, and under `models` each one's settings, usage, trust and answers."""
    records, exchanges = [], []
    for model in models:
        name, record = model.opinion.model, model.client.record()
        trust = trust_in(view, model.opinion, fitted_for_models())
        if model.llm.method == "default" and model.opinion.last and trust < LEAST_TRUST:
            logger.warning(
                "%r erred too often on lists and clusters whose type is known, so it has no vote.", name
            )
        exchanges += [{"model": name, **exchange} for exchange in record.pop("exchanges")]
        answers = model.opinion.record(view.scores.clusters.names, view.ontology)
        records.append((record, {"trust": round(trust, 3), **answers}))
    usages = [usage for usage, _ in records]
    costs = [usage["cost"] for usage in usages]
    totals = {
        "model": ", ".join(usage["model"] for usage in usages),
        **{name: sum(usage[name] for usage in usages) for name in _TOTALS},
        "cost": None if None in costs else sum(costs),
        "stopped": next((usage["stopped"] for usage in usages if usage["stopped"]), None),
    }
    alone = usages[0] if len(usages) == 1 else {}
    return (
        alone | totals | {"models": [usage | answers for usage, answers in records], "exchanges": exchanges}
    )
