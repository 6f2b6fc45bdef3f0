from pathlib import Path
from typing import Annotated

import typer

import schilda


def report(
    source: Annotated[
        Path, typer.Argument(metavar="INPUT", help="What annotate wrote: a .json, .h5ad or .rds file.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="The report (.html).")],
    key: Annotated[str, typer.Option(help="For cells, the --key-added of the run.")] = "hilda",
    embedding: Annotated[
        str | None,
        typer.Option(help="For cells, the embedding. By default a UMAP or the like is looked for."),
    ] = None,
    title: Annotated[str | None, typer.Option(help="The data set's name. By default, the file's.")] = None,
) -> None:
    """Write one HTML file in which the labels can be reviewed and corrected.

    \b
    Example:
      schilda report labelled.h5ad -o report.html
    """
    schilda.write_report(source, output, key=key, embedding=embedding, title=title)
