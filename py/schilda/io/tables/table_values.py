"""What one cell of a user's table means, as text or as a number."""

import datetime
import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from schilda.io.tables.gene_dates import date_token

MISSING = frozenset({"", "-", "NA", "N/A", "n/a", "<NA>", "NaN", "nan", "NULL", "None", "#N/A", "#NUM!"})


class Labels(NamedTuple):
    """A column of text, as each row's position in `names`. A declared name may have no row."""

    codes: np.ndarray
    names: list[str]

    @classmethod
    def of(cls, cells: Iterable[str]) -> "Labels":
        positions: dict[str, int] = {}
        codes = np.fromiter((positions.setdefault(cell, len(positions)) for cell in cells), np.int32)
        return cls(codes, list(positions))

    @classmethod
    def joined(cls, parts: list["Labels"]) -> "Labels":
        """One below another."""
        if all(part is parts[0] for part in parts):
            return cls(np.tile(parts[0].codes, len(parts)), parts[0].names)
        return cls.of(cell for part in parts for cell in part.cells())

    def renamed(self, names: list[str]) -> "Labels":
        """The same rows under new names; those that now coincide become one."""
        if names == self.names:
            return self
        merged = Labels.of(names)
        return Labels(merged.codes[self.codes], merged.names)

    def subset(self, rows: np.ndarray) -> "Labels":
        return Labels(self.codes[rows], self.names)

    def cells(self) -> list[str]:
        return np.array(self.names, dtype=object)[self.codes].tolist()

    def where(self, names: frozenset[str]) -> np.ndarray:
        """Which rows have one of these names."""
        return np.array([name in names for name in self.names], dtype=bool)[self.codes]


def cell_text(value: object) -> str:
    """A value as its owner sees it: cluster 1 is not 1.0, and a missing value is empty."""
    if isinstance(value, str):
        return str(value).strip()
    if value is None or value is pd.NA or value is pd.NaT or value is np.ma.masked:
        return ""
    if isinstance(value, float | np.floating):
        return "" if math.isnan(value) else str(value).removesuffix(".0")
    if isinstance(value, datetime.date):
        return date_token(value)
    if isinstance(value, bytes):
        return value.decode(errors="replace").strip()
    if isinstance(value, list | tuple | np.ndarray):
        return ", ".join(map(cell_text, value))
    return str(value)


def cell_number(cell: str) -> float:
    """Raises ValueError for text. Statistics stay small, so a lone comma is a decimal one."""
    try:
        return float(cell)
    except ValueError:
        if cell in MISSING:
            return math.nan
    return float(cell.lstrip("<").rstrip("%").replace("\N{MINUS SIGN}", "-").replace(",", "."))


def is_number(cell: str) -> bool:
    try:
        return not math.isnan(cell_number(cell))
    except ValueError:
        return False


def has_fractions(cells: Iterable[str]) -> bool:
    return any(cell_number(cell) % 1 for cell in cells if is_number(cell))
