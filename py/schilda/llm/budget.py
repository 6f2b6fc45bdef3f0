"""Requests and spending of one run, held to its limits while many requests are under way."""

import logging
import math
from collections.abc import Sequence

from schilda.errors import arg
from schilda.llm.settings import LLM

logger = logging.getLogger(__name__)


class Budget:
    """One for all of a run's models, with the tightest of their limits.

    Each request reserves the most that it could cost before it leaves, and settles when it ends.
    """

    def __init__(self, llms: Sequence[LLM]) -> None:
        self.max_requests = min(llm.max_requests for llm in llms)
        self.max_cost = min((llm.max_cost for llm in llms if llm.max_cost is not None), default=math.inf)
        self._requests = 0
        self._spent = 0.0
        self._reserved: list[float] = []
        self.stopped = "This is a dry run, so nothing was sent." if any(llm.dry_run for llm in llms) else None

    @property
    def left(self) -> float:
        return self.max_cost - self._spent

    def reserve(self, most: float) -> bool:
        """Whether a request may leave now. If not, and the run has not stopped, ask again later."""
        if self._requests >= self.max_requests:
            self._stop(f"The limit of {self.max_requests} requests was reached", arg.max_requests)
        elif most > self.left:
            self._stop(f"The next request could pass the spending limit of {self.max_cost:g}", arg.max_cost)
        if self.stopped or sum(self._reserved) + most > self.left:
            return False
        self._requests += 1
        self._reserved.append(most)
        return True

    def settle(self, most: float, cost: float) -> None:
        self._reserved.remove(most)
        self._spent += cost

    def _stop(self, cause: str, limit: str) -> None:
        if self.stopped is None:
            self.stopped = f"{cause}. Raise {limit} and run again."
            logger.info("No more requests are sent. %s", self.stopped)


class Usage:
    """One model's part of a budget. It can stop while the others go on."""

    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self.requests = 0
        self.input_tokens = 0
        self.output_tokens = 0
        self._stopped: str | None = None

    @property
    def stopped(self) -> str | None:
        return self._stopped or self.budget.stopped

    def stop(self, cause: str) -> None:
        if self.stopped is None:
            self._stopped = cause
            logger.info("No more requests are sent to this model. %s", cause)
