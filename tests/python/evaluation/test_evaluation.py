import json
import sys

import anndata
import numpy as np
import pandas as pd
import pytest

import schilda
from schilda import InputError, evaluate
from schilda.cli import main
from schilda.evaluation.scores import agreement
from schilda.io.outputs import write_table
from tests.python.support.textbook import BLOOD

PREDICTED = {"0": "B cell", "1": "CL:0000624", "2": "Unknown", "3": "fibroblast"}
TRUTH = {"0": "B cells", "1": "CD8 T", "2": "NK", "3": "T cell"}
SCORES = [1, 0.5, 0, 0]


def frame(labels, name="label"):
    return pd.DataFrame({"cluster": list(labels), name: list(labels.values())})


@pytest.mark.parametrize(
    ("predicted", "truth", "scores"),
    [
        ("T-lymphocyte", "CL:0000084", (1, True)),
        ("monocyte", "classical monocyte", (0.5, True)),
        ("classical monocyte", "monocyte", (0.5, True)),
        ("CD4 T", "CD8 T", (0.5, False)),
        ("leukocyte", "classical monocyte", (0, True)),
        ("endothelial cell", "hematopoietic stem cell", (0, False)),
        ("Unknown", "B cell", (0, False)),
        ("T cell", "CL:0000623;CL:0000084", (1, True)),
    ],
)
def test_the_papers_score(predicted, truth, scores):
    row = evaluate({"a": predicted}, {"a": truth}).table.iloc[0]
    assert (row.agreement, row.compatible) == scores


def test_agreement_is_what_the_edges_say():
    graph = schilda.load_graph()
    ontology, edges = graph.cell_types, graph.table("is_a").to_pandas()
    edges = edges[~edges.parent.isin(["CL:0000000", "CL:0000255"])]
    parents = edges.groupby("child").parent.agg(set).to_dict()
    near = ontology.descendants(ontology.find("myeloid leukocyte"))
    found = []
    for a, b in np.random.default_rng(0).choice(near, (600, 2)):
        x, y = ontology.ids[a], ontology.ids[b]
        close = x in parents[y] or y in parents[x] or parents[x] & parents[y]
        found.append(agreement(a, b, ontology))
        assert found[-1] == (1 if x == y else 0.5 if close else 0)
    assert set(found) == {0, 0.5, 1}


@pytest.mark.parametrize(
    "form",
    [
        dict,
        pd.Series,
        frame,
        lambda labels: frame(labels, "mine").iloc[::-1],
        lambda labels: frame(labels).set_index("cluster"),
        lambda labels: {float(name): label for name, label in labels.items()},
    ],
)
def test_every_form_gives_the_same_scores(form):
    table = evaluate(form(PREDICTED), form(TRUTH)).table.sort_values("cluster")
    assert table.agreement.tolist() == SCORES


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".json"])
def test_a_results_file_scores_as_the_result(tmp_path, suffix):
    result = schilda.annotate({f"={name}": genes for name, genes in BLOOD.items()})
    truth = dict.fromkeys(result.table.cluster, "B cells")
    path = tmp_path / f"labels{suffix}"
    path.write_text(json.dumps(result.to_dict())) if suffix == ".json" else write_table(result.table, path)
    write_table(frame(truth), tmp_path / "truth.csv")
    expected = evaluate(result, truth).table
    assert expected.agreement.max() == 1
    pd.testing.assert_frame_equal(evaluate(path, str(tmp_path / "truth.csv")).table, expected)


@pytest.mark.parametrize(
    ("labels", "name"),
    [
        (["alpha", "beta", "ductal"], "pancreatic A cell"),
        (["ductal", "beta", "delta"], "pancreatic ductal cell"),
        (["activated_stellate", "beta"], "pancreatic stellate cell"),
        (["PC", "podocyte", "proximal tubule"], "principal cell"),
        (["PC", "B cells", "T cells"], "plasma cell"),
    ],
)
def test_a_label_is_read_by_its_company_and_not_by_the_prediction(labels, name):
    for guess in ("neuron", "plasma cell"):
        table = evaluate(dict.fromkeys(range(len(labels)), guess), dict(enumerate(labels))).table
        assert table.truth_term[0].endswith(name)


def test_a_label_without_a_term_is_reported_and_left_out(caplog):
    truth = TRUTH | {"3": "fibroblsat"}
    found = evaluate(PREDICTED, truth)
    assert found.summary.loc[0, ["clusters", "left_out", "agreement"]].tolist() == [3, 1, 0.5]
    assert found.unmapped.suggestions[0].startswith("fibroblast")
    assert "fibroblsat" in caplog.text
    assert "No term for 'fibroblsat'" in repr(found)
    assert evaluate(PREDICTED, truth, terms={"fibroblsat": "fibroblast"}).table.agreement[3] == 1


def test_data_sets_may_share_cluster_names_and_runs_pair_up():
    def both(first, second):
        return pd.concat([frame(first).assign(study="x"), frame(second).assign(study="y")])

    other = dict.fromkeys(TRUTH, "B cell")
    found = evaluate(
        both(PREDICTED, PREDICTED), both(TRUTH, other), by="study", against=both(TRUTH, other)[::-1]
    )
    assert found.summary.set_index("dataset").agreement.to_dict() == {"x": 0.375, "y": 0.25, "all": 0.3125}
    rows = found.comparison.query("measure == 'agreement'")
    assert rows.difference.tolist() == [-0.625, -0.75, -0.6875, -0.6875]
    assert rows.pairs.tolist() == [4, 4, 8, 2]
    with pytest.raises(InputError, match="truth needs the column"):
        evaluate(both(PREDICTED, PREDICTED), TRUTH, by="study")
    with pytest.raises(InputError, match="more than once"):
        evaluate(both(PREDICTED, PREDICTED), TRUTH)
    assert evaluate(PREDICTED, TRUTH, by={0: "p", 1: "p", 2: "q", 3: "q"}).summary.agreement[0] == 0.75


def test_clusters_of_cells_take_their_commonest_label():
    adata = anndata.read_h5ad(schilda.__path__[0] + "/data/pancreas.h5ad")
    adata.obs["state"] = np.resize(["left", "right"], adata.n_obs)
    schilda.annotate(adata, groupby="cluster")
    schilda.annotate(adata, groupby="cluster", n_markers=2, key_added="few")
    before = adata.obs.copy()
    table = evaluate(adata, "cell_type", against="few").table.set_index("cluster")
    for cluster, cells in adata.obs.groupby("cluster", observed=True):
        row, shares = table.loc[str(cluster)], cells.cell_type.value_counts(normalize=True)
        assert row.share == pytest.approx(shares[row.truth]) == shares.max()
        assert row.predicted_term == cells.hilda_cell_type.iloc[0]
    assert set(evaluate(adata, "cell_type", by="state").summary.dataset) == {"left", "right", "all"}
    pd.testing.assert_frame_equal(adata.obs, before)
    schilda.annotate(adata, groupby="cell_type", key_added="other")
    with pytest.raises(InputError, match="not pairs"):
        evaluate(adata, "cell_type", against="other")


@pytest.mark.parametrize(
    ("truth", "options", "message"),
    [
        ({"a": "B cell"}, {}, "same clusters' names"),
        (["B cell"], {}, "does not say which cluster"),
        ("absent.csv", {}, "no file and no column"),
        (dict.fromkeys(TRUTH, "CL:9999999"), {}, "No cluster can be scored"),
        (frame(TRUTH, "a").assign(b="x"), {}, "is not clear"),
        (TRUTH, {"by": "study"}, "neither table"),
        (TRUTH, {"terms": {"NK": "natural kiler"}}, "Near names: 'natural killer cell'"),
        (TRUTH, {"seed": -1}, "whole number"),
    ],
)
def test_bad_input_is_explained(truth, options, message):
    with pytest.raises(InputError, match=message):
        evaluate(PREDICTED, truth, **options)


def test_labels_stay_text_in_a_notebook():
    assert "<b>" not in evaluate({"<b>": "B cell"}, {"<b>": "B cell"})._repr_html_()


def test_the_command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    frame(PREDICTED).to_csv("labels.csv", index=False)
    frame(TRUTH | {"0": "mine"}).to_csv("truth.csv", index=False)

    def run(output):
        command = "schilda evaluate labels.csv truth.csv --against truth.csv --term mine=CL:0000236 -o"
        monkeypatch.setattr(sys, "argv", [*command.split(), output])
        with pytest.raises(SystemExit) as exit:
            main()
        return exit.value.code

    assert not run("scores.csv")
    assert pd.read_csv("scores.csv").agreement.tolist() == SCORES
    assert "-0.625" in capsys.readouterr().out
    assert "also an input" in run("truth.csv")
