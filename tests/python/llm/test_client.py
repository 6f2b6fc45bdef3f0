"""Grouping, asking again, limits and the record. The other test_llm files share this task."""

import asyncio
import json
import threading
from dataclasses import replace

import pytest
from pydantic import BaseModel

from schilda import progress
from schilda.llm.client import Answer, Client, Estimate, Failure, Task
from schilda.llm.settings import LLM
from tests.python.support import scripted_server as scripted
from tests.python.support.scripted_server import (
    ScriptedServer,
    answering,
    editing,
    in_turn,
    items_of,
    prompt_of,
)


class Shouted(BaseModel):
    word: str


TASK = Task("shouting", "Repeat each item in capitals.", lambda ids: f"There are {len(ids)}.", Shouted, 4, 10)
GOOD = answering(lambda item, text: {"word": text.upper()})


def words(count):
    return {f"c{number}": f"word {number}" for number in range(count)}


def shouted(count):
    return {f"c{number}": Answer(Shouted(word=f"WORD {number}")) for number in range(count)}


def client_of(server, **options):
    return Client(LLM("scripted", base_url=server.url, **options))


def run(script, count=4, task=TASK, **options):
    with ScriptedServer(script) as server:
        client = client_of(server, **options)
        return client.ask(task, words(count)), server, client.record()


def asked(server):
    return [list(items_of(body)) for body in server.bodies]


def causes(results):
    return [result.cause for result in results.values() if isinstance(result, Failure)]


def test_200_items_are_all_under_way_before_any_reply():
    together = threading.Barrier(50, timeout=scripted.PATIENCE)

    def script(body):
        together.wait()
        return editing(lambda answers: answers[::-1], GOOD)(body)

    results, server, _ = run(script, 200)
    assert list(results.items()) == list(shouted(200).items())
    assert len(server.bodies) == 50


def test_concurrency_and_group_size_are_kept():
    places = threading.Semaphore(2)

    def script(body):
        assert places.acquire(blocking=False)
        threading.Event().wait(0.05)
        places.release()
        return GOOD(body)

    results, server, _ = run(script, 18, concurrency=2, per_request=3)
    assert results == shouted(18)
    assert [len(ids) for ids in asked(server)] == [3] * 6


@pytest.mark.parametrize(
    ("edit", "complaint"),
    [
        (lambda answers: answers[1:], "no answer with this id"),
        (lambda answers: [*answers, {"id": "c0", "word": "OTHER"}], "different answers"),
        (lambda answers: [{"id": "c0", "word": None}, *answers[1:]], "word: Input should be"),
        (lambda answers: [{"id": "c99", "word": "WORD 0"}, *answers[1:]], "no answer with this id"),
        (lambda answers: [{"id": "c0", "word": "quiet"}, *answers[1:]], "Louder, c0."),
    ],
    ids=["missing", "repeated", "invalid", "invented", "complained of"],
)
def test_only_the_failed_item_is_asked_again(edit, complaint):
    task = replace(TASK, check=lambda item, answer: None if answer.word.isupper() else f"Louder, {item}.")
    results, server, _ = run(in_turn(editing(edit, GOOD), GOOD), task=task)
    assert results == shouted(4)
    assert asked(server) == [["c0", "c1", "c2", "c3"], ["c0"]]
    assert complaint in prompt_of(server.bodies[1])


def test_an_answer_for_an_item_of_another_request_is_ignored():
    results, server, _ = run(editing(lambda answers: [*answers, {"id": "c0", "word": "WORD 0"}], GOOD), 8)
    assert (results, len(server.bodies)) == (shouted(8), 2)
    meddler = editing(lambda answers: [*answers, {"id": "c0", "word": "WRONG"}], GOOD)
    assert run(in_turn(GOOD, meddler), 8, concurrency=1, cache=False)[0] == shouted(8)


def test_asking_again_ends_and_the_groups_shrink():
    results, server, _ = run(GOOD, task=replace(TASK, check=lambda item, answer: "Never good enough."))
    assert [len(ids) for ids in asked(server)] == [4, 2, 2, 1, 1, 1, 1]
    assert causes(results) == ["No answer was accepted in 3 attempts. Never good enough."] * 4


@pytest.mark.parametrize(
    ("count", "concurrency", "most"), [(30, 64, 8), (200, 64, 50), (200, 2, 9), (12, 64, 9)]
)
def test_a_model_that_only_chats_is_given_up(count, concurrency, most):
    with ScriptedServer(scripted.CHAT) as server:
        client = client_of(server, concurrency=concurrency)
        assert len(causes(client.ask(TASK, words(count)))) == count
        assert "nothing usable" in client.ask(TASK, {"later": "stage"})["later"].cause
    assert len(server.bodies) <= most


def test_a_model_that_has_answered_is_not_given_up():
    results, _, record = run(in_turn(GOOD, *[scripted.CHAT] * 9, GOOD), 40, concurrency=1)
    assert (results, record["stopped"]) == (shouted(40), None)


def test_the_limit_on_requests_holds_under_concurrency():
    results, server, record = run(GOOD, 80, max_requests=7)
    assert len(server.bodies) == record["requests"] == 7
    assert causes(results) == ["The limit of 7 requests was reached. Raise max_requests and run again."] * 52


def test_a_limit_that_is_just_enough_stops_nothing():
    results, _, record = run(GOOD, 8, max_requests=2)
    assert (results, record["stopped"]) == (shouted(8), None)


def test_the_spending_limit_holds_when_every_reply_uses_all_its_tokens():
    def wordy(body):
        return scripted.completion(json.dumps(GOOD(body)), usage=(100, body["max_tokens"]))

    results, server, record = run(wordy, 80, max_cost=0.06, input_price=1, output_price=10)
    billed = sum(100 * 1 + body["max_tokens"] * 10 for body in server.bodies) / 1e6
    assert 0.04 < billed <= 0.06
    assert record["cost"] == pytest.approx(billed)
    assert all("max_cost" in cause for cause in causes(results))


def test_cheap_replies_free_their_reserve():
    assert run(GOOD, 40, max_cost=0.03, input_price=1, output_price=10)[0] == shouted(40)


def test_a_request_that_timed_out_counts_as_paid():
    results, _, record = run(scripted.HANG, timeout=0.2, max_cost=0.02, input_price=1, output_price=10)
    assert record["requests"] == 1
    assert "max_cost" in causes(results)[0]


def test_an_estimate_sends_nothing_and_leaves_out_what_is_cached():
    with ScriptedServer(GOOD) as server:
        dry = client_of(server, dry_run=True, input_price=2, output_price=8)
        estimate = dry.estimate(TASK, words(10))
        assert "dry run" in causes(dry.ask(TASK, words(10)))[0]
        assert not server.bodies
        client_of(server).ask(TASK, words(10))
    assert (estimate.requests, estimate.output_tokens) == (3, 100)
    assert 2.5 < sum(len(prompt_of(body)) for body in server.bodies) / estimate.input_tokens < 4.5
    assert estimate.cost == pytest.approx((estimate.input_tokens * 2 + 800) / 1e6)
    assert dry.estimate(TASK, words(12)).requests == 1
    assert sum([estimate, estimate, Estimate()]).cost == 2 * estimate.cost
    assert client_of(server).estimate(TASK, words(12)).cost is None


def test_the_record_is_in_the_order_of_the_items_whatever_arrives_first():
    def first_is_last(body):
        return scripted.delayed(0.2 * ("c0" in items_of(body)), GOOD)(body)

    _, server, record = run(first_is_last, 12)
    assert json.loads(json.dumps(record)) == record
    assert [exchange["ids"][0] for exchange in record["exchanges"]] == ["c0", "c4", "c8"]
    assert {e["prompt"] for e in record["exchanges"]} == {b["messages"][1]["content"] for b in server.bodies}
    assert "WORD 11" in record["exchanges"][2]["reply"]
    assert record["input_tokens"] == sum(len(prompt_of(body)) // 4 for body in server.bodies)
    assert (record["model"], record["endpoint"], record["cost"]) == ("scripted", server.url, None)


def test_asking_works_inside_a_running_loop_and_shows_progress():
    steps = []

    async def notebook():
        with progress.listening(lambda *step: steps.append(step)):
            return run(GOOD, 8)[0]

    assert asyncio.run(notebook()) == shouted(8)
    assert list(dict.fromkeys(steps)) == [("shouting", 0, 8), ("shouting", 4, 8), ("shouting", 8, 8)]


def test_an_interrupt_abandons_requests_under_way():
    def interrupt(item, answer):
        raise KeyboardInterrupt

    together = threading.Barrier(3, timeout=scripted.PATIENCE)

    def script(body):
        together.wait()
        return GOOD(body) if "c0" in items_of(body) else scripted.HANG

    with pytest.raises(KeyboardInterrupt):
        run(script, 12, task=replace(TASK, check=interrupt))


def test_a_listener_can_stop_the_wait_for_replies_that_never_come(monkeypatch):
    monkeypatch.setattr(progress, "PULSE_SECONDS", 0.01)

    def interrupt(*step):
        if server.bodies:
            raise KeyboardInterrupt

    with ScriptedServer(scripted.HANG) as server, progress.listening(interrupt):
        client = client_of(server, timeout=scripted.PATIENCE, retries=0)
        with pytest.raises(KeyboardInterrupt):
            client.ask(TASK, words(4))
    assert client.record()["exchanges"] == []


def test_no_items_need_no_key():
    with ScriptedServer(GOOD) as server:
        assert client_of(server, api_key_env="NOT_SET_ANYWHERE").ask(TASK, {}) == {}
