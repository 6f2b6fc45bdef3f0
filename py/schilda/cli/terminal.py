"""What commands show besides their results. Logs and progress go to standard error."""

import logging
import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from schilda import progress


class _Notes(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._said: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno < logging.WARNING and record.getMessage() in self._said:
            return
        self._said.add(record.getMessage())
        # Looked up each time, since a progress bar redirects the stream while it shows.
        print(
            ("Warning: " if record.levelno >= logging.WARNING else "") + record.getMessage(),
            file=sys.stderr,
        )


class _Bars:
    def __init__(self, stack: ExitStack) -> None:
        self._stack = stack
        self._bars: dict[str, Any] = {}

    def __call__(self, task: str, done: int, total: int) -> None:
        if task not in self._bars:
            from rich.console import Console
            from rich.progress import Progress

            bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
            bar.add_task(task)
            self._bars[task] = self._stack.enter_context(bar)
        bar = self._bars[task]
        bar.update(bar.task_ids[0], completed=done, total=total)
        if done >= total:
            self._bars.pop(task).stop()


@contextmanager
def reporting(*, quiet: bool) -> Iterator[None]:
    logger, handler = logging.getLogger("schilda"), _Notes()
    with ExitStack() as stack:
        stack.callback(logger.setLevel, logger.level)
        stack.callback(logger.removeHandler, handler)
        logger.setLevel(logging.WARNING if quiet else logging.INFO)
        logger.addHandler(handler)
        stack.enter_context(warnings.catch_warnings())
        warnings.showwarning = lambda message, *_, **__: logger.warning("%s", message)
        if sys.stderr.isatty() and not quiet:
            stack.enter_context(progress.listening(_Bars(stack)))
        yield


def print_summary(summary: object, output: Path | list[Path] | None) -> None:
    """With --quiet, a result that went to `output` is not printed as well."""
    if not output or logging.getLogger("schilda").isEnabledFor(logging.INFO):
        print(summary)


def print_row_count(rows: int, output: Path | None, *, is_cut: bool) -> None:
    ending = f", written to {output}." if output else ". Write them with -o FILE." if is_cut else "."
    print_summary(f"{rows} rows in all{ending}", output)
