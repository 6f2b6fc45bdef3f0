import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from schilda import InputError, annotate, load_graph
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
        pytest.param("human", {"GRCh38-1.2.0_premrna_CD3D": "CD3D", "GRCh38premrna-LYZ": "LYZ"}, id="builds"),
        pytest.param(
            "mouse", {"mm10___Cd3d": "Cd3d", "mm10-2020-A_4930523C07Rik": "4930523C07Rik"}, id="mm10"
        ),
        pytest.param(
            "human", {"CCL5:ENSG00000161570": "CCL5", "ENSG00000161570.4_CCL5": "CCL5"}, id="old id"
        ),
        pytest.param("human", {"CD3D|915": "CD3D", "HLA-DRA (3122)": "HLA-DRA"}, id="joined Entrez id"),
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
        ("GRCh38-CD3D GRCh38-LYZ", "human"),
        ("mm10___Cd3d mm10___Nkg7", "mouse"),
        ("915 931", "human"),
        ("12500 12482", "mouse"),
        ("cd3d cd8a cd79a lyz", "human"),
        ("sox9a col2a1a acana matn1", "zebrafish"),
        ("elavl3 si:ch211-222l21.1", "zebrafish"),
        ("Cd74 RT1-Da Cd79a", "rat"),
        ("CD3D CD3E ENSSSCG00000004001", "pig"),
        ("CD74 BOLA-DRA", "cow"),
        ("ENSCAFG00845000001", "dog"),
        ("CD74 MAMU-DRA", "macaque"),
        ("MAFA-AS1 SLA BOLA1 INS", "human"),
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


@pytest.mark.parametrize(
    ("species", "expected"),
    [
        ("zebrafish", {"sox9a": "SOX9", "sox9b": "SOX9", "mpeg1.1": "MPEG1", "her6": "HES1", "mpx": "MPO"}),
        ("zebrafish", {"ENSDARG00000019521": "MPO", "ctgfa": "CCN2", "nkx2.2a": "NKX2-2", "and1": None}),
        ("rat", {"RT1-Ba": "H2-Aa", "Tp53": "Trp53", "Cd3d": "Cd3d", "ENSRNOG00000010756": "Trp53"}),
        ("pig", {"SLA-DRA": "HLA-DRA", "SLA.DRA": "HLA-DRA", "CTGF": "CCN2", "ND3": "MT-ND3"}),
        ("cow", {"BOLA-DRA": "HLA-DRA", "ENSBTAG00000009735": "A1BG"}),
        ("dog", {"DLA-DRA": "HLA-DRA", "ENSCAFG00000002367": "A1BG"}),
        ("macaque", {"MAMU-DRA": "HLA-DRA", "ENSMMUG00000012459": "A1BG", "ENSMFAG00000003138": "ARPC1A"}),
    ],
)
def test_another_species_genes_resolve_to_their_counterparts(species, expected):
    assert dict(zip(expected, symbols(list(expected), species), strict=True)) == expected


def test_a_paralog_that_marks_other_cells_stands_for_no_human_gene():
    mouse = GENES.resolve(["Ly6c1", "Ms4a6b", "Ms4a4b", "Retnlg", "Chil3", "Siglech", "Mcpt8"], "mouse")
    assert (mouse >= 0).all()
    assert (GENES.ortholog[mouse] == -1).all()
    assert symbols(["Lyz1", "Lyz2", "Ins1", "Fcgr4", "Igha"], "human") == [
        "LYZ",
        "LYZ",
        "INS",
        "FCGR3A",
        "IGHA1",
    ]


def test_numbers_are_entrez_ids_only_where_all_of_them_could_be():
    assert symbols(["915", "931.0", "4069"], "human") == ["CD3D", "MS4A1", "LYZ"]
    assert symbols(["12500", "12482"], "mouse") == ["Cd3d", "Ms4a1"]
    assert symbols(["915", "CD3E", "CD3G"], "human") == [None, "CD3E", "CD3G"]
    for rows in (200, 2000, 30_000):
        assert (GENES.resolve(list(map(str, range(1, rows))), "human") == -1).all()


def test_converted_ids_do_not_contradict_another_species():
    assert GENES.species_of(["ENSG00000167286"], "pig") == "pig"
    with pytest.raises(InputError, match='Pass species="cow"'):
        GENES.species_of(["ENSBTAG00000009735"], "pig")


@pytest.mark.parametrize(
    ("species", "genes"),
    [("zebrafish", "col1a1a col1a1b col1a2 dcn lum pdgfra"), ("rat", "Col1a1 Col1a2 Dcn Lum Pdgfra RT1-A2")],
)
def test_another_species_is_labelled_and_shown_in_its_own_spelling(species, genes):
    result = annotate({"0": genes.split()})
    assert (result.provenance["species"], result.table.lineage[0]) == (species, "fibroblast")
    assert genes.split()[0] in str(result.explain("0"))
