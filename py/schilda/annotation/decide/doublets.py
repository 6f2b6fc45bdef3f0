"""Clusters of doublets: each of their cells expresses two types, and nothing else.

The two are sought among the other clusters: by their markers alone, a pericyte would pass for two types.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from schilda.annotation.arrays import TINY
from schilda.annotation.cells.baseline import PSEUDO_LEVEL
from schilda.annotation.decide.calibration import confidence
from schilda.annotation.decide.calls import Call, terms_of
from schilda.annotation.decide.choice import calls_for
from schilda.annotation.decide.scores import Scores
from schilda.annotation.decide.weights import probability
from schilda.annotation.evidence import Features
from schilda.result.labels import DOUBLET

# Parents are sought among so many nearest clusters, on so many markers of each cluster.
NEAREST, MARKERS = 12, 30
# A parent's own genes are so many times as high in it as in the other parent. A pair needs a few of each.
OWN_GENE, LEAST_GENES = 5, 3
# Each parent must give at least this share of the cluster's RNA.
LEAST_PART = 0.04
# A cell has a part if it has this much of what the cluster's mean cell has of it.
IN_CELL = 0.3
# At least this share of the cells must have both parts, or the two lie side by side.
MOST_CELLS = 0.5
# A marker is the cluster's own if it has this many times what its parents would give it.
NOT_FROM_PARENTS = 2


@dataclass(frozen=True)
class Suspects:
    """The clusters in `rows`, the two types that each may be the sum of, and measures of whether it is."""

    rows: list[int]
    types: list[tuple[int, int]]
    features: Features

    @classmethod
    def of(cls, found: dict[int, tuple[tuple[int, int], dict[str, float]]]) -> "Suspects":
        measures = [each for _, each in found.values()]
        features = {name: np.array([each[name] for each in measures]) for name in next(iter(measures), ())}
        return cls(list(found), [types for types, _ in found.values()], features)


def with_doublets(scores: Scores, calls: list[Call]) -> list[Call]:
    terms, seconds = terms_of(calls), np.full(len(calls), -1)
    suspects = sums_of_clusters(scores, terms)
    if (
        not suspects.rows
        or not (likely := probability(scores.weights.cells.doublet, suspects.features) >= 0.5).any()
    ):
        return calls
    for at in np.flatnonzero(likely):
        terms[suspects.rows[at]], seconds[suspects.rows[at]] = suspects.types[at]
    swap = (seconds >= 0) & (confidence(scores, seconds) > confidence(scores, terms))
    terms, seconds = np.where(swap, seconds, terms), np.where(swap, terms, seconds)
    reason = "its cells each express both types, as doublets do"
    return [
        call if doublet.second is None else replace(doublet, reason=reason, states=(DOUBLET,))
        for call, doublet in zip(calls, calls_for(scores, terms, seconds), strict=True)
    ]


def sums_of_clusters(scores: Scores, terms: np.ndarray) -> Suspects:
    levels, graph = scores.observed.cells, scores.graph
    assert levels is not None
    # Without the genes of states, or a treated cell would pass for a control plus any other treated one.
    own = levels.places(np.where(scores.clusters.weights == 1, scores.clusters.genes, -1)[:, :MARKERS])
    genes = np.unique(own[own >= 0])
    if levels.markers.sample is None or len(terms) < 3 or not len(genes):
        return Suspects.of({})
    mean = levels.mean[:, genes]
    scaled = mean / (mean.max(axis=0) + PSEUDO_LEVEL)
    products, lineages = scaled @ scaled.T, graph.lineage[terms]
    related = graph.cell_types.compatibilities(lineages)
    unrelated = ~related & np.outer(terms >= 0, terms >= 0)
    values, cells = levels.sampled(genes).tocsr(), levels.markers.sample.rows(len(terms))
    found = {}
    for row, pair in _best_pairs(products, unrelated).items():
        if len(cells[row]):
            markers = np.searchsorted(genes, own[row][own[row] >= 0])
            if measures := _measures(
                pair, mean[row], mean[pair.parents], markers, values[cells[row]].expm1()
            ):
                # Two cells have more genes than one, but at most twice as many.
                depth = np.clip(
                    np.log2((levels.depths[row] + 1) / (levels.depths[pair.parents].mean() + 1)), -1, 1
                )
                found[row] = tuple(terms[pair.parents].tolist()), measures | {"depth": depth}
    return Suspects.of(found)


class _Pair(NamedTuple):
    """Two clusters, how much of each makes a third, and the log of how much better they fit it than one does."""

    parents: np.ndarray
    parts: np.ndarray
    gain: float


def _measures(
    pair: _Pair, mean: np.ndarray, parents: np.ndarray, markers: np.ndarray, cells: sparse.csr_array
) -> dict[str, float]:
    """Empty where the parents are too alike to tell, or lie side by side in different cells."""
    telling = [_own_genes(a, b) for a, b in (parents, parents[::-1])]
    if min(map(len, telling)) < LEAST_GENES:
        return {}
    shares = [np.median(mean[genes] / parent[genes]) for parent, genes in zip(parents, telling, strict=True)]
    weights = np.zeros(parents.shape, parents.dtype)
    for weight, parent, genes in zip(weights, parents, telling, strict=True):
        weight[genes] = 1 / parent[genes]
    in_cells = (cells @ weights.T).T
    together = (in_cells > IN_CELL * in_cells.mean(axis=1, keepdims=True)).all(axis=0).mean()
    if together < MOST_CELLS:
        return {}
    foreign = mean[markers] > NOT_FROM_PARENTS * (pair.parts @ parents[:, markers]) + PSEUDO_LEVEL
    return {
        "lesser part": np.log(min(*shares, 1 / 2) + LEAST_PART),
        "both parts": abs(np.log(sum(shares) + LEAST_PART)),
        "gain": pair.gain,
        "own markers": foreign.sum() / (len(markers) + 1),
        "in one cell": together,
    }


def _best_pairs(products: np.ndarray, unrelated: np.ndarray) -> dict[int, _Pair]:
    """By least squares, from the products of the clusters' profiles. A cluster that no two make is left out."""
    squares, rows = np.diag(products) + TINY, np.arange(len(products))
    alone = products**2 / squares
    alone[rows, rows] = -1
    count = min(NEAREST, len(rows) - 1)
    near = np.sort(np.argpartition(-alone, count - 1, axis=1)[:, :count], axis=1)
    row, a, b = rows[:, None, None], near[:, :, None], near[:, None, :]
    determinant = np.maximum(squares[a] * squares[b] - products[a, b] ** 2, TINY)
    part = (products[row, a] * squares[b] - products[row, b] * products[a, b]) / determinant
    other = part.swapaxes(1, 2)
    fit = part * products[row, a] + other * products[row, b]
    fit = np.where(unrelated[a, b] & (part >= other) & (other >= LEAST_PART), fit, -1)
    first, second = np.divmod(fit.reshape(len(rows), -1).argmax(axis=1), count)
    best = rows, first, second
    parents = np.column_stack([near[rows, first], near[rows, second]])
    parts = np.column_stack([part[best], other[best]])
    left = np.maximum(squares - np.array([alone.max(axis=1), fit[best]]), TINY * squares)
    gains = np.log(left[0] / left[1]).tolist()
    return {
        row: _Pair(parents[row], parts[row], gains[row]) for row in np.flatnonzero(fit[best] > 0).tolist()
    }


def _own_genes(levels: np.ndarray, others: np.ndarray) -> np.ndarray:
    lead = (levels + PSEUDO_LEVEL) / (others + PSEUDO_LEVEL)
    own = np.flatnonzero(lead > OWN_GENE)
    return own[np.argsort(-lead[own], kind="stable")[:MARKERS]]
