"""Users' own knowledge."""

import gzip

import pandas as pd
import pytest

import schilda
from schilda.graph.additions import with_markers
from schilda.io.markers.gene_sets import read_gmt

CLUSTERS = {
    "effector": ["GZMK", "CCL5", "CD8A", "CD3D", "GZMA", "NKG7", "CST7"],
    "b": ["MS4A1", "CD79A", "TCL1A", "CD79B", "BANK1"],
    "odd": ["OR51E2", "TAS2R38", "ZNF99", "KRTAP4-1", "OR4F5"],
}
OWN = {"T cell > GZMK effector": ["GZMK", "CCL5", "CD8A"], "odd cell": ["OR51E2", "TAS2R38", "ZNF99"]}


def test_types_without_a_term_are_added_and_the_rest_stays():
    table = schilda.annotate(CLUSTERS, knowledge=OWN).table
    assert table.cell_type[[0, 2]].tolist() == ["GZMK effector", "odd cell"]
    assert table.cl_id[[0, 2]].tolist() == [None, None]
    assert table.lineage_cl_id.tolist() == ["CL:0000084", "CL:0000236", None]


def test_a_type_whose_markers_are_absent_takes_no_cluster():
    absent = {"B cell > age-associated": ["ITGAX", "TBX21", "FCRL5", "MS4A1"], "widget": ["ALB", "APOA1"]}
    with_own, without = (schilda.annotate(CLUSTERS, knowledge=each).table for each in (absent, None))
    assert with_own.lineage.equals(without.lineage) and with_own.cl_id[1] is not None


@pytest.mark.parametrize("name", ["hepatocyte", "Hepatocytes", "CL:0000182"])
def test_markers_for_a_term_replace_the_graphs(name):
    clusters = {"liver": ["ALB", "APOA2", "APOC3", "TTR", "APOH"], "odd": CLUSTERS["odd"]}
    result = schilda.annotate(clusters, knowledge={name: CLUSTERS["odd"][:3]})
    assert result.row("odd")["cl_id"] == "CL:0000182" != result.row("liver")["cl_id"]
    assert "user" in result.provenance["graph"]["sources"]
    assert schilda.annotate(clusters).row("liver")["lineage_cl_id"] == "CL:0000182"


def test_a_minus_marks_a_gene_against_the_type():
    lists = {"T cell > plain": ["GZMK", "CCL5", "CD3D", "-CD8A"], "T cell > killer": ["GZMK", "CCL5", "CD3D"]}
    assert schilda.annotate(CLUSTERS, knowledge=lists).table.cell_type[0] == "killer"


def test_human_knowledge_labels_mouse_clusters():
    result = schilda.annotate({"x": ["Gzmk", "Ccl5", "Cd8a", "Cd3d"]}, knowledge=OWN)
    assert result.table.cell_type[0] == "GZMK effector"


def test_files_give_what_the_mapping_gives(tmp_path):
    lines = "".join("\t".join([name, "", *genes]) + "\t\r\n\r\n" for name, genes in OWN.items())
    (tmp_path / "own.GMT").write_text("\ufeff" + lines, encoding="utf-8")
    (tmp_path / "own.gmt.gz").write_bytes(gzip.compress(lines.encode()))
    long = pd.Series(OWN).explode().rename_axis("Cell type").rename("Gene")
    long.to_csv(tmp_path / "own.csv", sep=";")
    expected = schilda.annotate(CLUSTERS, knowledge=OWN).table
    for name in ("own.GMT", "own.gmt.gz", "own.csv"):
        pd.testing.assert_frame_equal(schilda.annotate(CLUSTERS, knowledge=tmp_path / name).table, expected)


@pytest.mark.parametrize(
    ("knowledge", "message"),
    [
        ({"T cel > mine": ["CD3D"]}, "Near names: 'T cell'"),
        ({"CL:9999999": ["CD3D"]}, "no term 'CL:9999999'"),
        ({"mine": ["nogene1", "nogene2"]}, "None of your markers"),
        (["CD3D", "CD3E"], "name no cell type"),
    ],
)
def test_unusable_knowledge_is_refused(knowledge, message):
    with pytest.raises(schilda.InputError, match=message):
        schilda.annotate(CLUSTERS, knowledge=knowledge)


@pytest.mark.parametrize(
    ("text", "message"), [("a,b,CD3D\n", "Line 1"), ("a\t\tX\na\t\tY\n", "repeats"), ("\n", "no gene")]
)
def test_a_malformed_gmt_is_refused(text, message, tmp_path):
    (tmp_path / "sets.gmt").write_text(text)
    with pytest.raises(schilda.InputError, match=message):
        read_gmt(tmp_path / "sets.gmt")


def test_an_own_type_is_found_by_the_id_that_results_give_it():
    graph = with_markers(schilda.load_graph(), OWN)
    assert graph.query("markers", "user:GZMK effector").gene.tolist() == OWN["T cell > GZMK effector"]
