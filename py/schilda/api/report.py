"""The public functions that draw a result."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from schilda.errors import InputError
from schilda.files import replacing
from schilda.io import r_objects
from schilda.io.cells.groups import find_groups
from schilda.io.inputs import is_cells
from schilda.io.outputs import check_output
from schilda.io.result import stored_results
from schilda.report.embedding import Embedding
from schilda.report.labels import rows_of
from schilda.report.layouts import LAYOUTS, Layout
from schilda.result.result import Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SUFFIXES = (".html", ".htm")
Clusters = Iterable[str | int] | str | int | None


def write_report(x: Any, path: str | Path, *, key: str = "hilda", embedding: str | None = None) -> None:
    """Write the labels, plots, evidence and methods as one HTML file that needs no network.

    Args:
        x: A `Result` or its .json file; or an annotated AnnData, rpy2 object, .h5ad or .rds file,
            whose embedding is then drawn too.
        path: The .html file.
        key: The `key_added` of an object's run.
        embedding: The name of the embedding. By default a UMAP, a t-SNE or the like is looked for.
    """
    check_output(Path(path).expanduser(), SUFFIXES)
    x = _opened(x)
    report_on(stored_results.read_result(x, key), x, path, embedding)


def report_on(result: Result, cells: Any, path: str | Path, embedding: str | None = None) -> None:
    """The report of `result`, with an embedding if `cells` is an open object that has one."""
    from schilda.report.page import render

    page = render(result, _embedding(cells, result.provenance.get("groupby"), embedding))
    with replacing(Path(path).expanduser()) as draft:
        draft.write_text(page, encoding="utf-8")


def report_from_r(
    result: Result, cells: Mapping[str, Any] | None, path: str, embedding: str | None = None
) -> None:
    check_output(Path(path), SUFFIXES)
    report_on(result, cells, path, embedding)


def plot_dots(x: Any, *, clusters: Clusters = None, key: str = "hilda") -> "Figure":
    """The deciding genes in each cluster: detection and mean level, or marker rank where no cells were read.

    Args:
        x: As for `write_report`.
        clusters: Those to draw. By default all, or the 200 in most need of a look.
        key: The `key_added` of an object's run.
    """
    from schilda.report import figures

    return figures.dots(plot_layout(x, "dots", clusters, key))


def plot_candidates(x: Any, *, clusters: Clusters = None, key: str = "hilda") -> "Figure":
    """Each cluster's label and runners-up, with their probabilities. The arguments are `plot_dots`'s."""
    from schilda.report import figures

    return figures.candidates(plot_layout(x, "candidates", clusters, key))


def plot_ontology(x: Any, *, clusters: Clusters = None, key: str = "hilda") -> "Figure":
    """The labels as a tree of the Cell Ontology. The arguments are `plot_dots`'s."""
    from schilda.report import figures

    return figures.ontology(plot_layout(x, "ontology", clusters, key))


def plot_layout(x: Any, plot: str, clusters: Clusters = None, key: str = "hilda") -> Layout:
    result = stored_results.read_result(_opened(x), key)
    return LAYOUTS[plot](result, rows_of(result, clusters))


def _opened(x: Any) -> Any:
    if stored_results.may_hold_result(x):
        return stored_results.opened(x)
    given = str(x) if isinstance(x, str | os.PathLike) else f"A {type(x).__name__}"
    raise InputError(
        f"{given} holds no evidence to draw. Give what annotate returned, or wrote as .json, .h5ad or .rds."
    )


def _embedding(x: Any, groupby: str | None, name: str | None) -> Embedding | None:
    if r_objects.needs_r(x):
        x = r_objects.exported("cell_embeddings", x, groupby)
    if isinstance(x, Mapping):  # From `cell_embeddings` in R/report.R.
        return Embedding.chosen(x["embeddings"] or {}, x["cells"].cluster, name)
    # The clusters' column may have been dropped since; the rest of the report does not need it.
    if is_cells(x) and groupby in x.obs:
        codes, groups = find_groups(x.obs, groupby)
        return Embedding.chosen(x.obsm, np.array([*groups, None], object)[codes], name)
    return Embedding.chosen({}, (), name)
