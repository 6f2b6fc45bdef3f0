"""Clusters of droplets that held no cell: shallow, with no genes of their own, and like the mean of all cells."""

import numpy as np

from schilda.annotation.arrays import TINY
from schilda.annotation.decide.calls import Call, terms_of
from schilda.annotation.decide.scores import Scores
from schilda.annotation.decide.weights import probability
from schilda.annotation.evidence import Features
from schilda.result.labels import LOW_QUALITY

EMPTY = "its cells have few genes, and those are the mean of all cells, as in empty droplets"
# Only a cluster with less than this share of the cells' median number of genes can be empty, and only if so
# much of its RNA is ambient: red cells and platelets are shallow too.
SHALLOW, MOSTLY_AMBIENT = 0.75, 0.4
# Where this share of the cells are of one lineage, their mean is that lineage, and so are shallow cells like it.
ONE_LINEAGE = 0.85


def features(scores: Scores) -> Features:
    levels = scores.observed.cells
    assert levels is not None
    return {
        "ambient": np.log(np.clip(levels.ambient, MOSTLY_AMBIENT, 1)),
        "depth": np.log(np.clip(levels.relative_depths, TINY, 1)),
        "markers": np.log1p((scores.clusters.genes >= 0).sum(axis=1)),
    }


def suspects(scores: Scores) -> np.ndarray:
    levels = scores.observed.cells
    assert levels is not None
    return (levels.relative_depths < SHALLOW) & (levels.ambient >= MOSTLY_AMBIENT)


def with_empty_droplets(scores: Scores, calls: list[Call]) -> list[Call]:
    assert scores.observed.cells is not None
    terms = terms_of(calls)
    cells = np.bincount(scores.graph.lineage[terms], scores.observed.cells.sizes * (terms >= 0))
    if cells.max() >= ONE_LINEAGE * cells.sum():
        return calls
    empty = suspects(scores) & (probability(scores.weights.cells.empty, features(scores)) >= 0.5)
    junk = Call("unknown", reason=EMPTY, states=(LOW_QUALITY,))
    return [junk if is_empty else call for call, is_empty in zip(calls, empty, strict=True)]
