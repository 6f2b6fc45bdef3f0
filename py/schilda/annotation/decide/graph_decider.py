"""The three stages with the graph deciding."""

from dataclasses import replace

import numpy as np

from schilda.annotation.arrays import pick
from schilda.annotation.decide import mixtures
from schilda.annotation.decide.calibration import has_signal, named_by_siblings
from schilda.annotation.decide.calls import Call, Candidates, Verdicts
from schilda.annotation.decide.cell_mixtures import with_mixtures
from schilda.annotation.decide.choice import calls_for, choose, expected_worth
from schilda.annotation.decide.contamination import without_foreign_types
from schilda.annotation.decide.doublets import with_doublets
from schilda.annotation.decide.empty_droplets import with_empty_droplets
from schilda.annotation.decide.panels import with_panel_limits
from schilda.annotation.decide.same_type import one_term_for_one_type
from schilda.annotation.decide.scores import Scores
from schilda.annotation.decide.weights import probability
from schilda.annotation.evidence import Stage

NO_SIGNAL = "its markers fit no cell type better than random genes would"
AS_SIBLINGS = "its markers show no type, so it is named as the other subclusters are"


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
        """The best of them once pathways and co-expression have spoken, or two where a list holds both."""
        proposed = np.full((len(candidates), scores.observed.options.n_candidates), -1)
        for slots, lineages in zip(proposed, candidates, strict=True):
            slots[: len(lineages)] = lineages
        allowed = (scores.lineages[:, :, None] == proposed[:, None, :]).any(axis=2)
        winners = scores.graph.lineage[choose(scores, scores.belief, allowed)]
        verdicts: Verdicts = [(winner,) for winner in winners.tolist()]
        for row, pair in _mixed_lists(scores).items():
            verdicts[row] = pair
        return [verdict if lineages else () for verdict, lineages in zip(verdicts, candidates, strict=True)]

    def refine(self, scores: Scores, verdicts: Verdicts) -> list[Call]:
        """The best term within each lineage. Cells then show which clusters are no single type."""
        terms, seconds = self.terms(scores, verdicts)
        if scores.observed.cells is None:
            return _with_reasons(scores, calls_for(scores, terms, seconds))
        terms = one_term_for_one_type(scores, without_foreign_types(scores, terms))
        calls = _with_reasons(scores, calls_for(scores, terms))
        for check in (with_panel_limits, with_mixtures, with_doublets, with_empty_droplets):
            calls = check(scores, calls)
        return calls

    def terms(self, scores: Scores, verdicts: Verdicts) -> tuple[np.ndarray, np.ndarray]:
        """The best term at or below each winner. A mixture's components are refined each on its own genes."""
        first, second = (np.array([v[part] if len(v) > part else -1 for v in verdicts]) for part in (0, 1))
        terms, seconds = _within(scores, first), second.copy()
        if len(mixed := np.flatnonzero(second >= 0)):
            lead = mixtures.claims(scores, first) - mixtures.claims(scores, second)
            terms[mixed] = _within(mixtures.component(scores, mixed, lead[mixed] >= 0), first[mixed])
            seconds[mixed] = _within(mixtures.component(scores, mixed, lead[mixed] <= 0), second[mixed])
        return terms, seconds


def _mixed_lists(scores: Scores) -> dict[int, tuple[int, ...]]:
    if scores.observed.cells is not None or not len((pairs := mixtures.best_pairs(scores)).rows):
        return {}
    both = scores.graph.lineage[np.column_stack([pairs.first, pairs.second])]
    mixed = (probability(scores.weights.mixture, pairs.features) >= 0.5) & (both[:, 0] != both[:, 1])
    return dict(zip(pairs.rows[mixed].tolist(), map(tuple, both[mixed].tolist()), strict=True))


def _with_reasons(scores: Scores, calls: list[Call]) -> list[Call]:
    def why_unknown(row: int) -> str:
        state = scores.clusters.states[row]
        return scores.clusters.reasons[row] or (
            f"its markers show a state ({state}) and no type" if state else NO_SIGNAL
        )

    return [
        replace(call, reason=why_unknown(row) if call.term is None else AS_SIBLINGS if borrowed else "")
        for row, (call, borrowed) in enumerate(zip(calls, named_by_siblings(scores), strict=True))
    ]


def _within(scores: Scores, lineages: np.ndarray) -> np.ndarray:
    allowed = scores.is_under(lineages) & has_signal(scores)[:, None]
    return np.where(
        allowed.any(axis=1), choose(scores, scores.probabilities(Stage.REFINE), allowed), lineages
    )
