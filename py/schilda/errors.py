"""Errors whose message is written for the user: what was found, why it stops the job, what to do."""

import math
import re
import shlex
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from numbers import Real
from typing import Any, Literal


class SchildaError(Exception):
    """Base class. The command and R show the message alone, with no traceback."""


class InputError(SchildaError, ValueError):
    """The user's data or options cannot be used as they are."""


class GraphError(SchildaError):
    """A graph is missing, damaged or of a newer format."""


class RequestsFailed(UserWarning):
    """Some of a model's requests broke. The result holds the rest."""


class RepliesPending(SchildaError):
    """A job that runs on batch files has requests that wait for their replies."""


class UnknownOption(InputError):
    """R passed an option that the function lacks. `argument` is its name."""

    def __init__(self, argument: str) -> None:
        super().__init__(f"There is no option {argument!r}.")
        self.argument = argument


Interface = Literal["python", "r", "command"]


class _Arguments:
    """Names an argument in a message, as the interface in use spells it.

    Example:
        `arg.min_pct` or `arg("min_pct")` is min_pct in Python, min.pct in R and --min-pct in the command.
        `arg("species", "mouse")` is species="mouse", species = "mouse" or --species "mouse".
    """

    def __init__(self) -> None:
        # Not a context variable, since worker threads write messages too.
        self.interface: Interface = "python"
        self.spellings: Mapping[str, str] = {}

    def __call__(self, name: str, value: str | None = None) -> str:
        spelled = self.spellings.get(name, name)
        return spelled if value is None else f'{spelled}{worded("=", r=" = ", command=" ")}"{value}"'

    def __getattr__(self, name: str) -> str:
        if name.startswith("_"):
            raise AttributeError(name)
        return self(name)


arg = _Arguments()


def worded(python: str, *, r: str | None = None, command: str | None = None) -> str:
    """Part of a message that differs between the interfaces. The default for each is Python's wording."""
    return {"r": r, "command": command}.get(arg.interface) or python


@contextmanager
def messages_for(interface: Interface, spellings: Mapping[str, str]) -> Iterator[None]:
    """Write messages for `interface`, which calls Python's arguments by `spellings`."""
    before = arg.interface, arg.spellings
    arg.interface, arg.spellings = interface, spellings
    try:
        yield
    finally:
        arg.interface, arg.spellings = before


def install_command(*arguments: str) -> str:
    """For the running Python, which under R is not the one on the PATH."""
    return command_line([sys.executable, "-m", "pip", "install", *arguments])


def command_line(words: Iterable[str]) -> str:
    """Quoted for this system's shell. To cmd.exe, single quotes are letters, and these signs are operators."""
    if sys.platform != "win32":
        return shlex.join(words)
    return " ".join(
        '"' + word.replace('"', '""') + '"' if not word or re.search(r'[\s"&|<>^(),;]', word) else word
        for word in words
    )


@contextmanager
def needing_torch(model: str) -> Iterator[None]:
    """Around an import. The command names PyTorch and not our extra, which under R pip would seek on PyPI."""
    try:
        yield
    except ImportError as error:
        raise SchildaError(
            f"The model {model!r} needs PyTorch, which did not load ({error}). Run: {install_command('torch')}"
        ) from error


def whole_number(name: str, value: Any, least: int, most: float = math.inf) -> int:
    """An option's value as an int. R hands whole numbers over as floats."""
    number: Any = value if isinstance(value, Real) else math.nan
    if not least <= number < most + 1 or number % 1:
        span = f"of {least} or more" if most == math.inf else f"from {least} to {most:,}"
        raise InputError(f"{arg(name)} is {value!r}. Give a whole number {span}.")
    return int(number)


def check_version(
    what: object, found: Any, newest: int, *, otherwise: str = "", error: type[SchildaError] = InputError
) -> None:
    """Refuse a stored format that this release cannot read. `otherwise` is a second way out."""
    if found not in range(1, newest + 1):
        advice = ", or ".join(filter(None, ["Upgrade schilda", otherwise]))
        raise error(f"{what} has format {found}, and this release reads up to {newest}. {advice}.")


def listed(names: Iterable[object], most: int = 12) -> str:
    """Names for a message, cut short where there are many."""
    quoted = [repr(str(name)) for name in names]
    more = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return (", ".join(quoted[:most]) or "none") + more
