"""Reasoning models, small local contexts, and the errors of real services."""

import json
from dataclasses import replace

import pytest

from schilda.llm import retries
from schilda.llm.client import Client
from schilda.llm.settings import LLM
from tests.python.llm.test_client import GOOD, TASK, asked, causes, client_of, run, shouted, words
from tests.python.support import scripted_server as scripted
from tests.python.support.scripted_server import (
    Http,
    ScriptedServer,
    answering,
    completion,
    error,
    in_turn,
    items_of,
    ollama,
    thinking,
)

READ = answering(lambda item, text: {"word": "READ"})
GUESSED = answering(lambda item, text: {"word": "GUESSED"})
FIFTEEN = replace(TASK, per_request=15)
LONG_ITEMS = {f"c{number}": "gene " * 400 for number in range(15)}


@pytest.mark.parametrize("thought", [10_000, 25_000])
def test_a_reasoning_model_is_paid_once(thought):
    results, server, record = run(thinking(thought, GOOD), 12)
    assert (results, len(server.bodies)) == (shouted(12), 3)
    assert record["output_tokens"] < 3 * (thought + 100)


def test_a_raised_limit_is_remembered():
    with ScriptedServer(thinking(50_000, GOOD)) as server:
        client = client_of(server, concurrency=1)
        assert client.ask(TASK, words(12)) == shouted(12)
        client.ask(TASK, {"later": "stage"})
    assert [body["max_tokens"] > 50_000 for body in server.bodies] == [False, True, True, True, True]


def test_the_users_token_limit_is_never_raised():
    results, server, _ = run(thinking(5000, GOOD), 1, max_tokens=2000)
    assert {body["max_tokens"] for body in server.bodies} == {2000}
    assert "Raise max_tokens, or lower reasoning_effort" in causes(results)[0]


def test_a_reply_that_met_the_end_of_the_context_is_split_without_more_room():
    full = completion("{", "length", usage=(3000, 1096))
    results, server, _ = run(lambda body: full if len(items_of(body)) > 2 else GOOD(body))
    assert (results, [len(ids) for ids in asked(server)]) == (shouted(4), [4, 2, 2])


def test_the_effort_is_sent_names_the_reply_and_is_given_up_if_refused():
    with ScriptedServer(scripted.refusing(["reasoning_effort"], GOOD)) as server:
        for effort in ("low", "high", "low"):
            assert client_of(server, reasoning_effort=effort).ask(TASK, words(4)) == shouted(4)
    assert [body.get("reasoning_effort") for body in server.bodies] == ["low", None, "high", None]


def test_a_small_spending_limit_lowers_the_room_and_still_gets_answers():
    results, server, _ = run(thinking(3000, GOOD), max_cost=0.1, input_price=1, output_price=10)
    assert results == shouted(4)
    assert 3000 < server.bodies[0]["max_tokens"] < 10_000


@pytest.mark.parametrize(("settings", "requests"), [({}, 2), ({"context_tokens": 16_384}, 1)])
def test_groups_are_sized_for_a_local_context(settings, requests):
    with ScriptedServer(ollama(READ, GUESSED, settings.get("context_tokens", 4096))) as server:
        results = client_of(server, **settings).ask(FIFTEEN, dict.fromkeys(LONG_ITEMS, "DNA " * 300))
    assert {result.value.word for result in results.values()} == {"READ"}
    assert len(server.bodies) == requests


def test_a_hosted_model_gets_whole_groups():
    assert Client(LLM("gpt-5", dry_run=True)).estimate(FIFTEEN, LONG_ITEMS).requests == 1


def test_a_reply_made_after_the_context_shifted_is_not_accepted():
    with ScriptedServer(ollama(READ, GUESSED, thought=2000)) as server:
        results = client_of(server).ask(FIFTEEN, LONG_ITEMS)
    assert {result.value.word for result in results.values()} == {"READ"}
    results, _, _ = run(ollama(READ, GUESSED, thought=5000), 1)
    assert "OLLAMA_CONTEXT_LENGTH" in causes(results)[0]


def test_ollama_is_asked_for_its_context_before_a_long_reply_is_turned_down():
    running = {"/api/ps": {"models": [{"name": "scripted:latest", "context_length": 32_768}]}}
    with ScriptedServer(ollama(GOOD, GUESSED, 32_768, thought=5000), running) as server:
        assert client_of(server).ask(TASK, words(4)) == shouted(4)
    assert len(server.bodies) == 1


def test_a_group_that_times_out_is_split():
    class Slow:
        async def send(self, name, body, refused):
            if len(items_of(body)) > 1:
                return retries.Response(0, "Too late.", refused, timed_out=True)
            return retries.Response(200, json.dumps(scripted.respond(GOOD, body).body), refused)

        async def close(self):
            pass

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("schilda.llm.connection.Connection", lambda llm: Slow())
        assert run(GOOD, 40)[0] == shouted(40)
    results, server, _ = run(lambda body: scripted.HANG if len(items_of(body)) > 2 else GOOD(body), timeout=2)
    assert results == shouted(4)
    assert [len(ids) for ids in asked(server)].count(4) == 1


def test_credit_held_by_other_requests_is_waited_for():
    held = error(402, "Insufficient credits", {"Retry-After": "0"}, code="in_flight_budget_exhausted")
    results, _, record = run(in_turn(held, held, GOOD))
    assert (results, record["stopped"]) == (shouted(4), None)


def test_the_limit_is_lowered_to_what_the_credit_pays_for():
    short = error(402, "This needs more credits, or fewer max_tokens. You can only afford 6000.")
    results, server, _ = run(lambda body: short if body["max_tokens"] > 6000 else GOOD(body))
    assert (results, len(server.bodies)) == (shouted(4), 2)


@pytest.mark.parametrize(
    ("fault", "said", "unsaid"),
    [
        (error(403, "Country, region, or territory not supported"), "region", "key"),
        (error(404, "Your organization must be verified", code="model_not_found"), "verified", "/v1"),
        (error(404, "No endpoints found matching your data policy"), "data policy", "/v1"),
        (Http(429, [{"error": {"message": "Quota PerDay exceeded, limit: 0"}}]), "plan", "tomorrow"),
        (Http(404, "404 page not found"), "ends in /v1", "None"),
    ],
)
def test_a_fatal_error_keeps_the_servers_words(fault, said, unsaid):
    results, server, _ = run(fault, 8, concurrency=1)
    assert len(server.bodies) == 1
    assert all(said in cause and unsaid not in cause for cause in causes(results))


@pytest.mark.parametrize("quoted", ["Zq7w****Xy91", "Zq7wKK...", "ending in Xy91", "Zq7wKKmm00Xy91"])
def test_no_part_of_a_refused_key_is_passed_on(quoted, monkeypatch):
    monkeypatch.setenv("LAB_KEY", "Zq7wKKmm00Xy91")
    _, _, record = run(error(401, f"Wrong key: {quoted} was given"), api_key_env="LAB_KEY")
    assert "Wrong key" in record["stopped"]
    assert "Zq7w" not in json.dumps(record) and "Xy91" not in json.dumps(record)


@pytest.mark.parametrize("tokens", [1024, 2048])
def test_an_estimate_is_never_taken_for_a_cut_prompt(tokens):
    with ScriptedServer(lambda body: completion(json.dumps(READ(body)))) as server:
        client = client_of(server)
        rest = client.estimate(TASK, {"a": "x"}).input_tokens - 1
        results = client.ask(TASK, {"a": " ".join(["lengthy"] * (tokens - rest))})
    assert (results["a"].value.word, len(server.bodies)) == ("READ", 1)
