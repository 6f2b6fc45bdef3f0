"""Regulators from the user's own cells, with the literature's evidence beside them."""

from typing import Any, NamedTuple

import pandas as pd

from schilda.api.result import results
from schilda.errors import InputError, arg
from schilda.graph.knowledge import Graph
from schilda.io.cells.cells import Cells
from schilda.io.inputs import as_cells
from schilda.io.knowledge.regulons import read_regulons
from schilda.io.result.stored_results import is_object, opened
from schilda.literature.regulators import evidence_by_gene
from schilda.stats.markers import compare_groups
from schilda.transcription_factors.activity import factor_activity
from schilda.transcription_factors.specificity import specific_factors

LABELS = ["cluster", "cell_type", "cl_id"]


class LabelledCells(NamedTuple):
    """`labels` is the result's table, where these clusters were annotated."""

    cells: Cells
    labels: pd.DataFrame | None = None


def labelled_cells(x: Any, key: str, groupby: str | None, layer: str | None) -> LabelledCells:
    if isinstance(x, LabelledCells):
        return x
    if not is_object(x):
        raise InputError(
            f"{arg('evidence', 'expression')} needs cells, and labels or markers do not hold them. "
            "Give the annotated object, or its file."
        )
    x = opened(x)
    try:
        result = results(x, key=key)
    except InputError as error:
        if groupby is None:
            raise InputError(f"{error} Or name a column of clusters with {arg.groupby}.") from error
        return LabelledCells(as_cells(x, groupby=groupby, layer=layer))
    annotated = result.provenance.get("groupby")
    cells = as_cells(x, groupby=groupby or annotated, layer=layer)
    return LabelledCells(cells, result.table if groupby in (None, annotated) else None)


def ranked_factors(labelled: LabelledCells, regulons: Any, scope: str, graph: Graph) -> pd.DataFrame:
    cells, labels = labelled
    targets = None if regulons is None else read_regulons(regulons)
    codes, expression, genes = cells.codes, cells.expression(), graph.genes
    human = genes.in_species(genes.resolve(expression.genes, genes.species_of(expression.genes)), "human")
    comparison = compare_groups(expression, codes, cells.clusters)
    table = specific_factors(comparison, human, genes)
    if targets is not None:
        activity = factor_activity(expression, codes, comparison, human, targets, genes)
        table = table.merge(activity, how="left").fillna({"targets": 0}).astype({"targets": int})
    labels = pd.DataFrame(columns=LABELS) if labels is None else labels[LABELS].astype(object)
    table = table.merge(labels, how="left")
    table = table.merge(evidence_by_gene(graph, labels.cl_id, scope), how="left")
    table = table.assign(
        records=table.records.astype(float).fillna(0).astype(int),
        pmids=table.pmids.where(table.pmids.notna(), ""),
        evidence_on=table.evidence_on.where(table.evidence_on.notna(), ""),
        groupby=cells.groupby or "",
    )
    return table[[*LABELS, *table.columns.drop(LABELS)]]
