"""What annotation starts from: each cluster's ranked marker genes, whatever form they came in."""

from dataclasses import dataclass, field

import pandas as pd

from schilda.stats.sample import CellSample

# Enough that the deciding genes remain once ribosomal and unknown ones are set aside.
KEPT_PER_CLUSTER = 200


@dataclass(frozen=True)
class Markers:
    """
    genes: cluster name to genes as the user spells them, best first; every cluster, in input order.
    origin: one sentence on what was read and how the genes were ranked.
    reasons: why a cluster has no genes, where that is known.
    detection, expression: clusters by genes; the share of cells with the gene, and its mean
        normalised level. Only a matrix gives them.
    sizes: cells per cluster.
    samples: clusters by samples; the number of cells, where the user named a column of samples.
    sample: some cells of each cluster, with the genes of `detection`.
    activity: clusters by gene sets; how far a cluster's mean AUCell score lies above the other cells',
        in standard deviations.
    """

    genes: dict[str, list[str]]
    origin: str
    reasons: dict[str, str] = field(default_factory=dict)
    detection: pd.DataFrame | None = None
    expression: pd.DataFrame | None = None
    sizes: dict[str, int] = field(default_factory=dict)
    activity: pd.DataFrame | None = None
    sample: CellSample | None = None
    samples: pd.DataFrame | None = None
