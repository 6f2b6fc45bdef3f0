"""Values to and from R, as JSON. R/values.R is the other end.

An object with the key "$r" stands for a table, matrix, result, set of cells, object's runs or call, or
for a lazy value, which R sends when it is asked for.
"""

import base64
import json
import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from schilda.io.r.cells import received_cells
from schilda.io.r.matrices import Fetch, RMatrix
from schilda.io.r.runs import EvidenceInR, container_of, result_of
from schilda.result.changes import Changes
from schilda.result.result import Result

TAG = "$r"
Call = Callable[[str, list[Any], dict[str, Any]], Any]


def from_r(text: str, fetch: Fetch, call: Call | None = None) -> Any:
    readers: dict[str, Callable[[dict[str, Any]], Any]] = {
        "number": lambda sent: float(sent["text"]),
        "table": _read_table,
        "matrix": lambda sent: RMatrix(sent["number"], fetch).to_frame(),
        "cells": lambda sent: received_cells(sent, fetch),
        "result": result_of,
        "runs": container_of,
        "lazy": lambda sent: cache(lambda: from_r(fetch(sent["number"], 0)[0], fetch)),
    }
    if call:
        readers["call"] = lambda sent: call(sent["name"], sent["args"], sent["options"] or {})

    def read(sent: dict[str, Any]) -> Any:
        kind = sent.get(TAG)
        return readers[kind](sent) if isinstance(kind, str) and kind in readers else sent

    return json.loads(text, object_hook=read)


def to_r(value: Any) -> Any:
    """`value` as data that JSON can hold."""
    if value is None or type(value) in (str, int, bool):  # Most of a result's evidence.
        return value
    if isinstance(value, Result):
        return {TAG: "result", "stored": _written_result(value)}
    if isinstance(value, Changes):
        return to_r(vars(value) | {"rows": pd.DataFrame({"row": value.rows + 1})})
    if isinstance(value, pd.DataFrame):
        return _written_table(value)
    if isinstance(value, Mapping):
        return {str(name): to_r(each) for name, each in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return to_r(value.tolist())
    if isinstance(value, list | tuple):
        return [to_r(each) for each in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return str(value) if isinstance(value, Path) else value


def _written_result(result: Result) -> Any:
    """Evidence that R sent, and still has, is left out."""
    stored = replace(result, evidence={}) if isinstance(result.evidence, EvidenceInR) else result
    return to_r(stored.to_dict() | {"table": result.table})


def _read_table(sent: dict[str, Any]) -> pd.DataFrame:
    table = pd.DataFrame(dict(enumerate(map(_read_column, sent["columns"]))))
    table.columns = [column["name"] for column in sent["columns"]]
    if sent["rownames"] is None:
        return table
    return table.set_axis(sent["rownames"]) if sent["columns"] else pd.DataFrame(index=sent["rownames"])


def _read_column(column: dict[str, Any]) -> Any:
    if column["type"] == "character":
        return pd.Series(column["values"], dtype=object)
    numbers = np.frombuffer(base64.b64decode(column["values"]), np.float64)
    # R's NA is a signalling NaN, which NumPy warns of in arithmetic.
    numbers = np.where(np.isnan(numbers), np.nan, numbers)
    if column["type"] == "factor":
        return pd.Categorical.from_codes(np.nan_to_num(numbers).astype(int) - 1, column["levels"])
    if column["type"] == "double" or np.isnan(numbers).any():
        return numbers
    return numbers.astype(bool if column["type"] == "logical" else int)


def _written_table(table: pd.DataFrame) -> dict[str, Any]:
    return {
        TAG: "table",
        "columns": [{"name": str(name), **_written_column(column)} for name, column in table.items()],
        "rownames": None if table.index.dtype.kind in "iu" else list(map(str, table.index)),
    }


def _written_column(column: pd.Series) -> dict[str, Any]:
    """Numbers go as their bytes, since decimal text does not always give R the same double."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes = (column.cat.codes.astype(int) + 1).where(column.notna())
        return {**_written_column(codes), "type": "factor", "levels": list(map(str, column.cat.categories))}
    kind = {"f": "double", "i": "integer", "u": "integer", "b": "logical"}.get(column.dtype.kind)
    if kind is None:
        texts = column.astype(str).astype(object).where(column.notna(), None)
        return {"type": "character", "values": texts.tolist()}
    numbers = column.to_numpy(np.float64, na_value=np.nan)
    return {"type": kind, "values": base64.b64encode(numbers.tobytes()).decode()}
