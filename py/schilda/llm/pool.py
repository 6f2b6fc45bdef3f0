"""Runs requests side by side while the caller stays synchronous."""

from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack
from typing import TypeVar

from anyio.from_thread import BlockingPortal, start_blocking_portal

from schilda import progress
from schilda.llm.batch import Batch
from schilda.llm.prompts import Prompt
from schilda.llm.responses import Reply
from schilda.llm.retries import Sender, Transport
from schilda.llm.settings import LLM
from schilda.llm.task import Failure

Label = TypeVar("Label")
Outcome = Reply | Failure | None


class RequestPool(ExitStack):
    """The event loop has a thread of its own, since a notebook's is already running one.

    Nothing is started, and no key is needed, until the first prompt. Leaving on an exception, such as
    an interrupt, abandons what is under way.
    """

    def __init__(self, llm: LLM, sender: Sender, batch: Batch | None) -> None:
        super().__init__()
        self._llm = llm
        self._sender = sender
        self._transport: Transport | None = batch
        self._portal: BlockingPortal | None = None
        self._started: list[Future[Outcome]] = []
        # Files are read in order, so that every run of a batch takes the same path.
        self._width = 1 if batch else llm.concurrency

    def send(self, prompts: Iterable[tuple[Label, Prompt]]) -> Iterator[tuple[Label, Outcome]]:
        """Outcomes as they come. The caller sees each before its place goes to another prompt."""
        under_way: dict[Future[Outcome], Label] = {}
        for label, prompt in prompts:
            under_way[self._start(prompt)] = label
            if len(under_way) == self._width:
                yield from _finished(under_way)
        while under_way:
            yield from _finished(under_way)

    def _start(self, prompt: Prompt) -> Future[Outcome]:
        if self._portal is None:
            self._portal = self.enter_context(start_blocking_portal())
        if self._transport is None:
            from schilda.llm.live import Connection

            self._transport = connection = Connection(self._llm)
            self.callback(self._portal.call, connection.close)
            self.callback(self._abandon)
        self._started.append(self._portal.start_task_soon(self._sender.send, prompt, self._transport))
        return self._started[-1]

    def _abandon(self) -> None:
        for future in self._started:
            future.cancel()


def _finished(under_way: dict[Future[Outcome], Label]) -> Iterator[tuple[Label, Outcome]]:
    while not (done := wait(under_way, progress.PULSE_SECONDS, FIRST_COMPLETED).done):
        progress.pulse()
    for future in done:
        yield under_way.pop(future), future.result()
