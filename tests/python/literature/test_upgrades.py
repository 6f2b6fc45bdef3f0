from dataclasses import replace

import pandas as pd
import pyarrow.compute as pc
import pytest

from schilda import load_graph, regulators
from schilda.graph.knowledge import Graph
from schilda.graph.overlay import Overlay
from schilda.graph.store import Store
from schilda.literature import sources
from schilda.literature.records import add_regulations
from schilda.literature.upgrades import upgraded
from tests.python.support.release_samples import TINY, records

DROPPED = "CL:9999999"


@pytest.fixture
def old():
    """Records imported under an earlier release, which had few terms, and two that are now gone."""
    terms = load_graph().cell_types.terms
    successor = terms.filter(pc.list_value_length(pc.field("replaces")) > 0).to_pylist()[0]
    gone = pd.DataFrame({"id": [successor["replaces"][0], DROPPED], "name": ["merged cell", "dropped cell"]})
    tables = {
        "cell_types": gone.assign(definition="", synonyms=None, replaces=None),
        "is_a": pd.DataFrame({"child": gone.id, "parent": "CL:0000084"}),
    }
    tiny = Store.open(TINY)
    earlier = Graph(
        Overlay(replace(tiny, manifest=tiny.manifest | {"name": load_graph().name}), "old", {}, tables, "1")
    )
    acted_on = {"Amber": "T cell", "Basalt": "merged cell", "Chalk": "dropped cell"}
    rows = [("1", factor, "treatment", cell, "", "growth", "1") for factor, cell in acted_on.items()]
    add_regulations(earlier, records(rows), source="mine").save(sources.home_folder())
    return successor["id"]


def test_earlier_imports_answer_for_the_installed_terms(old):
    assert regulators("regulatory T cell").factor[0] == "Amber"
    assert regulators(old, scope="exact").factor.tolist() == ["Basalt"]
    assert regulators(DROPPED, scope="exact").factor.tolist() == ["Chalk"]
    assert sources.graph_to_extend(None, None)[0].sources_of("marker_of") == load_graph().sources_of(
        "marker_of"
    )


def test_a_graph_on_another_base_is_left_alone():
    tiny = load_graph(TINY)
    assert upgraded(tiny) is tiny
