"""What every command does: take --quiet, show the core's notes, and name its flags in messages."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated, Any

import typer

from schilda.cli.options import extending
from schilda.cli.terminal import reporting
from schilda.errors import messages_for

Quiet = Annotated[
    bool, typer.Option("--quiet", "-q", help="Show only warnings, errors, and results that go to no file.")
]
# Python's arguments that the commands call something else.
_OTHER_NAMES = {"llm": "model", "terms": "term", "columns": "column"}
# anndata imports these wherever they are installed, which takes 0.4 s. A command's cells are never their arrays.
_OPTIONAL_ARRAYS = ("dask", "xarray")


def adopt_commands(app: typer.Typer) -> None:
    for command in app.registered_commands:
        if command.callback:
            command.callback = _reported(command.callback)
    for group in app.registered_groups:
        if group.typer_instance:
            adopt_commands(group.typer_instance)


def _reported(command: Callable[..., None]) -> Callable[..., None]:
    @extending(command)
    def run(*, running: typer.Context, quiet: Quiet = False, **options: Any) -> None:
        is_quiet = quiet or running.find_root().params["quiet"]
        unused = _OPTIONAL_ARRAYS if "layer" in options and not options.get("client") else ()
        with messages_for("command", _flags(running)), reporting(quiet=is_quiet), _not_imported(unused):
            command(**options)

    return run


@contextmanager
def _not_imported(libraries: Sequence[str]) -> Iterator[None]:
    """To Python, None in `sys.modules` means that a library is not installed."""
    hidden: dict[str, Any] = {name: None for name in libraries if name not in sys.modules}
    sys.modules.update(hidden)
    try:
        yield
    finally:
        for name in hidden:
            del sys.modules[name]


def _flags(running: typer.Context) -> dict[str, str]:
    spellings = (flag for option in running.command.params for flag in option.opts if flag.startswith("--"))
    flags = {flag[2:].replace("-", "_"): flag for flag in spellings}
    return {name: flags[other] for name, other in _OTHER_NAMES.items() if other in flags} | flags
