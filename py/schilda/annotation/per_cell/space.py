"""A few dimensions in which cells of one type lie together, fitted to a sample of the cells."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from schilda.annotation import states
from schilda.annotation.arrays import TINY
from schilda.annotation.candidates.usual_markers import usual_markers
from schilda.graph.knowledge import Graph
from schilda.stats.expression import SCALE_FACTOR, Expression
from schilda.stats.markers import MIN_CELLS
from schilda.stats.principal_components import leading_components

GENES, DIMENSIONS = 2000, 40
# Cells are scaled to about their real depth, or in shallow data and panels one molecule would outweigh all levels.
MOLECULES_PER_GENE = 4
# A gene's variance is compared with that of the genes in the same one of so many bins of mean.
BINS = 20
# Added to a gene's standard deviation, so that one in a few cells is raised but not without limit.
LEAST_SPREAD = 0.1


@dataclass(frozen=True, eq=False)
class Space:
    """
    depth: the total that each cell is scaled to.
    log_base: that of the stored values, or None for counts.
    axes: `genes` by dimensions.
    """

    genes: np.ndarray
    depth: float
    log_base: float | None
    axes: np.ndarray
    centre: np.ndarray

    def place(self, block: sparse.csr_array) -> np.ndarray:
        """Cells by dimensions, of length 1. A cell with no counts is all zeros."""
        points = _logs(block, self.log_base, self.depth, self.genes) @ self.axes - self.centre
        return unit_rows(points * (np.diff(block.indptr) > 0)[:, None])


def fit_space(sample: Expression, graph: Graph, species: str) -> Space:
    cells, log_base = sample.matrix, None if sample.counts else sample.log_base
    depth = min(MOLECULES_PER_GENE * max(float(np.median(np.diff(cells.indptr))), 1), SCALE_FACTOR)
    logs = _logs(cells, log_base, depth, slice(None))
    count, width = logs.shape
    mean = np.bincount(logs.indices, logs.data, width) / count
    variance = np.maximum(np.bincount(logs.indices, logs.data**2, width) / count - mean**2, 0)
    relevance = _relevance(sample.genes, graph, species)
    seen = np.flatnonzero((np.bincount(logs.indices, minlength=width) >= MIN_CELLS) & (relevance > 0))
    merit = _excess_variance(mean[seen], variance[seen]) * relevance[seen]
    genes = np.sort(seen[np.argsort(-merit, kind="stable")[:GENES]])
    weights = (relevance / np.sqrt(np.sqrt(variance) + LEAST_SPREAD))[genes].astype(np.float32)
    rows = logs[:, genes].toarray()
    rows -= mean[genes].astype(np.float32)
    rows *= weights
    axes, variances = leading_components(rows, DIMENSIONS)
    # The last component is taken for noise, and the others count as far as they stand above it.
    noise = variances[-1] if min(rows.shape) > DIMENSIONS else 0
    axes = axes * np.sqrt(np.clip(1 - noise / np.maximum(variances, TINY), 0, 1)) * weights[:, None]
    return Space(genes, depth, log_base, axes.astype(np.float32), (mean[genes] @ axes).astype(np.float32))


def unit_rows(points: np.ndarray) -> np.ndarray:
    return points / np.maximum(np.linalg.norm(points, axis=1, keepdims=True), TINY)


def _logs(
    block: sparse.csr_array, log_base: float | None, depth: float, genes: np.ndarray | slice
) -> sparse.csr_array:
    data = block.data.astype(np.float32, copy=False)
    # NumPy vectorises exp and log on more processors than expm1 and log1p, whose precision is not needed.
    data = data if log_base is None else np.exp(data * math.log(log_base)) - 1
    linear = sparse.csr_array((data, block.indices, block.indptr), block.shape)
    logs = linear[:, genes]
    logs.data = np.log(
        1 + logs.data * np.repeat(depth / np.maximum(linear.sum(axis=1), TINY), np.diff(logs.indptr))
    )
    return logs


def _relevance(names: list[str], graph: Graph, species: str) -> np.ndarray:
    """0 for ribosomal genes and the like, 1 for most, and up to 2 for those that surely mark some type."""
    marking = usual_markers(species, graph).typical.max(axis=1).toarray().ravel()
    known = np.append(np.minimum(marking, 1), 0)[graph.genes.resolve(names, species)]
    return states.WEIGHTS[states.programmes_of(names)] * (1 + known)


def _excess_variance(mean: np.ndarray, variance: np.ndarray) -> np.ndarray:
    bins = pd.Series(mean).rank() * BINS // (len(mean) + 1)
    usual = pd.Series(variance).groupby(bins).transform("median").to_numpy()
    return (variance - usual) / np.sqrt(usual + TINY)
