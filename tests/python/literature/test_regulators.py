import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from typer.testing import CliRunner

import schilda
from schilda import InputError, load_graph, regulators
from schilda.cli import app
from schilda.io.knowledge.neurocellkg import HIERARCHY
from schilda.io.tables.table_files import read_table
from schilda.literature.records import add_regulations
from tests.python.support.release_samples import AWKWARD, CELLS, TINY, records, release_files, write_release

T_GENES, B_GENES = ["CD3D", "CD3E", "CD2", "LCK"], ["MS4A1", "CD79A", "CD19", "PAX5"]


@pytest.fixture
def release(tmp_path):
    return write_release(tmp_path / "release")


@pytest.fixture
def graph(release):
    return schilda.import_neurocellkg(release, graph=TINY)


def rows(table, *columns):
    return list(table[list(columns)].itertuples(index=False, name=None))


def test_the_hierarchy_attaches_by_citation_name_or_parent(graph):
    assert set(rows(graph.table("anchored_to").to_pandas(), "node", "cell_type", "exact")) == {
        ("L1:Lymphoid", "CL:0000000", False),  # It cites the term that its sibling is named after.
        ("L1:Monocyte", "CL:0000576", True),
        ("L2:T cell", "CL:0000084", True),
        ("L2:B lineage", "CL:0000236", True),
        ("L3:T cell", "CL:0000084", True),
        ("L3:Gut T cell", "CL:0000084", False),
        ("L3:Marsh B cell", "CL:0000236", False),
    }
    counts = {
        "belongs_to": 3,
        "hierarchy_part_of": 2,
        "factors": 3,
        "papers": 6,
        "mentions": 6,
        "regulates": 7,
    }
    assert counts.items() <= graph.info()["rows"].items()


def test_evidence_rolls_up_with_directions_conflicts_and_pmids(graph):
    found = regulators("T cells")
    assert rows(found, "factor", "action", "match", "direction", "conflicts", "up", "down", "pmids") == [
        ("Amber", "treatment", "same", "mixed", "IL-2 release", 1, 1, "1, 20"),
        ("Amber", "knockout", "same", "down", "", 0, 1, "3"),
        ("Basalt", "treatment", "broader", "mixed", "", 1, 1, "4, 5"),
    ]
    assert found.evidence_on[0] == "T cell; Gut T cell"


@pytest.mark.parametrize(
    ("label", "scope", "expected"),
    [
        ("CL:0000084", "exact", {"1": "same", "3": "same"}),
        ("T cell", "subtypes", {"1": "same", "3": "same", "20": "subtype"}),
        ("gut T cell", "all", {"20": "same"} | dict.fromkeys("1345", "broader")),
        ("B cell", "all", {"6": "subtype", "4": "broader", "5": "broader"}),
        ("Lymphoid", "all", dict.fromkeys("45", "same") | dict.fromkeys(["1", "3", "6", "20"], "subtype")),
    ],
)
def test_scopes(graph, label, scope, expected):
    found = regulators(label, scope=scope, records=True)
    assert sorted(rows(found, "pmid", "match")) == sorted(expected.items())
    assert (found.sentence == 'It said "' + found.effect + '".').all()


def test_results_objects_and_files_stand_for_their_labels(graph, tmp_path, caplog):
    result = schilda.annotate({"t": T_GENES, "b": B_GENES, "t2": T_GENES}, graph=TINY)
    expected = regulators(["T cell", "B cell"])
    result.table.to_csv(tmp_path / "labels.csv", index=False)
    counts = np.kron(np.eye(2), np.full((20, 4), 9)).astype(np.float32)
    cells = AnnData(counts, pd.DataFrame({"group": np.repeat(["a", "b"], 20)}, map(str, range(40))))
    cells.var_names = T_GENES + B_GENES
    schilda.annotate(cells, groupby="group", graph=TINY)
    for x in (result, result.table, str(tmp_path / "labels.csv"), cells):
        pd.testing.assert_frame_equal(regulators(x), expected)
    assert regulators(pd.DataFrame({"cl_id": [None]})).empty and "Skipped 1 of 1 clusters" in caplog.text


def extended(*edges):
    table = pd.DataFrame(edges, columns=["pmid", "factor_name", "perturbation_action", "cell_type_mapping"])
    return add_regulations(load_graph(), table, source="lab")


def test_one_factor_has_one_name_and_genes_can_be_asked_for_alone():
    names = ["LPS", "lipopolysaccharide", "TGF-beta", "Tgfb1", "TGFB1 inhibitor"]
    graph = extended(*((str(pmid), name, "treatment", "microglia") for pmid, name in enumerate(names, 1)))
    expected = [("LPS", "", "treatment", "1, 2"), ("TGFB1", "TGFB1", "treatment", "3, 4")]
    expected += [("TGFB1", "TGFB1", "inhibition", "5")]
    for genes_only in (False, True):
        found = regulators("microglia", graph=graph, genes_only=genes_only)
        assert rows(found, "factor", "gene", "action", "pmids") == expected[genes_only:]
    assert list(regulators("microglia", graph=graph, records=True).factor_as_written) == names


def test_evidence_on_a_wide_class_is_shown_only_on_request(caplog):
    graph = extended(("1", "Amber", "", "epithelial cell"), ("2", "Basalt", "", "hepatocyte"))
    assert list(regulators(["hepatocyte", "type B pancreatic cell"], graph=graph).factor) == ["Basalt"]
    assert "only of 'epithelial cell'" in caplog.text
    found = regulators("hepatocyte", graph=graph, scope="all")
    assert rows(found, "factor", "match") == [("Basalt", "same"), ("Amber", "distant")]


def test_no_hypothesis_renames_a_known_factor_or_another_hypothesis():
    known = ["ETHANOL", "TGFB1 KO", "ERK INHIBITOR U0126"]
    renamed = ["U0126", "ALCOHOL", "CHRONIC ETHANOL EXPOSURE", "TGF-BETA"]
    edges = [("", name, "", "microglia") for name in known]
    graph = extended(
        *edges, *(("", name, "", "astrocyte") for name in [*renamed, "TTX", "TETRODOTOXIN", "Pten KO"])
    )
    assert sorted(regulators("microglia", graph=graph, predicted=9).factor) == ["PTEN", "tetrodotoxin"]
    assert list(regulators("microglia", graph=graph, predicted=9, genes_only=True).gene) == ["PTEN"]


def test_no_regulators_names_the_command(caplog):
    assert regulators("T cell", graph=TINY).empty and regulators("T cell", graph=TINY, records=True).empty
    assert "schilda graph import-neurocellkg" in caplog.text
    for question in (schilda.graph_triples, schilda.marker_recovery):
        with pytest.raises(InputError, match="schilda graph import-neurocellkg"):
            question(TINY)


def test_unknown_names_get_near_ones(graph):
    for name, near in (("monocite", "monocyte"), ("Marsch B cell", "Marsh B cell")):
        with pytest.raises(InputError, match=f"Near names: .*{near}"):
            regulators(name)
    with pytest.raises(InputError, match="scope is 'up'"):
        regulators("T cell", scope="up")


def test_fingerprints_pass_to_unresolved_children_only(graph):
    prints = graph.table("fingerprints").to_pandas()
    assert prints.groupby(["node", "inherited_from"]).size().to_dict() == {
        ("L2:B lineage", ""): 3,
        ("L3:Marsh B cell", "L2:B lineage"): 3,
        ("L3:T cell", ""): 1,
    }
    found = schilda.marker_recovery(reference="tiny", top=10).set_index("node")
    assert found.recovered.to_dict() == {"L2:B lineage": 2, "L3:Marsh B cell": 2, "L3:T cell": 1}
    assert set(found.found["L2:B lineage"].split(", ")) == {"MS4A1", "CD79A"} and set(found.classic) == {10}


def test_labels_change_only_on_request(graph, release):
    def labels(graph):
        return schilda.annotate({"t": T_GENES, "odd": ["CD14", "MS4A1", "CD79A"]}, graph=graph).table

    pd.testing.assert_frame_equal(labels(graph), labels(TINY))
    used = schilda.import_neurocellkg(release, use_fingerprints=True)
    assert labels(used).confidence[1] != labels(TINY).confidence[1]
    with pytest.raises(InputError, match="no independent source"):
        schilda.marker_recovery(reference="neurocellkg")
    assert schilda.import_neurocellkg(release).sources_of("marker_of") == ["tiny"]


def test_imports_add_up_and_a_repeat_changes_nothing(graph, release, tmp_path):
    assert schilda.import_neurocellkg(release).version == graph.version
    (tmp_path / "pairs.csv").write_text("node1,node2\nCD19,PAX5\n")
    assert schilda.import_string(tmp_path / "pairs.csv").sources == ["tiny", "neurocellkg", "string"]
    with pytest.raises(InputError, match="would replace your earlier imports"):
        schilda.import_neurocellkg(release, graph=TINY)
    with pytest.raises(InputError, match="holds other knowledge"):
        schilda.import_neurocellkg(release, source="tiny")
    with pytest.raises(InputError, match="Another source of the graph has the nodes"):
        schilda.import_neurocellkg(release, source="again")


def test_triples_are_in_the_releases_notation(graph):
    triples = schilda.graph_triples()
    assert {
        ("FACTOR:AMBER", "REGULATES", "L2:T cell"),
        ("GENE:CD3D", "MARKER_OF", "L3:T cell"),
        ("GENE:CD3D", "INTERACTS_WITH", "GENE:CD3E"),
        ("GENE:CD3E", "INTERACTS_WITH", "GENE:CD3D"),
        ("L3:Gut T cell", "BELONGS_TO", "L2:T cell"),
        ("L2:T cell", "PART_OF", "L1:Lymphoid"),
    } <= set(rows(triples, "head", "relation", "tail"))
    assert len(triples) == 5 + 4 + 2 + 3 + 2


def test_records_need_no_hierarchy_and_bad_ones_are_counted(caplog):
    good, direction = (
        (7.0, "Coal", "", "B cells", "", "growth", 1.0),
        (8, "Coal", "", "B cell", "", "x", "up"),
    )
    table = records(
        [good, direction, (None, None, "", "B cell", "", "x", 1), (9, "Coal", "", "?", "", "x", 1)]
    )
    graph = add_regulations(load_graph(TINY), table, source="lab")
    assert rows(regulators("B cell", graph=graph), "factor", "direction", "pmids") == [("Coal", "up", "7")]
    assert "Skipped 3 of 4 records" in caplog.text
    with pytest.raises(InputError, match="None of the 3 records"):
        add_regulations(graph, table[1:], source="lab")


@pytest.mark.parametrize(
    ("row", "message"),
    [("X,4,T cell,,", "level of 1, 2 or 3"), ("X,3,Lymphoid,,", "one level up"), ("Monocyte,1,,,", "twice")],
)
def test_a_wrong_hierarchy_leaves_the_earlier_import(graph, tmp_path, row, message):
    wrong = write_release(tmp_path / "wrong", release_files() | {HIERARCHY: f"{CELLS}{row}\n"})
    with pytest.raises(InputError, match=message):
        schilda.import_neurocellkg(wrong)
    assert len(regulators("T cell")) == 3


def test_the_commands(release, tmp_path):
    def run(*words):
        return CliRunner().invoke(app, ["graph", *map(str, words)], catch_exceptions=False).stdout

    run("import-neurocellkg", "--from", release, "--graph", TINY)
    run("import-string", release / "data/ppi/string_ppi.tsv")
    assert "1, 20" in run("regulators", "T cell")
    assert AWKWARD in run("regulators", "B cell", "--records", "-o", tmp_path / "out.xlsx")
    assert read_table(tmp_path / "out.xlsx").factor[0] == AWKWARD
    assert "3 of 20 markers (15%) in 2 types" in run("marker-recovery", "--reference", "tiny", "--top", 10)
