"""Finds a stored result's clusters among the cells, which may have been renamed, subset or clustered anew."""

import logging
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from schilda.errors import InputError, arg, listed, worded
from schilda.result.container import Container
from schilda.result.result import Result

logger = logging.getLogger(__name__)

# Confidences have three decimals, and a conversion may have rounded them to single precision.
CONFIDENCE_TOLERANCE = 1e-6


@dataclass(frozen=True, eq=False)
class Run:
    """
    result: its `provenance["groupby"]` is the column that holds its clusters now.
    clusters: each cell's, or None if no column holds them any more.
    is_reclustered: whether the column that it was made from now has other clusters under the same names.
    """

    key: str
    result: Result
    clusters: pd.Categorical | None
    is_reclustered: bool = False

    def cell_clusters(self) -> pd.Categorical:
        if self.clusters is None:
            raise _lost(self.key)
        return self.clusters

    def is_of_these_cells(self) -> bool:
        if self.clusters is None:
            return False
        table = self.result.table
        rows = table_rows(self.result, self.clusters)
        return np.bincount(rows[rows >= 0], minlength=len(table)).tolist() == table.n_cells.tolist()


def read_run(container: Container, key: str) -> Run:
    """`find_run`, with a warning where the result could be misread."""
    run = find_run(container, key)
    if run.is_reclustered:
        logger.warning(
            "The cells have new clusters since the run %r. Its clusters are those of the column %r.",
            key,
            run.result.provenance["groupby"],
        )
    if run.clusters is not None and not run.is_of_these_cells():
        logger.warning(
            "The run %r labelled %s cells, and its figures are of those, not of these %s.",
            key,
            f"{run.result.table.n_cells.sum():,}",
            f"{container.n_cells:,}",
        )
    return run


def find_run(container: Container, key: str) -> Run:
    """The clusters are looked for in their own column, then there under new names, then in other columns."""
    result = stored_result(container, key)
    groupby = result.provenance.get("groupby")
    groups, is_reclustered = container.groups(groupby), False
    if groups is not None:
        if _agrees(container, key, result, groups):
            return Run(key, result, groups)
        # Seurat's users rename identities as a matter of course, and still mean the old names.
        if groupby in container.columns and (names := _new_names(container, key, result, groups)):
            renamed = result.renamed(names)
            if _agrees(container, key, renamed, groups):
                return Run(key, renamed, groups)
        is_reclustered = not _agrees(container, key, result, groups, table_rows(result, groups) >= 0)
    if (column := _column_of_clusters(container, key, result)) is not None:
        moved = replace(result, provenance=result.provenance | {"groupby": column})
        return Run(key, moved, container.read_column(column), is_reclustered)
    if is_reclustered:
        raise _lost(key)
    return Run(key, result, None)


def stored_result(container: Container, key: str) -> Result:
    if key not in container.runs:
        advice = "Annotate them first."
        if f"{key}_status" in container.columns:
            cause = worded("Concatenating or converting", r="Merging")
            advice = f"{cause} keeps the columns but drops the evidence. Annotate again."
        raise InputError(
            f"The data hold no result under {key!r} (they hold {listed(container.runs)}). {advice}"
        )
    return container.runs[key]()


def own_key(subset: Container) -> str:
    """The run that was made on a subset, as against those that it inherited."""
    keys = []
    for key in subset.runs:
        with suppress(InputError):
            keys += [key] * find_run(subset, key).is_of_these_cells()
    if len(keys) > 1:
        raise InputError(f"The subset has the runs {listed(keys)}. Choose one with {arg.subset_key}.")
    if not keys:
        raise InputError(
            f"The subset has no run of its own cells (it holds {listed(subset.runs)}). "
            f"Cluster and annotate it first, or name a run with {arg.subset_key}."
        )
    return keys[0]


def table_rows(result: Result, clusters: pd.Categorical) -> np.ndarray:
    """Each cell's row of the result's table, or -1."""
    rows = pd.Index(result.table.cluster).get_indexer(clusters.categories)
    return np.asarray(np.append(rows, -1)[clusters.codes])


def holds(held: pd.Categorical, values: pd.Series, rows: np.ndarray) -> bool:
    """Whether each cell holds the value in its row of `values`. Row -1 stands for a missing value."""
    if values.dtype.kind == "f":
        numbers = np.append(pd.to_numeric(held.categories, errors="coerce"), np.nan)[held.codes]
        return np.allclose(numbers, np.append(values, np.nan)[rows], 0, CONFIDENCE_TOLERANCE, equal_nan=True)
    codes = held.categories.get_indexer(values.astype(object))
    is_foreign = (codes < 0) & values.notna().to_numpy()
    return np.array_equal(held.codes, np.append(np.where(is_foreign, -2, codes), -1)[rows])


def _agrees(
    container: Container,
    key: str,
    result: Result,
    groups: pd.Categorical,
    cells: np.ndarray | slice = slice(None),
) -> bool:
    """Whether these clusters would give the cells the columns that they have.

    Labels get edited by hand, so the id will do in their place. The confidence tells apart clusters of one type.
    """
    rows = table_rows(result, groups)[cells]
    if np.any((rows < 0) != (groups.codes[cells] < 0)):
        return False
    found = {
        column: holds(container.read_column(name)[cells], result.table[column], rows)
        for column, name in _label_columns(container, key, result).items()
    }
    return found.pop("confidence", True) and (not found or any(found.values()))


def _label_columns(container: Container, key: str, result: Result) -> dict[str, str]:
    """Those that follow the clusters. After a run cell by cell, the confidence does not."""
    columns = ["cell_type", "cl_id"] + ["confidence"] * (not result.provenance.get("per_cell"))
    names = {column: f"{key}_{column}" for column in columns}
    return {column: name for column, name in names.items() if name in container.columns}


def _column_of_clusters(container: Container, key: str, result: Result) -> str | None:
    if not _label_columns(container, key, result).keys() - {"confidence"}:
        return None
    clusters = set(result.table.cluster)
    likely = (name for name, first in container.columns.items() if first in clusters)
    return next(
        (name for name in likely if _agrees(container, key, result, container.read_column(name))), None
    )


def _new_names(
    container: Container, key: str, result: Result, groups: pd.Categorical
) -> dict[str, str] | None:
    """Each cluster's new name, where its size and labels tell it from all the others."""
    columns = _label_columns(container, key, result)
    codes, first, sizes = np.unique(groups.codes, return_index=True, return_counts=True)
    table, found = result.table, {}
    if not columns or np.count_nonzero(codes >= 0) != len(table):
        return None
    for code, cell, size in zip(codes[codes >= 0], first[codes >= 0], sizes[codes >= 0], strict=True):
        held = {column: container.read_column(name)[cell : cell + 1] for column, name in columns.items()}
        rows = [
            row
            for row in np.flatnonzero(table.n_cells.to_numpy(float, na_value=np.nan) == size)
            if all(holds(value, table[column], np.array([row])) for column, value in held.items())
        ]
        if len(rows) != 1:
            return None
        found[table.cluster[rows[0]]] = groups.categories[code]
    # A name that passed to another cluster could mean either in a correction.
    is_swapped = any(name in found and name != cluster for cluster, name in found.items())
    return None if is_swapped or len(found) < len(table) else found


def _lost(key: str) -> InputError:
    return InputError(
        f"No column holds the clusters of the run {key!r} any more, so its labels and evidence would reach the "
        f"wrong cells. Restore the clusters, or annotate again; a new {arg.key_added} keeps the old labels."
    )
