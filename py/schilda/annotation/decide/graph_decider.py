"""The three stages with the graph deciding."""

from dataclasses import replace

import numpy as np

from schilda.annotation.decide import mixtures
from schilda.annotation.decide.calls import Call, Candidates, Verdicts
from schilda.annotation.decide.scores import Evidence
from schilda.annotation.evidence.shortlist import pick
from schilda.annotation.weights import probability

CONFIDENT = 0.83
# How much a near miss is worth beside an exact hit. It pulls a label up where siblings tie.
NEAR_MISS = 1.0
NO_SIGNAL = "its markers fit no cell type better than random genes would"


class GraphDecider:
    def propose(self, evidence: Evidence) -> Candidates:
        """The lineages that the markers and the tissue favour."""
        worth = expected_worth(evidence, evidence.probabilities(evidence.marker_features))
        ranked = pick(evidence.lineages, np.argsort(-worth, axis=1, kind="stable")).tolist()
        return [
            list(dict.fromkeys(lineages))[: evidence.options.n_candidates] if signal else []
            for lineages, signal in zip(ranked, evidence.has_signal, strict=True)
        ]

    def arbitrate(self, evidence: Evidence, candidates: Candidates) -> Verdicts:
        """The best of them once pathways and co-expression have spoken, or two where both are present."""
        proposed = np.full((len(candidates), evidence.options.n_candidates), -1)
        for slots, lineages in zip(proposed, candidates, strict=True):
            slots[: len(lineages)] = lineages
        allowed = (evidence.lineages[:, :, None] == proposed[:, None, :]).any(axis=2)
        winners = evidence.graph.lineage[_best(evidence, evidence.belief, allowed)]
        verdicts: Verdicts = [(winner,) for winner in winners.tolist()]
        for row, pair in (_mixed_by_markers(evidence) | _mixed_by_cells(evidence)).items():
            verdicts[row] = pair
        return [verdict if lineages else () for verdict, lineages in zip(verdicts, candidates, strict=True)]

    def refine(self, evidence: Evidence, verdicts: Verdicts) -> list[Call]:
        calls = calls_for(evidence, *self.terms(evidence, verdicts))
        return [replace(call, reason=_reason(evidence, row, call)) for row, call in enumerate(calls)]

    def terms(self, evidence: Evidence, verdicts: Verdicts) -> tuple[np.ndarray, np.ndarray]:
        """The best term at or below each winner. A mixture's components are refined each on its own genes."""
        first, second = (np.array([v[part] if len(v) > part else -1 for v in verdicts]) for part in (0, 1))
        terms, seconds = _within(evidence, first), second.copy()
        if len(mixed := np.flatnonzero(second >= 0)):
            lead = mixtures.claims(evidence, first) - mixtures.claims(evidence, second)
            terms[mixed] = _within(evidence.part(mixed, lead[mixed] >= 0), first[mixed])
            seconds[mixed] = _within(evidence.part(mixed, lead[mixed] <= 0), second[mixed])
        return terms, seconds


def expected_worth(evidence: Evidence, probabilities: np.ndarray) -> np.ndarray:
    """What naming each candidate is worth: its probability, and its expected similarity to the expert's label."""
    return probabilities + NEAR_MISS * np.einsum("nk,nkj->nj", probabilities, evidence.similarity)


def calls_for(evidence: Evidence, terms: np.ndarray, seconds: np.ndarray) -> list[Call]:
    lineages = np.where(terms >= 0, evidence.graph.lineage[terms], -1)
    confidences = evidence.confidence(terms)
    lineage_confidences = np.maximum(evidence.confidence(lineages), confidences)
    rows = zip(
        *(each.tolist() for each in (terms, lineages, confidences, lineage_confidences, seconds)), strict=True
    )
    return [
        Call(status_of(sure, other >= 0), term, lineage, sure, lineage_sure, other if other >= 0 else None)
        if term >= 0
        else Call("unknown")
        for term, lineage, sure, lineage_sure, other in rows
    ]


def status_of(confidence: float, mixed: bool) -> str:
    return "mixed" if mixed else "confident" if round(confidence, 3) >= CONFIDENT else "uncertain"


def _mixed_by_markers(evidence: Evidence) -> dict[int, tuple[int, ...]]:
    pairs = mixtures.best_pairs(evidence)
    if not len(pairs.rows):
        return {}
    both = evidence.graph.lineage[np.column_stack([pairs.first, pairs.second])]
    mixed = (probability(evidence.weights.mixture, pairs.features) >= 0.5) & (both[:, 0] != both[:, 1])
    mixed &= evidence.expresses(pairs.first, pairs.rows) & evidence.expresses(pairs.second, pairs.rows)
    return dict(zip(pairs.rows[mixed].tolist(), map(tuple, both[mixed].tolist()), strict=True))


def _mixed_by_cells(evidence: Evidence) -> dict[int, tuple[int, ...]]:
    census = evidence.census
    rows = np.flatnonzero(census.second >= 0).tolist()
    return {row: (int(census.first[row]), int(census.second[row])) for row in rows}


def _reason(evidence: Evidence, row: int, call: Call) -> str:
    clusters, census = evidence.clusters, evidence.census
    if call.term is None:
        state = clusters.states[row]
        return clusters.reasons[row] or (
            f"its markers show a state ({state}) and no type" if state else NO_SIGNAL
        )
    if census.second[row] >= 0:
        return f"about {census.second_share[row]:.0%} of its cells are of the second type"
    return ""


def _best(evidence: Evidence, probabilities: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    return evidence.best(np.where(allowed, expected_worth(evidence, probabilities), -1))


def _within(evidence: Evidence, lineages: np.ndarray) -> np.ndarray:
    features = evidence.marker_features | evidence.network_features
    del features["coexpression"]
    allowed = evidence.is_under(lineages) & evidence.has_signal[:, None]
    return np.where(allowed.any(axis=1), _best(evidence, evidence.probabilities(features), allowed), lineages)
