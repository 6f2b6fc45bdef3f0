"""What the user says that an atlas's labels mean."""

import os
from collections.abc import Mapping
from typing import Any

import pandas as pd

from schilda.errors import InputError, arg, listed, worded
from schilda.graph.additions import BELOW, OWN_PREFIX
from schilda.io.outputs import unescaped
from schilda.io.tables.table_files import read_table

COLUMNS = ("label", "cl_id", "cell_type", "parent")


def read_terms(terms: Any) -> dict[str, str]:
    """A mapping, or a table with `label` and either `cl_id` or `cell_type`, such as a corrected `labels` table."""
    if isinstance(terms, str | os.PathLike):
        terms = read_table(terms, expected=COLUMNS).map(unescaped)
    if isinstance(terms, pd.DataFrame):
        return _from_table(terms)
    if not isinstance(terms, Mapping | None):
        raise InputError(
            f"{arg.terms} is {terms!r}. Give a {worded('mapping', r='named list that goes')} from your "
            "labels to ontology names or ids."
        )
    return {str(label): "" if pd.isna(term) else str(term) for label, term in (terms or {}).items()}


def _from_table(table: pd.DataFrame) -> dict[str, str]:
    if "label" not in table or not ("cl_id" in table or "cell_type" in table):
        raise InputError(
            f"{arg.terms} has the columns {listed(table)}. It needs label, and cl_id or cell_type."
        )
    rows = table.reindex(columns=COLUMNS).astype(object)
    rows = rows.where(rows.notna(), "").astype(str)
    if len(repeated := rows.label[rows.label.duplicated()]):
        raise InputError(f"{arg.terms} has {listed(repeated)} more than once. Keep one row for each label.")
    return {row.label: _meaning(*row[2:]) for row in rows.itertuples()}


def _meaning(cl_id: str, cell_type: str, parent: str) -> str:
    """An id wins over a name. A parent makes the type the user's own."""
    if parent and (not cl_id or cl_id.startswith(OWN_PREFIX)):
        return f"{parent} {BELOW} {cell_type or cl_id.removeprefix(OWN_PREFIX)}"
    return cell_type if cell_type and cl_id.startswith(OWN_PREFIX) else cl_id or cell_type
