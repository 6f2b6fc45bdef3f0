"""Regulation records, in the columns of NeuroCellKG's evidence table, as a graph's nodes and edges."""

import logging
import re
from collections.abc import Mapping

import pandas as pd

from schilda.errors import InputError, listed
from schilda.graph.factors import FACTOR
from schilda.graph.free_text import known_name
from schilda.graph.knowledge import Graph
from schilda.graph.ontology import Ontology
from schilda.literature.hierarchy import Hierarchy
from schilda.literature.sources import with_source

logger = logging.getLogger(__name__)

# Each column of the evidence table, and its name in the graph.
COLUMNS = {
    "pmid": "pmid",
    "factor_name": "name",
    "factor_type_level1": "kind",
    "factor_type_level2": "subkind",
    "perturbation_action": "action",
    "cell_type_mentioned": "mentioned",
    "cell_type_mapping": "mapping",
    "cell_type_granularity": "granularity",
    "effect": "effect",
    "effect_direction": "direction",
    "evidence_sentence": "sentence",
    "confidence_score": "confidence",
    "extraction_level": "level",
}
REQUIRED = ("factor_name", "cell_type_mapping")
PAPER = "PMID:"


def add_regulations(
    graph: Graph, records: pd.DataFrame, *, source: str, about: Mapping[str, str] | None = None
) -> Graph:
    """The graph with these records in place of all that `source` had. To keep it, call its `save`.

    Args:
        records: Any of `COLUMNS`, with at least `factor_name` and `cell_type_mapping`. The cell type is the
            name or id of a hierarchy node or of a Cell Ontology term. Unusable rows are counted and skipped.
        about: The source's `title`, `citation` and `terms`.
    """
    tables = regulation_tables(records, Hierarchy.of(graph), graph.cell_types)
    return with_source(graph, source, about or {"title": "Regulation records"}, tables)


def regulation_tables(
    records: pd.DataFrame, hierarchy: Hierarchy, ontology: Ontology
) -> dict[str, pd.DataFrame]:
    rows = _as_text(records)
    # NeuroCellKG leaves the mapping empty at level 3, so there the abstract's own words name the type.
    is_mapped = rows.mapping != ""
    rows = rows.assign(mapping=rows.mapping.where(is_mapped, rows.mentioned))
    places = list(zip(rows.mapping, rows.level + " " + rows.granularity, is_mapped, strict=True))
    targets = {
        (name, levels, whole): find_target(name, hierarchy, ontology, levels, whole)
        for name, levels, whole in set(places)
    }
    rows = _usable(rows.assign(cell_type=[targets[place] for place in places]))
    rows = rows.assign(
        factor=FACTOR + rows.name.str.upper(),
        paper=PAPER + rows.pmid,
        direction=pd.to_numeric(rows.direction, errors="coerce").fillna(0).astype("int8"),
        confidence=pd.to_numeric(rows.confidence, errors="coerce"),
    )
    # The paper merges on the first four; without the last two, a conflict within one paper would be lost.
    edges = rows.drop_duplicates(["factor", "cell_type", "pmid", "effect", "action", "direction"])
    # An edge that says nothing more is kept only where no record is of that factor and type.
    is_bare = (edges[["pmid", "effect", "action", "sentence"]] == "").all(axis=1) & (edges.direction == 0)
    pairs = pd.MultiIndex.from_frame(edges[["factor", "cell_type"]])
    edges = edges[~(is_bare & pairs.isin(pairs[~is_bare]))]
    cited = edges[edges.pmid != ""]
    return {
        "factors": edges.drop_duplicates("factor").rename(columns={"factor": "id"}),
        "papers": cited.drop_duplicates("paper").rename(columns={"paper": "id"}),
        "regulates": edges,
        "mentions": cited.drop_duplicates(["paper", "factor"]),
    }


def find_target(
    name: str, hierarchy: Hierarchy, ontology: Ontology, levels: str = "", whole: bool = True
) -> str:
    """The id of the hierarchy's node, or else of the ontology's term, or else empty.

    Unless the name must be known `whole`, "reactive astrocytes" are astrocytes.
    """
    numbers = list(map(int, re.findall("[123]", levels)))
    if node := hierarchy.find(name, numbers):
        return node.id
    known, is_whole = known_name(re.sub(r"^L[123]:", "", name), ontology)
    term = ontology.find(known) if known and (is_whole or not whole) else None
    if term is None:
        return ""
    nodes = (node for node in hierarchy.nodes.values() if node.exact and node.level in numbers)
    return next((node.id for node in nodes if node.term == ontology.ids[term]), ontology.ids[term])


def _as_text(records: pd.DataFrame) -> pd.DataFrame:
    if missing := [column for column in REQUIRED if column not in records]:
        raise InputError(
            f"The records have no column {listed(missing)}. They have {listed(records.columns)}."
        )
    if records.empty:
        raise InputError("There are no records to add. Give a table with at least one row.")
    rows = records.reindex(columns=list(COLUMNS)).rename(columns=COLUMNS).reset_index(drop=True)
    rows = rows.astype("string").fillna("").map(lambda text: " ".join(text.split()))
    # A column of numbers with a gap in it becomes floats.
    return rows.assign(pmid=rows.pmid.str.removeprefix(PAPER).str.removesuffix(".0").str.strip())


def _usable(rows: pd.DataFrame) -> pd.DataFrame:
    directed = pd.to_numeric(rows.direction, errors="coerce").isin([1, 0, -1])
    faults = {
        "no factor": (rows.name == "", "mapping"),
        "an unknown cell type": (rows.cell_type == "", "mapping"),
        "a direction that is not 1, -1 or empty": (~directed & (rows.direction != ""), "direction"),
    }
    found = [
        f"{wrong.sum():,} with {fault} ({listed(rows[column][wrong].unique(), 5)})"
        for fault, (wrong, column) in faults.items()
        if wrong.any()
    ]
    kept = rows[~pd.concat([wrong for wrong, _ in faults.values()], axis=1).any(axis=1)]
    if kept.empty:
        raise InputError(f"None of the {len(rows):,} records can be used: {'; '.join(found)}. Correct them.")
    if found:
        logger.warning("Skipped %d of %d records: %s.", len(rows) - len(kept), len(rows), "; ".join(found))
    return kept
