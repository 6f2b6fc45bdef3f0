"""One type, one name. Clusters that differ only by state, depth or batch must not read as different types."""

from itertools import combinations

import numpy as np

from schilda.annotation.arrays import TINY
from schilda.annotation.candidates.usual_markers import usual_markers
from schilda.annotation.cells.baseline import PSEUDO_LEVEL, log_level
from schilda.annotation.decide.scores import Scores

# Two clusters keep two related terms only if the genes that tell those terms apart differ between them by so many
# doublings on average, and by so many standard errors.
LEAST_DOUBLINGS, LEAST_ERRORS = 0.25, 3
# Terms of different lineages are compared too from this similarity on, as "T cell" and "lymphocyte" are.
RELATED = 0.5


def one_term_for_one_type(scores: Scores, terms: np.ndarray) -> np.ndarray:
    """Each cluster joins the first larger one that it does not differ from, and the group takes one term."""
    assert scores.observed.cells is not None
    alike = _alike(scores, terms)
    leaders = np.arange(len(terms))
    order = np.argsort(-scores.observed.cells.sizes, kind="stable")
    for at, row in enumerate(order):
        earlier = order[:at]
        if len(matches := earlier[alike[row, earlier] & (leaders[earlier] == earlier)]):
            leaders[row] = matches[0]
    terms = terms.copy()
    for leader in np.flatnonzero(np.bincount(leaders) > 1):
        members = np.flatnonzero(leaders == leader)
        terms[members] = _best_for_all(scores, members, np.unique(terms[members]))
    return terms


def _alike(scores: Scores, terms: np.ndarray) -> np.ndarray:
    """Clusters by clusters: whether they have different terms, and nothing to show for it."""
    levels, graph = scores.observed.cells, scores.graph
    assert levels is not None
    markers, named = usual_markers(scores.clusters.species, graph), np.unique(terms[terms >= 0])
    usual = markers.by_type[markers.stand_in[named]][:, levels.genes]
    genes = np.unique(usual.indices)
    usual = usual[:, genes].toarray()
    usual /= np.maximum(usual.sum(axis=1, keepdims=True), TINY)
    mean, detection = levels.mean[:, genes], levels.detection[:, genes]
    # The error of a mean of counts falls with the number of cells that have the gene.
    variance = (mean / (mean + PSEUDO_LEVEL) / np.log(2)) ** 2 / (levels.sizes[:, None] * detection + 1)
    logs, similarity = log_level(mean), graph.cell_types.similarities(named)
    alike = np.zeros((len(terms), len(terms)), bool)
    for a, b in combinations(range(len(named)), 2):
        if similarity[a, b] < RELATED and not graph.cell_types.compatible(named[a], named[b]):
            continue
        telling = np.flatnonzero(usual[a] != usual[b])
        contrast = (usual[a] - usual[b])[telling]
        contrast /= max(np.abs(contrast).sum(), TINY)
        first, second = (np.flatnonzero(terms == named[each])[:, None] for each in (a, b))
        gap = np.subtract.outer(logs[first, telling] @ contrast, logs[second, telling] @ contrast)
        spread = np.add.outer(variance[first, telling] @ contrast**2, variance[second, telling] @ contrast**2)
        alike[first, second.T] = gap < np.maximum(LEAST_DOUBLINGS, LEAST_ERRORS * np.sqrt(spread))
    return alike | alike.T


def _best_for_all(scores: Scores, members: np.ndarray, options: np.ndarray) -> int:
    candidates, places = np.unique(np.r_[options, scores.terms[members].ravel()], return_inverse=True)
    belief = np.bincount(places[len(options) :], scores.belief[members].ravel(), len(candidates))
    return int(options[(belief @ scores.worth_of_naming(candidates))[places[: len(options)]].argmax()])
