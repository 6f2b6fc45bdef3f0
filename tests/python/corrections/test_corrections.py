import json
import sys

import anndata
import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from schilda import InputError, add_cellxgene_columns, annotate, correct, results, roll_up
from schilda.cli import main
from schilda.io.outputs import write_result, write_table
from tests.python.support.textbook import BLOOD, blood_cells

B, NK, TREG, T = "CL:0000236", "CL:0000623", "CL:0000815", "CL:0000084"
TERM_ID = "cell_type_ontology_term_id"
GENES = [["CD3D", "CD3E", "IL7R", "TRAC"], ["MS4A1", "CD79A", "CD79B"], ["CD14", "LYZ", "S100A8", "FCN1"]]


def labelled(names=("0", "1", "2")):
    return annotate(dict(zip(names, GENES, strict=True)))


@pytest.fixture
def cells():
    cells = blood_cells()
    annotate(cells, groupby="cluster")
    return cells


@pytest.mark.parametrize("label", ["regulatory T cell", "Treg", TREG, "cl_0000815", f"T cell > {TREG}"])
def test_a_correction_is_recorded_and_the_rest_is_kept(label):
    before = labelled()
    copy = json.dumps(before.to_dict())
    after = correct(before, {1: label})
    row = after.row(1)
    assert (row["cl_id"], row["lineage"], row["decided_by"], row["confidence"]) == (
        TREG,
        "T cell",
        "user",
        None,
    )
    assert (after.evidence["1"]["supporting"], after.evidence["1"]["path"][-1]["cl_id"]) == ([], TREG)
    assert f"replaces {before.row(1)['cell_type']}" in str(after.explain(1))
    assert after.provenance["corrections"] == [
        {"cluster": "1", "before": before.row(1), "evidence": before.evidence["1"]}
    ]
    assert_frame_equal(
        *(each.table.drop(index=1, columns=["label_order", "colour"]) for each in (after, before))
    )
    assert json.dumps(before.to_dict()) == copy


def test_a_corrected_cluster_gets_the_evidence_for_its_new_label(cells):
    correct(cells, {"B": "fibroblast"})
    assert results(cells).row("B")["supporting_genes"] is None
    after = correct(cells, {"B": "memory B cell"})
    facts = after.evidence["B"]
    detected = (cells[cells.obs.cluster == "B"].to_df() > 0).mean()
    assert {"MS4A1", "CD79A"} <= set(after.row("B")["supporting_genes"].split(", "))
    assert {each["gene"] for each in facts["supporting"]} <= set(BLOOD["B"])
    measured = {each["gene"]: each["detected"] for each in facts["supporting"] if each["detected"]}
    assert measured == pytest.approx(detected[list(measured)].to_dict(), abs=0.006) != {}
    assert "B cell" in facts["lineages"][0]["name"]


@pytest.mark.parametrize(
    ("label", "expected"),
    [
        ("Doublet", ("Doublet", "mixed", "doublet")),
        ("low quality", ("Low quality", "unknown", "low quality")),
        ("CD4 naive T", ("CD4 naive T", "confident", None)),
        ("malignant cell", ("Malignant (B cell)", "confident", None)),
    ],
)
def test_a_correction_reaches_the_cells_labels_and_can_be_undone(cells, label, expected):
    correct(cells, {"B": "B cell"})
    row = correct(cells, {"B": label}).row("B")
    assert (row["label"], row["status"], row["state"]) == expected
    assert set(cells.obs.hilda_label[cells.obs.cluster == "B"]) == {expected[0]}
    assert correct(cells, {"B": label}).row("B") == row
    row = correct(cells, {"B": "B cell"}).row("B")
    assert (row["label"], row["status"], row["state"], row.get("resembles")) == (
        "B cell",
        "confident",
        None,
        None,
    )


def test_a_reviewed_table_confirms_decides_and_keeps_notes():
    before = labelled()
    mixture = ["mixed", "natural killer cell", NK]
    before.table.loc[[0, 1], ["status", "second_cell_type", "second_cl_id"]] = [mixture, mixture]
    table = before.table.assign(review=["accepted", "changed", ""], note=["", "", "ask Ann"])
    after = correct(before, table)
    assert after.table[["decided_by", "status", "note"]].to_numpy().tolist() == [
        ["user", "mixed", None],
        ["user", "confident", None],
        ["graph", before.row(2)["status"], "ask Ann"],
    ]
    assert correct(after, table).to_dict() == after.to_dict()
    assert correct(after, {0: "Doublet"}).row(0)["second_cl_id"] == NK


def test_an_edited_figure_label_is_not_overwritten_unasked(cells):
    cells.obs["hilda_label"] = "mine"
    with pytest.raises(InputError, match="your own 'hilda_label'"):
        correct(cells, {"B": NK})


def test_a_confirmed_label_counts_as_reviewed_and_keeps_its_evidence():
    before = labelled()
    before.table.loc[1, "status"] = "uncertain"
    row = before.row(1)
    assert correct(before, before.table).to_dict() == before.to_dict()
    after = correct(before, {1: row["cell_type"]})
    assert after.row(1) == row | {"decided_by": "user", "status": "confident"}
    assert after.evidence["1"]["supporting"] == before.evidence["1"]["supporting"] != []
    assert "confirmed this label (uncertain" in str(after.explain(1))
    assert [entry["before"] for entry in after.provenance["corrections"]] == [row]
    assert correct(after, {1: row["cl_id"]}).to_dict() == after.to_dict()


@pytest.mark.parametrize(
    ("label", "message"),
    [
        ("natral killer cell", "natural killer cell"),
        ("HSC", "hepatic stellate cell"),
        ("2", "no term"),
        ("CL:9999999", "no id"),
        ("T cell > B cell", "not below"),
        ("T cell >", "no name"),
        (None, "Give a name"),
    ],
)
def test_one_wrong_label_changes_nothing(cells, label, message):
    obs, stored = cells.obs.copy(), results(cells).to_dict()
    with pytest.raises(InputError, match=message):
        correct(cells, {"T": NK, "B": label})
    assert_frame_equal(cells.obs, obs)
    assert results(cells).to_dict() == stored


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx"])
@pytest.mark.parametrize(
    "edit", [{"cell_type": "NK cells"}, {"cl_id": NK}, {"cell_type": "NK", "cl_id": NK}], ids=str
)
def test_an_edited_table_applies_back_and_only_once(suffix, edit, tmp_path):
    before = labelled(["=1+1", "<script>", "'@a"])
    table = before.table.copy()
    table.loc[0, list(edit)] = list(edit.values())
    write_table(table[::-1], path := tmp_path / f"edited.{suffix}")
    after = correct(before, path)
    assert after.to_dict() == correct(before, {"=1+1": NK}).to_dict()
    assert after.table.decided_by.tolist() == ["user", "graph", "graph"]
    assert correct(after, path).to_dict() == after.to_dict()


@pytest.mark.parametrize(("name", "saved"), [("01", 1), ("1.10", 1.1), ("=1+1", 2), ("1-2", "02-Jan")])
def test_a_name_that_a_spreadsheet_rewrote_finds_its_cluster(name, saved):
    before = labelled([name, "1", "x"])
    table = before.table.head(1).assign(cluster=saved, cl_id=NK)
    assert correct(before, table).table.decided_by.tolist() == ["user", "graph", "graph"]


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda table: table.assign(cell_type="fibroblast", cl_id=NK), "another type"),
        (lambda table: table.assign(cluster=["x", "1", "01"]), "sorted alone"),
        (lambda table: pd.DataFrame({"cluster": [1], "cl_id": NK}), "writes alike"),
        (lambda table: pd.DataFrame({"cluster": "x", "cl_id": [NK, B]}), "twice"),
        (lambda table: table[["cluster", "lineage"]], "need cluster"),
        (lambda table: table.head(0), "no row"),
    ],
)
def test_an_ambiguous_table_is_refused(edit, message):
    before = labelled(["01", "1", "x"])
    with pytest.raises(InputError, match=message):
        correct(before, edit(before.table))


def test_cells_and_derived_columns_follow_a_correction(cells):
    roll_up(cells, ["leukocyte", "lymphocyte"])
    add_cellxgene_columns(cells)
    correct(cells, {"B": "T cell > Tex", "monocyte": "Unknown", "T": "fibroblast"})
    columns = ["hilda_cell_type", "hilda_lineage", "hilda_coarse", TERM_ID]
    found = {row[0]: row[1:] for row in cells.obs[["cluster", *columns]].to_numpy().tolist()}
    assert found == {
        "B": ["Tex", "T cell", "lymphocyte", T],
        "monocyte": ["Unknown", "Unknown", "Unknown", "unknown"],
        "T": ["fibroblast", "fibroblast", "fibroblast", "CL:0000057"],
    }
    assert cells.obs.hilda_confidence.isna().all()
    subset = cells[1:].copy()
    annotate(subset, groupby="cluster")
    assert not {"hilda_coarse", TERM_ID} & {*subset.obs}


def test_cellxgene_gets_no_gap_and_no_forbidden_term():
    cells = blood_cells([0, 1, np.nan])
    annotate(cells, groupby="cluster")
    correct(cells, {0: "eukaryotic cell", 1: B})
    add_cellxgene_columns(cells)
    assert cells.obs[TERM_ID].tolist() == ["unknown"] * 20 + [B] * 20 + ["unknown"] * 20
    assert roll_up(cells).table.coarse[1] == "B cell"


def test_a_users_column_is_replaced_only_when_asked(cells):
    cells.obs[TERM_ID] = "mine"
    with pytest.raises(InputError, match="your own"):
        add_cellxgene_columns(cells)
    assert set(cells.obs[TERM_ID]) == {"mine"}
    add_cellxgene_columns(cells, overwrite_columns=True)
    assert cells.obs[TERM_ID].tolist() == cells.obs.hilda_cl_id.tolist()


def test_other_clusters_under_the_same_names_are_refused(cells):
    with pytest.raises(InputError, match="another run"):
        correct(cells, results(cells).table.assign(n_cells=7))
    cells.obs["cluster"] = cells.obs.cluster.to_numpy()[::-1]
    with pytest.raises(InputError, match="wrong cells"):
        correct(cells, {"T": NK})


@pytest.mark.parametrize("suffix", ["h5ad", "json"])
def test_the_command_gives_what_python_gives(cells, suffix, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    before = results(cells)
    write_result(before, cells, tmp_path / f"in.{suffix}")
    (tmp_path / "edited.csv").write_text("Cluster;Cell type\nT;Treg\n")
    line = f"correct in.{suffix} --labels edited.csv --set B=NK --roll-up lineage --cellxgene -o out.{suffix}"
    monkeypatch.setattr(sys, "argv", ["schilda", *line.split()])
    with pytest.raises(SystemExit) as stop:
        main()
    assert stop.value.code == 0
    correct(cells, {"T": TREG, "B": NK})
    roll_up(cells)
    assert results(f"out.{suffix}").to_dict() == add_cellxgene_columns(cells).to_dict()
    assert results(f"in.{suffix}").to_dict() == before.to_dict()
    if suffix == "h5ad":
        assert anndata.read_h5ad("out.h5ad").obs[TERM_ID].tolist() == cells.obs[TERM_ID].tolist()


@pytest.mark.parametrize("text", ['{"table": [', "[1]"])
def test_other_json_is_refused(text, tmp_path):
    (tmp_path / "out.json").write_text(text)
    with pytest.raises(InputError, match=r"damaged|not a stored"):
        results(tmp_path / "out.json")


def test_annotating_again_never_discards_corrections():
    cells = blood_cells(["0", "1", "2"])
    annotate(cells, groupby="cluster")
    correct(cells, {"0": "platelet"})
    with pytest.raises(InputError, match="corrections to '0'"):
        annotate(cells, groupby="cluster")
    assert cells.obs.hilda_cell_type.iloc[0] == "platelet"
    assert "user" not in set(annotate(cells[1:].copy(), groupby="cluster").table.decided_by)
    del cells.uns["hilda"]
    annotate(cells, groupby="cluster")
    assert cells.obs.hilda_cell_type.iloc[0] != "platelet"


def test_a_shared_short_name_means_the_clusters_own_term():
    result = annotate({"0": ["PRSS1", "CPA1", "CTRB1", "CELA3A", "PNLIP"]}, tissue="pancreas")
    assert correct(result, {"0": "Acinar"}).table.cell_type[0] == "pancreatic acinar cell"
    assert correct(result, {"0": "acinar cell"}).table.cell_type[0] == "acinar cell"
