import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from typer.testing import CliRunner

import schilda
from schilda.cli import app
from schilda.result.samples import only_samples
from schilda.stats.expression import Expression
from schilda.stats.group_sums import group_sums
from tests.python.support.textbook import MARKERS, blood_cells

TYPES = ["T", "B", "monocyte", "NK", "mast"]
AMBIENT, INTERFERON = MARKERS["hepatocyte"], ["ISG15", "IFIT1", "IFIT3", "MX1", "OAS1", "RSAD2"]


def simulated(groups, raised=AMBIENT):
    """40 cells for each (cluster, type, sample). The sample "b" has `raised` in every cell."""
    genes = [*(gene for name in TYPES for gene in MARKERS[name]), *AMBIENT, *INTERFERON, "ACTB"]
    means = [
        0.05 + 6 * np.isin(genes, MARKERS[kind]) + 8 * (sample == "b") * np.isin(genes, raised)
        for _, kind, sample in groups
    ]
    counts = np.random.default_rng(0).poisson(np.repeat(means, 40, axis=0) + 200 * np.isin(genes, "ACTB"))
    obs = pd.DataFrame(np.repeat(groups, 40, axis=0), columns=["cluster", "kind", "sample"]).rename(index=str)
    return AnnData(counts.astype(np.float32), obs=obs, var=pd.DataFrame(index=genes))


TOGETHER = [(kind, kind, sample) for kind in TYPES[:3] for sample in "ab"] + [
    ("NKb", "NK", "b"),
    ("m", "mast", "a"),
]
APART = [(kind + sample, kind, sample) for kind in TYPES for sample in "ab"]


@pytest.mark.parametrize("groups", [TOGETHER, APART], ids=["integrated", "clustered apart"])
def test_a_samples_ambient_genes_are_no_markers(groups):
    cells = simulated(groups)
    assert set(schilda.annotate(cells, groupby="cluster").evidence["NKb"]["markers"]) >= set(AMBIENT)
    result = schilda.annotate(cells, groupby="cluster", sample="sample")
    assert set(result.evidence["NKb"]["markers"]) == set(MARKERS["NK"])
    assert (result.row("NKb")["lineage"], result.row("NKb")["only_sample"]) == ("natural killer cell", "b")


def test_the_source_of_ambient_rna_keeps_its_markers():
    cells = simulated(APART, MARKERS["mast"])
    cells.X[np.ix_(cells.obs.kind == "mast", cells.var_names.isin(MARKERS["mast"]))] += 30
    result = schilda.annotate(cells, groupby="cluster", sample="sample")
    assert set(result.evidence["mastb"]["markers"]) == set(MARKERS["mast"])


def test_sorted_samples_keep_their_markers():
    cells = simulated([("T1", "T", "a"), ("T2", "T", "a"), ("B1", "B", "c"), ("B2", "B", "c")])
    result = schilda.annotate(cells, groupby="cluster", sample="sample")
    assert set(result.evidence["T1"]["markers"]) == set(MARKERS["T"])


def test_a_conditions_response_names_the_cluster():
    result = schilda.annotate(simulated(APART, INTERFERON), groupby="cluster", sample="sample")
    assert [result.row(cluster)["label"] for cluster in ("Ba", "Bb")] == ["B cell", "B cell (IFN)"]


def test_chance_and_a_large_sample_flag_nothing():
    counts = pd.DataFrame([[950, 50], [20, 0], [300, 0], [0, 30], [0, 0]], columns=["large", "small"])
    assert only_samples(counts) == [None, None, "large", "small", None]


@pytest.mark.parametrize("is_counts", [True, False])
def test_group_sums_are_those_of_the_normalised_cells(is_counts):
    random = np.random.default_rng(0)
    counts, codes = random.poisson(2, (50, 6)) + 1.0, random.integers(-1, 3, 50)
    normalised = counts / counts.sum(axis=1, keepdims=True) * 10_000
    expression = Expression(
        counts if is_counts else np.log2(normalised + 1), list("abcdef"), is_counts, "X", 2
    )
    expected = [normalised[codes == group][:, [4, 1]].sum(axis=0) for group in range(3)]
    np.testing.assert_allclose(group_sums(expression, codes, np.array([4, 1])), expected)


def assert_composition(table, cells, clusters):
    found = table.pivot(index="sample", columns="cluster", values="fraction")
    expected = pd.crosstab(cells.obs.donor, cells.obs[clusters], normalize="index")
    np.testing.assert_allclose(found.loc[expected.index, expected.columns], expected)


@pytest.fixture
def cells():
    cells = blood_cells(["0", "0", "1"])
    cells.obs["donor"] = np.random.default_rng(0).choice(["x", "y", None], 60)
    return cells


def test_the_composition_follows_corrections_renaming_and_merges(cells):
    schilda.annotate(cells, groupby="cluster", sample="donor")
    table = schilda.correct(cells, {"1": "platelet"}).composition
    assert set(table.label[table.cluster == "1"]) == {"Platelet"}
    cells.obs["cluster"] = cells.obs.cluster.replace({"0": "lymphoid"})
    assert_composition(schilda.results(cells).composition, cells, "cluster")
    subset = cells[:40].copy()
    subset.obs["cluster"] = np.repeat(["T", "B"], 20)
    schilda.annotate(subset, groupby="cluster", key_added="sub")
    assert_composition(schilda.merge_subclusters(cells, subset).composition, cells, "fine_cluster")


def test_the_command_writes_the_composition(cells, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cells.write_h5ad("cells.h5ad")
    line = "annotate cells.h5ad --groupby cluster --composition out.csv --sample"
    assert "Set --sample to" in str(CliRunner().invoke(app, f"{line} patient").exception)
    assert CliRunner().invoke(app, f"{line} donor").exit_code == 0
    assert_composition(pd.read_csv("out.csv", dtype={"cluster": str}), cells, "cluster")
