import base64
import html
import json
import re
import subprocess
import sys
import zlib

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.colors import to_hex

import schilda
from schilda.api.report import plot_layout
from schilda.report.labels import MOST_DRAWN, shortened_apart
from schilda.result.dots import read_levels
from tests.python.support.report_samples import HOSTILE, NAMES, demo_cells, hostile_result, page_data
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


def unpacked(text, kind="<u2"):
    return np.frombuffer(base64.b64decode(text), kind)


def test_the_embedding_is_the_umap_unless_another_is_named(cells, tmp_path):
    for options, name in (({}, "X_umap"), ({"embedding": "X_pca"}, "X_pca")):
        embedding = page_data(page_of(cells, tmp_path, **options))["embedding"]
        assert (embedding["name"], embedding["n_cells"]) == (name, 58)
    assert page_data(page_of(schilda.results(cells), tmp_path))["embedding"] is None


def test_each_drawn_cell_has_its_own_cluster_sample_and_gene_levels(tmp_path):
    cells = blood_cells()
    cells.obs["donor"] = np.resize(list("ab"), 60)
    cells.obsm["X_umap"] = np.column_stack([np.arange(60.0), np.zeros(60)])
    result = schilda.annotate(cells, groupby="cluster", sample="donor")
    embedding = page_data(page_of(cells, tmp_path))["embedding"]
    drawn = cells[np.rint(unpacked(embedding["x"]) / 65535 * 59).astype(int)]
    assert result.table.cluster[unpacked(embedding["cluster"])].tolist() == drawn.obs.cluster.tolist()
    assert np.take(embedding["samples"], unpacked(embedding["sample"])).tolist() == drawn.obs.donor.tolist()
    logs = np.log1p(drawn.to_df().div(drawn.to_df().sum(axis=1), axis=0) * 10_000)
    assert len(embedding["genes"]) > 12
    for gene in embedding["genes"]:
        steps = np.frombuffer(zlib.decompress(base64.b64decode(gene["levels"])), np.uint8)
        assert ((steps > 0) == (logs[gene["gene"]] > 0)).all()
        np.testing.assert_allclose(steps / 15 * gene["highest"], logs[gene["gene"]], atol=0.75)


def test_a_sample_of_many_cells_keeps_a_rare_cluster(tmp_path, monkeypatch):
    monkeypatch.setattr("schilda.report.embedding.MOST_CELLS", 150)
    cells = blood_cells(size=400)[:805].copy()
    cells.obsm["X_umap"] = np.random.default_rng(0).normal(size=(805, 2))
    result = schilda.annotate(cells, groupby="cluster")
    drawn = result.table.cluster[unpacked(page_data(page_of(cells, tmp_path))["embedding"]["cluster"])]
    assert (len(drawn), (drawn == "monocyte").sum()) == (150, 5)


def test_without_expression_the_embedding_is_still_drawn(cells, tmp_path, caplog):
    scaled = cells.copy()
    scaled.X = scaled.X.toarray() - 1
    assert page_data(page_of(scaled, tmp_path))["embedding"]["genes"] == []
    assert "cannot be coloured by gene" in caplog.text
    assert plot_layout(scaled, "dots")["table"].gene.nunique() > 9


@pytest.mark.parametrize("logged", [False, True])
def test_given_genes_are_read_from_the_cells(logged, caplog):
    cells = blood_cells()
    normalised = cells.to_df().div(cells.to_df().sum(axis=1), axis=0) * 10_000
    cells.X = np.log1p(normalised.to_numpy()) if logged else cells.X
    result = schilda.annotate(cells, groupby="cluster")
    unheld = [gene for gene in cells.var_names if gene not in read_levels(result, "mean")]
    genes = [unheld[-1], "MS4A1", unheld[0]]
    table = plot_layout(cells, "dots", genes=[*genes, "NOGENE"])["table"]
    assert table.gene.cat.categories.tolist() == genes
    assert "no gene 'NOGENE'" in caplog.text
    grouped = plot_layout(cells, "dots", result.table.label, genes={"a": genes[:2], "b": genes[2]})
    pd.testing.assert_frame_equal(grouped["table"], table)
    for measure, values in {"detected": normalised > 0, "mean": normalised}.items():
        means = values.groupby(cells.obs.cluster.astype(str)).mean()
        expected = [means.loc[row.cluster, row.gene] for row in table.itertuples()]
        np.testing.assert_allclose(table[measure], expected, atol=0.0051, rtol=1e-4)
    with pytest.raises(schilda.InputError, match="Give the annotated cells"):
        schilda.plot_dots(result, genes=unheld[0])


def test_canonical_markers_are_drawn_in_bold_and_need_no_cells():
    axes = schilda.plot_dots(schilda.results(demo_cells())).axes[0]
    bold = {text.get_text() for text in axes.get_xticklabels() if text.get_fontweight() == "bold"}
    assert {"INS", "GCG", "SST", "PPY", "PECAM1", "CD68"} <= bold
    assert len(bold) < len(axes.get_xticklabels())


def test_the_composition_is_each_samples_share_of_cells(tmp_path):
    cells = demo_cells(sample="donor")
    shares = pd.crosstab(cells.obs.hilda_label, cells.obs.donor, normalize="columns")
    axes = schilda.plot_composition(cells).axes[0]
    labels = [text.get_text() for text in axes.get_legend().get_texts()]
    heights = [[bar.get_height() for bar in bars] for bars in axes.containers]
    np.testing.assert_allclose(heights, shares.loc[labels, ["a", "b"]])
    assert [to_hex(bars[0].get_facecolor()) for bars in axes.containers] == list(
        cells.uns["hilda_label_colors"]
    )
    counts = pd.crosstab(cells.obs.donor, cells.obs.cluster).loc[:, schilda.results(cells).table.cluster]
    assert [
        each["cells"] for each in page_data(page_of(cells, tmp_path))["composition"]
    ] == counts.to_numpy().tolist()


def test_dots_show_detection(cells):
    axes = schilda.plot_dots(cells).axes[0]
    genes = [label.get_text() for label in axes.get_xticklabels()]
    clusters = [label.get_text().split(" · ")[-1] for label in axes.get_yticklabels()]
    shares = (cells.to_df() > 0).groupby(cells.obs.cluster.astype(object)).mean()
    expected = [shares.loc[clusters[int(y)], genes[int(x)]] for x, y in axes.collections[0].get_offsets()]
    sizes = axes.collections[0].get_sizes()
    np.testing.assert_allclose(sizes / sizes.max(), expected, atol=0.0051)


def test_marker_lists_give_ranks_and_say_so():
    layout = plot_layout(schilda.annotate(BLOOD), "dots")
    table = layout["table"]
    assert len(table) == 15
    assert table["rank"].tolist() == [BLOOD[row.cluster].index(row.gene) + 1 for row in table.itertuples()]
    assert "rank" in layout["note"]


def test_the_row_the_card_and_the_plot_agree(tmp_path):
    result = schilda.results(demo_cells())
    page, plotted = (
        page_of(result, tmp_path),
        plot_layout(result, "candidates")["table"].set_index(["cluster", "place"]),
    )
    assert result.table.runner_up.notna().sum() > 1
    for row in result.table.itertuples():
        card = re.search(f'<article id="cluster-{row.cluster}".*?</article>', page, re.S)[0]
        line = re.search(f'<tr id="row-{row.cluster}".*?</tr>', page, re.S)[0]
        (shown,) = {re.search(r'class="bar".*?></span>([\d.]+)', part)[1] for part in (card, line)}
        assert 0 <= round(row.confidence - float(shown), 3) < 0.01
        assert plotted.text[row.cluster, "Label"].startswith(shown)
        assert plotted.probability[row.cluster, "Label"] == row.confidence
        if row.runner_up:
            score = (
                plotted.text[row.cluster, "Runner-up"].replace("\n", " ").removesuffix(row.runner_up).strip()
            )
            assert float(score) > 0
            assert row.runner_up in line
            assert re.search(
                f'Runner-up</a></dt>\\s*<dd>[^/]*{row.runner_up} <span class="note">{score}<', card
            )


def test_a_confidence_short_of_the_threshold_is_not_shown_as_the_threshold(tmp_path):
    stored = schilda.annotate(BLOOD).to_dict()
    stored["table"][0] |= {"confidence": 0.829, "status": "uncertain"}
    result = schilda.Result.from_dict(stored)
    assert "</span>0.82<" in page_of(result, tmp_path)
    assert all(
        "0.82" in str(text) and "0.83" not in str(text) for text in (result, result.explain("T").headline())
    )


@pytest.mark.parametrize(
    ("failures", "sentence"),
    [
        (3, "every request to it failed"),
        (1, "label of 2 clusters. The requests for 1 cluster failed"),
        (0, "label of 3 clusters."),
    ],
)
def test_the_methods_say_what_became_of_the_models_requests(failures, sentence, tmp_path):
    stored = schilda.annotate(BLOOD).to_dict()
    stored["provenance"]["llm"] = {"model": "a model"}
    for place, row in enumerate(stored["table"]):
        row |= {"status": "failed"} if place < failures else {"decided_by": "a model"}
    reviewed = schilda.correct(schilda.Result.from_dict(stored), {"T": "mast cell"})
    assert sentence in page_of(reviewed, tmp_path)


def test_the_methods_cite_their_sources_and_name_no_slot(cells, tmp_path):
    page = page_of(cells, tmp_path)
    paragraph = re.search('<p id="paragraph">(.*?)</p>', page)[1]
    assert all(text in paragraph for text in ("rank-sum test", "(Li et al., 2026)", "(release 20"))
    assert " X" not in paragraph
    assert "doi:10.1371/journal.pcbi.1014291" in page


def test_every_status_and_heading_of_the_evidence_is_defined(tmp_path):
    page = page_of(demo_cells(), tmp_path)
    cards = "".join(re.findall("<article.*?</article>", page, re.S))
    used = {*re.findall(r"<dt>(?:<a .*?>)?([^<]+)", cards), *re.findall(r'class="status (\w+)"', cards)}
    assert {"Supporting", "In general", "Unexplained", "confident"} <= used
    assert used - set(re.findall('id="term-(.*?)"', page)) <= {"Cell type", "Reason", "Markers"}


def test_the_title_names_the_data_set(cells, tmp_path):
    def title(x, name="report.html", **options):
        schilda.write_report(x, tmp_path / name, **options)
        return re.search("<title>(.*): cell types", (tmp_path / name).read_text(encoding="utf-8"))[1]

    named = cells.copy()
    named.write_h5ad(tmp_path / "donor7.h5ad")
    named.uns["title"] = "An atlas"
    found = [
        title(cells),
        title(cells, "day3.html"),
        title(tmp_path / "donor7.h5ad"),
        title(named),
        title(named, title="Mine"),
    ]
    assert found == ["Human cells", "day3", "donor7", "An atlas", "Mine"]


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.lists(st.text("ab \x01.", max_size=4), unique=True, min_size=1, max_size=6), st.integers(0, 40))
def test_names_stay_distinct_when_shortened(middles, length):
    names = shortened_apart(["x" * length + middle + "y" * length for middle in middles], 20)
    assert len(set(names)) == len(middles)
    assert max(map(len, names)) <= len(" [1]") + 20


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
    assert (page.count("<script"), page.count("</script"), page.count("<img src=x"), page.count("<b>$")) == (
        2,
        2,
        0,
        0,
    )
    assert all(text in html.unescape(page) for text in (HOSTILE, *NAMES))
    assert [each["name"] for each in page_data(page)["clusters"]] == [*NAMES, "10"]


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
    assert "MS4A1" not in {each["gene"] for each in result.evidence["B"]["canonical"]} > set()
    page = page_of(result, tmp_path)
    assert "2 corrected" in page
    assert "the label was corrected for 2 clusters." in page
    assert "plasma cell · B*" in plot_layout(result, "ontology")["table"].text.tolist()
    assert not re.search(r"\b(nan|None)\b", page.partition("<script")[0])


def test_a_confirmed_cluster_is_not_shown_as_corrected(tmp_path):
    before = schilda.annotate(BLOOD)
    result = schilda.correct(before, {"B": before.row("B")["cl_id"]})
    assert plot_layout(result, "candidates")["table"].equals(plot_layout(before, "candidates")["table"])
    page = page_of(result, tmp_path)
    assert "1 confirmed" in page
    assert "the label was confirmed for 1 cluster." in page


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
        (lambda x: schilda.write_report({"T": ["CD3D"]}, "report.html"), "holds no evidence"),
        (lambda x: schilda.write_report(x, "report.html", title=3), "title is 3"),
        (lambda x: schilda.plot_composition(x), "no samples"),
        (lambda x: schilda.plot_dots(x, genes=[]), "1 to 500 genes"),
        (lambda x: schilda.plot_dots(x, genes="NOGENE"), "no gene 'NOGENE'"),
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
    assert b"<canvas" in (tmp_path / "a.html").read_bytes()


def test_cells_of_the_first_format_gain_canonical_markers_and_take_genes(tmp_path):
    path = FORMATS / "annotated-1.h5ad"
    table = plot_layout(path, "dots")["table"]
    assert {"MS4A1", "CD14"} <= set(table.gene[table.canonical])
    assert plot_layout(path, "dots", genes="CD28")["table"].set_index("cluster").detected.idxmax() == "T"
    assert 'id="cluster-B"' in page_of(path, tmp_path)


def test_a_result_of_the_first_format_is_reported_and_plotted(tmp_path):
    for plot in PLOTS:
        assert plot(FORMATS / "result-1.json")._repr_png_().startswith(b"\x89PNG")
    version = json.loads((FORMATS / "result-1.json").read_text())["provenance"]["graph"]["version"]
    assert f"(version {version})" in page_of(FORMATS / "result-1.json", tmp_path)
