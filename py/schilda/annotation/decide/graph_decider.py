"""The three stages with the graph deciding."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from schilda.annotation.arrays import pick
from schilda.annotation.cells.cell_mixtures import CellMixtures, find_cell_mixtures
from schilda.annotation.decide import mixtures
from schilda.annotation.decide.calibration import confidence, has_signal
from schilda.annotation.decide.calls import Call, Candidates, Verdicts
from schilda.annotation.decide.scores import Scores
from schilda.annotation.decide.weights import probability
from schilda.annotation.evidence import Stage

PRESENT = 0.5
CONFIDENT = 0.83
# How much a near miss is worth beside an exact hit. It pulls a label up where siblings tie.
NEAR_MISS = 1.0
NO_SIGNAL = "its markers fit no cell type better than random genes would"


class GraphDecider:
    def propose(self, scores: Scores) -> Candidates:
        """The lineages that the markers and the tissue favour."""
        worth = expected_worth(scores, scores.probabilities(Stage.PROPOSE))
        ranked = pick(scores.lineages, np.argsort(-worth, axis=1, kind="stable")).tolist()
        return [
            list(dict.fromkeys(lineages))[: scores.observed.options.n_candidates] if signal else []
            for lineages, signal in zip(ranked, has_signal(scores), strict=True)
        ]

    def arbitrate(self, scores: Scores, candidates: Candidates) -> Verdicts:
        """The best of them once pathways and co-expression have spoken, or two where both are present."""
        proposed = np.full((len(candidates), scores.observed.options.n_candidates), -1)
        for slots, lineages in zip(proposed, candidates, strict=True):
            slots[: len(lineages)] = lineages
        allowed = (scores.lineages[:, :, None] == proposed[:, None, :]).any(axis=2)
        winners = scores.graph.lineage[_best(scores, scores.belief, allowed)]
        verdicts: Verdicts = [(winner,) for winner in winners.tolist()]
        for row, pair in (_mixed_by_markers(scores) | _mixed_by_cells(scores)).items():
            verdicts[row] = pair
        return [verdict if lineages else () for verdict, lineages in zip(verdicts, candidates, strict=True)]

    def refine(self, scores: Scores, verdicts: Verdicts) -> list[Call]:
        calls = calls_for(scores, *self.terms(scores, verdicts))
        return [_with_reason(scores, row, call) for row, call in enumerate(calls)]

    def terms(self, scores: Scores, verdicts: Verdicts) -> tuple[np.ndarray, np.ndarray]:
        """The best term at or below each winner. A mixture's components are refined each on its own genes."""
        first, second = (np.array([v[part] if len(v) > part else -1 for v in verdicts]) for part in (0, 1))
        terms, seconds = _within(scores, first), second.copy()
        if len(mixed := np.flatnonzero(second >= 0)):
            lead = mixtures.claims(scores, first) - mixtures.claims(scores, second)
            terms[mixed] = _within(mixtures.component(scores, mixed, lead[mixed] >= 0), first[mixed])
            seconds[mixed] = _within(mixtures.component(scores, mixed, lead[mixed] <= 0), second[mixed])
        return terms, seconds


def expected_worth(scores: Scores, probabilities: np.ndarray) -> np.ndarray:
    """What naming each candidate is worth: its probability, and its expected similarity to the expert's label."""
    return probabilities + NEAR_MISS * np.einsum("nk,nkj->nj", probabilities, scores.similarity)


def calls_for(scores: Scores, terms: np.ndarray, seconds: np.ndarray) -> list[Call]:
    lineages = np.where(terms >= 0, scores.graph.lineage[terms], -1)
    confidences = confidence(scores, terms)
    lineage_confidences = np.maximum(confidence(scores, lineages), confidences)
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


def _mixed_by_markers(scores: Scores) -> dict[int, tuple[int, ...]]:
    pairs = mixtures.best_pairs(scores)
    if not len(pairs.rows):
        return {}
    both = scores.graph.lineage[np.column_stack([pairs.first, pairs.second])]
    mixed = (probability(scores.weights.mixture, pairs.features) >= 0.5) & (both[:, 0] != both[:, 1])
    mixed &= _expresses(scores, pairs.first, pairs.rows) & _expresses(scores, pairs.second, pairs.rows)
    return dict(zip(pairs.rows[mixed].tolist(), map(tuple, both[mixed].tolist()), strict=True))


def _expresses(scores: Scores, terms: np.ndarray, rows: np.ndarray) -> np.ndarray:
    if (cells := scores.observed.cells) is None:
        return np.ones(len(rows), bool)
    return cells.by_type[rows, terms] >= PRESENT * cells.by_type[rows].max(axis=1)


@lru_cache(maxsize=1)
def cell_mixtures(scores: Scores) -> CellMixtures:
    if (cells := scores.observed.cells) is None or cells.sample is None:
        return CellMixtures.empty(len(scores.clusters))
    usage, winners = scores.shortlist.prior.usage, scores.best(scores.belief)
    return find_cell_mixtures(
        cells.sample, cells.genes, scores.clusters.species, scores.graph, usage, winners
    )


def _mixed_by_cells(scores: Scores) -> dict[int, tuple[int, ...]]:
    found = cell_mixtures(scores)
    rows = np.flatnonzero(found.second >= 0).tolist()
    return {row: (int(found.first[row]), int(found.second[row])) for row in rows}


def _with_reason(scores: Scores, row: int, call: Call) -> Call:
    clusters, found = scores.clusters, cell_mixtures(scores)
    if call.term is None:
        state = clusters.states[row]
        fallback = f"its markers show a state ({state}) and no type" if state else NO_SIGNAL
        return replace(call, reason=clusters.reasons[row] or fallback)
    if found.second[row] >= 0:
        share = float(found.second_share[row])
        return replace(
            call, second_share=share, reason=f"about {share:.0%} of its cells are of the second type"
        )
    return call


def _best(scores: Scores, probabilities: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    return scores.best(np.where(allowed, expected_worth(scores, probabilities), -1))


def _within(scores: Scores, lineages: np.ndarray) -> np.ndarray:
    allowed = scores.is_under(lineages) & has_signal(scores)[:, None]
    return np.where(allowed.any(axis=1), _best(scores, scores.probabilities(Stage.REFINE), allowed), lineages)
