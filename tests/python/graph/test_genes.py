import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from schilda import InputError, load_graph
from schilda.graph.genes import parse_species

GENES = load_graph().genes


def symbols(names, species):
    return [
        GENES.symbols(np.array([gene]))[0] if gene >= 0 else None for gene in GENES.resolve(names, species)
    ]


@pytest.mark.parametrize(
    ("species", "expected"),
    [
        pytest.param("human", {"cd3d": "CD3D", " Cd3d ": "CD3D", "C1ORF54": "C1orf54"}, id="case"),
        pytest.param("human", {"IGJ": "JCHAIN", "FAM46C": "TENT5C", "SEPT7": "SEPTIN7"}, id="retired"),
        pytest.param("mouse", {"Emr1": "Adgre1", "CYR61": "Ccn1"}, id="retired in mouse"),
        pytest.param("human", {"ENSG00000167286": "CD3D", "ensg00000167286.10": "CD3D"}, id="ids"),
        pytest.param("human", {"Cd8b1": "CD8B", "ENSMUSG00000032094": "CD3D"}, id="orthologs"),
        pytest.param("mouse", {"CD8B": "Cd8b1", "ENSG00000167286": "Cd3d"}, id="orthologs in mouse"),
        pytest.param("human", {"GRCh38_CD3D": "CD3D", "hg19-MT-CO1": "MT-CO1"}, id="genome prefix"),
        pytest.param("human", {"HLA.DRA": "HLA-DRA", "HLA_DRA": "HLA-DRA"}, id="dashes"),
        pytest.param("mouse", {"X4930523C07Rik": "4930523C07Rik", "Ighv1.26": "Ighv1-26"}, id="make.names"),
        pytest.param("human", {"CD8A.1": "CD8A", "CD8A-1": "CD8A", "NKX6-1.1": "NKX6-1"}, id="made unique"),
        pytest.param("human", {"TRAV1-3": None, "NOTAGENE": None, "": None}, id="unknown"),
    ],
)
def test_spellings_resolve(species, expected):
    assert dict(zip(expected, symbols(list(expected), species), strict=True)) == expected


@pytest.mark.parametrize("species", ["human", "mouse"])
def test_a_current_symbol_is_never_taken_as_an_alias(species):
    own = GENES.symbols(np.flatnonzero(GENES.is_mouse == (species == "mouse")))
    assert list(map(str.upper, GENES.symbols(GENES.resolve(own, species)))) == list(map(str.upper, own))


def test_a_dot_for_a_dash_never_gives_another_gene():
    dashed = [name for name in GENES.symbols(np.flatnonzero(GENES.is_mouse)) if name.startswith("Ighv")]
    assert len(dashed) > 100
    assert symbols([name.replace("-", ".") for name in dashed], "mouse") == dashed


@settings(max_examples=6)
@given(st.lists(st.sampled_from(["CD3D", "cd3d", "IGJ", "Lyz2", "CD8A.1"]) | st.text(max_size=6), max_size=4))
def test_a_name_resolves_the_same_in_any_company(names):
    assert symbols(names, "human") == [symbols([name], "human")[0] for name in names]


def test_orthologs_cross_the_species():
    paired = np.flatnonzero(GENES.ortholog[:-1] >= 0)
    assert len(paired) > 30_000
    assert (GENES.is_mouse[paired] != GENES.is_mouse[GENES.ortholog[paired]]).all()
    assert GENES.in_species(np.array([-1]), "mouse").tolist() == [-1]


@pytest.mark.parametrize(
    ("names", "species"),
    [
        ("CD3D MS4A1 LYZ", "human"),
        ("C1orf54 C11orf96", "human"),
        ("CD20 CD16 CD8", "human"),
        ("Cd3d Ms4a1 Nkg7", "mouse"),
        ("Emr1 Cyr61 Ctgf", "mouse"),
        ("CD3D LYZ2 H2-AA LY6C2", "mouse"),
        ("ENSG00000167286.10", "human"),
        ("ENSMUSG00000032094", "mouse"),
    ],
)
def test_species_is_inferred(names, species):
    assert GENES.species_of(names.split()) == species


def test_only_ids_contradict_a_stated_species():
    assert GENES.species_of(["CD3D", "GNLY"], "mouse") == "mouse"
    assert GENES.species_of(["Cd3d", "Lyz2"], "human") == "human"
    with pytest.raises(InputError, match='Pass species="human"'):
        GENES.species_of(["ENSG00000167286"], "mouse")


def test_species_names():
    assert [parse_species(name) for name in (" Human", "Mus musculus")] == ["human", "mouse"]
    with pytest.raises(InputError, match="not 'chicken'"):
        parse_species("chicken")
