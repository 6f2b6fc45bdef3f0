import pytest

import schilda
from schilda.graph.canonical import canonical_markers


def leading(name, species="human"):
    graph = schilda.load_graph()
    term = graph.cell_types.find(name)
    return graph.genes.symbols(canonical_markers(graph, [term], species)[term][:3])


@pytest.mark.parametrize(
    ("name", "species", "genes"),
    [
        ("CD8-positive, alpha-beta T cell", "human", {"CD8A", "CD3D"}),
        ("classical monocyte", "human", {"CD14"}),
        ("regulatory T cell", "mouse", {"Foxp3"}),
        ("B cell", "pig", {"MS4A1", "CD79A"}),
    ],
)
def test_textbook_markers_lead(name, species, genes):
    assert genes <= set(leading(name, species))


def test_a_subtype_takes_no_marker_of_its_lineage_that_it_lacks():
    assert "CD14" in leading("monocyte")
    assert "CD14" not in leading("non-classical monocyte")


@pytest.mark.parametrize(
    ("name", "shared", "of_one_lineage"),
    [("leukocyte", "PTPRC", {"CD14", "CD3D"}), ("endocrine cell", "CHGA", {"INS", "GCG", "SST"})],
)
def test_a_broad_term_shows_no_gene_of_just_one_lineage(name, shared, of_one_lineage):
    graph = schilda.load_graph()
    term = graph.cell_types.find(name)
    genes = graph.genes.symbols(canonical_markers(graph, [term], "human")[term])
    assert genes[0] == shared and not of_one_lineage & set(genes)
