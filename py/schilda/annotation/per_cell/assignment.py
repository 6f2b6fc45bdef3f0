"""Each cell's type, and the probability that an expert's label for that cell would agree with it."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import sparse
from scipy.special import expit, logit

from schilda.annotation.decide.calibration import LEAST_PROBABILITY
from schilda.annotation.decide.weights import DATA, probability
from schilda.annotation.evidence import Features
from schilda.annotation.per_cell.space import Space
from schilda.annotation.per_cell.votes import Ballot

WEIGHTS = "per_cell_weights.json"
# A block of a small panel holds a million cells, too many to set against all neighbourhoods at once.
CELLS_AT_ONCE = 4096


@cache
def fitted_confidence() -> Mapping[str, float]:
    """`python -m knowledge.fit.per_cell` writes it."""
    return dict(json.loads((DATA / WEIGHTS).read_bytes()))


@dataclass(frozen=True, eq=False)
class Assigner:
    """
    standing: the ballot's kinds that a cell can get.
    types: the row of the table for each of those and, last, for cells with no counts.
    agreeing: rows of the table by neighbourhoods; whether the two labels agree.
    ceilings: for a row whose label overruled its votes, as a model's may, that label's confidence. Otherwise 1.
    is_fine: whether subtypes were asked for. The fit knows none so fine, so their votes' confidence is a ceiling.
    """

    space: Space
    ballot: Ballot
    standing: np.ndarray
    types: np.ndarray
    agreeing: np.ndarray
    ceilings: np.ndarray
    is_fine: bool

    def features(self, points: np.ndarray) -> tuple[np.ndarray, Features]:
        """Each cell's row, and the confidence of the neighbourhoods near it that agree, by their say."""
        says = self.ballot.says(points)
        types = self.types[winners(self.ballot, self.standing, says, points)]
        support = (says * self.agreeing[types]) @ self.ballot.sure
        return types, {"neighbourhoods": logit(np.clip(support, LEAST_PROBABILITY, 1 - LEAST_PROBABILITY))}

    def confidence(self, types: np.ndarray, features: Features) -> np.ndarray:
        own = np.minimum(probability(fitted_confidence(), features), self.ceilings[types])
        return np.minimum(own, expit(features["neighbourhoods"])) if self.is_fine else own


def winners(ballot: Ballot, standing: np.ndarray, says: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Each cell's place in `standing`, or the one after its last for a cell with no counts."""
    return np.where(points.any(axis=1), ballot.merits(says)[:, standing].argmax(axis=1), len(standing))


def assign_block(assigner: Assigner, block: sparse.csr_array, cells: slice) -> tuple[np.ndarray, np.ndarray]:
    points = assigner.space.place(block)
    parts = [
        assigner.features(part) for part in np.split(points, range(CELLS_AT_ONCE, len(points), CELLS_AT_ONCE))
    ]
    confidence = [assigner.confidence(*part) for part in parts]
    return np.concatenate([types for types, _ in parts]), np.concatenate(confidence)
