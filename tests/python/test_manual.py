"""The manual: its examples run, its links lead somewhere, and its reference is current."""

import re
import shutil
import socket
from dataclasses import replace

import anndata
import pytest

from benchmarks.speed.model_server import model_server
from docs import reference
from schilda.io.knowledge import neurocellkg
from schilda.llm.providers import PROVIDERS
from tests.python.support.manual_pages import PAGES, ROOT, examples, run_page
from tests.python.support.manual_samples import PAPERS, starting_names, write_samples
from tests.python.support.pubmed_server import PubMedServer

TUTORIAL = ROOT / "docs" / "tutorial.md"


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    write_samples(folder)
    return folder


@pytest.fixture
def scratch(samples, tmp_path, monkeypatch):
    """A copy of the samples, with stand-ins for Ollama, PubMed and GitHub, and no way to anything else."""
    monkeypatch.chdir(shutil.copytree(samples, tmp_path / "scratch"))
    monkeypatch.setattr(neurocellkg, "HOST", samples.as_uri())
    with model_server(delay=0) as model, PubMedServer(PAPERS, monkeypatch) as pubmed:
        monkeypatch.setitem(PROVIDERS, "ollama", replace(PROVIDERS["ollama"], base_url=model.url))
        connect = socket.socket.connect

        def connect_to_stand_in(self, address):
            assert address in (model.server_address, pubmed.server_address)
            connect(self, address)

        monkeypatch.setattr(socket.socket, "connect", connect_to_stand_in)
        yield


def named(page):
    return page.name


WITH_EXAMPLES = [page for page in PAGES if {"python", "sh"} & {each.language for each in examples(page)}]


@pytest.mark.parametrize("page", [page for page in WITH_EXAMPLES if page != TUTORIAL], ids=named)
def test_examples_run(page, scratch):
    run_page(page, starting_names())


def test_the_tutorial_needs_no_samples_and_gives_what_it_says(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_page(TUTORIAL, names := {})
    cells, query = names["adata"].obs, names["query"].obs
    assert set(cells.fine_cell_type[cells.cluster == "1"]) == {
        "pancreatic ductal cell",
        "pancreatic acinar cell",
    }
    assert (query.predicted_cell_type.astype(str) == query.fine_cell_type.astype(str)).mean() > 0.8
    assert (query.mine_lineage.astype(str) == query.fine_lineage.astype(str)).mean() > 0.7
    assert anndata.read_h5ad("fine.h5ad").obs.fine_cluster.tolist() == cells.fine_cluster.tolist()
    made = {path.name for path in tmp_path.iterdir()}
    assert {"report.html", "my-graph", "mafa.png", "fine.html", "carried.h5ad"} <= made


@pytest.mark.parametrize(
    ("block", "complaint"),
    [
        ("```sh\nschilda explain absent.json 0\n```", "absent.json"),
        ("<!-- not run: a test -->\n```sh\nschilda graph info --colour\n```", "--colour"),
        ("<!-- not run: a test -->\n```python\nschilda.annotate(x, organ='lung')\n```", "organ"),
        ("```sh\npython benchmarks/absent.py\n```", "absent.py"),
        ('```sh\npip install "schilda[dask]"\n```', "dask"),
    ],
)
def test_a_wrong_example_is_caught(block, complaint, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (page := tmp_path / "page.md").write_text(block + "\n")
    with pytest.raises(Exception, match=complaint):
        run_page(page, {})


def test_every_block_is_in_a_known_language():
    assert {each.language for page in PAGES for each in examples(page)} == {
        *("python", "sh", "r"),
        *("cypher", "json", "text"),
    }


@pytest.mark.parametrize("page", PAGES, ids=named)
def test_links_lead_to_pages_and_headings(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


def test_the_readme_leads_to_every_page():
    linked = re.findall(r"\]\(docs/([^)#]+\.md)", (ROOT / "README.md").read_text(encoding="utf-8"))
    assert set(linked) == {page.name for page in (ROOT / "docs").glob("*.md")}


def test_the_reference_is_current():
    for path, text in reference.pages().items():
        assert path.read_text(encoding="utf-8") == text, "Run: make reference"


def test_the_reference_has_every_r_export():
    exports = re.findall(r"export\((.*)\)", (ROOT / "NAMESPACE").read_text(encoding="utf-8"))
    page = (ROOT / "docs" / "reference-r.md").read_text(encoding="utf-8")
    assert set(re.findall(r"(?m)^(\w+)\(", page)) == set(exports)
