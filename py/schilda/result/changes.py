"""Which columns an object gains and loses when a result is stored in it, and what must not be overwritten.

Every check comes before the first change. io/result/annotated.py and R/labels.R apply the `Changes`.
"""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from schilda.errors import InputError, arg, listed, worded
from schilda.result.container import Container
from schilda.result.history import USER
from schilda.result.levels import CELLXGENE, CELLXGENE_UNKNOWN, cell_columns
from schilda.result.result import FOR_FIGURES, PER_CELL, Result
from schilda.result.runs import Run, find_run, holds, table_rows


@dataclass(frozen=True, eq=False)
class Changes:
    """
    key, result: the entry of `uns`, `Misc()` or `metadata()` to set.
    values: the columns to set, by their names in the object.
    rows: each cell's row of `values`.
    dropped: the columns to delete.
    colours: for some columns, the colour of each category.
    """

    key: str
    result: Result
    values: pd.DataFrame
    rows: np.ndarray
    dropped: list[str]
    colours: dict[str, dict[str, str]]


def check_key(key: str, groupby: str | None = None) -> None:
    if not isinstance(key, str) or not key.strip(" .") or "/" in key:
        raise InputError(f'{arg.key_added} is {key!r}. Give a name with no slash, such as "hilda" or "fine".')
    if groupby in [f"{key}_{column}" for column in (*PER_CELL, *FOR_FIGURES)]:
        raise InputError(
            f"The result would overwrite {groupby!r}, which holds the groups. Give another {arg.key_added}."
        )


def check_room(container: Container, key: str, per_cell: bool = False) -> None:
    """Only an earlier result may be replaced."""
    if per_cell and types_column(key) in container.columns and not _earlier_types(container, key):
        raise InputError(
            f"The run would overwrite your own column {types_column(key)!r}. Give another {arg.key_added}."
        )
    taken = [name for column in (*PER_CELL, *FOR_FIGURES) if (name := f"{key}_{column}") in container.columns]
    # Concatenating or converting an object keeps a result's columns and drops its entry.
    if key == "hilda" or all(f"{key}_{column}" in taken for column in PER_CELL):
        taken = []
    places = [worded(f"obs[{name!r}]", r=repr(name)) for name in taken]
    places += [_entry(key)] * (key in container.entries)
    if places and key not in container.runs:
        raise InputError(
            f"{arg('key_added', key)} would overwrite your own {', '.join(places)}. Give another {arg.key_added}."
        )


def types_column(key: str) -> str:
    """Where a run cell by cell keeps each cell's row of the table."""
    return f"{key}_cluster"


def check_no_corrections_lost(container: Container, key: str) -> None:
    """A subset's corrections live on in the object that it came from."""
    try:
        earlier = container.runs[key]().table
    except (KeyError, InputError):  # Annotating again is the remedy for a damaged result.
        return
    lost = earlier.cluster[earlier.decided_by == USER]
    if len(lost) and container.n_cells >= earlier.n_cells.sum():
        raise InputError(
            f"Annotating again would discard your corrections to {listed(lost)}. Give another "
            f"{arg.key_added}, or first delete {_entry(key)}."
        )


def for_new_run(container: Container, result: Result, key: str) -> Changes:
    check_room(container, key, per_cell=result.cells is not None)
    if (cells := result.cells) is not None:
        # A Seurat assay may hold only some of the cells.
        cells = cells if len(cells) == container.n_cells else cells.reindex(container.cell_names())
        return _cell_by_cell(_changes(container, result, key, pd.Categorical(cells.cluster)), cells)
    groupby = result.provenance.get("groupby")
    if (clusters := container.groups(groupby)) is None:
        raise InputError(
            f"The cells have no column {groupby!r}, so the result is for others. Annotate again."
        )
    return _changes(container, result, key, clusters)


def revisable_run(container: Container, key: str) -> Run:
    run = find_run(container, key)
    if run.is_reclustered:
        raise InputError(
            f"The cells have new clusters since the run {key!r}, so a change could reach the wrong cells. "
            f"Annotate again, or go back to the clusters in {run.result.provenance['groupby']!r}."
        )
    labels = f"{key}_cell_type"
    if labels not in _unedited(container, run) and labels in container.columns:
        raise InputError(
            f"The column {labels!r} was edited by hand, and the edits would be lost. Rename or delete it, or "
            "annotate again."
        )
    return run


def for_revision(container: Container, result: Result, key: str, overwrite_columns: bool) -> Changes:
    """For a result that was corrected or rolled up."""
    run = revisable_run(container, key)
    ours = _unedited(container, run)
    derived = [*(f"{key}_{column}" for column in FOR_FIGURES), *cell_columns(result, key).values()]
    taken = [name for name in derived if name in container.columns and name not in ours]
    if taken and not overwrite_columns:
        raise InputError(
            f"This would overwrite your own {listed(taken)}. Rename it, or set {arg.overwrite_columns} to "
            "replace it."
        )
    changes = _changes(container, result, key, run.cell_clusters())
    own = {column: f"{key}_{column}" for column in ("confidence", "status")}
    if not result.provenance.get("per_cell") or not container.columns.keys() >= {*own.values()}:
        return changes
    return _cell_by_cell(
        changes, pd.DataFrame({column: container.read_column(name) for column, name in own.items()})
    )


def for_merge(container: Container, result: Result, clusters: pd.Categorical, key: str) -> Changes:
    """For a result with a subset's subclusters, which also gets a column of `clusters`."""
    check_room(container, key)
    column = result.provenance["groupby"]
    if not is_merged(container, key) and (key in container.entries or column in container.columns):
        taken = f"the run {key!r}" if key in container.entries else f"your own column {column!r}"
        raise InputError(f"The merged labels would replace {taken}. Give another {arg.key_added}.")
    changes = _changes(container, result, key, clusters)
    changes.values.insert(0, column, pd.Categorical([*result.table.cluster, None], clusters.categories))
    return changes


def is_merged(container: Container, key: str) -> bool:
    return key in container.runs and "subclusters" in container.runs[key]().provenance


def _changes(container: Container, result: Result, key: str, clusters: pd.Categorical) -> Changes:
    rows = table_rows(result, clusters)
    if len(strangers := clusters[(rows < 0) & (clusters.codes >= 0)].unique()):
        raise InputError(
            f"The result has no cluster {listed(strangers)}, so it is for other cells. Annotate again."
        )
    values = _cell_values(result, key)
    kept = {*values, result.provenance["groupby"]}
    earlier = (*_derived_earlier(container, key), *_earlier_types(container, key))
    dropped = [name for name in earlier if name not in kept]
    in_legend = result.table.sort_values("label_order")
    # A name that several clusters share takes the colour of the first.
    colours = {
        name: dict(in_legend[[column, "colour"]].drop_duplicates(column).to_numpy())
        for column, name in _column_names(result, key).items()
        if _is_figure_name(result, column)
    }
    return Changes(key, result, values, rows % len(values), dropped, colours)


def _cell_by_cell(changes: Changes, cells: pd.DataFrame) -> Changes:
    """With each cell's own confidence and status, unless the user has since decided its type's."""
    table, key = changes.result.table, changes.key
    own = pd.DataFrame(
        {
            "row": changes.rows,
            "confidence": cells.confidence.astype(float).to_numpy(),
            "status": cells.status.to_numpy(object),
        }
    )
    rows = own.groupby(list(own), dropna=False, sort=False).ngroup().to_numpy()
    own = own.iloc[np.unique(rows, return_index=True)[1]].reset_index(drop=True)
    values = changes.values.iloc[own.row].reset_index(drop=True)
    by_user = np.append(table.decided_by == USER, True)[own.row]
    confidence, status = f"{key}_confidence", f"{key}_status"
    values[confidence] = own.confidence.where(values[confidence].notna()).fillna(values[confidence])
    values[status] = own.status.where(~by_user & own.status.notna(), values[status])
    types = pd.Categorical([*table.cluster, None], table.cluster)[own.row.to_numpy()]
    values.insert(0, changes.result.provenance["groupby"], types)
    return replace(changes, values=values, rows=rows)


def _earlier_types(container: Container, key: str) -> list[str]:
    """The column of an earlier run cell by cell, if there is one."""
    if types_column(key) in container.columns:
        with suppress(KeyError, InputError):
            return [types_column(key)] * bool(container.runs[key]().provenance.get("per_cell"))
    return []


def _column_names(result: Result, key: str) -> dict[str, str]:
    return {column: f"{key}_{column}" for column in (*PER_CELL, *FOR_FIGURES)} | cell_columns(result, key)


def _is_figure_name(result: Result, column: str) -> bool:
    levels = result.provenance.get("levels") or ()
    return column in ("label", "short_name", *(f"{level}_short_name" for level in levels))


def _cell_values(result: Result, key: str) -> pd.DataFrame:
    """A row for each cluster, and a last one for cells that have none."""
    names = _column_names(result, key)
    values = result.table[list(names)].reindex(range(len(result.table) + 1))
    in_legend = result.table.sort_values("label_order")
    for column in names:
        if column == "state" or _is_figure_name(result, column):
            values[column] = pd.Categorical(values[column], in_legend[column].dropna().unique())
    if CELLXGENE in values:
        values.loc[len(result.table), CELLXGENE] = CELLXGENE_UNKNOWN
    return values.rename(columns=names)


def _unedited(container: Container, run: Run) -> list[str]:
    """The columns that are still as the run wrote them."""
    values = _cell_values(run.result, run.key)
    rows = table_rows(run.result, run.cell_clusters()) % len(values)
    present = (name for name in values if name in container.columns)
    return [name for name in present if holds(container.read_column(name), values[name], rows)]


def _derived_earlier(container: Container, key: str) -> list[str]:
    """The columns that followed from an earlier result's labels, which would contradict new ones.

    The cells may have new clusters by now, so a column is known by the values that it has beside the labels.
    """
    labels = f"{key}_cell_type"
    with suppress(KeyError, InputError):
        earlier = container.runs[key]()
        names = [name for name in cell_columns(earlier, key).values() if name in container.columns]
        if names and labels in container.columns:
            values = _cell_values(earlier, key)
            return [
                name for name in names if _pairs(container, labels, name) <= _pairs_in(values, labels, name)
            ]
    return []


def _pairs(container: Container, first: str, second: str) -> set[tuple[object, ...]]:
    return _pairs_in(
        pd.DataFrame({name: container.read_column(name) for name in (first, second)}), first, second
    )


def _pairs_in(table: pd.DataFrame, first: str, second: str) -> set[tuple[object, ...]]:
    distinct = table[[first, second]].drop_duplicates().astype(object)
    return set(map(tuple, distinct.where(distinct.notna(), None).to_numpy()))


def _entry(key: str) -> str:
    return worded(f"uns[{key!r}]", r=f"{key!r} in Misc() or metadata()")
