import pytest

from schilda import InputError, load_graph
from schilda.graph.schema import TABLES
from tests.python.support.textbook import FORMATS


def test_info_counts_the_rows_that_are_read():
    graph = load_graph(without="hpa")
    read = {name: len(graph.table(name, ["source"])) for name in TABLES}
    assert graph.info()["rows"] == {name: rows for name, rows in read.items() if rows}


def test_a_source_that_is_left_out_is_gone():
    graph = load_graph(load_graph(without="hpa"), without=["uhaf"])
    assert set(load_graph().sources) - set(graph.info()["sources"]) == {"hpa", "uhaf"}
    assert not {"hpa", "uhaf"} & set(graph.table("marker_of", ["source"])["source"].unique().to_pylist())


@pytest.mark.parametrize(("source", "message"), [("hap", "Its sources are.*'hpa'"), ("gencode", "no genes")])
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
    pmids = graph.citations[graph.genes.resolve(["CD3D"], "human")[0], graph.cell_types.index["CL:0000084"]]
    assert pmids
    assert all(pmid.isdigit() for pmid in pmids)
