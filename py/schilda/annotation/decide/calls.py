"""The three stages, and what passes between them. Cell types are positions in the graph's ontology."""

from dataclasses import dataclass
from typing import Protocol

from schilda.annotation.decide.scores import Evidence

Candidates = list[list[int]]
# One lineage per cluster, two where it is a mixture, none where nothing fits.
Verdicts = list[tuple[int, ...]]


@dataclass(frozen=True)
class Call:
    """
    status: confident, uncertain, mixed, unknown or failed.
    reason: why it is unknown or failed.
    free_text: a model's name for the cluster, where the ontology lacks it.
    """

    status: str
    term: int | None = None
    lineage: int | None = None
    confidence: float = 0.0
    lineage_confidence: float = 0.0
    second: int | None = None
    decided_by: str = "graph"
    reason: str = ""
    free_text: str = ""
    reasoning: str = ""


class Decider(Protocol):
    def propose(self, evidence: Evidence) -> Candidates: ...

    def arbitrate(self, evidence: Evidence, candidates: Candidates) -> Verdicts: ...

    def refine(self, evidence: Evidence, verdicts: Verdicts) -> list[Call]: ...


def decide(evidence: Evidence, decider: Decider) -> list[Call]:
    candidates = decider.propose(evidence)
    verdicts = decider.arbitrate(evidence, candidates)
    return decider.refine(evidence, verdicts)
