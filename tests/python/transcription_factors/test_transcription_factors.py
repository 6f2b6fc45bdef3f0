"""Regulators from the demo's pancreas cells."""

from importlib.resources import files

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from typer.testing import CliRunner

import schilda
from schilda.cli import app
from schilda.io.knowledge.regulons import read_regulons
from schilda.literature.records import add_regulations

BETA = "type B pancreatic cell"
TEXTBOOK = {BETA: {"MAFA", "PDX1"}, "pancreatic A cell": {"ARX", "IRX2"}, "pancreatic D cell": {"ISL1"}}
REGULONS = pd.DataFrame(
    [("MAFA", gene, 1) for gene in ("INS", "IAPP", "HADH", "PDX1", "ABSENT")]
    + [("MAFA", gene, -1) for gene in ("GCG", "TTR")]
    + [("ARX", gene, 1) for gene in ("GCG", "TTR")],
    columns=["source", "target", "weight"],
)


@pytest.fixture(scope="module")
def cells():
    cells = anndata.read_h5ad(files("schilda") / "data" / "pancreas.h5ad")
    schilda.annotate(cells, groupby="cluster", tissue="pancreas")
    return cells


def by_expression(x, **options):
    return schilda.regulators(x, evidence="expression", **options)


def test_textbook_factors_lead_and_scores_follow_the_markers(cells):
    found = by_expression(cells)
    for name, expected in TEXTBOOK.items():
        assert expected <= set(found.factor[found.cell_type == name][:5])
    assert not {"INS", "GCG", "ENO1"} & set(found.factor)
    assert found.groupby("cluster").score.is_monotonic_decreasing.all()
    markers = schilda.find_markers(cells, groupby="cluster").rename(columns={"gene": "factor"})
    both = found.merge(markers, on=["cluster", "factor"])
    assert len(both) > 0.9 * len(found)
    np.testing.assert_allclose(both.score, (both["pct.1"] - both["pct.2"]) * both.avg_log2FC, atol=0.02)


def test_activity_is_each_cells_regression_on_the_weights(cells):
    found = by_expression(cells, regulons=REGULONS).set_index(["cell_type", "factor"])
    counts = cells.to_df()
    weights = REGULONS.query("source == 'MAFA'").set_index("target").weight.reindex(counts.columns).fillna(0)
    fits = (stats.linregress(weights, np.log1p(row / row.sum() * 1e4)) for row in counts.to_numpy(float))
    t = np.array([fit.slope / fit.stderr for fit in fits])
    inside, row = cells.obs.hilda_cell_type == BETA, found.sort_index().loc[BETA].loc["MAFA"]
    assert [row.activity, row.activity_elsewhere] == pytest.approx([t[inside].mean(), t[~inside].mean()])
    assert row.targets == 6 and found.xs("ARX", level="factor").activity.isna().all()


def test_mouse_cells_need_no_labels_and_take_a_human_table(cells):
    mouse = anndata.AnnData(
        cells.X, cells.obs[["cell_type"]], pd.DataFrame(index=cells.var_names.str.title())
    )
    found = by_expression(mouse, groupby="cell_type", regulons=REGULONS)
    row = found[found.factor == "Mafa"].iloc[0]
    assert (row.cluster, row.gene) == (BETA, "MAFA") and row.activity > row.activity_elsewhere
    assert found.cl_id.isna().all()


def test_the_literature_is_joined_by_gene_and_type(cells):
    records = pd.DataFrame(
        [("7", "Pdx1 KO", BETA), ("8", "PDX-1", BETA), ("9", "MAFA", "epithelial cell")],
        columns=["pmid", "factor_name", "cell_type_mapping"],
    )
    graph = add_regulations(schilda.load_graph(), records, source="lab")
    cited = by_expression(cells, graph=graph).query("records > 0")
    assert cited[["cell_type", "factor", "pmids"]].to_numpy().tolist() == [[BETA, "PDX1", "7, 8"]]
    known = schilda.regulators(cells, graph=graph)
    assert set(schilda.knockout(cells, known, groupby="hilda_cell_type").table.knockout) == {"PDX1"}


def test_the_commands_chain(cells, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cells.copy().write_h5ad("cells.h5ad")
    REGULONS.to_csv("targets.csv", index=False)

    def run(command):
        return CliRunner().invoke(app, command, catch_exceptions=False).stdout

    shown = run("graph regulators cells.h5ad --evidence expression --regulons targets.csv -o factors.csv")
    assert BETA in shown and "activity" in shown
    beta = cells.obs.cluster[cells.obs.hilda_cell_type == BETA].iloc[0]
    assert f"MAFA in {beta}" in run("knockout cells.h5ad factors.csv --top 2 --n-genes 300")


def test_the_usual_tables_of_targets_are_read():
    expected = [["A", "B", -1], ["A", "C", 1]]
    dorothea = pd.DataFrame({"tf": "A", "confidence": "B", "target": ["B", "C"], "mor": [-1, 1]})
    omnipath = pd.DataFrame(
        {"source": "P1", "target": "P2", "source_genesymbol": "A", "target_genesymbol": ["B", "C"]}
    ).assign(consensus_inhibition=[True, False])
    assert [read_regulons(table).to_numpy().tolist() for table in (dorothea, omnipath)] == [expected] * 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"regulons": REGULONS.rename(columns={"source": "x"})}, "name no factor and target"),
        ({"regulons": REGULONS.assign(weight="up")}, "not numbers"),
        ({"regulons": REGULONS[:3]}, "No factor has 5 targets"),
        ({"records": True}, 'records goes with evidence="literature"'),
        ({"key": "other"}, "name a column of clusters"),
    ],
)
def test_bad_options_are_refused(cells, options, message):
    with pytest.raises(schilda.InputError, match=message):
        by_expression(cells, **options)


def test_names_and_panels_without_factors_are_refused(cells):
    with pytest.raises(schilda.InputError, match="needs cells"):
        by_expression("microglia")
    with pytest.raises(schilda.InputError, match="is a known transcription factor"):
        by_expression(cells[:, ["INS", "GCG", "SST"]].copy())
