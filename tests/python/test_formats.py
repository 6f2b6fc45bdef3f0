"""Files that earlier releases wrote. They are never written again: a new format gets new files."""

import asyncio
import json
import shutil

import anndata
import pytest

import schilda
from schilda.graph.neo4j.property_graph import EDGES, NODES
from schilda.io.literature import eutils
from schilda.llm.batch import Batch
from schilda.llm.request_bodies import Refused
from tests.python.support.textbook import BLOOD, FORMATS

LINEAGES = {"T": "T cell", "B": "B cell", "monocyte": "monocyte"}


def test_a_graph_of_format_1_labels_clusters():
    result = schilda.annotate(BLOOD, graph=FORMATS / "graph-1", tissue="blood")
    assert dict(zip(result.table.cluster, result.table.cell_type, strict=True)) == LINEAGES
    assert result.provenance["graph"]["name"] == "tiny"
    assert "CD3D" in str(result.explain("T"))


def test_a_graph_of_format_2_has_roles_positions_and_entrez_ids():
    graph = schilda.load_graph(FORMATS / "graph-2")
    assert list(schilda.annotate(BLOOD, graph=graph).table.cell_type) == list(LINEAGES.values())
    assert graph.roles == {"tiny": "types"}
    assert list(graph.positions.loc[graph.genes.resolve(["915"], "human")].chromosome) == ["11"]


@pytest.mark.parametrize(
    "read",
    [
        lambda: schilda.Result.from_dict(json.loads((FORMATS / "result-1.json").read_text())),
        lambda: schilda.results(FORMATS / "annotated-1.h5ad"),
        lambda: schilda.results(FORMATS / "result-2.json"),
        lambda: schilda.results(FORMATS / "annotated-2.h5ad"),
    ],
    ids=["json 1", "h5ad 1", "json 2", "h5ad 2"],
)
def test_a_stored_result_opens(read):
    result = read()
    assert dict(zip(result.table.cluster, result.table.lineage, strict=True)) == LINEAGES
    assert "MS4A1" in str(result.explain("B"))
    assert "CL:0000236" in result.summary()
    assert result.row("B")["label"] == "B cell"


def test_cells_of_format_1_can_be_labelled_again():
    cells = anndata.read_h5ad(FORMATS / "annotated-1.h5ad")
    schilda.annotate(cells, groupby="cluster", tissue="spleen")
    assert schilda.results(cells).provenance["tissues"] == ["spleen"]


def test_a_newer_result_is_refused(tmp_path):
    stored = json.loads((FORMATS / "result-1.json").read_text())
    (tmp_path / "result.json").write_text(json.dumps(stored | {"format_version": 99}))
    cells = anndata.read_h5ad(FORMATS / "annotated-1.h5ad")
    cells.uns["hilda"]["format_version"] = 99
    for newer in (tmp_path / "result.json", cells):
        with pytest.raises(schilda.InputError, match=r"format 99.*Upgrade"):
            schilda.results(newer)


def test_a_batch_job_of_format_1_goes_on(tmp_path):
    job = shutil.copytree(FORMATS / "batch-1", tmp_path / "job")
    journalled = next(job.glob("batch/*")).stem
    awaited = json.loads((job / "requests.jsonl").read_text())["custom_id"].removesuffix("-0")
    batch = Batch(
        schilda.LLM("tiny", requests=job / "requests.jsonl", replies=job / "replies.jsonl", cache=job)
    )
    for name, word in ((journalled, "WORD 0"), (awaited, "WORD 4")):
        assert word in asyncio.run(batch.send(name, {}, Refused(0))).content


def test_pubmeds_replies_of_format_1_are_read(tmp_path, monkeypatch):
    monkeypatch.setattr(eutils, "time", lambda: 1.8e9)
    monkeypatch.setattr(eutils, "urlopen", lambda *_, **__: pytest.fail("PubMed was asked again."))
    pubmed = eutils.PubMed(shutil.copytree(FORMATS / "pubmed-1", tmp_path / "cache"))
    papers = pubmed.fetch(pubmed.search("microglia[tiab]", 2)[1])
    assert [(paper.pmid, "Trem2" in paper.text) for paper in papers] == [("11", True), ("12", False)]


def test_an_edited_table_corrects_its_result():
    result = schilda.results(FORMATS / "result-1.json")
    corrected = schilda.correct(result, FORMATS / "corrections-1.csv", graph=FORMATS / "graph-1")
    assert (result.row("T")["cell_type"], corrected.row("T")["cell_type"]) == ("T cell", "B cell")


def test_a_review_sheet_applies_to_its_records():
    records = schilda.correct_relations(FORMATS / "records-1.csv", FORMATS / "review-1.csv")
    assert (list(records.factor_name), list(records.review)) == (["LPS"], ["confirmed"])


def test_tables_stay_where_a_neo4j_server_of_any_format_has_them():
    patterns = {table: f"(:{label})" for table, label in NODES.items()} | {
        table: f"({start.column}:{start.labels})-[:{kind}]->({end.column}:{end.labels})"
        for table, (kind, start, end) in EDGES.items()
    }
    for version in (1, 2):
        assert json.loads((FORMATS / f"neo4j-{version}.json").read_text()).items() <= patterns.items()
