"""The one rule that turns differential expression, from a table or a matrix, into ranked markers.

A marker's score is its fold change times how well it is detected. Fold change alone puts near-absent genes
first, and p alone puts ribosomal genes first.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from schilda.annotation.arrays import by_genes
from schilda.annotation.markers import KEPT_PER_CLUSTER, Markers
from schilda.stats.markers import MIN_CELLS, Comparison, least_z

NONE_UP = "no gene is clearly up-regulated"

# Beyond this, a fold change mostly reflects the pseudocount of the tool that computed it.
LOG2FC_CAP = 6.0
LEAST_LOG2FC = 0.1
LEAST_DETECTION = 0.1
MOST_P = 0.05

# Scores are compared to about five digits, so that a table ranks alike however its numbers were written.
_STEPS = 10_000_000


@dataclass(frozen=True, eq=False)
class Statistics:
    """Arrays of one shape, each comparing a gene in a cluster with the other cells. Any may be missing."""

    log2fc: np.ndarray | None = None
    pct_in: np.ndarray | None = None  # share of cells with the gene, 0 to 1
    pct_out: np.ndarray | None = None
    p: np.ndarray | None = None
    p_adj: np.ndarray | None = None
    score: np.ndarray | None = None  # any statistic that is positive for up-regulated genes, such as z
    auc: np.ndarray | None = None
    mean: np.ndarray | None = None  # counts per cell in the cluster


def marker_scores(statistics: Statistics) -> np.ndarray:
    """Higher for a better marker; zero for a gene that is not one, or whose statistics are missing."""
    with np.errstate(all="ignore"):
        pct_in, pct_out = _detection(statistics)
        log2fc = statistics.log2fc
        if log2fc is None and pct_in is not None and pct_out is not None:
            log2fc = np.log2((pct_in + 0.01) / (pct_out + 0.01))
        scores = (1 if log2fc is None else _effect(log2fc)) * _weight(statistics, pct_in, pct_out)
        return np.where((scores > 0) & _credible(statistics, log2fc, pct_in), scores, 0)


def best_genes(
    clusters: Sequence[str], genes: Sequence[str], cluster: np.ndarray, gene: np.ndarray, scores: np.ndarray
) -> dict[str, list[str]]:
    """Each cluster's genes of positive score, best first, with ties in order of name.

    `cluster` and `gene` give each score's position in `clusters` and `genes`.
    """
    kept = np.flatnonzero(scores > 0)
    by_name = np.array(sorted(range(len(genes)), key=genes.__getitem__), dtype=np.intp)
    steps = np.rint((0.5 - np.log(scores[kept]) / 100).clip(0, 1) * _STEPS).astype(np.intp)
    # Sorting one packed key is some twenty times faster than sorting by three.
    shape = (max(len(clusters), 1), _STEPS + 1, max(len(genes), 1))
    keys = np.sort(np.ravel_multi_index((cluster[kept], steps, np.argsort(by_name)[gene[kept]]), shape))
    edges = np.searchsorted(keys, np.arange(len(clusters) + 1) * (shape[1] * shape[2])).tolist()
    names = np.array(genes, dtype=object)[by_name]
    best = (keys[edges[at] : edges[at + 1]][:KEPT_PER_CLUSTER] % shape[2] for at in range(len(clusters)))
    return {name: list(dict.fromkeys(names[top].tolist())) for name, top in zip(clusters, best, strict=True)}


def markers_from_comparison(comparison: Comparison, origin: str) -> Markers:
    """The markers of a matrix's groups, by the same rule as a table's."""
    groups, sizes = list(comparison.groups), comparison.sizes
    found = by_genes(partial(_scored_markers, comparison), comparison.z.shape)
    group, gene, scores = map(np.concatenate, zip(*found, strict=True))
    genes = best_genes(groups, comparison.genes, group, gene, scores)
    cells, total = dict(zip(groups, sizes.tolist(), strict=True)), int(sizes.sum())
    columns = pd.Index(comparison.genes, dtype=object)
    return Markers(
        genes=genes,
        origin=origin,
        reasons={name: _reason(cells[name], total) for name in groups if not genes[name]},
        detection=pd.DataFrame(comparison.pct_in, index=groups, columns=columns, copy=False),
        expression=pd.DataFrame(comparison.mean_in, index=groups, columns=columns, copy=False),
        sizes=cells,
        sample=comparison.sample,
    )


def _scored_markers(comparison: Comparison, genes: slice) -> tuple[np.ndarray, ...]:
    """The group, gene and score of each marker among these genes."""
    sizes, tests = comparison.sizes, len(comparison.genes)
    # The others would score zero, and they are most of the genes.
    possible = (comparison.pct_in[:, genes] >= LEAST_DETECTION) & (comparison.z[:, genes] >= least_z(MOST_P))
    gene, group = np.nonzero((possible & comparison.testable[:, None]).T)
    gene += genes.start
    pct_in, pct_out, log2fc, p = comparison.at(group, gene)
    detected = np.rint(pct_in * sizes[group])
    # A larger p-value can only take a marker away, so only markers get the exact test.
    scores = marker_scores(Statistics(log2fc, pct_in, pct_out, p, p * tests))
    at = np.flatnonzero((scores > 0) & (detected >= MIN_CELLS))
    group, gene = group[at], gene[at]
    p = _cautious_p(p[at], detected[at], sizes[group], comparison.detected[gene] / sizes.sum())
    return group, gene, marker_scores(Statistics(log2fc[at], pct_in[at], pct_out[at], p, p * tests))


def _cautious_p(p: np.ndarray, detected: np.ndarray, size: np.ndarray, share: np.ndarray) -> np.ndarray:
    """The normal approximation overrates a rare gene in a small group, so its detection is tested exactly."""
    from scipy.special import bdtrc

    rare = (share < 0.1) & (size * share < 5)
    exact = np.zeros(len(p))
    exact[rare] = bdtrc(detected[rare].astype(int) - 1, size[rare], share[rare])
    return np.maximum(p, exact)


def _reason(size: int, total: int) -> str:
    if size < MIN_CELLS:
        return f"it has under {MIN_CELLS} cells, too few to find markers"
    return f"there are under {MIN_CELLS} other cells to compare with" if total - size < MIN_CELLS else NONE_UP


def _detection(statistics: Statistics) -> tuple[np.ndarray | None, np.ndarray | None]:
    """As given, or else as Poisson sampling of the mean counts would have it."""
    mean, log2fc = statistics.mean, statistics.log2fc
    if statistics.pct_in is not None or mean is None or log2fc is None:
        return statistics.pct_in, statistics.pct_out
    return -np.expm1(-mean), -np.expm1(-mean / np.exp2(log2fc))


def _effect(log2fc: np.ndarray) -> np.ndarray:
    """Past the cap, a fold change only breaks ties."""
    capped = np.minimum(log2fc, LOG2FC_CAP + np.minimum(log2fc, 50) / 1000)
    return np.where(log2fc >= LEAST_LOG2FC, capped, 0)


def _weight(
    statistics: Statistics, pct_in: np.ndarray | None, pct_out: np.ndarray | None
) -> np.ndarray | int:
    """How well a gene is detected, or the nearest thing that the table has."""
    if pct_in is not None:
        # Only half is taken off, since ambient RNA puts the best markers, such as insulin, in every cell.
        return np.where(pct_in >= LEAST_DETECTION, pct_in, 0) * (1 if pct_out is None else 1 - pct_out / 2)
    if statistics.auc is not None:
        return statistics.auc - 0.5
    if statistics.score is not None:
        return statistics.score
    p = statistics.p_adj if statistics.p is None else statistics.p
    return 1 if p is None else np.sqrt(-2 * np.log(p.clip(1e-300, 0.5)))  # About z.


def _credible(statistics: Statistics, log2fc: np.ndarray | None, pct_in: np.ndarray | None) -> np.ndarray:
    """Significant, or else striking: a few cells cannot survive correction for thousands of tests."""
    p, p_adj = statistics.p, statistics.p_adj
    credible = np.asarray(True)
    if p_adj is not None:
        credible = p_adj <= MOST_P
    elif p is not None:
        credible = p <= 0.001
    if log2fc is not None and (p is not None or pct_in is not None):
        striking = (log2fc >= 2) & (p is None or p <= 0.01) & (pct_in is None or pct_in >= 0.65)
        credible = credible | striking
    if statistics.score is not None:
        credible = credible & (statistics.score > 0)
    if statistics.auc is not None:
        credible = credible & (statistics.auc > (0.65 if p is None and p_adj is None else 0.5))
    return credible
