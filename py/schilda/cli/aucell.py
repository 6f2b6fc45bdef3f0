from pathlib import Path
from typing import Annotated

import typer

import schilda
from schilda.cli.options import Client, GraphAddress, Layer, Overwrite
from schilda.cli.terminal import print_summary


def aucell(
    source: Annotated[Path, typer.Argument(metavar="INPUT", help="Cells.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="Cells by sets (.parquet, .csv, .tsv).")],
    gene_sets: Annotated[
        Path | None, typer.Option(help="A GMT file. The default is the graph's pathways.")
    ] = None,
    graph: GraphAddress = None,
    layer: Layer = None,
    max_rank: Annotated[
        int | None, typer.Option(help="How many of a cell's top genes count. The default is 5%.")
    ] = None,
    client: Client = None,
    overwrite: Overwrite = False,
) -> None:
    """Score gene sets in each cell, as AUCell does.

    \b
    Example:
      schilda aucell cells.h5ad --gene-sets hallmark.gmt -o scores.csv
    """
    from schilda.io import outputs

    outputs.check_output(output, outputs.TABLE_SUFFIXES, [source, gene_sets], overwrite)
    scores = schilda.aucell(source, gene_sets, graph=graph, layer=layer, max_rank=max_rank, client=client)
    first = "cell"
    while first in scores:
        first += "_name"
    outputs.write_table(scores.reset_index(names=first), output)
    print_summary(
        f"Scores of {scores.shape[1]} gene sets in {len(scores)} cells, written to {output}.", output
    )
