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
from schilda.llm.budget import Usage
from schilda.llm.prompts import Prompt, count_tokens
from schilda.llm.request_bodies import Refused, known_refusals, parameters, request_body, step_down
from schilda.llm.responses import Reply, Response
from schilda.llm.settings import LLM
from schilda.llm.task import Failure

FIRST_PAUSE, LONGEST_PAUSE, LONGEST_DELAY = 0.5, 8.0, 120.0
_POLL = 0.02
# Hidden reasoning counts against the token limit. OpenAI advises 25,000 or more, and only what is used is paid for.
REASONING_ROOM = 32_000
ROOM_RAISED, ROOM_LOWERED = 3, 8
# A spending limit may take the room down to this, and no further.
LEAST_ROOM = 1024
# Characters to a token, on the high side, against false alarms of a cut prompt. No context is below 1,024 tokens.
_CHARACTERS, _SMALLEST_CONTEXT, _TEMPLATE_TOKENS = 3.5, 1024, 8

CUT_OFF = "The reply was cut off at the token limit."
TOO_LONG = "The request was too long for the model's context."
SHIFTED = "Prompt and reply together overran the server's context, so it dropped part of the prompt."
TIMED_OUT = "No reply came in time."
# Problems that say nothing against the model, since fewer items would not have them.
TOO_LARGE = (TOO_LONG, SHIFTED, TIMED_OUT)


class Transport(Protocol):
    async def send(self, name: str, body: dict[str, Any], refused: Refused) -> Response | None:
        """The response to the sending called `name`, or None if it is yet to come."""


class Sender:
    """What it learns of the server, such as refused parameters and the room that replies need, holds for the run."""

    def __init__(self, llm: LLM, usage: Usage) -> None:
        self.llm = llm
        self.usage = usage
        self.refused = known_refusals(llm)
        self._room = REASONING_ROOM
        self._ceiling = llm.max_tokens or sys.maxsize
        self._turn: Prompt | None = None

    async def send(self, prompt: Prompt, transport: Transport) -> Reply | Failure | None:
        """A Failure is final, while a Reply with a problem may go better for fewer items."""
        try:
            return await self._exchange(prompt, transport)
        finally:
            if self._turn is prompt:
                self._turn = None

    def advice_on(self, problem: str) -> str:
        """For the user, and so kept apart from the problem, which the model is told too."""
        if problem == CUT_OFF:
            return f"Raise {arg.max_tokens}, or lower {arg.reasoning_effort}."
        if problem in (TOO_LONG, SHIFTED):
            return f"Enlarge the server's context (for Ollama, OLLAMA_CONTEXT_LENGTH), or lower {arg.reasoning_effort}."
        return ""

    async def _exchange(self, prompt: Prompt, transport: Transport) -> Reply | Failure | None:
        llm, room, was_raised = self.llm, self._room, False
        key, sendings, faults = prompt.key(llm), itertools.count(1), 0
        while True:
            limit = self._limit(prompt, room)
            response = await self._send_once(f"{key}-{next(sendings)}", prompt, limit, transport)
            if not isinstance(response, Response):
                return response
            if _needs_more_room(response) and not was_raised and limit < self._ceiling:
                room = self._room = ROOM_RAISED * REASONING_ROOM
                was_raised = True
            elif response.is_completion or response.is_cut_off or response.is_declined:
                if room < REASONING_ROOM:
                    self._room = room
                return _reply_in(response, prompt)
            elif (ceiling := response.token_ceiling) and prompt.answer_tokens <= ceiling < limit:
                self._ceiling = min(ceiling, self._ceiling)
            elif cause := response.fatal_cause(llm.endpoint.model):
                return self._stop(cause)
            elif response.blames_token_limit and room and llm.max_tokens is None:
                room //= ROOM_LOWERED
            elif response.is_too_long:
                return Reply(problem=TOO_LONG)
            elif response.timed_out and prompt.items > 1:
                return Reply(problem=TIMED_OUT)
            elif response.status in (400, 422, 500) and (
                more := step_down(llm, response.refused, response.body)
            ):
                self.refused |= response.refused | more
            elif not response.is_temporary or faults == llm.retries:
                return Failure(response.fault)
            elif (response.delay or 0) > LONGEST_DELAY:
                return self._stop(
                    f"{response.fault} It asks for a wait of {response.delay:.0f} s. Run again later."
                )
            else:
                await self._pause(response.delay, faults)
                if response.status in (402, 429) and (faults or self._turn):
                    await self._take_turn(prompt)
                faults += 1

    def _limit(self, prompt: Prompt, room: int) -> int:
        """Twice the answers' expected length, and room to reason."""
        return min(self.llm.max_tokens or 2 * prompt.answer_tokens + room, self._ceiling)

    def _stop(self, cause: str) -> Failure:
        self.usage.stop(cause)
        return Failure(cause)

    async def _take_turn(self, prompt: Prompt) -> None:
        """Requests that a rate limit keeps turning away go singly, or they use up their retries on each other."""
        while self._turn is not None and self._turn is not prompt:
            await asyncio.sleep(_POLL)
        self._turn = prompt

    async def _send_once(
        self, name: str, prompt: Prompt, limit: int, transport: Transport
    ) -> Response | Failure | None:
        llm, budget = self.llm, self.usage.budget
        if llm.uses_batch_files:
            response = await transport.send(
                name, request_body(llm, prompt, self.refused, limit), self.refused
            )
            self._count(response, prompt, limit)
            return response
        while True:
            refused = self.refused
            if budget.max_cost < math.inf and parameters(llm, refused)["token_field"] is None:
                self.usage.stop(
                    f"The server takes no limit on tokens, so {arg.max_cost} cannot be kept. Leave it out."
                )
            # No token is shorter than a byte.
            read = len(json.dumps(request_body(llm, prompt, refused, limit)))
            allowed = self._affordable(prompt, read, limit)
            most = llm.cost(read, allowed) or 0.0
            if not self.usage.stopped and budget.reserve(most):
                break
            if self.usage.stopped:
                return Failure(self.usage.stopped)
            await asyncio.sleep(_POLL)
        self.usage.requests += 1
        cost = most  # A request that is abandoned may still be paid for.
        try:
            response = await transport.send(name, request_body(llm, prompt, refused, allowed), refused)
            if response and not response.may_be_billed:
                cost = self._count(response, prompt, allowed)
            return response
        finally:
            budget.settle(most, cost)

    def _affordable(self, prompt: Prompt, read: int, limit: int) -> int:
        """The token limit, lowered to what is left to spend: most replies use little of their room."""
        if not (per_token := self.llm.cost(0, 1)):
            return limit
        tokens = (self.usage.budget.left - (self.llm.cost(read, 0) or 0.0)) / per_token - 1
        return int(min(limit, max(tokens, self._limit(prompt, LEAST_ROOM))))

    def _count(self, response: Response | None, prompt: Prompt, limit: int) -> float:
        if response is None or not (response.has_choice or response.is_cut_off):
            return 0.0
        # A cut-off that comes as an error states no usage, but the whole limit was spent.
        read, written = _tokens(response, prompt) if response.has_choice else (prompt.tokens, limit)
        self.usage.input_tokens += read
        self.usage.output_tokens += written
        return self.llm.cost(read, written) or 0.0

    async def _pause(self, delay: float | None, faults: int) -> None:
        if self.llm.uses_batch_files:
            return
        if delay is None or not delay >= 0:
            delay = min(FIRST_PAUSE * 2 ** min(faults, 10), LONGEST_PAUSE)
        # Spread out, so that requests turned away together do not come back together.
        end = time.monotonic() + delay * random.uniform(1, 1.25)
        while time.monotonic() < end and not self.usage.stopped:
            await asyncio.sleep(_POLL)


def _tokens(response: Response, prompt: Prompt) -> tuple[int, int]:
    return response.usage or (prompt.tokens, count_tokens(response.content))


def _needs_more_room(response: Response) -> bool:
    """A shorter reply met the end of the context, and a longer one had the raised room already.

    The reply's length decides, and not the limit sent, which a replayed batch file does not hold.
    """
    written = response.usage[1] if response.usage else REASONING_ROOM
    return response.is_cut_off and REASONING_ROOM / 2 < written < ROOM_RAISED * REASONING_ROOM


def _reply_in(response: Response, prompt: Prompt) -> Reply:
    read, written = _tokens(response, prompt)
    if response.is_cut_off:
        problem = CUT_OFF
    elif response.is_declined:
        problem = "The model declined to answer."
    elif response.usage and _was_cut(read, prompt):
        problem = TOO_LONG
    elif read + written > (response.context_tokens or math.inf):
        problem = SHIFTED
    elif not response.content.strip():
        problem = "The reply was empty."
    else:
        return Reply(response.content, None, read, written)
    return Reply("", problem, read, written)


def _was_cut(read: int, prompt: Prompt) -> bool:
    """Ollama drops what its context cannot hold, and says so only through the count of tokens read."""
    expected = len(prompt.system + prompt.user) / _CHARACTERS
    if read < _SMALLEST_CONTEXT - _TEMPLATE_TOKENS or read >= expected:
        return False
    return read < expected / 2 or abs(read - 2 ** round(math.log2(read))) <= _TEMPLATE_TOKENS
