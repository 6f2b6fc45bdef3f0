"""Marker genes of clusters of cells."""

from typing import Any

import pandas as pd

from schilda.io.inputs import as_cells


def find_markers(
    adata: Any,
    *,
    groupby: str | None = None,
    clusters: Any = None,
    layer: str | None = None,
    client: Any = None,
    **filters: Any,
) -> pd.DataFrame:
    """Each group's markers against all other cells, as Seurat 5's `FindAllMarkers` gives them.

    Args:
        adata: The cells, or their path. They are only read.
        groupby: The column of `obs` that holds the groups.
        clusters: For a path, a table of barcodes and their clusters, or its path.
        layer: "X", "raw" or a layer. By default, counts or log-normalised values are looked for.
        client: A Dask client or scheduler address, on which to do the work.
        **filters: Seurat's, with its defaults: `only_pos`, `min_pct`, `logfc_threshold`,
            `min_diff_pct` and `return_thresh`.

    Returns:
        The columns `p_val`, `avg_log2FC`, `pct.1`, `pct.2`, `p_val_adj`, `cluster` and `gene`.

    Example:
        markers = schilda.find_markers(adata, groupby="leiden", only_pos=True)
    """
    cells = as_cells(adata, groupby=groupby, clusters=clusters, layer=layer, symbols=False)
    return cells.compare(client).table(**filters)
