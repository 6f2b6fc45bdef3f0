"""Labels for clusters, from a user's markers or cells."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from schilda.annotation.options import RELATIONS, Options
from schilda.annotation.pipeline import annotate_markers
from schilda.errors import InputError, arg
from schilda.graph.additions import with_markers
from schilda.graph.knowledge import Graph, load_graph
from schilda.io import r_objects
from schilda.io.cells.activity import cluster_activity
from schilda.io.cells.cells import Cells
from schilda.io.inputs import is_anndata, open_input
from schilda.io.markers.gene_sets import read_cell_type_markers
from schilda.io.markers.marker_tables import read_markers
from schilda.io.result import annotated
from schilda.llm.settings import LLM, models_of
from schilda.result import changes
from schilda.result.columns import cluster_names
from schilda.result.result import Result, with_samples

logger = logging.getLogger(__name__)


def annotate(
    x: Any,
    *,
    groupby: str | None = None,
    clusters: Any = None,
    per_cell: bool = False,
    level: str = Options.level,
    sample: str | None = None,
    species: str | None = None,
    tissue: str | None = None,
    normal: Iterable[str | int] | str | int | None = None,
    llm: LLM | str | Mapping[str, Any] | Sequence[LLM | str] | None = None,
    graph: Graph | str | Path | None = None,
    key_added: str = "hilda",
    knowledge: Any = None,
    layer: str | None = None,
    markers: Any = None,
    aucell: Any = None,
    columns: Mapping[str, str] | None = None,
    sheet: str | None = None,
    n_markers: int = Options.n_markers,
    n_candidates: int = Options.n_candidates,
    without: Iterable[str] | str = (),
    client: Any = None,
) -> Result:
    """Give each cluster a Cell Ontology label, a confidence and the evidence.

    Args:
        x: A mapping from cluster name to ranked genes, a marker DataFrame, an AnnData, an rpy2
            object, or the path of a marker table or of cells (.h5ad, zarr, .rds, .loom, .h5mu, the
            folder or .h5 of Cell Ranger or Parse, or a table of counts).
        groupby: For cells, the column of `obs` that holds the clusters.
        clusters: For a path of cells, a table of barcodes and their clusters, or its path.
        per_cell: Label each cell, with no need of clusters. The table then has a row for each type found, and
            with `groupby` its `split_clusters` names the clusters that hold several.
        level: "broad" for lineages, "auto" for what the evidence supports, or "fine" for the likeliest subtype.
        sample: For cells, the column of samples or conditions. Genes that mark only a sample are set aside,
            a cluster from one sample is named in `only_sample`, and the result gains a `composition`.
        species: "human", "mouse", "rat", "macaque", "pig", "dog", "cow" or "zebrafish". Inferred when left out.
        tissue: Free text, such as "PBMC" or "foetal lung". A prior, never a filter.
        normal: Clusters known to be normal, as the reference for finding tumours by copy number. By default,
            those that are surely immune or stromal.
        llm: A language model's name or an `LLM`, or a list of them for a consensus. Without one,
            nothing leaves the machine.
        graph: A graph or its folder. The default is the bundled one.
        key_added: The prefix of what an AnnData gains.
        knowledge: Your own cell types' markers, as a mapping, a table or a GMT file. They add types
            or replace the graph's markers.
        layer: "X", "raw" or a layer. By default, counts or log-normalised values are looked for.
        markers: For cells, markers that are already computed, in any form that `x` may take.
        aucell: For cells, their AUCell scores: a DataFrame of cells by gene sets, or its path.
        columns: For a table of unknown form, the column that plays each role, such as
            `{"cluster": "Group", "gene": "Symbol"}`.
        sheet: For a workbook of several tables, the name of the one sheet to read.
        n_markers: How many of each cluster's markers are weighed.
        n_candidates: How many lineages go to arbitration.
        without: Evidence to leave out: "pathways", "coexpression", "copy_number", or any of the graph's sources.
        client: A Dask client or scheduler address, on which to find the markers.

    Returns:
        The result. An AnnData is also changed in place: it gains `obs["hilda_label"]` for figures,
        `"hilda_short_name"`, `"hilda_state"`, `"hilda_cell_type"`, `"hilda_cl_id"`, `"hilda_lineage"`,
        `"hilda_confidence"` and `"hilda_status"`, the first two's colours in `uns`, and `uns["hilda"]`.
        With `per_cell`, `"hilda_cluster"` is each cell's row of the table.

    Example:
        result = schilda.annotate(adata, groupby="cluster", tissue="pancreas")
        schilda.annotate({"a": ["MS4A1", "CD79A", "CD79B"]}).table
    """
    left_out = (without,) if isinstance(without, str) else tuple(without or ())
    reference = () if normal is None else tuple(cluster_names(normal))
    options = Options(species, tissue, n_markers, n_candidates, left_out, reference, level)
    model = models_of(llm) or None
    if model is None and "markers" in left_out:
        raise InputError(
            f"The graph decides by markers. {arg('without', 'markers')} only hides them from a model: add "
            f"{arg.llm}."
        )
    loaded = load_graph(graph, without=[name for name in left_out if name not in RELATIONS])
    if knowledge is not None:
        loaded = with_markers(loaded, read_cell_type_markers(r_objects.as_python(knowledge)))
    opened = open_input(
        x, groupby=groupby, clusters=clusters, layer=layer, columns=[sample], grouped=not per_cell
    )
    markers, aucell = r_objects.as_python(markers), r_objects.as_python(aucell)
    if per_cell and (not isinstance(opened, Cells) or markers is not None or aucell is not None):
        raise InputError(
            f"{arg.per_cell} labels cells from their expression alone. Give cells, and no markers or {arg.aucell}."
        )
    if not isinstance(opened, Cells):
        if markers is not None or aucell is not None:
            raise InputError(
                "markers and aucell go with cells, and the input is a marker table. Leave them out."
            )
        _note_unused(groupby=groupby, sample=sample, layer=layer, client=client)
        return _reported(
            annotate_markers(read_markers(opened, columns=columns, sheet=sheet), loaded, options, model)
        )

    cells = opened
    changes.check_key(key_added, cells.groupby)
    if cells.adata is not None:
        annotated.check_changeable(cells.adata)
        container = annotated.container_of(cells.adata)
        changes.check_room(container, key_added, per_cell)
    if is_anndata(x):
        changes.check_no_corrections_lost(container, key_added)
    activity = None if aucell is None else cluster_activity(aucell, cells)
    given = None if markers is None else read_markers(markers, columns=columns, sheet=sheet)
    if per_cell:
        from schilda.api.per_cell import annotate_each_cell

        result = _reported(
            annotate_each_cell(cells, loaded, options, model, sample=sample, key=key_added, client=client)
        )
    else:
        if sample is not None:
            found = cells.markers_by_sample(sample, given, client)
        else:
            found = cells.markers(client) if given is None else cells.matched_markers(given)
        result = _reported(annotate_markers(replace(found, activity=activity), loaded, options, model))
        if sample is not None and found.samples is not None:
            result = with_samples(result, sample, found.samples)
        result.provenance["groupby"] = cells.groupby
    if is_anndata(x) and not result.dry_run:
        annotated.apply_changes(x, changes.for_new_run(container, result, key_added))
    return result


def _note_unused(**options: Any) -> None:
    for name in (name for name, value in options.items() if value is not None):
        advice = f" A table's own column of clusters is named with {arg.columns}." * (name == "groupby")
        logger.warning(
            "%s goes with cells, and the input is markers, so it is not used.%s", arg(name), advice
        )


def _reported(result: Result) -> Result:
    if result.dry_run:
        # Notes are hidden in Python unless asked for, and this one is what was asked for.
        show = logger.info if logger.isEnabledFor(logging.INFO) else print
        show(result.estimate)
    return result
