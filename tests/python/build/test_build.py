import anndata
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from pandas.testing import assert_frame_equal
from scipy import sparse, stats
from typer.testing import CliRunner

import schilda
from schilda.build import sample
from schilda.cli import app
from schilda.graph import store
from schilda.graph.store import BUNDLED
from schilda.io.cells.arrays import quietly
from schilda.io.outputs import write_table
from schilda.stats import blocks

DEMO = BUNDLED.parent / "pancreas.h5ad"
BETA = "CL:0000169"
SIZES = {"T lymphocytes": 40, "CL:0000236": 30, "Zq": 25, "monocyte": 4, "Unknown": 12}


@pytest.fixture(scope="module")
def pancreas():
    return anndata.read_h5ad(DEMO)


@pytest.fixture(scope="module")
def alone(pancreas):
    return schilda.build_graph(pancreas[::2], label="cell_type", min_cells=5)


@pytest.fixture
def atlas():
    """Label n has the genes from 20n on raised. In the first, genes 200 and 201 vary together."""
    rng = np.random.default_rng(0)
    genes = schilda.load_graph().table("genes").to_pandas().query("species == 'human'")
    symbols = [*genes.symbol[genes.biotype == "protein_coding"][:299], "MALAT1"]
    codes = np.repeat(np.arange(len(SIZES)), list(SIZES.values()))
    means = np.where(np.arange(300) // 20 == codes[:, None], 12.0, 1.0)
    means[codes == 0, 200:202] = rng.choice([1, 80], (40, 1))
    means[codes == 0, -1] = 50
    obs = pd.DataFrame({"type": pd.Categorical.from_codes(codes, list(SIZES))}).rename(index=str)
    return anndata.AnnData(
        sparse.csr_matrix(rng.poisson(means), dtype="f4"), obs, pd.DataFrame(index=symbols)
    )


def sets_of(atlas):
    return {f"set {n}": atlas.var_names[10 * n : 10 * n + 15].tolist() for n in range(20)}


def build(atlas, x=None, **options):
    return schilda.build_graph(
        atlas if x is None else x, **{"label": "type", "pathways": sets_of(atlas)} | options
    )


def edges(graph, table, term):
    return graph.table(table, source="atlas").to_pandas().query("cell_type == @term")


def test_labels_map_by_synonym_or_id_and_the_skipped_are_reported(atlas, caplog):
    labels = build(atlas).labels
    assert labels.cl_id.tolist() == ["CL:0000084", "CL:0000236", "", "CL:0000576", ""]
    assert labels.status.tolist() == ["built", "built", "unmapped", "too few cells", "unmapped"]
    assert labels.cells.tolist() == list(SIZES.values())
    assert "Skipping 'Zq', 'Unknown'" in caplog.text
    assert "Skipping 'monocyte'" in caplog.text


@pytest.mark.parametrize(
    ("options", "parent"), [({"keep_unmapped": True}, "cell"), ({"terms": {"Zq": "T cell > Zq"}}, "T cell")]
)
def test_own_types_are_placed_and_given_as_labels(atlas, options, parent):
    graph = build(atlas, **options)
    ontology = graph.cell_types
    assert [ontology.names[term] for term in ontology.parents_of(ontology.index["user:Zq"])] == [parent]
    assert "user:Unknown" not in ontology.index
    table = schilda.annotate(atlas, groupby="type", graph=graph).table
    assert table.cell_type[:3].tolist() == ["T cell", "B cell", "Zq"]


def test_the_table_of_labels_can_be_corrected_and_given_back(atlas, tmp_path):
    labels = build(atlas, keep_unmapped=True).labels
    labels.loc[0, "cl_id"] = "CL:0000623"
    write_table(labels, tmp_path / "labels.csv")
    again = build(atlas, terms=tmp_path / "labels.csv").labels
    assert again.cl_id.equals(labels.cl_id)
    assert (again.cell_type[0], again.status[4]) == ("natural killer cell", "left out")


def test_markers_are_the_top_protein_coding_genes_by_the_fingerprint_filters(pancreas, alone):
    graph, cells = schilda.load_graph(), pancreas[::2]
    label = alone.labels.set_index("cl_id").label[BETA]
    found = schilda.find_markers(
        cells, groupby="cell_type", only_pos=True, min_pct=0.25, logfc_threshold=0.25
    )
    found = found[(found.cluster == label) & (found.p_val_adj < 0.05)].sort_values(
        "avg_log2FC", ascending=False
    )
    genes = graph.table("genes").to_pandas().reindex(graph.genes.resolve(found.gene.tolist(), "human"))
    expected = genes.id[genes.biotype == "protein_coding"][:50].tolist()
    assert "human:INS" in expected
    assert edges(alone, "marker_of", BETA).sort_values("weight", ascending=False).gene.tolist() == expected
    assert alone.labels.markers.max() == 50


def test_activity_is_scipys_corrected_wilcoxon_test_with_cohens_d(atlas):
    scores = schilda.aucell(atlas, sets_of(atlas)).astype(np.float32).astype(float)
    inside, rest = scores[:40], scores[40:]
    test = stats.mannwhitneyu(inside, rest, method="asymptotic")
    active = (stats.false_discovery_control(np.nan_to_num(test.pvalue, nan=1)) < 0.05) & (
        test.statistic > 40 * len(rest) / 2
    )
    d = stats.ttest_ind(inside, rest).statistic * np.sqrt(1 / 40 + 1 / len(rest))
    found = edges(build(atlas), "has_activity_in", "CL:0000084").set_index("pathway").weight
    assert {"set 0", "set 1"} <= set(found.index)
    assert found.to_dict() == pytest.approx(
        dict(zip(scores.columns[active], d[active], strict=True)), abs=1e-3
    )


def test_coexpression_is_pearsons_r_of_log_levels_within_the_type(atlas):
    counts = atlas.X[:40].toarray()
    r = np.corrcoef(np.log1p(counts / counts.sum(axis=1, keepdims=True) * 1e4)[:, 200:202].T)[0, 1]
    pair = sorted("human:" + atlas.var_names[200:202])
    found = build(atlas).table("coexpressed_in").to_pandas()
    assert found.to_numpy().tolist() == [[*pair, "CL:0000084", pytest.approx(r, abs=1e-3), "atlas"]]


def test_an_atlas_alone_has_no_other_markers_and_labels_unseen_cells(pancreas, alone):
    for table in ("marker_of", "has_activity_in", "coexpressed_in"):
        assert alone.sources_of(table) == ["atlas"]
    assert not any(alone.differences.values())
    table = schilda.annotate(pancreas[1::2].copy(), groupby="cell_type", graph=alone).table
    assert table.cl_id.tolist() == alone.labels.cl_id.tolist()


def test_random_genes_stay_unknown_on_an_atlas_alone(pancreas, alone):
    rng = np.random.default_rng(0)
    lists = {str(n): rng.choice(pancreas.var_names, 20).tolist() for n in range(100)}
    assert (schilda.annotate(lists, graph=alone).table.status == "unknown").mean() >= 0.95


def test_a_base_is_kept_whole_and_atlases_stack(atlas):
    bundled = schilda.load_graph()
    first = build(atlas, base="bundled", keep_unmapped=True)
    second = build(atlas, base=first, name="second", keep_unmapped=True)
    without = schilda.load_graph(second, without=["atlas", "second", "own_pathways"])
    assert without.info()["rows"] == bundled.info()["rows"]
    assert second.cell_types.ids.count("user:Zq") == 1
    assert len(second.pathways) == len(bundled.pathways) + 20
    lists = {"a": ["INS", "IAPP", "MAFA", "HADH", "NKX6-1"], "b": atlas.var_names[40:60].tolist()}
    assert schilda.annotate(lists, graph=second).table.cell_type.tolist() == ["type B pancreatic cell", "Zq"]


def test_an_ontology_of_ones_own_replaces_the_bundled(atlas, tmp_path):
    stanzas = [
        "id: X:0\nname: thing",
        "id: X:1\nname: Zq\nis_a: X:0",
        "id: X:2\nname: T lymphocyte\nis_a: X:0",
    ]
    (tmp_path / "own.obo").write_text("".join(f"[Term]\n{stanza}\n" for stanza in stanzas))
    graph = build(atlas, ontology=tmp_path / "own.obo", keep_unmapped=True)
    assert sorted(graph.cell_types.ids) == ["X:0", "X:1", "X:2", "user:CL:0000236"]
    table = schilda.annotate(atlas, groupby="type", graph=graph).table
    assert table.cell_type[:3].tolist() == ["T lymphocyte", "CL:0000236", "Zq"]


def test_files_and_a_dask_cluster_give_the_same_graph_and_scores(atlas, tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_AREA", 300 * 16)
    expected, scores = build(atlas, cells_per_type=28), schilda.aucell(atlas, sets_of(atlas))
    assert expected.version != build(atlas).version
    by_gene = anndata.AnnData(atlas.X.tocsc(), atlas.obs, atlas.var)
    with quietly():
        atlas.write_h5ad(tmp_path / "rows.h5ad")
        by_gene.write_zarr(tmp_path / "columns.zarr")
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    options["scheduler_kwargs"] = {"dashboard": False}
    with LocalCluster(n_workers=2, processes=True, **options) as cluster, Client(cluster) as dask:
        for path in ("rows.h5ad", "columns.zarr"):
            for client in (None, dask):
                assert (
                    build(atlas, tmp_path / path, cells_per_type=28, client=client).version
                    == expected.version
                )
                found = schilda.aucell(tmp_path / path, sets_of(atlas), client=client)
                assert_frame_equal(found, scores, check_exact=True)


def test_the_sample_takes_small_types_whole_and_is_bounded(monkeypatch):
    monkeypatch.setattr(sample, "CELLS_IN_ALL", 1230)
    codes = np.random.default_rng(0).permutation(np.repeat([-1, 0, 1, 2], [50, 30, 5000, 900]))
    assert np.bincount(codes[sample.choose_cells(codes, None)]).tolist() == [30, 600, 600]
    assert np.array_equal(sample.choose_cells(codes, 5000), np.flatnonzero(codes >= 0))


def test_the_command_writes_a_graph_that_an_interrupted_build_leaves_whole(atlas, tmp_path, monkeypatch):
    out, table = tmp_path / "graph", tmp_path / "labels.csv"
    atlas.write_h5ad(tmp_path / "atlas.h5ad")
    options = ["--label", "type", "--term", "Zq=NK cell", "-o", out, "--labels", table]
    run = CliRunner().invoke(app, ["graph", "build", *map(str, [tmp_path / "atlas.h5ad", *options])])
    assert "natural killer cell" in run.stdout
    assert pd.read_csv(table).cl_id[2] == "CL:0000623"
    before = {path: path.read_bytes() for path in out.iterdir()}

    def interrupted(rows, path, **options):
        path.write_bytes(b"half")
        raise KeyboardInterrupt

    monkeypatch.setattr(store.pq, "write_table", interrupted)
    for folder in (out, tmp_path / "fresh"):
        with pytest.raises(KeyboardInterrupt):
            build(atlas, output=folder)
    assert {path: path.read_bytes() for path in out.iterdir()} == before
    assert not (tmp_path / "fresh").exists()
    assert schilda.annotate(atlas, groupby="type", graph=out).table.cl_id[2] == "CL:0000623"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"label": None}, "No label was given.*'type'"),
        ({"label": "kind"}, "no column 'kind'"),
        ({"terms": {"Zz": "T cell"}}, "'Zz', which no cell is labelled"),
        ({"terms": {"Zq": "makrophage"}}, "Near names: 'macrophage'"),
        ({"min_cells": 45}, "No cell type can be built"),
        ({"min_cells": 1}, "3 or more"),
        ({"name": "a/b"}, "letters, digits"),
        ({"name": "organs"}, "taken"),
        ({"pathways": {"a": ["nothing"]}}, "No gene of your gene sets"),
        ({"output": BUNDLED}, "built on"),
    ],
)
def test_bad_input(atlas, options, message):
    with pytest.raises(schilda.InputError, match=message):
        build(atlas, **options)


@pytest.mark.parametrize("pathways", [None, {"a": ["INS"]}])
def test_a_panel_that_covers_no_pathway_still_gives_markers(atlas, pathways, caplog):
    labels = build(atlas, atlas[:, [0, 1, 20, 21]].copy(), pathways=pathways).labels.set_index("label")
    assert labels.markers["T lymphocytes"] == labels.markers["CL:0000236"] == 2
    assert not labels.pathways.any()
    assert "no pathway activity" in caplog.text


def test_a_folder_of_other_things_is_left_alone(atlas, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(schilda.InputError, match="is not a graph"):
        build(atlas, output=tmp_path)
    with pytest.raises(schilda.GraphError, match="is not a graph"):
        build(atlas, base=tmp_path)


def test_shuffled_labels_build_nothing(atlas):
    atlas.obs["type"] = np.random.default_rng(0).permutation(atlas.obs["type"])
    with pytest.raises(schilda.InputError, match="No gene is a significant marker"):
        build(atlas)


def test_a_look_alike_that_the_atlas_lacks_gets_a_low_confidence(alone):
    markers = {
        "monocytes": ["S100A8", "S100A9", "LYZ", "FCN1", "CD14", "TYROBP", "AIF1", "FCER1G", "LST1", "VCAN"],
        "macrophages": ["C1QA", "C1QB", "C1QC", "APOE", "CD68", "TYROBP", "ACP5", "CD163", "MS4A7", "APOC1"],
    }
    table = schilda.annotate(markers, graph=alone).table
    assert table.cell_type.tolist() == ["macrophage", "macrophage"]
    assert table.confidence[0] < 0.5 < 0.8 < table.confidence[1]


def test_the_bundled_markers_vouch_for_a_type_that_the_atlas_lists_poorly(alone):
    genes = ["MRC1", "FOLR2", "LYVE1", "F13A1", "MARCO", "SELENOP", "CD5L", "TIMD4", "SIGLEC1", "C1QA"]
    assert schilda.annotate({"resident": genes}, graph=alone).table.cell_type.tolist() == ["macrophage"]
