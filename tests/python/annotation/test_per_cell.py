"""Cells labelled one by one, on the demo's real cells."""

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from typer.testing import CliRunner

import schilda
from schilda.annotation.per_cell import groups
from schilda.cli import app
from schilda.graph.store import BUNDLED
from tests.python.support.scripted_server import ScriptedServer, answering, items_of

DEMO = BUNDLED.parent / "pancreas.h5ad"
BETA, ALPHA, VESSEL = "type B pancreatic cell", "pancreatic A cell", "endothelial cell"
OWN = ["hilda_cluster", "hilda_cell_type", "hilda_confidence", "hilda_status"]


@pytest.fixture(scope="module")
def demo():
    return anndata.read_h5ad(DEMO)


@pytest.fixture(scope="module")
def labelled(demo):
    """Beta cells and vessels share a cluster."""
    cells = demo.copy()
    cells.obs["group"] = cells.obs.cell_type.astype(str).replace({BETA: "both", VESSEL: "both"})
    cells.obs["donor"] = np.resize(["a", "b"], cells.n_obs)
    return cells, label(cells, groupby="group", sample="donor")


def label(cells, **options):
    return schilda.annotate(cells, per_cell=True, tissue="pancreas", **options)


def bare(counts, demo):
    return anndata.AnnData(sparse.csr_matrix(counts), var=demo.var)


def share_right(cells, truths):
    ontology = schilda.load_graph().cell_types
    pairs = zip(cells.obs.hilda_cl_id, truths, strict=True)
    return np.mean(
        [a in ontology.index and ontology.compatible(ontology.index[a], ontology.find(b)) for a, b in pairs]
    )


def test_cells_get_the_authors_types_and_their_own_confidence(labelled):
    cells, result = labelled
    assert share_right(cells, cells.obs.cell_type) > 0.85
    by_type = cells.obs.groupby("hilda_cluster", observed=True).hilda_confidence
    table = result.table.set_index("cluster")
    assert by_type.size().to_dict() == table.n_cells.to_dict()
    assert by_type.mean().to_dict() == pytest.approx(table.confidence.to_dict(), abs=1e-3)
    assert by_type.nunique().max() > 10
    assert result.cells.confidence.equals(cells.obs.hilda_confidence)
    assert "INS" in str(result.explain("Beta"))
    assert result.composition.groupby("sample", observed=True).n_cells.sum().tolist() == [141, 141]


def test_the_cluster_of_two_types_is_to_be_split(labelled):
    _, result = labelled
    split = result.splits.set_index("cluster").split
    assert split["both"] and not split[[ALPHA, "macrophage", "pancreatic D cell"]].any()
    assert result.row("Beta")["split_clusters"] == "both" and result.row("Alpha")["split_clusters"] is None
    assert "Split cluster 'both'" in result.summary()


def test_a_stored_run_is_read_reported_and_corrected(labelled, tmp_path):
    labelled[0].copy().write_h5ad(tmp_path / "cells.h5ad")
    cells = anndata.read_h5ad(tmp_path / "cells.h5ad")
    assert schilda.results(cells).splits.equals(labelled[1].splits)
    schilda.write_report(cells, tmp_path / "report.html")
    assert "labelled one by one" in (tmp_path / "report.html").read_text(encoding="utf-8")
    before, beta = cells.obs[OWN].astype(object), cells.obs.hilda_cluster == "Beta"
    schilda.correct(cells, {"Beta": "B cell"})
    assert cells.obs[OWN][~beta].astype(object).equals(before[~beta])
    assert (
        set(cells.obs.hilda_cell_type[beta]) == {"B cell"} and cells.obs.hilda_confidence[beta].isna().all()
    )


def test_a_run_by_clusters_removes_the_column_of_types(labelled):
    cells = labelled[0].copy()
    schilda.annotate(cells, groupby="cluster")
    assert "hilda_cluster" not in cells.obs


def test_the_order_of_the_cells_changes_nothing_even_beyond_the_sample(demo, monkeypatch):
    monkeypatch.setattr(groups, "MOST_CELLS", 150)
    first, second = demo.copy(), demo[np.random.default_rng(0).permutation(demo.n_obs)].copy()
    assert label(first).table.equals(label(second).table)
    assert first.obs[OWN].equals(second.obs.loc[first.obs_names, OWN])
    assert share_right(first, first.obs.cell_type) > 0.8


def test_a_type_of_one_cell_in_two_hundred_is_found(demo):
    """Five macrophages among a thousand cells. The others are each drawn about four times, with half their counts."""
    rng, is_rare = np.random.default_rng(0), (demo.obs.cell_type == "macrophage").to_numpy()
    counts = demo.X[np.r_[np.flatnonzero(is_rare)[:5], np.resize(np.flatnonzero(~is_rare), 995)]]
    counts.data = rng.binomial(counts.data, 0.5)
    found = label(bare(counts, demo)).cells.lineage == "macrophage"
    assert found.iloc[:5].sum() >= 4 and found.iloc[5:].sum() <= 5


def test_doublets_and_empty_droplets_are_marked(demo):
    rng, total = np.random.default_rng(0), np.asarray(demo.X.sum(axis=0), float).ravel()
    doublets = demo[demo.obs.cell_type == ALPHA].X[:25] + demo[demo.obs.cell_type == VESSEL].X[:25]
    empty = rng.multinomial(np.r_[rng.poisson(200, 39), 0], total / total.sum())
    found = label(bare(sparse.vstack([doublets, sparse.csr_matrix(empty), demo.X]), demo)).cells
    assert (found.short_name.iloc[:25] == "Doublet").mean() > 0.6
    assert (found.status.iloc[25:65] == "unknown").mean() > 0.9 and found.status.iloc[64] == "unknown"
    assert found.status.iloc[65:].isin(["mixed", "unknown"]).mean() < 0.06


def test_one_population_is_one_row(demo):
    result = label(demo[demo.obs.cell_type == BETA].copy(), level="broad")
    assert result.table.cell_type.tolist() == [BETA]


def test_a_model_is_asked_about_the_types_found(demo):
    answer = {"name": "B cell", "cl_id": "CL:0000236", "genes": [], "reasoning": ""}
    answer |= {"lineage": "", "alternative": "", "second": "", "candidates": [answer.copy()]}
    with ScriptedServer(answering(lambda *_: answer)) as server:
        result = label(demo[::3].copy(), llm=schilda.LLM("scripted", base_url=server.url))
    asked = {item for body in server.bodies for item in items_of(body)}
    assert len(result.table) <= len(asked) < len(result.cells) / 3
    assert result.provenance["llm"]["model"] == "scripted"


def test_the_command_writes_each_cells_label(demo, tmp_path):
    demo[::4].copy().write_h5ad(tmp_path / "in.h5ad")
    options = ["--per-cell", "--level", "broad", "--cells", f"{tmp_path}/cells.csv"]
    assert CliRunner().invoke(app, ["annotate", f"{tmp_path}/in.h5ad", *options]).exit_code == 0
    cells = pd.read_csv(tmp_path / "cells.csv")
    assert cells.cell.tolist() == demo.obs_names[::4].tolist() and cells.cell_type.equals(cells.lineage)


def test_what_cannot_be_labelled_by_cell_is_refused(demo):
    own = demo.copy()
    own.obs["hilda_cluster"] = "mine"
    alike = bare(demo.X[[0] * 40], demo)
    faults = [
        ({"a": ["INS"]}, "Give cells"),
        (demo[:20].copy(), "needs 30"),
        (own, "your own"),
        (alike, "alike"),
    ]
    for x, message in faults:
        with pytest.raises(schilda.InputError, match=message):
            label(x)
