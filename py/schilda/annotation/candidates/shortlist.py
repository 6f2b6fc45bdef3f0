"""Each cluster's candidates: the cell types that a quick, rough score favours."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from schilda.annotation.arrays import TINY, relative, softmax
from schilda.annotation.candidates.matches import Matches, match_lists
from schilda.annotation.candidates.support import support_of
from schilda.annotation.candidates.tissue_prior import TissuePrior, find_tissue_prior, possible_types
from schilda.annotation.candidates.usual_markers import Expressed
from schilda.annotation.observations import Observations
from schilda.graph.knowledge import Graph

CANDIDATES = 40
# The rough score, in units of the best list's fit. It need only keep the right type among the candidates,
# so its weights are not fitted.
CONSENSUS, USAGE, CONTEXT, EXPRESSED = 0.5, 0.05, 0.3, 1.0
# In the first guess, a type that falls short of the best by a tenth is e times less likely.
SHARPNESS = 10
# A lineage that all the other clusters have is as promising as the best match.
COMMON = 1.0


@dataclass(frozen=True, eq=False)
class Shortlist:
    """What every kind of evidence starts from.

    terms: clusters by candidates; positions in the ontology.
    in_organ: clusters by all cell types; the fit of the lists for this organ.
    guess: the same shape; rough probabilities before the tissue is considered.
    under: those, summed over each type and all below it.
    common: the same shape; the share of the other clusters that are of the type's lineage.
    expressed: how far the cells, if there are any, express each type.
    """

    observed: Observations
    terms: np.ndarray
    matches: Matches
    prior: TissuePrior
    in_organ: np.ndarray
    guess: np.ndarray
    under: np.ndarray
    common: np.ndarray
    expressed: Expressed | None

    @property
    def graph(self) -> Graph:
        return self.observed.graph

    @cached_property
    def below(self) -> np.ndarray:
        """Clusters by candidates by candidates: whether the last is the first or one of its subtypes."""
        return self.pairwise(lambda terms: self.graph.cell_types.below[terms][:, terms].toarray())

    def pairwise(self, relation: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """Clusters by candidates by candidates. `relation` gives a square matrix for some terms."""
        distinct, places = np.unique(self.terms, return_inverse=True)
        places = places.reshape(self.terms.shape)
        return relation(distinct)[places[:, :, None], places[:, None, :]]


def draw_up(observed: Observations, prior: TissuePrior | None = None) -> Shortlist:
    """Without a `prior`, it is found from the named tissue or from the clusters."""
    graph, clusters = observed.graph, observed.clusters
    possible = possible_types(graph, clusters.site) | support_of(graph).users
    matches = match_lists(clusters, graph, possible, observed.cells)
    rough = matches.best / matches.top + CONSENSUS * relative(matches.consensus)
    rough += USAGE * graph.notes.usage.astype(np.float32)
    expressed = None if observed.cells is None else Expressed.of(observed.cells, clusters, graph)
    if expressed is not None:
        rough += EXPRESSED * relative((expressed.unusual + expressed.full) * possible)
    guess = softmax(SHARPNESS * rough) * ((matches.top > TINY) | (expressed is not None))
    prior = prior or find_tissue_prior(graph, clusters.site, guess)
    in_organ = matches.in_organ(prior)
    under = guess @ graph.cell_types.above.astype(np.float32)
    rough += CONTEXT * (in_organ / matches.top + prior.usage + under * (graph.notes.usage > 0))
    common = _common_lineages(observed, under, matches.strength)
    rough += COMMON * common * graph.notes.usage / graph.notes.usage.max(initial=1)
    terms = _leading(np.where(possible, rough, -1), graph)
    return Shortlist(observed, terms, matches, prior, in_organ, guess, under, common, expressed)


def _common_lineages(observed: Observations, under: np.ndarray, strength: np.ndarray) -> np.ndarray:
    """Types that the tissue's text names as what was sorted stand for all the other clusters."""
    graph, named = observed.graph, observed.clusters.site.cell_types
    ontology = graph.cell_types
    if sorted_types := [ontology.index[term] for term in named if term in ontology.index]:
        return np.broadcast_to(ontology.below[sorted_types].sum(axis=0) > 0, under.shape).astype(np.float32)
    if observed.independent:
        return np.zeros_like(under)
    votes = under * strength
    # Half a cluster more, so that one sibling is no certainty.
    shares = np.maximum(votes.sum(axis=0) - votes, 0) / (strength.sum() - strength + 1 / 2)
    return (shares * graph.notes.lineage)[:, graph.lineage]


def _leading(rough: np.ndarray, graph: Graph) -> np.ndarray:
    """The best one's lineage is always among them, so that a label can be made broader."""
    count = min(CANDIDATES, rough.shape[1])
    rough[np.arange(len(rough)), graph.lineage[rough.argmax(axis=1)]] = np.inf
    # Most types have no markers, and selecting among their ties would be slow.
    known = np.flatnonzero(rough.max(axis=0) >= np.sort(rough.min(axis=0))[-count])
    return np.sort(known[np.argpartition(-rough[:, known], count - 1, axis=1)[:, :count]], axis=1)
