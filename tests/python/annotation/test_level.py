"""Labels at the level asked for."""

import pytest

import schilda
from schilda.graph.store import BUNDLED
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
