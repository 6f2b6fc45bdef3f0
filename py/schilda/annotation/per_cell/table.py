"""A result for the types found, completed with what became of the single cells."""

import logging
from dataclasses import replace

import numpy as np
import pandas as pd

from schilda.annotation.decide.cell_mixtures import LEAST_CELLS, MIXED
from schilda.annotation.decide.choice import CONFIDENT
from schilda.annotation.per_cell.groups import Grouping
from schilda.errors import listed
from schilda.graph.ontology import Ontology
from schilda.result.columns import UNKNOWN
from schilda.result.labels import POSSIBLY_MALIGNANT
from schilda.result.result import FOR_FIGURES, PER_CELL, Result, tidy
from schilda.result.samples import cells_per_sample

logger = logging.getLogger(__name__)

# A cluster's types are listed from this share of its cells on.
WORTH_LISTING = 0.05


def with_cells(result: Result, types: np.ndarray, confidence: np.ndarray) -> Result:
    """Rows are named by their labels and put in the legend's order. A row's confidence is the mean of its cells'."""
    table = result.table
    confidence = np.where((table.cell_type == UNKNOWN).to_numpy()[types], 0, confidence).round(3)
    sizes = np.bincount(types, minlength=len(table))
    # In thousandths, whose sum does not depend on the cells' order.
    mean = np.rint(np.bincount(types, np.rint(1000 * confidence), len(table)) / np.maximum(sizes, 1)) / 1000
    cells = pd.DataFrame({name: pd.Categorical(table[name])[types] for name in (*FOR_FIGURES, *PER_CELL)})
    cells = cells.assign(confidence=confidence, status=pd.Categorical(_statuses(table, types, confidence)))
    table = table.assign(
        confidence=mean,
        lineage_confidence=np.where(
            table.cell_type == table.lineage, mean, np.maximum(table.lineage_confidence, mean)
        ),
        status=_statuses(table, np.arange(len(table)), mean),
        n_cells=sizes,
    )
    ordered = replace(result, table=tidy(table.sort_values("label_order")))
    named = ordered.renamed(dict(zip(table.cluster, table.label, strict=True)))
    cells.insert(0, "cluster", cells.label.cat.reorder_categories(named.table.cluster))
    provenance = named.provenance | {"per_cell": {"groupby": None, "splits": None}}
    return replace(named, provenance=provenance, dry_run=result.dry_run, cells=cells)


def _statuses(table: pd.DataFrame, rows: np.ndarray, confidence: np.ndarray) -> np.ndarray:
    follows = table.status.isin(["confident", "uncertain"]) & ~table.state.fillna("").str.contains(
        POSSIBLY_MALIGNANT
    )
    own = np.array(["uncertain", "confident"], object)[(confidence >= CONFIDENT).astype(int)]
    return np.where(follows.to_numpy()[rows], own, table.status.to_numpy()[rows])


def types_by(result: Result, groups: Grouping) -> pd.DataFrame:
    """The table's rows by groups: the number of cells."""
    assert result.cells is not None
    return cells_per_sample(result.cells.cluster.cat.codes.to_numpy(), list(result.table.cluster), *groups)


def with_splits(result: Result, groupby: str | None, clusters: Grouping, ontology: Ontology) -> Result:
    """With what each of the user's clusters holds, and for each type the clusters in which it lies beside another."""
    table, counts = result.table, types_by(result, clusters)
    places = dict(zip(ontology.names, range(len(ontology)), strict=True))
    is_typed = (table.cell_type != UNKNOWN) & table.second_cell_type.isna()
    terms = table.cell_type.map(places).where(is_typed).set_axis(table.cluster)
    parts = {name: _parts(cells, terms, ontology) for name, cells in counts.items()}
    splits = [
        {"cluster": name, "n_cells": int(cells.sum()), "types": _shares(cells), "split": bool(parts[name])}
        for name, cells in counts.items()
    ]
    if mixed := [name for name in parts if parts[name]]:
        logger.info("The clusters %s each hold several types, and should be split.", listed(mixed))
    shared = [", ".join(str(name) for name in mixed if term in parts[name]) or None for term in terms]
    return replace(
        result,
        table=tidy(table.assign(split_clusters=shared)),
        provenance=result.provenance | {"per_cell": {"groupby": groupby, "splits": splits}},
    )


def _parts(cells: pd.Series, terms: pd.Series, ontology: Ontology) -> list[int]:
    """The types that each make up much of a cluster and contradict another. States and broader names do not."""
    sizes = cells.groupby(terms).sum()
    large = sizes.index[sizes >= max(MIXED * cells.sum(), LEAST_CELLS)].astype(int).tolist()
    return [a for a in large if not all(ontology.compatible(a, b) for b in large)]


def _shares(cells: pd.Series) -> str:
    shares = (cells / max(cells.sum(), 1)).sort_values(ascending=False, kind="stable")
    return ", ".join(f"{name} {share:.0%}" for name, share in shares[shares >= WORTH_LISTING].items())
