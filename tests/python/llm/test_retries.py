"""The ways in which servers misbehave."""

import asyncio
import json
import time
from email.utils import formatdate

import pytest

from schilda.llm import retries
from schilda.llm.budget import Budget, Usage
from schilda.llm.prompts import write_prompt
from schilda.llm.request_bodies import Refused
from schilda.llm.responses import Response
from schilda.llm.settings import LLM
from tests.python.llm.test_client import GOOD, TASK, asked, causes, client_of, run, shouted, words
from tests.python.support import scripted_server as scripted
from tests.python.support.scripted_server import (
    Http,
    ScriptedServer,
    completion,
    error,
    in_turn,
    items_of,
    refusing,
)


@pytest.fixture
def pauses(monkeypatch):
    """The delays that the server asked for, noted and not waited."""
    noted = []

    async def note(self, delay, faults):
        noted.append(delay)

    monkeypatch.setattr(retries.Sender, "_pause", note)
    return noted


def test_unset_parameters_are_left_out():
    _, server, _ = run(GOOD)
    assert set(server.bodies[0]) == {"model", "messages", "response_format", "max_tokens"}
    assert "JSON" in scripted.prompt_of(server.bodies[0])
    assert server.paths == ["/v1/chat/completions"]


@pytest.mark.parametrize(
    ("refused", "left"),
    [
        (["json_schema"], ("json_object", 0.0, "max_tokens")),
        (["json_schema", "json_object"], (None, 0.0, "max_tokens")),
        (["temperature", "max_tokens"], ("json_schema", None, "max_completion_tokens")),
        (["response_format", "temperature", "max_tokens", "max_completion_tokens"], (None, None, None)),
    ],
)
def test_refused_parameters_are_given_up_once(refused, left):
    with ScriptedServer(refusing(refused, GOOD)) as server:
        client = client_of(server, temperature=0, retries=0)
        assert client.ask(TASK, words(20)) == shouted(20)
        before = len(server.bodies)
        client.ask(TASK, {"later": "stage"})
    assert len(server.bodies) == before + 1
    assert tuple(client.record()["parameters"].values()) == (*left, None)


def test_an_error_in_a_list_is_read():
    listed = Http(400, [{"error": {"message": "Unknown name 'temperature'"}}])
    assert run(in_turn(listed, GOOD), temperature=1)[0] == shouted(4)
    results, server, _ = run(listed, cache=False)
    assert causes(results)[0] == "The server answered with status 400: Unknown name 'temperature'."
    assert len(server.bodies) == 1


def test_no_request_leaves_without_a_token_limit_when_spending_is_limited():
    script = refusing(["max_tokens", "max_completion_tokens"], GOOD)
    results, server, _ = run(script, max_cost=5, input_price=1, output_price=1)
    assert len(server.bodies) == 2
    assert "max_cost cannot be kept" in causes(results)[0]


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (error(500), "status 500: Something went wrong"),
        (error(429), "status 429"),
        (scripted.OVERLOADED, "status 529: Overloaded"),
        (scripted.BAD_GATEWAY, "status 502: no reply from a model"),
        (scripted.HTML, "status 200: no reply from a model"),
        (Http(200, {"choices": []}), "no reply from a model"),
        (scripted.DROP, "The connection to"),
    ],
)
def test_temporary_faults_are_retried_a_bounded_number_of_times(fault, cause, pauses):
    assert run(in_turn(fault, fault, GOOD), retries=2, cache=False)[0] == shouted(4)
    results, server, _ = run(fault, retries=2)
    assert len(server.bodies) == 3
    assert [cause in found for found in causes(results)] == [True] * 4


@pytest.mark.parametrize("stall", [scripted.HANG, scripted.TRICKLE])
def test_the_deadline_covers_the_whole_request(stall, pauses):
    results, _, record = run(stall, 1, timeout=0.2, retries=1)
    assert record["requests"] == 2
    assert causes(results) == ["No reply came within the timeout of 0.2 s."]


def test_a_rate_limit_is_waited_out(pauses):
    assert run(in_turn(scripted.rate_limited(7), GOOD))[0] == shouted(4)
    assert pauses == [7]


def test_a_stop_ends_the_wait_of_other_requests():
    script = in_turn(scripted.rate_limited(100), scripted.delayed(0.1, scripted.BAD_KEY))
    results, server, _ = run(script, 8)
    assert len(server.bodies) == 2
    assert ["Check the key" in cause for cause in causes(results)] == [True] * 8


def test_delays_are_read_in_every_form():
    def delay(headers, body=""):
        return Response(429, body, Refused(0), headers).delay

    assert delay({"retry-after-ms": "1500", "retry-after": "9"}) == 1.5
    assert delay({"retry-after": formatdate(time.time() + 3600, usegmt=True)}) == pytest.approx(3600, abs=60)
    assert delay({}, '[{"error": {"details": [{"retryDelay": "12s"}]}}]') == 12
    assert delay({"retry-after": "soon"}) is None


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (scripted.BAD_KEY, "Check the key"),
        (Http(400, [{"error": {"message": "API key not valid."}}]), "Check the key"),
        (scripted.NO_CREDIT, "no credit"),
        (error(402), "no credit"),
        (error(400, "Your credit balance is too low"), "no credit"),
        (scripted.NO_MODEL, "no model 'scripted'"),
        (error(400, "Model Not Exist"), "no model 'scripted'"),
        (scripted.rate_limited(3600), "wait of 3600 s"),
        (error(429, "Please retry in 9s", details=[{"quotaId": "RequestsPerDayPerProject"}]), "for the day"),
        (error(404, "This model is only supported in v1/responses"), "not offered through chat"),
    ],
)
def test_a_hopeless_fault_stops_the_run_and_keeps_what_it_has(fault, cause):
    with ScriptedServer(in_turn(GOOD, fault)) as server:
        client = client_of(server, concurrency=1)
        results = client.ask(TASK, words(40)) | client.ask(TASK, {"later": "stage"})
    assert len(server.bodies) == 2
    assert shouted(4).items() <= results.items()
    assert [cause in found for found in causes(results)] == [True] * 37


def test_a_truncated_reply_is_never_read_and_gets_more_room():
    wrong = json.dumps({"answers": [{"id": item, "word": "CUT"} for item in words(4)]})
    results, server, _ = run(in_turn(completion(wrong, "length"), GOOD))
    assert results == shouted(4)
    assert server.bodies[1]["max_tokens"] > server.bodies[0]["max_tokens"]
    assert server.bodies[1]["messages"] == server.bodies[0]["messages"]


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (scripted.TRUNCATED, "cut off"),
        (completion(None, "length"), "cut off"),
        (scripted.EMPTY, "empty"),
        (completion("", reasoning_content='{"id": "c0", "word": "DRAFT"}'), "empty"),
        (scripted.DECLINED, "declined"),
        (completion("", "content_filter"), "declined"),
        (scripted.TOO_LONG, "too long"),
    ],
)
def test_a_reply_with_nothing_to_read_is_asked_again_in_smaller_groups(reply, cause):
    assert run(lambda body: reply if len(items_of(body)) > 2 else GOOD(body), cache=False)[0] == shouted(4)
    assert cause in causes(run(reply, 1)[0])[0]


def test_content_in_parts_and_a_strange_finish_reason_are_read():
    def script(body):
        parts = [{"type": "thinking", "text": '{"id": "c0", "word": "DRAFT"}'}]
        return completion([*parts, {"type": "text", "text": json.dumps(GOOD(body))}], "eos")

    results, server, record = run(script)
    assert (results, len(server.bodies)) == (shouted(4), 1)
    assert record["output_tokens"] > 0


@pytest.mark.parametrize(
    "message",
    [
        "The maximum context length is 1024 tokens (100 in the messages, 1104 in the completion)",
        "'max_tokens' is too large: 1104. The maximum context length is 1024 tokens (1104 > 1024 - 100)",
    ],
)
def test_room_for_reasoning_is_given_up_on_a_small_context(message):
    tight = error(400, message)
    results, server, _ = run(lambda body: tight if body["max_tokens"] > 900 else GOOD(body), 8, concurrency=1)
    assert results == shouted(8)
    assert [len(ids) for ids in asked(server)] == [4] * 4
    assert [body["max_tokens"] > 900 for body in server.bodies] == [True, True, False, False]


def test_a_prompt_that_the_server_cut_is_asked_again_in_parts():
    def small_context(body):
        tokens = len(scripted.prompt_of(body)) // 3
        text = json.dumps(answer(body) if tokens <= 4096 else guess(body))
        return completion(text, usage=(min(tokens, 4096), 20))

    answer = scripted.answering(lambda item, text: {"word": "READ"})
    guess = scripted.answering(lambda item, text: {"word": "GUESSED"})
    with ScriptedServer(small_context) as server:
        results = client_of(server, per_request=4).ask(TASK, dict.fromkeys("abcd", "gene " * 1000))
    assert [result.value.word for result in results.values()] == ["READ"] * 4


def test_a_cut_off_that_comes_as_an_error_gets_more_room_and_is_counted():
    spent = error(400, "Could not finish the message because max_tokens or model output limit was reached.")
    results, server, record = run(in_turn(spent, GOOD))
    first, second = (body["max_tokens"] for body in server.bodies)
    assert results == shouted(4) and second > 2.9 * first
    assert record["output_tokens"] > first
    assert "cut off" in causes(run(spent, 1, cache=False)[0])[0]


@pytest.mark.parametrize(
    "message",
    [
        "Invalid max_tokens value, the valid range of max_tokens is [1, 512]",
        "max_tokens is too large: 1104. This model supports at most 512 completion tokens.",
        "max_tokens: 1104 > 512, which is the maximum allowed number of output tokens",
        "`max_tokens` must be less than or equal to `512`",
    ],
)
def test_a_token_limit_above_the_models_is_lowered_and_not_given_up(message):
    def script(body):
        return error(400, message) if body["max_tokens"] > 512 else GOOD(body)

    results, server, _ = run(script, 8, concurrency=1)
    assert results == shouted(8)
    assert [body["max_tokens"] for body in server.bodies[1:]] == [512, 512]


@pytest.mark.parametrize("reason", ["error", "insufficient_system_resource", "aborted"])
def test_a_reply_that_broke_off_is_paid_for_and_sent_again_unread(reason, pauses):
    draft = json.dumps({"answers": [{"id": "c0", "word": "invalid api key"}]})
    broken = completion(draft, reason, usage=(10, 5000))
    results, server, record = run(in_turn(broken, GOOD), cache=False)
    assert (results, server.bodies[1], len(pauses)) == (shouted(4), server.bodies[0], 1)
    assert record["output_tokens"] > 5000
    assert f"broke off ({reason})" in causes(run(broken)[0])[0]


def test_a_gateways_error_under_status_200_is_read_by_its_own_code():
    def relayed(code, words):
        return error(200, "Provider returned error", code=code, metadata={"raw": words})

    results, server, _ = run(in_turn(relayed(400, "response_format is not supported"), GOOD), cache=False)
    assert (results, server.bodies[1]["response_format"]) == (shouted(4), {"type": "json_object"})
    results, server, _ = run(relayed(400, "Unsupported region"))
    assert (len(server.bodies), causes(results)[0][-24:]) == (1, "400: Unsupported region.")


@pytest.mark.parametrize(
    "filtered",
    [
        error(400, "The response was filtered", code="content_filter"),
        error(400, "Invalid prompt: your prompt was flagged", code="invalid_prompt"),
        error(400, "Content Exists Risk"),
        error(403, "The model requires moderation", code=403, metadata={"flagged_input": "virus"}),
    ],
)
def test_a_filtered_prompt_fails_only_the_item_at_fault(filtered):
    results, _, _ = run(lambda body: filtered if "c2" in items_of(body) else GOOD(body))
    assert ["declined" in cause for cause in causes(results)] == [True]


def test_a_request_above_a_minutes_allowance_is_split_and_not_waited_for(pauses):
    large = error(429, "Request too large for gpt-5 on tokens per min (TPM): Limit 3000, Requested 3500.")
    assert run(lambda body: large if len(items_of(body)) > 2 else GOOD(body))[0] == shouted(4)
    assert pauses == []


def test_instructions_join_the_prompt_for_a_model_with_no_system_role():
    def script(body):
        has_system = body["messages"][0]["role"] == "system"
        return error(400, "Developer instruction is not enabled for gemma") if has_system else GOOD(body)

    results, server, _ = run(script)
    assert results == shouted(4)
    assert scripted.prompt_of(server.bodies[1]).split() == scripted.prompt_of(server.bodies[0]).split()


def test_requests_that_a_rate_limit_keeps_turning_away_go_one_at_a_time(pauses):
    class Crowded:
        """Turns away each request that arrives while another is being served."""

        busy = 0

        async def send(self, name, body, refused):
            self.busy += 1
            await asyncio.sleep(0)
            is_crowded = self.busy > 1
            await asyncio.sleep(0)
            self.busy -= 1
            reply = error(429) if is_crowded else completion("done")
            return Response(reply.status, json.dumps(reply.body), refused)

    async def deliver_all():
        llm, server = LLM("ollama/any"), Crowded()
        shared = retries.Sender(llm, Usage(Budget([llm])))
        prompts = [write_prompt(TASK, {item: text}, {}, 1) for item, text in words(6).items()]
        return await asyncio.gather(*(shared.send(prompt, server) for prompt in prompts))

    assert [reply.text for reply in asyncio.run(deliver_all())] == ["done"] * 6
