"""Tables written for users, in the form that the file's name asks for."""

import io
import json
import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from schilda.errors import InputError, listed
from schilda.files import check_writable, real_path, replacing
from schilda.result.result import Result

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".csv.gz", ".tsv.gz", ".xlsx", ".parquet")
# What a spreadsheet would run as a formula, with any quotes before it, so that escaping can be undone.
_FORMULA = re.compile(r"'*\s*[=+\-@]")
_SHEET_ROWS, _SHEET_COLUMNS = 1_048_576, 16_384
_NUMBER = re.compile(r"[+-]\d+(\.\d+)?")


def check_output(
    path: Path, suffixes: Collection[str], inputs: Collection[Path | None] = (), overwrite: bool | None = None
) -> None:
    """Refuse before the work is done, not after. `overwrite` is that flag, where the command has it."""
    if not path.name.lower().endswith(tuple(suffixes)):
        raise InputError(
            f"Cannot write {path}: for this input its name must end in one of {listed(suffixes)}."
        )
    check_writable(path)
    if not overwrite and any(source and _is_same_file(path, source) for source in inputs):
        flag = "" if overwrite is None else ", or add --overwrite"
        raise InputError(f"The output {path} is also an input. Choose another name{flag}.")


def _is_same_file(one: Path, other: Path) -> bool:
    with suppress(OSError):
        return real_path(one).samefile(real_path(other))
    return False


def write_result(result: Result, cells: Any, path: Path) -> None:
    """Write the labelled `cells` to an .h5ad, everything to a .json, and else the table."""
    if path.name.lower().endswith(TABLE_SUFFIXES):
        write_table(result.table, path)
    elif path.suffix.lower() == ".json":
        with replacing(path) as draft:
            draft.write_text(json.dumps(result.to_dict(), indent=1), encoding="utf-8")
    else:
        write_h5ad(cells, path)


def write_h5ad(cells: Any, path: Path) -> None:
    from schilda.io.cells.cell_copies import write_cells

    with replacing(path) as draft:
        write_cells(cells, draft)


def write_table(table: pd.DataFrame, path: str | Path) -> None:
    name = Path(path).name.lower()
    with replacing(path) as draft:
        if name.endswith(".parquet"):
            table.to_parquet(draft, index=False)
        elif name.endswith(".xlsx"):
            draft.write_bytes(_workbook(table, path))
        else:
            spreadsheet_safe(table).to_csv(draft, sep="," if ".csv" in name[-7:] else "\t", index=False)


def _workbook(table: pd.DataFrame, path: str | Path) -> bytes:
    if len(table) >= _SHEET_ROWS or table.shape[1] > _SHEET_COLUMNS:
        raise InputError(
            f"Cannot write {path}: the table has {len(table):,} rows and {table.shape[1]:,} columns, and a sheet "
            f"holds {_SHEET_ROWS - 1:,} and {_SHEET_COLUMNS:,}. Write a .csv or .parquet file."
        )
    # In memory, since XlsxWriter leaves its temporary files behind when a write fails.
    options = {"strings_to_formulas": False, "strings_to_urls": False, "in_memory": True}
    workbook = io.BytesIO()
    table.to_excel(workbook, index=False, engine="xlsxwriter", engine_kwargs={"options": options})
    return workbook.getvalue()


def spreadsheet_safe(table: pd.DataFrame) -> pd.DataFrame:
    """Put a quote before text that a spreadsheet would run."""
    text = table.select_dtypes(exclude=["number", "bool"])
    return table.assign(**{str(name): column.map(_escaped) for name, column in text.items()}).rename(
        columns=_escaped
    )


def unescaped(text: str) -> str:
    """Undo `spreadsheet_safe` for one cell."""
    return text[1:] if text.startswith("'") and _escaped(text[1:]) == text else text


def _escaped(cell: object) -> object:
    return (
        f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell
    )
