"""A query's own structure, which owes nothing to the reference: which of its cells are alike."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from schilda.classifier.sums import dense_columns, gene_moments, median
from schilda.stats.principal_components import leading_components

VARIABLE_GENES = 1000
COMPONENTS = 25
NEIGHBOURS = 15
# In a small query, full neighbourhoods would blend the types.
LEAST_NEIGHBOURHOODS = 20
TREND_BINS = 100
# Keeps genes that few cells have from being scaled up to the weight of markers.
VARIANCE_FLOOR = 0.3


@dataclass(frozen=True, eq=False)
class Embedding:
    """Principal components of the variable genes, with each cell at length 1, so that products are cosines."""

    genes: np.ndarray
    axes: np.ndarray
    centre: np.ndarray

    @classmethod
    def of(cls, sample: sparse.csr_array) -> Self:
        mean, variance = gene_moments(sample)
        genes = np.sort(np.argsort(_trend(mean, variance) - variance, kind="stable")[:VARIABLE_GENES])
        spread = np.sqrt(variance[genes] + VARIANCE_FLOOR)
        scaled = dense_columns(sample, genes)
        scaled -= mean[genes]
        scaled /= spread
        axes, _ = leading_components(scaled, COMPONENTS)
        axes = axes / spread[:, None]
        return cls(genes, axes, mean[genes] @ axes)

    def __call__(self, cells: sparse.csr_array) -> np.ndarray:
        places = dense_columns(cells, self.genes) @ self.axes - self.centre
        return places / np.maximum(np.linalg.norm(places, axis=1, keepdims=True), 1e-6)


def _trend(mean: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """The variance that is usual at each gene's level."""
    bins = np.array_split(np.argsort(mean, kind="stable"), min(TREND_BINS, len(mean)))
    levels, usual = np.array([(mean[each[len(each) // 2]], median(variance[each])) for each in bins]).T
    return np.interp(mean, levels, usual)


def neighbourhoods(places: np.ndarray) -> sparse.csr_array:
    """Rows of weights that average small sets of alike cells. Every cell, however rare its kind, is in one."""
    size = int(np.clip(len(places) // LEAST_NEIGHBOURHOODS, 1, NEIGHBOURS))
    covered = np.zeros(len(places), bool)
    members = []
    opposites = np.ascontiguousarray(-places.T)
    for cell, place in enumerate(places):
        if not covered[cell]:
            distances = place @ opposites
            nearest = distances.argpartition(size - 1)[:size].copy()  # A view would keep all the others.
            covered[nearest[distances[nearest].argsort()[: size // 2]]] = True
            members.append(nearest)
    cells = np.concatenate(members)
    weights = np.full(len(cells), 1 / size, np.float32)
    return sparse.csr_array((weights, cells, np.arange(0, len(cells) + 1, size)), (len(members), len(places)))
