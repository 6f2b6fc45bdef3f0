"""The public functions that draw a result."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from schilda.errors import InputError, arg
from schilda.files import replacing
from schilda.io import r_objects
from schilda.io.inputs import as_cells, is_cells
from schilda.io.outputs import check_output
from schilda.io.result import stored_results
from schilda.report import layouts
from schilda.report.chosen_genes import Genes, default_dots, given_dots
from schilda.report.copy_number import copy_number
from schilda.report.labels import for_drawing, rows_of
from schilda.report.layouts import Layout
from schilda.report.source import Source
from schilda.result.container import Container
from schilda.result.result import Result
from schilda.result.runs import read_run

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SUFFIXES = (".html", ".htm")
PLAIN_STEMS = ("", "report", "index", "result", "results", "labelled", "labeled", "corrected")
Clusters = Iterable[str | int] | str | int | None


def write_report(
    x: Any, path: str | Path, *, key: str = "hilda", embedding: str | None = None, title: str | None = None
) -> None:
    """Write one HTML file, which needs no network, in which the labels can be reviewed and corrected.

    Args:
        x: A `Result` or its .json file; or an annotated AnnData, rpy2 object, .h5ad or .rds file,
            whose embedding is then drawn too.
        path: The .html file.
        key: The `key_added` of an object's run.
        embedding: The name of the embedding. By default a UMAP, a t-SNE or the like is looked for.
        title: The data set's name. The default is the object's own title or project, or else a file's name.

    Example:
        schilda.write_report(labelled, "report.html", title="Pancreas, donor 1")
    """
    check_output(Path(path).expanduser(), SUFFIXES)
    if not isinstance(title, str | None):
        raise InputError(f"{arg.title} is {title!r}. Give the data set's name as text.")
    _write(_source(x, key), x, path, embedding, title)


def write_run_report(result: Result, x: Any, read_from: Path, path: Path, key: str) -> None:
    """The report of a run that was just made on the open input `x`, which holds it already if it is an AnnData."""
    drawn = r_objects.labelled(x, result, key) if r_objects.needs_r(x) else x if is_cells(x) else result
    _write(_source(drawn, key), read_from, path, None, None)


def _write(source: Source, origin: Any, path: str | Path, embedding: str | None, title: str | None) -> None:
    from schilda.report.page import render

    page = render(source, title or source.title or _title(origin, path, source), embedding)
    with replacing(Path(path).expanduser()) as draft:
        draft.write_text(page, encoding="utf-8")


def plot_dots(
    x: Any, *, clusters: Clusters = None, genes: Genes | None = None, key: str = "hilda"
) -> "Figure":
    """Each label's canonical markers and deciding genes in every cluster, as a dot plot.

    Dots show detection and mean level, or a marker's rank where no cells were read.

    Args:
        x: As for `write_report`.
        clusters: Those to draw, by name or label. By default all, or the 200 in most need of a look.
        genes: Your own genes, in their order, or a mapping of their groups. Those that the result does not hold
            are read from the cells.
        key: The `key_added` of an object's run.

    Example:
        schilda.plot_dots(labelled, genes=["INS", "GCG", "SST"]).savefig("dots.pdf")
    """
    from schilda.report import figures

    return figures.dots(plot_layout(x, "dots", clusters, key, genes))


def plot_candidates(x: Any, *, clusters: Clusters = None, key: str = "hilda") -> "Figure":
    """Each cluster's label with its confidence, beside the runner-up. The arguments are `plot_dots`'s.

    Example:
        schilda.plot_candidates(labelled, clusters=[1, 5]).savefig("candidates.pdf")
    """
    from schilda.report import figures

    return figures.candidates(plot_layout(x, "candidates", clusters, key))


def plot_ontology(x: Any, *, clusters: Clusters = None, key: str = "hilda") -> "Figure":
    """The labels as a tree of the Cell Ontology. The arguments are `plot_dots`'s.

    Example:
        schilda.plot_ontology(labelled).savefig("tree.pdf")
    """
    from schilda.report import figures

    return figures.ontology(plot_layout(x, "ontology", clusters, key))


def plot_composition(x: Any, *, clusters: Clusters = None, key: str = "hilda") -> "Figure":
    """Each label's share of each sample's cells, after a run with `sample`. The arguments are `plot_dots`'s.

    With `clusters`, the shares are of those clusters' cells.

    Example:
        schilda.annotate(adata, groupby="leiden", sample="donor")
        schilda.plot_composition(adata).savefig("composition.pdf")
    """
    from schilda.report import figures

    return figures.composition(plot_layout(x, "composition", clusters, key))


def plot_copy_number(x: Any, *, clusters: Clusters = None, key: str = "hilda") -> "Figure":
    """Each cluster's gains and losses along the genome, where cells were read. The arguments are `plot_dots`'s.

    Example:
        schilda.plot_copy_number(labelled).savefig("copy_number.pdf")
    """
    from schilda.report import figures

    return figures.copy_number(plot_layout(x, "copy_number", clusters, key))


def plot_layout(
    x: Any, plot: str, clusters: Clusters = None, key: str = "hilda", genes: Genes | None = None
) -> Layout:
    """What a plot shows. R draws the same table with ggplot2."""
    source = _source(x, key)
    rows = rows_of(source.result, clusters)
    if plot == "composition":
        return layouts.composition(source.result, rows)
    if plot != "dots":
        return {"candidates": layouts.candidates, "ontology": layouts.ontology, "copy_number": copy_number}[
            plot
        ](rows)
    rows, left_out = for_drawing(rows)
    return layouts.dots(
        default_dots(source, rows) if genes is None else given_dots(source, rows, genes), left_out
    )


def _source(x: Any, key: str) -> Source:
    if r_objects.needs_r(x):
        x = r_objects.exported("describe_drawn", x)
    if isinstance(x, Mapping) and isinstance(container := x.get("container"), Container):  # From R/report.R.
        embeddings, expression = lambda: x["embeddings"]() or {}, lambda: x["cells"]().expression()
        return Source(read_run(container, key).result, key, x["title"], container, embeddings, expression)
    if not stored_results.may_hold_result(x):
        given = str(x) if isinstance(x, str | os.PathLike) else f"A {type(x).__name__}"
        raise InputError(
            f"{given} holds no evidence to draw. Give what annotate returned, or wrote as .json, .h5ad or .rds."
        )
    if not is_cells(x):
        return Source(stored_results.read_result(x, key), key)
    adata = stored_results.opened(x)
    container, title = stored_results.container_of(adata), adata.uns.get("title")
    result, expression = read_run(container, key).result, as_cells(adata).expression
    return Source(
        result, key, title if isinstance(title, str) else None, container, lambda: adata.obsm, expression
    )


def _title(x: Any, path: str | Path, source: Source) -> str:
    """The name of the input's file or the report's, unless it says nothing; or else the species and tissue."""
    stems = [Path(each).name.partition(".")[0] for each in (x, path) if isinstance(each, str | os.PathLike)]
    provenance = source.result.provenance
    described = f"{provenance['species'].capitalize()} {', '.join(provenance['tissues']) or 'cells'}"
    return next((stem for stem in stems if stem.casefold() not in PLAIN_STEMS), described)
