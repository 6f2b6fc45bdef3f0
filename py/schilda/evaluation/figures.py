"""Means with bootstrap intervals, and paired comparisons."""

from collections.abc import Iterator
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import ndtr, stdtrit

from schilda.evaluation.scores import MEASURES

ALL = "all"
OVER_DATASETS = "data set means"
RESAMPLES = 10_000
_BATCHES = 100


def summarise(table: pd.DataFrame, seed: int) -> pd.DataFrame:
    rows = []
    for name, group in _datasets(table):
        scores = group[MEASURES].dropna()
        row = {"dataset": name, "clusters": len(scores), "left_out": len(group) - len(scores)}
        for measure, (low, high) in zip(MEASURES, intervals(scores.to_numpy().T, seed), strict=True):
            row |= {measure: scores[measure].mean(), f"{measure}_low": low, f"{measure}_high": high}
        rows.append(row)
    return pd.DataFrame(rows)


def compare(table: pd.DataFrame, seed: int) -> pd.DataFrame:
    """On the clusters that both runs scored; and, as in the paper, with each data set as one observation."""
    paired = table.dropna(subset=["agreement", "against_agreement"])
    groups = list(_datasets(paired))
    if paired.dataset.nunique() > 1:
        groups.append((OVER_DATASETS, paired.groupby("dataset").mean(numeric_only=True)))
    return pd.DataFrame(
        {"dataset": name, "measure": measure} | _paired(group[measure], group[f"against_{measure}"], seed)
        for name, group in groups
        for measure in MEASURES
    )


def _datasets(table: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    yield from table.groupby("dataset", sort=False)
    if table.dataset.nunique() > 1:
        yield ALL, table


def _paired(first: pd.Series, second: pd.Series, seed: int) -> dict[str, float]:
    differences = first - second
    [(low, high)] = intervals(differences.to_numpy()[None], seed)
    mean, spread = differences.mean(), differences.std()
    return {
        "pairs": len(differences),
        "predicted": first.mean(),
        "against": second.mean(),
        "difference": mean,
        "low": low,
        "high": high,
        "p_value": sign_flip_test(differences.to_numpy(), seed),
        "cohens_d": mean / spread if spread > 1e-9 else np.nan,
    }


def intervals(measures: np.ndarray, seed: int) -> np.ndarray:
    """For each row, the 95% bootstrap interval of its mean. The rows share their draws."""
    count = measures.shape[1]
    if count < 2:
        return np.full((len(measures), 2), np.nan)
    # Sorted, so that the order of the clusters does not move the interval.
    rng, ordered = np.random.default_rng(seed), np.sort(measures)
    draws = (rng.integers(count, size=(RESAMPLES // _BATCHES, count)) for _ in range(_BATCHES))
    means = np.hstack([[values.take(drawn).mean(axis=1) for values in ordered] for drawn in draws])
    # Plain percentiles are too narrow for few clusters, so they are expanded to the width of Student's interval.
    tail = ndtr(np.sqrt(count / (count - 1)) * stdtrit(count - 1, 0.025))
    return np.quantile(means, [tail, 1 - tail], axis=1).T


def sign_flip_test(differences: np.ndarray, seed: int) -> float:
    """Two-sided: how often swapping the runs within pairs gives so large a gap. Exact for few differences."""
    sizes = np.sort(np.abs(differences[differences != 0]))
    observed = abs(differences.sum()) - 1e-9
    if len(sizes) <= np.log2(RESAMPLES):
        return float(np.mean(np.abs(np.array(list(product((-1, 1), repeat=len(sizes)))) @ sizes) >= observed))
    rng, shape = np.random.default_rng(seed), (RESAMPLES // _BATCHES, len(sizes))
    gaps = np.abs([rng.choice((-1.0, 1.0), shape) @ sizes for _ in range(_BATCHES)])
    return float((1 + np.count_nonzero(gaps >= observed)) / (1 + RESAMPLES))
