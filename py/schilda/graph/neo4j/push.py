"""Writing a graph to Neo4j.

Each push has a number, which all its nodes and relationships carry as `_push`. The one `SchildaGraph` node
names the push that readers use, and changes in a single transaction once the new one is whole. Only labels
and column names from the schema are written into Cypher; every value is a parameter.
"""

import json
import logging
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from schilda import progress
from schilda.errors import GraphError
from schilda.graph.neo4j.property_graph import EDGES, NODES, End, all_labels
from schilda.graph.neo4j.session import connected, write
from schilda.graph.nodes import positions
from schilda.graph.schema import FORMAT_VERSION
from schilda.graph.store import Contents, check_format

if TYPE_CHECKING:
    from neo4j import Session

logger = logging.getLogger(__name__)

BATCH_ROWS = 10_000

_CONSTRAINTS = (
    "CREATE CONSTRAINT schilda_graph IF NOT EXISTS FOR (g:SchildaGraph) REQUIRE g.id IS UNIQUE",
    "CREATE CONSTRAINT schilda_node IF NOT EXISTS FOR (n:SchildaNode) REQUIRE (n._push, n._key) IS UNIQUE",
)
# Nodes may outlast a SchildaGraph node that was deleted by hand, and their numbers must not come again.
_BEGIN = """
OPTIONAL MATCH (n:SchildaNode) WHERE n._push > 0 AND n._key IS NOT NULL WITH coalesce(max(n._push), 0) AS used
MERGE (g:SchildaGraph {id: 'schilda'}) SET g.started = coalesce(g.started, used) + 1
RETURN g.started AS push, g.push AS current, g.name AS name, g.version AS version, g.format_version AS format
"""
# The first SET takes the lock, so that no other push can start between the check and the switch.
_SWITCH = """
MATCH (g:SchildaGraph) SET g.id = g.id WITH g WHERE g.started = $push
SET g += $facts, g.push = $push RETURN count(g) AS written
"""
_EACH_ROW = "MATCH (:SchildaGraph {started: $push}) UNWIND range(0, size($rows._row) - 1) AS i"
# A batch's relationships share few nodes, so each is looked up once, and rows name them by position.
_EACH_EDGE = """
MATCH (:SchildaGraph {started: $push}) UNWIND $ends AS key
MATCH (n:SchildaNode {_push: $push, _key: key}) USING INDEX n:SchildaNode(_push, _key)
WITH n ORDER BY key WITH collect(n) AS ends WHERE size(ends) = size($ends)
UNWIND range(0, size($rows._row) - 1) AS i WITH i, ends[$rows._start[i]] AS a, ends[$rows._end[i]] AS b
"""
_STALE = "MATCH (n:SchildaNode) WHERE n._push < $push AND n._key IS NOT NULL AND n._push <> $kept"


class _Keys:
    """Numbers the nodes. Ids will not do as keys: two sources may each have a row for the same one."""

    def __init__(self) -> None:
        self._blocks: dict[str, list[tuple[int, pa.ChunkedArray]]] = {}
        self._count = 0

    def add(self, label: str, ids: pa.ChunkedArray) -> np.ndarray:
        self._blocks.setdefault(label, []).append((self._count, ids))
        self._count += len(ids)
        return np.arange(self._count - len(ids), self._count)

    def find(self, labels: str, ids: pa.ChunkedArray) -> np.ndarray:
        keys = np.full(len(ids), -1)
        for label in labels.split("|"):
            for first, known in self._blocks.get(label, ()):
                found = positions(ids, known).astype(np.int64)
                keys = np.where((keys < 0) & (found >= 0), first + found, keys)
        return keys


def push(contents: Contents, address: str) -> None:
    """Make `contents` the server's graph. Until the last step, readers see the earlier one."""
    with connected(address) as session:
        statements, manifest = _statements(contents.tables()), contents.manifest
        sizes = [
            sum(len(rows) for _, rows in statements if column in rows.column_names)
            for column in ("_key", "_start")
        ]
        logger.info("Sending %s nodes and %s relationships.", *(f"{size:,}" for size in sizes))
        for constraint in _CONSTRAINTS:
            write(session, constraint)
        [before] = write(session, _BEGIN)
        check_format(before["format"] or FORMAT_VERSION, address)
        number = before["push"]
        _remove_earlier(session, number, kept=before["current"] or 0)

        def send(query: str, expected: int, **parameters: Any) -> None:
            if write(session, query, push=number, **parameters) != [{"written": expected}]:
                raise GraphError(
                    f"Another push to {address} began after this one, which has stopped. "
                    "Wait for it to end, then push again if this graph is the one wanted."
                )

        _send_batches(statements, send)
        facts = {key: manifest[key] for key in ("name", "version", "format_version")}
        send(_SWITCH, 1, facts=facts | {"manifest": json.dumps(manifest)})
        replaced = f", in place of {before['name']} {before['version']}" if before["current"] else ""
        logger.info("%s now serves %s %s%s.", address, facts["name"], facts["version"], replaced)
        _remove_earlier(session, number, kept=number)


def _send_batches(statements: Sequence[tuple[str, pa.Table]], send: Callable[..., None]) -> None:
    batches = [
        (query, rows.slice(start, BATCH_ROWS))
        for query, rows in statements
        for start in range(0, len(rows), BATCH_ROWS)
    ]
    for query, rows in progress.track(batches, "Pushing the graph"):
        send(query, len(rows), **_parameters(rows))


def _parameters(rows: pa.Table) -> dict[str, Any]:
    # By column: a map for each row would repeat every name on the wire.
    columns = rows.to_pydict()
    if "_start" not in columns:
        return {"rows": columns}
    ends, places = np.unique(columns["_start"] + columns["_end"], return_inverse=True)
    columns["_start"], columns["_end"] = places.reshape(2, -1).tolist()
    return {"rows": columns, "ends": ends.tolist()}


def _statements(tables: Mapping[str, pa.Table]) -> list[tuple[str, pa.Table]]:
    """Each Cypher statement with its rows, nodes before their relationships."""
    keys, statements = _Keys(), []

    def add_nodes(label: str, rows: pa.Table, table: str) -> None:
        rows = _numbered(rows).append_column("_key", pa.array(keys.add(label, rows["id"])))
        create = f"CREATE (:SchildaNode:{label} {_properties(table, rows.column_names)})"
        statements.append((f"{_EACH_ROW} {create} RETURN count(*) AS written", rows))

    def keys_of(end: End, rows: pa.Table) -> pa.Array:
        ids = rows[end.column]
        if len(missing := pc.unique(ids.filter(keys.find(end.labels, ids) < 0))):
            add_nodes(end.labels.split("|")[0], pa.table({"id": missing}), table="")
        return pa.array(keys.find(end.labels, ids))

    for table in sorted(tables.keys() & NODES):
        add_nodes(NODES[table], tables[table], table)
    for table in sorted(tables.keys() - NODES):
        edge, rows = EDGES[table], _numbered(tables[table])
        start, end = keys_of(edge.start, rows), keys_of(edge.end, rows)
        rows = rows.drop_columns([edge.start.column, edge.end.column])
        create = f"CREATE (a)-[:{edge.type} {_properties(table, rows.column_names)}]->(b)"
        rows = rows.append_column("_start", start).append_column("_end", end).sort_by("_start")
        statements.append((f"{_EACH_EDGE} {create} RETURN count(*) AS written", rows))
    return statements


def _numbered(rows: pa.Table) -> pa.Table:
    return rows.append_column("_row", pa.array(np.arange(len(rows))))


def _properties(table: str, columns: Sequence[str]) -> str:
    values = ", ".join(f"`{column}`: $rows.`{column}`[i]" for column in columns)
    return f"{{_push: $push, _table: '{table}', {values}}}"


def _remove_earlier(session: "Session", push: int, kept: int) -> None:
    """Never DETACH DELETE: a relationship that a user drew to one of our nodes is theirs."""
    labels = ":".join(["SchildaNode", *all_labels()])
    in_batches = f"IN TRANSACTIONS OF {BATCH_ROWS} ROWS"
    for removal in (
        f"MATCH (n)-[r]->(m:SchildaNode) WHERE r._push = n._push CALL {{ WITH r DELETE r }} {in_batches}",
        f"AND NOT EXISTS {{ (n)--() }} CALL {{ WITH n DELETE n }} {in_batches}",
    ):
        session.run(f"{_STALE} {removal}", push=push, kept=kept).consume()
    retire = f"{_STALE} REMOVE n:{labels} SET n:SchildaRetired RETURN count(n) AS nodes"
    if retired := write(session, retire, push=push, kept=kept)[0]["nodes"]:
        logger.warning(
            "Relationships that schilda did not make lead to %d of the earlier graph's nodes. They are kept, "
            "and those nodes now have the label SchildaRetired.",
            retired,
        )
