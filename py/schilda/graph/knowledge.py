"""The graph in memory. Each table is read, and turned into a sparse matrix, on first use."""

import os
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from schilda.errors import InputError, arg, listed
from schilda.graph import profiles, questions
from schilda.graph.genes import Genes, parse_species
from schilda.graph.neo4j import pull, push
from schilda.graph.neo4j.session import is_address, parse_address
from schilda.graph.nodes import adjacency, positions
from schilda.graph.ontology import Ontology
from schilda.graph.schema import DEFAULT_ROLE, TABLES
from schilda.graph.store import BUNDLED, Contents, Readable, Store

_NEEDED_TABLES = ("genes", "cell_types", "marker_of")


@dataclass(frozen=True)
class Notes:
    """How each cell type is used as a label. `usage` runs from 0 (not noted) to 3 (common)."""

    usage: np.ndarray
    lineage: np.ndarray
    widespread: np.ndarray


class Graph:
    """What `load_graph`, `build_graph` and the imports return. It serves as `graph` wherever one is taken."""

    def __init__(self, store: Readable, without: Iterable[str] = (), species: str | None = None) -> None:
        self.store = store
        self.without = tuple(sorted(set(without)))
        offered = store.manifest["sources"]
        if unknown := [source for source in self.without if source not in offered]:
            raise InputError(
                f"The graph has no source {listed(unknown)}. Its sources are {listed(offered, 30)}."
            )
        self.sources: list[str] = [source for source in offered if source not in self.without]
        # A source may be about one species alone. It is stored with the rest, and read only for that species.
        self.species_of_sources: dict[str, str] = {
            source: offered[source]["species"] for source in self.sources if "species" in offered[source]
        }
        self._read = [each for each in self.sources if self.species_of_sources.get(each, species) == species]
        self._by_species = {} if species is None else {species: self}
        for table in _NEEDED_TABLES:
            if not self.sources_of(table):
                raise InputError(f"Without {listed(self.without)} the graph has no {table}. Leave out less.")

    def __repr__(self) -> str:
        return (
            f"<Graph {self.name} {self.version}: {len(self.cell_types)} cell types, {len(self.genes)} genes>"
        )

    @property
    def name(self) -> str:
        return str(self.store.manifest["name"])

    @property
    def version(self) -> str:
        return str(self.store.manifest["version"])

    def for_species(self, species: str) -> "Graph":
        # With the sources that are about this species alone, if there are any.
        if species in self.species_of_sources.values() and species not in self._by_species:
            self._by_species[species] = Graph(self.store, self.without, species)
        return self._by_species.get(species, self)

    def sources_of(self, table: str) -> list[str]:
        present = {entry["source"] for entry in self.store.manifest["files"] if entry["table"] == table}
        return [source for source in self._read if source in present]

    @cached_property
    def roles(self) -> dict[str, str]:
        """What kind of evidence each source of markers or tissues gives: one of `schema.ROLES`."""
        about = self.store.manifest["sources"]
        sources = self.sources_of("marker_of") + self.sources_of("found_in")
        return {source: about[source].get("role", DEFAULT_ROLE) for source in sources}

    def table(self, name: str, columns: Sequence[str] | None = None, source: str | None = None) -> pa.Table:
        return self.store.read(name, columns or TABLES[name].names, [source] if source else self._read)

    def _edges(self, name: str, columns: Sequence[str], source: str | None = None) -> pa.Table:
        return self.store.read(name, columns, [source] if source else self._read, coded=True)

    def info(self) -> dict[str, Any]:
        """Name, version, rows per table, and each source's citation and terms.

        Example:
            load_graph().info()["sources"]["cellmarker"]["terms"]
        """
        files = pd.DataFrame(self.store.manifest["files"]).query("source in @self.sources")
        return {
            "name": self.name,
            "version": self.version,
            "format_version": self.store.manifest["format_version"],
            "rows": files.groupby("table").rows.sum().to_dict(),
            "sources": {source: self.store.manifest["sources"][source] for source in self.sources},
        }

    def query(self, question: str, name: str, *, species: str | None = None) -> pd.DataFrame:
        """Answer an everyday question, best rows first.

        Args:
            question: "markers", "subtypes" or "pathways" of a cell type, or "types" that a gene marks.
            name: The cell type's name, synonym or id, or the gene's symbol, alias or Ensembl id.
            species: For "markers", the one to keep. For "types", the gene's, which is otherwise inferred.

        Example:
            load_graph().query("markers", "Kupffer cell", species="mouse")
        """
        return questions.answer(self.for_species(parse_species(species or "human")), question, name, species)

    def save(self, folder: str | Path) -> None:
        """Write the graph, less any sources left out, to a new folder or over an earlier graph.

        Example:
            load_graph(without="cellmarker").save("my-graph")
        """
        if is_address(folder):
            raise InputError("A graph is saved to a folder. To send it to a server, use push.")
        self._contents().write(Path(folder).expanduser())

    def push(self, address: str, *, without: Iterable[str] | str = ()) -> None:
        """Make this the graph of a Neo4j server, logging in with NEO4J_USERNAME and NEO4J_PASSWORD.

        Args:
            address: Such as bolt://localhost:7687.
            without: Sources or tables to leave out, as `info()` names them, for a server of limited size.

        Example:
            load_graph().push("bolt://localhost:7687", without=["go", "external_names"])
        """
        parse_address(address)
        left_out = {without} if isinstance(without, str) else set(without)
        tables = left_out & (TABLES.keys() - set(_NEEDED_TABLES))
        push.push(load_graph(self, without=left_out - tables)._contents(tables), address)

    def _contents(self, without_tables: Container[str] = ()) -> Contents:
        filed = dict.fromkeys((entry["table"], entry["source"]) for entry in self.store.manifest["files"])
        parts = {
            (table, source): rows.replace_schema_metadata().cast(TABLES[table])
            for table, source in filed
            if source in self.sources
            and table not in without_tables
            and len(rows := self.table(table, source=source))
        }
        return Contents(self.name, self.info()["sources"], parts)

    @cached_property
    def genes(self) -> Genes:
        return Genes(
            self.table("genes", ["id", "symbol", "species"]),
            self.table("ortholog_of", ["mouse", "human", "support"]),
            self.table,
        )

    @cached_property
    def positions(self) -> pd.DataFrame:
        """Each gene's `chromosome`, `start` and `arm`, indexed by its position in `genes`."""
        rows = self.table("gene_positions", ["gene", "chromosome", "start", "arm"])
        table = rows.drop_columns("gene").to_pandas().set_axis(positions(rows["gene"], self.genes.ids))
        return table[table.index >= 0]

    @cached_property
    def cell_types(self) -> Ontology:
        terms = self.table("cell_types", ["id", "name", "synonyms", "replaces"])
        return Ontology(terms, self.table("is_a", ["child", "parent"]), self._informal_names())

    def _informal_names(self) -> Iterable[tuple[str, str]]:
        for note in self.table("cell_type_notes", ["cell_type", "called"]).to_pylist():
            yield from ((note["cell_type"], name) for name in note["called"] or ())

    @cached_property
    def tissues(self) -> Ontology:
        return Ontology(
            self.table("tissues", ["id", "name", "synonyms"]), self.table("part_of", ["child", "parent"])
        )

    @cached_property
    def notes(self) -> Notes:
        table = self.table("cell_type_notes", ["cell_type", "usage", "lineage", "widespread"])
        terms = self.cell_types.positions(table["cell_type"])

        def per_term(values: np.ndarray) -> np.ndarray:
            by_term = np.zeros(len(self.cell_types), values.dtype)
            by_term[terms[terms >= 0]] = values[terms >= 0]
            return by_term

        usage = positions(table["usage"], pa.array(["rare", "occasional", "common"])) + 1
        return Notes(
            per_term(usage), per_term(table["lineage"].to_numpy()), per_term(table["widespread"].to_numpy())
        )

    @cached_property
    def lineage(self) -> np.ndarray:
        """Each cell type's major type: itself or an ancestor."""
        return self.cell_types.nearest(self.notes.lineage)

    @cached_property
    def differences(self) -> dict[str, str]:
        """What separates a cell type from its siblings, by id."""
        return dict(
            zip(*self.table("cell_type_notes", ["cell_type", "differs"]).to_pydict().values(), strict=True)
        )

    @cached_property
    def markers(self) -> dict[str, profiles.Profiles]:
        """MARKER_OF, by source."""
        tables = {
            source: self._edges("marker_of", profiles.COLUMNS, source)
            for source in self.sources_of("marker_of")
        }
        return {
            source: profiles.Profiles.from_edges(edges, self.genes, self.cell_types, self.tissues)
            for source, edges in tables.items()
            if len(edges)
        }

    @cached_property
    def found_in(self) -> dict[str, sparse.csr_array]:
        """Cell types by tissues, by source."""
        tables = {source: self.table("found_in", source=source) for source in self.sources_of("found_in")}
        return {
            source: _matrix(
                edges, ("cell_type", self.cell_types.terms["id"]), ("tissue", self.tissues.terms["id"])
            )
            for source, edges in tables.items()
        }

    @cached_property
    def pathways(self) -> pa.Table:
        return self.table("pathways", ["id", "name"])

    @cached_property
    def participates_in(self) -> sparse.csr_array:
        """Genes by pathways."""
        edges = self._edges("participates_in", ["gene", "pathway"])
        return _matrix(edges, ("gene", self.genes.ids), ("pathway", self.pathways["id"]))

    @cached_property
    def has_activity_in(self) -> sparse.csr_array:
        """Pathways by cell types."""
        edges = self._edges("has_activity_in", ["pathway", "cell_type", "weight"])
        return _matrix(edges, ("pathway", self.pathways["id"]), ("cell_type", self.cell_types.terms["id"]))

    @cached_property
    def coexpressed_in(self) -> np.ndarray:
        """Rows of gene, partner and cell type, for the positively correlated pairs."""
        edges = self._edges("coexpressed_in", ["gene", "partner", "cell_type", "weight"])
        ends = [positions(edges[end], self.genes.ids) for end in ("gene", "partner")]
        rows = np.column_stack([*ends, self.cell_types.positions(edges["cell_type"])])
        return rows[(rows >= 0).all(axis=1) & (edges["weight"].to_numpy() > 0)]

    def citations(self, terms: np.ndarray, genes: np.ndarray) -> list[list[str]]:
        # The PMIDs behind each gene as a marker of each term. The two are broadcast, and the result is flat.
        keys, pmids = self._cited
        wanted = (terms * (len(self.genes) + 1) + genes).ravel()
        firsts, lasts = (np.searchsorted(keys, wanted, side).tolist() for side in ("left", "right"))
        return [
            ",".join(pmids[first:last]).split(",") if first < last else []
            for first, last in zip(firsts, lasts, strict=True)
        ]

    @cached_property
    def _cited(self) -> tuple[np.ndarray, list[str]]:
        """The edges that have citations, sorted by a key of term and gene."""
        edges = self._edges("marker_of", ["gene", "cell_type", "citations"])
        pmids = edges["citations"].cast(pa.string())
        rows = pc.indices_nonzero(pc.not_equal(pmids, "")).to_numpy()
        ends = positions(edges["gene"], self.genes.ids), self.cell_types.positions(edges["cell_type"])
        keys = ends[1][rows].astype(int) * (len(self.genes) + 1) + ends[0][rows]
        known = np.flatnonzero(ends[0][rows] >= 0)
        order = known[np.argsort(keys[known], kind="stable")]
        return keys[order], pmids.take(rows[order]).to_pylist()


def _matrix(edges: pa.Table, rows: tuple[str, pa.Array], columns: tuple[str, pa.Array]) -> sparse.csr_array:
    weights = edges["weight"].to_numpy() if "weight" in edges.column_names else None
    ends = [positions(edges[end], ids) for end, ids in (rows, columns)]
    return adjacency(ends[0], ends[1], (len(rows[1]), len(columns[1])), weights)


def load_graph(graph: "Graph | str | Path | None" = None, *, without: Iterable[str] | str = ()) -> Graph:
    """Open a graph.

    Args:
        graph: A graph's folder, or a Neo4j address such as bolt://localhost:7687. The default is the bundled graph.
        without: Sources to leave out, as `Graph.info()` names them.

    Example:
        schilda.annotate(markers, graph=schilda.load_graph(without="cellconsensus"))
    """
    left_out = (without,) if isinstance(without, str) else tuple(without)
    if isinstance(graph, Graph):
        return Graph(graph.store, graph.without + left_out) if left_out else graph
    if not isinstance(graph, str | os.PathLike | None):
        raise InputError(
            f"{arg.graph} is {graph!r}. Give a graph's folder or address, or what load_graph returns."
        )
    if is_address(graph):
        return Graph(pull.local_copy(str(graph)), left_out)
    return _bundled(left_out) if graph is None else Graph(Store.open(Path(graph).expanduser()), left_out)


@lru_cache(maxsize=2)
def _bundled(without: tuple[str, ...]) -> Graph:
    return Graph(Store.open(BUNDLED), without)
