"""Labelled neighbourhoods vote on the cells near them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from schilda.annotation.arrays import softmax
from schilda.annotation.decide.calls import Call
from schilda.annotation.decide.scores import Scores
from schilda.graph.ontology import Ontology
from schilda.result.labels import DOUBLET, LOW_QUALITY, POSSIBLY_MALIGNANT
from schilda.stats.markers import MIN_CELLS

# A neighbourhood's say falls by a factor of e with each such step in its cosine to the cell.
REACH = 0.08
# Calls with no type have no confidence. Faults were shown to be so, while unknown cells were only not named.
SURE_OF_FAULT, SURE_OF_UNKNOWN = 0.9, 0.2
# What a vote for a type is worth to the same type in another state.
OTHER_STATE = 0.95
# A kind that wins under this share of the cells that vote for it is only the border between others.
LEAST_WON = 0.3


class Kind(NamedTuple):
    """What cells must share to share a row of the table. `terms` has two for doublets, and none if unknown."""

    terms: tuple[int, ...]
    states: tuple[str, ...]


def kinds_of(scores: Scores, calls: list[Call]) -> list[Kind]:
    kinds = []
    for call, shown in zip(calls, scores.clusters.states, strict=True):
        states = {*shown.split("; "), *call.states} - {"", POSSIBLY_MALIGNANT}
        if call.term is None:
            kinds.append(Kind((), (LOW_QUALITY,) * (LOW_QUALITY in states)))
        elif DOUBLET in states and call.second is not None:
            kinds.append(
                Kind(tuple(sorted(scores.graph.lineage[[call.term, call.second]].tolist())), (DOUBLET,))
            )
        else:
            kinds.append(Kind((call.term,), tuple(sorted(states))))
    return kinds


@dataclass(frozen=True, eq=False)
class Ballot:
    """
    centres: for each cut, its neighbourhoods.
    named: the neighbourhoods of all cuts by `kinds`; 1 for the kind that each was called.
    sure: each neighbourhood's confidence.
    worth: kinds by kinds; what a vote for one is worth to another.
    """

    centres: list[np.ndarray]
    kinds: list[Kind]
    named: np.ndarray
    sure: np.ndarray
    worth: np.ndarray

    @classmethod
    def of(
        cls, centres: list[np.ndarray], called: list[Kind], calls: list[Call], ontology: Ontology
    ) -> "Ballot":
        kinds = list(dict.fromkeys(called))
        named = np.eye(len(kinds))[list(map(kinds.index, called))]
        worth = np.array([[_worth(a, b, ontology) for b in kinds] for a in kinds])
        return cls(centres, kinds, named, np.array(list(map(_sureness, called, calls))), worth)

    def says(self, points: np.ndarray) -> np.ndarray:
        """Cells by neighbourhoods: each one's share of the say."""
        # In double precision, so that where a cell lies in its block cannot tip a vote.
        cuts = [softmax(points.astype(float) @ centres.T / REACH) for centres in self.centres]
        return np.hstack(cuts) / len(cuts)

    def merits(self, says: np.ndarray) -> np.ndarray:
        """Cells by kinds."""
        return says @ (self.sure[:, None] * self.named @ self.worth)

    def standing(self, says: np.ndarray) -> np.ndarray:
        """The kinds that win enough of these cells. The weakest drops out first, and its cells go to the others."""
        merits, voting = self.merits(says), (says @ self.named).sum(axis=0)
        kept = np.arange(len(self.kinds))
        while True:
            won = np.bincount(merits[:, kept].argmax(axis=1), minlength=len(kept))
            enough = won / np.maximum(LEAST_WON * voting[kept], MIN_CELLS)
            if enough.min() >= 1 or len(kept) == 1:
                return kept
            kept = np.delete(kept, enough.argmin())


def agree(a: Kind, b: Kind, ontology: Ontology) -> bool:
    return ontology.compatible(a.terms[0], b.terms[0]) if len(a.terms) == len(b.terms) == 1 else a == b


def _worth(a: Kind, b: Kind, ontology: Ontology) -> float:
    if a == b or not agree(a, b, ontology):
        return float(a == b)
    return ontology.similarity(a.terms[0], b.terms[0]) * (1 if a.states == b.states else OTHER_STATE)


def _sureness(kind: Kind, call: Call) -> float:
    if len(kind.terms) == 1:
        return call.confidence * (1 - (call.second_share or 0))
    return SURE_OF_FAULT if kind.states else SURE_OF_UNKNOWN
