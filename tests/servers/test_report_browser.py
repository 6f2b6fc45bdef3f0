"""The report in Chromium and Firefox, and the file that it saves in Python and R."""

import base64
import copy
import io
import math
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pypdf import PdfReader
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.print_page_options import PrintOptions

import schilda
from tests.python.support import browsers
from tests.python.support.report_samples import HOSTILE, NAMES, demo_cells, hostile_result
from tests.python.support.textbook import MARKERS, blood_cells

ROOT = Path(__file__).parents[2]
PHONE = (390, 800)
SHOWN = "#clusters tbody th"
LONG_NAMES = [
    f"Donor 1, treated with interferon, part {n} of the left lobe, second library" for n in range(13)
]
APPLY_IN_R = """
library(scHilda)
pancreas <- readRDS(system.file("extdata", "pancreas.rds", package = "scHilda"))
object <- SeuratObject::CreateSeuratObject(pancreas$counts, meta.data = pancreas$cells)
object <- annotate_hilda(object, group.by = "cluster", tissue = "pancreas")
{line}
write.csv(hilda_results(object), "from-r.csv", row.names = FALSE, na = "", fileEncoding = "UTF-8")
"""
# Whatever has text of its own, with the size that it has on the screen.
SMALLEST_TEXT = """Math.min(...[...document.body.querySelectorAll('*')]
    .filter(node => node.checkVisibility() && [...node.childNodes].some(part => part.data?.trim()))
    .map(node => parseFloat(getComputedStyle(node).fontSize)))"""
# The embedding's opacity at each of some places.
OPACITY = """(() => {
    const canvas = document.getElementById('cells'), side = canvas.width;
    const copy = new OffscreenCanvas(side, side).getContext('2d');
    copy.drawImage(canvas, 0, 0);
    const { data } = copy.getImageData(0, 0, side, side);
    return arguments[0].map(([x, y]) => data[4 * (Math.round(y * side) * side + Math.round(x * side)) + 3]);
})()"""


@pytest.fixture(scope="module")
def cells():
    return demo_cells(sample="donor")


@pytest.fixture(scope="module")
def crescents():
    """13 clusters in arcs around one point, so that each one's middle is empty."""
    cells = blood_cells(size=520)
    cells.obs["cluster"] = np.repeat(LONG_NAMES, 120)
    part, turn = np.repeat(np.arange(13), 120), np.tile(np.linspace(0, 5, 120), 13)
    cells.obsm["X_umap"] = np.column_stack([3 * (part % 4) + np.cos(turn), 3 * (part // 4) + np.sin(turn)])
    schilda.annotate(cells, groupby="cluster")
    return cells


@pytest.fixture(scope="module")
def reports(cells, crescents, tmp_path_factory):
    folder = tmp_path_factory.mktemp("reports")
    lists = {str(number): [*MARKERS.values()][number % len(MARKERS)] for number in range(84)}
    drawn = {
        "demo": cells,
        "crescents": crescents,
        "hostile": hostile_result(),
        "many": schilda.annotate(lists),
    }
    for name, x in drawn.items():
        schilda.write_report(x, folder / f"{name}.html", title=HOSTILE if name == "hostile" else None)
    return {name: folder / f"{name}.html" for name in drawn}


@pytest.fixture(scope="module")
def r_library(tmp_path_factory):
    library = tmp_path_factory.mktemp("library")
    subprocess.run(
        ["R", "CMD", "INSTALL", "--no-docs", "--no-test-load", "--no-byte-compile", "-l", library, ROOT],
        check=True,
    )
    return library


@pytest.fixture(scope="module", params=[browsers.chromium, browsers.firefox])
def tab(request, tmp_path_factory):
    downloads = tmp_path_factory.mktemp("downloads")
    with request.param(downloads) as driver:
        yield browsers.Page(driver, downloads)


@pytest.fixture
def page(tab):
    """Fails the test on any error, message in the console or request."""
    yield tab
    assert tab.run("performance.getEntriesByType('resource').map(entry => entry.name)") == []
    tab.run("[localStorage.clear(), sessionStorage.clear()]")
    faults = tab.faults[:]
    tab.faults.clear()
    assert faults == []


def shown(page):
    names = page.texts(SHOWN)
    cards = page.texts("article h3")
    assert all(card.startswith(f"Cluster {name}:") for name, card in zip(names, cards, strict=True))
    return names


def review(page):
    page.click("#row-0 .accept")
    page.click("#cluster-1 .accept")
    page.type("#cluster-2 .search", "delta pancr", Keys.ENTER)
    page.type("#cluster-3 .own", '=Tip, "µ" cell')
    page.choose("#cluster-3 select", "endothelial cell")
    page.click("#cluster-3 .use-own")
    page.click('#cluster-4 [data-term="Doublet"]')
    page.type("#cluster-4 textarea", "=PPY with GCG,\nsee µ plate")
    page.click('#cluster-6 [data-term="Low quality"]')
    page.click("#cluster-7 .accept")
    page.click("#cluster-7 .undo")
    page.type("#cluster-7 textarea", "Ask Ana")
    page.click("#cluster-8 .rival button")
    return page.run("document.querySelector('#cluster-8 .rival button').dataset.term")


def test_a_review_outlives_a_reload_and_is_applied_in_python_and_r(
    page, reports, cells, r_library, tmp_path, monkeypatch
):
    page.open(reports["demo"])
    rival = review(page)
    page.driver.refresh()
    assert page.texts("#progress") == ["7 of 9 reviewed"]
    page.download("#top .save", "demo-corrections.csv", tmp_path)
    in_python, in_r, _ = page.texts("#corrections code")
    monkeypatch.chdir(tmp_path)

    adata, before = cells.copy(), schilda.results(cells).table.set_index("cluster")
    table = eval(in_python, {"schilda": schilda, "adata": adata}).table.set_index("cluster")
    expected = before.cell_type.to_dict() | {"2": "pancreatic D cell", "3": '=Tip, "µ" cell', "8": rival}
    typed = ["0", "1", "2", "3", "5", "7", "8"]
    assert table.cell_type[typed].tolist() == [expected[cluster] for cluster in typed]
    assert table.short_name[["4", "6"]].tolist() == ["Doublet", "Low quality"]
    assert set(table.index[table.decided_by != "user"]) == {"5", "7"}
    assert table.confidence[["0", "1"]].equals(before.confidence[["0", "1"]])
    assert table.note.dropna().to_dict() == {"4": "=PPY with GCG,\nsee µ plate", "7": "Ask Ana"}
    assert set(adata.obs.hilda_cell_type[adata.obs.cluster == "8"]) == {rival}

    Path("apply.R").write_text(APPLY_IN_R.format(line=in_r))
    libraries = os.pathsep.join([str(r_library), os.environ.get("R_LIBS", "")])
    environment = os.environ | {"R_LIBS": libraries, "RETICULATE_PYTHON": sys.executable, "LC_ALL": "C.UTF-8"}
    subprocess.run(["Rscript", "apply.R"], check=True, env=environment)
    columns = ["cell_type", "cl_id", "status", "decided_by", "note"]
    from_r = pd.read_csv("from-r.csv", dtype=str, keep_default_na=False).set_index("cluster")
    assert from_r[columns].to_dict() == table[columns].fillna("").to_dict()


def test_any_name_is_text_and_comes_back_from_the_file(page, reports, tmp_path):
    page.open(reports["hostile"])
    assert page.run("[document.scripts.length, document.images.length, document.title]") == [
        2,
        0,
        f"{HOSTILE}: cell types",
    ]
    page.click('#clusters a[href="#cluster-%3Cscript%3E"]')
    assert HOSTILE in page.texts(":target dd")
    page.click("#accept-shown")
    page.wait(lambda: page.texts("#progress") == ["7 of 7 reviewed"])
    (name,) = page.texts("#corrections code")[0].split('"')[1::2]
    table = schilda.correct(hostile_result(), page.download("#top .save", name, tmp_path)).table
    assert table.cluster[table.decided_by == "user"].tolist() == [*NAMES, "10"]


def test_find_takes_a_cluster_a_gene_or_words(page, reports, cells):
    page.open(reports["demo"])
    gene = schilda.results(cells).evidence["3"]["supporting"][-1]["gene"]
    for query, clusters in {
        "8": ["8"],
        gene.lower(): ["3"],
        "cell endoth": ["3"],
        "CL:0000169": ["0"],
        "33": [],
    }.items():
        page.type("#find", query)
        assert shown(page) == clusters, query


def test_sorting(page, reports, cells):
    page.open(reports["demo"])
    confidence, first = schilda.results(cells).table.set_index("cluster").confidence, shown(page)
    for is_falling in (False, True):
        page.click("thead th:nth-child(4) button")
        assert confidence[shown(page)].tolist() == sorted(confidence, reverse=is_falling)
    page.one("thead th:nth-child(3) button").send_keys(Keys.ENTER)
    assert shown(page) == first


def test_the_filter_and_the_rows_agree_after_going_back(page, reports):
    page.open(reports["many"])
    page.type("#find", "mast")
    clusters = [str(number) for number in range(4, 84, len(MARKERS))]
    assert shown(page) == clusters
    page.driver.get(reports["demo"].as_uri())
    page.driver.back()
    page.wait(lambda: page.texts("#shown") == ["Showing 8 of 84 clusters."])
    assert (page.one("#find").get_property("value"), shown(page)) == ("mast", clusters)


def test_a_link_opens_its_cluster_past_any_filter_and_leads_back(page, reports):
    page.open(reports["demo"])
    page.type("#find", "3")
    page.open(reports["demo"], "#cluster-8")
    page.wait(lambda: page.texts("article.chosen h3"))
    assert page.texts("article.chosen h3")[0].startswith("Cluster 8:")
    top = "document.querySelector(arguments[0]).getBoundingClientRect().top"
    assert 0 < page.run(top, "#cluster-8") < 100
    page.click("#cluster-8 .links a")
    page.wait(lambda: 40 < page.run(top, "#row-8") < browsers.LAPTOP[1])


def test_the_table_is_copied_and_downloaded_with_a_line_and_an_id_for_each_row(
    page, reports, cells, tmp_path
):
    page.open(reports["demo"])
    table = schilda.results(cells).table.set_index("cluster").loc[shown(page)]
    page.run("getSelection().selectAllChildren(document.querySelector('#clusters tbody'))")
    selected = page.run("getSelection().toString()").strip().splitlines()
    assert all(cl_id in line for cl_id, line in zip(table.cl_id, selected, strict=True))
    ActionChains(page.driver).key_down(Keys.CONTROL).send_keys("c").key_up(Keys.CONTROL).perform()
    page.type("#cluster-0 textarea", Keys.CONTROL, "v")
    pasted = io.StringIO(page.one("#cluster-0 textarea").get_property("value"))
    file = page.download("#download", "demo-labels.csv", tmp_path)
    for saved in (pd.read_csv(pasted, sep="\t", dtype=str), pd.read_csv(file, dtype=str)):
        assert (saved.cluster.tolist(), saved.cl_id.tolist()) == (table.index.tolist(), table.cl_id.tolist())


def on_canvas(cells, page):
    """Each cell's place on the embedding, from 0 to 1 and from the top, with the page's margin of 14 px."""
    points, size = (
        next(iter(cells.obsm.values())) * [1, -1],
        page.run("document.getElementById('frame').clientWidth"),
    )
    middle = (points.min(axis=0) + points.max(axis=0)) / 2
    return 0.5 + (points - middle) / np.ptp(points, axis=0).max() * (size - 28) / size


def opacity(page, places):
    return np.array(page.run(OPACITY, places.tolist()))


def test_pointing_at_a_cluster_lights_its_cells_and_a_gene_colours_those_that_have_it(page, reports, cells):
    page.open(reports["demo"])
    places = on_canvas(cells, page)

    def check(expected):
        page.wait(lambda: np.mean((opacity(page, places) == 255) == expected) > 0.95)
        assert (opacity(page, places)[expected] == 255).all()

    for cluster in "03":
        ActionChains(page.driver, 0).move_to_element(page.one(f"#row-{cluster} .status")).perform()
        check((cells.obs.cluster == cluster).to_numpy())
    page.click('#cluster-3 [data-gene="PLVAP"]')
    check(cells[:, "PLVAP"].X.toarray().ravel() > 0)
    page.choose("#colouring", "sample")
    page.wait(lambda: page.texts("#legend > span") == ["a", "b"])
    page.choose("#colouring", "confidence")
    page.wait(lambda: page.texts("#legend > span")[0].startswith("Confidence"))


@pytest.mark.parametrize("size", [browsers.LAPTOP, PHONE])
def test_each_of_13_long_names_is_distinct_and_on_its_cells(page, reports, crescents, size):
    page.open(reports["crescents"], size=size)
    names = page.texts("#names span")
    boxes = page.run(
        "[...document.querySelectorAll('#names span')].map(name => [name.offsetLeft, name.offsetTop,"
        "name.offsetLeft + name.offsetWidth, name.offsetTop + name.offsetHeight]"
        ".map(x => x / name.offsetParent.clientWidth))"
    )
    lines = page.run(
        "[...document.querySelectorAll('#names line')].map(line => ['x1', 'y1', 'x2', 'y2']"
        ".map(end => line.getAttribute(end) / document.getElementById('frame').clientWidth))"
    )
    places = on_canvas(crescents, page)
    assert len(set(names)) == 13
    for number, cluster in enumerate(LONG_NAMES):
        (box,) = [box for name, box in zip(names, boxes, strict=True) if f"part {number} " in name]
        own = places[crescents.obs.cluster == cluster]
        is_on_them = ((own >= box[:2]) & (own <= box[2:])).all(axis=1).any()
        is_led_to_them = any(
            np.allclose(np.clip(line[:2], box[:2], box[2:]), line[:2], atol=0.01)
            and np.hypot(*(own - line[2:]).T).min() < 0.01
            for line in lines
        )
        assert is_on_them or (size == PHONE and is_led_to_them)
        assert sum(np.all(np.less(box[:2], other[2:]) & np.less(other[:2], box[2:])) for other in boxes) == 1


@pytest.mark.parametrize("name", ["demo", "crescents", "many"])
def test_a_phone_shows_legible_text_and_need_not_scroll_sideways(page, reports, name):
    page.open(reports[name], size=PHONE)
    assert page.run("document.documentElement.scrollWidth") <= PHONE[0]
    assert page.run(SMALLEST_TEXT) >= 11.5
    assert page.run("document.querySelectorAll('#dots circle').length") > 20


def test_84_clusters_print_legibly_on_a4(page, reports):
    page.open(reports["many"])
    options, sizes = PrintOptions(), []
    options.page_width, options.page_height, options.page_ranges = 21.0, 29.7, ["1-4"]

    def note(text, matrix, text_matrix, _, size):
        if text.strip():
            sizes.append(size * math.hypot(*matrix[:2]) * math.hypot(*text_matrix[:2]))

    pdf = PdfReader(io.BytesIO(base64.b64decode(page.driver.print_page(options))))
    text = " ".join(sheet.extract_text(visitor_text=note) for sheet in pdf.pages)
    assert min(sizes) >= 7.5
    assert "Marker rank" in text
    assert "Save corrections" not in text


def test_states_copy_number_and_composition_are_shown(page, cells, tmp_path):
    stored = copy.deepcopy(schilda.results(cells).to_dict())
    stored["table"][0]["state"] = "cycling; possibly malignant"
    for cluster, facts in stored["evidence"].items():
        ratio = 0.7 * (cluster == "0")
        facts["copy_number"] = {"probability": ratio, "gains": ["8q"] * bool(ratio), "losses": []}
        facts["copy_number"] |= {"is_reference": not ratio, "profile": {"1": [0, None], "8": [-ratio, ratio]}}
    schilda.write_report(schilda.Result.from_dict(stored), tmp_path / "report.html")
    page.open(tmp_path / "report.html")
    assert page.texts("#row-0 .state") == ["cycling", "possibly malignant"]
    strip = page.one('#profiles [data-cluster="0"] [data-chromosome="8"]')
    loss, gain = np.reshape(
        page.run("[...arguments[0].getContext('2d').getImageData(0, 0, 2, 1).data]", strip), (2, 4)
    )
    assert (loss[:3].argmax(), gain[:3].argmax(), loss[3], gain[3]) == (2, 0, 255, 255)
    widths = page.run(
        "[...document.querySelector('.stack').children]"
        ".map(part => [+part.dataset.cluster, part.getBoundingClientRect().width])"
    )
    rows, widths = np.transpose(widths)
    shares = cells.obs.cluster[cells.obs.donor == "a"].value_counts(normalize=True)
    np.testing.assert_allclose(
        widths / widths.sum(), shares[[stored["table"][int(row)]["cluster"] for row in rows]], atol=0.005
    )


def test_the_theme_follows_the_browser(page, reports):
    page.open(reports["demo"])
    is_dark = page.driver.name == "firefox"
    background = page.run("getComputedStyle(document.body).backgroundColor.match(/\\d+/g).map(Number)")
    assert (max(background) < 60) if is_dark else (min(background) > 240)
