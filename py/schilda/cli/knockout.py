from pathlib import Path
from typing import Annotated

import typer

import schilda
from schilda.cli.options import GraphAddress, Groupby, Layer, given


def knockout(
    source: Annotated[Path, typer.Argument(metavar="INPUT", help="Cells.")],
    genes: Annotated[list[str], typer.Argument(metavar="GENE...", help="Each is knocked out alone.")],
    output: Annotated[Path | None, typer.Option("--output", "-o", help="The table of genes.")] = None,
    pathways: Annotated[Path | None, typer.Option(help="The table of pathways.")] = None,
    plot: Annotated[Path | None, typer.Option(help="The first gene's plot (.png, .pdf, .svg).")] = None,
    groupby: Groupby = None,
    group: Annotated[str | None, typer.Option(help="Use only the cells of this group.")] = None,
    layer: Layer = None,
    graph: GraphAddress = None,
    n_genes: Annotated[int | None, typer.Option(help="The most genes in the network.")] = None,
    n_cells: Annotated[int | None, typer.Option(help="Cells in each subsample.")] = None,
    n_networks: Annotated[int | None, typer.Option(help="How many subsamples.")] = None,
    seed: Annotated[int | None, typer.Option(help="For the subsamples and the decomposition.")] = None,
) -> None:
    """Predict which genes and pathways a gene's loss would disturb.

    \b
    Example:
      schilda knockout labelled.h5ad PTEN FKBP5 --groupby hilda_cell_type --group "microglial cell" -o genes.csv
    """
    from schilda.api.knockouts import PLOT_SUFFIXES
    from schilda.files import real_path
    from schilda.io import outputs

    kinds = [outputs.TABLE_SUFFIXES, outputs.TABLE_SUFFIXES, PLOT_SUFFIXES]
    for path, suffixes in zip((output, pathways, plot), kinds, strict=True):
        if path:
            outputs.check_output(path, suffixes, [source])
    if output and pathways and real_path(output) == real_path(pathways):
        raise schilda.InputError(f"Both tables would be written to {output}. Give --pathways another name.")
    settings = given(n_genes=n_genes, n_cells=n_cells, n_networks=n_networks, seed=seed)
    result = schilda.knockout(
        source, genes, groupby=groupby, group=group, layer=layer, graph=graph, **settings
    )
    for path, table in ((output, result.table), (pathways, result.pathways)):
        if path:
            outputs.write_table(table, path)
    if plot:
        schilda.plot_knockout(result, path=plot)
    print(result)
