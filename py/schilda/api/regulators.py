"""The public functions for what regulates a cell type: importing the evidence, and asking it."""

import logging
import os
from collections.abc import Iterable
from numbers import Real
from pathlib import Path
from typing import Any

import pandas as pd

from schilda.api.links import LinkModel
from schilda.api.literature import cell_type_names
from schilda.api.predicted_regulators import predicted_regulators
from schilda.api.result import results
from schilda.errors import InputError, arg, listed, whole_number
from schilda.files import scratch_folder
from schilda.graph.genes import parse_species
from schilda.graph.knowledge import Graph
from schilda.io.inputs import CELL_SUFFIXES
from schilda.io.knowledge import neurocellkg
from schilda.io.knowledge.string_tables import read_pairs
from schilda.io.outputs import TABLE_SUFFIXES
from schilda.io.tables.table_files import read_table
from schilda.literature import fingerprints, interactions, release
from schilda.literature.regulators import find_regulators
from schilda.literature.sources import graph_to_extend, literature_graph, saved, with_source
from schilda.literature.triples import triples_of

logger = logging.getLogger(__name__)

EVIDENCE = LITERATURE, EXPRESSION = "literature", "expression"


def import_neurocellkg(
    folder: str | Path | None = None,
    *,
    graph: Graph | str | Path | None = None,
    output: str | Path | None = None,
    use_fingerprints: bool = False,
    source: str = release.SOURCE,
    species: str | None = None,
) -> Graph:
    """Add NeuroCellKG's hierarchy, fingerprints, gene pairs and regulators to a graph, and save it.

    Args:
        folder: A copy of the release, or your own tables in its layout. The default is to download it.
        graph: The graph to add to, which is only read. The default is the one that `output` holds, or
            else the one that `regulators` reads.
        output: The new graph's folder. The default is where `regulators` looks.
        use_fingerprints: Also add the fingerprints as markers, so that `annotate` with this graph uses them.
        source: The name that the rows get. An earlier import under it is replaced.
        species: Of the genes, which is otherwise inferred.

    Example:
        schilda.import_neurocellkg("NeuroCellKG")
    """
    base, target = graph_to_extend(graph, output)
    with scratch_folder() as scratch:
        if folder is None:
            neurocellkg.download(scratch)
        tables = neurocellkg.read_release(Path(scratch if folder is None else folder).expanduser())
    return saved(release.add_release(base, tables, source, species, use_fingerprints), target, source)


def import_string(
    path: str | Path,
    *,
    info: str | Path | None = None,
    min_score: float = 0.4,
    species: str | None = None,
    source: str = "string",
    graph: Graph | str | Path | None = None,
    output: str | Path | None = None,
) -> Graph:
    """Add a STRING table's pairs to a graph, and save it. The other arguments are `import_neurocellkg`'s.

    Args:
        path: An export of STRING's website or API, or a `protein.links` file.
        info: STRING's `protein.info` file, where the table has protein ids.
        min_score: The lowest combined score to keep, from 0 to 1. The default is STRING's medium confidence.

    Example:
        schilda.import_string("string_interactions.tsv", min_score=0.7)
    """
    if not isinstance(min_score, Real) or not 0 <= min_score <= 1:
        raise InputError(f"{arg.min_score} is {min_score!r}. Give 0 to 1: STRING's 700 is 0.7.")
    base, target = graph_to_extend(graph, output)
    pairs, shown = read_pairs(Path(path), float(min_score), Path(info) if info else None)
    if shown and species and shown != parse_species(species):
        raise InputError(
            f"The species is given as {species}, but the ids are {shown}. Leave the species out."
        )
    edges = interactions.interaction_table(pairs, base.genes, shown or species)
    return saved(with_source(base, source, interactions.STRING, {"interacts_with": edges}), target, source)


def regulators(
    x: Any,
    *,
    evidence: str = LITERATURE,
    scope: str = "near",
    genes_only: bool = False,
    records: bool = False,
    predicted: int = 0,
    link_model: LinkModel | str | Path | None = None,
    regulons: pd.DataFrame | str | Path | None = None,
    groupby: str | None = None,
    layer: str | None = None,
    key: str = "hilda",
    graph: Graph | str | Path | None = None,
) -> pd.DataFrame:
    """What acts on each cell type, by the literature or by your own cells, best first. `knockout` takes the table.

    Args:
        x: A cell type's name or id, or several; a `Result` or its table; or an annotated object or file.
        evidence: "literature", or "expression" for the transcription factors that are specific to each cluster
            of `x`, which must then hold cells.
        scope: "exact" for the literature on the type itself, "subtypes" to add theirs, "near" to add broader
            types', "all" to add even that of classes as wide as epithelial cell.
        genes_only: Leave out drugs, stimuli and other factors that are not one gene.
        records: One row for each record, with its sentence, in place of one for each factor and action.
        predicted: In place of the evidence, this many hypotheses for each type: factors that the same call
            would not otherwise list, ranked by link prediction, with the `paths` that support them.
        link_model: A model for `predicted`, or its file. The default is to train one on the graph.
        regulons: For "expression", a table or file of `source`, `target` and `weight`, such as CollecTRI's. It
            adds each factor's `activity`, by decoupler's univariate linear model.
        groupby: For "expression", the column of clusters. The default is the one that was annotated.
        layer: For "expression": "X", "raw" or a layer. By default, counts or log-normalised values are looked for.
        key: The `key_added` of an object's run.
        graph: The default is the graph that imports write to.

    Returns:
        For "literature", a table whose `direction` is that of the effects that followed `action`: "down" after
        a knockout means that the factor sustains them. For "expression", rows of `cluster`, `factor` and
        `score`, which is (`pct_in` - `pct_out`) * `log2_fold_change`, with any literature on that gene and type.

    Example:
        schilda.regulators("microglia", genes_only=True)
        schilda.regulators(adata, evidence="expression", regulons="collectri.csv")
    """
    if evidence not in EVIDENCE:
        raise InputError(f"{arg.evidence} is {evidence!r}. Choose from {listed(EVIDENCE)}.")
    given: dict[str, dict[str, Any]] = {
        LITERATURE: {"records": records or None, "predicted": predicted or None, "link_model": link_model},
        EXPRESSION: {"regulons": regulons, "groupby": groupby, "layer": layer},
    }
    for kind in EVIDENCE:
        if kind != evidence and (stray := [name for name, value in given[kind].items() if value is not None]):
            raise InputError(f"{arg(stray[0])} goes with {arg('evidence', kind)}. Set that, or leave it out.")
    loaded = literature_graph(graph)
    if evidence == EXPRESSION:
        from schilda.api import expression_regulators  # It loads numba.

        cells = expression_regulators.labelled_cells(x, key, groupby, layer)
        return expression_regulators.ranked_factors(cells, regulons, scope, loaded)
    labels = _labels(x, key, loaded)
    if not predicted and link_model is None:
        return find_regulators(loaded, labels, scope, records, genes_only)
    if records:
        raise InputError("Hypotheses have no records. Ask for records or for predicted regulators, not both.")
    return predicted_regulators(loaded, labels, scope, predicted, link_model, genes_only)


def marker_recovery(
    graph: Graph | str | Path | None = None, *, reference: str = "cellmarker", top: int = 5
) -> pd.DataFrame:
    """How many classic markers each fingerprint holds: the `top` of its type in the source `reference`.

    Example:
        schilda.marker_recovery(top=10)
    """
    return fingerprints.recovery(literature_graph(graph), reference, whole_number("top", top, 1))


def graph_triples(graph: Graph | str | Path | None = None) -> pd.DataFrame:
    """The regulators, fingerprints, gene pairs and hierarchy as `head`, `relation` and `tail`.

    Example:
        schilda.graph_triples().relation.value_counts()
    """
    return triples_of(literature_graph(graph))


def _labels(x: Any, key: str, graph: Graph) -> list[str]:
    if isinstance(x, str | os.PathLike):
        name = os.fspath(x).lower().rstrip("/")
        if name.endswith(TABLE_SUFFIXES):
            x = read_table(x, expected=["cl_id"])
        elif isinstance(x, str) and not name.endswith((*CELL_SUFFIXES, ".json", ".rds")):
            x = [x]
    if isinstance(x, pd.DataFrame):
        return _terms(x, graph)
    if hasattr(x, "obs") or not isinstance(x, Iterable) or isinstance(x, str):
        return _terms(results(x, key=key).table, graph)
    return cell_type_names(x)


def _terms(table: pd.DataFrame, graph: Graph) -> list[str]:
    if "cl_id" not in table:
        raise InputError(f"The table has the columns {listed(table.columns)}, and no cl_id. Give annotate's.")
    known = table.cl_id.isin(graph.cell_types.ids)
    if not known.all():
        logger.warning(
            "Skipped %d of %d clusters, whose label is no term of the graph.", (~known).sum(), len(known)
        )
    return list(table.cl_id[known].unique())
