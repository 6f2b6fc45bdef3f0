"""An AnnData as a `Container` of results, and `Changes` applied to it."""

import json
from collections.abc import Mapping
from functools import cache, partial
from typing import TYPE_CHECKING, Any

import pandas as pd

from schilda.errors import InputError
from schilda.io.cells.columns import first_text, text_column
from schilda.result.changes import Changes
from schilda.result.container import Container, result_keys
from schilda.result.result import Result, check_format

if TYPE_CHECKING:
    from anndata import AnnData


def container_of(adata: "AnnData") -> Container:
    return Container(
        n_cells=adata.n_obs,
        cell_names=lambda: adata.obs_names,
        columns={name: first_text(column) for name, column in adata.obs.items()},
        read_column=cache(lambda name: text_column(adata.obs[name])),
        entries=list(adata.uns),
        runs={key: cache(partial(_read, adata.uns[key], key)) for key in result_keys(adata.uns)},
    )


def check_changeable(adata: "AnnData") -> None:
    if adata.is_view and adata.isbacked:
        raise InputError(
            "This is a subset of a backed AnnData, which cannot take new columns. Pass adata.to_memory()."
        )


def apply_changes(adata: "AnnData", changes: Changes) -> None:
    check_changeable(adata)
    users = [name for name in changes.colours if _has_users_colours(adata, name, changes.key)]
    for name, column in _storable(changes.values).items():
        values: Any = column.array[changes.rows]
        set_column(adata, str(name), values.remove_unused_categories() if hasattr(column, "cat") else values)
    for name in changes.dropped:
        del adata.obs[name]
        adata.uns.pop(f"{name}_colors", None)
    for name, colours in changes.colours.items():
        categories = adata.obs[name].cat.categories
        if name not in users or len(adata.uns[f"{name}_colors"]) < len(categories):
            adata.uns[f"{name}_colors"] = [colours[category] for category in categories]
    stored = changes.result.to_dict()
    adata.uns[changes.key] = {
        "format_version": stored["format_version"],
        "table": _storable(changes.result.table).rename(index=str),
        # As JSON, since a cluster's name may hold a slash, which HDF5 would read as a path.
        "evidence": json.dumps(stored["evidence"]),
        "provenance": json.dumps(stored["provenance"]),
    }


def _has_users_colours(adata: "AnnData", name: str, key: str) -> bool:
    table = adata.uns[key].get("table") if key in result_keys(adata.uns) else None
    if not isinstance(table, pd.DataFrame) or "colour" not in table:
        return False
    return not set(adata.uns.get(f"{name}_colors", ())) <= set(table.colour)


def set_column(adata: "AnnData", name: str, values: Any) -> None:
    """scanpy lists a column's colours by position, so they are moved to stay with their categories."""
    before: Any = adata.obs.get(name)
    key = f"{name}_colors"
    adata.obs[name] = values
    if key not in adata.uns or not (hasattr(before, "cat") and hasattr(values, "categories")):
        return
    colours = dict(zip(before.cat.categories, adata.uns[key], strict=False))
    freed = [colour for category, colour in colours.items() if category not in values.categories]
    colours |= zip([each for each in values.categories if each not in colours], freed, strict=False)
    if all(category in colours for category in values.categories):
        adata.uns[key] = [colours[category] for category in values.categories]


def _read(stored: Mapping[str, Any], key: str) -> Result:
    check_format(stored["format_version"])
    try:
        parsed = {part: json.loads(stored[part]) for part in ("evidence", "provenance")}
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"The result under uns[{key!r}] is damaged. Annotate again.") from error
    return Result.from_dict({**stored, **parsed})


def _storable(table: pd.DataFrame) -> pd.DataFrame:
    """Text with gaps can be written to disk only as categories."""
    columns = {
        name: pd.Categorical(column) if column.dtype == object else column for name, column in table.items()
    }
    return pd.DataFrame(columns, table.index, copy=False)
