"""A subset's labels, put back among the cells that it came from."""

import logging
from typing import TYPE_CHECKING, Any

import pandas as pd

from schilda.errors import InputError, arg, listed
from schilda.io import r_objects
from schilda.io.cells.cells import Cells
from schilda.io.inputs import as_cells, open_anndata
from schilda.io.result import annotated
from schilda.result import subclusters
from schilda.result.corrections import USER
from schilda.result.dots import read_levels
from schilda.result.result import Result

if TYPE_CHECKING:
    from anndata import AnnData

logger = logging.getLogger(__name__)


def cluster_column(key: str) -> str:
    return f"{key}_cluster"


def merge(
    x: Any, subset: Any, key: str | None, subset_key: str | None, key_added: str, name: str | None
) -> tuple[Result, pd.Series]:
    """`merged_run` for two AnnData or R objects, or their paths. Neither is changed."""
    return merged_run(*_whole_run(x, key, key_added), *_subset_run(subset, subset_key), key_added, name)


def merged_run(
    whole: Result,
    cells: Cells,
    subset: Result,
    subset_cells: Cells,
    key_added: str,
    name: str | None = None,
) -> tuple[Result, pd.Series]:
    """The result for all the cells, and the column of clusters that it labels."""
    annotated.check_key(key_added)
    clusters, names = subclusters.split_clusters(_by_cell(cells), _labelled(subset, subset_cells), name)
    clusters.name = cluster_column(key_added)
    result = subclusters.merged(whole, subset, names, clusters)
    if not read_levels(whole, "mean").empty:
        split = cells.with_clusters(clusters.cat.codes.to_numpy("int32"), list(clusters.cat.categories))
        try:
            markers = split.markers()
            result = subclusters.with_dots(result, markers.detection, markers.expression)
        except InputError as fault:
            logger.warning("The labels are merged, but the dot plot will show ranks. %s", fault)
    return result, clusters


def store_merged(adata: "AnnData", result: Result, clusters: pd.Series, key: str) -> None:
    annotated.check_room(adata, key)
    if not _is_merged(adata, key) and (key in adata.uns or clusters.name in adata.obs):
        taken = f"the run {key!r}" if key in adata.uns else f"your own column {clusters.name!r}"
        raise InputError(f"The merged labels would replace {taken}. Give another {arg.key_added}.")
    annotated.drop_derived(adata, key)
    annotated.set_column(adata, cluster_column(key), clusters.array)
    annotated.store_result(adata, result, key)


def for_r(result: Result, clusters: pd.Series) -> dict[str, Any]:
    """What `store_merged` in R/subclusters.R takes."""
    return {"result": result, "clusters": clusters.to_frame().reset_index(drop=True)}


def _whole_run(x: Any, key: str | None, key_added: str) -> tuple[Result, Cells]:
    if r_objects.needs_r(x):
        return _from_r("whole_run", x, key, key_added)
    adata = open_anndata(x)
    return _with_cells(adata, key or (key_added if _is_merged(adata, key_added) else "hilda"))


def _subset_run(subset: Any, key: str | None) -> tuple[Result, Cells]:
    if r_objects.needs_r(subset):
        return _from_r("subset_run", subset, key)
    adata = open_anndata(subset)
    return _with_cells(adata, key or _own_key(adata))


def _from_r(name: str, x: Any, *keys: str | None) -> tuple[Result, Cells]:
    run = r_objects.exported(name, x, *keys)
    return run["result"], run["cells"]


def _with_cells(adata: "AnnData", key: str) -> tuple[Result, Cells]:
    result = annotated.stored_result(adata, key)
    return result, as_cells(adata, groupby=result.provenance["groupby"])


def _own_key(subset: "AnnData") -> str:
    """The run that was made on a subset, as against those that it inherited."""
    keys = [key for key in annotated.stored_keys(subset) if annotated.is_of_these_cells(subset, key)]
    if len(keys) > 1:
        raise InputError(f"The subset has the runs {listed(keys)}. Choose one with {arg.subset_key}.")
    if not keys:
        raise InputError(
            f"The subset has no run of its own cells (it holds {listed(annotated.stored_keys(subset))}). "
            f"Cluster and annotate it first, or name a run with {arg.subset_key}."
        )
    return keys[0]


def _is_merged(adata: "AnnData", key: str) -> bool:
    return key in annotated.stored_keys(adata) and "subclusters" in annotated.as_stored(adata, key).provenance


def _labelled(subset: Result, cells: Cells) -> pd.Series:
    """That a subcluster's markers say nothing is no reason to lose the label that its cells had."""
    table, clusters = subset.table, _by_cell(cells)
    unknown = table.cluster[(table.status == "unknown") & (table.decided_by != USER)]
    if len(unknown):
        logger.warning(
            "The subclusters %s are unknown, so their cells keep their clusters and labels.", listed(unknown)
        )
    return clusters[clusters.notna() & ~clusters.isin(unknown)]


def _by_cell(cells: Cells) -> pd.Series:
    return pd.Series(pd.Categorical.from_codes(cells.codes, pd.Index(cells.clusters)), cells.names)
