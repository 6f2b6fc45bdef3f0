import re
from pathlib import Path

from typer.testing import CliRunner

from schilda.cli import app
from schilda.graph.neo4j import push
from schilda.graph.neo4j.property_graph import EDGES, NODES
from schilda.graph.schema import TABLES


def test_every_table_has_one_line_that_fits_its_columns():
    assert sorted([*NODES, *EDGES]) == sorted(TABLES)
    for table in NODES:
        assert "id" in TABLES[table].names
    for table, edge in EDGES.items():
        assert {edge.start.column, edge.end.column} <= set(TABLES[table].names)


def test_the_manuals_selection_fits_aura_free(monkeypatch):
    manual = (Path(__file__).parents[3] / "docs" / "building-graphs.md").read_text(encoding="utf-8")
    command = re.search(r"^schilda (graph push \S+databases.neo4j.io.*?)\n```", manual, re.M | re.S)[1]
    sent = []
    monkeypatch.setattr(push, "push", lambda contents, address: sent.append(contents))
    assert CliRunner().invoke(app, command.replace("\\", " ").split(), catch_exceptions=False).exit_code == 0
    tables = sent[0].tables()
    assert {"schilda", "organs"} <= set(tables["marker_of"]["source"].unique().to_pylist())
    assert sum(len(tables[name]) for name in tables.keys() & EDGES) < 400_000
    assert sum(len(rows) for _, rows in push._statements(tables) if "_key" in rows.column_names) < 200_000
