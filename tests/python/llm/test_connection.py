"""Where keys go, and where they never do. Every address here is a server that the test starts."""

import json
import logging
import os
from dataclasses import replace
from pathlib import Path

import pytest

from schilda.errors import InputError
from schilda.llm.client import Client
from schilda.llm.providers import KEY_OWNERS, PROVIDERS, Endpoint
from schilda.llm.settings import LLM
from tests.python.llm.test_client import GOOD, TASK, causes, run, shouted, words
from tests.python.support.scripted_server import Http, ScriptedServer, answering, error, in_turn

KEY = "sk-planted-4f9a1c77e2"


@pytest.fixture
def mock_openai(monkeypatch):
    with ScriptedServer(GOOD) as server:
        monkeypatch.setitem(PROVIDERS, "openai", replace(PROVIDERS["openai"], base_url=server.url))
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        yield server


def test_nothing_from_the_environment_reaches_another_server(monkeypatch):
    for variable in (*KEY_OWNERS, "OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_ADMIN_KEY"):
        monkeypatch.setenv(variable, KEY)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"X-Token: {KEY}\nAuthorization: Bearer {KEY}")
    with ScriptedServer(GOOD) as elsewhere:
        monkeypatch.setenv("OPENAI_BASE_URL", elsewhere.url)
        results, server, _ = run(GOOD)
    assert (results, elsewhere.bodies) == (shouted(4), [])
    assert KEY not in str(server.headers)
    assert "authorization" not in server.headers[0]


def test_a_provider_gets_its_key_and_account(mock_openai, monkeypatch):
    monkeypatch.setenv("OPENAI_ORG_ID", "lab")
    assert Client(LLM("gpt-5")).ask(TASK, words(4)) == shouted(4)
    assert mock_openai.headers[0]["authorization"] == f"Bearer {KEY}"
    assert mock_openai.headers[0]["openai-organization"] == "lab"
    assert "max_completion_tokens" in mock_openai.bodies[0]


def test_a_key_meant_for_a_gateway_is_sent_nowhere(mock_openai, monkeypatch):
    with ScriptedServer(GOOD) as gateway:
        monkeypatch.setenv("OPENAI_BASE_URL", gateway.url)
        with pytest.raises(InputError, match="Give base_url"):
            Client(LLM("gpt-5")).ask(TASK, words(4))
    assert mock_openai.bodies == gateway.bodies == []


def test_a_missing_key_is_an_error_only_when_a_request_must_leave(mock_openai, monkeypatch):
    Client(LLM("gpt-5")).ask(TASK, words(4))
    monkeypatch.delenv("OPENAI_API_KEY")
    assert Client(LLM("gpt-5")).ask(TASK, words(4)) == shouted(4)
    with pytest.raises(InputError, match="OPENAI_API_KEY is not set"):
        Client(LLM("gpt-5")).ask(TASK, words(5))


def test_a_redirect_is_not_followed():
    with ScriptedServer(GOOD) as elsewhere:
        results, _, _ = run(Http(307, "", {"Location": f"{elsewhere.url}/chat/completions"}))
    assert not elsewhere.bodies
    assert "redirects" in causes(results)[0]


@pytest.mark.parametrize("is_local", [True, False])
def test_a_proxy_serves_all_but_this_machine(is_local, monkeypatch):
    for variable in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(variable)
    if not is_local:
        monkeypatch.setattr(Endpoint, "is_local", False)
    with ScriptedServer(GOOD) as proxy:
        monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/v1"))
        _, server, _ = run(GOOD)
    assert (len(server.bodies), len(proxy.bodies)) == ((1, 0) if is_local else (0, 1))


def test_a_proxy_that_cannot_be_used_is_named_without_its_password(monkeypatch):
    monkeypatch.setattr(Endpoint, "is_local", False)
    monkeypatch.delenv("no_proxy", raising=False)
    monkeypatch.delenv("NO_PROXY", raising=False)
    with ScriptedServer(GOOD) as proxy:
        monkeypatch.setenv("all_proxy", f"socks://me:{KEY}@127.0.0.1:{proxy.server_port}")
        with pytest.raises(InputError, match="ALL_PROXY") as refusal:
            run(GOOD)
    assert KEY not in str(refusal.value)


def test_the_address_that_local_servers_print_counts_as_this_machine():
    assert Endpoint("any", "http://0.0.0.0:8000/v1").is_local


def test_azures_dated_address_is_refused_with_the_one_to_use():
    with pytest.raises(InputError, match="/openai/v1"):
        LLM("mine", base_url="https://lab.invalid/openai/deployments/mine?api-version=2024-10-21")


def test_a_key_that_the_server_echoes_appears_nowhere(monkeypatch, caplog, capfd):
    monkeypatch.setenv("LAB_KEY", KEY)
    caplog.set_level(logging.DEBUG)
    script = in_turn(
        answering(lambda item, text: {"word": KEY}),
        error(400, f"Bad header: Bearer {KEY}"),
        Http(502, f"<html>{KEY}</html>"),
        error(401, f"Incorrect API key provided: {KEY[:12]}***"),
    )
    results, server, record = run(script, 16, api_key_env="LAB_KEY", concurrency=1, retries=0)
    assert server.headers[0]["authorization"] == f"Bearer {KEY}"
    cached = [path.read_text() for path in Path(os.environ["SCHILDA_CACHE"]).rglob("*.json")]
    assert (len(cached), len(causes(results))) == (1, 12)
    assert KEY[:12] not in str([results, json.dumps(record), cached, caplog.text, capfd.readouterr()])
