"""The literature's tables on a real Neo4j server, which `.ci/neo4j.sh` starts."""

import re
from pathlib import Path

import pandas as pd

import schilda
from tests.python.graph.test_graph_contract import assert_same
from tests.python.support.release_samples import TINY, write_release
from tests.servers.test_neo4j import ADDRESS, cypher


def test_an_import_survives_the_server(tmp_path, monkeypatch):
    monkeypatch.setenv("SCHILDA_CACHE", str(tmp_path / "cache"))
    graph = schilda.import_neurocellkg(write_release(tmp_path), graph=TINY, output=tmp_path / "graph")
    graph.push(ADDRESS)
    assert_same(schilda.load_graph(ADDRESS), graph)
    pd.testing.assert_frame_equal(
        schilda.regulators("T cell", graph=ADDRESS), schilda.regulators("T cell", graph=graph)
    )
    manual = (Path(__file__).parents[2] / "docs" / "regulators.md").read_text(encoding="utf-8")
    [query] = re.findall(r"```cypher\n(.*?)```", manual, re.DOTALL)
    assert sorted(cypher(query.replace("microglial cell", "T cell"))) == [["Amber", 2]]
    assert cypher("""
        MATCH (:Paper {pmid: '20'})-[:MENTIONS]->(:Factor)-[:REGULATES {direction: -1, pmid: '20'}]->()
              -[:BELONGS_TO]->()-[:PART_OF]->(top:HierarchyNode) RETURN top.name
    """) == [["Lymphoid"]]
