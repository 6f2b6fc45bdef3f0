"""The command that refits the weights, on lists made from the demo cells."""

import anndata
import numpy as np
import pandas as pd
import pytest

import schilda
from knowledge.fit.cell_cases import read_cells
from knowledge.fit.cell_models import CellTrainer
from knowledge.fit.models import Trainer
from schilda.annotation.decide.weights import fitted
from schilda.annotation.options import Options
from schilda.annotation.pipeline import annotate_markers
from schilda.graph.store import BUNDLED
from schilda.io.markers.marker_tables import read_markers


@pytest.fixture(scope="module")
def cases():
    """Study A has the graph's own labels, and study B has them in reverse."""
    result = schilda.annotate(BUNDLED.parent / "pancreas.h5ad", groupby="cluster")
    rng, rows = np.random.default_rng(0), []
    for study, labels in [("A", result.table.cl_id), ("B", result.table.cl_id[::-1])]:
        for part in range(4):
            for evidence, label in zip(result.evidence.values(), labels, strict=True):
                genes = ",".join(rng.permutation(evidence["markers"])[:10])
                rows.append(
                    (
                        f"{study}_{part}",
                        "human",
                        "pancreas",
                        genes,
                        label if rng.random() > 0.1 else "CL:0000540",
                    )
                )
    return pd.DataFrame(rows, columns=["study", "species", "tissue", "markers", "cl_ids"])


def test_a_fit_learns_from_the_studies_that_it_is_given(cases, tmp_path):
    cases.to_csv(tmp_path / "cases.csv", index=False)
    graph = schilda.load_graph()
    trainer = Trainer(tmp_path / "cases.csv", graph)
    lists = read_markers(cases.markers[:9].str.split(",").to_dict())
    sound, muddled = trainer.fit(without=["B"]), trainer.fit()
    tables = [annotate_markers(lists, graph, Options(), weights=each).table for each in (sound, muddled)]
    for model in ("label", "confidence", "signal", "mixture"):
        assert set(getattr(sound, model)) == set(getattr(fitted(), model))
    assert (tables[0].cl_id == cases.cl_ids[:9]).sum() >= 6
    assert tables[0].confidence.mean() > tables[1].confidence.mean() + 0.1


def test_a_fit_to_cells_leaves_a_study_out_of_the_baseline_too(tmp_path):
    graph, demo = schilda.load_graph(), anndata.read_h5ad(BUNDLED.parent / "pancreas.h5ad")
    demo.obs["cl_id"] = [graph.cell_types.ids[graph.cell_types.find(name)] for name in demo.obs.cell_type]
    demo.obs["coarse"], demo.uns = demo.obs.cluster, {"species": "human", "tissue": "pancreas"}
    beta = (demo.obs.cell_type == "type B pancreatic cell").to_numpy()
    demo.write_h5ad(tmp_path / "with_beta.h5ad")
    demo[~beta].copy().write_h5ad(tmp_path / "without_beta.h5ad")
    trainer = CellTrainer([read_cells(path, graph) for path in tmp_path.iterdir()], graph, fitted())
    whole, partial = trainer.fit(), trainer.fit(without=["with"])
    assert set(whole.label) == set(fitted().cells.label) and whole.label["full"] > 0 > whole.label["absent"]
    insulin = graph.genes.resolve(["INS"], "human")
    assert whole.baseline.logs(insulin, graph.genes)[1] > partial.baseline.logs(insulin, graph.genes)[1] + 3
