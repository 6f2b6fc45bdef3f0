import pytest

import schilda
from schilda.graph.free_text import known_name, nearest_term


@pytest.mark.parametrize(
    ("label", "name", "whole"),
    [
        ("CD14+ Mono", "classical monocyte", True),
        ("Naive CD4 T", "naive thymus-derived CD4-positive, alpha-beta T cell", True),
        ("NK", "natural killer cell", True),
        ("B cells", "B cell", True),
        ("T reg", "regulatory T cell", True),
        ("Oligodendrocyte MF", "oligodendrocyte", False),
        ("Astrocyte_EC", "astrocyte", False),
        ("Immune NK", "natural killer cell", False),
        ("Macro_2", "macrophage", False),
        ("tumour-infiltrating CD8 T cell", "CD8-positive, alpha-beta T cell", False),
    ],
)
def test_peoples_names_find_their_terms(label, name, whole):
    ontology = schilda.load_graph().cell_types
    assert ontology.names[nearest_term(label, ontology)] == name
    assert known_name(label, ontology)[1] == whole


@pytest.mark.parametrize(
    "label",
    ["", "Unassigned", "not T cells", "non-T", "B T doublets", "cluster B", "2", "mystery 2", "C. Plexus"],
)
def test_no_term_is_made_of_words_that_deny_it(label):
    assert nearest_term(label, schilda.load_graph().cell_types) is None


def test_a_name_is_found_without_its_taxon():
    ontology = schilda.load_graph().cell_types
    assert ontology.ids[nearest_term("early embryonic cell", ontology)] == "CL:0000007"
