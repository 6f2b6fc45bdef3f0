import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import schilda
from schilda.annotation.copy_number import priors
from schilda.annotation.copy_number.calls import with_malignancy
from schilda.annotation.options import Options
from schilda.annotation.pipeline import call_clusters
from schilda.io.inputs import as_cells
from tests.python.support.tumour_samples import (
    ACINAR,
    DUCTAL,
    NORMAL,
    STELLATE,
    carcinoma,
    healthy,
    with_copies,
)

MALIGNANT = "CL:0001064"
ENDOCRINE = ["pancreatic A cell", "pancreatic D cell", "pancreatic PP cell", "type B pancreatic cell"]


def annotate(cells, tissue="pancreatic cancer", **options):
    return schilda.annotate(cells.copy(), groupby="cell_type", tissue=tissue, **options)


def malignant(result):
    return result.table.cluster[result.table.cl_id == MALIGNANT].tolist()


def possible(result):
    rows = result.table[result.table.state.fillna("").str.contains("possibly malignant")]
    assert "confident" not in set(rows.status)
    return set(rows.cluster)


@pytest.fixture(scope="module")
def tumour():
    return annotate(carcinoma())


def test_a_tumour_is_named_with_the_type_that_it_resembles(tumour):
    row = tumour.row(DUCTAL)
    assert malignant(tumour) == [DUCTAL]
    assert (row["status"], row["resembles"], row["resembles_cl_id"]) == ("confident", DUCTAL, "CL:0002079")
    assert row["label"] == "Malignant (ductal)"
    assert "KRT19" in row["supporting_genes"] or "CFTR" in row["supporting_genes"]


def test_flat_clusters_beside_a_tumour_keep_their_labels(tumour):
    assert possible(tumour) == set()
    assert tumour.row(ACINAR)["cell_type"] == ACINAR
    assert tumour.table.resembles.notna().sum() == 1


def test_the_evidence_names_the_arms_and_survives_storage(tumour):
    stored = schilda.Result.from_dict(json.loads(json.dumps(tumour.to_dict(), allow_nan=False)))
    assert "gains of 1q, 3q, 8q; losses of 3p, 6q, 17p" in repr(stored.explain(DUCTAL))
    assert "no clear gains or losses" in repr(stored.explain(ACINAR))
    reference = {name for name, facts in stored.evidence.items() if facts["copy_number"]["is_reference"]}
    assert reference == set(NORMAL)


@pytest.mark.parametrize(
    ("tissue", "found"), [(None, [DUCTAL]), ("pancreas", [DUCTAL]), ("healthy pancreas", [])]
)
def test_it_runs_unasked_and_healthy_rules_it_out(tissue, found):
    assert malignant(annotate(carcinoma(), tissue)) == found


def test_one_chromosome_is_a_tumour_only_where_one_is_named():
    cells = with_copies(healthy(), DUCTAL, {"1p": 4, "1q": 4})
    assert malignant(annotate(cells)) == [DUCTAL]
    assert malignant(annotate(cells, "pancreas")) == []


def test_a_quiet_genome_leaves_the_tumours_origins_in_doubt():
    result = annotate(healthy())
    assert malignant(result) == []
    assert possible(result) == {DUCTAL, ACINAR, *ENDOCRINE}
    assert possible(annotate(healthy(), "pancreas")) == set()


def test_a_panel_cannot_be_judged():
    cells = carcinoma()
    markers = schilda.find_markers(cells, groupby="cell_type", only_pos=True).groupby("cluster").head(40)
    result = annotate(cells[:, markers.gene.unique()])
    assert malignant(result) == []
    assert possible(result) == {DUCTAL, ACINAR, *ENDOCRINE}
    assert result.evidence[DUCTAL]["copy_number"] is None


def test_a_marker_list_is_doubted_if_the_named_tumour_arises_from_its_type():
    lists = {
        "b": ["MS4A1", "CD79A", "CD79B", "CD19", "BANK1"],
        "nk": ["GNLY", "NKG7", "KLRD1", "KLRF1", "PRF1"],
    }
    assert possible(schilda.annotate(lists, tissue="follicular lymphoma")) == {"b"}
    assert possible(schilda.annotate(lists, tissue="melanoma")) == set()


def test_without_normal_cells_no_label_is_confident():
    cells = carcinoma()
    result = annotate(cells[~cells.obs.cell_type.isin(NORMAL)])
    assert malignant(result) == [DUCTAL]
    assert possible(result) == {DUCTAL, ACINAR, *ENDOCRINE}


def test_users_name_the_reference(caplog):
    cells = carcinoma()
    result = annotate(cells[~cells.obs.cell_type.isin(NORMAL)], normal=ACINAR)
    assert (malignant(result), possible(result)) == ([DUCTAL], set())
    assert result.evidence[ACINAR]["copy_number"]["is_reference"]
    assert DUCTAL not in malignant(annotate(cells, normal=[DUCTAL, STELLATE]))
    assert f"'{DUCTAL}'" in caplog.text and "with gains or losses" in caplog.text
    with pytest.raises(schilda.InputError, match="normal names 'T', but there is no such cluster"):
        annotate(cells, normal="T")


def test_the_command_takes_the_reference(tmp_path):
    from schilda.cli import app

    carcinoma().write_h5ad(cells := tmp_path / "cells.h5ad")
    options = [
        "--groupby",
        "cell_type",
        "--normal",
        ACINAR,
        "--normal",
        STELLATE,
        "-o",
        str(tmp_path / "r.json"),
    ]
    assert CliRunner().invoke(app, ["annotate", str(cells), *options]).exit_code == 0
    result = schilda.results(tmp_path / "r.json")
    assert (malignant(result), result.provenance["options"]["normal"]) == ([DUCTAL], [ACINAR, STELLATE])


def test_it_can_be_left_out():
    result = annotate(carcinoma(), without="copy_number")
    assert malignant(result) == []
    assert DUCTAL in possible(result)


def test_a_cluster_from_one_patient_is_likelier_malignant():
    cells = with_copies(healthy(), DUCTAL, {"3p": 1})
    mixed = np.resize(["a", "b", "c"], len(cells))
    cells.obs["mixed"] = pd.Categorical(mixed)
    cells.obs["private"] = pd.Categorical(np.where(cells.obs.cell_type == DUCTAL, "a", mixed))
    shared, private = (
        annotate(cells, sample=name).evidence[DUCTAL]["copy_number"] for name in ("mixed", "private")
    )
    assert private["probability"] > shared["probability"]


def test_a_sample_that_holds_most_cells_says_nothing():
    added = priors.by_sample(np.array([[100, 0, 0], [300, 20, 20], [0, 50, 0]]))
    assert np.sign(added).tolist() == [0, -1, 1]
    assert not priors.by_sample(np.array([[100, 0], [0, 100]])).any()


def test_healthy_tissue_is_explained_without_copy_number():
    result = annotate(healthy(), "pancreas")
    assert result.evidence[DUCTAL]["copy_number"]["profile"]
    assert "Copy number" not in repr(result.explain(DUCTAL))


def test_a_malignant_cluster_keeps_what_the_models_disagreed_on():
    markers = as_cells(carcinoma(), groupby="cell_type").markers()
    decision = call_clusters(markers, schilda.load_graph(), Options(tissue="pancreatic cancer"))
    said = [replace(call, disagreement="b: acinar cell") for call in decision.calls]
    revised = with_malignancy(decision.scores, said, decision.malignancy)
    assert decision.malignancy.malignant.any()
    assert {call.disagreement for call in revised} == {"b: acinar cell"}
