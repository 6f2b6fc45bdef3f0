"""A factor's activity from its targets, by decoupler's univariate linear model (Badia-i-Mompel et al. 2022).

In each cell, the log-normalised values of the detected genes are regressed on the factor's weights, which are
0 for other genes. The activity is the slope's t statistic, r * sqrt((genes - 2) / (1 - r^2)). Correlations
need only sums, so the matrix stays sparse.
"""

from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse

from schilda.errors import InputError, listed
from schilda.graph.genes import Genes
from schilda.stats.blocks import map_cell_blocks
from schilda.stats.expression import Expression, log_normalised
from schilda.stats.markers import Comparison

# decoupler's default.
FEWEST_TARGETS = 5


def factor_activity(
    expression: Expression,
    codes: np.ndarray,
    comparison: Comparison,
    human: np.ndarray,
    regulons: pd.DataFrame,
    genes: Genes,
) -> pd.DataFrame:
    """For each `cluster` and factor's `gene`: the mean `activity`, that of the other cells, and the `targets`."""
    detected = comparison.pct_in.max(axis=0) > 0
    symbols, weights = _weights(regulons, expression.genes, detected, human, genes)
    work = partial(
        _cluster_sums, expression.counts, weights, int(detected.sum()), codes, len(comparison.groups)
    )
    sums = np.sum(list(map_cell_blocks(work, expression, "Scoring activity")), axis=0)
    inside = comparison.sizes[:, None]
    return pd.DataFrame(
        {
            "activity": (sums / np.maximum(inside, 1)).ravel(),
            "activity_elsewhere": ((sums.sum(axis=0) - sums) / np.maximum(inside.sum() - inside, 1)).ravel(),
            "targets": np.tile(weights.astype(bool).sum(axis=0), len(sums)),
        },
        pd.MultiIndex.from_product([comparison.groups, symbols], names=["cluster", "gene"]),
    ).reset_index()


def _weights(
    regulons: pd.DataFrame, names: list[str], detected: np.ndarray, human: np.ndarray, genes: Genes
) -> tuple[list[str], sparse.csr_array]:
    """The factors' human symbols, and the measured genes by those factors. A target's own name comes first."""
    distinct = pd.unique(np.r_[regulons.source, regulons.target]).tolist()
    found = genes.in_species(genes.resolve(distinct, genes.species_of(distinct)), "human")
    counterpart = {name: gene for name, gene in zip(distinct, found.tolist(), strict=True) if gene >= 0}
    measured = np.flatnonzero(detected)[::-1].tolist()
    by_gene = {int(human[at]): at for at in measured}
    column = {name: by_gene[gene] for name, gene in counterpart.items() if gene in by_gene}
    column |= {names[at]: at for at in measured}
    edges = regulons.assign(source=regulons.source.map(counterpart), target=regulons.target.map(column))
    edges = edges.dropna().drop_duplicates(["source", "target"])
    edges = edges[edges.groupby("source").target.transform("size") >= FEWEST_TARGETS]
    if edges.empty:
        raise InputError(
            f"No factor has {FEWEST_TARGETS} targets among the cells' genes. The table has factors such as "
            f"{listed(regulons.source.unique(), 3)} and targets such as {listed(regulons.target.unique(), 3)}. "
            "Name both by gene symbol, and give cells with all their genes."
        )
    factor, factors = pd.factorize(edges.source.to_numpy(int))
    entries = edges.weight.to_numpy(float), (edges.target.to_numpy(int), factor)
    return genes.symbols(factors), sparse.csr_array(entries, (len(names), len(factors)))


def _cluster_sums(
    counts: bool,
    weights: sparse.csr_array,
    n_genes: int,
    codes: np.ndarray,
    n_clusters: int,
    block: sparse.csr_array,
    cells: slice,
) -> np.ndarray:
    levels = log_normalised(block) if counts else block.astype(float)
    totals, weight_totals = levels.sum(axis=1), weights.sum(axis=0)
    covariance = (levels @ weights).toarray() - np.outer(totals, weight_totals) / n_genes
    variances = np.outer(
        levels.power(2).sum(axis=1) - totals**2 / n_genes,
        weights.power(2).sum(axis=0) - weight_totals**2 / n_genes,
    )
    unexplained = variances - covariance**2
    t = covariance * np.sqrt((n_genes - 2) / np.where(unexplained > 0, unexplained, np.inf))
    return (codes[cells] == np.arange(n_clusters)[:, None]) @ t
