"""A shrunken linear discriminant on the genes that tell each pair of types apart.

Types are Gaussians that share one covariance, of independent noise plus a few factors such as depth and cell
cycle. Genes that a query lacks are therefore left out exactly, and never taken for zeros.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from schilda.classifier.models import Training
from schilda.classifier.sums import dense_columns, group_moments
from schilda.stats.compiled import in_parallel
from schilda.stats.principal_components import leading_components

MARKERS = 1000
MARKERS_PER_TYPE = 40
FACTORS = 30
VARIANCE_FLOOR = 0.1
GAIN_SPREAD = 0.3
LEAST_GAIN = 0.5
# From this many cells on, a type has its full say in the shared covariance.
ENOUGH_CELLS = 30
FACTOR_CELLS = 3000


@dataclass(frozen=True, eq=False)
class Discriminant:
    """
    profiles: types by all genes; mean levels.
    spread: each marker's standard deviation within types, which is the unit of `centres` and `factors`.
    log_prior: minus infinity for a type that had no cell.
    """

    profiles: np.ndarray
    markers: np.ndarray
    spread: np.ndarray
    centres: np.ndarray
    factors: np.ndarray
    log_prior: np.ndarray

    @classmethod
    def solved(cls, values: sparse.csr_array, labels: np.ndarray, training: Training) -> Self:
        sizes = np.bincount(labels[labels >= 0], minlength=training.n_types)
        means, variances = group_moments(values, labels, training.n_types)
        say = np.minimum(sizes, ENOUGH_CELLS) if training.balance else sizes
        say = (say / say.sum()).astype(np.float32)
        pooled = say @ variances
        seen = sizes > 0
        markers = _markers(means[seen], variances[seen], pooled, sizes[seen])
        spread = np.sqrt(pooled[markers] + VARIANCE_FLOOR)

        cells = some_of_each(labels, FACTOR_CELLS, training.seed)
        types = labels[cells]
        weights = np.sqrt(say[types] * len(cells) / np.bincount(types)[types], dtype=np.float32)
        residuals = dense_columns(values, markers, cells)
        residuals -= means.take(markers, axis=1)[types]
        residuals /= spread
        residuals *= weights[:, None]
        axes, strengths = leading_components(residuals, FACTORS, training.seed)
        factors = axes * np.sqrt(np.maximum(strengths - 1, 0))

        centres = _shrunken(means[:, markers], variances[:, markers], pooled[markers], sizes, say) / spread
        log_prior = np.where(seen, 0 if training.balance else np.log(np.maximum(sizes, 1)), -np.inf)
        return cls(means, markers, spread, centres, factors, log_prior)

    @property
    def seen(self) -> np.ndarray:
        return np.isfinite(self.log_prior)

    def projection(self, measured: np.ndarray) -> tuple[Callable[[sparse.csr_array], np.ndarray], np.ndarray]:
        """Cells' products with each type's pattern, and those patterns' squared lengths, in units of noise."""
        kept = measured[self.markers]
        centres, factors = self.centres[:, kept].astype(float), self.factors[kept].astype(float)
        middle = centres[self.seen].mean(axis=0)
        centres -= middle
        # Woodbury's identity gives the inverse of I + F F' without forming it.
        inner = np.eye(factors.shape[1]) + factors.T @ factors
        weights = centres - centres @ factors @ np.linalg.solve(inner, factors.T)
        offsets, lengths = weights @ middle, np.maximum((weights * centres).sum(axis=1), 0)
        genes, slopes = self.markers[kept], (weights / self.spread[kept]).T
        return lambda cells: dense_columns(cells, genes) @ slopes - offsets, lengths


def log_likelihoods(products: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """A type's pattern may be fainter or stronger, as at another depth or in another species.

    Without this, a faint cell goes to whichever type is nearest the middle.
    """
    regained = (np.maximum(products, 0) - lengths) ** 2 / (lengths + GAIN_SPREAD**-2)
    return products + (regained - lengths - np.log1p(lengths * GAIN_SPREAD**2)) / 2


def usual_gain(products: np.ndarray, lengths: np.ndarray) -> float:
    """Faint patterns shrink every gap in log odds by the gain's square, though the labels stay as good."""
    best = log_likelihoods(products, lengths).argmax(axis=1)
    gains = products[np.arange(len(best)), best] / np.maximum(lengths[best], 1e-9)
    return float(np.clip(np.median(gains), LEAST_GAIN, 1))


def _markers(means: np.ndarray, variances: np.ndarray, pooled: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The best gene of every pair of types, then every second best, and so on, so that no pair goes short."""
    expressed = np.flatnonzero(means.max(axis=0) > 0)
    means, variances = means.take(expressed, axis=1), variances.take(expressed, axis=1)
    count = min(max(MARKERS, MARKERS_PER_TYPE * len(means)), len(expressed))
    # The last term keeps a few cells' chance genes from passing for markers.
    noise = (variances + VARIANCE_FLOOR) / 2 + 4 * (pooled[expressed] + VARIANCE_FLOOR) / sizes[:, None]
    noise = noise.astype(np.float32)

    def best_against_others(own: int) -> np.ndarray:
        others = np.arange(len(means)) != own
        losses = (means[others] - means[own]) / np.sqrt(noise[others] + noise[own])
        best = np.argpartition(losses, count - 1, axis=1)[:, :count]
        return np.take_along_axis(best, np.argsort(np.take_along_axis(losses, best, 1), axis=1), 1)

    ranks = np.full(len(expressed), count)
    for best in in_parallel(best_against_others, range(len(means))):
        np.minimum.at(ranks, best.ravel(), np.tile(np.arange(count), len(best)))
    return expressed[np.sort(np.argsort(ranks, kind="stable")[:count])]


def _shrunken(
    means: np.ndarray, variances: np.ndarray, pooled: np.ndarray, sizes: np.ndarray, say: np.ndarray
) -> np.ndarray:
    """Each mean, drawn towards that of all types as far as its gap could be chance."""
    cells = np.maximum(sizes, 1)[:, None]
    squared_error = (variances * cells + pooled) / (cells + 1) / cells
    overall = say @ means
    gaps = means - overall
    return (overall + gaps * gaps**2 / (gaps**2 + squared_error + 1e-9)).astype(np.float32)


def some_of_each(labels: np.ndarray, total: int, seed: int) -> np.ndarray:
    """Labelled cells, sorted by type, with a type that has more than its share of `total` thinned."""
    types = np.unique(labels[labels >= 0])
    most = max(total // len(types), ENOUGH_CELLS)
    random = np.random.default_rng(seed)
    return np.concatenate([random.permutation(np.flatnonzero(labels == each))[:most] for each in types])
