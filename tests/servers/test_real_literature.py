"""Extraction against a real llama-server, which `.ci/llama.sh` starts. Its small model reads at chance."""

import json
import os
import warnings

import pytest

import schilda
from schilda.literature.extraction import questions
from schilda.llm import request_bodies
from schilda.llm.client import Answer, Client
from tests.python.support.pubmed_server import PubMedServer

ABSTRACT = "LPS increased IL-6 release in microglia."


@pytest.fixture
def llm(monkeypatch):
    """One request and one finding keep a slow model to a few hundred tokens."""
    monkeypatch.setattr(request_bodies, "_LONGEST_LIST", 1)
    model, url = os.environ["SCHILDA_TEST_LLM_MODEL"], os.environ["SCHILDA_TEST_LLM_URL"]
    return schilda.LLM(model, base_url=url, temperature=0, max_requests=1, cache=False)


def test_a_real_server_answers_all_three_questions_and_nothing_invented_is_kept(llm, monkeypatch):
    graph = schilda.load_graph()
    with PubMedServer({"7": ABSTRACT}, monkeypatch), warnings.catch_warnings():
        warnings.simplefilter("ignore", schilda.RequestsFailed)
        result = schilda.extract_relations(
            "microglia", abstracts="pubmed", llm=llm, screen=False, graph=graph
        )
    (exchange,) = result.provenance["llm"]["exchanges"]
    (answer,) = json.loads(exchange["reply"])["answers"]
    assert ABSTRACT in exchange["prompt"] and answer["id"] == "7"
    (reject,) = result.rejects.itertuples()
    # Only a finding that the abstract bears out may reach the second pass, which the limit then stops.
    assert reject.stage == "extraction" or (reject.stage, reject.evidence_sentence) == ("checking", ABSTRACT)
    assert reject.factor_name or reject.evidence_sentence or reject.reason == "nothing found"
    for task in (questions.screening(["microglia"]), questions.rereading()):
        assert isinstance(Client(llm).ask(task, {"7": ABSTRACT})["7"], Answer)
