import json
import os
import random
from pathlib import Path

import pytest

from schilda.errors import InputError, RepliesPending
from schilda.llm import retries
from schilda.llm.client import Answer, Client
from schilda.llm.settings import LLM
from tests.python.llm.test_client import GOOD, TASK, causes, shouted, words
from tests.python.support import scripted_server as scripted
from tests.python.support.scripted_server import (
    ScriptedServer,
    answer_batch,
    editing,
    items_of,
    prompt_of,
    refusing,
)


def two_stages(client):
    first = client.ask(TASK, words(22))
    second = client.ask(TASK, {i: f"{a.value.word} again" for i, a in first.items() if isinstance(a, Answer)})
    client.finish()
    return first, second


def through_files(script, folder, **options):
    """Play a user who passes only the newest file of replies. Returns the results and each round's size."""
    requests, replies, rounds = folder / "requests.jsonl", (), []
    while len(rounds) < 30:
        try:
            return two_stages(Client(LLM("any model", requests=requests, replies=replies, **options))), rounds
        except RepliesPending:
            replies = folder / "replies.jsonl"
            rounds.append(answer_batch(script, requests, replies))
    pytest.fail("The batch never ended.")


def moody(seed):
    """A model whose faults depend on the prompt and on how often it was sent, never on the order."""
    seen = {}

    def script(body):
        prompt = prompt_of(body)
        seen[prompt] = seen.get(prompt, 0) + 1
        rng = random.Random(f"{seed} {seen[prompt]} {prompt}")
        patchy = editing(lambda answers: [answer for answer in answers if rng.random() < 0.5], GOOD)
        faults = [scripted.CHAT, scripted.TRUNCATED, scripted.EMPTY, scripted.OVERLOADED, patchy, patchy]
        return rng.choice([GOOD] * 4 + faults)(body)

    return script


def pending(folder, **options):
    with pytest.raises(RepliesPending) as caught:
        Client(LLM("openai/gpt-5", requests=folder / "requests.jsonl", **options)).ask(TASK, words(8))
    return str(caught.value), [
        json.loads(line) for line in (folder / "requests.jsonl").read_text().splitlines()
    ]


def test_requests_are_in_the_batch_format(tmp_path):
    message, lines = pending(tmp_path)
    assert "Wrote 2 requests" in message and "given as replies" in message
    assert [list(items_of(line["body"])) for line in lines] == [list(words(8))[:4], list(words(8))[4:]]
    assert len({line["custom_id"] for line in lines}) == 2
    for line in lines:
        assert (line["method"], line["url"], line["body"]["model"]) == (
            "POST",
            "/v1/chat/completions",
            "gpt-5",
        )
        assert len(line["custom_id"]) <= 64


@pytest.mark.parametrize("cache", [True, False])
def test_a_good_model_takes_a_round_a_stage(cache, tmp_path):
    (first, second), rounds = through_files(GOOD, tmp_path, cache=cache)
    assert (first, second["c21"].value.word, rounds) == (shouted(22), "WORD 21 AGAIN", [6, 6])
    assert (tmp_path / "requests.jsonl").read_text() == ""
    assert sorted(path.name for path in tmp_path.iterdir()) == ["replies.jsonl", "requests.jsonl"]


@pytest.mark.parametrize(("seed", "cache"), [(0, True), (1, False), (2, True), (3, False)])
def test_files_give_the_same_answers_and_failures_as_live_calls(seed, cache, tmp_path, monkeypatch):
    monkeypatch.setattr(retries, "FIRST_PAUSE", 0)
    with ScriptedServer(moody(seed)) as server:
        live = two_stages(Client(LLM("any model", base_url=server.url, cache=False, retries=1)))
    results, rounds = through_files(moody(seed), tmp_path, cache=cache, retries=1)
    assert results == live
    assert sum(rounds) == len(server.bodies) > 12


def test_a_refused_parameter_costs_one_round(tmp_path):
    (first, _), rounds = through_files(refusing(["json_schema"], GOOD), tmp_path)
    assert (first, rounds) == (shouted(22), [6, 6, 6])


@pytest.mark.parametrize("fault", [scripted.CHAT, scripted.OVERLOADED, scripted.NO_MODEL])
def test_a_hopeless_job_ends_and_leaves_nothing_behind(fault, tmp_path):
    (first, _), rounds = through_files(fault, tmp_path)
    assert len(causes(first)) == 22
    assert len(rounds) <= 4
    assert not list(Path(os.environ["SCHILDA_CACHE"]).rglob("*.json"))
    assert through_files(GOOD, tmp_path)[0][0] == shouted(22)


def test_missing_expired_and_broken_lines_are_asked_again(tmp_path, caplog):
    _, lines = pending(tmp_path)
    expired = {"custom_id": lines[0]["custom_id"], "response": None, "error": {"code": "batch_expired"}}
    (tmp_path / "errors.jsonl").write_text(json.dumps(expired) + '\n\n{"custom_id": "cut of')
    _, again = pending(tmp_path, replies=tmp_path / "errors.jsonl")
    assert [line["body"] for line in again] == [line["body"] for line in lines]
    assert "Skipped 1 lines" in caplog.text


def test_replies_alone_finish_a_job_or_say_what_is_missing(tmp_path):
    pending(tmp_path)
    answer_batch(GOOD, tmp_path / "requests.jsonl", tmp_path / "replies.jsonl")
    client = Client(LLM("gpt-5", replies=tmp_path / "replies.jsonl"))
    assert client.estimate(TASK, words(9)).requests == 1
    assert client.ask(TASK, words(8)) == shouted(8)
    assert (client.record()["requests"], client.record()["batch_replies"]) == (0, 2)
    with pytest.raises(RepliesPending, match="given as requests"):
        client.ask(TASK, words(9))


def test_replies_to_another_job_are_pointed_out(tmp_path, caplog):
    pending(tmp_path)
    answer_batch(GOOD, tmp_path / "requests.jsonl", tmp_path / "replies.jsonl")
    pending(tmp_path, replies=tmp_path / "replies.jsonl", temperature=1)
    assert "2 of the replies match no request" in caplog.text


def test_files_that_are_mixed_up_are_refused_and_kept(tmp_path):
    requests, replies = tmp_path / "requests.jsonl", tmp_path / "replies.jsonl"
    pending(tmp_path)
    answer_batch(GOOD, requests, replies)
    before = replies.read_bytes()
    with pytest.raises(InputError, match="would be overwritten"):
        Client(LLM("m", requests=replies))
    with pytest.raises(InputError, match="holds no replies"):
        Client(LLM("m", replies=requests))
    with pytest.raises(InputError, match="Could not read"):
        Client(LLM("m", replies=tmp_path / "absent.jsonl"))
    assert replies.read_bytes() == before


def test_requests_that_could_not_be_written_are_refused_before_any_work(tmp_path):
    with pytest.raises(InputError, match="folder does not exist"):
        Client(LLM("any model", requests=tmp_path / "absent" / "requests.jsonl"))
