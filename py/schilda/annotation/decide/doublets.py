"""Clusters of doublets: each of their cells expresses two types, and nothing else.

The two are sought among the other clusters and, since one may have been left out, among the graph's lineages.
"""

from dataclasses import dataclass, replace

import numpy as np

from schilda.annotation.arrays import TINY
from schilda.annotation.candidates.usual_markers import usual_markers
from schilda.annotation.cells.baseline import PSEUDO_LEVEL
from schilda.annotation.cells.levels import Levels
from schilda.annotation.decide.calls import Call, terms_of
from schilda.annotation.decide.choice import calls_for
from schilda.annotation.decide.scores import Scores
from schilda.annotation.decide.single_cells import single_cells
from schilda.annotation.decide.weights import probability
from schilda.annotation.evidence import Features

DOUBLET = "doublet"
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
# A lineage is expressed in a cell from this score on.
LEAST_SCORE = 0.12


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
    terms, seconds, weights = terms_of(calls), np.full(len(calls), -1), scores.weights.cells
    for suspects, model in (
        (sums_of_lineages(scores, terms), weights.doublet_of_lineages),
        (sums_of_clusters(scores, terms), weights.doublet_of_clusters),
    ):
        if not suspects.rows:
            continue
        likely = probability(model, suspects.features) >= 0.5
        for at in np.flatnonzero(likely & (suspects.features["in one cell"] >= MOST_CELLS)):
            terms[suspects.rows[at]], seconds[suspects.rows[at]] = suspects.types[at]
    if (seconds < 0).all():
        return calls
    reason = "its cells each express both types, as doublets do"
    return [
        call if doublet.second is None else replace(doublet, reason=reason, states=(DOUBLET,))
        for call, doublet in zip(calls, calls_for(scores, terms, seconds), strict=True)
    ]


def sums_of_clusters(scores: Scores, terms: np.ndarray) -> Suspects:
    levels, graph = scores.observed.cells, scores.graph
    assert levels is not None
    own = levels.places(scores.clusters.genes[:, :MARKERS])
    genes = np.unique(own[own >= 0])
    if levels.markers.sample is None or len(terms) < 3 or not len(genes):
        return Suspects.of({})
    mean = levels.mean[:, genes]
    scaled = mean / (mean.max(axis=0) + PSEUDO_LEVEL)
    products, lineages = scaled @ scaled.T, graph.lineage[terms]
    related = (graph.cell_types.above + graph.cell_types.below)[lineages][:, lineages].toarray()
    unrelated = ~related & np.outer(terms >= 0, terms >= 0)
    values, cells = levels.sampled(genes).expm1().tocsr(), levels.markers.sample.rows(len(terms))
    found = {}
    for row in range(len(terms)):
        if not len(cells[row]) or (pair := _best_pair(products, row, unrelated)) is None:
            continue
        parents, parts, gain = pair
        telling = [_own_genes(mean[a], mean[b]) for a, b in (parents, parents[::-1])]
        if min(map(len, telling)) < LEAST_GENES:
            continue
        shares = [
            np.median(mean[row, each] / mean[parent, each])
            for parent, each in zip(parents, telling, strict=True)
        ]
        in_cells = np.array(
            [
                values[cells[row]][:, each] @ (1 / mean[parent, each])
                for parent, each in zip(parents, telling, strict=True)
            ]
        )
        markers = np.searchsorted(genes, own[row][own[row] >= 0])
        foreign = mean[row, markers] > NOT_FROM_PARENTS * (parts @ mean[parents][:, markers]) + PSEUDO_LEVEL
        found[row] = (
            tuple(terms[parents].tolist()),
            {
                "lesser part": np.log(min(*shares, 1 / 2) + LEAST_PART),
                "both parts": abs(np.log(sum(shares) + LEAST_PART)),
                "gain": gain,
                "own markers": foreign.sum() / (len(markers) + 1),
                "in one cell": (in_cells > IN_CELL * in_cells.mean(axis=1, keepdims=True)).all(axis=0).mean(),
                "depth": _depth(levels, row, levels.depths[parents].mean()),
                "likeness": graph.cell_types.similarity(*terms[parents]),
            },
        )
    return Suspects.of(found)


def _best_pair(
    products: np.ndarray, row: int, unrelated: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float] | None:
    """By least squares: two other clusters, their parts, and the log of how much better they fit than one."""
    squares = np.diag(products) + TINY
    alone = products[row] ** 2 / squares
    alone[row] = -1
    near = np.argsort(-alone, kind="stable")[: min(NEAREST, len(alone) - 1)]
    a, b = np.meshgrid(near, near, indexing="ij")
    determinant = np.maximum(squares[a] * squares[b] - products[a, b] ** 2, TINY)
    part = (products[row, a] * squares[b] - products[row, b] * products[a, b]) / determinant
    fit = part * products[row, a] + part.T * products[row, b]
    fit = np.where(unrelated[a, b] & (part >= part.T) & (part.T >= LEAST_PART), fit, -1)
    if fit[best := np.unravel_index(fit.argmax(), fit.shape)] <= 0:
        return None
    left = np.maximum(squares[row] - np.array([alone.max(), fit[best]]), TINY * squares[row])
    return near[list(best)], np.array([part[best], part.T[best]]), float(np.log(left[0] / left[1]))


def _own_genes(levels: np.ndarray, others: np.ndarray) -> np.ndarray:
    lead = (levels + PSEUDO_LEVEL) / (others + PSEUDO_LEVEL)
    return np.argsort(-lead, kind="stable")[: min(MARKERS, np.count_nonzero(lead > OWN_GENE))]


def sums_of_lineages(scores: Scores, terms: np.ndarray) -> Suspects:
    levels, graph = scores.observed.cells, scores.graph
    if levels is None or (cells := single_cells(scores)) is None:
        return Suspects.of({})
    markers = usual_markers(scores.clusters.species, graph)
    usual = markers.by_type[markers.stand_in[cells.lineages]]
    products = (usual @ usual.T).toarray()
    likeness = products / np.sqrt(np.outer(np.diag(products), np.diag(products)) + TINY)
    leading = markers.leading[levels.genes][:, cells.lineages]
    full = levels.full @ leading / (leading.sum(axis=0) + 1)
    found = {}
    for row, rows in enumerate(cells.rows):
        if terms[row] < 0 or not len(rows):
            continue
        own = cells.scores[rows]
        middle = np.median(own, axis=0)
        main = middle.argmax()
        other = (middle * cells.unrelated[main] * (1 - likeness[main]) ** 4).argmax()
        if middle[other] < LEAST_SCORE or not cells.unrelated[main, other]:
            continue
        pair = [main, other]
        found[row] = (
            tuple(cells.lineages[pair].tolist()),
            {
                "lesser score": middle[other] / middle[main],
                "lesser level": full[row, pair].min(),
                "greater level": full[row, pair].max(),
                "in one cell": (own[:, pair] > middle[pair] / 2).all(axis=1).mean(),
                "depth": _depth(levels, row, levels.typical(levels.depths)),
                "likeness": np.sqrt(likeness[main, other]),
                "panel": levels.panel,
            },
        )
    return Suspects.of(found)


def _depth(levels: Levels, row: int, others: float) -> float:
    """Two cells have more genes than one, but at most twice as many."""
    return float(np.clip(np.log2((levels.depths[row] + 1) / (others + 1)), -1, 1))
