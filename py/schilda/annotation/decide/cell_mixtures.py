"""Clusters that hold two populations side by side.

Single cells' scores suggest a split. The two parts are then labelled as clusters are, and must come out unrelated.
"""

from collections import Counter
from collections.abc import Container
from dataclasses import replace

import numpy as np
import pandas as pd

from schilda.annotation.decide.calls import Call
from schilda.annotation.decide.choice import calls_for, choose
from schilda.annotation.decide.scores import Scores, score_candidates
from schilda.annotation.decide.single_cells import SingleCells, single_cells
from schilda.annotation.markers import Markers
from schilda.annotation.observations import observe

# A second population is looked into from this share of the cells, and so many. From `MIXED` on, it sets the status.
LEAST_SHARE, LEAST_CELLS, MIXED = 0.06, 4, 0.2
# A cell counts for a type if it has this much of the type's markers, and this many times the other's.
LEAST_SCORE, MARGIN = 0.15, 1.75
# Both parts' labels must be at least this sure.
LEAST_CONFIDENCE = 0.6
# A marker of the cluster is a part's too, unless the other part has this many times as much of it.
OTHER_PARTS_GENE = 2
OF_EACH_TYPE = 4


def with_mixtures(scores: Scores, calls: list[Call]) -> list[Call]:
    if (cells := single_cells(scores)) is None:
        return calls
    splits = {row: parts for row in range(len(calls)) if (parts := _split(cells, row))}
    if not splits:
        return calls
    observed, calls, graph = scores.observed, list(calls), scores.graph
    assert observed.cells is not None
    apart = observe(
        _with_parts(observed.cells.markers, splits, _context(calls, splits)),
        graph,
        observed.options,
        scores.weights.cells.baseline,
        like=scores.clusters,
    )
    rescored = score_candidates(apart, scores.weights, scores.shortlist.prior)
    named = calls_for(rescored, choose(rescored, rescored.belief))[-2 * len(splits) :]
    for (row, (larger, smaller)), first, second in zip(splits.items(), named[::2], named[1::2], strict=True):
        assert first.lineage is not None and second.lineage is not None and second.term is not None
        if min(first.confidence, second.confidence) < LEAST_CONFIDENCE or graph.cell_types.compatible(
            first.lineage, second.lineage
        ):
            continue
        share = len(smaller) / (len(larger) + len(smaller))
        if share >= MIXED:
            reason = f"about {share:.0%} of its cells are of the second type"
            calls[row] = replace(first, status="mixed", second=second.term, second_share=share, reason=reason)
        else:
            own = calls[row].lineage
            call = (
                calls[row] if own is not None and graph.cell_types.compatible(own, first.lineage) else first
            )
            name = graph.cell_types.names[second.term]
            calls[row] = replace(call, reason=f"about {share:.0%} of its cells look like {name}")
    return calls


def _split(cells: SingleCells, cluster: int) -> list[np.ndarray]:
    """The cells of the cluster's two parts, the larger first, or nothing."""
    rows = cells.rows[cluster]
    if len(rows) < 2 * LEAST_CELLS:
        return []
    own = cells.scores[rows]
    best, top = own.argmax(axis=1), own.max(axis=1)
    main = np.bincount(best).argmax()
    clear = (top >= LEAST_SCORE) & (top >= MARGIN * own[:, main]) & cells.unrelated[main, best]
    counts = np.bincount(best[clear], minlength=1)
    other = counts.argmax()
    # The main type's cells must stand as clearly apart, or the two are only ends of one population.
    apart = np.count_nonzero((best == main) & (top >= np.maximum(LEAST_SCORE, MARGIN * own[:, other])))
    if min(counts[other], apart) < max(LEAST_CELLS, LEAST_SHARE * len(rows)):
        return []
    # NK cells beside T cells, say, would lend the main part their genes, so they go to neither.
    nearer = own[:, other] > own[:, main]
    return sorted([rows[~nearer], rows[nearer & ~cells.unrelated[other, best]]], key=len, reverse=True)


def _context(calls: list[Call], splits: Container[int]) -> list[int]:
    """A few of the other clusters of each type, which are all that the parts need to be compared with."""
    seen: Counter[int | None] = Counter()
    kept = []
    for row, call in enumerate(calls):
        seen[call.term] += row not in splits
        if row not in splits and seen[call.term] <= OF_EACH_TYPE:
            kept.append(row)
    return kept


def _with_parts(markers: Markers, splits: dict[int, list[np.ndarray]], kept: list[int]) -> Markers:
    """The `kept` clusters as they are, and then the parts."""
    assert markers.sample is not None and markers.detection is not None and markers.expression is not None
    names, columns = list(markers.genes), markers.expression.columns
    parts = [part for pair in splits.values() for part in pair]
    detection, means = markers.sample.summaries(parts)
    lists = [markers.genes[names[row]] for row in kept]
    place = dict(zip(columns.tolist(), range(len(columns)), strict=True))
    for number, row in enumerate(np.repeat(list(splits), 2)):
        own = OTHER_PARTS_GENE * means[number] > means[number ^ 1]
        lists.append([gene for gene in markers.genes[names[row]] if own[place[gene]]])
    sizes = [markers.sizes[names[row]] for row in kept] + [len(part) for part in parts]
    numbers = list(map(str, range(len(lists))))
    return Markers(
        dict(zip(numbers, lists, strict=True)),
        markers.origin,
        detection=pd.DataFrame(np.vstack([markers.detection.to_numpy()[kept], detection]), numbers, columns),
        expression=pd.DataFrame(np.vstack([markers.expression.to_numpy()[kept], means]), numbers, columns),
        sizes=dict(zip(numbers, sizes, strict=True)),
    )
