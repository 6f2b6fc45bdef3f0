"""The report in a real browser. It needs `chromium` on the PATH."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

import schilda
from tests.python.support.report_samples import HOSTILE, NAMES, hostile_result

# Playwright's own 30 s can pass on a busy machine.
PATIENCE_MS = 300_000


@pytest.fixture(scope="module")
def result():
    return hostile_result()


@pytest.fixture(scope="module")
def address(result, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "report.html"
    schilda.write_report(result, path)
    return path.as_uri()


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    assert chromium, "Install chromium."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, timeout=PATIENCE_MS)


@pytest.fixture
def page(browser, address):
    """Fails the test on any message in the console, dialog or request."""
    page, events, requests = browser.new_page(offline=True), [], []
    page.set_default_timeout(PATIENCE_MS)
    for event in ("console", "pageerror"):
        page.on(event, lambda happened: events.append(str(happened)))
    page.on("dialog", lambda dialog: (events.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(address)
    yield page
    page.close()
    assert events == []
    assert [url for url in requests if not url.startswith("data:")] == [address]


def shown(page):
    names = page.locator("tbody tr:visible th").all_text_contents()
    cards = page.locator("article:visible h3").all_text_contents()
    assert all(card.startswith(f"Cluster {name}:") for name, card in zip(names, cards, strict=True))
    return names


def test_sorting(page, result):
    confidence = result.table.set_index("cluster").confidence
    first = shown(page)
    assert first[0] == "10"
    for is_falling in (False, True):
        page.get_by_role("button", name="Confidence").click()
        assert confidence[shown(page)].tolist() == sorted(confidence, reverse=is_falling)
    page.get_by_role("button", name="Status").press("Enter")
    assert shown(page) == first


def test_filtering(page):
    page.get_by_label("Find").fill("Mast")
    assert shown(page) == [NAMES[4]]
    page.get_by_label("Status").select_option("unknown")
    assert shown(page) == []
    page.get_by_label("Find").fill("")
    assert shown(page) == ["10"]
    assert page.get_by_role("status").text_content() == "Showing 1 of 7 clusters."


def test_a_name_leads_to_its_evidence_and_all_is_text(page):
    page.get_by_role("link", name="<script>", exact=True).click()
    assert page.locator(":target dt:text-is('Reasoning') + dd").text_content() == HOSTILE
    assert page.evaluate("document.scripts.length") == 1
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 3


def test_print_has_no_controls_and_fits_the_paper(page):
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 688, "height": 1000})
    assert page.locator("#controls").is_hidden()
    assert page.evaluate("document.documentElement.scrollWidth") <= 688
