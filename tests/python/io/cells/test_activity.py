import numpy as np
import pandas as pd
import pytest

from schilda import InputError, annotate
from schilda.io.cells.activity import cluster_activity
from schilda.io.inputs import as_cells
from tests.python.support.textbook import blood_cells

CELLS = blood_cells()
GROUPED = as_cells(CELLS, groupby="cluster")
SCORES = pd.DataFrame(np.random.default_rng(0).random((60, 2)), CELLS.obs_names, ["B cell", "other"])
SCORES.loc[CELLS.obs.cluster == "B", "B cell"] += 2


@pytest.mark.parametrize("on_disk", [False, True])
@pytest.mark.parametrize("scores", [SCORES, SCORES.T, SCORES[::-1]], ids=["plain", "turned", "reversed"])
def test_activity_is_the_standardised_difference_of_means(scores, on_disk, tmp_path):
    scores.to_csv(tmp_path / "scores.csv")
    found = cluster_activity(tmp_path / "scores.csv" if on_disk else scores, GROUPED)
    for name in GROUPED.clusters:
        inside = CELLS.obs.cluster == name
        expected = (SCORES[inside].mean() - SCORES[~inside].mean()) / SCORES.std(ddof=0)
        assert found.loc[name].to_dict() == pytest.approx(expected.to_dict())


def test_a_constant_set_is_inactive():
    assert cluster_activity(SCORES.assign(other=0.1), GROUPED).other.abs().max() < 1e-6


@pytest.mark.parametrize(
    ("scores", "message"),
    [
        (SCORES[1:], "1 of 60 have none"),
        (pd.concat([SCORES, SCORES[:2]]), "2 are scored twice"),
        (SCORES.assign(other="high"), "'other' are not all numbers"),
        (SCORES.to_numpy(), "Give a DataFrame"),
    ],
)
def test_unfit_scores_are_explained(scores, message):
    with pytest.raises(InputError, match=message):
        cluster_activity(scores, GROUPED)


def test_active_sets_reach_the_explanation():
    activity = annotate(CELLS.copy(), groupby="cluster", aucell=SCORES).evidence["B"]["activity"]
    assert (activity[0]["name"], activity[0]["supports"]) == ("B cell", True)
