"""How far a model has earned trust within a run: the share of its answers that are as good as a strong model's."""

from collections.abc import Sequence

import numpy as np
from scipy.special import logit

from schilda.annotation.decide.weights import probability
from schilda.annotation.llm.graph_view import GraphView
from schilda.annotation.llm.opinions import Opinion
from schilda.annotation.llm.weights import ModelWeights

# Below this a model does more harm than good, and gets no second round and no vote.
LEAST_TRUST = 0.7
# Each rate starts from so many answers at this rate, so that one cluster can neither prove nor condemn a model.
PRIOR_ANSWERS, PRIOR_RATE = 3, 0.1
# An answer is far less likely than the graph's own at this share of its confidence.
UNLIKELY = 0.25
# Even a strong model has a fault at up to this rate, in data that the graph knows badly.
OFTEN = 1 / 3


def trust_features(view: GraphView, opinion: Opinion) -> dict[str, np.ndarray]:
    """Rates of faults in the model's first answers."""
    named = {n: label.term for n, label in opinion.first.items() if label.term is not None}
    sure = [n for n in opinion.first if view.calls[n].status == "confident"]
    known = opinion.known.items()
    graphs = view.confidences([[named[n]] if n in named else [] for n in range(len(view.calls))])
    rates = {
        "known lists missed": _rate([not view.same_kind(*pair) for pair in known]),
        "sure clusters missed": _rate([not view.same_kind(view.calls[n].term, named.get(n)) for n in sure]),
        "no marker for it": _rate([not view.has_marker_for(n, term) for n, term in named.items()]),
        "far less likely": _rate([graphs[n][0] < UNLIKELY * view.calls[n].confidence for n in named]),
        "too fine on known lists": _rate(
            [said is not None and view.is_below(said, term) for term, said in known]
        ),
        "too fine on clusters": _rate([view.is_unsupported_subtype(n, term) for n, term in named.items()]),
    }
    # On this scale the first faults count for most. A common fault counts again, so that no merit can offset it.
    odds = {name: logit(rate) - logit(PRIOR_RATE) for name, rate in rates.items()}
    return odds | {
        f"{name}, often": np.maximum(logit(rate) - logit(OFTEN), 0) for name, rate in rates.items()
    }


def trust_in(view: GraphView, opinion: Opinion, weights: ModelWeights) -> float:
    return float(probability(weights.trust, trust_features(view, opinion)))


def _rate(faults: Sequence[bool]) -> np.ndarray:
    return np.array((sum(faults) + PRIOR_ANSWERS * PRIOR_RATE) / (len(faults) + PRIOR_ANSWERS))
