"""Asks a model about many items: in groups, in parallel, checked, and again where an answer fails."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from schilda import progress
from schilda.llm.answers import CheckedAnswers, read_answers
from schilda.llm.batch import Batch
from schilda.llm.budget import Budget
from schilda.llm.cache import ReplyCache, cache_folder
from schilda.llm.dialect import parameters
from schilda.llm.pool import Outcome, RequestPool
from schilda.llm.prompts import Prompt, write_prompt
from schilda.llm.responses import Reply
from schilda.llm.retries import Sender
from schilda.llm.settings import LLM
from schilda.llm.task import Answer, Estimate, Failure, Task

__all__ = ["Answer", "Client", "Estimate", "Failure", "Task"]

ATTEMPTS = 3
# So many requests with nothing usable, before any good one, mean that the model or server cannot do the job.
MOST_USELESS_REQUESTS = 8


@dataclass
class _Request:
    ids: list[str]
    prompt: Prompt
    attempt: int
    earlier: "_Request | None"
    outcome: Outcome = None
    is_from_cache: bool = False
    is_saved: bool = False


class Client:
    """The requests of one run to one model. Its limits, and a stop, hold over all calls of `ask`."""

    def __init__(self, llm: LLM) -> None:
        self.llm = llm
        self._budget = Budget(llm)
        self._sender = Sender(llm, self._budget)
        self._cache = ReplyCache(cache_folder(llm))
        self._batch = Batch(llm) if llm.uses_batch_files else None
        self._requests: list[tuple[str, _Request]] = []
        self._has_answered = False
        self._useless = 0
        if llm.dry_run:
            self._budget.stop("This is a dry run, so nothing was sent.")

    def ask(self, task: Task, items: Mapping[str, str]) -> dict[str, Answer | Failure]:
        """An answer or a failure for each id, in order. With batch files, may raise RepliesPending."""
        results: dict[str, Answer | Failure] = {}
        requests = self._first_requests(task, items)
        with RequestPool(self.llm, self._sender, self._batch) as pool:
            while requests:
                progress.report(task.name, len(results), len(items))
                self._requests += [(task.name, request) for request in requests]
                complaints: dict[str, str] = {}
                for request in self._answered(requests, pool):
                    complaints |= self._check(task, request, results)
                    progress.report(task.name, len(results), len(items))
                requests = [new for old in requests for new in _follow_ups(task, items, old, complaints)]
        if self._batch and self._batch.pending:
            if not self._budget.stopped:
                raise self._batch.write_pending(
                    {request.prompt.key(self.llm) for _, request in self._requests}
                )
            self._batch.pending.clear()
        return {item: results.get(item) or Failure(str(self._budget.stopped)) for item in items}

    def estimate(self, task: Task, items: Mapping[str, str]) -> Estimate:
        """What `ask` would send, leaving out requests that have their reply. Sends nothing."""
        prompts = [request.prompt for request in self._first_requests(task, items)]
        prompts = [prompt for prompt in prompts if not self._has_reply(prompt.key(self.llm))]
        read, written = sum(p.tokens for p in prompts), sum(p.answer_tokens for p in prompts)
        return Estimate(len(prompts), read, written, self.llm.cost(read, written))

    def finish(self) -> None:
        """Close a batch job that has nothing pending: empty the requests file and forget failed replies."""
        if self._batch and not self.llm.dry_run:
            self._batch.finish()

    def record(self) -> dict[str, Any]:
        """The run as plain data. Totals leave out cached replies; each exchange has its own tokens."""
        budget, endpoint = self._budget, self.llm.endpoint
        return {
            "model": endpoint.model,
            "provider": endpoint.provider,
            "endpoint": endpoint.base_url,
            "parameters": parameters(self.llm, self._sender.refused),
            "requests": budget.requests,
            "cache_hits": sum(request.is_from_cache for _, request in self._requests),
            "batch_replies": self._batch.replies_used if self._batch else 0,
            "input_tokens": budget.input_tokens,
            "output_tokens": budget.output_tokens,
            "cost": self.llm.cost(budget.input_tokens, budget.output_tokens),
            "stopped": budget.stopped,
            "exchanges": [_exchange(name, request) for name, request in self._requests if request.outcome],
        }

    def _first_requests(self, task: Task, items: Mapping[str, str]) -> list[_Request]:
        return [
            _Request(ids, write_prompt(task, {item: items[item] for item in ids}, {}, 1), 1, None)
            for ids in _groups(list(items), self.llm.per_request or task.per_request)
        ]

    def _has_reply(self, key: str) -> bool:
        return bool(self._cache.get(key) or (self._batch and self._batch.has_reply(key)))

    def _answered(self, requests: list[_Request], pool: RequestPool) -> Iterator[_Request]:
        for request in requests:
            request.outcome = self._cache.get(request.prompt.key(self.llm))
            if request.outcome:
                request.is_from_cache = request.is_saved = True
                yield request
        # Replies in files are paid for already, so they are read even after a stop.
        wanted = (
            (r, r.prompt) for r in requests if not r.outcome and (self._batch or not self._budget.stopped)
        )
        for request, outcome in pool.send(wanted):
            request.outcome = outcome
            yield request

    def _check(self, task: Task, request: _Request, results: dict[str, Answer | Failure]) -> dict[str, str]:
        """Enter what the outcome settles in `results`, and return the complaints to ask again with."""
        outcome = request.outcome
        if outcome is None:
            return {}
        if isinstance(outcome, Failure):
            results.update(dict.fromkeys(request.ids, outcome))
            self._count_useless(outcome.cause)
            return {}
        if outcome.problem:
            checked = CheckedAnswers(complaints=dict.fromkeys(request.ids, outcome.problem))
        else:
            checked = read_answers(outcome.text, task, request.ids)
        results.update({item: Answer(value) for item, value in checked.accepted.items()})
        self._has_answered |= checked.usable
        if checked.accepted:
            self._save(request)
        elif not request.is_from_cache:
            self._count_useless(checked.complaints[request.ids[0]])
        if request.attempt < ATTEMPTS:
            return checked.complaints
        for item, complaint in checked.complaints.items():
            results[item] = Failure(f"No answer was accepted in {ATTEMPTS} attempts. {complaint}")
            self._cache.remove(request.prompt.key(self.llm))  # It may have passed an earlier check.
        return {}

    def _save(self, request: _Request | None) -> None:
        """Cache a reply with the attempts that led to it, which a rerun needs to find it."""
        while request and not request.is_saved and isinstance(request.outcome, Reply):
            self._cache.put(request.prompt.key(self.llm), request.outcome)
            request.is_saved = True
            request = request.earlier

    def _count_useless(self, cause: str) -> None:
        self._useless += 1
        if not self._has_answered and self._useless >= MOST_USELESS_REQUESTS:
            self._budget.stop(
                f"The first {MOST_USELESS_REQUESTS} requests brought nothing usable, so no more were sent. {cause}"
            )


def _groups(ids: Sequence[str], size: int) -> list[list[str]]:
    return [list(ids[start : start + size]) for start in range(0, len(ids), size)]


def _follow_ups(
    task: Task, items: Mapping[str, str], request: _Request, complaints: Mapping[str, str]
) -> Iterator[_Request]:
    attempt = request.attempt + 1
    # Last attempts go alone, so that a failure is never cached along with another item's answer.
    size = 1 if attempt == ATTEMPTS else max(1, len(request.ids) // 2)
    for ids in _groups([item for item in request.ids if item in complaints], size):
        prompt = write_prompt(task, {i: items[i] for i in ids}, {i: complaints[i] for i in ids}, attempt)
        yield _Request(ids, prompt, attempt, request)


def _exchange(task: str, request: _Request) -> dict[str, Any]:
    outcome = request.outcome
    reply = asdict(Reply(problem=outcome.cause) if isinstance(outcome, Failure) else outcome or Reply())
    return {
        "task": task,
        "attempt": request.attempt,
        "ids": request.ids,
        "instructions": request.prompt.system,
        "prompt": request.prompt.user,
        "reply": reply.pop("text"),
        **reply,
        "cached": request.is_from_cache,
    }
