"""The edges that single cells support. Each function gives rows with `group`, the position of a label."""

import logging
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from schilda.build.membership import Membership
from schilda.errors import listed
from schilda.graph.profiles import rank_weight
from schilda.stats.aucell import score_cells
from schilda.stats.correlation import correlated_pairs
from schilda.stats.expression import Expression
from schilda.stats.markers import Comparison, compare_groups
from schilda.stats.workers import run_steps

logger = logging.getLogger(__name__)

MAX_FALSE_DISCOVERY = 0.05
MIN_CORRELATION = 0.8
PAIRS_PER_TYPE = 20_000
MARKERS_PER_TYPE = 50
MARKER_FILTERS: dict[str, Any] = {"only_pos": True, "min_pct": 0.25, "logfc_threshold": 0.25}
MAX_ADJUSTED_P = 0.05


def fingerprints(comparison: Comparison, coding: pd.Series) -> pd.DataFrame:
    """NeuroCellKG's markers. `coding` gives the graph's id for the name of each protein-coding gene."""
    table = comparison.table(**MARKER_FILTERS, return_thresh=MAX_ADJUSTED_P)
    table = table[(table.p_val_adj < MAX_ADJUSTED_P) & table.gene.isin(coding.index)]
    table = table.assign(
        group=pd.Index(comparison.groups).get_indexer(table.cluster), gene=table.gene.map(coding)
    )
    table = table.sort_values(["avg_log2FC", "gene"], ascending=[False, True]).drop_duplicates(
        ["group", "gene"]
    )
    top = table.groupby("group").head(MARKERS_PER_TYPE)
    return top[["group", "gene"]].assign(weight=rank_weight(top.groupby("group").cumcount()))


def activity(
    sample: Expression, codes: np.ndarray, names: Sequence[str], pathways: Membership, client: Any
) -> pd.DataFrame:
    """Pathways whose AUCell scores rank higher in a group than in the rest. Weights are Cohen's d."""
    scores = score_cells(sample, pathways.members, dtype=np.float32, client=client)
    test = compare_groups(Expression(scores, pathways.names, False, "AUCell's scores"), codes, names)
    effect = _cohens_d(scores, codes, len(names)).round(3)
    adjusted = stats.false_discovery_control(test.of_genes().p, axis=1)
    group, pathway = np.nonzero((adjusted < MAX_FALSE_DISCOVERY) & (test.z > 0) & (effect > 0))
    ids = np.array(pathways.names, object)
    return pd.DataFrame({"group": group, "pathway": ids[pathway], "weight": effect[group, pathway]})


def _cohens_d(scores: np.ndarray, codes: np.ndarray, groups: int) -> np.ndarray:
    sums, squares = np.zeros((groups, scores.shape[1])), np.zeros(scores.shape[1])
    for cell, code in zip(scores, codes, strict=True):
        sums[code] += cell
        squares += np.square(cell, dtype=float)
    inside = np.maximum(np.bincount(codes, minlength=groups), 1)[:, None]
    outside, others = len(codes) - inside, sums.sum(axis=0) - sums
    within = (squares - sums**2 / inside - others**2 / outside) / (len(codes) - 2)
    return (sums / inside - others / outside) / np.sqrt(np.maximum(within, 1e-12))


def coexpression(
    sample: Expression, codes: np.ndarray, groups: dict[int, str], genes: pd.Series, client: Any
) -> pd.DataFrame:
    """Pairs that are correlated within a group. `genes` gives the graph's id by column. Weights are Pearson's r."""
    levels = (sample.matrix[codes == group][:, genes.index.to_numpy()] for group in groups)
    work = partial(correlated_pairs, min_r=MIN_CORRELATION, max_fdr=MAX_FALSE_DISCOVERY)
    found = run_steps(work, levels, len(groups), "Correlating genes", client)
    ids, frames, crowded = genes.to_numpy(object), [], []
    for (group, label), pairs in zip(groups.items(), found, strict=True):
        first, second, r = (column[:PAIRS_PER_TYPE] for column in pairs)
        ends = np.sort(np.column_stack([ids[first], ids[second]]), axis=1)
        frames.append(pd.DataFrame(ends, columns=["gene", "partner"]).assign(group=group, weight=r.round(3)))
        crowded += [label] * (len(pairs.r) > PAIRS_PER_TYPE)
    if crowded:
        logger.warning(
            "Keeping only the %d strongest gene pairs of %s. So many often mean that a label covers several types.",
            PAIRS_PER_TYPE,
            listed(crowded),
        )
    return pd.concat(frames, ignore_index=True)
