"""Healthy clusters given the gains and losses of a tumour, since few real tumours are at hand."""

from dataclasses import replace

import numpy as np
import pandas as pd

from schilda.annotation.markers import Markers
from schilda.graph.knowledge import Graph

# Copies over the tumour's usual number: in a diploid, and in a tumour that has doubled its genome.
DIPLOID, DOUBLED = (1 / 2, 1 / 2, 3 / 2, 3 / 2, 2), (1 / 2, 3 / 4, 3 / 4, 5 / 4, 3 / 2)
DOUBLED_SHARE = 0.35
# A carcinoma has a third of its arms changed; a glioma, lymphoma or myeloma a tenth.
SHARES_CHANGED = (0.1, 0.2, 0.35, 0.5)
PARTIAL_SHARE = 0.3
# The mean and spread of a gene's response: the power of its dose by which its level changes.
RESPONSE = (0.8, 0.3)
# A tumour also departs from its normal type gene by gene, by this much on the log scale.
OWN_EXPRESSION = 0.25


def planted(
    markers: Markers, purity: np.ndarray, species: str, graph: Graph, rng: np.random.Generator
) -> Markers:
    """`purity` is the share of each cluster's cells that become a tumour. Each cluster's is another."""
    assert markers.expression is not None and markers.detection is not None
    loci = graph.positions.reindex(graph.genes.resolve(markers.expression.columns.tolist(), species))
    arm = pd.factorize(loci.chromosome.astype(object) + loci.arm.astype(object))[0]
    along = loci.start.groupby(arm).rank(pct=True).to_numpy()
    folds = np.array([1 + share * (_fold_changes(arm, along, rng) - 1) for share in purity])
    return replace(
        markers, expression=markers.expression * folds, detection=1 - (1 - markers.detection) ** folds
    )


def _fold_changes(arm: np.ndarray, along: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    dose, arms = np.ones(len(arm)), arm.max() + 1
    doses = DOUBLED if rng.random() < DOUBLED_SHARE else DIPLOID
    for changed in rng.choice(arms, max(round(arms * rng.choice(SHARES_CHANGED)), 1), replace=False):
        start = rng.uniform(0.2, 0.7) if rng.random() < PARTIAL_SHARE else 0
        dose[(arm == changed) & (along >= start)] = rng.choice(doses)
    return dose ** rng.normal(*RESPONSE, len(arm)) * rng.lognormal(0, OWN_EXPRESSION, len(arm))
