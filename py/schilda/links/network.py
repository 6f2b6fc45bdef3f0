"""The small network that turns features into a score, fitted by softmax over each query's candidates."""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from schilda import progress
from schilda.links.sampling import TrainingSet

UNITS = 32
RUNS = 3
EPOCHS = 12
BATCHES_PER_FOLD = 4
LEARNING_RATE = 0.02
DECAY = 3e-3


class Network(NamedTuple):
    """A linear score plus one layer of rectified units."""

    linear: np.ndarray
    inner: np.ndarray
    bias: np.ndarray
    outer: np.ndarray

    def units(self, features: np.ndarray) -> np.ndarray:
        return np.maximum(features @ self.inner + self.bias, 0)

    def __call__(self, features: np.ndarray) -> np.ndarray:
        return features @ self.linear + self.units(features) @ self.outer


def gradient(network: Network, batch: TrainingSet) -> Network:
    """Of the summed cross-entropy of the hidden edges."""
    features = batch.features.reshape(-1, len(network.linear))
    units = network.units(features)
    scores = (features @ network.linear + units @ network.outer).reshape(batch.hidden.shape)
    expected = softmax(scores + batch.offsets, axis=1) * batch.hidden.sum(axis=1, keepdims=True)
    error = (expected - batch.hidden).astype(features.dtype).ravel()
    back = (units > 0) * error[:, None]
    return Network(
        error @ features, features.T @ back * network.outer, back.sum(axis=0) * network.outer, error @ units
    )


def fit(training_sets: list[TrainingSet], width: int, random: np.random.Generator) -> Network:
    """The mean of a few fits, which is one wider network. With nothing to train on, every pair scores 0."""
    runs = [_untrained(width, random) for _ in range(RUNS)]
    if not training_sets:
        return runs[0]
    sample = np.concatenate([each.features.reshape(-1, width)[::7] for each in training_sets])
    centre, spread = sample.mean(axis=0), sample.std(axis=0) + np.float32(0.3)
    batches = [
        TrainingSet((each.features[rows] - centre) / spread, each.hidden[rows], each.offsets[rows])
        for each in training_sets
        for rows in np.array_split(np.arange(len(each.hidden)), min(BATCHES_PER_FOLD, len(each.hidden)))
    ]
    for run in runs:
        _descend(run, batches, random)
    linear, inners, biases, outers = zip(*runs, strict=True)
    inner = np.hstack(inners) / spread[:, None]
    return Network(
        np.mean(linear, axis=0) / spread, inner, np.hstack(biases) - centre @ inner, np.hstack(outers) / RUNS
    )


def _untrained(width: int, random: np.random.Generator) -> Network:
    parts = np.zeros(width), random.normal(0, width**-0.5, (width, UNITS)), np.zeros(UNITS), np.zeros(UNITS)
    return Network(*(part.astype(np.float32) for part in parts))


def _descend(network: Network, batches: list[TrainingSet], random: np.random.Generator) -> None:
    """Adam, with a falling rate."""
    edges_per_batch = np.mean([batch.hidden.sum() for batch in batches])
    order = np.concatenate([random.permutation(len(batches)) for _ in range(EPOCHS)])
    moments = [np.zeros((2, *part.shape)) for part in network]
    for step, number in enumerate(order, 1):
        progress.pulse()
        rate = LEARNING_RATE * (1 - (step - 1) / len(order)) * np.sqrt(1 - 0.99**step) / (1 - 0.9**step)
        slopes = gradient(network, batches[number])
        for part, summed, (mean, square) in zip(network, slopes, moments, strict=True):
            slope = summed / edges_per_batch + DECAY * part
            mean += 0.1 * (slope - mean)
            square += 0.01 * (slope**2 - square)
            part -= rate * mean / (np.sqrt(square) + 1e-8)
