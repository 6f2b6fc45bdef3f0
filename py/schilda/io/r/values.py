"""Values to and from R, as JSON. R/values.R is the other end.

An object with the key "$r" stands for a table, matrix, result, set of cells, object's runs or call, or
for a lazy value, which R sends when it is asked for. A table's values cross beside the JSON, as doubles,
column after column: they are then neither parsed nor rounded. Text is a number among the column's `levels`.
"""

import json
import math
from collections.abc import Callable, Iterable, Mapping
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
        "table": lambda sent: _read_table(sent, fetch),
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


def to_r(value: Any) -> tuple[Any, list[bytearray]]:
    """`value` as data that JSON can hold, and the numbers of each of its tables."""
    numbers: list[bytearray] = []
    return _written(value, numbers), numbers


def _written(value: Any, numbers: list[bytearray]) -> Any:
    if value is None or type(value) in (str, int, bool):
        return value
    if isinstance(value, Result):
        return {TAG: "result", "stored": _written_result(value, numbers)}
    if isinstance(value, Changes):
        return _written(vars(value) | {"rows": pd.DataFrame({"row": value.rows + 1})}, numbers)
    if isinstance(value, pd.DataFrame):
        return _written_table(value, numbers)
    if isinstance(value, Mapping):
        return {str(name): _written(each, numbers) for name, each in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return _written(value.tolist(), numbers)
    if isinstance(value, list | tuple):
        return [_written(each, numbers) for each in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return str(value) if isinstance(value, Path) else value


def _written_result(result: Result, numbers: list[bytearray]) -> Any:
    """Evidence is plain already, and too large to walk through. What R sent, and still has, is left out."""
    stored = _written(replace(result, evidence={}).to_dict() | {"table": result.table}, numbers)
    return (
        stored if isinstance(result.evidence, EvidenceInR) else stored | {"evidence": dict(result.evidence)}
    )


def _read_table(sent: dict[str, Any], fetch: Fetch) -> pd.DataFrame:
    columns, shape = sent["columns"], (len(sent["columns"]), sent["nrow"])
    numbers = np.frombuffer(fetch(sent["number"], 1)[0]) if all(shape) else np.empty(0)
    # R's NA is a signalling NaN, which NumPy warns of in arithmetic.
    numbers = np.where(np.isnan(numbers), np.nan, numbers).reshape(shape)
    table = pd.DataFrame(dict(enumerate(map(_read_column, columns, numbers))))
    table.columns = [column["name"] for column in columns]
    if sent["rownames"] is None:
        return table
    return table.set_axis(sent["rownames"]) if columns else pd.DataFrame(index=sent["rownames"])


def _read_column(column: dict[str, Any], numbers: np.ndarray) -> Any:
    if column["type"] in ("character", "factor"):
        codes = np.nan_to_num(numbers).astype(int) - 1
        if column["type"] == "factor":
            return pd.Categorical.from_codes(codes, column["levels"])
        return pd.Series(np.array([*column["levels"], None], object)[codes], dtype=object)
    if column["type"] == "double" or np.isnan(numbers).any():
        return numbers
    return numbers.astype(bool if column["type"] == "logical" else int)


def _written_table(table: pd.DataFrame, numbers: list[bytearray]) -> dict[str, Any]:
    columns, values = [], np.empty(table.shape[::-1])
    for at, (name, column) in enumerate(table.items()):
        kind, values[at], levels = _written_column(column)
        columns.append({"name": str(name), "type": kind, "levels": list(map(str, levels))})
    numbers.append(bytearray(values.tobytes()))
    return {
        TAG: "table",
        "columns": columns,
        "nrow": len(table),
        "number": len(numbers),
        "rownames": None if table.index.dtype.kind in "iu" else list(map(str, table.index)),
    }


def _written_column(column: pd.Series) -> tuple[str, np.ndarray, Iterable[Any]]:
    """Its type in R, its numbers, and the texts that they stand for."""
    if kind := {"f": "double", "i": "integer", "u": "integer", "b": "logical"}.get(column.dtype.kind):
        return kind, column.to_numpy(np.float64, na_value=np.nan), ()
    if isinstance(column.dtype, pd.CategoricalDtype):
        kind, codes, levels = "factor", column.cat.codes.to_numpy(), column.cat.categories
    else:
        kind, (codes, levels) = "character", pd.factorize(column.astype(str))
    return kind, np.where(column.isna(), np.nan, codes + 1.0), levels.tolist()
