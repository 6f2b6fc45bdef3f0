"""Markers when the cells come from several samples: genes that only mark a cluster's sample are set aside.

A gene's sample effect is the median, over the sample's clusters, of its log2 fold change against the same kind of
cells in the other samples. Those are the same cluster's or, where samples were clustered apart, the cluster's that
is mutually the most alike. A marker is set aside if under half of its log2 fold change is left without that effect.
A sample with nothing in common with the others, such as sorted cells, has no effect and keeps all its markers.
"""

from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from schilda.annotation import states
from schilda.annotation.markers import Markers
from schilda.stats.expression import Expression

# Fewer cells give no usable mean.
LEAST_CELLS = 10
# What differs in one kind of cells alone is that kind's biology.
LEAST_PAIRS = 2
LEAST_SHARE_LEFT = 0.5
# A cluster this far above the rest of its sample makes the gene itself, as the source of ambient RNA does.
OWN_LOG2FC = 1


def without_sample_genes(
    markers: Markers, expression: Expression, clusters: np.ndarray, samples: np.ndarray, client: Any = None
) -> Markers:
    """`clusters` and `samples` are each cell's row and column of `markers.samples`, or -1."""
    from schilda.stats.group_sums import group_sums

    assert markers.samples is not None
    counts = markers.samples.to_numpy()
    genes = list(dict.fromkeys(chain.from_iterable(markers.genes.values())))
    if not genes or np.count_nonzero(counts.sum(axis=0)) < 2:
        return markers
    cluster, sample = np.nonzero(counts)
    groups = np.full(np.add(counts.shape, 1), -1)
    groups[cluster, sample] = np.arange(len(cluster))
    columns = {gene: at for at, gene in reversed(list(enumerate(expression.genes)))}
    sums = group_sums(
        expression, groups[clusters, samples], np.array([columns[gene] for gene in genes]), client
    )
    explained = _explained(sums, counts, cluster, sample)
    # A condition's response is reported as the cluster's state, and counts little towards its type.
    explained &= states.programmes_of(genes) < 0
    places = {gene: at for at, gene in enumerate(genes)}
    kept = {
        name: [gene for gene in own if not is_explained[places[gene]]]
        for (name, own), is_explained in zip(markers.genes.items(), explained, strict=True)
    }
    dropped = sum(map(len, markers.genes.values())) - sum(map(len, kept.values()))
    told = f" Set aside as differences between samples: {dropped:,} of them." * bool(dropped)
    emptied = {
        name: "its markers are all its sample's" for name in kept if markers.genes[name] and not kept[name]
    }
    return replace(markers, genes=kept, origin=markers.origin + told, reasons=markers.reasons | emptied)


def _explained(sums: np.ndarray, counts: np.ndarray, cluster: np.ndarray, sample: np.ndarray) -> np.ndarray:
    """Clusters by genes. `sums` has a row for each pair of `cluster` and `sample`."""
    sizes, cells = counts.sum(axis=1), counts[cluster, sample]
    totals = _by_cluster(sums, cluster, len(counts))
    centre = _log_means(totals, sizes).mean(axis=0)
    adjusted = sums.copy()
    for each in np.unique(sample):
        rows = np.flatnonzero(sample == each)
        own = _by_cluster(sums[rows], cluster[rows], len(counts))
        effect = _sample_effect(own, counts[:, each], totals - own, sizes - counts[:, each], centre)
        lowered = (sums[rows] + cells[rows, None]) / np.exp2(effect[cluster[rows]]) - cells[rows, None]
        adjusted[rows] = np.maximum(lowered, 0)
    before = _log2fc(totals, sizes)
    return (before > 0) & (
        _log2fc(_by_cluster(adjusted, cluster, len(counts)), sizes) < LEAST_SHARE_LEFT * before
    )


def _sample_effect(
    own: np.ndarray, own_sizes: np.ndarray, others: np.ndarray, other_sizes: np.ndarray, centre: np.ndarray
) -> np.ndarray:
    """Clusters by genes: by how much the sample raises each, in log2."""
    here, elsewhere = _log_means(own, own_sizes) - centre, _log_means(others, other_sizes) - centre
    is_here, is_elsewhere = own_sizes >= LEAST_CELLS, other_sizes >= LEAST_CELLS
    shared = np.flatnonzero(is_here & is_elsewhere)
    first, second = np.flatnonzero(is_here & ~is_elsewhere), np.flatnonzero(is_elsewhere & ~is_here)
    one, other = _mutually_nearest(here[first], elsewhere[second])
    paired = here[np.append(shared, first[one])]
    if len(paired) < LEAST_PAIRS:
        return np.zeros_like(here)
    shifts = paired - elsewhere[np.append(shared, second[other])]
    effect = np.maximum(np.quantile(shifts, 0.5, axis=0, method="lower"), 0)
    return np.where(here > np.median(paired, axis=0) + OWN_LOG2FC, 0, effect)


def _mutually_nearest(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The pairs of rows that correlate positively, and better than either does with any other."""
    if not len(first) or not len(second):
        return np.empty(0, int), np.empty(0, int)
    with np.errstate(invalid="ignore", divide="ignore"):
        alike = np.nan_to_num(np.corrcoef(first, second)[: len(first), len(first) :])
    rows, best = np.arange(len(first)), alike.argmax(axis=1)
    is_mutual = (alike.argmax(axis=0)[best] == rows) & (alike[rows, best] > 0)
    return rows[is_mutual], best[is_mutual]


def _by_cluster(sums: np.ndarray, cluster: np.ndarray, clusters: int) -> np.ndarray:
    totals = np.zeros((clusters, sums.shape[1]))
    np.add.at(totals, cluster, sums)
    return totals


def _log_means(sums: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    return np.asarray(np.log2(sums / np.maximum(sizes, 1)[:, None] + 1))


def _log2fc(totals: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    return np.asarray(
        _log_means(totals, sizes) - _log_means(totals.sum(axis=0) - totals, sizes.sum() - sizes)
    )
