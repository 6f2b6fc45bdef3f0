import pytest

import schilda
from tests.python.support.tumour_samples import ACINAR, DUCTAL, carcinoma


@pytest.fixture(scope="module")
def cells():
    cells = carcinoma()
    schilda.annotate(cells, groupby="cell_type", tissue="PDAC")
    return cells


def test_the_plot_shows_each_change_where_it_lies(cells):
    axes = schilda.plot_copy_number(cells).axes[0]
    labels = [text.get_text() for text in axes.get_yticklabels()]
    shades = axes.images[0].get_array()
    middle = {text.get_text(): round(text.get_position()[0]) for text in axes.get_xticklabels()}
    tumour, normal = (
        shades[[label.endswith(name) for label in labels].index(True)] for name in (DUCTAL, ACINAR)
    )
    assert len(labels) == 9
    assert tumour[middle["3"] - 6] < -0.5 < 0.3 < tumour[middle["3"] + 6]
    assert abs(normal).max() < 0.6


def test_the_report_names_the_arms(cells, tmp_path):
    schilda.write_report(cells, page := tmp_path / "report.html")
    assert "gains of 1q, 3q, 8q" in page.read_text(encoding="utf-8")


def test_markers_have_no_copy_number_to_draw():
    with pytest.raises(schilda.InputError, match="No copy number was read"):
        schilda.plot_copy_number(schilda.annotate({"b": ["MS4A1", "CD79A", "CD79B"]}))
