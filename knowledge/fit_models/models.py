"""The three linear models, fitted one after another on any subset of the runs."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit, softmax

from knowledge.fit_models.cases import Case
from schilda.annotation.decide.weights import INTERCEPT
from schilda.annotation.llm.consensus import Consensus
from schilda.annotation.llm.opinions import Opinion
from schilda.annotation.llm.trust import trust_features
from schilda.annotation.llm.weights import ModelWeights

# Ridge penalties.
TRUST_SHRINKAGE, CHOICE_SHRINKAGE, CONFIDENCE_SHRINKAGE = 0.1, 0.03, 0.3
# Lineages count for less than labels in the fit of confidence, as they do for the graph's.
LINEAGE_WEIGHT = 0.3

Loss = Callable[[np.ndarray], tuple[float, np.ndarray]]


@dataclass(frozen=True, eq=False)
class Run:
    """One model's answers to one data set, the strong model's, and how much they count in a fit."""

    case: Case
    opinion: Opinion
    recorded: Opinion
    weight: float

    def consensus(self, weights: ModelWeights) -> Consensus:
        return Consensus(self.case.view, [self.opinion], weights)


def fit(runs: Sequence[Run]) -> ModelWeights:
    weights = ModelWeights(_fit_trust(runs), {}, {})
    weights = replace(weights, choice=_fit_choice(runs, weights))
    return replace(weights, confidence=_fit_confidence(runs, weights))


def _fit_trust(runs: Sequence[Run]) -> dict[str, float]:
    """Which of a run's answers are the recorded model's own, and which were spoilt?"""
    rows, sound, counts = [], [], []
    for run in runs:
        features = trust_features(run.case.view, run.opinion) | {INTERCEPT: np.array(1.0)}
        for n, label in run.opinion.last.items():
            rows.append(list(features.values()))
            sound.append(label.term == run.recorded.last[n].term)
            counts.append(run.weight)
    # No fault may ever raise trust.
    bounds = [(None, None if name == INTERCEPT else 0) for name in features]
    loss = _logistic(np.array(rows), np.zeros(len(rows)), np.array(sound), np.array(counts))
    return _minimum(loss, features, TRUST_SHRINKAGE, bounds)


def _fit_choice(runs: Sequence[Run], weights: ModelWeights) -> dict[str, float]:
    """For the highest expected credit, if each label on offer were taken with the softmax of its score."""
    rows, gains = [], []
    for run in runs:
        for n, (terms, features) in enumerate(run.consensus(weights).offers()):
            if n in run.case.truths and len(terms) > 1:
                credits = np.array([run.case.credit(n, term) for term in terms])
                rows.append(np.column_stack(list(features.values())))
                gains.append((credits - credits.min()) * run.weight)
                names = list(features)
    most = max(map(len, gains))
    x = np.stack([np.pad(row, [(0, most - len(row)), (0, 0)]) for row in rows])
    gain = np.stack([np.pad(each, (0, most - len(each))) for each in gains])
    padding = np.where(np.arange(most) < np.array([*map(len, gains)])[:, None], 0, -np.inf)

    def loss(beta: np.ndarray) -> tuple[float, np.ndarray]:
        p = softmax(x @ beta + padding, axis=1)
        expected = (p * gain).sum(axis=1, keepdims=True)
        return -expected.sum(), np.einsum("no,nok->k", p * (expected - gain), x)

    # Nothing that speaks for a label may count against it.
    return _minimum(loss, names, CHOICE_SHRINKAGE, [(0, None)] * len(names))


def _fit_confidence(runs: Sequence[Run], weights: ModelWeights) -> dict[str, float]:
    rows, offsets, right, counts = [], [], [], []
    for run in runs:
        case, consensus = run.case, run.consensus(weights)
        pairs = [[] if term is None else [term, case.view.lineage(term)] for term in consensus.chosen()]
        # Copy number settles malignant clusters afterwards.
        judged = {n for n, terms in case.pure.items() if case.view.possible[terms].all()}
        for n, (pair, graphs) in enumerate(zip(pairs, consensus.graph_confidences(pairs), strict=True)):
            for term, sure, share in (
                zip(pair, graphs, (1, LINEAGE_WEIGHT), strict=False) if n in judged else ()
            ):
                offset, features = consensus.confidence_features(n, term, sure)
                rows.append(list(features.values()))
                offsets.append(offset)
                right.append(case.is_right(n, term))
                counts.append(share * run.weight)
    loss = _logistic(np.array(rows), np.array(offsets), np.array(right), np.array(counts))
    return _minimum(loss, features, CONFIDENCE_SHRINKAGE, [(0, None)] * len(features))


def _logistic(x: np.ndarray, offset: np.ndarray, outcome: np.ndarray, weight: np.ndarray) -> Loss:
    """scikit-learn's takes neither an offset nor bounds."""

    def loss(beta: np.ndarray) -> tuple[float, np.ndarray]:
        z = x @ beta + offset
        return -weight @ log_expit(np.where(outcome, z, -z)), (weight * (expit(z) - outcome)) @ x

    return loss


def _minimum(
    loss: Loss, names: Collection[str], shrinkage: float, bounds: list | None = None
) -> dict[str, float]:
    def penalised(beta: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = loss(beta)
        return value + shrinkage * beta @ beta, gradient + 2 * shrinkage * beta

    found = minimize(penalised, np.zeros(len(names)), jac=True, method="L-BFGS-B", bounds=bounds)
    return dict(zip(names, found.x.round(3).tolist(), strict=True))
