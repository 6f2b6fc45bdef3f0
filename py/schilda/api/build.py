"""The public function that turns a labelled atlas into a graph."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from schilda.annotation.options import RELATIONS
from schilda.build.atlas import Atlas, BuiltGraph, derive
from schilda.build.base_graph import BaseGraph, resolve_pathways
from schilda.build.labels import BUILT, label_table
from schilda.errors import InputError, arg, listed, whole_number
from schilda.evaluation.labels import match_labels
from schilda.files import real_path
from schilda.graph import additions
from schilda.graph.genes import modelled_species
from schilda.graph.knowledge import Graph, load_graph
from schilda.graph.store import BUNDLED, Store, check_destination
from schilda.io.cells.cells import Cells
from schilda.io.inputs import as_cells
from schilda.io.knowledge.label_terms import read_terms
from schilda.io.knowledge.obo import read_cell_types
from schilda.io.knowledge.pathways import read_pathways
from schilda.stats.markers import MIN_CELLS
from schilda.stats.workers import connected

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}")


def build_graph(
    adata: Any,
    *,
    label: str | None = None,
    base: Graph | str | Path | None = None,
    output: str | Path | None = None,
    name: str = "atlas",
    terms: Mapping[str, str] | pd.DataFrame | str | Path | None = None,
    keep_unmapped: bool = False,
    species: str | None = None,
    ontology: str | Path | None = None,
    pathways: Any = None,
    citation: str = "",
    layer: str | None = None,
    min_cells: int = 10,
    cells_per_type: int | None = None,
    client: Any = None,
) -> BuiltGraph:
    """Learn each labelled type's markers, active pathways and co-expressed genes from its cells.

    Args:
        adata: An AnnData, an rpy2 object or the path of cells. They are only read, block by block.
        label: The column of `obs` that holds cell types, as names, synonyms or ids.
        base: A graph, its folder or "bundled", to which the atlas is added. By default the atlas stands
            alone, on the bundled genes, orthologs, ontologies and pathways.
        output: A folder to write the graph to. A graph that is there is replaced.
        name: The atlas's name as a source, which `without=` takes.
        terms: What labels mean, as a mapping or a corrected `labels` table: `{"PC": "plasma cell"}`.
            "T cell > Tex" makes a type of your own below a term, and "" leaves a label out.
        keep_unmapped: Make types of your own from the labels that the ontology lacks.
        species: As in `annotate`. Inferred when left out.
        ontology: An OBO file of cell types, in place of the base's Cell Ontology.
        pathways: Your own, as a mapping or files: GMT, GO annotations with GO's OBO file, or Reactome's
            gene table. They replace the bundled ones, or join those of `base`.
        citation: Shown with the source by `graph info`.
        layer: "X", "raw" or a layer. By default, counts or log-normalised values are looked for.
        min_cells: Labels with fewer cells are skipped.
        cells_per_type: Activity and co-expression use at most so many cells of each label: by default
            1,000, or fewer where that would pass 50,000 in all. Markers always use every cell.
        client: A Dask client or scheduler address, on which to do the work.

    Returns:
        A graph for `graph=`. Its `labels` table shows what each label was taken for: review it.

    Example:
        graph = schilda.build_graph(atlas, label="cell_type")
    """
    graph = load_graph(None if base == "bundled" else base)
    _check_name(name, graph)
    folder = None if output is None else _checked_folder(Path(output).expanduser(), graph)
    min_cells = whole_number("min_cells", min_cells, MIN_CELLS)
    if cells_per_type is not None:
        cells_per_type = whole_number("cells_per_type", cells_per_type, MIN_CELLS)
    given, cell_types = read_terms(terms), {} if ontology is None else read_cell_types(ontology)

    cells = as_cells(adata, groupby=label, layer=layer)
    codes, groups = _labelled(cells, label)
    expression = cells.expression()
    species = graph.genes.species_of(expression.genes, species)
    own_pathways = resolve_pathways(read_pathways(pathways, modelled_species(species)), graph, species)
    base_graph = BaseGraph(graph, base is None, cell_types, own_pathways)
    reference = base_graph.reference()

    matches = match_labels([group for group in groups if group not in given], reference, {})
    labels = label_table(
        dict(zip(groups, np.bincount(codes[codes >= 0], minlength=len(groups)).tolist(), strict=True)),
        {group: (match.terms, match.how) for group, match in matches.items()},
        reference.cell_types,
        terms=given,
        keep_unmapped=keep_unmapped,
        min_cells=min_cells,
    )
    with connected(client) as cluster:
        tables, labels = derive(Atlas(expression, codes, labels, species), reference, cells_per_type, cluster)

    about = {"title": _title(labels, species), "citation": str(citation)}
    built = BuiltGraph(base_graph.draft(name).adding(name, about, tables), labels)
    if folder is None:
        return built
    built.save(folder)
    return BuiltGraph(Store.open(folder), labels)


def _title(labels: pd.DataFrame, species: str) -> str:
    built = labels[labels.status == BUILT]
    return f"An atlas of {built.cells.sum():,} {species} cells of {built.cl_id.nunique()} types"


def _labelled(cells: Cells, label: str | None) -> tuple[np.ndarray, list[str]]:
    if cells.identities is None and (not isinstance(label, str) or label not in cells.obs):
        found = "No label was given" if label is None else f"There is no column {label!r}"
        raise InputError(
            f"{found}, so the cells' types are not known. Set {arg.label} to the column that holds them. The "
            f"columns are: {listed(cells.obs, 30)}."
        )
    return cells.groups(label)


def _check_name(name: str, base: Graph) -> None:
    if not isinstance(name, str) or not _NAME.fullmatch(name):
        raise InputError(
            f"The name {name!r} becomes part of files' names. Use letters, digits, - and _ only."
        )
    reserved = (*RELATIONS, additions.SOURCE, "own_ontology", "own_pathways", *load_graph().sources)
    if name.casefold() in {source.casefold() for source in (*reserved, *base.store.manifest["sources"])}:
        raise InputError(f"The name {name!r} is taken by another source. Choose one with {arg.name}.")


def _checked_folder(folder: Path, base: Graph) -> Path:
    """Refuse before the work is done, not after."""
    inputs = [BUNDLED, getattr(base.store, "folder", BUNDLED)]
    if real_path(folder) in map(real_path, inputs):
        raise InputError(f"{folder} holds the graph that this one is built on. Choose another folder.")
    check_destination(folder)
    return folder
