"""A connection to Neo4j: the address, the credentials, and the driver's errors in the user's terms."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from schilda.errors import GraphError, InputError

if TYPE_CHECKING:
    from neo4j import Session

USERNAME, PASSWORD = "NEO4J_USERNAME", "NEO4J_PASSWORD"
PATIENCE_SECONDS = 15

_ADDRESS = re.compile(
    r"(?P<server>(bolt|neo4j)(\+s|\+ssc)?://([\w.-]+|\[[0-9a-fA-F:]+\])(:(?P<port>\d{1,5}))?)"
    r"(/(?P<database>[\w.-]*))?"
)


def is_address(graph: object) -> bool:
    # Any scheme counts, so that a mistyped one is never echoed, password and all, as a folder's name.
    return isinstance(graph, str) and "://" in graph


def parse_address(address: str) -> tuple[str, str | None]:
    """The server and the database. A refused address is not repeated, as it may hold a password."""
    if "@" in str(address):
        raise InputError(
            "The address holds a user name or password, which would end up in logs and shell history. "
            f"Take them out, and set {USERNAME} and {PASSWORD} in the environment."
        )
    parts = _ADDRESS.fullmatch(str(address))
    if not parts or int(parts["port"] or 0) > 65535:
        raise InputError(
            "That is not a Neo4j address. Write bolt://HOST:PORT or neo4j://HOST:PORT, with +s after the "
            f"scheme for TLS and /DATABASE at the end if wanted. A password goes in {PASSWORD}."
        )
    return parts["server"], parts["database"] or None


@contextmanager
def connected(address: str) -> Iterator["Session"]:
    server, database = parse_address(address)
    from neo4j import GraphDatabase
    from neo4j.exceptions import DriverError, Neo4jError

    password = os.environ.get(PASSWORD)
    try:
        with GraphDatabase.driver(
            server,
            auth=(os.environ.get(USERNAME) or "neo4j", password) if password else None,
            connection_timeout=PATIENCE_SECONDS,
            connection_acquisition_timeout=PATIENCE_SECONDS,
            max_transaction_retry_time=PATIENCE_SECONDS,
            notifications_min_severity="OFF",
            telemetry_disabled=True,
        ) as driver:
            _greet(driver, address)
            with driver.session(database=database, fetch_size=20_000) as session:
                yield session
    except (DriverError, Neo4jError) as error:
        raise _explained(error, address) from None


def _greet(driver: Any, address: str) -> None:
    """Fails at once, where a transaction would retry."""
    from neo4j.exceptions import DriverError

    try:
        driver.verify_connectivity()
    except (DriverError, OSError, ValueError) as error:  # An unknown host is a ValueError before driver 6.
        raise GraphError(
            f"No Neo4j server answers at {address} ({str(error).splitlines()[0].rstrip(':')}). Check that it "
            "is running, and that this is its Bolt port (usually 7687) and scheme (+s for TLS)."
        ) from None


def _explained(error: Exception, address: str) -> GraphError:
    code = getattr(error, "code", None) or ""
    if code.endswith((".Unauthorized", ".AuthenticationRateLimit")):
        found = "refused the user name or password" if os.environ.get(PASSWORD) else "asks for a password"
        return GraphError(
            f"The server at {address} {found}. Set {PASSWORD}, and {USERNAME} unless it is neo4j."
        )
    said = (getattr(error, "message", None) or str(error)).rstrip(".")
    return GraphError(f"The request to {address} failed: {said}. Check the server, then try again.")


def write(session: "Session", query: str, **parameters: Any) -> list[dict[str, Any]]:
    """One transaction, which the driver repeats after a passing fault."""
    return session.execute_write(lambda transaction: transaction.run(query, parameters).data())
