"""Users' corrections: a mapping, or the output table after a person and a spreadsheet have been at it."""

import logging
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from schilda.errors import InputError, listed
from schilda.io.outputs import unescaped
from schilda.io.tables.table_files import name_key, read_table
from schilda.io.tables.table_values import MISSING, cell_number, cell_text, is_number
from schilda.result.history import corrections_in
from schilda.result.result import Result

logger = logging.getLogger(__name__)

_LABELS = ("cell_type", "cl_id")
_COLUMNS = ("cluster", *_LABELS, "decided_by", "supporting_genes", "n_cells", "review", "note")
ACCEPTED, CHANGED = "accepted", "changed"


@dataclass(frozen=True)
class Edit:
    """What the user gave for a cluster. A table's row may give two things, of which one is stale.

    review: ACCEPTED confirms the row as it is. CHANGED makes its label a decision, even where it is the row's own.
    """

    cell_type: str = ""
    cl_id: str = ""
    decided_by: str = ""
    in_table: bool = False
    review: str = ""
    note: str = ""


def read_edits(labels: Any, result: Result) -> dict[str, Edit]:
    """What was given, under the result's own names for the clusters."""
    if isinstance(labels, Mapping | pd.Series):
        return _from_pairs(list(labels.items()), result)
    if isinstance(labels, pd.DataFrame):
        return _from_table(labels.reset_index(drop=labels.index.name in (None, *labels.columns)), result)
    if isinstance(labels, str | os.PathLike):
        return _from_table(read_table(labels, expected=_COLUMNS), result)
    raise InputError(
        f"The labels are a {type(labels).__name__}. Give each cluster's name with its label, "
        "or the edited table."
    )


def _from_pairs(pairs: list[tuple[Any, Any]], result: Result) -> dict[str, Edit]:
    edits: dict[str, Edit] = {}
    for name, label in pairs:
        cluster = result.row(name if isinstance(name, str) else cell_text(name))["cluster"]
        if not isinstance(label, str) or not label.strip():
            raise InputError(
                f'The label for cluster {cluster!r} is {label!r}. Give a name, an id or "Unknown".'
            )
        _add(edits, cluster, Edit(label.strip()))
    return edits


def _from_table(table: pd.DataFrame, result: Result) -> dict[str, Edit]:
    rows = _rows(table)
    clusters = _Clusters(result, {unescaped(row["cluster"]) for row in rows})
    edits: dict[str, Edit] = {}
    for row in rows:
        cell_type, cl_id, review, note = (
            "" if row[column] in MISSING else unescaped(row[column])
            for column in (*_LABELS, "review", "note")
        )
        # Other values are from a user's own column of that name.
        review = review.casefold() if review.casefold() in (ACCEPTED, CHANGED) else ""
        if cell_type or cl_id or note or review == ACCEPTED:
            edit = Edit(cell_type, cl_id, row["decided_by"], in_table=True, review=review, note=note)
            _add(edits, clusters.of(row), edit)
    if not edits:
        raise InputError("The table has no row with a label. Fill in cell_type or cl_id.")
    return edits


def _add(edits: dict[str, Edit], cluster: str, edit: Edit) -> None:
    if edits.setdefault(cluster, edit) != edit:
        raise InputError(f"Cluster {cluster!r} is given twice, with different labels. Keep one.")


def _rows(table: pd.DataFrame) -> list[dict[str, str]]:
    spellings = {name_key(column): column for column in _COLUMNS}
    header = [spellings.get(name_key(str(name))) for name in table.columns]
    if "cluster" not in header or not {*_LABELS} & {*header}:
        raise InputError(
            f"The table has the columns {listed(table.columns)}. Corrections need cluster, and cell_type or cl_id."
        )
    if twice := [column for column in _COLUMNS if header.count(column) > 1]:
        raise InputError(f"The table has more than one column {listed(twice)}. Keep the one that you edited.")
    return [
        dict.fromkeys(_COLUMNS, "")
        | {column: cell_text(cell) for column, cell in zip(header, cells, strict=True) if column}
        for cells in table.itertuples(index=False)
    ]


class _Clusters:
    """Finds a row's cluster. A spreadsheet rewrites names (01, 1-2, =1+1), but not the supporting genes."""

    def __init__(self, result: Result, written: set[str]) -> None:
        self._written = written
        self._sizes = dict(zip(result.table.cluster, map(cell_text, result.table.n_cells), strict=True))
        self._by_name: dict[str | float, set[str]] = {}
        self._by_genes: dict[str, set[str]] = {}
        earlier = [entry["before"] for entry in corrections_in(result.provenance)]
        for row in (*result.table.to_dict("records"), *earlier):
            self._by_name.setdefault(_as_saved(row["cluster"]), set()).add(row["cluster"])
            if row["supporting_genes"]:
                self._by_genes.setdefault(row["supporting_genes"], set()).add(row["cluster"])

    def of(self, row: Mapping[str, str]) -> str:
        cluster = self._find(unescaped(row["cluster"]), self._by_genes.get(row["supporting_genes"], set()))
        size = self._sizes[cluster]
        if size and row["n_cells"].isdigit() and int(row["n_cells"]) != int(size):
            raise InputError(
                f"Cluster {cluster!r} has {row['n_cells']} cells in the table and {size} in the result, so the "
                "table is of another run. Give this run's table or key, or delete the column n_cells."
            )
        return cluster

    def _find(self, name: str, by_genes: set[str]) -> str:
        by_name = self._by_name.get(_as_saved(name), set())
        if by_name and by_genes and not by_name & by_genes:
            raise InputError(
                f"The row of cluster {name!r} has the supporting genes of {listed(sorted(by_genes))}. "
                "Its name was changed, or one column was sorted alone. Put the names right."
            )
        fits = by_name & by_genes or by_name or by_genes
        if len(fits) == 1:
            (cluster,) = fits
            if not by_name:
                logger.warning(
                    "Taking the row %r as cluster %r, whose supporting genes it has.", name, cluster
                )
            return cluster
        if name in fits and fits <= self._written:
            return name
        if by_name:
            raise InputError(
                f"The row {name!r} may be cluster {listed(sorted(fits))}, which a spreadsheet writes alike. "
                "Keep all their rows, with the column cluster as text."
            )
        raise InputError(f"There is no cluster {name!r}. The clusters are {listed(self._sizes)}.")


def _as_saved(name: str) -> str | float:
    """What a spreadsheet keeps of a name."""
    name = name.strip().lstrip("'")
    return cell_number(name) if is_number(name) else name.casefold()
