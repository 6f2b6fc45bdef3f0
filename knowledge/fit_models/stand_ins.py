"""Poor models, made by spoiling a good one's answers."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from knowledge.fit_models.cases import Case
from schilda.annotation.llm.opinions import Opinion
from schilda.annotation.llm.replies import ModelLabel

# From a case, a cluster (None for a known list) and the good answer, the terms that may be said instead.
Fault = Callable[[Case, int | None, int], list[int]]


def unrelated(case: Case, cluster: int | None, term: int) -> list[int]:
    view = case.view
    common = np.flatnonzero(view.scores.graph.notes.lineage).tolist()
    return [other for other in common if not view.same_kind(other, term)]


def neighbouring(case: Case, cluster: int | None, term: int) -> list[int]:
    """Another type of the same data set."""
    view = case.view
    others = [
        call.term for call in view.calls if call.term is not None and not view.same_kind(call.term, term)
    ]
    return others or unrelated(case, cluster, term)


def plausible(case: Case, cluster: int | None, term: int) -> list[int]:
    """One of the graph's runners-up, as a middling model would choose."""
    view = case.view
    rivals = [] if cluster is None else view.likeliest(cluster, 0)
    return [other for other in rivals if not view.ontology.compatible(other, term)][:3] or unrelated(
        case, None, term
    )


def finer(case: Case, cluster: int | None, term: int) -> list[int]:
    return [other for other in case.view.ontology.descendants(term).tolist() if other != term] or [term]


@dataclass(frozen=True)
class StandIn:
    """It has `fault` at this rate. On the known `lists` it has the fault too, gives no answer, or is right."""

    fault: Fault
    rate: float
    lists: Literal["spoilt", "skipped", "right"] = "spoilt"

    def opinion(self, case: Case, good: Opinion, rng: np.random.Generator) -> Opinion:
        def spoilt(cluster: int | None, term: int | None) -> int | None:
            if term is None or rng.random() >= self.rate:
                return None
            return int(rng.choice(self.fault(case, cluster, term)))

        opinion = Opinion(
            f"{self.fault.__name__} {self.rate}", dict(good.first), dict(good.last), dict(good.known)
        )
        for cluster, label in good.last.items():
            if (term := spoilt(cluster, label.term)) is not None:
                opinion.first[cluster] = opinion.last[cluster] = ModelLabel(term)
        if self.lists == "skipped":
            opinion.known.clear()
        for known in good.known if self.lists == "spoilt" else ():
            if (term := spoilt(None, known)) is not None:
                opinion.known[known] = term
        return opinion


STAND_INS = {
    "always wrong": StandIn(unrelated, 1),
    "always wrong, lists skipped": StandIn(neighbouring, 1, "skipped"),
    "always wrong, lists right": StandIn(neighbouring, 1, "right"),
    "wrong three times in ten": StandIn(unrelated, 0.3),
    "wrong three times in ten, lists skipped": StandIn(neighbouring, 0.3, "skipped"),
    "plausibly wrong three times in ten": StandIn(plausible, 0.3),
    "plausibly wrong one time in ten": StandIn(plausible, 0.1),
    "too specific": StandIn(finer, 1),
    "too specific, lists skipped": StandIn(finer, 1, "skipped"),
    "sound, lists skipped": StandIn(unrelated, 0, "skipped"),
}
