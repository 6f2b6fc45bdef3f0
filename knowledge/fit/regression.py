"""The two kinds of linear model that are fitted: a choice among candidates, and a yes or no."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from schilda.annotation.decide.weights import INTERCEPT
from schilda.annotation.evidence import Features

Model = dict[str, float]
Bounds = Mapping[str, tuple[float | None, float | None]]


def conditional_logit(
    features: Features,
    target: np.ndarray,
    weight: np.ndarray,
    shrinkage: float,
    bounds: Bounds,
    towards: Mapping[str, float] | None = None,
) -> Model:
    """Among a cluster's candidates, which did the authors choose? `target` says how right each one is."""
    x = np.stack(list(features.values()), axis=2).astype(np.float32)
    flat, centre = (
        x.reshape(-1, x.shape[2]),
        np.array([(towards or {}).get(name, 0) for name in features], float),
    )

    def loss(beta: np.ndarray) -> tuple[float, np.ndarray]:
        p = softmax((flat @ beta.astype(np.float32)).reshape(target.shape), axis=1)
        likelihood, offset = (p * target).sum(axis=1), beta - centre
        slope = (p - p * target / likelihood[:, None]) * weight[:, None]
        gradient = slope.astype(np.float32).ravel() @ flat + 2 * shrinkage * offset
        return -weight @ np.log(likelihood) + shrinkage * offset @ offset, gradient

    limits = [bounds.get(name, (None, None)) for name in features]
    return _named(features, minimize(loss, centre, jac=True, method="L-BFGS-B", bounds=limits).x)


def logistic(features: Features, outcome: np.ndarray, weight: np.ndarray | None = None) -> Model:
    model = LogisticRegression(max_iter=1000).fit(np.column_stack(list(features.values())), outcome, weight)
    return _named([*features, INTERCEPT], np.r_[model.coef_[0], model.intercept_])


def separate(positive: Features, negative: Features) -> Model:
    sizes = [len(next(iter(features.values()))) for features in (positive, negative)]
    return logistic(stacked([positive, negative]), np.repeat([True, False], sizes))


def shifted(model: Mapping[str, float], threshold: float) -> Model:
    """So that a score of `threshold` becomes a probability of a half."""
    return {**model, INTERCEPT: round(float(model[INTERCEPT] - threshold), 3)}


def stacked(parts: Sequence[Features]) -> Features:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def rows_of(features: Features, rows: np.ndarray) -> Features:
    return {name: values[rows] for name, values in features.items()}


def _named(names: Collection[str], values: np.ndarray) -> Model:
    return dict(zip(names, values.astype(float).round(3).tolist(), strict=True))
