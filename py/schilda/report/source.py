"""What a report or a plot is made from: a result, and the cells that it labels if they are at hand."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from schilda.errors import InputError
from schilda.result.container import Container
from schilda.result.result import Result
from schilda.result.runs import table_rows
from schilda.stats.expression import Expression


def _no_expression() -> Expression:
    raise InputError("A result alone holds no cells.")


@dataclass(frozen=True, eq=False)
class Source:
    """
    key: the `key_added` of the run. title: the data set's own, if it has one.
    embeddings: gives arrays of cells by dimensions, by name.
    """

    result: Result
    key: str
    title: str | None = None
    container: Container | None = None
    embeddings: Callable[[], Mapping[str, Any]] = dict
    expression: Callable[[], Expression] = _no_expression

    @property
    def samples(self) -> pd.Categorical | None:
        column = (self.result.provenance.get("samples") or {}).get("column")
        return self.container.groups(column) if self.container and column else None

    @property
    def cell_confidence(self) -> np.ndarray | None:
        """Each cell's own, after a run cell by cell."""
        if self.container is None or not self.result.provenance.get("per_cell"):
            return None
        column = self.container.groups(f"{self.key}_confidence")
        return None if column is None else np.asarray(column.astype(float))

    @cached_property
    def rows(self) -> np.ndarray | None:
        """Each cell's row of the table, or -1. The clusters' column may have been dropped since the run."""
        clusters = self.container and self.container.groups(self.result.provenance.get("groupby"))
        return None if clusters is None else table_rows(self.result, clusters)
