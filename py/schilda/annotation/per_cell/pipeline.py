"""From cells to a label for each: neighbourhoods are labelled, vote, and merge into the types that all cells get."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from schilda.annotation.markers import Markers
from schilda.annotation.options import Options
from schilda.annotation.per_cell.assignment import Assigner, assign_block, winners
from schilda.annotation.per_cell.deciders import NeighbourhoodDecider, VotedDecider
from schilda.annotation.per_cell.groups import Grouping, SampledCells, sample_cells
from schilda.annotation.per_cell.neighbourhoods import cut_neighbourhoods, nearest
from schilda.annotation.per_cell.space import fit_space
from schilda.annotation.per_cell.table import with_cells
from schilda.annotation.per_cell.votes import Ballot, Kind, agree, kinds_of
from schilda.annotation.pipeline import Decision, call_clusters, result_of
from schilda.errors import InputError, arg
from schilda.graph.knowledge import Graph
from schilda.llm.settings import LLM
from schilda.result.result import Result
from schilda.stats.blas import one_blas_thread
from schilda.stats.blocks import by_cell, map_cell_blocks
from schilda.stats.expression import Expression
from schilda.stats.workers import connected

# Fewer cannot be cut into neighbourhoods that have markers.
LEAST_CELLS = 30


def annotate_cells(
    expression: Expression,
    graph: Graph,
    options: Options,
    llm: LLM | Sequence[LLM] | None = None,
    *,
    samples: Grouping | None = None,
    normal: np.ndarray | None = None,
    client: Any = None,
) -> Result:
    """A row for each type found, and `cells`. A model is asked about the types, never about single cells."""
    with connected(client) as cluster, by_cell(expression, client=cluster) as turned:
        sampled = replace(sample_cells(turned, cluster), samples=samples, normal=normal)
        decision, assigner = find_types(sampled, graph, options, llm)
        blocks = map_cell_blocks(partial(assign_block, assigner), turned, "Labelling cells", client=cluster)
        types, confidence = map(np.concatenate, zip(*blocks, strict=True))
    return with_cells(result_of(decision), types, confidence)


def find_types(
    cells: SampledCells, graph: Graph, options: Options, llm: LLM | Sequence[LLM] | None = None
) -> tuple[Decision, Assigner]:
    if (count := np.count_nonzero(np.diff(cells.expression.matrix.indptr))) < LEAST_CELLS:
        raise _too_few(f"Only {count} cells have counts, and {arg.per_cell} needs {LEAST_CELLS}")
    species = graph.genes.species_of(cells.expression.genes, options.species)
    if (graph.genes.resolve(cells.expression.genes, species) < 0).all():
        raise InputError("None of the genes is known. Give gene symbols, Ensembl ids or Entrez ids.")
    options = replace(options, species=species)
    with _quietly(), one_blas_thread():
        space = fit_space(cells.expression, graph, species)
        points = space.place(cells.expression.matrix)
        ballot = _labelled_neighbourhoods(cells, points, graph, options)
        says = ballot.says(points)
        standing = ballot.standing(says[points.any(axis=1)])
        won = winners(ballot, standing, says, points)
        kinds = [*(ballot.kinds[at] for at in standing), Kind((), ())][: won.max() + 1]
        # The votes were for subtypes already, which must not be taken a further step down.
        as_voted = replace(options, level="auto") if options.level == "fine" else options
        types, markers, decider = _merged(cells, won, kinds, graph, as_voted)
    final = cells.options(options if llm else as_voted, types[won])
    decision = call_clusters(markers, graph, final, llm, decider=decider)
    found = kinds_of(decision.scores, decision.calls)
    agreeing = np.array([[agree(a, b, graph.cell_types) for b in ballot.kinds] for a in found])
    voted = types[: len(standing)], standing
    overruled = np.isin(np.arange(len(found)), voted[0][~agreeing[voted]])
    ceilings = np.where(overruled, [call.confidence for call in decision.calls], 1)
    agreeing[voted] = True
    return decision, Assigner(
        space, ballot, standing, types, agreeing @ ballot.named.T > 0, ceilings, options.level == "fine"
    )


def _labelled_neighbourhoods(
    cells: SampledCells, points: np.ndarray, graph: Graph, options: Options
) -> Ballot:
    filled = points.any(axis=1)
    if not filled.any() or not (cuts := cut_neighbourhoods(points[filled])):
        raise _too_few("The cells are too much alike to be cut into neighbourhoods")
    kinds, calls = [], []
    for centres in cuts:
        codes = np.where(filled, nearest(points, centres), -1)
        decision = call_clusters(
            cells.markers(codes), graph, cells.options(options, codes), decider=NeighbourhoodDecider()
        )
        if not (decision.scores.clusters.site.tumour or decision.malignancy.malignant.any()):
            # What the largest neighbourhoods do not show, smaller ones show only by chance.
            options = replace(options, without=(*options.without, "copy_number"))
        kinds += kinds_of(decision.scores, decision.calls)
        calls += decision.calls
    return Ballot.of(cuts, kinds, calls, graph.cell_types)


def _merged(
    cells: SampledCells, won: np.ndarray, kinds: list[Kind], graph: Graph, options: Options
) -> tuple[np.ndarray, Markers, VotedDecider]:
    """Each kind's type, and how to label the types. Kinds that prove alike as whole groups are joined."""
    markers = cells.markers(won)
    decision = call_clusters(markers, graph, cells.options(options, won), decider=VotedDecider(kinds))
    types, distinct = pd.factorize(pd.Series(kinds_of(decision.scores, decision.calls)))
    return (
        types,
        markers if len(distinct) == len(kinds) else cells.markers(types[won]),
        VotedDecider(list(distinct)),
    )


def _too_few(fault: str) -> InputError:
    return InputError(
        f"{fault}. Give more cells, or label them with a classifier that is trained on a reference."
    )


@contextmanager
def _quietly() -> Iterator[None]:
    """What there is to say about the genes and the tissue is said once, when the types are labelled."""
    loggers = [logging.getLogger(f"schilda.{name}") for name in ("annotation", "graph")]
    levels = [logger.level for logger in loggers]
    for logger in loggers:
        logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)
