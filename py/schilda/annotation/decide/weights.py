"""The fitted weights. `python -m knowledge.fit` writes them."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from schilda.annotation.cells.baseline import Baseline

DATA = Path(__file__).parents[2] / "data"
FOR_LISTS, FOR_CELLS, BASELINE = "weights.json", "cell_weights.json", "gene_levels.parquet"
INTERCEPT = "intercept"


@dataclass(frozen=True)
class CellWeights:
    """As `Weights`, for clusters of cells.

    doublet, empty: log-odds of doublets, and of empty droplets.
    """

    label: Mapping[str, float]
    confidence: Mapping[str, float]
    signal: Mapping[str, float]
    doublet: Mapping[str, float]
    empty: Mapping[str, float]
    baseline: Baseline


@dataclass(frozen=True)
class Weights:
    """Linear models for marker lists, each a mapping from feature name to weight.

    label: scores candidates; a softmax gives the probability that an expert would choose each.
    confidence: log-odds that an expert's label is compatible with the chosen term.
    signal: log-odds that a list holds markers at all, not random genes.
    mixture: log-odds that it holds two types' markers.
    """

    label: Mapping[str, float]
    confidence: Mapping[str, float]
    signal: Mapping[str, float]
    mixture: Mapping[str, float]
    cells: CellWeights


@cache
def fitted(folder: Path = DATA) -> Weights:
    lists, cells = (json.loads((folder / name).read_bytes()) for name in (FOR_LISTS, FOR_CELLS))
    return Weights(**lists, cells=CellWeights(**cells, baseline=Baseline.read(folder / BASELINE)))


def score(model: Mapping[str, float], features: Mapping[str, np.ndarray]) -> np.ndarray:
    return np.sum([model[name] * values for name, values in features.items()], axis=0) + model.get(
        INTERCEPT, 0
    )


def probability(model: Mapping[str, float], features: Mapping[str, np.ndarray]) -> np.ndarray:
    return (1 + np.tanh(score(model, features) / 2)) / 2
