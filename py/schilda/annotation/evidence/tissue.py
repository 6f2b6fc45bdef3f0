"""How often authors use each candidate as a label, in this organ and anywhere."""

import numpy as np

from schilda.annotation.candidates.shortlist import Shortlist
from schilda.annotation.candidates.support import support_of
from schilda.annotation.candidates.tissue_prior import COMMON
from schilda.annotation.evidence import Features

# The highest values of `Notes.usage` and, roughly, of a term's information, which scale the two to 1.
MOST_USAGE, MOST_INFORMATION = 3, 8


def features(shortlist: Shortlist) -> Features:
    """A user's own type is taken for a common lineage of middling depth."""
    graph, prior = shortlist.graph, shortlist.prior
    users = support_of(graph).users
    usage = np.where(users, COMMON, prior.usage)
    by_type = {
        "usage in organ": usage,
        "unseen in organ": (usage == 0) & prior.usage.any(),
        "foreign": prior.foreign & ~users,
        "usage": np.where(users, 1, graph.notes.usage / MOST_USAGE),
        "is lineage": graph.notes.lineage | users,
        "depth": np.where(users, 1 / 2, graph.cell_types.information / MOST_INFORMATION),
    }
    return {name: values.astype(np.float32)[shortlist.terms] for name, values in by_type.items()}
