from pathlib import Path
from typing import Annotated

import typer

from schilda.cli.options import Overwrite
from schilda.cli.terminal import print_summary


def merge_subclusters(
    source: Annotated[Path, typer.Argument(metavar="INPUT", help="All the cells, labelled (.h5ad, .rds).")],
    subset: Annotated[
        Path,
        typer.Argument(metavar="SUBSET", help="Some of them, clustered and labelled again (.h5ad, .rds)."),
    ],
    output: Annotated[
        Path,
        typer.Option("--output", "-o", help="A file like the input, the table, or all evidence (.json)."),
    ],
    key: Annotated[
        str | None, typer.Option(help="The run for the other cells. By default an earlier merge, or hilda.")
    ] = None,
    subset_key: Annotated[
        str | None, typer.Option(help="The subset's run. By default the one made on just its cells.")
    ] = None,
    key_added: Annotated[str, typer.Option(help="The prefix of the columns that cells gain.")] = "fine",
    name: Annotated[str | None, typer.Option(help="What subclusters' names begin with: T gives T_0.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Put a subset's finer labels back among all the cells.

    \b
    Example:
      schilda merge-subclusters labelled.h5ad t_cells.h5ad --name T -o fine.h5ad
    """
    from schilda.io import outputs
    from schilda.io.result import stored_results, subsets
    from schilda.result.changes import for_merge

    outputs.check_output(output, stored_results.output_suffixes(source), [source, subset], overwrite)
    x = stored_results.opened(source)
    result, clusters = subsets.merge(
        x, subset, key=key, subset_key=subset_key, key_added=key_added, name=name
    )
    stored_results.write_changed(
        x, result, output, lambda cells: for_merge(cells, result, clusters, key_added)
    )
    print_summary(result.summary(), output)
