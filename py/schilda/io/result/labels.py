"""Predicted and true labels, from whatever holds them, side by side for each cluster."""

import logging
import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Any

import pandas as pd

from schilda.errors import InputError, arg, listed, worded
from schilda.io import r_objects
from schilda.io.cells.groups import group_name
from schilda.io.inputs import as_cells
from schilda.io.outputs import unescaped
from schilda.io.result import stored_results
from schilda.io.tables.table_files import name_key, read_table
from schilda.result.result import UNKNOWN, Result

logger = logging.getLogger(__name__)

CLUSTER_COLUMNS = ("cluster", "clusters", "seurat_clusters", "leiden", "louvain", "group", "ident")
PREDICTED_COLUMNS = ("cl_id", "cell_type", "predicted", "label", "annotation")
TRUE_COLUMNS = ("truth", "true_label", "cl_id", "cl_ids", "label", "cell_type", "annotation")


@dataclass(frozen=True)
class Run:
    """A table with a label for each cluster; and the annotated `cells`, where it came from an object."""

    table: pd.DataFrame
    provenance: Mapping[str, Any] | None = None
    cells: Any = None

    def column(self, name: str | None) -> pd.Categorical:
        return pd.Categorical.from_codes(*as_cells(self.cells, groupby=name).groups())

    @property
    def groupby(self) -> str | None:
        return (self.provenance or {}).get("groupby")


def pair_labels(predicted: Any, truth: Any, by: Any, against: Any, key: str, single: str) -> pd.DataFrame:
    """One row per cluster, with dataset (`single` without `by`), cluster, truth, share and each run's label."""
    run = _open_run(predicted, key, "predicted")
    column = by if isinstance(by, str) else None
    # For cells, `by` is theirs, even where the result has a column of that name.
    own = column if run.cells is None else None
    clusters = _predictions(run.table, own, "predicted")
    if against is not None:
        clusters = _joined(
            clusters, _predictions(_second_run(against, run, key).table, own, "against"), "against"
        )
    clusters = _joined(clusters, _majority(_truths(truth, run, column)), "truth")
    if column is not None and "dataset" not in clusters:
        raise InputError(
            f"{arg.by} is {by!r}, and neither table has such a column. Name the column of data sets."
        )
    if column is None:
        groups = {} if by is None else dict(_cells(_as_table(by, "by")).iloc[:, :2].to_numpy())
        clusters["dataset"] = single if by is None else clusters.cluster.map(groups)
    return clusters.assign(dataset=clusters.dataset.astype(object).where(clusters.dataset.notna(), "(none)"))


def _open_run(x: Any, key: str, role: str) -> Run:
    if not stored_results.may_hold_result(x):
        return Run(_as_table(x, role))
    x = stored_results.opened(x)
    result = stored_results.read_result(x, key)
    return Run(result.table, result.provenance, x if stored_results.is_object(x) else None)


def _second_run(against: Any, first: Run, key: str) -> Run:
    is_key = first.cells is not None and _is_name(against)
    second = _open_run(first.cells, against, "against") if is_key else _open_run(against, key, "against")
    if first.groupby and second.groupby and first.groupby != second.groupby:
        raise InputError(
            f"One run labels {first.groupby!r} and the other {second.groupby!r}, so their clusters are not "
            "pairs. Evaluate each on its own."
        )
    return second


def _is_name(x: Any) -> bool:
    return isinstance(x, str) and not Path(x).expanduser().is_file()


def _as_table(x: Any, role: str) -> pd.DataFrame:
    x = r_objects.as_python(x)
    if isinstance(x, Result):
        return x.table
    if isinstance(x, str | os.PathLike):
        return read_table(x, expected=(*CLUSTER_COLUMNS, *TRUE_COLUMNS)).map(unescaped)
    if isinstance(x, Mapping | pd.Series):
        return pd.DataFrame(list(x.items()), columns=["cluster", "label"], dtype=object)
    if not isinstance(x, pd.DataFrame):
        raise InputError(
            f"{arg(role)} is a {type(x).__name__}, which does not say which cluster each value belongs to. "
            f"Give a {worded('mapping', r='named list that goes')} from cluster names, a table or a table's "
            "file."
        )
    # Row names can be the clusters; plain row numbers only where there is no other column to be.
    return (
        x if isinstance(x.index, pd.RangeIndex) and x.shape[1] > 1 else x.reset_index(allow_duplicates=True)
    )


def _truths(truth: Any, run: Run, by: str | None) -> pd.DataFrame:
    """Rows of cluster and truth: one for each cluster, or one for each cell."""
    if run.cells is not None and _is_name(truth):
        columns = {"cluster": run.groupby, "truth": truth} | ({"dataset": by} if by else {})
        return pd.DataFrame({role: run.column(name) for role, name in columns.items()}).astype(object)
    if isinstance(truth, str) and truth in run.table:
        return _labels(run.table, (truth,), by, "truth")
    if _is_name(truth):
        raise InputError(
            f"{arg.truth} is {truth!r}, which is no file and no column of the predictions "
            f"({listed(run.table)}). Give a table of true labels, or the annotated cells with the name of "
            "their column."
        )
    return _labels(_as_table(truth, "truth"), TRUE_COLUMNS, by, "truth")


def _predictions(table: pd.DataFrame, by: str | None, role: str) -> pd.DataFrame:
    labels = _labels(table, PREDICTED_COLUMNS, by, role).dropna(subset="cluster")
    if (repeated := labels.duplicated(_keys(labels))).any():
        raise InputError(
            f"{arg(role)} has the clusters {listed(labels.cluster[repeated].unique())} more than once. If "
            f"they are from several data sets, name that column with {arg.by}."
        )
    return labels.assign(**{role: labels[role].where(labels[role].notna(), UNKNOWN)})


def _labels(table: pd.DataFrame, wanted: tuple[str, ...], by: str | None, role: str) -> pd.DataFrame:
    """Each row's label is the first of the `wanted` columns that it fills, so an id wins over a name."""
    # A result's `label` is for figures, and may hold a gene.
    names = [name for name in table if name != by and not (name == "label" and "label_order" in table)]
    keyed = {name_key(str(name)): name for name in reversed(names)}
    labels = [keyed[key] for key in map(name_key, wanted) if key in keyed]
    others = [name for name in names if name not in labels]
    clusters = [keyed[key] for key in map(name_key, CLUSTER_COLUMNS) if key in keyed] or others[:1]
    spare = [name for name in others if name not in (*clusters[:1], "", "index")]
    if not clusters or not (labels or len(spare) == 1) or table.columns.has_duplicates:
        raise InputError(
            f"{arg(role)} has the columns {listed(table)}, and which hold the clusters and the labels is not "
            'clear. Name one of them "cluster" and one "label".'
        )
    columns = (column for _, column in _cells(table[labels or spare]).items())
    label = reduce(lambda first, second: first.where(first.notna(), second), columns)
    found = _cells(table[clusters[:1]]).set_axis(["cluster"], axis=1).assign(**{role: label})
    return found.assign(dataset=_cells(table[[by]])[by]) if by in table else found


def _cells(table: pd.DataFrame) -> pd.DataFrame:
    """As text, with None where there is none."""
    text = table.astype(object).map(lambda cell: group_name(cell).strip()).astype(object)
    return text.where(table.notna() & (text != ""), None).reset_index(drop=True)


def _keys(table: pd.DataFrame) -> list[str]:
    return [name for name in ("dataset", "cluster") if name in table]


def _majority(truths: pd.DataFrame) -> pd.DataFrame:
    """Each cluster's commonest label, and its share of those that are labelled. Ties go by the alphabet."""
    keys = _keys(truths)
    counts = truths.dropna(subset=["cluster", "truth"]).groupby([*keys, "truth"], dropna=False).size()
    rows = counts.rename("share").reset_index()
    rows["share"] = rows.share / rows.groupby(keys, dropna=False).share.transform("sum")
    commonest = rows.sort_values("share", ascending=False, kind="stable").drop_duplicates(keys)
    return commonest.astype(dict.fromkeys(keys, object))


def _joined(clusters: pd.DataFrame, other: pd.DataFrame, role: str) -> pd.DataFrame:
    keys = [name for name in _keys(clusters) if name in other]
    if len(keys) < len(_keys(clusters)) and clusters.cluster.duplicated().any():
        raise InputError(
            f"Clusters' names repeat between data sets, so {role} needs the column that by names."
        )
    joined = clusters.merge(other, how="left", on=keys)
    if joined[role].isna().all():
        raise InputError(
            f"The predictions are for the clusters {listed(clusters.cluster)}, and {role} has labels for "
            f"{listed(other.cluster)}. Give labels by the same clusters' names, or for cells, a column's name."
        )
    if len(missing := joined.cluster[joined[role].isna()]):
        logger.warning("%s has no label for the clusters %s, which are left out.", role, listed(missing))
    if len(extra := other.cluster[~other.cluster.isin(clusters.cluster)]):
        logger.info("%s also has the clusters %s, which the predictions lack.", role, listed(extra, 5))
    return joined
