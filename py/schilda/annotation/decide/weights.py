"""The fitted weights. `python -m knowledge.fit` writes them."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

PATH = Path(__file__).parents[2] / "data" / "weights.json"
INTERCEPT = "intercept"


@dataclass(frozen=True)
class Weights:
    """Linear models, each a mapping from feature name to weight.

    label: scores candidates; a softmax gives the probability that an expert would choose each.
    confidence: log-odds that an expert's label is compatible with the chosen term.
    signal: log-odds that a list holds markers at all, not random genes.
    mixture: log-odds that it holds two types' markers.
    """

    label: Mapping[str, float]
    confidence: Mapping[str, float]
    signal: Mapping[str, float]
    mixture: Mapping[str, float]


@cache
def fitted() -> Weights:
    return Weights(**json.loads(PATH.read_bytes()))


def score(model: Mapping[str, float], features: Mapping[str, np.ndarray]) -> np.ndarray:
    return np.sum([model[name] * values for name, values in features.items()], axis=0) + model.get(
        INTERCEPT, 0
    )


def probability(model: Mapping[str, float], features: Mapping[str, np.ndarray]) -> np.ndarray:
    return (1 + np.tanh(score(model, features) / 2)) / 2
