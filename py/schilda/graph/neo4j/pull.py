"""Reading a graph from Neo4j, and the local copies that spare a second download."""

import hashlib
import logging
import shutil
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.compute as pc

from schilda import progress
from schilda.errors import GraphError, listed
from schilda.files import cache_home, locked, writing
from schilda.graph.neo4j.property_graph import EDGES, NODES
from schilda.graph.neo4j.session import connected
from schilda.graph.schema import TABLES
from schilda.graph.store import Contents, Store, check_format, parse_manifest

if TYPE_CHECKING:
    from neo4j import ManagedTransaction, Session

logger = logging.getLogger(__name__)

_CURRENT = "MATCH (g:SchildaGraph) WHERE g.push IS NOT NULL RETURN g.push AS push, g.manifest AS manifest"


def pull(address: str) -> Contents:
    """Download the server's graph, checked against its version."""
    with connected(address) as session:
        return _download(session, address, *_current(session, address))


def local_copy(address: str) -> Store:
    """The server is always asked which graph it has, so a copy is never stale, nor a way past the password."""
    with connected(address) as session:
        push, manifest = _current(session, address)
        # The manifest holds the version; hashed, the server's text cannot choose the path.
        folder = _copies() / hashlib.sha256(repr(manifest).encode()).hexdigest()[:24]
        if not _is_whole(folder):
            logger.info("Downloading %s %s from %s, once.", manifest["name"], manifest["version"], address)
            _keep(_download(session, address, push, manifest), folder)
    return Store.open(folder)


def _keep(contents: Contents, folder: Path) -> None:
    """Pulls take turns, or one could remove the copy that another has just finished."""
    with writing(folder):
        folder.parent.mkdir(parents=True, exist_ok=True)
        with locked(folder.parent, quiet=True):
            if not _is_whole(folder):
                shutil.rmtree(folder, ignore_errors=True)
                contents.write(folder)


def _copies() -> Path:
    return cache_home() / "graphs"


def _is_whole(folder: Path) -> bool:
    with suppress(GraphError):
        store = Store.open(folder)
        return all((folder / entry["file"]).is_file() for entry in store.manifest["files"])
    return False


def _current(session: "Session", address: str) -> tuple[int, dict[str, Any]]:
    found = session.execute_read(lambda transaction: transaction.run(_CURRENT).data())
    if not found:
        raise GraphError(f"The server at {address} holds no graph. Run: schilda graph push {address}")
    try:
        manifest = parse_manifest(found[0]["manifest"])
    except (ValueError, KeyError, TypeError) as error:
        raise GraphError(f"The graph at {address} has a damaged manifest. Push it again.") from error
    check_format(manifest["format_version"], address)
    if unknown := sorted({entry["table"] for entry in manifest["files"]} - TABLES.keys()):
        raise GraphError(
            f"The graph at {address} has tables that this release does not know: {listed(unknown)}. "
            "Upgrade schilda."
        )
    return found[0]["push"], manifest


def _download(session: "Session", address: str, push: int, manifest: dict[str, Any]) -> Contents:
    changed = GraphError(
        f"The graph at {address} does not match its version, {manifest['version']}: it was edited on the "
        "server, or replaced during the download. Try again, and if this stays, push it again."
    )
    names = sorted({entry["table"] for entry in manifest["files"]})
    try:
        tables = {
            name: session.execute_read(_read_table, name, push)
            for name in progress.track(names, "Pulling the graph")
        }
    except pa.ArrowException as error:
        raise changed from error
    parts = {
        (entry["table"], entry["source"]): tables[entry["table"]].filter(
            pc.field("source") == entry["source"]
        )
        for entry in manifest["files"]
    }
    contents = Contents(manifest["name"], manifest["sources"], parts)
    if contents.manifest["version"] != manifest["version"]:
        raise changed
    return contents


def _read_table(transaction: "ManagedTransaction", table: str, push: int) -> pa.Table:
    schema = TABLES[table].append(pa.field("_row", pa.int64()))
    records = transaction.run(_query(table, schema.names), push=push, table=table)
    rows = (row for record in records for row in record[0])
    parts = [schema.empty_table()]
    while batch := list(islice(rows, 50_000)):
        progress.pulse()
        parts.append(pa.table(list(map(list, zip(*batch, strict=True))), schema=schema))
    return pa.concat_tables(parts).sort_by("_row").drop_columns("_row")


def _query(table: str, columns: list[str]) -> str:
    """Each record is a list of rows, since the driver spends far more on a record than on a value."""
    values = {column: f"x.`{column}`" for column in columns}
    ours = "WHERE x._push = $push AND x._table = $table"
    if table in NODES:
        return f"MATCH (x:SchildaNode:{NODES[table]}) {ours} RETURN [[{', '.join(values.values())}]]"
    edge = EDGES[table]
    values |= {edge.start.column: "a.id", edge.end.column: "b.id"}
    # Gathered by the node that they lead to, so that the server never holds a whole table.
    return f"""
        MATCH (b:{edge.end.labels}) WHERE b._push = $push
        CALL {{
            WITH b MATCH (a)-[x:{edge.type}]->(b) {ours} RETURN collect([{", ".join(values.values())}]) AS rows
        }}
        WITH rows WHERE size(rows) > 0 RETURN rows"""
