"""What every command does: take --quiet, show the core's notes, and name its flags in messages."""

from collections.abc import Callable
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
        with messages_for("command", _flags(running)), reporting(quiet=is_quiet):
            command(**options)

    return run


def _flags(running: typer.Context) -> dict[str, str]:
    spellings = (flag for option in running.command.params for flag in option.opts if flag.startswith("--"))
    flags = {flag[2:].replace("-", "_"): flag for flag in spellings}
    return {name: flags[other] for name, other in _OTHER_NAMES.items() if other in flags} | flags
