"""The default knockout: what moves with a gene from cell to cell, beyond what moves with genes like it.

1. Each gene's log-normalised values lose their trend with the cells' depth, and are scaled to length 1, so
   that abundance gives a gene no weight.
2. A pair's edge is its correlation, where that stands clear of noise. Otherwise it is the part that the
   shared programmes explain. These are the principal components above noise, shrunk as by Donoho, Gavish and
   Johnstone (2018).
3. Control genes, those nearest in mean expression, are knocked out too. For each other gene,

       z = -edge / sqrt(spread of the controls' edges^2 + the pair's sampling variance)

   so a gene that would answer any knockout, as ribosomal genes do, needs a stronger edge.
4. The effect is the change along the edge's regression line when the knocked-out gene goes from its mean to 0.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from scipy import sparse, stats
from sklearn.utils.extmath import randomized_svd

from schilda import progress
from schilda.stats.expression import SCALE_FACTOR

CONTROLS = 100
# The spread is read off this quantile, since some controls are the gene's true partners.
CONTROL_QUANTILE = 0.8
MOST_PROGRAMMES = 30
# In standard errors. Of the thousands of unrelated genes, about three in a thousand pass it.
EDGE_THRESHOLD = 3.0
# Cornish and Fisher's (z^2 - 1) / 6z, at the z of 4.5 that one gene among thousands needs.
TAIL_PER_SKEW = 0.7


class Network:
    """Edges between the genes of `shares`, cells by genes, computed on demand. `depth` is cells by covariates."""

    def __init__(self, shares: sparse.csr_array, depth: np.ndarray, seed: int) -> None:
        levels = np.log1p(shares.astype(np.float32) * SCALE_FACTOR).toarray()
        self.means = levels.mean(axis=0)
        trends = _basis(depth)
        levels -= trends @ (trends.T @ levels)
        self.lengths = np.linalg.norm(levels, axis=0)
        # What is left of a gene that follows depth exactly is rounding.
        is_varying = self.lengths > 1e-4 * math.sqrt(len(levels)) * self.means
        levels /= np.where(is_varying, self.lengths, np.inf)
        self._scaled = levels
        self._skews = math.sqrt(len(levels)) * np.einsum("cg,cg,cg->g", levels, levels, levels)
        self._freedom = len(levels) - trends.shape[1]
        self._programmes = _programmes(levels, self._freedom, seed)

    def edges(self, genes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """These genes by all genes: the edges, and the sampling variance of the correlations."""
        shared = self._programmes[:, genes].T @ self._programmes
        observed = self._scaled[:, genes].T @ self._scaled
        # Two rare genes can meet in a few cells by chance, which lengthens the tail on that side.
        skew = np.outer(self._skews[genes], self._skews) * np.sign(observed)
        variance = (1 + TAIL_PER_SKEW * np.maximum(skew, 0) / math.sqrt(self._freedom)) ** 2 / self._freedom
        edges = np.where(observed**2 > EDGE_THRESHOLD**2 * variance, observed, shared)
        edges[np.arange(len(genes)), genes] = 0
        return edges, variance

    def controls(self, gene: int) -> np.ndarray:
        nearest = np.argsort(np.abs(np.log(self.means / self.means[gene])), kind="stable")
        return nearest[nearest != gene][:CONTROLS]


def coexpression_knockouts(
    shares: sparse.csr_array, depth: np.ndarray, wanted: Sequence[int], seed: int
) -> Iterator[tuple[int, pd.DataFrame]]:
    """Each wanted gene, with a table of the others, indexed by their positions, most specific first."""
    network = Network(shares, depth, seed)
    for gene in progress.track(wanted, "Knocking out"):
        edges, variance = network.edges(np.r_[gene, network.controls(gene)])
        edge = edges[0].astype(float)
        spread = np.quantile(np.abs(edges[1:]), CONTROL_QUANTILE, axis=0) / stats.halfnorm.ppf(
            CONTROL_QUANTILE
        )
        z = -edge / np.sqrt(spread**2 + variance[0])
        slope = edge * network.lengths / max(network.lengths[gene], 1e-30)
        # No gene can fall below 0.
        effect = np.maximum(-slope * network.means[gene], -network.means) / math.log(2)
        direction = np.select([edge > 0, edge < 0], ["down", "up"], "none").astype(object)
        table = pd.DataFrame({"effect": effect, "direction": direction, "correlation": edge, "z": z}).drop(
            gene
        )
        p = 2 * stats.t.sf(table.z.abs(), CONTROLS - 1)  # The spread is itself estimated.
        table = table.assign(p=p, p_adj=stats.false_discovery_control(p))
        yield gene, table.sort_values("z", key=np.abs, ascending=False, kind="stable")


def _basis(depth: np.ndarray) -> np.ndarray:
    """Orthonormal columns for a constant, and for each covariate and its square."""
    centred = depth - depth.mean(axis=0)
    axes, sizes, _ = np.linalg.svd(np.c_[np.ones(len(depth)), centred, centred**2], full_matrices=False)
    return axes[:, sizes > 1e-5 * sizes[0]].astype(np.float32)


def _programmes(scaled: np.ndarray, freedom: int, seed: int) -> np.ndarray:
    """Programmes by genes, whose cross-product is the shared part of the correlations."""
    count = min(MOST_PROGRAMMES, *scaled.shape)
    _, singular, axes = randomized_svd(scaled, count, random_state=seed % 2**32)
    ratio = scaled.shape[1] / freedom
    # Noise alone has no eigenvalue beyond the edge of the Marchenko-Pastur law.
    is_signal = singular > 1 + math.sqrt(ratio)
    seen = singular[is_signal].astype(float) ** 2
    true = (seen + 1 - ratio + np.sqrt(np.maximum((seen + 1 - ratio) ** 2 - 4 * seen, 0))) / 2
    cosine_squared = np.maximum(1 - ratio / (true - 1) ** 2, 0) / (1 + ratio / (true - 1))
    return (np.sqrt((true - 1) * cosine_squared)[:, None] * axes[is_signal]).astype(np.float32)
