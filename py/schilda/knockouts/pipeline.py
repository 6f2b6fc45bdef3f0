"""From cells to each knockout's genes and pathways, by either method."""

import logging
import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from schilda.errors import InputError
from schilda.graph.knowledge import Graph
from schilda.knockouts.coexpression import coexpression_knockouts
from schilda.knockouts.enrichment import enriched_pathways
from schilda.knockouts.genes import MeasuredGenes, detection_rates, genes_to_knock_out, network_genes
from schilda.knockouts.result import FDR, Knockout
from schilda.knockouts.sctenifoldknk.method import tenifold_knockouts
from schilda.knockouts.settings import LEAST_CELLS, TENIFOLD, Settings
from schilda.stats.blocks import map_cell_blocks
from schilda.stats.expression import Expression
from schilda.version import __version__

logger = logging.getLogger(__name__)


class Request(NamedTuple):
    """`cells` marks those to use. Of `genes`, the first `most` that they express are knocked out."""

    cells: np.ndarray
    genes: Sequence[str]
    most: int | None = None


def knock_out(expression: Expression, request: Request, graph: Graph, settings: Settings) -> Knockout:
    rng, measured = np.random.default_rng(settings.seed), MeasuredGenes(expression.genes, graph.genes)
    shares = _read_cells(expression, request.cells, settings.n_cells * settings.n_networks, rng)
    depth, detection = _depth(shares), detection_rates(shares)
    wanted = genes_to_knock_out(request.genes, measured, detection, request.most)
    columns = network_genes(shares, detection, wanted, settings.n_genes)
    shares, names = shares[:, columns], np.array(expression.genes, object)[columns]
    knocked = np.searchsorted(columns, wanted).tolist()
    logger.info("Building a network of %d genes from %d cells.", *shares.shape[::-1])
    if settings.method == TENIFOLD:
        outcomes = tenifold_knockouts(shares, names, knocked, settings, rng)
    else:
        outcomes = coexpression_knockouts(shares, depth, knocked, settings.seed)

    tables, pathways = {}, {}
    for gene, tested in outcomes:
        disturbed = tested[tested.p_adj < FDR].drop(gene, errors="ignore")
        pathways[names[gene]] = _pathways(disturbed, names, measured.positions[columns], graph)
        tables[names[gene]] = tested.set_axis(pd.Index(names[tested.index], name="gene")).reset_index()
    provenance: dict[str, Any] = {
        "schilda": __version__,
        "graph": graph.version,
        "settings": asdict(settings),
    }
    provenance |= {"cells": shares.shape[0], "genes": len(names), "values": expression.origin}
    return Knockout(_stacked(tables, "knockout"), _stacked(pathways, "knockout"), provenance)


def knock_out_by_group(
    expression: Expression, requests: Mapping[str, Request], graph: Graph, settings: Settings
) -> Knockout:
    """Each group has a network of its own. One that cannot be used is reported, unless none can."""
    results, faults = {}, []
    for group, request in requests.items():
        try:
            results[group] = knock_out(expression, request, graph, settings)
        except InputError as error:
            faults.append(f"Group {group!r}: {error}")
    if not results:
        raise InputError(faults[0])
    for fault in faults:
        logger.warning("Left out. %s", fault)
    sizes = {
        key: {group: each.provenance[key] for group, each in results.items()} for key in ("cells", "genes")
    }
    return Knockout(
        _stacked({group: each.table for group, each in results.items()}, "group"),
        _stacked({group: each.pathways for group, each in results.items()}, "group"),
        next(iter(results.values())).provenance | sizes,
    )


def _read_cells(
    expression: Expression, chosen: np.ndarray, most: int, rng: np.random.Generator
) -> sparse.csr_array:
    """Up to `most` of the chosen cells, each gene as its share of the cell's total."""
    if chosen.sum() < LEAST_CELLS:
        raise InputError(
            f"There are {chosen.sum()} cells, too few for a network. Give at least {LEAST_CELLS}."
        )
    taken = np.zeros(len(chosen), bool)
    taken[rng.permutation(np.flatnonzero(chosen))[:most]] = True
    blocks = map_cell_blocks(partial(_rows, taken), expression, "Reading cells")
    values = sparse.vstack(list(blocks), format="csr").astype(float)
    if not expression.counts:
        values.data = np.expm1(values.data * math.log(expression.log_base))
    return (sparse.diags_array(1 / np.maximum(values.sum(axis=1), 1e-12)) @ values).tocsr()


def _rows(taken: np.ndarray, block: sparse.csr_array, cells: slice) -> sparse.csr_array:
    return block[np.flatnonzero(taken[cells])]


def _depth(shares: sparse.csr_array) -> np.ndarray:
    """Logs of each cell's detected genes and of its total. Normalised values keep the total in their least share."""
    return np.log1p(np.c_[np.diff(shares.indptr), shares.power(-1).max(axis=1).toarray()])


def _pathways(
    disturbed: pd.DataFrame, names: np.ndarray, positions: np.ndarray, graph: Graph
) -> pd.DataFrame:
    """Genes that fall and genes that rise are tested apart, where the method tells them apart."""

    def among(rows: pd.DataFrame) -> pd.DataFrame:
        return enriched_pathways(names, positions, np.isin(np.arange(len(names)), rows.index), graph)

    if "direction" not in disturbed:
        return among(disturbed)
    parts = {way: among(disturbed[disturbed.direction == way]) for way in ("down", "up")}
    return _stacked(parts, "direction").sort_values("p", kind="stable")


def _stacked(tables: dict[str, pd.DataFrame], column: str) -> pd.DataFrame:
    filled = {name: table for name, table in tables.items() if len(table)}
    return pd.concat(filled or tables, names=[column]).reset_index(level=0).reset_index(drop=True)
