"""Chosen genes' levels, read from the cells: in some cells for the embedding, or by cluster for a dot plot."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from schilda.result.dots import columns_by_symbol
from schilda.stats.expression import SCALE_FACTOR, Expression


def gene_columns(expression: Expression, genes: Sequence[str], species: str) -> dict[str, int]:
    """The matrix's column for each gene that it has."""
    places = {name: place for place, name in reversed(list(enumerate(expression.genes)))}
    if all(gene in places for gene in genes):  # Resolving names loads the graph's genes.
        return {gene: places[gene] for gene in genes}
    names = columns_by_symbol(expression.genes, species)
    folded = {name.casefold(): column for name, column in names.items()}
    found = {gene: names.get(gene) or folded.get(gene.casefold()) for gene in genes}
    return {gene: places[name] for gene, name in found.items() if name}


def cell_levels(expression: Expression, columns: Sequence[int], cells: np.ndarray) -> sparse.csr_array:
    """Those cells by those columns: normalised levels, not logged."""
    order = np.argsort(cells)
    block = expression.matrix[cells[order]]
    levels = _normalised(block, list(columns), expression.counts, expression.log_base)
    return levels[np.argsort(order)]


def cluster_levels(
    expression: Expression, columns: Mapping[str, int], rows: np.ndarray, clusters: Sequence[str]
) -> dict[str, pd.DataFrame]:
    """Clusters by genes, under "detected" and "mean". `rows` is each cell's place in `clusters`, or -1."""
    from schilda.stats.blocks import map_cell_blocks

    cells = np.flatnonzero(rows >= 0)
    weights = 1 / np.bincount(rows[cells])[rows[cells]]
    averaging = sparse.csc_array((weights, (rows[cells], cells)), (len(clusters), len(rows)))
    work = partial(_averages, averaging, list(columns.values()), expression.counts, expression.log_base)
    sums = np.sum(list(map_cell_blocks(work, expression, "Reading the genes")), axis=0)
    return {
        measure: pd.DataFrame(values, clusters, list(columns))
        for measure, values in zip(("detected", "mean"), sums, strict=True)
    }


def _averages(
    averaging: sparse.csc_array, columns: list[int], is_counts: bool, base: float, block: Any, cells: slice
) -> np.ndarray:
    levels = _normalised(block, columns, is_counts, base)
    return np.array([(averaging[:, cells] @ values).toarray() for values in (levels > 0, levels)])


def _normalised(block: Any, columns: list[int], is_counts: bool, base: float) -> sparse.csr_array:
    chosen = block[:, columns]
    levels = sparse.csr_array(chosen.astype(np.float32))
    if is_counts:
        totals = np.asarray(block.sum(axis=1), float).ravel()
        levels.data *= np.repeat(SCALE_FACTOR / np.maximum(totals, 1e-30), np.diff(levels.indptr))
    else:
        levels.data = np.expm1(levels.data * np.float32(np.log(base)))
    return levels
