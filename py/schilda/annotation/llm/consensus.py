"""One label for each cluster, from the graph's and the models', each counted as far as it is trusted.

For the labels t on offer, with the features f below and their fitted weights,

    label = the t with the highest sum over k of choice[k] * f[k](t)
    logit(confidence) = logit(the graph's confidence in it) + trust * sum over k of confidence[k] * g[k](label)

where trust is the best model's. So models that have earned none leave the graph's table as it is.
"""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import expit, logit

from schilda.annotation.cells.states import LOW_QUALITY
from schilda.annotation.decide.calibration import LEAST_PROBABILITY
from schilda.annotation.decide.calls import Call
from schilda.annotation.decide.choice import CONFIDENT, status_of
from schilda.annotation.decide.weights import score
from schilda.annotation.llm.graph_view import GraphView
from schilda.annotation.llm.opinions import Opinion
from schilda.annotation.llm.replies import ModelLabel
from schilda.annotation.llm.trust import LEAST_TRUST, trust_in
from schilda.annotation.llm.weights import ModelWeights
from schilda.result.labels import DOUBLET
from schilda.result.result import UNKNOWN

Features = dict[str, np.ndarray]

# A subtype that only models see is never confident, however sure its lineage is.
SUBTYPE_CEILING = CONFIDENT - 0.03
# Only a model that is seldom at fault may overrule a confident label, name what the graph cannot, or add or drop
# a mixture's second type.
DECISIVE_TRUST = 0.93


@dataclass(frozen=True)
class Vote:
    """One trusted model's labels for one cluster."""

    trust: float
    first: ModelLabel
    last: ModelLabel


class Consensus:
    def __init__(self, view: GraphView, opinions: Sequence[Opinion], weights: ModelWeights) -> None:
        self._view, self._opinions, self._weights = view, opinions, weights
        self.trusts = [trust_in(view, opinion, weights) for opinion in opinions]
        self._votes = [
            [
                Vote(trust, opinion.first[n], opinion.last[n])
                for opinion, trust in zip(opinions, self.trusts, strict=True)
                if trust >= LEAST_TRUST and n in opinion.last
            ]
            for n in range(len(view.calls))
        ]

    def offers(self) -> list[tuple[list[int], Features]]:
        """For each cluster, the labels that may be taken, and their features."""
        terms = [self._on_offer(n) for n in range(len(self._votes))]
        return [
            (each, self._choice_features(n, each, np.array(sure)))
            for n, (each, sure) in enumerate(zip(terms, self._view.confidences(terms), strict=True))
        ]

    def chosen(self) -> list[int | None]:
        return [
            terms[int(np.argmax(score(self._weights.choice, features)))] if terms else None
            for terms, features in self.offers()
        ]

    def calls(self) -> list[Call]:
        terms = self.chosen()
        return self.calls_for(terms, [self._second(n, term) for n, term in enumerate(terms)])

    def calls_for(self, terms: Sequence[int | None], seconds: Sequence[int | None]) -> list[Call]:
        """These labels with their confidence, and with what each model said."""
        view = self._view
        pairs = [[] if term is None else [term, view.lineage(term)] for term in terms]
        calls = []
        for n, (pair, second, sure) in enumerate(
            zip(pairs, seconds, self.graph_confidences(pairs), strict=True)
        ):
            call = view.calls[n]
            if pair:
                call = self._labelled(n, pair, second, sure)
            elif call.term is not None:
                call = Call("unknown", reason="the model found no cell type in its markers")
            calls.append(self._with_answers(n, call))
        return calls

    def graph_confidences(self, pairs: list[list[int]]) -> list[list[float]]:
        """In each cluster's term and its lineage. The graph's own label keeps the confidence that it was given."""
        return [
            [call.confidence, call.lineage_confidence] if pair and pair[0] == call.term else sure
            for pair, call, sure in zip(pairs, self._view.calls, self._view.confidences(pairs), strict=True)
        ]

    def confidence_features(self, cluster: int, term: int, sure: float) -> tuple[float, Features]:
        """The log-odds of the graph's confidence, and the features that are added to it."""
        votes = self._votes[cluster]
        own, trust = self._view.calls[cluster].term, max((vote.trust for vote in votes), default=0.0)
        first, last = (_share(votes, partial(self._fits, term, first=each)) for each in (True, False))
        doubt = max(float(_log_odds(CONFIDENT) - _log_odds(sure)), 0)
        overrules = own is None or not self._view.ontology.compatible(own, term)
        # Each is signed so that its weight cannot be negative: agreement never lowers confidence.
        features: dict[str, float] = {
            "first dissents": first - 1,
            "last dissents": last - 1,
            "agrees, by the graph's doubt": last * doubt,
            "overrules": -last * overrules,
        }
        return float(_log_odds(sure)), {name: np.array(trust * value) for name, value in features.items()}

    def _on_offer(self, cluster: int) -> list[int]:
        view, votes = self._view, self._votes[cluster]
        call = view.calls[cluster]
        if call.term is None and (
            self._is_junk(cluster) or not _is_decisive(votes, lambda v: v.last.term is not None)
        ):
            return []
        is_settled = call.status == "confident" and all(vote.trust < DECISIVE_TRUST for vote in votes)
        if call.term is not None and (is_settled or DOUBLET in call.states or not view.possible[call.term]):
            return [call.term]
        named = [label.term for vote in votes for label in (vote.last, vote.first) if label.term is not None]
        refused = [term for term in named if view.objection(cluster, term)]
        terms = [term for term in [*named, *map(view.lineage, refused)] if not view.objection(cluster, term)]
        if call.second is not None and view.has_cells:  # The label stays that of the larger part.
            terms = [term for term in terms if not view.same_kind(term, call.second)]
        return list(dict.fromkeys(terms if call.term is None else [call.term, *terms]))

    def _is_junk(self, cluster: int) -> bool:
        view = self._view
        return (
            LOW_QUALITY in view.calls[cluster].states or LOW_QUALITY in view.scores.clusters.states[cluster]
        )

    def _choice_features(self, cluster: int, terms: list[int], sure: np.ndarray) -> Features:
        votes = self._votes[cluster]
        odds = _log_odds(max((vote.trust for vote in votes), default=0.0))
        named = np.array([_share(votes, partial(_names, term)) for term in terms])
        fitting = np.array([_share(votes, partial(self._fits, term)) for term in terms])
        return {
            "graph's confidence": _log_odds(sure),
            "named": named,
            "named, by trust": named * odds,
            "fits what was named": fitting,
            "fits what was named, by trust": fitting * odds,
        }

    def _fits(self, term: int, vote: Vote, *, first: bool = False) -> bool:
        named = (vote.first if first else vote.last).term
        return named is not None and self._view.ontology.compatible(named, term)

    def _second(self, cluster: int, term: int | None) -> int | None:
        """Cells that were counted settle a mixture. Otherwise trusted models may add one, or drop the graph's."""
        view, votes = self._view, self._votes[cluster]
        call = view.calls[cluster]
        if term is None:
            return None
        is_counted = view.has_cells
        if call.second is not None and (
            is_counted or not _is_decisive(votes, lambda vote: vote.last.second is None)
        ):
            parts = [part for part in (call.second, call.term) if not view.same_kind(part, term)]
            return parts[0] if len(parts) == 1 or (is_counted and parts) else None
        named = Counter(vote.last.second for vote in votes if vote.last.second is not None)
        for second, _ in named.most_common(1):
            is_shown = view.has_marker_for(cluster, second) and not view.objection(cluster, second)
            is_agreed = _is_decisive(votes, lambda vote: view.same_kind(vote.last.second, second))  # noqa: B023
            if is_shown and is_agreed and not is_counted and not view.same_kind(second, term):
                return second
        return None

    def _labelled(self, cluster: int, pair: list[int], second: int | None, graphs: list[float]) -> Call:
        view, (term, lineage) = self._view, pair
        call = view.calls[cluster]
        if not self._votes[cluster] and (term, second) == (call.term, call.second):
            return call
        sure, lineage_sure = (self._confidence(cluster, *each) for each in zip(pair, graphs, strict=True))
        lineage_sure = max(lineage_sure, sure)
        if view.is_unsupported_subtype(cluster, term):
            sure = min(sure, SUBTYPE_CEILING)
        # The graph's reason is about its own label, or else about the mixture.
        is_alike = second == call.second and (term == call.term or second is not None)
        kept = call if is_alike else Call("", states=call.states)
        return replace(
            kept,
            status=status_of(sure, second is not None),
            term=term,
            lineage=lineage,
            confidence=sure,
            lineage_confidence=lineage_sure,
            second=second,
        )

    def _confidence(self, cluster: int, term: int, sure: float) -> float:
        own, features = self.confidence_features(cluster, term, sure)
        return float(expit(own + score(self._weights.confidence, features)))

    def _with_answers(self, cluster: int, call: Call) -> Call:
        view = self._view
        answers = {
            opinion.model: opinion.last[cluster] for opinion in self._opinions if cluster in opinion.last
        }
        failures = [opinion.failures[cluster] for opinion in self._opinions if cluster in opinion.failures]
        if not answers:
            return (
                replace(view.calls[cluster], status="failed", reason=failures[0])
                if failures
                else view.calls[cluster]
            )
        agreeing = {model: label for model, label in answers.items() if label.term == call.term}
        said = {"graph": view.calls[cluster].term} | {model: label.term for model, label in answers.items()}
        return replace(
            call,
            decided_by=", ".join(agreeing) or ("graph" if call.term == said["graph"] else ", ".join(answers)),
            free_text=next((label.free_text for label in agreeing.values() if label.free_text), ""),
            disagreement="; ".join(
                f"{who}: {self._name(term)}" for who, term in said.items() if term != call.term
            ),
            reasoning=self._reasoning(cluster, call, answers),
        )

    def _reasoning(self, cluster: int, call: Call, answers: Mapping[str, ModelLabel]) -> str:
        trusts = {opinion.model: trust for opinion, trust in zip(self._opinions, self.trusts, strict=True)}
        accounts = []
        for model, label in answers.items():
            parts = [
                label.reasoning,
                f"Cited: {', '.join(label.cited)}." if label.cited else "",
                *label.notes,
            ]
            if label.term != call.term:
                objection = label.term is not None and self._view.objection(cluster, label.term)
                doubt = "it earned too little trust" if trusts[model] < LEAST_TRUST else "it was outweighed"
                parts.append(f"Its answer, {self._name(label.term)}, was not taken: {objection or doubt}.")
            if text := " ".join(filter(None, parts)):
                accounts.append(text if len(self._opinions) == 1 else f"[{model}] {text}")
        return " ".join(accounts)

    def _name(self, term: int | None) -> str:
        return UNKNOWN if term is None else self._view.ontology.names[term]


def _names(term: int, vote: Vote) -> bool:
    return vote.last.term == term


def _share(votes: Sequence[Vote], holds: Callable[[Vote], bool]) -> float:
    """Of the votes, each weighted by the odds that its model's answer is sound."""
    odds = [vote.trust / (1 - vote.trust) for vote in votes]
    return sum(each for each, vote in zip(odds, votes, strict=True) if holds(vote)) / (sum(odds) or 1)


def _is_decisive(votes: Sequence[Vote], holds: Callable[[Vote], bool]) -> bool:
    return any(vote.trust >= DECISIVE_TRUST and holds(vote) for vote in votes) and _share(votes, holds) > 0.5


def _log_odds(probability: np.ndarray | float) -> np.ndarray:
    return np.asarray(logit(np.clip(probability, LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)))
