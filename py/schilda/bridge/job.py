"""One call from R. It runs in a thread while R polls for events, so Python never calls back into R.

R can therefore unwind at any event, on an interrupt or a handled condition, with no Python frame on its stack.
"""

import json
import logging
import os
import signal
import threading
import traceback
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from queue import Empty, SimpleQueue
from typing import Any

from schilda import progress
from schilda.bridge import interrupts, memory
from schilda.errors import SchildaError, UnknownOption, messages_for
from schilda.garbage import collecting_rarely

POLL_SECONDS = 0.1
CANCEL_SECONDS = 2.0
# The arguments that R spells as Seurat does.
R_ARGUMENTS = {"groupby": "group.by"} | {
    name: name.replace("_", ".")
    for name in ("min_pct", "min_diff_pct", "only_pos", "logfc_threshold", "return_thresh")
}

# A cancelled job may outlive its call, and logging is the whole process's.
_one_job = threading.Lock()


class _Cancelled(BaseException):
    """Not an Exception, so that no handler in the core takes it for a fault."""


class Job(logging.Handler):
    """Events are JSON objects whose `kind` is wait, message, warning, progress, fetch, value or error."""

    def __init__(self, request: str, environment: str) -> None:
        super().__init__()
        # Python copies the environment when it starts, and would miss a key that R sets or unsets later.
        current = json.loads(environment)
        for name in set(os.environ) - set(current) - {name.upper() for name in current}:
            del os.environ[name]
        os.environ.update(current)
        self._events: SimpleQueue[str] = SimpleQueue()
        self._supplies: SimpleQueue[Sequence[Any]] = SimpleQueue()
        self.numbers: list[bytearray] = []  # Of the value's tables.
        self._cancelled = False
        self._interrupt_handler = interrupts.handle_with(interrupts.ignore)
        self._thread = threading.Thread(target=self._run, args=(request,), daemon=True)
        self._thread.start()

    def next_event(self) -> str:
        try:
            return self._events.get(timeout=POLL_SECONDS)
        except Empty:
            return '{"kind": "wait"}'

    def supply(self, parts: str) -> None:
        """R's answer to a fetch event: a JSON list of texts, and of vectors by address and size."""
        self._supplies.put(
            [part if isinstance(part, str) else memory.borrow(**part) for part in json.loads(parts)]
        )

    def cancel(self) -> None:
        """Stop the work at its next note or step of progress.

        An exception thrown into the thread from here would stop it sooner, but can land within a lock, an
        import or the start of another thread, and hang the session.
        """
        self._cancelled = True
        self._supplies.put(())
        self._thread.join(CANCEL_SECONDS)
        memory.give_back()
        interrupts.handle_with(self._interrupt_handler or signal.SIG_DFL)

    def emit(self, record: logging.LogRecord) -> None:
        self._stop_if_cancelled()
        self._post("warning" if record.levelno >= logging.WARNING else "message", text=record.getMessage())

    def _post(self, kind: str, **fields: Any) -> None:
        self._events.put(json.dumps({"kind": kind, **fields}, allow_nan=False))

    def _stop_if_cancelled(self) -> None:
        if self._cancelled:
            raise _Cancelled

    def _progress(self, task: str, done: int, total: int) -> None:
        self._stop_if_cancelled()
        self._post("progress", task=task, done=done, total=total)

    def _fetch(self, matrix: int, block: int) -> Sequence[Any]:
        self._stop_if_cancelled()
        self._post("fetch", matrix=matrix, block=block)
        parts = self._supplies.get()
        self._stop_if_cancelled()
        return parts

    def _run(self, request: str) -> None:
        try:
            with _one_job, messages_for("r", R_ARGUMENTS), self._listening(), collecting_rarely():
                from schilda.bridge.calls import answer

                self._stop_if_cancelled()
                value, self.numbers = answer(request, self._fetch)
            self._post("value", value=value)
        except _Cancelled:
            pass
        except BaseException as error:  # R would otherwise wait for ever.
            self._post("error", **_described(error))

    @contextmanager
    def _listening(self) -> Iterator[None]:
        logger = logging.getLogger("schilda")
        level, propagate = logger.level, logger.propagate
        logger.addHandler(self)
        logger.setLevel(logging.INFO)
        logger.propagate = False
        try:
            with progress.listening(self._progress), warnings.catch_warnings():
                warnings.showwarning = lambda message, *_, **__: self._post("warning", text=str(message))
                yield
        finally:
            logger.removeHandler(self)
            logger.setLevel(level)
            logger.propagate = propagate


def _described(error: BaseException) -> dict[str, Any]:
    """`classes` become R's: InputError is hilda_input_error."""
    if isinstance(error, SchildaError):
        kinds = [kind for kind in type(error).__mro__ if issubclass(kind, SchildaError)][:-1]
        argument = error.argument if isinstance(error, UnknownOption) else None
        return {"text": str(error), "classes": [kind.__name__ for kind in kinds], "argument": argument}
    if isinstance(error, ImportError):
        text = f"Python could not load a library ({error}). hilda_sitrep() gives the command that mends it."
        return {"text": text, "classes": ["SetupError"]}
    return {
        "text": f"schilda failed unexpectedly ({type(error).__name__}: {error}). Please report this.",
        "classes": ["InternalError"],
        "traceback": "".join(traceback.format_exception(error)),
    }
