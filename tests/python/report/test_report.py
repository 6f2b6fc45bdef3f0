import base64
import html
import json
import re
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest

import schilda
from schilda.api.report import plot_layout
from schilda.report.embedding import Embedding
from schilda.report.labels import MOST_DRAWN
from tests.python.support.report_samples import HOSTILE, NAMES, hostile_result
from tests.python.support.textbook import BLOOD, FORMATS, MARKERS, blood_cells

PLOTS = [schilda.plot_dots, schilda.plot_candidates, schilda.plot_ontology]


@pytest.fixture(scope="module")
def cells():
    cells = blood_cells()
    cells.obs.loc["cell0", "cluster"] = None
    cells.obs["cluster"] = cells.obs.cluster.astype("category")
    points = np.random.default_rng(0).normal(size=(60, 3))
    points[1] = np.nan
    cells.obsm = {"X_pca": points, "X_umap": points[:, :2]}
    schilda.annotate(cells, groupby="cluster")
    return cells


def page_of(x, folder, **options):
    schilda.write_report(x, folder / "report.html", **options)
    return (folder / "report.html").read_text(encoding="utf-8")


def drawn_text(page):
    pictures = map(base64.b64decode, re.findall(r'base64,([^"]+)"', page))
    return " ".join(text for svg in pictures for text in ElementTree.fromstring(svg).itertext())


def test_the_embedding_is_the_umap_unless_another_is_named(cells, tmp_path):
    assert "X_umap, 58 cells" in drawn_text(page_of(cells, tmp_path))
    assert "X_pca, 58 cells" in drawn_text(page_of(cells, tmp_path, embedding="X_pca"))
    assert "Embedding" not in page_of(schilda.results(cells), tmp_path)


def test_each_cell_has_its_labels_colour():
    from matplotlib.colors import to_rgba

    rows = [{"cluster": "a", "cell_type": "$\\x$"}, {"cluster": "b", "cell_type": "B cell"}]
    figure = Embedding.chosen({"umap": np.array([[0, 0], [0, 1], [9, 9]])}, list("aab"), None).draw(rows)
    figure.draw_without_rendering()
    legend, points = figure.axes[0].get_legend(), figure.axes[0].collections[0]
    keys = {
        to_rgba(key.get_color()): text.get_text()
        for key, text in zip(legend.get_lines(), legend.texts, strict=True)
    }
    shown = {
        (x, keys[tuple(colour)])
        for (x, _), colour in zip(points.get_offsets(), points.get_facecolors(), strict=True)
    }
    assert shown == {(0, "$\\x$"), (9, "B cell")}


def test_dots_show_detection(cells):
    axes = schilda.plot_dots(cells).axes[0]
    genes = [label.get_text() for label in axes.get_xticklabels()]
    clusters = [label.get_text().split(" · ")[1] for label in axes.get_yticklabels()]
    shares = (cells.to_df() > 0).groupby(cells.obs.cluster.astype(object)).mean()
    expected = [shares.loc[clusters[int(y)], genes[int(x)]] for x, y in axes.collections[0].get_offsets()]
    sizes = axes.collections[0].get_sizes()
    np.testing.assert_allclose(sizes / sizes.max(), expected, atol=0.0051)


def test_marker_lists_give_ranks_and_say_so():
    layout = plot_layout(schilda.annotate(BLOOD), "dots")
    table = layout["table"]
    assert len(table) == 12
    assert table["rank"].tolist() == [BLOOD[row.cluster].index(row.gene) + 1 for row in table.itertuples()]
    assert "rank" in layout["note"]


def test_candidates_are_the_evidences():
    result = schilda.annotate(BLOOD)
    table, facts = plot_layout(result, "candidates", "monocyte")["table"], result.evidence["monocyte"]
    assert table.probability.tolist() == [
        facts["probability"],
        *(each["probability"] for each in facts["runners_up"][:2]),
    ]


def test_each_branch_of_the_tree_is_in_the_ontology():
    result, ontology = schilda.annotate(MARKERS), schilda.load_graph().cell_types
    tree = plot_layout(result, "ontology")["table"]
    assert (
        dict(tree[tree.n_clusters > 0][["cell_type", "n_clusters"]].to_numpy())
        == result.table.cell_type.value_counts().to_dict()
    )
    assert tree.parent_y.isna().sum() == 1
    for line in tree.dropna().itertuples():
        assert ontology.is_a(ontology.find(line.cell_type), ontology.find(tree.cell_type[line.parent_y]))


def test_hostile_text_stays_text(tmp_path):
    page = page_of(hostile_result(), tmp_path)
    assert (page.count("<script"), page.count("</script"), page.count("<img src=x"), page.count("<b>")) == (
        1,
        1,
        0,
        0,
    )
    assert all(text in html.unescape(page) for text in (HOSTILE, *NAMES))
    assert all(text in drawn_text(page) for text in (*NAMES[:4], "細胞", "<b>$\\y$</script>"))


@pytest.mark.parametrize("plot", PLOTS)
def test_plots_read_no_formula_in_a_name(plot):
    assert plot(hostile_result(), clusters=NAMES[:4])._repr_png_().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    "lists", [{"a": ["RPL3", "RPS6"]}, {"x" * 99 + n + "x" * 99: BLOOD["B"] for n in "12"}]
)
def test_no_label_or_names_that_shorten_alike(lists, tmp_path):
    assert page_of(schilda.annotate(lists), tmp_path).count("<article") == len(lists)


def test_past_the_limit_those_in_need_of_a_look_are_drawn():
    lists = {str(number): BLOOD["B"] for number in range(MOST_DRAWN)} | {"last": ["RPL3"]}
    layout = plot_layout(schilda.annotate(lists), "candidates")
    assert layout["table"].cluster.nunique() == MOST_DRAWN
    assert "last" in set(layout["table"].cluster)
    assert "Of 201 clusters" in layout["note"]


def test_corrected_clusters_have_no_score_and_keep_their_dots(cells, tmp_path):
    before = schilda.results(cells)
    result = schilda.correct(before, {"B": "plasma cell", "T": "Unknown"})
    assert set(plot_layout(before, "dots", "B")["table"].gene) & set(
        plot_layout(result, "dots", "B")["table"].gene
    )
    label = plot_layout(result, "candidates", "B")["table"].iloc[0]
    assert (label.text, np.isnan(label.probability)) == ("plasma cell (corrected)", True)
    page = page_of(result, tmp_path)
    assert "2 corrected" in page
    assert "The user then set the label of 2 clusters." in page
    assert "plasma cell · B*" in drawn_text(page)
    assert not re.search(r"\b(nan|None)\b", re.sub(r'base64,[^"]+', "", page))


def test_a_confirmed_cluster_is_not_shown_as_corrected(tmp_path):
    before = schilda.annotate(BLOOD)
    result = schilda.correct(before, {"B": before.row("B")["cl_id"]})
    assert plot_layout(result, "candidates")["table"].equals(plot_layout(before, "candidates")["table"])
    page = page_of(result, tmp_path)
    assert "1 confirmed" in page
    assert "The user confirmed the label of 1 cluster." in page


def test_a_cluster_that_was_unknown_takes_its_place_in_the_tree(tmp_path):
    result = schilda.correct(schilda.annotate(BLOOD | {"x": ["RPL3"]}), {"x": "T cell > mine"})
    tree = plot_layout(result, "ontology")["table"].set_index("cell_type")
    assert tree.parent_y["mine"] == tree.y["T cell"]
    assert "1 corrected" in page_of(result, tmp_path)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: schilda.write_report(x, "report.pdf"), "must end in"),
        (lambda x: schilda.write_report(x, "none/report.html"), "folder does not exist"),
        (lambda x: schilda.write_report(x, "report.html", embedding="X_tsne"), "no embedding.*X_umap"),
        (lambda x: schilda.write_report(x, "report.html", key="fine"), "no result under"),
        (lambda x: schilda.write_report("markers.csv", "report.html"), "holds no evidence"),
        (lambda x: schilda.write_report("none.json", "report.html"), "no file none.json"),
        (lambda x: schilda.plot_dots(x, clusters=[7]), "no cluster '7'"),
    ],
)
def test_mistakes_are_named_and_nothing_is_written(cells, call, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(schilda.InputError, match=message):
        call(cells)
    assert not list(tmp_path.iterdir())


def test_both_commands_write_the_same_page(cells, tmp_path):
    cells.copy().write_h5ad(tmp_path / "cells.h5ad")
    for line in ("annotate cells.h5ad --groupby cluster --report a.html", "report cells.h5ad -o b.html"):
        subprocess.run([sys.executable, "-m", "schilda", *line.split()], cwd=tmp_path, check=True)
    assert (tmp_path / "a.html").read_bytes() == (tmp_path / "b.html").read_bytes()
    assert b"Embedding" in (tmp_path / "a.html").read_bytes()


def test_a_stored_result_needs_no_graph(tmp_path):
    version = json.loads((FORMATS / "result-1.json").read_text())["provenance"]["graph"]["version"]
    assert f"(version {version})" in page_of(FORMATS / "result-1.json", tmp_path)
