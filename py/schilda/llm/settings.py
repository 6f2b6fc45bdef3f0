"""The user's choice of model, and the limits on its use."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, fields, replace
from functools import cache, cached_property
from typing import Annotated, Any, Literal

from schilda.errors import InputError, arg, listed
from schilda.llm.providers import PROVIDERS, Endpoint, find_endpoint

FilePath = str | os.PathLike[str]

# Ollama's default, and the smallest that local servers commonly have.
LOCAL_CONTEXT = 4096
_BOUNDS: dict[str, dict[str, Any]] = {
    "model": {"pattern": r"\S"},
    "api_key_env": {"pattern": r"^[A-Z_][A-Z0-9_]*$"},
    "timeout": {"gt": 0},
    **{name: {"ge": 1} for name in ("per_request", "concurrency", "max_tokens", "context_tokens")},
    **{
        name: {"ge": 0}
        for name in ("retries", "max_requests", "temperature", "max_cost", "input_price", "output_price")
    },
}
_PATHS = ("cache", "requests", "replies")
# Where pydantic's own message would not say what to do.
_ADVICE = {
    "model": 'No model is named. Give a name as text, such as "ollama/llama3.3".',
    "api_key_env": "Give the upper-case name of an environment variable, such as MY_API_KEY, and put the key in that.",
    "cache": "Give a folder, True or False.",
    "requests": "Give the path of a file to write.",
    "replies": "Give the path of a file, or a list of paths.",
}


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
        temperature, reasoning_effort: Left to the server unless given. An effort is a word such as "low".
        max_tokens: The longest reply, with its hidden reasoning. By default 32,000 more than the answers need,
            raised once if a reply is cut off.
        context_tokens: The server's context, to which requests are sized. 4,096 is assumed of a local server.
        concurrency, timeout, retries: Requests under way at once, seconds for a whole request, and resends
            after a temporary fault.
        max_requests, max_cost: Limits on a run. `max_cost` needs both prices.
        input_price, output_price: Per million tokens.
        cache: A folder for replies, True for the usual one, or False.
        dry_run: Count requests and tokens, and send nothing.
        requests, replies: Batch files: where to write pending requests, and the replies to read. Nothing is
            sent.

    Example:
        llm = schilda.LLM("ollama/llama3.3", context="day 3 after injury", dry_run=True)
        schilda.annotate({"0": ["MS4A1", "CD79A", "CD19"]}, llm=llm)
    """

    model: str
    _: KW_ONLY
    base_url: str | None = None
    api_key_env: str | None = None
    method: Literal["default", "paper"] = "default"
    context: str | None = None
    wording: Literal["neutral", "graph", "model"] = "neutral"
    mixture_hint: bool = True
    explanations: bool = True
    per_request: int | None = None
    temperature: float | None = None
    reasoning_effort: str | None = None
    max_tokens: int | None = None
    context_tokens: int | None = None
    concurrency: int = 64
    timeout: float = 900.0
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
        self._check_values()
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
    def planned_context(self) -> int | None:
        is_small = self.endpoint.is_local or self.endpoint.is_ollama
        return self.context_tokens or (LOCAL_CONTEXT if is_small else None)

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

    def _check_values(self) -> None:
        """Also converts: R hands whole numbers over as floats, and 1 and 1.0 must share a cache entry."""
        from pydantic import ValidationError

        for name, adapter in _adapters().items():
            value = getattr(self, name)
            try:
                object.__setattr__(self, name, adapter.validate_python(value))
            except ValidationError as error:
                # The usual mistake with these two is to pass a key, which must not be repeated.
                found = "not usable" if name in ("base_url", "api_key_env") else repr(value)
                advice = _ADVICE.get(name) or f"{error.errors()[0]['msg']}."
                raise InputError(f"{arg(name)} is {found}. {advice}") from None
        object.__setattr__(self, "replies", self.reply_files)
        prices = (self.input_price, self.output_price)
        if None in prices and (prices != (None, None) or self.max_cost is not None):
            raise InputError(
                f"Cost cannot be counted without both prices. Give {arg.input_price} and {arg.output_price}, "
                "per million tokens."
            )


def models_of(llm: Any) -> list[LLM]:
    """The models that `annotate` was given: none, one, or a list for a consensus."""
    if llm is None:
        return []
    models = [LLM.of(each) for each in (llm if isinstance(llm, list | tuple) else [llm])]
    if not models:
        raise InputError(f"{arg.llm} is an empty list. Name a model, or leave it out.")
    if len({(each.endpoint, each.temperature, each.reasoning_effort) for each in models}) < len(models):
        raise InputError(f"{arg.llm} names one model twice, which would give it two votes. Name each once.")
    if len(models) > 1 and any(each.method == "paper" for each in models):
        raise InputError(
            f"The paper's method has one model. Name one, or leave out {arg('method', 'paper')}."
        )
    if any(each.max_cost is not None for each in models) and (
        unpriced := [each.model for each in models if each.input_price is None]
    ):
        raise InputError(
            f"{arg.max_cost} holds for all the models together, and {listed(unpriced)} has no prices. Give each "
            f"{arg.input_price} and {arg.output_price}, which may be 0."
        )
    return [replace(each, dry_run=any(other.dry_run for other in models)) for each in models]


@cache
def _adapters() -> dict[str, Any]:
    """One pydantic validator for each setting. pydantic loads only once a model is named."""
    from pydantic import AfterValidator, ConfigDict, Field, TypeAdapter

    finite = ConfigDict(allow_inf_nan=False)
    adapters = {}
    for each in fields(LLM):
        checks = [AfterValidator(_no_empty_path)] if each.name in _PATHS else []
        checked: Any = Annotated[each.type, Field(**_BOUNDS.get(each.name, {})), *checks]
        adapters[each.name] = TypeAdapter(checked, config=finite)
    return adapters


def _no_empty_path(value: Any) -> Any:
    if value == "" or (isinstance(value, list | tuple) and "" in value):
        raise ValueError
    return value
