"""The transcription factors that a cluster expresses more than the other cells do.

score = (share of the cluster's cells with the factor - share of the others) * log2 fold change
"""

import logging
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

from schilda.errors import InputError, listed
from schilda.graph.genes import Genes
from schilda.stats.markers import Comparison

logger = logging.getLogger(__name__)

FACTOR_LIST = Path(__file__).parents[1] / "data" / "transcription_factors.txt"
FDR = 0.05
# Below this share of a cluster, a factor is too rare to be that cluster's regulator.
LEAST_DETECTION = 0.05


def specific_factors(comparison: Comparison, human: np.ndarray, genes: Genes) -> pd.DataFrame:
    """Best first within each cluster. `human` is each measured gene's human counterpart in `genes`, or -1."""
    symbols = [line for line in FACTOR_LIST.read_text("utf-8").splitlines() if not line.startswith("#")]
    columns = np.flatnonzero((human >= 0) & np.isin(human, genes.resolve(symbols, "human")))
    if not len(columns):
        raise InputError(
            f"None of the {len(human):,} genes, such as {listed(comparison.genes, 3)}, is a known transcription "
            "factor. Give cells with all their genes, named by symbol or Ensembl id."
        )
    pct_in, pct_out, log2fc, p = comparison.of_genes(columns)
    p_adj = stats.false_discovery_control(p, axis=1)
    is_specific = (p_adj < FDR) & (pct_in >= LEAST_DETECTION) & (pct_in > pct_out) & (log2fc > 0)
    at = cluster, factor = np.nonzero(is_specific & comparison.testable[:, None])
    if lacking := [name for code, name in enumerate(comparison.groups) if code not in cluster]:
        logger.warning("No transcription factor is specific to the clusters %s.", listed(lacking))
    score = ((pct_in - pct_out) * log2fc)[at]
    table = pd.DataFrame(
        {
            "cluster": np.array(comparison.groups, object)[cluster],
            "factor": np.array(comparison.genes, object)[columns[factor]],
            "gene": np.array(genes.symbols(human[columns]), object)[factor],
            "score": score,
            "log2_fold_change": log2fc[at],
            "pct_in": pct_in[at],
            "pct_out": pct_out[at],
            "p_adj": p_adj[at],
        }
    )
    return table.iloc[np.lexsort((-score, cluster))].reset_index(drop=True)
