"""From labelled cells to one source's tables."""

import logging
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from schilda.build import edges, membership
from schilda.build.labels import BUILT, NO_MARKERS, own_types
from schilda.build.sample import choose_cells, read_sample
from schilda.build.tables import Tables
from schilda.errors import InputError, listed
from schilda.graph.genes import modelled_species
from schilda.graph.knowledge import Graph
from schilda.graph.store import Readable
from schilda.stats.expression import Expression
from schilda.stats.markers import compare_groups

logger = logging.getLogger(__name__)

COUNTED = {"marker_of": "markers", "has_activity_in": "pathways", "coexpressed_in": "pairs"}


class BuiltGraph(Graph):
    """A graph, with `labels`: what each label of its atlas was taken for, and how many edges it gave."""

    def __init__(self, store: Readable, labels: pd.DataFrame) -> None:
        super().__init__(store)
        self.labels = labels


@dataclass(frozen=True, eq=False)
class Atlas:
    """`codes` gives each cell's row of `labels`, or -1. Cells of skipped labels still count among "the rest"."""

    expression: Expression
    codes: np.ndarray
    labels: pd.DataFrame
    species: str


def derive(
    atlas: Atlas, graph: Graph, cells_per_type: int | None, client: Any
) -> tuple[Tables, pd.DataFrame]:
    """The atlas's nodes and edges, and its labels with their numbers of edges."""
    expression, labels, names = atlas.expression, atlas.labels, atlas.labels.label.tolist()
    genes, coding = _known_genes(expression.genes, graph, atlas.species)
    pathways = _pathways(graph, expression.genes, atlas.species)

    found = {"marker_of": edges.fingerprints(compare_groups(expression, atlas.codes, names, client), coding)}
    labels = _with_markers(labels, found["marker_of"])
    built = labels.label[labels.status == BUILT].to_dict()

    chosen = choose_cells(atlas.codes, cells_per_type)
    if len(chosen) < labels.cells.sum():
        logger.info(
            "Measuring activity and co-expression on %d of %d cells.", len(chosen), labels.cells.sum()
        )
    sample, codes = read_sample(expression, chosen, client), atlas.codes[chosen]
    if pathways is not None:
        found["has_activity_in"] = edges.activity(sample, codes, names, pathways, client)
    found["coexpressed_in"] = edges.coexpression(sample, codes, built, genes, client)

    found = {table: rows[rows.group.isin(built)] for table, rows in found.items()}
    counts = {
        column: np.bincount(found[table].group, minlength=len(labels)) if table in found else 0
        for table, column in COUNTED.items()
    }
    tables = {
        table: _by_term(table, rows, labels, modelled_species(atlas.species)) for table, rows in found.items()
    }
    return tables | own_types(labels), labels.assign(**counts)


def _pathways(graph: Graph, genes: list[str], species: str) -> membership.Membership | None:
    """A panel covers no pathway, and still gives markers and gene pairs."""
    if not len(graph.pathways):
        return None
    try:
        return membership.of_pathways(graph, genes, species)
    except membership.NoGeneSetsError:
        logger.warning(
            "The %d genes cover too little of any pathway to score it, so these types get no pathway activity.",
            len(genes),
        )
        return None


def _known_genes(names: list[str], graph: Graph, species: str) -> tuple[pd.Series, pd.Series]:
    """The graph's ids: of all genes by column, and of the protein-coding ones by name."""
    found = graph.genes.resolve(names, species)
    nodes = graph.table("genes", ["id", "biotype"]).take(found[found >= 0]).to_pandas()
    nodes = nodes.set_axis(np.flatnonzero(found >= 0))
    coding = nodes.id[nodes.biotype == "protein_coding"].rename(names.__getitem__)
    if coding.empty:
        raise InputError(
            f"None of the {len(names)} genes ({listed(names, 3)}) is a protein-coding {species} gene. "
            "Name the genes by symbol or Ensembl id."
        )
    logger.info("The graph knows %d of the %d genes, read as %s.", len(nodes), len(names), species)
    return nodes.id.drop_duplicates(), coding[~coding.index.duplicated()]


def _with_markers(labels: pd.DataFrame, markers: pd.DataFrame) -> pd.DataFrame:
    wanted = labels.status == BUILT
    bare = wanted & ~labels.index.isin(markers.group)
    if bare.equals(wanted):
        raise InputError(
            f"No gene is a significant marker of {listed(labels.label[bare])}, so a graph could not tell them "
            "apart. Check that the labels belong to these cells."
        )
    if bare.any():
        logger.warning(
            "Skipping %s, of which no gene is a significant marker.", listed(labels.label[bare], 30)
        )
    return labels.assign(status=labels.status.mask(bare, NO_MARKERS))


def _by_term(table: str, rows: pd.DataFrame, labels: pd.DataFrame, species: str) -> pd.DataFrame:
    """Labels of one term keep their own marker lists. Of its other edges, the strongest stands."""
    rows = rows.assign(cell_type=rows.group.map(labels.cl_id))
    if table == "marker_of":
        return rows.assign(profile=rows.group.map(labels.label), species=species, tissue="", citations="")
    strongest = rows.sort_values("weight", key=np.abs, ascending=False, kind="stable")
    return strongest.drop_duplicates([column for column in rows if column not in ("group", "weight")])
