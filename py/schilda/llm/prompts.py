"""A task and a group of items, written out as one request."""

import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from pydantic import BaseModel

from schilda.llm.settings import LLM
from schilda.llm.task import Task

Schema = dict[str, Any]

# Tokenisers keep common words whole, and cut gene symbols and numbers into short pieces.
_PIECE = re.compile(r"[A-Z]?[a-z]{1,10}|[A-Z]{1,3}|\d{1,2}|[^\w\s]{1,3}|\n|\S")


@dataclass(frozen=True)
class Prompt:
    system: str
    user: str
    schema: Schema
    answer_tokens: int
    items: int = 1

    @property
    def tokens(self) -> int:
        return count_tokens(self.system + self.user)

    def key(self, llm: LLM) -> str:
        """Names the reply in the cache and in batch files, whatever parameters the server refuses."""
        endpoint = llm.endpoint
        parts = [endpoint.base_url, endpoint.model, llm.temperature, self.system, self.user]
        parts += [llm.reasoning_effort] if llm.reasoning_effort else []
        return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:40]


def count_tokens(text: str) -> int:
    """A rough count, for any tokeniser."""
    return len(_PIECE.findall(text))


def write_prompt(task: Task, items: Mapping[str, str], complaints: Mapping[str, str], attempt: int) -> Prompt:
    ids = list(items)
    fields = _schema_of(task.fields)
    shape = {"answers": [{"id": "<the item's id>", **_shape(fields)}]}
    parts = [
        task.preamble(ids),
        *(f'<item id="{item}">\n{_inert(text)}\n</item>' for item, text in items.items()),
        _complaints_text(complaints, attempt),
        f"Reply with JSON only, in this shape, with one answer for each of {', '.join(ids)}:\n"
        + json.dumps(shape, ensure_ascii=False),
    ]
    answer = _strict(
        {**fields, "properties": {"id": {"type": "string", "enum": ids}, **fields["properties"]}}
    )
    schema = _strict({"type": "object", "properties": {"answers": {"type": "array", "items": answer}}})
    return Prompt(
        task.instructions, "\n\n".join(filter(None, parts)), schema, task.tokens_per_item * len(ids), len(ids)
    )


def _inert(text: str) -> str:
    """Text that cannot close its item or open another."""
    return re.sub(r"<(?=\s*/?\s*item\b)", "&lt;", text, flags=re.IGNORECASE)


def _complaints_text(complaints: Mapping[str, str], attempt: int) -> str:
    if not complaints:
        return ""
    # The number makes each attempt a new prompt, even when the complaint is the same.
    lines = [f"- {item}: {_inert(complaint)}" for item, complaint in complaints.items()]
    return "\n".join([f"This is attempt {attempt}. The last answers were not accepted:", *lines])


@cache
def _schema_of(fields: type[BaseModel]) -> Schema:
    schema = fields.model_json_schema()
    if "id" in schema["properties"]:
        raise ValueError(f"{fields.__name__} has a field named id, which is taken by the item's id.")
    return _inlined(schema, schema.get("$defs", {}))


def _inlined(node: Any, definitions: Schema) -> Any:
    if isinstance(node, list):
        return [_inlined(part, definitions) for part in node]
    if not isinstance(node, dict):
        return node
    target = definitions[node["$ref"].rpartition("/")[2]] if "$ref" in node else {}
    return {name: _inlined(part, definitions) for name, part in (target | node).items() if name[0] != "$"}


def _strict(node: Schema) -> Schema:
    """The part of JSON Schema that every server takes. Ranges and lengths are checked on arrival."""
    strict: Schema = {name: node[name] for name in ("type", "enum", "maxLength") if name in node}
    if "anyOf" in node:
        strict["anyOf"] = [_strict(option) for option in node["anyOf"]]
    if "items" in node:
        strict["items"] = _strict(node["items"])
    if "properties" in node:
        properties = {name: _strict(part) for name, part in node["properties"].items()}
        strict |= {"properties": properties, "required": list(properties), "additionalProperties": False}
    return strict


def _shape(node: Schema) -> Any:
    """An example with a placeholder for each value: shorter than a schema, and easier for small models."""
    if "properties" in node:
        return {name: _shape(part) for name, part in node["properties"].items()}
    description = node.get("description")
    if "items" in node:
        return [_shape({"description": description, **node["items"]})]
    kinds = " or ".join(option.get("type", "value") for option in node.get("anyOf", [node]))
    if "enum" in node:
        kinds = " | ".join(map(str, node["enum"]))
    if not description:
        return f"<{kinds}>"
    return f"<{description}>" if kinds == "string" else f"<{kinds}: {description}>"
