"""The whole method: cells, networks, one denoised network, then each knockout."""

import difflib
import logging
import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from schilda import progress
from schilda.errors import InputError, listed, whole_number
from schilda.graph.knowledge import Graph
from schilda.knockouts.alignment import differential_regulation, displacement
from schilda.knockouts.denoising import denoise
from schilda.knockouts.enrichment import enriched_pathways
from schilda.knockouts.regression import regression_network, strongest_edges
from schilda.stats.blocks import map_cell_blocks
from schilda.stats.expression import Expression
from schilda.version import __version__

logger = logging.getLogger(__name__)

COMPONENTS, RANK, DIMENSIONS, EDGE_SHARE = 3, 3, 2, 0.1
LEAST_DETECTION, LEAST_CELLS, LEAST_GENES, FDR = 0.05, 30, 30, 0.05
_RANGES = {
    "n_genes": (LEAST_GENES, 15_000),
    "n_cells": (LEAST_CELLS, 5000),
    "n_networks": (1, 50),
    "seed": (0, 2**32),
}


@dataclass(frozen=True)
class Settings:
    n_genes: int = 3000
    n_cells: int = 500
    n_networks: int = 10
    seed: int = 0

    def __post_init__(self) -> None:
        for name, (least, most) in _RANGES.items():
            object.__setattr__(self, name, whole_number(name, getattr(self, name), least, most))


@dataclass(frozen=True, eq=False, repr=False)
class Knockout:
    """
    Attributes:
        table: For each knockout, the network's genes, most disturbed first.
        pathways: For each knockout, the pathways enriched among the genes with `p_adj` under 0.05.
        provenance: Versions, settings and sizes.
    """

    table: pd.DataFrame
    pathways: pd.DataFrame
    provenance: dict[str, Any]

    def __repr__(self) -> str:
        lines = ["Virtual knockouts: hypotheses from co-expression, not measured effects."]
        for gene, rows in self.table.groupby("knockout", sort=False):
            disturbed = rows.gene[(rows.p_adj < FDR) & (rows.gene != gene)]
            pathways = self.pathways.query("knockout == @gene and p_adj < @FDR").pathway
            lines += [
                f"{gene} disturbs {len(disturbed)} genes: {listed(disturbed)}",
                f"  pathways: {listed(pathways, 4)}",
            ]
        return "\n".join(lines)


def knock_out(
    expression: Expression, chosen: np.ndarray, genes: Sequence[str], graph: Graph, settings: Settings
) -> Knockout:
    """`chosen` marks the cells to use."""
    rng = np.random.default_rng(settings.seed)
    positions = graph.genes.resolve(expression.genes, species := graph.genes.species_of(expression.genes))
    wanted = list(
        dict.fromkeys(_column_of(gene, expression.genes, positions, graph, species) for gene in genes)
    )
    values = _read_cells(expression, chosen, settings.n_cells * settings.n_networks, rng)
    columns = _network_genes(values, wanted, expression.genes, settings.n_genes)
    values, names = values[:, columns], np.array(expression.genes, object)[columns]
    logger.info("Building %d networks of %d genes from %d cells.", settings.n_networks, *values.shape[::-1])

    networks = []
    for _ in progress.track(range(settings.n_networks), "Building networks"):
        drawn = rng.integers(values.shape[0], size=min(settings.n_cells, values.shape[0]))
        cells, copies = np.unique(drawn, return_counts=True)
        edges = regression_network(values[cells].toarray(), COMPONENTS, copies)
        networks.append(strongest_edges(edges, EDGE_SHARE))
    network = denoise(networks, RANK, rng)

    tables, pathways = {}, {}
    for gene in progress.track(np.searchsorted(columns, wanted).tolist(), "Knocking out"):
        if np.abs(network.outgoing[gene] @ network.incoming.T).max() < 1e-6:
            raise InputError(
                f"{names[gene]} is linked to no other gene in these cells, so its knockout changes nothing."
            )
        tested = differential_regulation(displacement(network, gene, DIMENSIONS), gene)
        disturbed = (tested.p_adj.to_numpy() < FDR) & (np.arange(len(names)) != gene)
        pathways[names[gene]] = enriched_pathways(names, positions[columns], disturbed, graph)
        tables[names[gene]] = (
            tested.set_axis(pd.Index(names, name="gene"))
            .sort_values("distance", ascending=False)
            .reset_index()
        )
    provenance: dict[str, Any] = {
        "schilda": __version__,
        "graph": graph.version,
        "settings": asdict(settings),
    }
    provenance |= {"cells": values.shape[0], "genes": len(names), "values": expression.origin}
    return Knockout(_stacked(tables), _stacked(pathways), provenance)


def _column_of(gene: str, names: list[str], positions: np.ndarray, graph: Graph, species: str) -> int:
    if gene in names:
        return names.index(gene)
    position = graph.genes.resolve([gene], species)[0]
    if position >= 0 and position in positions:
        return int(np.argmax(positions == position))
    near = difflib.get_close_matches(gene.upper(), [name.upper() for name in names])
    raise InputError(f"The data have no gene {gene!r}. Near names: {listed(near)}.")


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


def _network_genes(values: sparse.csr_array, wanted: list[int], names: list[str], most: int) -> np.ndarray:
    """The genes to knock out, and the most variable of the others that enough cells express."""
    detection = np.bincount(values.indices, minlength=values.shape[1]) / values.shape[0]
    for gene in wanted:
        if detection[gene] < LEAST_DETECTION:
            raise InputError(
                f"{names[gene]} is detected in {detection[gene]:.1%} of these cells, and a knockout needs "
                f"{LEAST_DETECTION:.0%}. Choose cells that express it."
            )
    if len(expressed := np.flatnonzero(detection >= LEAST_DETECTION)) < LEAST_GENES:
        raise InputError(
            f"Only {len(expressed)} genes are expressed, too few for a network. Give at least {LEAST_GENES}."
        )
    mean = values.mean(axis=0)[expressed]
    dispersion = values.multiply(values).mean(axis=0)[expressed] / mean - mean
    order = np.lexsort((-dispersion, ~np.isin(expressed, wanted)))
    return np.sort(expressed[order[: max(most, len(wanted))]])


def _stacked(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(tables, names=["knockout"]).reset_index(level=0).reset_index(drop=True)
