import anndata
import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import schilda
from schilda import InputError, annotate, merge_subclusters
from schilda.cli import app
from schilda.result.dots import read_levels
from tests.python.support.textbook import BLOOD, blood_cells

COLUMNS = ["cell_type", "cl_id", "lineage", "confidence", "status"]


@pytest.fixture
def whole():
    cells = blood_cells(["0", "0", "1"])
    annotate(cells, groupby="cluster")
    return cells


def lymphocytes(whole, key="hilda"):
    """Shuffled, short of two cells, and clustered into the same column under the same names."""
    subset = whole[np.random.default_rng(0).permutation(np.arange(2, 40))].copy()
    subset.obs["cluster"] = ["0" if int(name[4:]) < 20 else "1" for name in subset.obs_names]
    annotate(subset, groupby="cluster", key_added=key)
    return subset


@pytest.mark.parametrize("key", ["hilda", "fine", "other"])
def test_each_cell_gets_the_subsets_label_or_else_keeps_its_own(whole, key):
    subset, before = lymphocytes(whole, key), whole.obs.copy()
    result = merge_subclusters(whole, subset)
    for column in COLUMNS:
        expected = before[f"hilda_{column}"].to_dict() | subset.obs[f"{key}_{column}"].to_dict()
        assert whole.obs[f"fine_{column}"].to_dict() == expected
    assert whole.obs.fine_cluster.tolist() == ["0"] * 2 + ["sub_0"] * 18 + ["sub_1"] * 20 + ["1"] * 20
    assert result.table.n_cells.tolist() == [2, 20, 18, 20]
    assert result.explain("sub_1").label["lineage"] == "B cell"
    pd.testing.assert_frame_equal(whole.obs[before.columns], before)


def test_the_dot_plot_is_measured_over_all_the_cells(whole):
    detected = read_levels(merge_subclusters(whole, lymphocytes(whole)), "detected")
    expected = (whole.to_df() > 0).groupby(whole.obs.fine_cluster, observed=True).mean()
    assert all(set(genes) & set(detected) for genes in BLOOD.values())
    np.testing.assert_allclose(detected, expected.loc[detected.index, detected.columns], atol=0.006)


def test_subsets_add_up_and_corrections_come_along(whole):
    subset, myeloid = lymphocytes(whole), whole[42:].copy()
    schilda.correct(subset, {"1": "memory B cell"})
    schilda.roll_up(subset)
    merge_subclusters(whole, subset)
    schilda.roll_up(whole, key="fine")
    # With no markers and so few cells, both are unknown until corrected.
    myeloid.obs["halves"] = np.repeat(["0", "1"], 9)
    annotate(myeloid, groupby="halves")
    assert merge_subclusters(whole, myeloid).table.cluster.tolist() == ["0", "1", "sub_0", "sub_1"]
    schilda.correct(myeloid, {"0": "monocyte", "1": "monocyte"})
    result = merge_subclusters(whole, myeloid)
    assert result.table.cluster.tolist() == ["0", "1", "sub_0", "sub_1", "sub2_0", "sub2_1"]
    assert whole.obs.fine_cell_type["cell30"] == "memory B cell"
    assert [entry["cluster"] for entry in result.provenance["corrections"]] == ["sub_1", "sub2_0", "sub2_1"]
    assert "fine_coarse" not in whole.obs
    schilda.correct(whole, {"sub2_0": "macrophage"}, key="fine")
    assert (whole.obs.fine_cell_type == "macrophage").tolist() == [False] * 42 + [True] * 9 + [False] * 9


def test_what_cannot_be_merged_changes_nothing(whole):
    subset = lymphocytes(whole)
    renamed, twice = subset.copy(), subset.copy()
    renamed.obs_names = renamed.obs_names + "-1"
    annotate(twice, groupby="cluster", key_added="again")
    whole.obs["mine_cluster"] = "mine"
    before, entries = whole.obs.copy(), list(whole.uns)
    for part, options, message in [
        (renamed, {}, "38 of the subset's 38 cells are not in the whole"),
        (whole[:40].copy(), {}, "no run of its own"),
        (twice, {}, "'hilda', 'again'. Choose one with subset_key"),
        (subset, {"key_added": "hilda"}, "would replace the run 'hilda'"),
        (subset, {"key_added": "mine"}, "your own column 'mine_cluster'"),
    ]:
        with pytest.raises(InputError, match=message):
            merge_subclusters(whole, part, **options)
    pd.testing.assert_frame_equal(whole.obs, before)
    assert list(whole.uns) == entries


def test_the_command_gives_what_python_does(whole, tmp_path):
    subset = lymphocytes(whole)
    paths = [str(tmp_path / name) for name in ("whole.h5ad", "subset.h5ad", "fine.h5ad")]
    whole.write_h5ad(paths[0])
    subset.write_h5ad(paths[1])
    run = CliRunner().invoke(app, ["merge-subclusters", *paths[:2], "--name", "L", "-o", paths[2]])
    assert run.exit_code == 0, run.output
    expected = merge_subclusters(whole, subset, name="L")
    assert schilda.results(paths[2], key="fine").to_dict() == expected.to_dict()
    pd.testing.assert_frame_equal(anndata.read_h5ad(paths[2]).obs, whole.obs)
    shown = CliRunner().invoke(app, ["explain", paths[2], "L_1", "--key", "fine"])
    assert shown.stdout == f"{expected.explain('L_1')}\n"


def test_an_unknown_subcluster_keeps_its_label_unless_the_user_says_otherwise(whole, caplog):
    subset = whole[:40].copy()
    subset.obs["cluster"] = np.repeat(["tiny", "T", "B"], [2, 18, 20])
    annotate(subset, groupby="cluster")
    schilda.correct(subset, {"B": "Unknown"})
    merge_subclusters(whole, subset)
    assert whole.obs.fine_cell_type.iloc[[0, 39]].tolist() == [whole.obs.hilda_cell_type.iloc[0], "Unknown"]
    assert whole.obs.fine_cluster.iloc[[0, 39]].tolist() == ["0", "sub_B"]
    assert "'tiny' are unknown" in caplog.text
