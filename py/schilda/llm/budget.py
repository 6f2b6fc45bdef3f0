"""Requests and spending of one run, held to its limits while many requests are under way."""

import logging

from schilda.errors import arg
from schilda.llm.settings import LLM

logger = logging.getLogger(__name__)


class Budget:
    """Each request reserves the most that it could cost before it leaves, and settles when it ends."""

    def __init__(self, llm: LLM) -> None:
        self._llm = llm
        self._spent = 0.0
        self._reserved: list[float] = []
        self.requests = 0
        self.input_tokens = 0
        self.output_tokens = 0
        self.stopped: str | None = None

    def stop(self, cause: str) -> None:
        if self.stopped is None:
            self.stopped = cause
            logger.info("No more requests are sent. %s", cause)

    def reserve(self, most: float) -> bool:
        """Whether a request may leave now. If not, and the run has not stopped, ask again later."""
        llm = self._llm
        if self.requests >= llm.max_requests:
            self.stop(
                f"The limit of {llm.max_requests} requests was reached. Raise {arg.max_requests} and run "
                "again."
            )
        elif llm.max_cost is not None and self._spent + most > llm.max_cost:
            self.stop(
                f"The next request could pass the spending limit of {llm.max_cost:g}. Raise {arg.max_cost} "
                "and run again."
            )
        if self.stopped or (
            llm.max_cost is not None and self._spent + sum(self._reserved) + most > llm.max_cost
        ):
            return False
        self.requests += 1
        self._reserved.append(most)
        return True

    def settle(self, most: float, cost: float) -> None:
        self._reserved.remove(most)
        self._spent += cost
