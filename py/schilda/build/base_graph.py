"""The graph that an atlas is added to: genes, cell types and pathways, from another graph or the user's files."""

import logging
from dataclasses import dataclass, field

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from schilda.build.tables import Draft, Tables, of_usual_size, pathway_tables
from schilda.errors import InputError, listed
from schilda.graph.additions import OWN_PREFIX
from schilda.graph.knowledge import Graph

logger = logging.getLogger(__name__)

# What a graph says of particular cell types. A graph of an atlas alone takes none of it.
EVIDENCE = ("marker_of", "has_activity_in", "coexpressed_in", "found_in")
ONTOLOGY = {"cell_types": "id", "is_a": "child"}
PATHWAYS = {"pathways": "id", "participates_in": "pathway"}


@dataclass(frozen=True)
class Pathways:
    """Rows of gene (as the file names it), pathway and name, with a `title` that says where they are from.

    whole: whether they are a whole database, of which only the sets of the usual sizes are wanted.
    """

    title: str
    members: pd.DataFrame
    whole: bool = False


@dataclass(frozen=True)
class BaseGraph:
    """`graph` supplies all that the user's `ontology` and `pathways` tables do not."""

    graph: Graph
    alone: bool
    ontology: Tables = field(default_factory=dict)
    pathways: Tables = field(default_factory=dict)

    def reference(self) -> Graph:
        """For reading labels and finding pathways. It has the markers that a `Graph` needs, and their organs."""
        return Graph(self._draft("reference", keep_evidence=True))

    def draft(self, name: str) -> Draft:
        return self._draft(name, keep_evidence=not self.alone)

    def _draft(self, name: str, keep_evidence: bool) -> Draft:
        graph = self.graph
        filed = {(entry["table"], entry["source"]) for entry in graph.store.manifest["files"]}
        parts = {
            (table, source): self._inherited(table, graph.table(table, source=source))
            for table in sorted({table for table, _ in filed})
            for source in graph.sources
            if (table, source) in filed and (keep_evidence or table not in EVIDENCE)
        }
        draft = Draft(name, graph.version, parts, graph.store.manifest["sources"])
        for source, own in (("own_ontology", self.ontology), ("own_pathways", self.pathways)):
            if own:
                draft = draft.adding(source, {"title": f"Your {source.removeprefix('own_')}"}, own)
        return draft

    def _inherited(self, table: str, rows: pa.Table) -> pa.Table:
        if table in ONTOLOGY and self.ontology:
            return rows.filter(pc.starts_with(rows[ONTOLOGY[table]], OWN_PREFIX))
        if table in PATHWAYS and self.pathways:
            replaced = pc.is_in(rows[PATHWAYS[table]], pa.array(self.pathways["pathways"]["id"], pa.string()))
            return rows[:0] if self.alone else rows.filter(pc.invert(replaced))
        if table == "cell_type_notes" and self.alone:
            # The notes on what sets a type apart name its markers.
            at = rows.schema.get_field_index("differs")
            return rows.set_column(at, "differs", pa.repeat("", len(rows)))
        return rows


def resolve_pathways(collections: list[Pathways], graph: Graph, species: str) -> Tables:
    """The tables of the user's pathways. Of sets with one id, the first counts."""
    kept: list[pd.DataFrame] = []
    for collection in collections:
        members = _resolved(collection, graph, species)
        for earlier in kept:
            members = members[~members["pathway"].isin(earlier["pathway"])]
        kept.append(members)
    return pathway_tables(pd.concat(kept)) if kept else {}


def _resolved(collection: Pathways, graph: Graph, species: str) -> pd.DataFrame:
    codes, names = pd.factorize(collection.members["gene"])
    genes = graph.genes.resolve(names.tolist(), species)[codes]
    if not (genes >= 0).any():
        raise InputError(
            f"No gene of {collection.title} is known: it has {listed(names, 3)}. Give human or mouse symbols "
            "or Ensembl ids; from Reactome, Ensembl2Reactome_All_Levels.txt."
        )
    members = collection.members[genes >= 0].assign(gene=graph.genes.ids.take(genes[genes >= 0]).to_pylist())
    members = members.drop_duplicates(["gene", "pathway"])
    if collection.whole and (members := of_usual_size(members)).empty:
        raise InputError(f"No pathway of {collection.title} has 10 to 300 known genes. Give the whole file.")
    logger.info("Taking %d pathways from %s.", members["pathway"].nunique(), collection.title)
    return members
