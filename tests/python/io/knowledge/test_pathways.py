import gzip

import pytest

from schilda import InputError
from schilda.io.knowledge.obo import read_cell_types, read_obo
from schilda.io.knowledge.pathways import read_pathways

CELLS = r"""format-version: 1.2

[Term]
id: CL:0000000
name: cell
is_a: UBERON:0000061 ! anatomical structure

[Term]
id: UBERON:0000061
name: anatomical structure

[Term]
id: CL:0000084
name: T cell
alt_id: CL:0000804
def: "A \"thymic\" lymphocyte! Truly." [PMID:1]
synonym: "T-lymphocyte" EXACT []
synonym: "immature T cell" RELATED []
is_a: CL:0000000 {is_inferred="true"} ! cell

[Term]
id: CL:0000812
name: obsolete T cell
is_obsolete: true
replaced_by: CL:0000084

[Typedef]
id: part_of
name: part of
"""
PROCESSES = """format-version: 1.2
[Term]
id: GO:0000001
name: whole
[Term]
id: GO:0000002
name: part
relationship: part_of GO:0000001 ! whole
[Term]
id: GO:0000003
name: kind
alt_id: GO:0000009
is_a: GO:0000002
relationship: regulates GO:0000004
[Term]
id: GO:0000004
name: regulated
"""


def annotation(gene, term, qualifier="involved_in", aspect="P"):
    fields = ["UniProtKB", "P1", gene, qualifier, term, "PMID:1", "IDA", "", aspect, "", "", "protein"]
    return "\t".join([*fields, "taxon:9606", "20240101", "UniProt", "", ""]) + "\n"


GAF = "!gaf-version: 2.2\n" + "".join(
    [
        annotation("INS", "GO:0000009"),
        annotation("GCG", "GO:0000001"),
        annotation("SST", "GO:0000001", "NOT|involved_in"),
        annotation("PPY", "GO:0000001", "enables", "F"),
    ]
)
REACTOME = (
    "ENSG00000254647\tR-HSA-1\thttps://reactome.org/R-HSA-1\tInsulin processing \tTAS\tHomo sapiens\n"
    "ENSG00000254647\tR-HSA-1\thttps://reactome.org/R-HSA-1\tInsulin processing \tIEA\tHomo sapiens\n"
    "ENSRNOG00000012052\tR-RNO-1\thttps://reactome.org/R-RNO-1\tInsulin processing\tIEA\tRattus norvegicus\n"
)
MOUSE_ROW = (
    "ENSMUSG00000000215\tR-MMU-1\thttps://reactome.org/R-MMU-1\tInsulin processing\tIEA\tMus musculus\n"
)


@pytest.fixture(params=["plain", "windows", "compressed"])
def saved(request, tmp_path):
    def save(text, name="file"):
        content = (
            text.replace("\n", "\r\n").encode("utf-8-sig") if request.param == "windows" else text.encode()
        )
        (tmp_path / name).write_bytes(gzip.compress(content) if request.param == "compressed" else content)
        return tmp_path / name

    return save


def rows(given, species="human"):
    (pathways,) = read_pathways(given, species)
    return pathways.members.to_numpy().tolist()


def test_an_ontology_gives_its_live_cell_types(saved):
    tables = read_cell_types(saved(CELLS))
    assert tables["cell_types"].to_numpy().tolist() == [
        ["CL:0000000", "cell", "", [], []],
        [
            "CL:0000084",
            "T cell",
            'A "thymic" lymphocyte! Truly.',
            ["T-lymphocyte"],
            ["CL:0000804", "CL:0000812"],
        ],
    ]
    assert tables["is_a"].to_numpy().tolist() == [["CL:0000084", "CL:0000000"]]


def test_annotations_rise_by_kind_and_part_only(saved):
    assert rows([saved(GAF), saved(PROCESSES, "go")]) == [
        ["GCG", "GO:0000001", "whole"],
        ["INS", "GO:0000001", "whole"],
        ["INS", "GO:0000002", "part"],
        ["INS", "GO:0000003", "kind"],
    ]


def test_annotations_alone_stay_direct_and_say_so(saved, caplog):
    assert [row[:2] for row in rows(saved(GAF))] == [["GCG", "GO:0000001"], ["INS", "GO:0000009"]]
    assert "go-basic.obo" in caplog.text


def test_reactome_gives_the_species_or_else_the_other(saved):
    human = [["ENSG00000254647", "R-HSA-1", "Insulin processing"]]
    assert rows(saved(REACTOME + MOUSE_ROW)) == rows(saved(REACTOME), "mouse") == human
    assert [row[1] for row in rows(saved(REACTOME + MOUSE_ROW), "mouse")] == ["R-MMU-1"]


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ([GAF + "UniProtKB\tP1\tIN"], "Line 6 .* 3 of the 15"),
        ([REACTOME.replace("\t", ",")], "Line 1 .* 1 of the 6"),
        ([REACTOME.replace("Homo sapiens", "Danio rerio")], "no row for Homo sapiens"),
        ([PROCESSES], "has no genes"),
        ([GAF, CELLS], "none of the terms"),
        (["gene,pathway\nINS,a\n"], "not a known file"),
    ],
)
def test_bad_files(saved, texts, message):
    with pytest.raises(InputError, match=message):
        read_pathways([saved(text, str(number)) for number, text in enumerate(texts)], "human")


@pytest.mark.parametrize(
    ("text", "message"), [("<?xml?>", "not OWL"), ("[Term]\nname: a\n", "not a whole OBO")]
)
def test_bad_ontologies(saved, text, message):
    with pytest.raises(InputError, match=message):
        read_obo(saved(text))
