"""An AnnData, Seurat object or SingleCellExperiment, as the rules about stored results see it."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from schilda.result.result import Result

# What tells a result from the other entries of `uns`, `Misc()` or `metadata()`.
RESULT_FIELDS = frozenset({"format_version", "evidence"})
# Seurat's name for `Idents()`.
IDENTITIES = "ident"


@dataclass(frozen=True, eq=False)
class Container:
    """Values are read through functions, since R sends them only when they are needed.

    columns: each column of the cells' annotations, with its first value that is not missing.
    read_column: a column's values, as text.
    entries: the names in `uns`, `Misc()` or `metadata()`.
    runs: those of the entries that are results.
    identities: R's `Idents()` or `colLabels()`, as text.
    """

    n_cells: int
    cell_names: Callable[[], pd.Index]
    columns: Mapping[str, str | None]
    read_column: Callable[[str], pd.Categorical]
    entries: Collection[str]
    runs: Mapping[str, Callable[[], Result]]
    identities: Callable[[], pd.Categorical | None] = lambda: None

    def groups(self, groupby: str | None) -> pd.Categorical | None:
        if groupby is not None and groupby in self.columns:
            return self.read_column(groupby)
        return self.identities() if groupby in (None, IDENTITIES) else None


def result_keys(stored: Mapping[str, Any]) -> list[str]:
    """The entries of an AnnData's `uns` that are results."""
    return [key for key, value in stored.items() if isinstance(value, dict) and value.keys() >= RESULT_FIELDS]
