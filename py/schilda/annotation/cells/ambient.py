"""Ambient RNA: what every droplet takes up from the cells that burst."""

import numpy as np
import pyarrow.compute as pc

from schilda.graph.genes import Genes

# A gene shows ambient RNA if some cluster has this many times the level of another, and half a unit more.
SPECIFIC, LEAST_LEVEL = 5, 0.5
# The most abundant such genes are used. With fewer than the least, there is no estimate.
GENES, LEAST_GENES = 100, 8
# Most of them are foreign to any one cluster, so this low quantile of its share of them is ambient.
FOREIGN = 0.2
# A cluster's own RNA is never written off whole: at most this share is ambient, and this much of a gene stays.
MOST_SHARE, LEAST_KEPT = 0.4, 0.1
# Red cells burst first and are filtered out, so the pool understates their RNA. Haemoglobin makes up a sixth or more
# of a red cell's, and is taken for ambient in a cluster where it is under this share.
HAEMOGLOBIN, LEAST_HAEMOGLOBIN = r"^HB[ABDEGMZ]\d?(-.+)?$", 0.04


def pooled(levels: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The mean of all cells, which stands in for the empty droplets that users have filtered out."""
    return (sizes / sizes.sum()).astype(np.float32) @ levels


def ambient_shares(levels: np.ndarray, pool: np.ndarray) -> np.ndarray:
    """For each cluster, about how much of its RNA is the pool's. Near 1 for empty droplets."""
    specific = np.flatnonzero(levels.max(axis=0) > SPECIFIC * levels.min(axis=0) + LEAST_LEVEL)
    genes = specific[np.argsort(-pool[specific], kind="stable")[:GENES]]
    if len(genes) < LEAST_GENES:
        return np.zeros(len(levels), np.float32)
    return np.quantile(levels[:, genes] / pool[genes], FOREIGN, axis=1).astype(np.float32)


def without_ambient(levels: np.ndarray, pool: np.ndarray, shares: np.ndarray) -> np.ndarray:
    return np.maximum(levels - np.outer(pool, np.minimum(shares, MOST_SHARE)).T, LEAST_KEPT * levels)


def stray_haemoglobin(
    levels: np.ndarray, totals: np.ndarray, positions: np.ndarray, genes: Genes
) -> np.ndarray:
    """Clusters by the genes at `positions`: true for haemoglobins, in the clusters that have too little of them."""
    globins = np.asarray(pc.match_substring_regex(genes.upper_symbols.take(positions), HAEMOGLOBIN))
    return np.outer(globins, levels[:, globins].sum(axis=1) < LEAST_HAEMOGLOBIN * totals).T
