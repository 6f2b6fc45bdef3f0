"""Results stored in an AnnData."""

import json
import logging
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from schilda.errors import InputError, arg, listed
from schilda.io.cells.groups import find_groups
from schilda.result.corrections import USER
from schilda.result.levels import CELLXGENE, CELLXGENE_UNKNOWN, cell_columns
from schilda.result.result import NUMBERS, PER_CELL, Result, check_format

if TYPE_CHECKING:
    from anndata import AnnData

logger = logging.getLogger(__name__)

# Users edit labels by hand, but seldom all of these.
WITNESSES = ("cell_type", "cl_id", "confidence")


def check_key(key: str, groupby: str | None = None) -> None:
    if not isinstance(key, str) or not key.strip(" .") or "/" in key:
        raise InputError(f'{arg.key_added} is {key!r}. Give a name with no slash, such as "hilda" or "fine".')
    if groupby in [f"{key}_{column}" for column in PER_CELL]:
        raise InputError(
            f"The result would overwrite {groupby!r}, which holds the groups. Give another {arg.key_added}."
        )


def check_changeable(adata: "AnnData") -> None:
    if adata.is_view and adata.isbacked:
        raise InputError(
            "This is a subset of a backed AnnData, which cannot take new columns. Pass adata.to_memory()."
        )


def check_room(adata: "AnnData", key: str) -> None:
    """Only an earlier result may be replaced."""
    check_changeable(adata)
    taken = [f"obs[{name!r}]" for column in PER_CELL if (name := f"{key}_{column}") in adata.obs]
    # Concatenating or converting an object keeps a result's columns and drops `uns`.
    if key == "hilda" or len(taken) == len(PER_CELL):
        taken = []
    taken += [f"uns[{key!r}]"] * (key in adata.uns)
    if taken and key not in stored_keys(adata):
        raise InputError(
            f"{arg('key_added', key)} would overwrite your own {', '.join(taken)}. Give another "
            f"{arg.key_added}."
        )


def check_corrections(adata: "AnnData", key: str) -> None:
    """A subset's corrections live on in the object that it came from."""
    earlier = adata.uns[key].get("table") if key in stored_keys(adata) else None
    if not isinstance(earlier, pd.DataFrame) or not {"decided_by", "n_cells"} <= set(earlier):
        return
    lost = earlier.cluster[earlier.decided_by == USER]
    if len(lost) and adata.n_obs >= earlier.n_cells.sum():
        raise InputError(
            f"Annotating again would discard your corrections to {listed(lost)}. Give another "
            f"{arg.key_added}, or first delete uns[{key!r}]."
        )


def store_result(adata: "AnnData", result: Result, key: str) -> None:
    """Write the `{key}_*` columns of `obs`, and `uns[key]`."""
    names = {column: f"{key}_{column}" for column in PER_CELL} | cell_columns(result, key)
    per_cell = _per_cell(adata, result, list(names))
    drop_derived(adata, key, keep=(*names.values(), result.provenance["groupby"]))
    for column, name in names.items():
        set_column(adata, name, per_cell[column].array)
    stored = result.to_dict()
    adata.uns[key] = {
        "format_version": stored["format_version"],
        "table": _storable(result.table).rename(index=str),
        # As JSON, since a cluster's name may hold a slash, which HDF5 would read as a path.
        "evidence": json.dumps(stored["evidence"]),
        "provenance": json.dumps(stored["provenance"]),
    }


def drop_derived(adata: "AnnData", key: str, keep: tuple[str, ...] = ()) -> None:
    """What followed from an earlier result's labels would contradict new ones."""
    with suppress(InputError):
        for name in own_columns(adata, following_clusters(adata, key), key):
            if name not in keep:
                del adata.obs[name]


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


def holds(adata: "AnnData", name: str, result: Result, column: str) -> bool:
    """Whether `obs[name]` is still what the result's column gives these cells."""
    expected = _per_cell(adata, result, [column])[column]
    return name in adata.obs and adata.obs[name].astype(object).reset_index(drop=True).equals(
        expected.astype(object).reset_index(drop=True)
    )


def own_columns(adata: "AnnData", result: Result, key: str) -> list[str]:
    """The rolled-up and CELLxGENE columns that `result` wrote, and that nobody has edited since."""
    return [name for column, name in cell_columns(result, key).items() if holds(adata, name, result, column)]


def _per_cell(adata: "AnnData", result: Result, columns: list[str]) -> pd.DataFrame:
    codes, names = find_groups(adata.obs, result.provenance["groupby"])
    table = result.table.set_index("cluster")
    if strangers := [name for name in names if name not in table.index]:
        raise InputError(
            f"The result has no cluster {listed(strangers)}, so it is for other cells. Annotate again."
        )
    rows = table.loc[names, columns].reset_index(drop=True)
    if CELLXGENE in rows and (codes < 0).any():
        rows.loc[-1, CELLXGENE] = CELLXGENE_UNKNOWN
    return _storable(rows).reindex(codes)


def stored_keys(adata: "AnnData") -> list[str]:
    return [
        key
        for key, value in adata.uns.items()
        if isinstance(value, dict) and {"format_version", "evidence"} <= set(value)
    ]


def stored_result(adata: "AnnData", key: str) -> Result:
    """The result, if it still describes the clusters. A subset of the cells gets a warning."""
    result = following_clusters(adata, key)
    if result.provenance.get("groupby") in adata.obs and not _has_sizes(adata, result):
        logger.warning(
            "The run %r labelled %s cells, and its figures are of those, not of these %s.",
            key,
            f"{result.table.n_cells.sum():,}",
            f"{adata.n_obs:,}",
        )
    return result


def is_of_these_cells(adata: "AnnData", key: str) -> bool:
    try:
        return _has_sizes(adata, following_clusters(adata, key))
    except InputError:
        return False


def following_clusters(adata: "AnnData", key: str) -> Result:
    """The result under the names that its clusters have now. Other clusters are refused."""
    result = as_stored(adata, key)
    groupby = result.provenance.get("groupby")
    if groupby not in adata.obs or _agrees(adata, result, key):
        return result
    if (names := _new_names(adata, result, key)) and _agrees(adata, renamed := result.renamed(names), key):
        return renamed
    raise InputError(
        f"The clusters in {groupby!r} no longer agree with the run {key!r}, so its labels and evidence would "
        "reach the wrong cells. Annotate again, or restore that column."
    )


def _agrees(adata: "AnnData", result: Result, key: str) -> bool:
    present = [column for column in WITNESSES if f"{key}_{column}" in adata.obs]
    return set(_sizes(adata, result)) <= set(result.table.cluster) and (
        not present or any(holds(adata, f"{key}_{column}", result, column) for column in present)
    )


def _sizes(adata: "AnnData", result: Result) -> dict[str, int]:
    codes, names = find_groups(adata.obs, result.provenance["groupby"])
    return dict(zip(names, np.bincount(codes[codes >= 0], minlength=len(names)).tolist(), strict=True))


def _has_sizes(adata: "AnnData", result: Result) -> bool:
    return _sizes(adata, result) == dict(zip(result.table.cluster, result.table.n_cells, strict=True))


def _new_names(adata: "AnnData", result: Result, key: str) -> dict[str, str] | None:
    """Each cluster's new name, where its size and labels tell it from all the others."""
    columns = [column for column in WITNESSES if f"{key}_{column}" in adata.obs]
    codes, names = find_groups(adata.obs, result.provenance["groupby"])
    places, first, sizes = np.unique(codes, return_index=True, return_counts=True)
    now = adata.obs[[f"{key}_{column}" for column in columns]].iloc[first].assign(n_cells=sizes)[places >= 0]
    new, old = (
        [tuple(row) for row in table.astype(object).where(table.notna(), None).to_numpy()]
        for table in (now, result.table[[*columns, "n_cells"]])
    )
    if not columns or len(set(old)) < len(old) or len(new) != len(old) or set(new) != set(old):
        return None
    found = {cluster: names[new.index(row)] for cluster, row in zip(result.table.cluster, old, strict=True)}
    # A name that passed to another cluster could mean either in a correction.
    return None if any(name in found and name != cluster for cluster, name in found.items()) else found


def as_stored(adata: "AnnData", key: str) -> Result:
    if key not in stored_keys(adata):
        advice = "Annotate them first."
        if f"{key}_status" in adata.obs:
            advice = "Its columns remain, but concatenating or converting drops the evidence. Annotate again."
        raise InputError(
            f"The data hold no result under {key!r} (they hold {listed(stored_keys(adata))}). {advice}"
        )
    stored = adata.uns[key]
    try:
        parsed = {part: json.loads(stored[part]) for part in ("evidence", "provenance")}
    except (KeyError, TypeError, ValueError) as error:
        check_format(stored["format_version"])
        raise InputError(f"The result under uns[{key!r}] is damaged. Annotate again.") from error
    return Result.from_dict(stored | parsed)


def _storable(table: pd.DataFrame) -> pd.DataFrame:
    """Text with gaps can be written to disk only as categories."""
    return table.astype({column: "category" for column in table if column not in NUMBERS})
