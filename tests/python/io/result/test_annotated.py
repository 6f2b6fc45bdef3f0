import anndata
import numpy as np
import pytest
from pandas.testing import assert_frame_equal

from schilda import InputError, annotate, correct, evaluate, results, write_report
from schilda.io.outputs import write_result
from tests.python.support.textbook import blood_cells

COLUMNS = ["cell_type", "cl_id", "lineage", "confidence", "status"]


def test_each_cell_gets_its_clusters_label_and_the_matrix_is_untouched():
    cells = blood_cells()[np.random.default_rng(0).permutation(60)].copy()
    before = cells.X.copy()
    table = annotate(cells, groupby="cluster").table.set_index("cluster")
    for column in COLUMNS:
        assert cells.obs[f"hilda_{column}"].tolist() == table[column][cells.obs.cluster].tolist()
    assert table.lineage.to_dict() == {"T": "T cell", "B": "B cell", "monocyte": "monocyte"}
    assert (before != cells.X).nnz == 0


@pytest.mark.parametrize(
    "clusters",
    [np.repeat(["a/b", "NA", "01"], 20), np.repeat([0, 1, np.nan], 20), np.tile([0, 1], 30)],
    ids=["awkward names", "missing", "all unknown"],
)
def test_a_result_survives_the_disk(clusters, tmp_path):
    cells = blood_cells()
    cells.obs["cluster"] = clusters
    result = annotate(cells, groupby="cluster")
    write_result(result, cells, tmp_path / "cells.h5ad")
    again = results(tmp_path / "cells.h5ad")
    assert_frame_equal(again.table, result.table)
    assert again.to_dict() == result.to_dict()


def test_cells_with_no_cluster_get_no_label():
    cells = blood_cells([0, 1, np.nan])
    assert annotate(cells, groupby="cluster").table.cluster.tolist() == ["0", "1"]
    assert cells.obs.filter(like="hilda").isna().sum(axis=1).tolist() == [1] * 40 + [8] * 20


def test_a_tiny_cluster_is_unknown_with_the_reason():
    cells = blood_cells()[:42].copy()
    row = annotate(cells, groupby="cluster").row("monocyte")
    assert (row["status"], row["n_cells"], cells.obs.hilda_cell_type.iloc[-1]) == ("unknown", 2, "Unknown")
    assert "too few" in row["reason"]


def test_runs_live_side_by_side():
    cells = blood_cells()
    cells.obs["coarse"] = np.repeat(["lymphoid", "myeloid"], [40, 20])
    annotate(cells, groupby="cluster")
    annotate(cells, groupby="coarse", key_added="broad")
    assert [len(results(cells, key=key).table) for key in ("hilda", "broad")] == [3, 2]
    with pytest.raises(InputError, match="they hold 'hilda', 'broad'"):
        results(cells, key="fine")


def test_a_run_replaces_columns_that_outlived_their_result():
    cells = blood_cells()
    annotate(cells, groupby="cluster", key_added="fine")
    joined = anndata.concat([cells[:30], cells[30:]])
    annotate(joined, groupby="cluster", key_added="fine")
    assert len(results(joined, key="fine").table) == 3


@pytest.mark.parametrize(
    ("key", "message"),
    [("donor", "your own obs"), ("hilda", "your own uns"), ("a/b", "no slash"), ("", "no slash")],
)
def test_the_users_own_data_are_kept(key, message):
    cells = blood_cells()
    cells.obs["donor_status"], cells.uns["hilda"] = "well", "mine"
    before = cells.obs.copy()
    with pytest.raises(InputError, match=message):
        annotate(cells, groupby="cluster", key_added=key)
    assert_frame_equal(cells.obs, before)
    assert cells.uns == {"hilda": "mine"}


def test_a_view_is_labelled_and_its_parent_is_not():
    cells = blood_cells()
    view = cells[:40]
    with pytest.warns(anndata.ImplicitModificationWarning):
        annotate(view, groupby="cluster")
    assert set(view.obs.hilda_lineage) == {"T cell", "B cell"}
    assert (list(cells.obs), list(cells.uns)) == (["cluster"], [])


def test_backed_cells_are_labelled_in_memory(tmp_path):
    path = tmp_path / "cells.h5ad"
    blood_cells().write_h5ad(path)
    before, backed = path.read_bytes(), anndata.read_h5ad(path, backed="r")
    with pytest.raises(InputError, match="to_memory"):
        annotate(backed[:40], groupby="cluster")
    annotate(backed, groupby="cluster")
    backed.file.close()
    assert backed.obs.hilda_lineage.iloc[0] == "T cell"
    assert path.read_bytes() == before


@pytest.mark.parametrize(("version", "message"), [(1, "damaged"), (99, "Upgrade")])
def test_an_unreadable_result_is_explained(version, message):
    cells = blood_cells()
    cells.uns["hilda"] = {"format_version": version, "evidence": "{"}
    with pytest.raises(InputError, match=message):
        results(cells)


def test_a_result_is_refused_once_the_cells_are_clustered_anew(tmp_path):
    cells = blood_cells(["0", "1", "2"])
    annotate(cells, groupby="cluster")
    subset = cells[:20].copy()
    subset.obs["cluster"] = np.repeat(["0", "1"], 10)
    for use in (results, lambda x: evaluate(x, "cluster"), lambda x: write_report(x, tmp_path / "r.html")):
        with pytest.raises(InputError, match="No column holds the clusters of the run 'hilda'"):
            use(subset)


def test_clusters_are_found_in_a_copy_of_their_column(caplog):
    cells = blood_cells(["0", "1", "2"])
    before = annotate(cells, groupby="cluster")
    cells.obs["earlier"] = cells.obs.cluster
    cells.obs["cluster"] = np.tile(["0", "1"], 30)
    assert_frame_equal(results(cells).table, before.table)
    assert "those of the column 'earlier'" in caplog.text
    with pytest.raises(InputError, match="go back to the clusters in 'earlier'"):
        correct(cells, {"0": "platelet"})


@pytest.mark.parametrize("names", [["a", "b", "c"], ["0", "1", "myeloid"]])
def test_a_result_follows_renamed_clusters(names):
    cells = blood_cells(["0", "1", "2"])
    annotate(cells, groupby="cluster")
    before = correct(cells, {"1": "memory B cell"})
    cells.obs["cluster"] = np.repeat(names, 20)
    assert results(cells).explain(names[2]).evidence == before.explain("2").evidence
    after = correct(cells, {names[0]: "gamma-delta T cell"})
    assert cells.obs.hilda_cell_type.iloc[[0, 20]].tolist() == ["gamma-delta T cell", "memory B cell"]
    assert [entry["cluster"] for entry in after.provenance["corrections"]] == [names[1], names[0]]


def test_a_subset_or_a_concatenation_is_told_what_became_of_its_result(caplog):
    cells = blood_cells()
    annotate(cells, groupby="cluster")
    cells.obs["hilda_cell_type"] = "edited by hand"
    results(cells)
    assert not caplog.messages
    results(cells[:30])
    assert "labelled 60 cells, and its figures are of those, not of these 30" in caplog.text
    with pytest.raises(InputError, match="Concatenating"):
        results(anndata.concat([cells[:30], cells[30:]]))


def test_types_keep_their_colours_through_a_correction():
    cells = blood_cells()
    annotate(cells, groupby="cluster")
    cells.uns["hilda_lineage_colors"] = ["blue", "teal", "maroon"]  # B cell, T cell, monocyte
    correct(cells, {"B": "natural killer cell"})
    colours = dict(
        zip(cells.obs.hilda_lineage.cat.categories, cells.uns["hilda_lineage_colors"], strict=True)
    )
    assert colours == {"T cell": "teal", "monocyte": "maroon", "natural killer cell": "blue"}
