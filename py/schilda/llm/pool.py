"""Runs requests side by side, to one model or several, while the caller stays synchronous."""

from collections import Counter
from collections.abc import Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack
from functools import cached_property
from itertools import islice
from typing import TypeVar

from anyio.from_thread import BlockingPortal, start_blocking_portal

from schilda import progress
from schilda.errors import InputError
from schilda.llm.prompts import Prompt
from schilda.llm.responses import Reply
from schilda.llm.retries import Sender, Transport
from schilda.llm.task import Failure

Label = TypeVar("Label")
Outcome = Reply | Failure | None


class RequestPool(ExitStack):
    """The event loop has a thread of its own, since a notebook's is already running one.

    Nothing is started, and no key is needed, until the first prompt. Leaving on an exception, such as
    an interrupt, abandons what is under way.
    """

    def __init__(self, batches: Mapping[Sender, Transport], *, alone: bool) -> None:
        """A model that is not `alone` and cannot be reached, as with no key, fails without stopping the rest."""
        super().__init__()
        self._transports = dict(batches)
        self._alone = alone
        self._started: list[Future[Outcome]] = []

    def send(
        self, prompts: Mapping[Sender, Iterator[tuple[Label, Prompt]]]
    ) -> Iterator[tuple[Label, Outcome]]:
        """Outcomes as they come. The caller sees each before its place goes to another prompt."""
        under_way: dict[Future[Outcome], tuple[Sender, Label]] = {}
        while True:
            busy = Counter(sender for sender, _ in under_way.values())
            for sender, waiting in prompts.items():
                # Files are read in order, so that every run of a batch takes the same path.
                width = 1 if sender.llm.uses_batch_files else sender.llm.concurrency
                for label, prompt in islice(waiting, width - busy[sender]):
                    if transport := self._transport(sender):
                        self._started.append(self._portal.start_task_soon(sender.send, prompt, transport))
                        under_way[self._started[-1]] = sender, label
            if not under_way:
                return
            while not (done := wait(under_way, progress.PULSE_SECONDS, FIRST_COMPLETED).done):
                progress.pulse()
            for future in done:
                yield under_way.pop(future)[1], future.result()

    @cached_property
    def _portal(self) -> BlockingPortal:
        return self.enter_context(start_blocking_portal())

    def _transport(self, sender: Sender) -> Transport | None:
        if sender not in self._transports:
            from schilda.llm.connection import Connection

            try:
                self._transports[sender] = connection = Connection(sender.llm)
            except InputError as error:
                if self._alone:
                    raise
                sender.usage.stop(str(error))
                return None
            self.callback(self._portal.call, connection.close)
            self.callback(self._abandon)
        return self._transports[sender]

    def _abandon(self) -> None:
        for future in self._started:
            future.cancel()
