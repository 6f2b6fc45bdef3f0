"""The fitted weights for models' answers. `python -m knowledge.fit_models` writes them."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

from schilda.annotation.decide.weights import DATA

PATH = DATA / "model_weights.json"


@dataclass(frozen=True)
class ModelWeights:
    """Linear models, each a mapping from feature name to weight.

    trust: log-odds that an answer of the model is as good as a strong model's.
    choice: scores the labels on offer for a cluster; the highest is taken.
    confidence: what the models' answers add to the log-odds of the graph's confidence.
    """

    trust: Mapping[str, float]
    choice: Mapping[str, float]
    confidence: Mapping[str, float]


@cache
def fitted_for_models() -> ModelWeights:
    return ModelWeights(**json.loads(PATH.read_bytes()))
