"""What every store promises. tests/servers/test_neo4j.py runs the same class on a server."""

from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

import schilda
from schilda import InputError, load_graph
from schilda.cli import app
from schilda.graph.additions import with_markers
from schilda.graph.schema import TABLES
from schilda.graph.store import write_graph

TINY = Path(__file__).parents[1] / "formats" / "graph-1"
T_CELL, B_CELL, TREG = "CL:0000084", "CL:0000236", "CL:0000815"
AWKWARD = 'it\'s "`$push`" {1} \\ \n\N{GREEK SMALL LETTER BETA}'
MARKERS = {"t": ["CD3D", "CD3E", "TRAC"], "b": ["MS4A1", "CD79A", "CD19"]}

# A repeated id and edge, ends that no table holds, nulls, empty lists and text that looks like Cypher.
LAB = {
    "genes": [("human:CD3D", "CD3D", "human", None)],
    "cell_types": [(TREG, "regulatory T cell", AWKWARD, ["Treg", AWKWARD], None)],
    "is_a": [(TREG, T_CELL), (TREG, T_CELL)],
    "pathways": [("GO:2", AWKWARD)],
    "has_activity_in": [("GO:2", T_CELL, 2.5), ("GO:0050852", T_CELL, 0.5), ("GO:404", "CL:404", None)],
    "marker_of": [
        ("human:CD3E", T_CELL, 8.0, "human", "", "", "2,1"),
        ("human:CD3D", T_CELL, 2.0, "human", "", "", ""),
        ("human:CD19", T_CELL, -1.0, "human", "", "against", ""),
        ("mouse:Cd3d", T_CELL, 0.1, "mouse", "", "", "3"),
    ],
}


@pytest.fixture
def sample(tmp_path):
    tiny = load_graph(TINY)
    tables = {}
    for name, schema in TABLES.items():
        added = [dict(zip(schema.names, (*row, "lab"), strict=True)) for row in LAB.get(name, ())]
        tables[name] = pd.DataFrame(tiny.table(name).to_pylist() + added, columns=schema.names)
    del tables["found_in"]
    sources = {"tiny": {"title": "Tiny"}, "lab": {"title": AWKWARD}}
    write_graph(tmp_path / "sample", tables, name=AWKWARD, sources=sources)
    return load_graph(tmp_path / "sample")


def assert_same(found, expected):
    assert found.info() == expected.info() and found.sources == expected.sources
    for name in TABLES:
        assert found.table(name).equals(expected.table(name)), name


class TestContract:
    @pytest.fixture
    def keep(self, tmp_path):
        """Stores a graph, and returns what to give as `graph=`."""

        def save(graph):
            graph.save(tmp_path / "kept")
            return str(tmp_path / "kept")

        return save

    def test_tables_order_and_version_survive(self, keep, sample):
        kept = load_graph(keep(sample))
        assert_same(kept, sample)
        assert len(kept.table("found_in")) == 0

    def test_a_second_graph_replaces_the_first(self, keep, sample):
        place = keep(sample)
        assert load_graph(place).version == sample.version
        keep(load_graph(TINY))
        assert_same(load_graph(place), load_graph(TINY))

    def test_sources_left_out_are_not_stored(self, keep, sample):
        kept = load_graph(keep(load_graph(sample, without="lab")))
        assert kept.sources == ["tiny"] and kept.version != sample.version
        assert kept.table("marker_of").equals(load_graph(TINY).table("marker_of"))

    def test_own_markers_are_stored(self, keep):
        own = with_markers(load_graph(TINY), {"B cell": ["PAX5"], "T cell > Mine": ["CD5", "-CD2"]})
        kept = load_graph(keep(own))
        for name in TABLES:
            assert kept.table(name).to_pylist() == own.table(name).to_pylist()

    def test_labels_are_identical(self, keep, sample):
        found = schilda.annotate(MARKERS, graph=keep(sample)).table
        assert found.lineage_cl_id.tolist() == [T_CELL, B_CELL]
        pd.testing.assert_frame_equal(found, schilda.annotate(MARKERS, graph=sample).table)

    def test_markers_add_up_each_sources_share(self, keep, sample):
        graph = load_graph(keep(sample))
        found = graph.query("markers", "t-cells", species="human")
        assert found.iloc[[0, 1, -1]].to_numpy().tolist() == [
            ["CD3E", "human", 2.0, "lab, tiny", "", "1, 2"],
            ["CD3D", "human", 1.25, "lab, tiny", "", ""],
            ["CD19", "human", -1.0, "", "lab", ""],
        ]
        assert len(found) == 11 and len(graph.query("markers", T_CELL)) == 12

    def test_a_genes_types(self, keep, sample):
        graph = load_graph(keep(sample))
        assert graph.query("types", "CD19")[["cl_id", "score"]].to_numpy().tolist() == [
            [B_CELL, 1],
            [T_CELL, -1],
        ]
        assert graph.query("types", "ENSG00000167286").score.tolist() == [1.25]
        assert graph.query("types", "CD3D", species="mouse").citations.tolist() == ["3"]

    def test_subtypes_and_pathways(self, keep, sample):
        graph = load_graph(keep(sample))
        below = graph.query("subtypes", "cell")
        assert dict(zip(below.cl_id, below.depth, strict=True)) == {
            B_CELL: 1,
            T_CELL: 1,
            "CL:0000576": 1,
            TREG: 2,
        }
        assert graph.query("pathways", "T cell").to_numpy().tolist() == [
            [AWKWARD, "GO:2", 2.5, "lab"],
            ["T cell receptor signaling pathway", "GO:0050852", 1.0, "lab, tiny"],
        ]

    def test_empty_answers_keep_their_columns(self, keep, sample):
        graph = load_graph(keep(sample))
        for question in ("markers", "subtypes", "pathways"):
            empty = graph.query(question, "Treg")
            assert empty.empty and list(empty) == list(graph.query(question, "T cell"))
        unmarked = with_markers(graph, {"B cell": ["PAX5"]}).query("types", "MS4A1")
        assert unmarked.empty and list(unmarked) == list(graph.query("types", "CD19"))

    def test_unknown_names_draw_suggestions(self, keep, sample):
        graph = load_graph(keep(sample))
        for question, name, said in [
            ("markers", "monocite", "Near names: 'monocyte'"),
            ("types", "S100A88", "Near names: 'S100A8'"),
            ("genes", "T cell", "one of 'markers'"),
            ("types", " ", "one gene or cell type"),
        ]:
            with pytest.raises(InputError, match=said):
                graph.query(question, name)

    def test_the_command_prints_the_top_and_writes_all(self, keep, sample, tmp_path):
        options = ["--graph", keep(sample), "--top", "1", "-o", str(tmp_path / "out.csv")]
        printed = CliRunner().invoke(app, ["graph", "query", "markers", "T cell", *options]).stdout
        assert "CD3E" in printed and "CD3D" not in printed
        assert len(pd.read_csv(tmp_path / "out.csv")) == 12
