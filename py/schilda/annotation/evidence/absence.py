"""What the cells say against a candidate: markers that were measured and are absent, and genes that it lacks."""

import numpy as np

from schilda.annotation.arrays import TINY, pick
from schilda.annotation.candidates.shortlist import Shortlist
from schilda.annotation.candidates.usual_markers import share_of, usual_markers
from schilda.annotation.evidence import Features

# So that one absent or contrary gene of little weight counts for about half.
UNSEEN = 1.25


def features(shortlist: Shortlist) -> Features:
    """A subtype also answers for its ancestors: a Lamp5 interneuron needs Gad2."""
    if (levels := shortlist.observed.cells) is None:
        return {}
    graph, terms = shortlist.graph, shortlist.terms
    markers = usual_markers(shortlist.observed.clusters.species, graph)
    absent = share_of(markers.leading[levels.genes], 1 - levels.present, UNSEEN)
    contrary = share_of(markers.against[levels.genes], levels.full**2, UNSEEN)
    candidates, places = np.unique(terms, return_inverse=True)
    ancestors = graph.cell_types.above[candidates] * (markers.listed & (graph.notes.usage > 0))
    inherited = share_of(ancestors.T.astype(np.float32).tocsr(), absent, TINY)
    return {
        "absent": pick(absent, markers.stand_in[terms]),
        "absent in ancestors": pick(inherited, places.reshape(terms.shape)),
        "contrary": pick(contrary, terms),
        "contrary to lineage": pick(contrary, graph.lineage[terms]),
    }
