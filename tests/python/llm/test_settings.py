"""Nothing here sends a request: these tests only look at where one would go."""

import subprocess
import sys
from dataclasses import asdict

import pytest

from schilda.errors import InputError
from schilda.llm.settings import LLM

LOCAL = "http://localhost:9/v1"


@pytest.mark.parametrize(
    ("model", "base_url", "sent_as", "host", "variable"),
    [
        ("gpt-5", None, "gpt-5", "api.openai.com", "OPENAI_API_KEY"),
        ("o3", None, "o3", "api.openai.com", "OPENAI_API_KEY"),
        ("deepseek-chat", None, "deepseek-chat", "api.deepseek.com", "DEEPSEEK_API_KEY"),
        ("deepseek-flash", None, "deepseek-flash", "api.deepseek.com", "DEEPSEEK_API_KEY"),
        ("gemini/gemma-3", None, "gemma-3", "googleapis.com/v1beta/openai", "GEMINI_API_KEY"),
        ("claude-next", None, "claude-next", "api.anthropic.com", "ANTHROPIC_API_KEY"),
        ("ollama/deepseek-r1:7b", None, "deepseek-r1:7b", "localhost:11434", None),
        ("vllm/openai/gpt-oss-20b", None, "openai/gpt-oss-20b", "localhost:8000", None),
        ("anything", "https://API.deepseek.com/", "anything", "deepseek.com", "DEEPSEEK_API_KEY"),
        ("gpt-5", LOCAL, "gpt-5", "localhost:9", None),
        ("openai/gpt-5", "https://gateway.invalid/v1", "openai/gpt-5", "gateway.invalid", None),
        ("gpt-5", "https://api.openai.com.other.invalid/v1", "gpt-5", "other.invalid", None),
        ("gpt-5", "https://other.invalid/api.openai.com", "gpt-5", "other.invalid", None),
    ],
)
def test_a_model_has_one_address_and_only_that_hosts_key(model, base_url, sent_as, host, variable):
    endpoint = LLM(model, base_url=base_url).endpoint
    assert endpoint.model == sent_as
    assert host in endpoint.base_url
    assert next(iter(endpoint.key_variables), None) == variable


@pytest.mark.parametrize(
    "model",
    ["llama3", "gpt-oss-20b", "gpt2", "olmo", "deepseek-r1", "deepseek-v3", "claude-like:7b", "meta/x"],
)
def test_a_name_that_anyone_may_serve_is_not_guessed(model, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "a-key-that-happens-to-be-set")
    with pytest.raises(InputError, match="does not say who serves"):
        LLM(model)
    assert LLM(model, requests="requests.jsonl").endpoint.base_url is None


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": ""}, "No model"),
        ({"method": "best"}, "'default' or 'paper'"),
        ({"wording": "x"}, "'neutral', 'graph' or 'model'"),
        ({"context": ["a", "b"]}, "valid string"),
        ({"explanations": "some"}, "boolean"),
        ({"concurrency": 0}, "greater than or equal to 1"),
        ({"per_request": 2.5}, "integer"),
        ({"max_requests": float("inf")}, "finite"),
        ({"retries": "many"}, "integer"),
        ({"temperature": float("nan")}, "finite"),
        ({"timeout": 0}, "greater than 0"),
        ({"max_cost": 1}, "both prices"),
        ({"input_price": 1}, "both prices"),
        ({"cache": 3}, "folder"),
        ({"replies": [3]}, "list of paths"),
        ({"requests": ""}, "path of a file"),
        ({"api_key": "SECRET"}, "no option 'api_key'"),
        ({"api_key_env": "sk-SECRET"}, "name of an environment variable"),
        ({"api_key_env": "OPENAI_API_KEY"}, "api.openai.com/v1 only"),
        ({"base_url": "localhost:8080"}, "http or https"),
        ({"base_url": "http://me:SECRET@localhost/v1"}, "password"),
        ({"base_url": "http://me:SECRET/v1"}, "http or https"),
        ({"base_url": "http://localhost/v1?key=SECRET"}, "query"),
        ({"base_url": "http://api.openai.com/v1"}, "https only"),
    ],
)
def test_bad_options_are_named_and_secrets_are_not(options, message):
    with pytest.raises(InputError, match=message) as caught:
        LLM.of({"model": "m", "base_url": LOCAL, **options})
    assert "SECRET" not in str(caught.value)


def test_options_come_from_r_as_floats_nulls_and_single_strings():
    llm = LLM.of({"model": "ollama/m", "per_request": 4.0, "timeout": None, "replies": "r.jsonl"})
    assert llm == LLM("ollama/m", per_request=4, replies=["r.jsonl"])
    assert isinstance(llm.per_request, int)
    assert LLM.of(llm) is llm
    assert LLM.of(asdict(llm)) == llm
    assert LLM.of("ollama/m") == LLM("ollama/m")


def test_a_key_is_read_late_and_never_held(monkeypatch):
    llm = LLM("m", base_url=LOCAL, api_key_env="LAB_KEY")
    with pytest.raises(InputError, match="LAB_KEY is not set"):
        llm.endpoint.key()
    monkeypatch.setenv("LAB_KEY", "SECRET\n")
    assert llm.endpoint.key() == "SECRET"
    assert "SECRET" not in repr(vars(llm))
    monkeypatch.setenv("LAB_KEY", "SECRET\nMORE")
    with pytest.raises(InputError, match="no key has"):
        llm.endpoint.key()


def test_settings_and_client_load_without_openai():
    code = (
        "import sys, schilda.llm.settings; assert 'pydantic' not in sys.modules;"
        "import schilda.llm.client; assert 'openai' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
