"""The options that name a language model and set its limits."""

from pathlib import Path
from typing import Annotated, Any

import typer

from schilda.cli.options import Command, extending, given, typed_pairs
from schilda.errors import InputError

Models = Annotated[
    list[str] | None,
    typer.Option(help="A language model to ask. Repeat it for a consensus. Without one, nothing is sent."),
]
Method = Annotated[str | None, typer.Option(help="default, or paper for the method as published.")]
Context = Annotated[str | None, typer.Option(help="What the model should know about the study.")]


def with_model_settings(command: Command) -> Command:
    """Give a command these options, which reach it together as its argument `settings`."""

    @extending(command, supplied="settings")
    def run(
        *,
        base_url: Annotated[
            str | None, typer.Option(help="Its OpenAI-compatible endpoint, if not its provider's own.")
        ] = None,
        dry_run: Annotated[
            bool, typer.Option("--dry-run", help="Print requests, tokens and cost; send nothing.")
        ] = False,
        max_requests: Annotated[int | None, typer.Option(help="Stop after this many requests.")] = None,
        max_cost: Annotated[
            float | None, typer.Option(help="Stop before spending more than this. Needs the prices.")
        ] = None,
        input_price: Annotated[
            float | None, typer.Option(help="The price of a million input tokens.")
        ] = None,
        output_price: Annotated[
            float | None, typer.Option(help="The price of a million output tokens.")
        ] = None,
        requests: Annotated[
            Path | None, typer.Option(help="Write pending requests to this batch file, and send nothing.")
        ] = None,
        replies: Annotated[
            list[Path] | None, typer.Option(help="Read a batch file of replies, and go on.")
        ] = None,
        model_option: Annotated[
            list[str] | None,
            typer.Option(metavar="NAME=VALUE", help="Any other setting of schilda.LLM, as in timeout=60."),
        ] = None,
        **options: Any,
    ) -> None:
        others = typed_pairs(model_option, "--model-option")
        settings = {name.replace("-", "_"): value for name, value in others.items()} | given(
            base_url=base_url,
            dry_run=dry_run or None,
            max_requests=max_requests,
            max_cost=max_cost,
            input_price=input_price,
            output_price=output_price,
            requests=requests,
            replies=replies or None,
        )
        command(settings=settings, **options)

    return run


def named_models(models: list[str] | None, settings: dict[str, Any]) -> list[dict[str, Any]] | None:
    """The arguments of `schilda.LLM` for each model, or None where none is named."""
    if models:
        return [{"model": model, **settings} for model in models]
    if settings:
        raise InputError(
            f"--{next(iter(settings)).replace('_', '-')} is a model's setting. Name one with --model."
        )
    return None
