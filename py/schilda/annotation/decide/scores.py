"""The one scoring step.

For cluster c and candidate t, with the features f of every kind of evidence and their fitted weights w,

    score(c, t) = sum over k of w[k] * f[k](c, t)
    P(an expert names c as t) = exp(score(c, t)) / sum over c's candidates u of exp(score(c, u))
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from schilda.annotation.arrays import lookup, pick, softmax
from schilda.annotation.candidates.shortlist import Shortlist, draw_up
from schilda.annotation.candidates.tissue_prior import TissuePrior
from schilda.annotation.clusters import Clusters
from schilda.annotation.decide.weights import Weights, score
from schilda.annotation.evidence import Features, Stage, gather
from schilda.annotation.observations import Observations
from schilda.graph.knowledge import Graph

# Set by hand, since no labelled data come with AUCell scores or a user's own markers. Activity can break a tie,
# and a type whose markers the user gave, and the cluster has, wins over any other.
UNFITTED = {"activity": 1.0, "given": 10.0}


@dataclass(frozen=True, eq=False)
class Scores:
    """Arrays are clusters by candidates, matching `terms`.

    among_bundled: for a graph of an atlas alone, the same clusters' scores among the bundled types too.
    """

    shortlist: Shortlist
    features: dict[Stage, Features]
    weights: Weights
    among_bundled: "Scores | None" = None

    @property
    def observed(self) -> Observations:
        return self.shortlist.observed

    @property
    def clusters(self) -> Clusters:
        return self.observed.clusters

    @property
    def graph(self) -> Graph:
        return self.observed.graph

    @property
    def terms(self) -> np.ndarray:
        return self.shortlist.terms

    @cached_property
    def lineages(self) -> np.ndarray:
        return self.graph.lineage[self.terms]

    @property
    def all_features(self) -> Features:
        return self.features[Stage.ARBITRATE]

    def probabilities(self, stage: Stage) -> np.ndarray:
        model = self.weights.label if self.observed.cells is None else self.weights.cells.label
        return softmax(score(UNFITTED | dict(model), self.features[stage]))

    @cached_property
    def belief(self) -> np.ndarray:
        """The probabilities on all the evidence."""
        return self.probabilities(Stage.ARBITRATE)

    @cached_property
    def similarity(self) -> np.ndarray:
        """Clusters by candidates by candidates."""
        return self.shortlist.pairwise(self.worth_of_naming)

    def worth_of_naming(self, terms: np.ndarray) -> np.ndarray:
        """True terms by named ones: their similarity. Cells say enough that a wrong sibling is worth nothing."""
        ontology = self.graph.cell_types
        if self.observed.cells is None:
            return ontology.similarities(terms)
        return ontology.similarities(terms) * ontology.compatibilities(terms)

    def best(self, merit: np.ndarray) -> np.ndarray:
        """Each cluster's candidate of the highest merit."""
        return pick(self.terms, merit.argmax(axis=1)[:, None])[:, 0]

    def is_under(self, terms: np.ndarray) -> np.ndarray:
        """Whether each candidate is at or below its cluster's entry of `terms`."""
        return lookup(self.graph.cell_types.above, self.terms, terms[:, None])

    def is_over(self, terms: np.ndarray) -> np.ndarray:
        return lookup(self.graph.cell_types.above, terms[:, None], self.terms)


def score_candidates(observed: Observations, weights: Weights, prior: TissuePrior | None = None) -> Scores:
    shortlist = draw_up(observed, prior)
    return Scores(shortlist, gather(shortlist), weights)
