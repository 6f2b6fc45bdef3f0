"""The graph's pathways that hold more of the disturbed genes than chance would."""

import numpy as np
import pandas as pd
from scipy import stats

from schilda.graph.knowledge import Graph

LEAST_MEMBERS = 5


def enriched_pathways(
    names: np.ndarray, genes: np.ndarray, disturbed: np.ndarray, graph: Graph
) -> pd.DataFrame:
    """Hypergeometric tests among the network's genes, with `genes` their positions in the graph."""
    human = graph.genes.in_species(genes, "human")
    names, disturbed = names[human >= 0], disturbed[human >= 0]
    members = graph.participates_in[human[human >= 0]].astype(bool).tocsc()
    sizes, hits = members.sum(axis=0), members[np.flatnonzero(disturbed)].sum(axis=0)
    tested = np.flatnonzero(sizes >= LEAST_MEMBERS)
    p = stats.hypergeom.sf(hits[tested] - 1, len(names), sizes[tested], disturbed.sum())
    table = graph.pathways.take(tested).to_pandas().rename(columns={"name": "pathway"})
    table = table.assign(
        hits=hits[tested], size=sizes[tested], p=p, p_adj=stats.false_discovery_control(p), at=tested
    )
    table = table[(table.hits > 1) & (table.p < 0.05)].sort_values(["p", "id"], ignore_index=True)
    inside = (members[:, [at]].indices for at in table.pop("at"))
    return table.assign(genes=[", ".join(names[rows[disturbed[rows]]]) for rows in inside])
