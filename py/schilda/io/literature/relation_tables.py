"""Extracted records and their review sheet, as text, after a person and a spreadsheet have been at them."""

import os
import re
from collections.abc import Sequence
from typing import Any

import pandas as pd

from schilda.errors import InputError, listed
from schilda.io.outputs import unescaped
from schilda.io.tables.table_files import read_table
from schilda.io.tables.table_values import MISSING, cell_number, cell_text, is_number
from schilda.literature.extraction.result import RECORD_COLUMNS, Extraction
from schilda.literature.extraction.review import EDITABLE, SHEET

_DIRECTIONS = {
    "up": "1",
    "down": "-1",
    "changed": "",
    **dict.fromkeys(map(str.casefold, MISSING - {"-"}), ""),
}


def read_records(records: Any) -> pd.DataFrame:
    table = records.records if isinstance(records, Extraction) else records
    table = _by_record(text_table(table, RECORD_COLUMNS, ["record_id", "pmid", *EDITABLE], "records"))
    return table.assign(**{column: "" for column in RECORD_COLUMNS if column not in table})


def read_review(sheet: Any) -> pd.DataFrame:
    table = _by_record(text_table(sheet, SHEET, ["record_id", "verdict"], "review"))
    return table.assign(verdict=table.verdict.map(emptied))


def text_table(table: Any, expected: Sequence[str], required: Sequence[str], what: str) -> pd.DataFrame:
    if isinstance(table, str | os.PathLike):
        table = read_table(table, expected=expected).map(unescaped)
    if not isinstance(table, pd.DataFrame):
        raise InputError(f"Found a {type(table).__name__} in place of the {what}. Give a table or its path.")
    if missing := [column for column in required if column not in table]:
        raise InputError(
            f"There is no column {listed(missing)} in the {what}, only {listed(table.columns)}. Add or rename it."
        )
    if twice := [column for column in expected if list(table.columns).count(column) > 1]:
        raise InputError(f"There is more than one column {listed(twice)} in the {what}. Keep one.")
    return table.astype(object).map(lambda cell: " ".join(cell_text(cell).split())).reset_index(drop=True)


def emptied(cell: str) -> str:
    return "" if cell in MISSING else cell


def pmid_in(cell: str) -> str:
    """Without its label, a number format's decimals or marks between thousands."""
    digits = re.sub(r"(?i)^PMID:?\s*|[.,]0{1,2}$", "", cell)
    return re.sub(r"\D", "", digits) if re.fullmatch(r"\d{1,3}([,. ']\d{3})+", digits) else digits


def _by_record(table: pd.DataFrame) -> pd.DataFrame:
    table = table.assign(record_id=table.record_id.str.lower()).drop_duplicates()
    if len(twice := table.record_id[table.record_id.duplicated()]):
        raise InputError(f"Rows that differ have the same record_id, {listed(twice, 5)}. Keep one of each.")
    if "pmid" in table:
        table = table.assign(pmid=table.pmid.map(pmid_in))
    if "effect_direction" in table:
        table = table.assign(effect_direction=list(map(_direction, table.effect_direction, table.record_id)))
    return table.reset_index(drop=True)


def _direction(cell: str, record: str) -> str:
    if cell.casefold() in _DIRECTIONS:
        return _DIRECTIONS[cell.casefold()]
    if is_number(cell) and abs(number := cell_number(cell)) in (0, 1):
        return str(int(number)) if number else ""
    raise InputError(
        f"Record {record!r} has the effect_direction {cell!r}. Give 1 or up, -1 or down, or nothing."
    )
