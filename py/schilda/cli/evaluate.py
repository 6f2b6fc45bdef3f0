from pathlib import Path
from typing import Annotated

import typer

import schilda
from schilda.cli.options import GraphAddress, Overwrite, given, pairs
from schilda.cli.terminal import print_summary


def evaluate(
    predicted: Annotated[Path, typer.Argument(help="A table of labels by cluster, or annotated cells.")],
    truth: Annotated[str, typer.Argument(help="A table of true labels, or the column that holds them.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Each cluster's scores (.csv, .tsv, .xlsx).")
    ] = None,
    by: Annotated[str | None, typer.Option(help="The column that holds the data sets.")] = None,
    against: Annotated[str | None, typer.Option(help="A second run's file or key, to compare with.")] = None,
    term: Annotated[
        list[str] | None,
        typer.Option(metavar="LABEL=TERM", help='What a label means, as in "PC=plasma cell".'),
    ] = None,
    key: Annotated[str | None, typer.Option(help="For cells, the --key-added of the run.")] = None,
    graph: GraphAddress = None,
    seed: Annotated[int | None, typer.Option(help="For the bootstrap and the permutation test.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Score labels against true ones, by the paper's Agreement Score.

    \b
    Examples:
      schilda evaluate labels.csv truth.csv --against other_labels.csv
      schilda evaluate labelled.h5ad cell_type --by donor -o scores.csv
    """
    from schilda.io import outputs

    if output:
        inputs = [Path(source) for source in (predicted, truth, against) if source]
        outputs.check_output(output, outputs.TABLE_SUFFIXES, inputs, overwrite)
    options = given(terms=pairs(term, "--term"), key=key, seed=seed)
    evaluation = schilda.evaluate(predicted, truth, by=by, against=against, graph=graph, **options)
    if output:
        outputs.write_table(evaluation.table, output)
    print_summary(evaluation if output else evaluation.describe(most=None), output)
