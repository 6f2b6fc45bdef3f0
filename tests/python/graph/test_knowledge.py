import json

import pandas as pd
import pytest

from schilda import InputError, load_graph
from schilda.graph.additions import with_markers
from schilda.graph.schema import TABLES
from schilda.graph.store import write_graph
from tests.python.support.textbook import FORMATS


def test_info_counts_the_rows_that_are_read():
    graph = load_graph(without="msigdb_c8")
    read = {name: len(graph.for_species("zebrafish").table(name, ["source"])) for name in TABLES}
    assert graph.info()["rows"] == {name: rows for name, rows in read.items() if rows}


def test_a_source_that_is_left_out_is_gone():
    graph = load_graph(load_graph(without="msigdb_c8"), without=["go"])
    assert set(load_graph().sources) - set(graph.info()["sources"]) == {"msigdb_c8", "go"}
    assert not {"msigdb_c8", "go"} & set(graph.table("marker_of", ["source"])["source"].unique().to_pylist())


@pytest.mark.parametrize(
    ("source", "message"), [("hpa", "Its sources are.*'organs'"), ("gencode", "no genes")]
)
def test_what_cannot_be_left_out(source, message):
    with pytest.raises(InputError, match=message):
        load_graph(without=source)


def test_a_lineage_is_the_type_or_an_ancestor():
    graph = load_graph()
    types = graph.cell_types
    assert all(types.is_a(term, lineage) for term, lineage in enumerate(graph.lineage))
    assert types.names[graph.lineage[types.index["CL:0000625"]]] == "T cell"


def test_a_matrix_holds_its_tables_edges():
    graph = load_graph(FORMATS / "graph-1")
    genes, pathways = graph.participates_in.nonzero()
    found = zip(
        graph.genes.ids.take(genes).to_pylist(), graph.pathways["id"].take(pathways).to_pylist(), strict=True
    )
    assert set(found) == {("human:CD3D", "GO:0050852"), ("human:CD3E", "GO:0050852")}


def test_citations_are_keyed_by_gene_and_type():
    graph = load_graph()
    (pmids,) = graph.citations(graph.cell_types.index["CL:0000084"], graph.genes.resolve(["CD3D"], "human"))
    assert pmids
    assert all(pmid.isdigit() for pmid in pmids)


def test_a_graph_of_format_1_gets_the_roles_that_its_sources_names_stood_for(tmp_path):
    roles = {"schilda": "types", "organs": "organs", "cellconsensus": "consensus", "cellmarker": "literature"}
    roles |= {"hpa": "signatures", "user": "user", "my_cells": "atlas"}
    tiny = load_graph(FORMATS / "graph-1")
    tables = {name: tiny.table(name).to_pandas() for name in tiny.info()["rows"]}
    tables["marker_of"] = pd.concat(tables["marker_of"].assign(source=source) for source in roles)
    write_graph(tmp_path, tables, name="old", sources={source: {} for source in ("tiny", *roles)})
    manifest = json.loads((tmp_path / "manifest.json").read_text())
    (tmp_path / "manifest.json").write_text(json.dumps(manifest | {"format_version": 1}))
    assert load_graph(tmp_path).roles == roles | {"tiny": "atlas"}
    load_graph(tmp_path).save(tmp_path / "again")
    assert load_graph(tmp_path / "again").roles == roles | {"tiny": "atlas"}


def test_roles_cover_the_marker_sources_in_use():
    graph = with_markers(load_graph(without="cellmarker"), {"T cell": ["CD3D", "CD3E"]})
    assert set(graph.roles) == set(graph.markers)
    assert set(graph.roles.values()) == {"types", "organs", "consensus", "signatures", "user"}


@pytest.mark.parametrize(
    ("species", "arms"),
    [
        ("human", {"TP53": "17p", "ERBB2": "17q", "EGFR": "7p", "PTEN": "10q", "XIST": "Xq", "CD99": "Xp"}),
        ("human", {"NOTCH2": "1p", "TXNIP": "1q", "KRAS": "12p", "LRRK2": "12q", "RB1": "13q"}),
        ("mouse", {"Trp53": "11q", "Myc": "15q", "Xist": "Xq"}),
    ],
)
def test_genes_lie_on_their_textbook_arms(species, arms):
    graph = load_graph()
    found = graph.positions.loc[graph.genes.resolve(list(arms), species)]
    assert list(found.chromosome + found.arm) == list(arms.values())
    assert graph.positions.index.is_unique


def test_a_graph_without_positions_has_an_empty_table():
    assert load_graph(FORMATS / "graph-1").positions.to_dict() == {"chromosome": {}, "start": {}, "arm": {}}


def test_a_term_that_another_replaces_still_answers_with_its_markers():
    graph = load_graph()
    assert graph.query("markers", "CD14-positive monocyte").equals(
        graph.query("markers", "classical monocyte")
    )
