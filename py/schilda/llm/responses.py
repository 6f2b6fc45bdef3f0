"""What a server's response means: a reply, a temporary fault, a refusal, or the end of the run."""

import json
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from functools import cached_property
from typing import Any

from schilda.errors import arg
from schilda.llm.request_bodies import Refused

_NO_CREDIT = re.compile(r"(?i)insufficient.(quota|balance|credit)|credit balance|billing.hard.limit")
_BAD_KEY = re.compile(r"(?i)api.key.(not.valid|invalid|expired)|(invalid|incorrect|valid).api.key")
_NO_MODEL = re.compile(
    r"(?i)model.not.(found|exist)|(invalid|unknown) model|model (\S+ )?(does not exist|not found)"
)
_TOO_LONG = re.compile(r"(?i)context.(length|size|window)|prompt is too long|input token count")
_FLAGGED = re.compile(r"(?i)content.(filter|policy|management policy|exists risk)|flagged")
# The most that a model can write, in the words of DeepSeek, OpenAI, Anthropic and Groq; or that OpenRouter's
# credit pays for.
_CEILING = re.compile(
    r"max_\w*tokens.*?(?:is \[1, |at most |\d > |less than or equal to `?|only afford )(\d+)"
)
_LONGEST_QUOTE = 300
# Servers quote the ends of a refused key, around stars or dots.
_PART_OF_KEY = re.compile(r"\S*\*{3}\S*|\b(?:g?sk[-_]|AIza)\S+")
# OpenRouter's and DeepSeek's finish reasons for a reply that broke off on their side.
_BROKEN_OFF = ("error", "insufficient_system_resource", "aborted")


@dataclass(frozen=True)
class Reply:
    """A model's text, or the `problem` that leaves none to read."""

    text: str = ""
    problem: str | None = None
    input_tokens: int = 0
    output_tokens: int = 0


@dataclass(frozen=True)
class Response:
    """`status` is 0 where nothing came back. `refused` is what the request had already given up.

    `context_tokens` is the context of a server that goes on writing when it is full.
    """

    status: int
    body: str
    refused: Refused
    headers: Mapping[str, str] = field(default_factory=dict)
    may_be_billed: bool = False
    timed_out: bool = False
    context_tokens: int | None = None

    def __post_init__(self) -> None:
        # A gateway has sent its 200 by the time that the provider fails, so the true status is in the body.
        if self.status == 200:
            code = _at(self._error, "code")
            if isinstance(code, int) and code >= 400:
                object.__setattr__(self, "status", code)

    @cached_property
    def document(self) -> Any:
        try:
            document = json.loads(self.body)
        except (ValueError, RecursionError):
            return None
        # Gemini wraps its errors in a list.
        return document[0] if isinstance(document, list) and document else document

    @property
    def _error(self) -> Any:
        return _at(self.document, "error") or _at(self.document, "choices", 0, "error")

    @property
    def has_choice(self) -> bool:
        """Whether the model began to write, which is paid for even if it broke off."""
        return isinstance(_at(self.document, "choices", 0), dict)

    @property
    def is_completion(self) -> bool:
        return self.status == 200 and self.has_choice and self.finish_reason not in _BROKEN_OFF

    @property
    def is_cut_off(self) -> bool:
        """OpenAI and Azure may answer 400 where reasoning has used up the token limit."""
        return self.finish_reason == "length" or (
            self.status == 400 and "output limit was reached" in self.body
        )

    @property
    def finish_reason(self) -> str:
        return str(_at(self.document, "choices", 0, "finish_reason")).lower()

    @property
    def content(self) -> str:
        content = _at(self.document, "choices", 0, "message", "content")
        if isinstance(content, list):
            content = "".join(str(_at(part, "text") or "") for part in content if _at(part, "type") == "text")
        return _encodable(content) if isinstance(content, str) else ""

    @property
    def is_declined(self) -> bool:
        if self.status in (400, 403):
            return bool(_FLAGGED.search(str(self._error)))
        refusal = _at(self.document, "choices", 0, "message", "refusal")
        return bool(refusal) or self.finish_reason.startswith(("content_filter", "refusal"))

    @property
    def usage(self) -> tuple[int, int] | None:
        read, written, total = (
            _at(self.document, "usage", f"{part}_tokens") for part in ("prompt", "completion", "total")
        )
        if not (isinstance(read, int) and isinstance(written, int) and read > 0 and written >= 0):
            return None
        # Some servers count reasoning, which is paid for, in the total alone.
        return read, max(written, total - read if isinstance(total, int) else 0)

    @property
    def is_temporary(self) -> bool:
        """Whether the same request may do better later. A 200 that is no completion is a gateway's page."""
        return self.status in (0, 200, 408, 409, 429) or self.status >= 500 or self._awaits_credit

    @property
    def _awaits_credit(self) -> bool:
        """OpenRouter sets credit aside for requests under way, and frees it as they end."""
        return self.status == 402 and ("in_flight_budget" in self.body or "retry-after" in self.headers)

    @property
    def is_from_ollama(self) -> bool:
        return bool(_at(self.document, "system_fingerprint") == "fp_ollama")

    @property
    def is_too_long(self) -> bool:
        if self.status == 429:  # More tokens than a minute's allowance, so no wait would help.
            return "Request too large" in self.body
        return self.status == 413 or (self.status in (400, 422) and bool(_TOO_LONG.search(self.body)))

    @property
    def blames_token_limit(self) -> bool:
        """vLLM counts the room kept for the reply against the context, and OpenAI against a minute's allowance."""
        words = re.search(r"in the (completion|output)|max_\w*tokens|output tokens", self.body)
        return self.is_too_long and (self.status == 429 or bool(words))

    @property
    def token_ceiling(self) -> int | None:
        """The highest token limit that the model takes, where the request asked for more."""
        stated = self.status in (400, 402, 422) and not self.is_too_long and _CEILING.search(self._words)
        return int(stated[1]) if stated else None

    @property
    def _words(self) -> str:
        # OpenRouter's own message says only that the provider returned an error.
        said = _at(self._error, "metadata", "raw") or _at(self._error, "message") or self._error
        said = said or _at(self.document, "message") or _at(self.document, "detail") or ""
        said = _PART_OF_KEY.sub("[key]", str(said))
        return "".join(filter(str.isprintable, " ".join(_encodable(said).split())[:_LONGEST_QUOTE])).rstrip(
            "."
        )

    @property
    def fault(self) -> str:
        if self.status == 0:
            return self.body
        unsaid = f"the reply broke off ({self.finish_reason})" if self.has_choice else "no reply from a model"
        return f"The server answered with status {self.status}: {self._words or unsaid}."

    def fatal_cause(self, model: str) -> str | None:
        """Why no other request would do better, if that is so: the server's words, and advice where it is sure."""
        advice = self._fatal_advice(model)
        if advice is None:
            return None
        said = f": {self._words}" if self._words else ""
        return f"The server answered with status {self.status}{said}. {advice}".strip()

    def _fatal_advice(self, model: str) -> str | None:
        if (self.has_choice and self.status == 200) or self._awaits_credit:  # A model's words prove nothing.
            return None
        if self.status == 429 and re.search(r"\blimit: 0\b", self.body):
            return f"The account's plan does not include {model!r}. Name another model, or change the plan."
        if self.status == 402 or _NO_CREDIT.search(self.body):
            return "The account has no credit left. Add credit and run again."
        if self.status == 429 and re.search("PerDay|per-day", self.body):
            return "The account's quota for the day is used up. Run again tomorrow, or raise it."
        if self.status == 401 or _BAD_KEY.search(self.body):
            return f"Check the key, and that {arg.api_key_env} names its variable."
        if self.status in (400, 404) and "v1/responses" in self.body:
            return (
                f"{model!r} is not offered through chat completions, which schilda uses. Name another model."
            )
        # Where a 403 or 404 has words of its own, they may be about the region, the account or a data policy.
        is_unexplained = self._words.lower() in ("", "not found", "file not found", "method not allowed")
        if (self.status in (404, 405) and is_unexplained) or self._names_no_model:
            return (
                f"It has no model {model!r} at this address. Check the name, and {arg.base_url}, which often "
                "ends in /v1."
            )
        if 300 <= self.status < 400:
            return f"It redirects, which is never followed. Correct {arg.base_url}."
        return "" if self.status in (403, 404, 405) else None

    @property
    def _names_no_model(self) -> bool:
        """OpenAI gives an unverified organisation the code model_not_found too, so the words decide."""
        return bool(_NO_MODEL.search(self._words or self.body))

    @property
    def delay(self) -> float | None:
        """Seconds that the server asks for before the next try."""
        with suppress(KeyError, ValueError):
            return float(self.headers["retry-after-ms"]) / 1000
        with suppress(KeyError, ValueError):
            return float(self.headers["retry-after"])
        with suppress(KeyError, ValueError):
            return parsedate_to_datetime(self.headers["retry-after"]).timestamp() - time.time()
        in_body = re.search(r'(?:"retryDelay":\s*"|retry in )(\d+(?:\.\d+)?)s', self.body)
        return float(in_body[1]) if in_body else None


def _at(node: Any, *path: str | int) -> Any:
    try:
        for step in path:
            node = node[step]
    except (LookupError, TypeError):
        return None
    return node


def _encodable(text: str) -> str:
    """JSON can carry half a surrogate pair, which no file can."""
    return text.encode(errors="replace").decode()
