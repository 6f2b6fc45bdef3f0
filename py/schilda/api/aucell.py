"""The public function that scores gene sets in each cell."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from schilda.build import membership
from schilda.errors import InputError
from schilda.graph.knowledge import Graph, load_graph
from schilda.io import r_objects
from schilda.io.inputs import as_cells
from schilda.io.markers.gene_sets import as_gene_sets
from schilda.stats.aucell import score_cells


def aucell(
    adata: Any,
    gene_sets: Mapping[str, Any] | str | Path | Graph | None = None,
    *,
    graph: Graph | str | Path | None = None,
    layer: str | None = None,
    max_rank: int | None = None,
    client: Any = None,
) -> pd.DataFrame:
    """Each gene set's activity in each cell, by AUCell (Aibar et al., Nat Methods 14:1083, 2017).

    A cell's genes are ranked from the most expressed. A gene at rank r earns max(T - r, 0), and a set's
    score is its genes' sum over the most that they could earn. Tied genes share their ranks' earnings,
    so scores are repeatable, and are the mean of what AUCell's random tie-breaking gives.

    Args:
        adata: An AnnData, an rpy2 object or the path of cells. They are only read, block by block.
        gene_sets: A mapping from name to genes, or a GMT file. Genes must be named as in the cells.
            By default, or given a `Graph`, the graph's pathways, whose genes match by any name or ortholog.
        graph: The graph, or its folder, whose pathways are scored. The default is the bundled one.
        layer: "X", "raw" or a layer. By default, counts or log-normalised values are looked for.
        max_rank: T, which is AUCell's `aucMaxRank`. The default is 5% of the genes.
        client: A Dask client or scheduler address, on which to do the work.

    Returns:
        Cells by sets, from 0 to 1, which `annotate` takes as `aucell`. As in AUCell, sets with
        over 80% of their genes absent are reported and left out.

    Example:
        scores = schilda.aucell(adata, {"beta": ["INS", "IAPP", "HADH"]})
    """
    if gene_sets is not None and graph is not None:
        raise InputError("Both gene sets and a graph were given, and only one can be scored. Leave one out.")
    source: Any = graph if gene_sets is None else gene_sets
    by_graph = gene_sets is None or isinstance(gene_sets, Graph)
    sets = load_graph(source) if by_graph else as_gene_sets(r_objects.as_python(source))
    cells = as_cells(adata, layer=layer, grouped=False, symbols=by_graph)
    expression = cells.expression()
    if isinstance(sets, Graph):
        ids, members = membership.of_pathways(sets, expression.genes, sets.genes.species_of(expression.genes))
        names = _pathway_names(ids, sets)
    else:
        names, members = membership.of_gene_sets(sets, expression.genes)
    scores = score_cells(expression, members, max_rank=max_rank, client=client)
    return pd.DataFrame(scores, cells.names.copy(), names, copy=False)


def _pathway_names(ids: list[str], graph: Graph) -> list[str]:
    """Pathways that share a name go by their ids."""
    names = graph.pathways.to_pandas().set_index("id")["name"].loc[ids]
    return names.mask(names.duplicated(keep=False), names.index).tolist()
