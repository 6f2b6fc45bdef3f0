"""The dot plot that the plot functions draw: of the user's genes, or of the default ones."""

import logging
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import chain

import pandas as pd

from schilda.errors import InputError, arg, listed
from schilda.graph.canonical import canonical_markers
from schilda.graph.knowledge import load_graph
from schilda.report import dots
from schilda.report.gene_levels import cluster_levels, gene_columns
from schilda.report.labels import Row, rows_of
from schilda.report.source import Source
from schilda.result.dots import CANONICAL_PER_CLUSTER

logger = logging.getLogger(__name__)

Genes = Mapping[str, Iterable[str] | str] | Iterable[str] | str
# Wider than this, a figure is no longer one picture.
MOST_GIVEN = 500


def default_dots(source: Source, rows: list[Row]) -> dots.Dots:
    """A corrected label, or a result of an early release, may lack its canonical markers or their levels."""
    rows, levels = _with_canonical(rows, source.result.provenance["species"]), dots.stored(source.result)
    wanted = dots.default_genes(rows, None)
    with suppress(InputError):  # Without the cells, the stored genes will do.
        levels = _with_measured(source, levels, wanted)
    return dots.Dots.of(rows, levels, dots.default_genes(rows, dots.drawable_genes(rows, levels)))


def given_dots(source: Source, rows: list[Row], genes: Genes) -> dots.Dots:
    groups = genes.values() if isinstance(genes, Mapping) else [genes]
    lists = ([each] if isinstance(each, str) or not isinstance(each, Iterable) else each for each in groups)
    wanted = list(dict.fromkeys(chain.from_iterable(lists)))
    if not 0 < len(wanted) <= MOST_GIVEN or not all(isinstance(gene, str) for gene in wanted):
        raise InputError(f"{arg.genes} is {listed(wanted)}. Give the names of 1 to {MOST_GIVEN} genes.")
    levels = _with_measured(source, dots.stored(source.result), wanted)
    drawable = dots.drawable_genes(rows_of(source.result), levels)
    if absent := [gene for gene in wanted if gene not in drawable]:
        found = f"The cells have no gene {listed(absent)}. Check the spelling."
        if source.rows is None:
            found = f"The result holds nothing on {listed(absent)}. Give the annotated cells, which have every gene."
        if len(absent) == len(wanted):
            raise InputError(found)
        logger.warning("%s The other genes are drawn.", found)
    plain = [row | {"facts": row["facts"] | {"canonical": []}} for row in rows]
    return dots.Dots.of(plain, levels, [gene for gene in wanted if gene in drawable])


def _with_canonical(rows: list[Row], species: str) -> list[Row]:
    lacking = {row["cl_id"] for row in rows if row["cl_id"] and not row["facts"].get("canonical")}
    if not lacking:
        return rows
    graph = load_graph()
    terms = [term for term in map(graph.cell_types.index.get, lacking) if term is not None]
    found = {
        graph.cell_types.ids[term]: [
            {"gene": gene} for gene in graph.genes.symbols(genes[:CANONICAL_PER_CLUSTER])
        ]
        for term, genes in canonical_markers(graph, terms, species).items()
    }
    return [
        row
        | {"facts": row["facts"] | {"canonical": row["facts"].get("canonical") or found.get(row["cl_id"])}}
        for row in rows
    ]


def _with_measured(source: Source, levels: dots.Levels, genes: list[str]) -> dots.Levels:
    """The cells are read only for genes that the result does not hold."""
    if source.rows is None or all(gene in levels["mean"] for gene in genes):
        return levels
    expression = source.expression()
    columns = gene_columns(expression, genes, source.result.provenance["species"])
    if not (columns := {gene: column for gene, column in columns.items() if gene not in levels["mean"]}):
        return levels
    measured = cluster_levels(expression, columns, source.rows, source.result.table.cluster.tolist())
    return {measure: pd.concat([values, measured[measure]], axis=1) for measure, values in levels.items()}
