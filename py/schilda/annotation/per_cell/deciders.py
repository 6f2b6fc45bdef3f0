"""The graph's decider, for neighbourhoods and for the groups that their votes make."""

import numpy as np

from schilda.annotation.candidates.tissue_prior import neoplastic
from schilda.annotation.decide.calls import Call, Verdicts
from schilda.annotation.decide.choice import calls_for
from schilda.annotation.decide.doublets import with_doublets
from schilda.annotation.decide.empty_droplets import with_empty_droplets
from schilda.annotation.decide.graph_decider import NO_SIGNAL, GraphDecider
from schilda.annotation.decide.panels import with_panel_limits
from schilda.annotation.decide.same_type import one_term_for_one_type
from schilda.annotation.decide.scores import Scores
from schilda.annotation.per_cell.votes import Kind


class NeighbourhoodDecider(GraphDecider):
    """No mixtures are looked for, since the votes divide those."""

    def refine(self, scores: Scores, verdicts: Verdicts) -> list[Call]:
        terms = one_term_for_one_type(scores, self.terms(scores, verdicts)[0])
        calls = [
            Call("unknown", reason=NO_SIGNAL) if call.term is None else call
            for call in calls_for(scores, terms)
        ]
        return with_empty_droplets(scores, with_doublets(scores, calls))


class VotedDecider(NeighbourhoodDecider):
    """A voted type stands, since the few markers of a large, loose group can mislead.

    The group as a whole still shows better than its parts whether it is doublets, empty droplets or a tumour.
    """

    def __init__(self, kinds: list[Kind]) -> None:
        self._voted = np.array([kind.terms[0] if len(kind.terms) == 1 else -1 for kind in kinds])

    def refine(self, scores: Scores, verdicts: Verdicts) -> list[Call]:
        terms = np.where(neoplastic(scores.graph)[self._voted], -1, self._voted)
        named = with_panel_limits(scores, calls_for(scores, terms))
        return [
            fresh if voted.term is None or fresh.states else voted
            for fresh, voted in zip(super().refine(scores, verdicts), named, strict=True)
        ]
