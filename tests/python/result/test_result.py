import copy
import json

import pytest
from pandas.testing import assert_frame_equal

from schilda import InputError, Result, annotate
from tests.python.support.textbook import BLOOD, MARKERS


@pytest.fixture(scope="module")
def result():
    return annotate({0: MARKERS["T"], "<b>\x1b[2J": MARKERS["B"], "empty": []})


def test_strict_json_and_copies_hold_everything(result):
    for again in (
        Result.from_dict(json.loads(json.dumps(result.to_dict(), allow_nan=False))),
        copy.deepcopy(result),
    ):
        assert_frame_equal(again.table, result.table)
        assert str(again.explain(0)) == str(result.explain("0"))


@pytest.mark.parametrize("version", [99, "x", None])
def test_an_unknown_format_is_refused(result, version):
    with pytest.raises(InputError, match="Upgrade"):
        Result.from_dict(result.to_dict() | {"format_version": version})


@pytest.mark.parametrize("stored", [[], {"table": []}])
def test_other_data_are_refused(stored):
    with pytest.raises(InputError, match="not a stored"):
        Result.from_dict(stored)


def test_a_wrong_name_lists_the_clusters(result):
    with pytest.raises(InputError, match=r"no cluster '5'.*'empty'"):
        result.explain(5)


def test_the_summary_has_a_line_per_cluster_and_counts_the_rest(result):
    assert len(result.summary().splitlines()) == 4
    assert result.row("empty")["reason"] in result.summary()
    assert result.summary(most=1).endswith("and 2 more clusters")


def test_names_stay_text(result):
    assert "\x1b" not in repr(result) + repr(result.explain("<b>\x1b[2J"))
    assert "<b>" not in result._repr_html_()


def test_a_label_stands_for_its_cluster_unless_it_names_another():
    result = annotate({"a": BLOOD["B"], "b": BLOOD["monocyte"], "B cell": BLOOD["T"]})
    assert result.row("a")["label"] == "B cell"
    assert result.row("B cell")["cluster"] == "B cell"
    assert str(result.explain(result.row("b")["label"])) == str(result.explain("b"))
