"""The default model: a discriminant that adapts to the query, with a logistic regression for panels."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, replace
from itertools import product
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.special import softmax

from schilda.classifier.adaptation import adapted_odds
from schilda.classifier.discriminant import MARKERS, Discriminant, log_likelihoods, some_of_each
from schilda.classifier.logistic import logistic_weights
from schilda.classifier.models import Query, Scores, Training
from schilda.classifier.novelty import novelty_scorer
from schilda.classifier.sums import with_values
from schilda.errors import InputError, arg, listed
from schilda.stats.blas import one_blas_thread
from schilda.stats.compiled import in_parallel
from schilda.stats.expression import SCALE_FACTOR

CALIBRATION_CELLS = 6000
# A reference whose types never overlap would otherwise teach certainty, which other studies do not bear out.
# A panel has fewer genes that repeat each other, so its range starts lower.
LEAST_TEMPERATURE, MOST_TEMPERATURE, TEMPERATURES = 5, 100, 31
PANEL_GENES = 500
LOGISTIC_SHARES = (0.0, 0.5, 1.0)
SETTINGS = ("temperature", "scale", "logistic_share")


@dataclass(frozen=True, eq=False)
class Linear:
    """
    logistic: all genes and an intercept, by types. It has no rows unless the reference is a panel.
    scale: multiplies counts per 10,000 before the log, so that a cell has at most one count for each gene.
        Otherwise, in a panel, the step from no molecule to one would outweigh all others.
    logistic_share: the regression's part of the log odds.
    """

    discriminant: Discriminant
    logistic: np.ndarray
    temperature: float = 1.0
    scale: float = 1.0
    logistic_share: float = 0.0

    @property
    def genes(self) -> np.ndarray:
        """All of them: a gene that no known type expresses is the best sign of a new one."""
        return np.arange(self.discriminant.profiles.shape[1])

    @classmethod
    @one_blas_thread()
    def fit(cls, values: sparse.csr_array, labels: np.ndarray, training: Training) -> Self:
        if training.focal or training.options:
            given = [*training.options, *["focal"] * bool(training.focal)]
            raise InputError(
                f"The linear model has no option {listed(given)}: it is solved directly, with no loss or "
                f"steps to set. Leave it out, or use {arg('model', 'scbert')}."
            )
        scale = min(values.shape[1] / SCALE_FACTOR, 1)
        values = _rescaled(values, scale)
        steps: Any = cls._held_out_settings, cls._solved
        (temperature, share), model = in_parallel(lambda step: step(values, labels, training), steps)
        return replace(model, temperature=temperature, scale=scale, logistic_share=share)

    @classmethod
    def _solved(cls, values: sparse.csr_array, labels: np.ndarray, training: Training) -> Self:
        logistic = np.zeros((0, training.n_types), np.float32)
        if values.shape[1] <= PANEL_GENES:
            cells = some_of_each(labels, CALIBRATION_CELLS * 5, training.seed)
            types = labels[cells]
            wanted = 1 if training.balance else np.bincount(labels[labels >= 0])[types]
            weights = wanted / np.bincount(types)[types]
            logistic = logistic_weights(
                values[cells].toarray(), types, weights / weights.mean(), training.n_types
            )
        return cls(Discriminant.solved(values, labels, training), logistic)

    @classmethod
    def _held_out_settings(
        cls, values: sparse.csr_array, labels: np.ndarray, training: Training
    ) -> tuple[float, float]:
        """Genes are not independent, so raw odds are too sharp. A third of the cells show by how much."""
        least = np.clip(LEAST_TEMPERATURE * values.shape[1] / MARKERS, 1, LEAST_TEMPERATURE)
        temperatures = np.geomspace(least, MOST_TEMPERATURE, TEMPERATURES)
        cells = some_of_each(labels, CALIBRATION_CELLS, training.seed)
        held, kept = cells[2::3], np.delete(cells, np.s_[2::3])
        held = held[np.isin(labels[held], labels[kept])]
        if not len(held):
            return float(np.median(temperatures)), 0.0
        model, cells = cls._solved(values[kept], labels[kept], training), values[held]
        project, lengths = model.discriminant.projection(np.ones(values.shape[1], bool))
        odds = log_likelihoods(project(cells), lengths)
        truth = labels[held, None] == np.arange(training.n_types)

        def error(settings: tuple[float, float]) -> float:
            """Brier's score, since a few doublets or wrong labels would rule the likelihood."""
            return np.mean((model._probabilities(cells, odds / settings[0], settings[1]) - truth) ** 2)

        return min(
            product(temperatures.tolist(), LOGISTIC_SHARES if len(model.logistic) else [0.0]), key=error
        )

    def _probabilities(self, cells: sparse.csr_array, odds: np.ndarray, share: float) -> np.ndarray:
        prior = self.discriminant.log_prior
        if share:
            regressed = cells @ self.logistic[:-1] + self.logistic[-1]
            odds = (1 - share) * odds + share * (regressed - np.where(self.discriminant.seen, prior, 0))
        return softmax(odds + prior, axis=1)

    @one_blas_thread()
    def scorer(self, query: Query) -> Callable[[sparse.csr_array], Scores]:
        query = query._replace(sample=_rescaled(query.sample, self.scale))
        odds, shift = adapted_odds(self.discriminant, query, self.temperature)
        # The regression can neither leave a gene out nor follow a batch.
        share = self.logistic_share * (1 - shift) if query.measured.all() else 0

        def probabilities(cells: sparse.csr_array) -> np.ndarray:
            return self._probabilities(cells, odds(cells), share)

        seen = self.discriminant.seen
        novelty = novelty_scorer(
            query, probabilities(query.sample)[:, seen], self.discriminant.profiles[seen]
        )

        def score(cells: sparse.csr_array) -> Scores:
            cells = _rescaled(cells, self.scale)
            return Scores(probabilities(cells), novelty(cells))

        return score

    def stored(self) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        arrays = vars(self.discriminant) | {"logistic": self.logistic}
        return arrays, {name: getattr(self, name) for name in SETTINGS}

    @classmethod
    def restored(cls, arrays: Mapping[str, np.ndarray], settings: Mapping[str, Any]) -> Self:
        found = Discriminant(*(arrays[field.name] for field in fields(Discriminant)))
        (types, genes), markers = found.profiles.shape, len(found.markers)
        model = cls(found, arrays["logistic"], *(float(settings[name]) for name in SETTINGS))
        if (
            not found.centres.shape == (types, markers) == (len(found.log_prior), len(found.spread))
            or len(found.factors) != markers
            or found.markers.max() >= genes
            or (model.logistic_share and model.logistic.shape != (genes + 1, types))
        ):
            raise ValueError("its arrays do not fit together")
        return model


def _rescaled(cells: sparse.csr_array, scale: float) -> sparse.csr_array:
    return cells if scale == 1 else with_values(cells, np.log1p(np.expm1(cells.data) * np.float32(scale)))


MODEL = Linear
