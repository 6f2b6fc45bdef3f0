"""What a model is told of cells, against the matrix itself."""

import re

import anndata
import numpy as np
import pytest

import schilda
from schilda.graph.store import BUNDLED
from tests.python.support.scripted_models import NK, B, annotate_with, by_stage, knowing, label, stage
from tests.python.support.scripted_server import answering, items_of, prompt_of
from tests.python.support.tumour_samples import DUCTAL, carcinoma


@pytest.fixture(scope="module")
def cells():
    return anndata.read_h5ad(BUNDLED.parent / "pancreas.h5ad")


@pytest.fixture(scope="module")
def run(cells):
    """A model that agrees with the graph, but calls the beta cells hepatocytes."""
    alone = schilda.annotate(cells.copy(), groupby="cluster", tissue="pancreas").table
    beta = f"C{alone.cl_id.tolist().index('CL:0000169') + 1}"
    names = {f"C{n}": name for n, name in enumerate(alone.cell_type, 1)} | {beta: "hepatocyte"}
    script = knowing(answering(lambda item, _: label(names[item])))
    result, bodies = annotate_with(script, cells.copy(), groupby="cluster", tissue="pancreas")
    return result, bodies, beta


def test_sizes_and_shares_are_the_matrixs(cells, run):
    result, bodies, _ = run
    items = {
        item: text for body in bodies if stage(body) == "propose" for item, text in items_of(body).items()
    }
    for number, name in enumerate(result.table.cluster, 1):
        own, text = cells[cells.obs.cluster.astype(str) == name], items[f"C{number}"]
        assert f"Cells: {own.n_obs}," in text
        shown = [each for each in re.findall(r"(\S+) (\d+)% x", text) if each[0] in cells.var_names]
        assert len(shown) >= 5
        shares = 100 * (own[:, [gene for gene, _ in shown]].X.toarray() > 0).mean(axis=0)
        np.testing.assert_allclose([float(share) for _, share in shown], shares, atol=0.51)


def test_no_cell_is_named(cells, run):
    sent = "".join(map(prompt_of, run[1]))
    assert not any(name in sent for name in cells.obs_names if not name.isdigit())


def test_absent_markers_are_shown_and_the_type_is_not_taken(run):
    result, bodies, beta = run
    disputed = next(
        items_of(body) for body in bodies if stage(body) == "arbitrate" and beta in items_of(body)
    )
    assert re.search(r"- hepatocyte .*(measured and absent|not measured): .*\b(Alb|ALB)\b", disputed[beta])
    row = result.table.iloc[int(beta[1:]) - 1]
    assert (row.cl_id, row.disagreement) == ("CL:0000169", "scripted: hepatocyte")


def test_a_long_data_set_shows_a_clusters_siblings():
    markers = {"first": B} | {str(n): NK for n in range(70)} | {"last": B[::-1]}
    _, bodies = annotate_with(knowing(by_stage(propose=label("Unknown"))), markers)
    first = next(body for body in bodies if "C1" in items_of(body))
    assert "\nC72: CD22" in prompt_of(first)


def test_gains_and_losses_are_told_and_still_make_the_cluster_malignant():
    script = knowing(by_stage(propose=label("Unknown")))
    result, bodies = annotate_with(script, carcinoma(), groupby="cell_type", tissue="pancreatic cancer")
    texts = {item: text for body in bodies for item, text in items_of(body).items()}
    (changed,) = [item for item, text in texts.items() if re.search(r"Copy number: gains .*8q", text)]
    assert result.table.cluster[int(changed[1:]) - 1] == DUCTAL
    assert result.row(DUCTAL)["cl_id"] == "CL:0001064"


@pytest.mark.parametrize("tissue", ["pancreatic cancer", "pancreas"])
def test_on_a_panel_a_model_may_suggest_a_tumour_that_the_user_named(tissue):
    cells = carcinoma()
    markers = schilda.find_markers(cells, groupby="cell_type", only_pos=True).groupby("cluster").head(40)
    panel = cells[:, markers.gene.unique()].copy()
    alone = schilda.annotate(panel, groupby="cell_type", tissue=tissue).table
    names = alone.cell_type.where(alone.cluster != DUCTAL, "malignant cell")
    script = knowing(answering(lambda item, _: label(names[int(item[1:]) - 1])))
    row = annotate_with(script, panel, groupby="cell_type", tissue=tissue)[0].row(DUCTAL)
    assert (row["cl_id"] == "CL:0001064") == ("cancer" in tissue)
    assert row["cl_id"] != "CL:0001064" or (row["status"], row["state"]) == (
        "uncertain",
        "possibly malignant",
    )
