"""How far each cluster expresses each gene that was measured, in terms that hold for any assay and depth."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from schilda.annotation.arrays import TINY, by_clusters, by_genes, row_quantiles
from schilda.annotation.cells.ambient import ambient_shares, pooled, stray_haemoglobin, without_ambient
from schilda.annotation.cells.baseline import PSEUDO_LEVEL, Baseline, log_level
from schilda.annotation.markers import Markers
from schilda.graph.knowledge import Graph
from schilda.stats.expression import SCALE_FACTOR

# From this many genes on, the data are taken for a whole transcriptome. The smallest panels have about thirty.
WHOLE, SMALLEST_PANEL = 10_000, 30
# A gene in one cell is chance, and its level counts in full from about three cells on.
STRAY_CELLS, ENOUGH_CELLS = 0.7, 2
# Dropout differs by assay, so detection is full at half of what a cluster's best detected genes have.
BEST_DETECTED, LEAST_BEST, NEARLY_ALL = 0.97, 0.25, 0.99
# A matrix with no zeros detects all. There a gene is present as if it were sampled at this level a molecule.
ONE_MOLECULE = 0.5
# A level is fully raised at this many doublings, and counts up to half as much again.
DOUBLINGS, MOST_RAISED = 3, 1.5
# Levels are compared with those of the clusters at this quantile, as many may be of one type.
LOW_CLUSTERS = 0.15
# Studies differ by about so many doublings in a gene's usual level.
BETWEEN_STUDIES = 0.5
# A level is full at the highest cluster's, or at this share of the baseline's highest if that is more.
OF_HIGHEST = 0.4
# The value of `Levels.panel`, at about 500 genes, from which that share is none.
NO_BASELINE = 0.5


@dataclass(frozen=True, eq=False)
class Levels:
    """Arrays are clusters by `genes`, and what follows `mean` runs from 0 to about 1.

    positions: the position in the graph of each of the matrix's genes, or -1.
    genes, columns: the distinct ones, in the graph's order, and their columns in the matrix.
    unit: what the matrix's means were multiplied by.
    usual, scale: each gene's log level in the baseline, and how many times that the data have throughout.
    ambient: each cluster's estimated share of ambient RNA.
    detection: the share of cells with the gene, as measured.
    mean: the level less ambient RNA, per 10,000 in a whole transcriptome and on that scale in a panel.
    present: whether the gene is expressed at all.
    raised: how far it lies above the other clusters.
    unusual: how far it lies above the baseline.
    full: how near it comes to its level in the cells that make most of it.
    """

    markers: Markers
    positions: np.ndarray
    genes: np.ndarray
    columns: np.ndarray
    unit: float
    scale: float
    usual: np.ndarray
    sizes: np.ndarray
    ambient: np.ndarray
    detection: np.ndarray
    mean: np.ndarray
    present: np.ndarray
    raised: np.ndarray
    unusual: np.ndarray
    full: np.ndarray

    @property
    def panel(self) -> float:
        """0 for a whole transcriptome, rising to 1 for the smallest panels."""
        return _panel(len(self.positions))

    @cached_property
    def depths(self) -> np.ndarray:
        """The mean number of genes that each cluster's cells have."""
        return self.detection.sum(axis=1)

    @property
    def relative_depths(self) -> np.ndarray:
        return self.depths / max(self.typical(self.depths), TINY)

    def typical(self, values: np.ndarray) -> float:
        """The median over the cells of their cluster's value."""
        order = np.argsort(values)
        return float(values[order[np.searchsorted(np.cumsum(self.sizes[order]), self.sizes.sum() / 2)]])

    def leading(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Clusters by rank: the genes that stand highest above the baseline, and by how many doublings."""

        def of_clusters(at: slice) -> tuple[np.ndarray, np.ndarray]:
            mean, full = np.ascontiguousarray(self.mean[at]), np.ascontiguousarray(self.full[at])
            lead = np.maximum(log_level(mean / self.scale) - self.usual, 0) * full
            best = np.argpartition(-lead, min(count, len(self.genes)) - 1, axis=1)[:, :count]
            return self.genes[best], np.take_along_axis(lead, best, axis=1)

        genes, leads = zip(*by_clusters(of_clusters, self.mean.shape), strict=True)
        return np.vstack(genes), np.vstack(leads)

    def places(self, genes: np.ndarray) -> np.ndarray:
        """Where these genes of the graph are among `genes`, or -1 for one that was not measured."""
        return self._places.take(genes + 1, mode="clip")

    @cached_property
    def _places(self) -> np.ndarray:
        """With a -1 at either end, for no gene and for those past the last."""
        places = np.full(self.genes[-1] + 3, -1)
        places[self.genes + 1] = np.arange(len(self.genes))
        return places

    def measured(self, places: np.ndarray) -> np.ndarray:
        """`mean` at these places, before ambient RNA was taken off."""
        assert self.markers.expression is not None
        return self.markers.expression.to_numpy()[:, self.columns[places]] * self.unit

    def sampled(self, places: np.ndarray) -> sparse.csc_array:
        """The sampled cells by the genes at these distinct places: their log-normalised values."""
        assert self.markers.sample is not None
        columns = self.columns[places]
        values = self.markers.sample.values(np.isin(np.arange(len(self.positions)), columns))
        return values[:, np.argsort(np.argsort(columns))]


def measure(markers: Markers, positions: np.ndarray, graph: Graph, baseline: Baseline) -> Levels:
    assert markers.detection is not None and markers.expression is not None
    sizes = np.array([markers.sizes[name] for name in markers.genes], np.float32)
    means = markers.expression.to_numpy()
    genes, columns = _distinct(positions, means)
    unit = min(len(positions), WHOLE) / WHOLE * SCALE_FACTOR / max(np.median(means.sum(axis=1)), TINY)
    detection, mean = (
        np.asfortranarray(each[:, columns], np.float32) for each in (markers.detection.to_numpy(), means)
    )
    mean *= np.float32(unit)
    pool = pooled(mean, sizes)
    ambient = ambient_shares(mean, pool)
    stray = stray_haemoglobin(mean, unit * means.sum(axis=1), genes, graph.genes)
    present, raised, unusual, full = (np.empty_like(mean) for _ in range(4))
    # How many cells have each gene is needed only until `full` takes its room.
    cells = full

    def take_off_ambient(at: slice) -> np.ndarray:
        own = without_ambient(mean[:, at], pool[at], ambient) * ~stray[:, at]
        # Fewer molecules would have been seen in fewer cells.
        unseen = np.exp(np.log(1 - np.minimum(detection[:, at], NEARLY_ALL)) * own / (mean[:, at] + TINY))
        cells[:, at] = sizes[:, None] * (1 - unseen)
        mean[:, at] = own * np.clip((cells[:, at] - STRAY_CELLS) / ENOUGH_CELLS, 0, 1)
        return pooled(log_level(mean[:, at]), sizes)

    usual, highest = baseline.logs(genes, graph.genes)
    scale = _scale(np.concatenate(by_genes(take_off_ambient, mean.shape)), usual)
    quantiles = by_clusters(lambda at: row_quantiles(cells[at], BEST_DETECTED), cells.shape)
    best = np.maximum(np.concatenate(quantiles), np.maximum(LEAST_BEST * sizes, 1))[:, None]
    # A panel's levels depend on its probes and on which genes it has, so the baseline's highest fade out.
    trust = OF_HIGHEST * max(1 - _panel(len(positions)) / NO_BASELINE, 0) ** 2
    least_ceiling = trust * scale * (np.exp2(highest) - PSEUDO_LEVEL)

    def judge(at: slice) -> None:
        own, logs = mean[:, at], log_level(mean[:, at])
        detected = np.clip((cells[:, at] - STRAY_CELLS) / (best / 2), 0, 1)
        present[:, at] = np.minimum(detected, 1 - np.exp(-own / ONE_MOLECULE))
        low = np.sort(logs, axis=0)[round(LOW_CLUSTERS * (len(logs) - 1))]
        raised[:, at] = _excess(logs - low, detected)
        unusual[:, at] = _excess(log_level(own / scale) - (usual[at] + BETWEEN_STUDIES), detected)
        ceiling = np.maximum(own.max(axis=0), least_ceiling[at])
        full[:, at] = np.sqrt(own / (ceiling + PSEUDO_LEVEL / 3)) * present[:, at]

    by_genes(judge, mean.shape)
    return Levels(
        markers, positions, genes, columns, unit, float(scale), usual, sizes, ambient,
        detection, mean, present, raised, unusual, full,
    )  # fmt: skip


def _panel(genes: int) -> float:
    return float(np.clip(np.log(WHOLE / genes) / np.log(WHOLE / SMALLEST_PANEL), 0, 1))


def _distinct(positions: np.ndarray, means: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of several columns for one gene, as of duplicates in a fish, the best expressed is taken."""
    known = np.flatnonzero(positions >= 0)
    known = known[np.argsort(-means.max(axis=0)[known], kind="stable")]
    genes, first = np.unique(positions[known], return_index=True)
    return genes, known[first]


def _scale(logs: np.ndarray, usual: np.ndarray) -> np.float32:
    """How many times the baseline's level the data have, in the genes that are commonly expressed."""
    return np.float32(np.exp2(max(np.median((logs - usual)[usual >= np.median(usual)]), -1)))


def _excess(doublings: np.ndarray, detected: np.ndarray) -> np.ndarray:
    return np.clip(doublings / DOUBLINGS, 0, MOST_RAISED) * np.sqrt(detected)
