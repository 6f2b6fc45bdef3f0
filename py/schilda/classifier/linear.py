"""The default model: a shrunken linear discriminant on the genes that tell each pair of types apart.

Types are Gaussians that share one covariance, of independent noise plus a few factors such as depth and cell
cycle. Genes that a query lacks are therefore left out exactly, and never taken for zeros.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.special import softmax

from schilda.classifier.components import leading_components
from schilda.classifier.models import Scores, Training
from schilda.classifier.novelty import novelty_scorer
from schilda.classifier.sums import dense_columns, group_moments
from schilda.errors import InputError, arg, listed
from schilda.stats.blas import one_blas_thread
from schilda.stats.compiled import in_parallel

MARKERS = 1000
MARKERS_PER_TYPE = 40
FACTORS = 30
VARIANCE_FLOOR = 0.1
GAIN_SPREAD = 0.3
LEAST_GAIN = 0.5
# From this many cells on, a type has its full say in the shared covariance.
ENOUGH_CELLS = 30
FACTOR_CELLS = 3000
CALIBRATION_CELLS = 6000
# A reference whose types never overlap would otherwise teach certainty, which other studies do not bear out.
TEMPERATURES = np.geomspace(5, 100, 31)
LEAST_MARKER_SHARE = 0.1
ARRAYS = ("profiles", "markers", "spread", "centres", "factors", "log_prior")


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
    temperature: float = 1.0

    @property
    def genes(self) -> np.ndarray:
        """All of them: a gene that no known type expresses is the best sign of a new one."""
        return np.arange(self.profiles.shape[1])

    @classmethod
    @one_blas_thread()
    def fit(cls, values: sparse.csr_array, labels: np.ndarray, training: Training) -> Self:
        if training.focal or training.options:
            given = [*training.options, *["focal"] * bool(training.focal)]
            raise InputError(
                f"The linear model has no option {listed(given)}: it is solved directly, with no loss or "
                f"steps to set. Leave it out, or use {arg('model', 'scbert')}."
            )
        model = cls._solved(values, labels, training)
        return replace(model, temperature=cls._held_out_temperature(values, labels, training))

    @classmethod
    def _solved(cls, values: sparse.csr_array, labels: np.ndarray, training: Training) -> Self:
        sizes = np.bincount(labels[labels >= 0], minlength=training.n_types)
        means, variances = group_moments(values, labels, training.n_types)
        say = np.minimum(sizes, ENOUGH_CELLS) if training.balance else sizes
        say = (say / say.sum()).astype(np.float32)
        pooled = say @ variances
        seen = sizes > 0
        markers = _markers(means[seen], variances[seen], pooled, sizes[seen])
        spread = np.sqrt(pooled[markers] + VARIANCE_FLOOR)

        cells = _some_of_each(labels, FACTOR_CELLS, training.seed)
        types = labels[cells]
        weights = np.sqrt(say[types] * len(cells) / np.bincount(types)[types], dtype=np.float32)
        residuals = dense_columns(values, cells, markers)
        residuals -= means.take(markers, axis=1)[types]
        residuals /= spread
        residuals *= weights[:, None]
        axes, strengths = leading_components(residuals, FACTORS, training.seed)
        factors = axes * np.sqrt(np.maximum(strengths - 1, 0))

        centres = _shrunken(means[:, markers], variances[:, markers], pooled[markers], sizes, say) / spread
        log_prior = np.where(seen, 0 if training.balance else np.log(np.maximum(sizes, 1)), -np.inf)
        return cls(means, markers, spread, centres, factors, log_prior)

    @classmethod
    def _held_out_temperature(cls, values: sparse.csr_array, labels: np.ndarray, training: Training) -> float:
        """Genes are not independent, so raw odds are too sharp. A third of the cells show by how much."""
        cells = _some_of_each(labels, CALIBRATION_CELLS, training.seed)
        held, kept = cells[2::3], np.delete(cells, np.s_[2::3])
        held = held[np.isin(labels[held], labels[kept])]
        if not len(held):
            return float(np.median(TEMPERATURES))
        model = cls._solved(values[kept], labels[kept], training)
        project, lengths = model._projection(np.ones(values.shape[1], bool))
        odds = _log_likelihoods(project(values[held]), lengths)
        truth = labels[held, None] == np.arange(training.n_types)
        # Brier's score, since a few doublets or wrong labels would rule the likelihood.
        errors = [
            np.mean((softmax(odds / each + model.log_prior, axis=1) - truth) ** 2) for each in TEMPERATURES
        ]
        return float(TEMPERATURES[np.argmin(errors)])

    def _projection(
        self, measured: np.ndarray
    ) -> tuple[Callable[[sparse.csr_array], np.ndarray], np.ndarray]:
        """Cells' products with each type's pattern, and those patterns' squared lengths, in units of noise."""
        kept = measured[self.markers]
        centres, factors = self.centres[:, kept].astype(float), self.factors[kept].astype(float)
        middle = centres[np.isfinite(self.log_prior)].mean(axis=0)
        centres -= middle
        # Woodbury's identity gives the inverse of I + F F' without forming it.
        inner = np.eye(factors.shape[1]) + factors.T @ factors
        weights = centres - centres @ factors @ np.linalg.solve(inner, factors.T)
        offsets, lengths = weights @ middle, np.maximum((weights * centres).sum(axis=1), 0)
        genes, slopes = self.markers[kept], np.ascontiguousarray((weights / self.spread[kept]).T)
        return lambda cells: cells[:, genes] @ slopes - offsets, lengths

    @one_blas_thread()
    def scorer(
        self, sample: sparse.csr_array, measured: np.ndarray, other_species: bool = False
    ) -> Callable[[sparse.csr_array], Scores]:
        found = np.count_nonzero(measured[self.markers])
        if found < LEAST_MARKER_SHARE * len(self.markers):
            raise InputError(
                f"The cells have only {found} of the {len(self.markers)} genes that tell the reference's types "
                "apart. Give them with all their genes, or train on a reference cut to the same genes."
            )
        project, lengths = self._projection(measured)
        sampled = project(sample)
        temperature = self.temperature * _usual_gain(sampled, lengths) ** 2

        def probabilities(products: np.ndarray) -> np.ndarray:
            return softmax(_log_likelihoods(products, lengths) / temperature + self.log_prior, axis=1)

        seen = np.isfinite(self.log_prior)
        novelty = novelty_scorer(
            sample, probabilities(sampled)[:, seen], self.profiles[seen], measured, other_species
        )
        return lambda cells: Scores(probabilities(project(cells)), novelty(cells))

    def stored(self) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        return {name: getattr(self, name) for name in ARRAYS}, {"temperature": self.temperature}

    @classmethod
    def restored(cls, arrays: Mapping[str, np.ndarray], settings: Mapping[str, Any]) -> Self:
        profiles, markers, spread, centres, factors, log_prior = (arrays[name] for name in ARRAYS)
        fitting = centres.shape == (len(profiles), len(markers)) == (len(log_prior), len(spread))
        if not fitting or len(factors) != len(markers) or markers.max() >= profiles.shape[1]:
            raise ValueError("its arrays do not fit together")
        return cls(profiles, markers, spread, centres, factors, log_prior, float(settings["temperature"]))


def _log_likelihoods(products: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """A type's pattern may be fainter or stronger, as at another depth or in another species.

    Without this, a faint cell goes to whichever type is nearest the middle.
    """
    regained = (np.maximum(products, 0) - lengths) ** 2 / (lengths + GAIN_SPREAD**-2)
    return products + (regained - lengths - np.log1p(lengths * GAIN_SPREAD**2)) / 2


def _usual_gain(products: np.ndarray, lengths: np.ndarray) -> float:
    """Faint patterns shrink every gap in log odds by the gain's square, though the labels stay as good."""
    best = _log_likelihoods(products, lengths).argmax(axis=1)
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


def _some_of_each(labels: np.ndarray, total: int, seed: int) -> np.ndarray:
    """Labelled cells, sorted by type, with a type that has more than its share of `total` thinned."""
    types = np.unique(labels[labels >= 0])
    most = max(total // len(types), ENOUGH_CELLS)
    random = np.random.default_rng(seed)
    return np.concatenate([random.permutation(np.flatnonzero(labels == each))[:most] for each in types])


MODEL = Discriminant
