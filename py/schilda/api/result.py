"""The public functions for what follows annotation: reading a result back, correcting it, passing it on."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from schilda.corrections.apply import corrected
from schilda.corrections.edits import read_edits
from schilda.graph.knowledge import Graph, load_graph
from schilda.io import r_objects
from schilda.io.inputs import is_anndata
from schilda.io.result import annotated, stored_results, subsets
from schilda.result import changes, levels
from schilda.result.result import Result


def results(x: Any, *, key: str = "hilda") -> Result:
    """The result in a .json file, or the one that `annotate` stored in an AnnData or R object under `key`.

    An AnnData's result follows renamed clusters, and is refused once the cells were clustered anew.

    Example:
        schilda.results("labelled.h5ad").table
    """
    return stored_results.read_result(x, key)


def correct(
    x: Any,
    labels: Any,
    *,
    key: str = "hilda",
    graph: Graph | str | Path | None = None,
    overwrite_columns: bool = False,
) -> Result:
    """Put your own labels in place of some clusters'. If one is wrong, none is applied.

    Args:
        x: A result, an annotated AnnData, or anything else that `results` reads.
        labels: A mapping from cluster to a Cell Ontology name or id, a short name, "parent > own name",
            "Doublet", "Low quality" or "Unknown"; or the result's table with `cell_type` or `cl_id` edited, as a
            DataFrame or a file.
        key: The `key_added` of the run.
        graph: The graph of the run, if it was not the bundled one.
        overwrite_columns: Replace `hilda_label`, a rolled-up column or the like even if you have edited it since.

    Returns:
        The new result. An AnnData is also changed in place; results, files and R objects never are.

    Example:
        schilda.correct(labelled, {"3": "pancreatic ductal cell", "5": "Unknown"})
    """
    before, loaded = results(x, key=key), load_graph(graph)
    result = corrected(before, read_edits(r_objects.as_python(labels), before), loaded)
    return _stored(x, levels.refreshed(result, loaded.cell_types), key, overwrite_columns)


def roll_up(
    x: Any,
    to: str | Iterable[str] = levels.LINEAGE,
    *,
    name: str = "coarse",
    key: str = "hilda",
    graph: Graph | str | Path | None = None,
    overwrite_columns: bool = False,
) -> Result:
    """Add a coarser level beside the labels. The other arguments are those of `correct`.

    Args:
        to: "lineage", or Cell Ontology names or ids. A label below none of them stays as it is.
        name: The level's name. Use one per level.
        overwrite_columns: Replace your own columns of these names.

    Returns:
        The result with the columns `coarse`, `coarse_cl_id` and `coarse_short_name`. An AnnData also gains
        them, as `obs["hilda_coarse"]` and so on.

    Example:
        schilda.roll_up(labelled, ["endocrine cell", "leukocyte"], name="broad")
    """
    result = levels.with_level(results(x, key=key), to, name, load_graph(graph).cell_types)
    return _stored(x, result, key, overwrite_columns)


def add_cellxgene_columns(
    x: Any, *, key: str = "hilda", graph: Graph | str | Path | None = None, overwrite_columns: bool = False
) -> Result:
    """Add `cell_type_ontology_term_id`, as CELLxGENE's schema wants it, to the table and an AnnData's `obs`.

    The arguments are those of `correct`. Only `overwrite_columns` replaces your own column of that name.

    Example:
        schilda.add_cellxgene_columns(labelled)
    """
    result = levels.with_cellxgene(results(x, key=key), load_graph(graph).cell_types)
    return _stored(x, result, key, overwrite_columns)


def merge_subclusters(
    x: Any,
    subset: Any,
    *,
    key: str | None = None,
    subset_key: str | None = None,
    key_added: str = "fine",
    name: str | None = None,
) -> Result:
    """Put the labels of a subset that was clustered and annotated again back among all the cells.

    The cells of a subcluster that came out unknown keep the cluster and label that they had.

    Args:
        x: The whole annotated AnnData; or an rpy2 object, .h5ad or .rds file, which is only read.
        subset: Some of its cells, under the same names, with a run of their own.
        key: The run of `x` that labels the other cells. The default is an earlier merge under
            `key_added`, so that subsets add up, or else "hilda".
        subset_key: The subset's run. The default is the one that was made on just its cells.
        key_added: The prefix of what `x` gains. Its other runs stay as they are.
        name: What the subclusters' names begin with: "T" gives "T_0". The default is "sub", then "sub2".

    Returns:
        A result for all the cells, which can be corrected and reported like any other. An AnnData gains
        `obs["fine_cluster"]`, and the columns and `uns` entry that `annotate` writes.

    Example:
        schilda.merge_subclusters(labelled, islets, name="islet")
    """
    x = stored_results.opened(x)
    result, clusters = subsets.merge(
        x, subset, key=key, subset_key=subset_key, key_added=key_added, name=name
    )
    if is_anndata(x):
        annotated.apply_changes(x, changes.for_merge(annotated.container_of(x), result, clusters, key_added))
    return result


def _stored(x: Any, result: Result, key: str, overwrite_columns: bool) -> Result:
    if is_anndata(x):
        annotated.apply_changes(
            x, changes.for_revision(annotated.container_of(x), result, key, overwrite_columns)
        )
    return result
