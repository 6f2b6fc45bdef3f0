"""The three stages, and what passes between them. Cell types are positions in the graph's ontology."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from schilda.annotation.decide.scores import Scores

Candidates = list[list[int]]
# One lineage per cluster, two where it is a mixture, none where nothing fits.
Verdicts = list[tuple[int, ...]]


@dataclass(frozen=True)
class Call:
    """
    status: confident, uncertain, mixed, unknown or failed.
    second_share: the share of its cells that are of the second type, where they were counted.
    resembles: the normal type of a malignant cluster.
    states: what deciding found, such as "doublet", beside the states that the cluster's genes show.
    reason: why it is unknown, failed or mixed, or what else to know before trusting it.
    free_text: a model's name for the cluster, where the ontology lacks it.
    """

    status: str
    term: int | None = None
    lineage: int | None = None
    confidence: float = 0.0
    lineage_confidence: float = 0.0
    second: int | None = None
    second_share: float | None = None
    resembles: int | None = None
    states: tuple[str, ...] = ()
    decided_by: str = "graph"
    reason: str = ""
    free_text: str = ""
    reasoning: str = ""
    disagreement: str = ""


def marked_terms(calls: list[Call]) -> np.ndarray:
    """The types that the markers speak for: for a malignant cluster, the one that it resembles."""
    normal = np.array([-1 if call.resembles is None else call.resembles for call in calls])
    return np.where(normal >= 0, normal, terms_of(calls))


def terms_of(calls: list[Call]) -> np.ndarray:
    """With -1 for a cluster that has none."""
    return np.array([-1 if call.term is None else call.term for call in calls])


class Decider(Protocol):
    def propose(self, scores: Scores) -> Candidates: ...

    def arbitrate(self, scores: Scores, candidates: Candidates) -> Verdicts: ...

    def refine(self, scores: Scores, verdicts: Verdicts) -> list[Call]: ...


def decide(scores: Scores, decider: Decider) -> list[Call]:
    candidates = decider.propose(scores)
    verdicts = decider.arbitrate(scores, candidates)
    return decider.refine(scores, verdicts)
