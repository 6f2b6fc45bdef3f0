"""Against a real Neo4j server, which `.ci/neo4j.sh` starts. Each test empties it."""

import logging
import os
import re
from pathlib import Path

import neo4j
import pandas as pd
import pyarrow as pa
import pytest
from typer.testing import CliRunner

import schilda
from schilda import GraphError, load_graph, progress
from schilda.cli import app
from schilda.graph.neo4j import pull, push
from schilda.graph.neo4j.property_graph import EDGES, NODES, Edge, End
from schilda.graph.schema import TABLES
from schilda.graph.store import write_graph
from tests.python.graph import test_graph_contract as contract
from tests.python.graph.test_graph_contract import TINY, assert_same

ADDRESS = os.environ["SCHILDA_TEST_NEO4J_URL"]
LOGIN = (os.environ["NEO4J_USERNAME"], os.environ["NEO4J_PASSWORD"])
sample = contract.sample


def cypher(query):
    with neo4j.GraphDatabase.driver(ADDRESS, auth=LOGIN) as driver, driver.session() as session:
        return session.run(query).values()


def size():
    return cypher("RETURN COUNT { () }, COUNT { ()-->() }")


@pytest.fixture(autouse=True)
def empty_server_and_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SCHILDA_CACHE", str(tmp_path / "cache"))
    cypher("MATCH (n) CALL { WITH n DETACH DELETE n } IN TRANSACTIONS OF 500 ROWS")


class TestContractOnNeo4j(contract.TestContract):
    @pytest.fixture
    def keep(self):
        def push(graph):
            graph.push(ADDRESS)
            return ADDRESS

        return push


def test_the_papers_names_are_real_nodes_and_relationships():
    load_graph(TINY).push(ADDRESS)
    assert cypher("""
        MATCH (g:Gene)-[:PARTICIPATES_IN]->(:Pathway)-[:HAS_ACTIVITY_IN]->(t:CellType)-[:IS_A]->(p:CellType),
              (g)-[:COEXPRESSED_IN]->(partner:Gene), (g)-[m:MARKER_OF]->(t)
        RETURN g.symbol, partner.symbol, t.name, p.name, m.weight
    """) == [["CD3D", "CD3E", "T cell", "cell", 1.0]]


def test_the_manuals_cypher_finds_rows():
    load_graph(TINY).push(ADDRESS)
    manual = (Path(__file__).parents[2] / "docs" / "building-graphs.md").read_text()
    queries = re.findall(r"```cypher\n(.*?)```", manual, re.DOTALL)
    assert queries and all(map(cypher, queries))


def test_a_repeated_push_leaves_one_copy(sample, monkeypatch):
    sample.push(ADDRESS)
    once = size()
    monkeypatch.setattr(push, "BATCH_ROWS", 7)
    sample.push(ADDRESS.replace("bolt", "neo4j") + "/neo4j")
    assert size() == once
    assert_same(load_graph(ADDRESS.replace("bolt", "neo4j")), sample)


def test_other_peoples_nodes_and_relationships_are_kept(sample, caplog):
    cypher("CREATE (:Gene {id: 'human:CD3D', mine: 1})-[:MARKER_OF {mine: 1}]->(:CellType {mine: 2})")
    sample.push(ADDRESS)
    cypher("MATCH (g:Gene {mine: 1}), (t:CellType {name: 'B cell'}) CREATE (g)-[:MARKER_OF {mine: 2}]->(t)")
    assert_same(load_graph(ADDRESS), sample)
    mine = (
        "MATCH (g:Gene {mine: 1})-[r]->(t) RETURN properties(g), properties(r), properties(t) ORDER BY r.mine"
    )
    before = cypher(mine)
    sample.push(ADDRESS)
    assert len(before) == 2 and cypher(mine) == before
    assert cypher("MATCH (t {name: 'B cell'}) RETURN t:CellType, t:SchildaRetired ORDER BY t._push") == [
        [False, True],
        [True, False],
    ]
    assert "SchildaRetired" in caplog.text


@pytest.mark.parametrize("share", [0.1, 0.6, 1])
def test_an_interrupted_push_leaves_the_earlier_graph(sample, share):
    def interrupt(task, done, total):
        if done >= share * total:
            raise KeyboardInterrupt

    load_graph(TINY).push(ADDRESS)
    whole = size()
    with progress.listening(interrupt), pytest.raises(KeyboardInterrupt):
        sample.push(ADDRESS)
    assert size() != whole
    assert_same(load_graph(ADDRESS), load_graph(TINY))
    load_graph(TINY).push(ADDRESS)
    assert size() == whole


@pytest.mark.parametrize("last", [False, True])
def test_of_two_pushes_at_once_the_later_wins(sample, last):
    def overtake(task, done, total):
        if done == (total if last else 3):
            with progress.listening(lambda *_: None):
                load_graph(TINY).push(ADDRESS)

    with progress.listening(overtake), pytest.raises(GraphError, match="Another push"):
        sample.push(ADDRESS)
    assert_same(load_graph(ADDRESS), load_graph(TINY))


def test_a_version_is_downloaded_once_unless_its_copy_loses_a_file(sample, caplog):
    caplog.set_level(logging.INFO, "schilda")
    sample.push(ADDRESS)
    load_graph(ADDRESS)
    sample.push(ADDRESS)
    copy = load_graph(ADDRESS).store.folder
    assert caplog.text.count("Downloading") == 1
    next(copy.glob("genes.*")).unlink()
    assert_same(load_graph(ADDRESS), sample)


@pytest.mark.parametrize(
    ("edit", "said"),
    [
        ("MATCH ()-[r:IS_A]->() WITH r LIMIT 1 DELETE r", "does not match its version"),
        ("MATCH ()-[r:MARKER_OF]->() SET r.weight = 'high'", "does not match its version"),
        ("MATCH (g:SchildaGraph) SET g.manifest = '{'", "damaged manifest"),
        ("MATCH (g:SchildaGraph) DELETE g", "holds no graph"),
    ],
)
def test_a_damaged_graph_is_refused_and_a_push_mends_it(sample, edit, said):
    sample.push(ADDRESS)
    whole = size()
    cypher(edit)
    with pytest.raises(GraphError, match=said):
        load_graph(ADDRESS)
    sample.push(ADDRESS)
    assert_same(load_graph(ADDRESS), sample)
    assert size() == whole


def test_a_newer_format_is_neither_read_nor_replaced(sample):
    sample.push(ADDRESS)
    cypher("""MATCH (g:SchildaGraph) SET g.format_version = 99, g.manifest = '{"format_version": 99}'""")
    for use in (load_graph, sample.push):
        with pytest.raises(GraphError, match=r"format 99.*Upgrade"):
            use(ADDRESS)


def test_an_unknown_database_is_named():
    with pytest.raises(GraphError, match=r"failed: .*nowhere"):
        load_graph(ADDRESS + "/nowhere")


@pytest.mark.parametrize(("password", "said"), [("not-the-password", "refused"), ("", "asks for a password")])
def test_a_local_copy_is_no_way_past_the_password(sample, monkeypatch, password, said):
    sample.push(ADDRESS)
    load_graph(ADDRESS)
    monkeypatch.setenv("NEO4J_PASSWORD", password)
    with pytest.raises(GraphError, match=f"{said}.*NEO4J_PASSWORD") as caught:
        load_graph(ADDRESS)
    assert "not-the-password" not in str(caught.value)


def test_the_password_reaches_no_log_result_or_file(sample, caplog, tmp_path):
    caplog.set_level(logging.DEBUG)
    sample.push(ADDRESS)
    result = schilda.annotate(contract.MARKERS, graph=ADDRESS)
    assert "HELLO" in caplog.text and LOGIN[1] not in caplog.text + repr(result.to_dict())
    assert not any(LOGIN[1].encode() in path.read_bytes() for path in tmp_path.rglob("*.*"))


def test_a_new_table_needs_one_line(tmp_path, monkeypatch):
    tables = {name: load_graph(TINY).table(name).to_pandas() for name in TABLES}
    tables["books"] = pd.DataFrame({"id": ["b"], "year": [2020], "source": "tiny"})
    tables["cites"] = pd.DataFrame({"book": "b", "what": ["human:CD2", contract.B_CELL], "source": "tiny"})
    for name in ("books", "cites"):
        monkeypatch.setitem(TABLES, name, pa.Schema.from_pandas(tables[name]).remove_metadata())
    monkeypatch.setitem(NODES, "books", "Book")
    monkeypatch.setitem(EDGES, "cites", Edge("CITES", End("book", "Book"), End("what", "Gene|CellType")))
    write_graph(tmp_path / "more", tables, name="more", sources={"tiny": {}})
    load_graph(tmp_path / "more").push(ADDRESS)
    assert_same(load_graph(ADDRESS), load_graph(tmp_path / "more"))
    cited = cypher("MATCH (:Book {year: 2020})-[r:CITES]->(n) RETURN n.symbol, n.name ORDER BY r._row")
    assert cited == [["CD2", None], [None, "B cell"]]
    monkeypatch.delitem(pull.TABLES, "books")
    with pytest.raises(GraphError, match="does not know: 'books'"):
        load_graph(ADDRESS)


def test_a_part_of_every_bundled_table_survives_the_commands(tmp_path, monkeypatch):
    monkeypatch.setattr(push, "BATCH_ROWS", 500)
    bundled, part, pulled = load_graph(), tmp_path / "part", tmp_path / "pulled"
    tables = {name: bundled.table(name)[::50].to_pandas() for name in TABLES}
    write_graph(part, tables, name="part", sources=bundled.store.manifest["sources"])
    for command in (["push", ADDRESS, "--graph", str(part)], ["pull", ADDRESS, "-o", str(pulled)]):
        assert CliRunner().invoke(app, ["graph", *command], catch_exceptions=False).exit_code == 0
    assert_same(load_graph(pulled), load_graph(part))


def test_a_push_leaves_out_sources_and_tables_and_says_its_size(sample, caplog):
    with caplog.at_level(logging.INFO, "schilda"):
        sample.push(ADDRESS, without=["lab", "coexpressed_in"])
    [[nodes, relationships]] = size()
    assert f"{nodes - 1} nodes and {relationships} relationships" in caplog.text
    served = load_graph(ADDRESS)
    assert (served.sources, len(served.table("coexpressed_in"))) == (["tiny"], 0)
    assert served.table("marker_of").equals(sample.table("marker_of", source="tiny"))
