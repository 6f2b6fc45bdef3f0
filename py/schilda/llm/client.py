"""Asks a model about many items: in groups, in parallel, checked, and again where an answer fails."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from itertools import chain
from typing import Any

from schilda import progress
from schilda.errors import RepliesPending
from schilda.llm.answers import CheckedAnswers, read_answers
from schilda.llm.batch import Batch, shared_batches
from schilda.llm.budget import Budget, Usage
from schilda.llm.cache import ReplyCache, cache_folder
from schilda.llm.pool import Outcome, RequestPool
from schilda.llm.prompts import Prompt, write_prompt
from schilda.llm.request_bodies import parameters
from schilda.llm.responses import Reply
from schilda.llm.retries import TOO_LARGE, Sender
from schilda.llm.settings import LLM
from schilda.llm.task import Answer, Estimate, Failure, Task

__all__ = ["Answer", "Client", "Estimate", "Failure", "Question", "Task", "ask_together"]

Results = dict[str, Answer | Failure]

ATTEMPTS = 3
# So many requests with nothing usable, before any good one, mean that the model or server cannot do the job.
MOST_USELESS_REQUESTS = 8
# The share of a context that a request may plan on, since tokens are counted roughly.
CONTEXT_FILLED = 0.85


@dataclass
class _Request:
    ids: list[str]
    prompt: Prompt
    attempt: int
    earlier: "_Request | None"
    outcome: Outcome = None
    is_from_cache: bool = False
    is_saved: bool = False


@dataclass(eq=False)
class Question:
    """A task put to one model about some items. `results` fills as the answers are accepted."""

    client: "Client"
    task: Task
    items: Mapping[str, str]
    results: Results = field(default_factory=dict)
    complaints: dict[str, str] = field(default_factory=dict)


def ask_together(questions: Sequence[Question]) -> list[Results]:
    """For each question, an answer or a failure for each id, in order. With batch files, may raise RepliesPending."""
    clients = list(dict.fromkeys(question.client for question in questions))
    requests = [(q, request) for q in questions for request in q.client.first_requests(q.task, q.items)]
    batches = {client.sender: client.batch for client in clients if client.batch}
    with RequestPool(batches, alone=all(client.is_alone for client in clients)) as pool:
        while requests:
            _report(questions)
            for question in questions:
                question.complaints.clear()
            cached = [
                (question, request)
                for question, request in requests
                if question.client.enter(question, request)
            ]
            sent = pool.send({client.sender: client.unanswered(requests) for client in clients})
            for (question, request), outcome in chain(((pair, pair[1].outcome) for pair in cached), sent):
                request.outcome = outcome
                question.client.check(question, request)
                _report(questions)
            requests = [(q, new) for q, old in requests for new in _follow_ups(q, old)]
    _write_pending(clients)
    return [
        {item: q.results.get(item) or Failure(str(q.client.usage.stopped)) for item in q.items}
        for q in questions
    ]


def _report(questions: Sequence[Question]) -> None:
    done, total = sum(len(q.results) for q in questions), sum(len(q.items) for q in questions)
    progress.report(questions[0].task.name, done, total)


def _write_pending(clients: Sequence["Client"]) -> None:
    for client in clients:
        if client.batch and client.usage.stopped:
            client.batch.withdraw(client.keys)
    if waiting := dict.fromkeys(client.batch for client in clients if client.batch and client.batch.pending):
        raise RepliesPending(" ".join(batch.write_pending() for batch in waiting))


class Client:
    """The requests of one run to one model. Its limits, and a stop, hold over all that it is asked."""

    def __init__(self, llm: LLM, *, budget: Budget | None = None, batch: Batch | None = None) -> None:
        self.llm = llm
        self.is_alone = budget is None
        self.usage = Usage(budget or Budget([llm]))
        self.sender = Sender(llm, self.usage)
        self.batch = batch or (Batch(llm) if llm.uses_batch_files else None)
        self._cache = ReplyCache(cache_folder(llm))
        self._requests: list[tuple[str, _Request]] = []
        self._has_answered = False
        self._useless = 0

    @classmethod
    def for_all(cls, llms: Sequence[LLM]) -> list["Client"]:
        """Under one budget. Models that name the same file of requests write it together."""
        budget = Budget(llms) if len(llms) > 1 else None
        return [
            cls(llm, budget=budget, batch=batch)
            for llm, batch in zip(llms, shared_batches(llms), strict=True)
        ]

    @property
    def keys(self) -> set[str]:
        return {request.prompt.key(self.llm) for _, request in self._requests}

    def ask(self, task: Task, items: Mapping[str, str]) -> Results:
        return ask_together([Question(self, task, items)])[0]

    def estimate(self, task: Task, items: Mapping[str, str]) -> Estimate:
        """What `ask` would send, leaving out requests that have their reply. Sends nothing."""
        prompts = [request.prompt for request in self.first_requests(task, items)]
        prompts = [prompt for prompt in prompts if not self._has_reply(prompt.key(self.llm))]
        read, written = sum(p.tokens for p in prompts), sum(p.answer_tokens for p in prompts)
        return Estimate(len(prompts), read, written, self.llm.cost(read, written))

    def finish(self) -> None:
        """Close a batch job that has nothing pending: empty the requests file and forget failed replies."""
        if self.batch and not self.llm.dry_run:
            self.batch.finish()

    def record(self) -> dict[str, Any]:
        """The run as plain data. Totals leave out cached replies; each exchange has its own tokens."""
        usage, endpoint = self.usage, self.llm.endpoint
        return {
            "model": endpoint.model,
            "provider": endpoint.provider,
            "endpoint": endpoint.base_url,
            "parameters": parameters(self.llm, self.sender.refused),
            "requests": usage.requests,
            "cache_hits": sum(request.is_from_cache for _, request in self._requests),
            "batch_replies": self.batch.replies_used(self.keys) if self.batch else 0,
            "input_tokens": usage.input_tokens,
            "output_tokens": usage.output_tokens,
            "cost": self.llm.cost(usage.input_tokens, usage.output_tokens),
            "stopped": usage.stopped,
            "exchanges": [_exchange(name, request) for name, request in self._requests if request.outcome],
        }

    def first_requests(self, task: Task, items: Mapping[str, str]) -> list[_Request]:
        """Groups of the task's size, or smaller where those would not fit the server's context."""
        context = None if self.llm.per_request else self.llm.planned_context
        requests, waiting = [], list(items)
        while waiting:
            for size in range(min(self.llm.per_request or task.per_request, len(waiting)), 0, -1):
                prompt = write_prompt(task, {item: items[item] for item in waiting[:size]}, {}, 1)
                if context is None or prompt.tokens + prompt.answer_tokens <= CONTEXT_FILLED * context:
                    break
            requests.append(_Request(waiting[:size], prompt, 1, None))
            del waiting[:size]
        return requests

    def enter(self, question: Question, request: _Request) -> bool:
        """Put a request on record, and say whether the cache has its reply."""
        self._requests.append((question.task.name, request))
        key = request.prompt.key(self.llm)
        if self.batch:
            self.batch.asked.add(key)
        request.outcome = self._cache.get(key)
        request.is_from_cache = request.is_saved = request.outcome is not None
        return request.is_from_cache

    def unanswered(
        self, requests: Sequence[tuple[Question, _Request]]
    ) -> Iterator[tuple[tuple[Question, _Request], Prompt]]:
        for question, request in requests:
            # Replies in files are paid for already, so they are read even after a stop.
            if question.client is self and not request.outcome and (self.batch or not self.usage.stopped):
                yield (question, request), request.prompt

    def check(self, question: Question, request: _Request) -> None:
        """Enter in the question what the outcome settles, and the complaints to ask again with."""
        outcome, results = request.outcome, question.results
        if outcome is None:
            return
        if isinstance(outcome, Failure):
            results.update(dict.fromkeys(request.ids, outcome))
            self._count_useless(outcome.cause)
            return
        if outcome.problem:
            checked = CheckedAnswers(complaints=dict.fromkeys(request.ids, outcome.problem))
        else:
            checked = read_answers(outcome.text, question.task, request.ids)
        results.update({item: Answer(value) for item, value in checked.accepted.items()})
        self._has_answered |= checked.usable
        if checked.accepted:
            self._save(request)
        elif not request.is_from_cache and not (outcome.problem in TOO_LARGE and len(request.ids) > 1):
            self._count_useless(checked.complaints[request.ids[0]])
        if request.attempt < ATTEMPTS:
            question.complaints |= checked.complaints
            return
        for item, complaint in checked.complaints.items():
            advice = self.sender.advice_on(complaint)
            results[item] = Failure(
                f"No answer was accepted in {ATTEMPTS} attempts. {complaint} {advice}".strip()
            )
            self._cache.remove(request.prompt.key(self.llm))  # It may have passed an earlier check.

    def _has_reply(self, key: str) -> bool:
        return bool(self._cache.get(key) or (self.batch and self.batch.has_reply(key)))

    def _save(self, request: _Request | None) -> None:
        """Cache a reply with the attempts that led to it, which a rerun needs to find it."""
        while request and not request.is_saved and isinstance(request.outcome, Reply):
            self._cache.put(request.prompt.key(self.llm), request.outcome)
            request.is_saved = True
            request = request.earlier

    def _count_useless(self, cause: str) -> None:
        self._useless += 1
        if not self._has_answered and self._useless >= MOST_USELESS_REQUESTS:
            self.usage.stop(
                f"The first {MOST_USELESS_REQUESTS} requests brought nothing usable, so no more were sent. "
                f"{cause} {self.sender.advice_on(cause)}".strip()
            )


def _groups(ids: Sequence[str], size: int) -> list[list[str]]:
    return [list(ids[start : start + size]) for start in range(0, len(ids), size)]


def _follow_ups(question: Question, request: _Request) -> Iterator[_Request]:
    task, items, complaints = question.task, question.items, question.complaints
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
