"""The user's choice of model, and the limits on its use."""

import math
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, fields
from functools import cached_property
from numbers import Real
from typing import Any

from schilda.errors import InputError, arg, listed
from schilda.llm.providers import PROVIDERS, Endpoint, find_endpoint

FilePath = str | os.PathLike[str]

CHOICES = {"method": ("default", "paper"), "wording": ("neutral", "graph", "model")}
_LEAST_COUNTS = {"per_request": 1, "concurrency": 1, "retries": 0, "max_requests": 0}
_AMOUNTS = ("temperature", "timeout", "max_cost", "input_price", "output_price")


@dataclass(frozen=True)
class LLM:
    """A language model and how to use it. It never holds a key: keys come from the environment.

    Args:
        model: A name of a well-known family (`gpt-5`), `provider/name` (`ollama/llama3.3`), or, with
            `base_url` or batch files, any name.
        base_url, api_key_env: An OpenAI-compatible server, and the name of the environment variable that
            holds its key.
        method, context, wording, mixture_hint, explanations: How clusters are put to the model.
        per_request: Items in one request. By default each task chooses.
        temperature: Left to the server unless given.
        concurrency, timeout, retries: Requests under way at once, seconds for a whole request, and resends
            after a passing fault.
        max_requests, max_cost: Limits on a run. `max_cost` needs both prices.
        input_price, output_price: Per million tokens.
        cache: A folder for replies, True for the usual one, or False.
        dry_run: Count requests and tokens, and send nothing.
        requests, replies: Batch files: where to write pending requests, and the replies to read. Nothing is
            sent.
    """

    model: str
    _: KW_ONLY
    base_url: str | None = None
    api_key_env: str | None = None
    method: str = "default"
    context: str | None = None
    wording: str = "neutral"
    mixture_hint: bool = True
    explanations: bool = True
    per_request: int | None = None
    temperature: float | None = None
    concurrency: int = 64
    timeout: float = 300.0
    retries: int = 3
    max_requests: int = 1000
    max_cost: float | None = None
    input_price: float | None = None
    output_price: float | None = None
    cache: bool | FilePath = True
    dry_run: bool = False
    requests: FilePath | None = None
    replies: Sequence[FilePath] | FilePath = ()

    def __post_init__(self) -> None:
        self._check_words()
        self._check_numbers()
        self._check_files()
        if self.endpoint.base_url is None and not self.uses_batch_files:
            raise InputError(
                f"The name {self.model!r} does not say who serves the model, so nothing was sent. Give "
                f"{arg.base_url}, or write provider/{self.model} with one of {listed(PROVIDERS)}."
            )

    @classmethod
    def of(cls, llm: "LLM | str | Mapping[str, Any]") -> "LLM":
        """From an LLM, a model's name, or a mapping of options in which None means the default."""
        if isinstance(llm, LLM):
            return llm
        if isinstance(llm, str):
            return cls(llm)
        if not isinstance(llm, Mapping):
            raise InputError(f"{arg.llm} is a {type(llm).__name__}. Give a model's name or a schilda.LLM.")
        known = [field.name for field in fields(cls)]
        if unknown := [name for name in llm if name not in known]:
            raise InputError(f"A model has no option {listed(unknown)}. Choose from {listed(known, 30)}.")
        return cls(**{"model": "", **{name: value for name, value in llm.items() if value is not None}})

    @cached_property
    def endpoint(self) -> Endpoint:
        return find_endpoint(self.model, self.base_url, self.api_key_env)

    @property
    def reply_files(self) -> tuple[FilePath, ...]:
        return (self.replies,) if isinstance(self.replies, str | os.PathLike) else tuple(self.replies)

    @property
    def uses_batch_files(self) -> bool:
        return self.requests is not None or bool(self.replies)

    def cost(self, input_tokens: int, output_tokens: int) -> float | None:
        if self.input_price is None or self.output_price is None:
            return None
        return (input_tokens * self.input_price + output_tokens * self.output_price) / 1e6

    def _check_words(self) -> None:
        if not isinstance(self.model, str) or not self.model.strip():
            raise InputError('No model is named. Give a name as text, such as "ollama/llama3.3".')
        for name in ("base_url", "api_key_env", "context"):
            if not isinstance(getattr(self, name), str | None):
                raise InputError(
                    f"{arg(name)} is a {type(getattr(self, name)).__name__}. Give one piece of text."
                )
        # The value is not repeated: the usual mistake is to pass the key itself.
        if self.api_key_env is not None and not re.fullmatch(r"[A-Z_][A-Z0-9_]*", self.api_key_env):
            raise InputError(
                f"{arg.api_key_env} must be the upper-case name of an environment variable, such as "
                "MY_API_KEY. Put the key itself in that variable."
            )
        for name, choices in CHOICES.items():
            if getattr(self, name) not in choices:
                raise InputError(f"{arg(name)} is {getattr(self, name)!r}. Choose from {listed(choices)}.")
        for name in ("mixture_hint", "explanations", "dry_run"):
            if not isinstance(getattr(self, name), bool):
                raise InputError(f"{arg(name)} is {getattr(self, name)!r}. Give True or False.")

    def _check_numbers(self) -> None:
        for field in fields(self):
            name, value = field.name, getattr(self, field.name)
            if value is None and field.default is None:
                continue
            # R hands whole numbers over as floats, and 1 and 1.0 must share a cache entry.
            if name in _LEAST_COUNTS:
                if not _is_number(value) or value % 1 or value < _LEAST_COUNTS[name]:
                    raise InputError(
                        f"{arg(name)} is {value!r}. Give a whole number from {_LEAST_COUNTS[name]} up."
                    )
                object.__setattr__(self, name, int(value))
            elif name in _AMOUNTS:
                if not _is_number(value) or value < 0:
                    raise InputError(f"{arg(name)} is {value!r}. Give a finite number that is not negative.")
                object.__setattr__(self, name, float(value))
        if self.timeout == 0:
            raise InputError("timeout is 0, so every request would fail. Give a number of seconds.")
        prices = (self.input_price, self.output_price)
        if None in prices and (prices != (None, None) or self.max_cost is not None):
            raise InputError(
                f"Cost cannot be counted without both prices. Give {arg.input_price} and {arg.output_price}, "
                "per million tokens."
            )

    def _check_files(self) -> None:
        if not isinstance(self.cache, bool) and not _is_path(self.cache):
            raise InputError(f"cache is {self.cache!r}. Give a folder, True or False.")
        if self.requests is not None and not _is_path(self.requests):
            raise InputError(f"{arg.requests} is {self.requests!r}. Give the path of a file to write.")
        if not isinstance(self.replies, Sequence | os.PathLike) or not all(map(_is_path, self.reply_files)):
            raise InputError(
                f"{arg.replies} is {self.replies!r}. Give the path of a file, or a list of paths."
            )
        object.__setattr__(self, "replies", self.reply_files)


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def _is_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike) and value != ""
