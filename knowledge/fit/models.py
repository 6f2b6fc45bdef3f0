"""The models for marker lists, fitted on any subset of the studies."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from knowledge.fit import cases
from knowledge.fit.cases import Dataset
from knowledge.fit.regression import conditional_logit, logistic, rows_of, separate, shifted, stacked
from schilda.annotation.decide import mixtures
from schilda.annotation.decide.calibration import confidence_features, marker_strength
from schilda.annotation.decide.graph_decider import GraphDecider
from schilda.annotation.decide.scores import Scores
from schilda.annotation.decide.weights import Weights, fitted, score
from schilda.annotation.options import Options
from schilda.annotation.pipeline import score_clusters
from schilda.graph.knowledge import Graph

# The share of labels that no candidate explains. Allowing for them keeps a few from bending the weights.
MISLABELLED = 3e-4
SHRINKAGE = 0.3
NOISE_CAUGHT = 0.93
PURE_CALLED_MIXED = 0.035
# Evidence for a type never counts against it, and each relation can at least break a tie.
_LEAST = dict.fromkeys(
    [
        "common lineage",
        "common lineage, weak list",
        "match",
        "close match",
        "match in organ",
        "lineage match",
    ],
    0.0,
) | dict.fromkeys(["consensus", "literature", "signatures", "pathways", "coexpression"], 0.1)


@dataclass(frozen=True)
class Sample:
    dataset: Dataset
    scores: Scores

    @classmethod
    def of(cls, dataset: Dataset, graph: Graph) -> "Sample":
        return cls(
            dataset,
            score_clusters(dataset.markers, graph, Options(dataset.species, dataset.tissue), fitted()),
        )

    def weighed_by(self, weights: Weights) -> Scores:
        return replace(self.scores, weights=weights)

    @property
    def weights(self) -> np.ndarray:
        return np.full(len(self.dataset.genes), self.dataset.weight)

    @property
    def labelled(self) -> np.ndarray:
        return np.array([bool(truth) for truth in self.dataset.truths])


class Trainer:
    """Gathers the evidence once; `fit` can then leave out any studies."""

    def __init__(self, path: Path, graph: Graph) -> None:
        rng = np.random.default_rng(0)
        short, long = (cases.read_cases(path, graph, long=long) for long in (False, True))
        self.studies = sorted({dataset.study for dataset in short})
        pure = [each for pair in zip(short, long, strict=True) for each in cases.variants(*pair, graph, rng)]
        mixed = [
            cases.mixtures(dataset, graph, rng)
            for dataset in short + [each for each in long if each not in short]
        ]
        noise = [
            cases.noise(graph, rng, species, length, count)
            for species in ("human", "mouse")
            for length, count in [(3, 50), (5, 100), (10, 600), (20, 200), (50, 200)]
        ]
        self._pure, self._mixed, self._noise = (
            [Sample.of(dataset, graph) for dataset in datasets if dataset.genes]
            for datasets in (pure, mixed, noise)
        )
        self._targets = {id(sample): _targets(sample, graph) for sample in self._pure}

    def fit(self, without: Collection[str] = ()) -> Weights:
        pure, mixed = (
            [s for s in samples if s.dataset.study not in without] for samples in (self._pure, self._mixed)
        )
        weights = replace(fitted(), label=self._fit_label(pure))
        weights = replace(
            weights, signal=_fit_signal(pure, self._noise), mixture=_fit_mixture(pure, mixed, weights)
        )
        return replace(weights, confidence=_fit_confidence(pure, weights))

    def _fit_label(self, samples: Sequence[Sample]) -> dict[str, float]:
        known = np.concatenate([sample.labelled for sample in samples])
        return conditional_logit(
            rows_of(stacked([sample.scores.all_features for sample in samples]), known),
            np.concatenate([self._targets[id(sample)] for sample in samples])[known] + MISLABELLED,
            np.concatenate([sample.weights for sample in samples])[known],
            SHRINKAGE,
            {name: (least, None) for name, least in _LEAST.items()},
        )


def _targets(sample: Sample, graph: Graph) -> np.ndarray:
    """1 for the true term, and a little for its close relatives."""
    targets = np.zeros(sample.scores.terms.shape)
    for row, terms, truths in zip(targets, sample.scores.terms, sample.dataset.truths, strict=True):
        if truths:
            near = graph.cell_types.similarities(np.r_[terms, truths])[len(terms) :, : len(terms)].max(axis=0)
            row[:] = np.isin(terms, truths) + 0.02 * near**8
    return targets


def _fit_signal(real: Sequence[Sample], noise: Sequence[Sample]) -> dict[str, float]:
    positive, negative = (
        stacked([marker_strength(s.scores.shortlist) for s in samples]) for samples in (real, noise)
    )
    model = separate(positive, negative)
    return shifted(model, np.quantile(score(model, negative), NOISE_CAUGHT))


def _fit_mixture(pure: Sequence[Sample], mixed: Sequence[Sample], weights: Weights) -> dict[str, float]:
    published = [sample for sample in pure if sample.dataset.published]
    positive, negative = (
        stacked([found for s in samples if (found := mixtures.best_pairs(s.weighed_by(weights)).features)])
        for samples in (mixed, published)
    )
    model = separate(positive, negative)
    allowed = PURE_CALLED_MIXED * sum(len(sample.dataset.genes) for sample in published)
    return shifted(model, np.sort(score(model, negative))[-round(allowed)])


def _fit_confidence(samples: Sequence[Sample], weights: Weights) -> dict[str, float]:
    """On the labels that the other weights give, and on their lineages."""
    decider, features, outcomes, counts = GraphDecider(), [], [], []
    for sample in samples:
        scores = sample.weighed_by(weights)
        terms = decider.terms(scores, decider.arbitrate(scores, decider.propose(scores)))[0]
        ontology, used = scores.graph.cell_types, sample.labelled & (terms >= 0)
        for chosen, share in [(terms, 1), (scores.graph.lineage[terms], 0.3)]:
            features.append(
                {name: values[used] for name, values in confidence_features(scores, chosen).items()}
            )
            right = [
                any(ontology.compatible(t, term) for t in ts)
                for ts, term in zip(sample.dataset.truths, np.maximum(chosen, 0), strict=True)
            ]
            outcomes.append(np.array(right)[used])
            counts.append(sample.weights[used] * share)
    return logistic(stacked(features), np.concatenate(outcomes), np.concatenate(counts))
