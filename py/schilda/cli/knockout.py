from pathlib import Path
from typing import Annotated

import typer

import schilda
from schilda.cli.options import GraphAddress, Groupby, Layer, given
from schilda.cli.terminal import print_summary


def knockout(
    source: Annotated[Path, typer.Argument(metavar="INPUT", help="Cells.")],
    genes: Annotated[
        list[str],
        typer.Argument(
            metavar="GENE...", help="Each is knocked out alone. Or one table from `graph regulators`."
        ),
    ],
    output: Annotated[Path | None, typer.Option("--output", "-o", help="The table of genes.")] = None,
    pathways: Annotated[Path | None, typer.Option(help="The table of pathways.")] = None,
    plot: Annotated[Path | None, typer.Option(help="The first gene's plot (.png, .pdf, .svg).")] = None,
    groupby: Groupby = None,
    group: Annotated[str | None, typer.Option(help="Use only the cells of this group.")] = None,
    top: Annotated[
        int | None, typer.Option(help="From a table, genes for each group. The default is 10.")
    ] = None,
    method: Annotated[str | None, typer.Option(help="coexpression (the default) or sctenifoldknk.")] = None,
    layer: Layer = None,
    graph: GraphAddress = None,
    n_genes: Annotated[int | None, typer.Option(help="The most genes in the network.")] = None,
    n_cells: Annotated[int | None, typer.Option(help="Cells in each of scTenifoldKnk's subsamples.")] = None,
    n_networks: Annotated[int | None, typer.Option(help="How many subsamples.")] = None,
    seed: Annotated[int | None, typer.Option(help="For the cells drawn and the decomposition.")] = None,
) -> None:
    """Predict which genes would fall or rise, and which pathways, if a gene were lost.

    \b
    Examples:
      schilda knockout labelled.h5ad PTEN FKBP5 --groupby hilda_cell_type --group "microglial cell" -o genes.csv
      schilda knockout labelled.h5ad regulators.csv --top 3 --plot first.png
    """
    from schilda.api.knockouts import PLOT_SUFFIXES, is_table_path
    from schilda.files import real_path
    from schilda.io import outputs

    factors = Path(genes[0]) if len(genes) == 1 and is_table_path(genes[0]) else None
    kinds = [outputs.TABLE_SUFFIXES, outputs.TABLE_SUFFIXES, PLOT_SUFFIXES]
    for path, suffixes in zip((output, pathways, plot), kinds, strict=True):
        if path:
            outputs.check_output(path, suffixes, [source, factors or source])
    if output and pathways and real_path(output) == real_path(pathways):
        raise schilda.InputError(f"Both tables would be written to {output}. Give --pathways another name.")
    settings = given(
        top=top, method=method, n_genes=n_genes, n_cells=n_cells, n_networks=n_networks, seed=seed
    )
    result = schilda.knockout(
        source, factors or genes, groupby=groupby, group=group, layer=layer, graph=graph, **settings
    )
    for path, table in ((output, result.table), (pathways, result.pathways)):
        if path:
            outputs.write_table(table, path)
    if plot:
        schilda.plot_knockout(result, path=plot)
    print_summary(result, output)
