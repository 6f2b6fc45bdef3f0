"""From a model's text to a checked answer, or a complaint, for each item."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel, ValidationError

from schilda.llm.task import Task

_REASONING = r"(?:think|thinking|thought|reasoning)"
_OPENING = re.compile(r'\{\s*"|\[\s*\{')


@dataclass
class CheckedAnswers:
    """`usable` says that some answer had the right form, whatever the task's check made of it."""

    accepted: dict[str, BaseModel] = field(default_factory=dict)
    complaints: dict[str, str] = field(default_factory=dict)
    usable: bool = False


def read_answers(text: str, task: Task, ids: Sequence[str]) -> CheckedAnswers:
    given: dict[str, list[dict[str, Any]]] = {item: [] for item in ids}
    documents = _documents(text)
    for item, entry in _entries(documents):
        if item in given:
            given[item].append(entry)
    checked = CheckedAnswers()
    for item, entries in given.items():
        value = _validated(entries, task.fields) if documents else "The reply held no JSON."
        if isinstance(value, str):
            checked.complaints[item] = value
            continue
        checked.usable = True
        if complaint := task.check(item, value):
            checked.complaints[item] = complaint
        else:
            checked.accepted[item] = value
    return checked


def _validated(entries: list[dict[str, Any]], fields: type[BaseModel]) -> BaseModel | str:
    if not entries:
        return "The reply held no answer with this id."
    try:
        values = [fields.model_validate_json(json.dumps(entry)) for entry in entries]
    except ValidationError as error:
        faults = [f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors()[:3]]
        return f"The answer did not fit the shape ({'; '.join(faults)})."
    if any(value != values[0] for value in values):
        return "The reply held different answers with this id."
    return values[0]


def _documents(text: str) -> list[Any]:
    """Each piece of JSON that stands outside the reasoning, whatever fences or prose surround it."""
    decoder = json.JSONDecoder(strict=False, object_pairs_hook=_without_contradictions)
    try:
        # Tried whole first, so that a tag quoted inside an answer stays text.
        return [decoder.decode(text)]
    except (ValueError, RecursionError):
        text = re.split(f"</{_REASONING}>", text, flags=re.IGNORECASE)[-1]
        text = re.split(f"<{_REASONING}>", text, flags=re.IGNORECASE)[0]
    documents, position = [], 0
    while opening := _OPENING.search(text, position):
        try:
            document, position = decoder.raw_decode(text, opening.start())
            documents.append(document)
        except ValueError:
            position = opening.start() + 1
        except RecursionError:
            break
    return documents


def _without_contradictions(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A name given two values counts as absent. JSON readers would keep the last without a word."""
    last = dict(pairs)
    contradicted = {name for name, value in pairs if value != last[name]}
    return {name: value for name, value in last.items() if name not in contradicted}


def _entries(documents: list[Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Objects with an id, or under one: with no schema enforced, models wrap their answers in many ways."""
    waiting: list[tuple[str, Any]] = [("", document) for document in documents]
    for name, node in waiting:
        if isinstance(node, list):
            waiting.extend(("", part) for part in node)
        elif isinstance(node, dict):
            yield str(node.get("id", name)).strip(), {k: part for k, part in node.items() if k != "id"}
            if "id" not in node:
                waiting.extend(node.items())
