"""Adding a source to a graph, and the folder where such a graph is kept by default."""

import hashlib
import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa

from schilda.errors import InputError, worded
from schilda.files import locked, real_path, writing
from schilda.graph.knowledge import Graph, load_graph
from schilda.graph.neo4j.session import is_address
from schilda.graph.overlay import Overlay
from schilda.graph.schema import LITERATURE_TABLES, TABLES
from schilda.graph.store import MANIFEST, Readable, check_destination, read_manifest
from schilda.literature.upgrades import upgraded

logger = logging.getLogger(__name__)


def import_command() -> str:
    return worded("schilda graph import-neurocellkg", r="hilda_import_neurocellkg()")


class Destination(NamedTuple):
    """An import's folder, and the manifest that it held when the import began."""

    folder: Path
    manifest: dict[str, Any] | None

    @classmethod
    def at(cls, folder: Path) -> "Destination":
        return cls(folder, read_manifest(folder) if (folder / MANIFEST).exists() else None)


def home_folder() -> Path:
    """Not in the cache, which is safe to delete: extracted records cost money."""
    usual = Path(os.environ.get("XDG_DATA_HOME") or "~/.local/share") / "schilda"
    return Path(os.environ.get("SCHILDA_DATA") or usual).expanduser() / "graph"


def literature_graph(graph: Graph | str | Path | None = None) -> Graph:
    """The graph named; or else the one in `home_folder`; or, before any import, the bundled one."""
    imported = graph is None and (home_folder() / MANIFEST).exists()
    return upgraded(load_graph(home_folder())) if imported else load_graph(graph)


def graph_to_extend(graph: Graph | str | Path | None, output: str | Path | None) -> tuple[Graph, Destination]:
    """The graph that an import adds to, and the folder that it writes. By default, imports add up."""
    if is_address(output):
        raise InputError("An import is saved to a folder. Name one, then push that graph to the server.")
    folder = home_folder() if output is None else Path(output).expanduser()
    check_destination(folder)
    destination = Destination.at(folder)
    if destination.manifest is None or (graph is None and output is None):
        return literature_graph(graph), destination
    if graph is not None and output is None:
        raise InputError(
            f"The new graph would replace your earlier imports in {folder}. Name a folder for "
            f"it{worded('', command=' with --output')}."
        )
    return load_graph(folder if graph is None else graph), destination


def saved(graph: Graph, destination: Destination, source: str) -> Graph:
    folder = destination.folder
    with writing(folder):
        real_path(folder).mkdir(parents=True, exist_ok=True)
        with locked(folder):
            if Destination.at(folder) != destination:
                raise InputError(
                    f"Another job changed the graph in {folder} during this import, and saving would undo its "
                    "work. Run the import again."
                )
            graph.save(folder)
    files = (entry for entry in graph.store.manifest["files"] if entry["source"] == source)
    rows = ", ".join(f"{entry['table']} {entry['rows']:,}" for entry in files)
    logger.info("Saved the graph to %s, with these rows from %s: %s.", folder, source, rows or "none")
    return load_graph(folder)


def without_source(graph: Graph, source: str) -> Graph:
    """The graph with no trace of an earlier import under this name."""
    held = {entry["table"] for entry in graph.store.manifest["files"] if entry["source"] == source}
    if held and held.isdisjoint(LITERATURE_TABLES):
        raise InputError(f"The graph's source {source!r} holds other knowledge. Choose another name.")
    return Graph(_Without(graph.store, source), set(graph.without) - {source})


def with_source(
    graph: Graph, source: str, about: Mapping[str, str], tables: Mapping[str, pd.DataFrame]
) -> Graph:
    """The graph with these tables in place of all that `source` had. Nothing is written."""
    base = without_source(graph, source)
    columns = {name: rows[TABLES[name].names[:-1]] for name, rows in tables.items()}
    content = "".join(name + rows.to_csv(index=False) for name, rows in columns.items())
    digest = hashlib.sha256(content.encode()).hexdigest()[:12]
    return Graph(Overlay(base.store, source, about, columns, digest), base.without)


class _Without:
    def __init__(self, base: Readable, source: str) -> None:
        self._base, self._source = base, source
        self.manifest = base.manifest | {
            "sources": {name: about for name, about in base.manifest["sources"].items() if name != source},
            "files": [entry for entry in base.manifest["files"] if entry["source"] != source],
        }

    def read(
        self, table: str, columns: Sequence[str], sources: Iterable[str], coded: bool = False
    ) -> pa.Table:
        return self._base.read(table, columns, set(sources) - {self._source}, coded)
