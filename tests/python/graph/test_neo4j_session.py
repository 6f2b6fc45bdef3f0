import socket

import pytest

from schilda import GraphError, InputError, load_graph
from schilda.graph.neo4j.session import parse_address


@pytest.mark.parametrize(
    ("address", "parts"),
    [
        ("bolt://localhost:7687/", ("bolt://localhost:7687", None)),
        ("neo4j+s://db.example.org/cells", ("neo4j+s://db.example.org", "cells")),
        ("bolt+ssc://[::1]:7", ("bolt+ssc://[::1]:7", None)),
    ],
)
def test_an_address_names_a_server_and_perhaps_a_database(address, parts):
    assert parse_address(address) == parts


@pytest.fixture
def silent_port():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{reserved.getsockname()[1]}"


@pytest.mark.parametrize(
    "form",
    ["bolt://me:hunter2@{}", "https://me:hunter2@{}", "neo4j://{}?password=hunter2", "bolt://{}:hunter2"],
)
def test_a_password_in_the_address_is_refused_and_not_repeated(form, silent_port):
    for use in (load_graph, load_graph().push):
        with pytest.raises(InputError, match="NEO4J_PASSWORD") as caught:
            use(form.format(silent_port))
        assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize("scheme", ["bolt", "neo4j"])
def test_an_unreachable_server_is_named(scheme, silent_port):
    with pytest.raises(GraphError, match=f"No Neo4j server answers at {scheme}://{silent_port}"):
        load_graph(f"{scheme}://{silent_port}")


def test_an_address_is_no_folder(silent_port):
    with pytest.raises(InputError, match="use push"):
        load_graph().save(f"bolt://{silent_port}")
