"""Gets one prompt its reply, through retries, refused parameters and limits."""

import asyncio
import itertools
import json
import math
import random
import sys
import time
from typing import Any, Protocol

from schilda.errors import arg
from schilda.llm.budget import Budget
from schilda.llm.dialect import Refused, known_refusals, parameters, request_body, step_down
from schilda.llm.prompts import Prompt, count_tokens
from schilda.llm.responses import Reply, Response
from schilda.llm.settings import LLM
from schilda.llm.task import Failure

FIRST_PAUSE, LONGEST_PAUSE, LONGEST_DELAY = 0.5, 8.0, 120.0
_POLL = 0.02
# Hidden reasoning counts against the token limit. Local servers have small contexts and slow tokens.
_REASONING_ROOM, _LOCAL_REASONING_ROOM = 4096, 1024


class Transport(Protocol):
    async def send(self, name: str, body: dict[str, Any], refused: Refused) -> Response | None:
        """The response to the sending called `name`, or None if it is yet to come."""


class Sender:
    def __init__(self, llm: LLM, budget: Budget) -> None:
        self._llm = llm
        self._budget = budget
        self.refused = known_refusals(llm)
        self._ceiling = sys.maxsize
        self._turn: Prompt | None = None

    async def send(self, prompt: Prompt, transport: Transport) -> Reply | Failure | None:
        """A Failure is final, while a Reply with a problem may go better for fewer items."""
        try:
            return await self._exchange(prompt, transport)
        finally:
            if self._turn is prompt:
                self._turn = None

    async def _exchange(self, prompt: Prompt, transport: Transport) -> Reply | Failure | None:
        llm = self._llm
        room = _LOCAL_REASONING_ROOM if llm.endpoint.is_local else _REASONING_ROOM
        first_limit = limit = 2 * prompt.answer_tokens + room
        key, sendings, faults = prompt.key(llm), itertools.count(1), 0
        while True:
            allowed = min(limit, self._ceiling)
            response = await self._send_once(f"{key}-{next(sendings)}", prompt, allowed, transport)
            if not isinstance(response, Response):
                return response
            if response.is_cut_off and limit == first_limit and limit < self._ceiling:
                limit *= 3
            elif response.is_completion or response.is_cut_off or response.is_declined:
                return _reply_in(response, prompt)
            elif cause := response.fatal_cause(llm.endpoint.model):
                return self._stop(cause)
            elif (ceiling := response.token_ceiling) and ceiling < limit:
                limit = ceiling
                self._ceiling = min(ceiling, self._ceiling)
            elif response.blames_token_limit and limit == first_limit:
                limit -= room
            elif response.is_too_long:
                return Reply(problem="The request was too long for the model's context.")
            elif response.status in (400, 422, 500) and (
                more := step_down(llm, response.refused, response.body)
            ):
                self.refused |= response.refused | more
            elif not response.is_temporary or faults == llm.retries:
                return Failure(response.fault)
            elif (response.delay or 0) > LONGEST_DELAY:
                return self._stop(f"The server asks for a wait of {response.delay:.0f} s. Run again later.")
            else:
                await self._pause(response.delay, faults)
                if response.status == 429 and (faults or self._turn):
                    await self._take_turn(prompt)
                faults += 1

    def _stop(self, cause: str) -> Failure:
        self._budget.stop(cause)
        return Failure(cause)

    async def _take_turn(self, prompt: Prompt) -> None:
        """Requests that a rate limit keeps turning away go singly, or they use up their retries on each other."""
        while self._turn is not None and self._turn is not prompt:
            await asyncio.sleep(_POLL)
        self._turn = prompt

    async def _send_once(
        self, name: str, prompt: Prompt, limit: int, transport: Transport
    ) -> Response | Failure | None:
        llm, budget = self._llm, self._budget
        if llm.uses_batch_files:
            response = await transport.send(
                name, request_body(llm, prompt, self.refused, limit), self.refused
            )
            self._count(response, prompt, limit)
            return response
        while True:
            refused = self.refused
            body = request_body(llm, prompt, refused, limit)
            if llm.max_cost is not None and parameters(llm, refused)["token_field"] is None:
                budget.stop(
                    f"The server takes no limit on tokens, so {arg.max_cost} cannot be kept. Leave it out."
                )
            # No token is shorter than a byte.
            most = llm.cost(len(json.dumps(body)), limit) or 0.0
            if budget.reserve(most):
                break
            if budget.stopped:
                return Failure(budget.stopped)
            await asyncio.sleep(_POLL)
        cost = most  # A request that is abandoned may still be paid for.
        try:
            response = await transport.send(name, body, refused)
            if response and not response.may_be_billed:
                cost = self._count(response, prompt, limit)
            return response
        finally:
            budget.settle(most, cost)

    def _count(self, response: Response | None, prompt: Prompt, limit: int) -> float:
        if response is None or not (response.has_choice or response.is_cut_off):
            return 0.0
        # A cut-off that comes as an error states no usage, but the whole limit was spent.
        read, written = _tokens(response, prompt) if response.has_choice else (prompt.tokens, limit)
        self._budget.input_tokens += read
        self._budget.output_tokens += written
        return self._llm.cost(read, written) or 0.0

    async def _pause(self, delay: float | None, faults: int) -> None:
        if self._llm.uses_batch_files:
            return
        if delay is None or not delay >= 0:
            delay = min(FIRST_PAUSE * 2 ** min(faults, 10), LONGEST_PAUSE)
        # Spread out, so that requests turned away together do not come back together.
        end = time.monotonic() + delay * random.uniform(1, 1.25)
        while time.monotonic() < end and not self._budget.stopped:
            await asyncio.sleep(_POLL)


def _tokens(response: Response, prompt: Prompt) -> tuple[int, int]:
    return response.usage or (prompt.tokens, count_tokens(response.content))


def _reply_in(response: Response, prompt: Prompt) -> Reply:
    read, written = _tokens(response, prompt)
    if response.is_cut_off:
        problem = "The reply was cut off at the token limit."
    elif response.is_declined:
        problem = "The model declined to answer."
    elif _was_cut(read, prompt):
        problem = f"The server read only {read} tokens of the prompt; its context is too small."
    elif not response.content.strip():
        problem = "The reply was empty."
    else:
        return Reply(response.content, None, read, written)
    return Reply("", problem, read, written)


def _was_cut(read: int, prompt: Prompt) -> bool:
    """Ollama drops what its context cannot hold, and says so only through the count of tokens read."""
    expected = len(prompt.system + prompt.user) / 3.5  # On the low side, against false alarms.
    if read < 1016 or read >= expected:
        return False
    return read < expected / 2 or abs(read - 2 ** round(math.log2(read))) <= 8
