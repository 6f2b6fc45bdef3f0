from pathlib import Path
from typing import Annotated

import typer

import schilda
from schilda.cli.options import Client, Clusters, Groupby, Layer, Overwrite, given
from schilda.cli.terminal import print_row_count, print_summary

SHOWN_PER_CLUSTER = 5


def markers(
    source: Annotated[Path, typer.Argument(metavar="INPUT", help="Clustered cells.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The table (.csv, .tsv, .xlsx).")
    ] = None,
    groupby: Groupby = None,
    clusters: Clusters = None,
    layer: Layer = None,
    only_pos: Annotated[bool, typer.Option("--only-pos", help="Keep up-regulated genes only.")] = False,
    min_pct: Annotated[float | None, typer.Option(help="The least share of cells with the gene.")] = None,
    logfc_threshold: Annotated[float | None, typer.Option(help="The least log2 fold change.")] = None,
    min_diff_pct: Annotated[float | None, typer.Option(help="The least difference in those shares.")] = None,
    return_thresh: Annotated[float | None, typer.Option(help="Keep rows with a raw p below this.")] = None,
    client: Client = None,
    overwrite: Overwrite = False,
) -> None:
    """Find each cluster's markers, as Seurat 5's FindAllMarkers does, with its defaults.

    \b
    Example:
      schilda markers cells.h5ad --groupby leiden --only-pos -o markers.csv
    """
    from schilda.io import outputs

    if output:
        outputs.check_output(output, outputs.TABLE_SUFFIXES, [source, clusters], overwrite)
    filters = given(
        min_pct=min_pct,
        logfc_threshold=logfc_threshold,
        min_diff_pct=min_diff_pct,
        return_thresh=return_thresh,
    )
    table = schilda.find_markers(
        source, groupby=groupby, clusters=clusters, layer=layer, client=client, only_pos=only_pos, **filters
    )
    if output:
        outputs.write_table(table, output)
    leading = table[table.avg_log2FC > 0].groupby("cluster", sort=False).head(SHOWN_PER_CLUSTER)
    print_summary(leading.to_string(index=False, float_format="{:.3g}".format), output)
    print_row_count(len(table), output, is_cut=True)
