"""PARTICIPATES_IN, then HAS_ACTIVITY_IN: how active the markers' pathways are in each candidate."""

import numpy as np
from scipy import sparse

from schilda.annotation.arrays import damped, dense_product, pick
from schilda.annotation.candidates.shortlist import Shortlist
from schilda.annotation.candidates.support import as_query
from schilda.annotation.clusters import LEADING
from schilda.annotation.evidence import Features, Stage
from schilda.annotation.observations import Observations

STAGES = (Stage.ARBITRATE, Stage.REFINE)


def features(shortlist: Shortlist) -> Features:
    activity = dense_product(pathway_hits(shortlist.observed), shortlist.graph.has_activity_in)
    return {"pathways": damped(pick(activity, shortlist.terms))}


def pathway_hits(observed: Observations) -> sparse.csr_array:
    """Clusters by pathways: how many leading markers take part, beyond the first."""
    clusters, graph = observed.clusters, observed.graph
    if "pathways" in observed.options.without:
        return sparse.csr_array((len(clusters), len(graph.pathways)))
    leading = (clusters.weights == 1) & (np.arange(clusters.genes.shape[1]) < LEADING)
    hits = as_query(clusters, graph.genes, leading) @ graph.participates_in
    hits.data -= 1
    hits.eliminate_zeros()
    return hits
