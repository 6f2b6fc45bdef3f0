"""Request bodies. No one body suits every server, so parameters are given up as they are refused."""

import re
from enum import IntFlag
from typing import Any

from schilda.llm.prompts import Prompt
from schilda.llm.settings import LLM

_LONGEST_LIST = 10
_TOKEN_FIELDS = ("max_tokens", "max_completion_tokens")
# As said of Gemma by Gemini and vLLM, of early Mistral models by vLLM, and of o1-mini by OpenAI.
_NO_SYSTEM_ROLE = re.compile(r"(?i)developer instruction|system role|roles must alternate|support 'system'")


class Refused(IntFlag):
    """The values stand in the ids of batch files, so they must not change."""

    JSON_SCHEMA = 1
    JSON_OBJECT = 2
    TEMPERATURE = 4
    FIRST_TOKEN_FIELD = 8
    SECOND_TOKEN_FIELD = 16
    SYSTEM_ROLE = 32
    REASONING_EFFORT = 64


def known_refusals(llm: LLM) -> Refused:
    return Refused.JSON_SCHEMA if llm.endpoint.provider == "deepseek" else Refused(0)


def parameters(llm: LLM, refused: Refused) -> dict[str, Any]:
    formats = {Refused.JSON_SCHEMA: "json_schema", Refused.JSON_OBJECT: "json_object"}
    names = _TOKEN_FIELDS[::-1] if llm.endpoint.provider == "openai" else _TOKEN_FIELDS
    fields = {Refused.FIRST_TOKEN_FIELD: names[0], Refused.SECOND_TOKEN_FIELD: names[1]}
    return {
        "response_format": next((name for flag, name in formats.items() if flag not in refused), None),
        "temperature": None if Refused.TEMPERATURE in refused else llm.temperature,
        "token_field": next((name for flag, name in fields.items() if flag not in refused), None),
        "reasoning_effort": None if Refused.REASONING_EFFORT in refused else llm.reasoning_effort,
    }


def request_body(llm: LLM, prompt: Prompt, refused: Refused, token_limit: int) -> dict[str, Any]:
    chosen = parameters(llm, refused)
    body: dict[str, Any] = {"model": llm.endpoint.model, "messages": _messages(prompt, refused)}
    if chosen["response_format"]:
        body["response_format"] = {"type": chosen["response_format"]}
    if chosen["response_format"] == "json_schema":
        schema = _fitted(prompt.schema, bounded=llm.endpoint.is_local)
        body["response_format"]["json_schema"] = {"name": "answers", "strict": True, "schema": schema}
    body |= {name: chosen[name] for name in ("temperature", "reasoning_effort") if chosen[name] is not None}
    if chosen["token_field"]:
        body[chosen["token_field"]] = token_limit
    return body


def _messages(prompt: Prompt, refused: Refused) -> list[dict[str, str]]:
    if Refused.SYSTEM_ROLE in refused:
        return [{"role": "user", "content": f"{prompt.system}\n\n{prompt.user}"}]
    return [{"role": "system", "content": prompt.system}, {"role": "user", "content": prompt.user}]


def _fitted(node: dict[str, Any], bounded: bool) -> dict[str, Any]:
    """Small local models run on to the token limit unless the grammar stops them. Some providers refuse bounds."""
    if "properties" in node:
        return node | {
            "properties": {name: _fitted(part, bounded) for name, part in node["properties"].items()}
        }
    if "items" not in node:
        return {name: value for name, value in node.items() if bounded or name != "maxLength"}
    ids = node["items"].get("properties", {}).get("id", {}).get("enum")
    counts = {"minItems": len(ids), "maxItems": len(ids)} if ids else {"maxItems": _LONGEST_LIST}
    return node | (counts if bounded else {}) | {"items": _fitted(node["items"], bounded)}


def step_down(llm: LLM, refused: Refused, message: str) -> Refused:
    """What else to give up, after a request written under `refused` was turned down with `message`."""
    sent = parameters(llm, refused)
    more = Refused(0)
    if sent["response_format"] and re.search(
        r"(?i)response.?format|schema|json.?(object|mode)|grammar", message
    ):
        more |= Refused.JSON_OBJECT if Refused.JSON_SCHEMA in refused else Refused.JSON_SCHEMA
    if sent["temperature"] is not None and "temperature" in message.lower():
        more |= Refused.TEMPERATURE
    if sent["reasoning_effort"] and re.search(r"(?i)reasoning.?effort|support thinking", message):
        more |= Refused.REASONING_EFFORT
    if sent["token_field"] and re.search(r"(?i)max.?(completion|output|new)?.?tokens", message):
        more |= (
            Refused.SECOND_TOKEN_FIELD if Refused.FIRST_TOKEN_FIELD in refused else Refused.FIRST_TOKEN_FIELD
        )
    if Refused.SYSTEM_ROLE not in refused and _NO_SYSTEM_ROLE.search(message):
        more |= Refused.SYSTEM_ROLE
    return more
