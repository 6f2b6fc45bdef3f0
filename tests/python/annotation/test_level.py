"""Labels at the level asked for."""

from dataclasses import replace

import anndata
import numpy as np
import pytest

import schilda
from schilda.annotation.decide.choice import choose
from schilda.annotation.options import Options
from schilda.annotation.pipeline import score_clusters
from schilda.graph.store import BUNDLED
from schilda.io.inputs import as_cells
from tests.python.support.scripted_server import ScriptedServer, answering

LISTS = {
    "any T": ["CD3D", "CD3E", "CD3G", "CD2", "TRAC"],
    "regulatory": ["FOXP3", "IL2RA", "CTLA4", "IKZF2", "CD3D", "TNFRSF18"],
    "B": ["MS4A1", "CD79A", "CD79B", "CD19", "BANK1"],
    "nothing": ["RPL3", "RPS6"],
}
INPUTS = [(LISTS, {"tissue": "blood"}), (BUNDLED.parent / "pancreas.h5ad", {"groupby": "cluster"})]


@pytest.mark.parametrize(("x", "options"), INPUTS)
def test_levels_are_nested_and_finer_ones_are_less_sure(x, options):
    ontology = schilda.load_graph().cell_types
    broad, auto, fine = (
        schilda.annotate(x, level=level, **options).table for level in ("broad", "auto", "fine")
    )
    assert broad.cl_id.equals(auto.lineage_cl_id) and broad.confidence.equals(auto.lineage_confidence)
    moved = fine.cell_type != auto.cell_type
    assert moved.any() or x is not LISTS
    assert (fine.confidence[moved] < auto.confidence[moved]).all()
    for subtype, term in zip(fine.cl_id[moved], auto.cl_id[moved], strict=True):
        assert ontology.is_a(ontology.index[subtype], ontology.index[term])


def test_a_subtype_that_no_gene_shows_is_uncertain():
    auto, fine = (schilda.annotate(LISTS, tissue="blood", level=level) for level in ("auto", "fine"))
    assert auto.row("B")["status"] == "confident" and fine.row("B")["status"] == "uncertain"
    assert fine.row("nothing")["status"] == "unknown"


def test_a_models_label_is_brought_to_the_level():
    answer = {"name": "regulatory T cell", "cl_id": "CL:0000815", "genes": [], "reasoning": ""}
    answer |= {"lineage": "", "alternative": "", "second": "", "candidates": [answer.copy()]}
    with ScriptedServer(answering(lambda *_: answer)) as server:
        llm = schilda.LLM("scripted", base_url=server.url)
        table = schilda.annotate({"a": LISTS["regulatory"]}, llm=llm, level="broad").table
    assert table.cell_type.tolist() == ["T cell"]


def test_another_level_is_refused():
    with pytest.raises(schilda.InputError, match="Choose from 'broad'"):
        schilda.annotate(LISTS, level="coarse")


def test_a_term_below_two_rivals_is_no_compromise():
    cells = anndata.read_h5ad(BUNDLED.parent / "pancreas.h5ad")
    scores = score_clusters(as_cells(cells, groupby="cluster").markers(), schilda.load_graph(), Options())
    names = ["neural crest cell", "mesenchymal cell", "endocardial cushion cell"]
    terms = np.array([[scores.graph.cell_types.find(name) for name in names]])
    scores = replace(scores, shortlist=replace(scores.shortlist, terms=terms))
    assert choose(scores, np.array([[0.52, 0.47, 0.01]])).tolist() == [terms[0, 0]]
