"""AUCell scores per cell, summed up per cluster."""

import os
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from schilda.errors import InputError, arg, listed
from schilda.io.cells.cells import Cells
from schilda.io.tables.table_files import read_table


def cluster_activity(scores: Any, cells: Cells) -> pd.DataFrame:
    """Clusters by gene sets: the cluster's mean less the other cells', in standard deviations."""
    table = _aligned(_as_frame(scores), cells.names)
    grouped = cells.codes >= 0
    values, codes = _numbers(table)[grouped], cells.codes[grouped]
    members = sparse.csr_array(
        (np.ones(len(codes)), (codes, np.arange(len(codes)))), (len(cells.clusters), len(codes))
    )
    sums, sizes = members @ values, members.sum(axis=1)[:, None]
    excess = sums / np.maximum(sizes, 1) - (sums.sum(axis=0) - sums) / np.maximum(len(codes) - sizes, 1)
    return pd.DataFrame(
        excess / np.maximum(values.std(axis=0), 1e-9), cells.clusters, table.columns.astype(str)
    )


def _as_frame(scores: Any) -> pd.DataFrame:
    if isinstance(scores, str | os.PathLike):
        table = read_table(scores)
        return table.iloc[:, 1:].set_axis(table.iloc[:, 0])
    if not isinstance(scores, pd.DataFrame):
        raise InputError(
            f"{arg.aucell} is a {type(scores).__name__}, which names neither cells nor gene sets. Give a "
            "DataFrame of cells by gene sets, or its path."
        )
    return scores


def _aligned(table: pd.DataFrame, names: pd.Index) -> pd.DataFrame:
    """With the cells in rows, in their own order, whichever way round the scores were given."""
    table = max(table, table.T, key=lambda way: names.isin(way.index.astype(str)).sum())
    scored = table.index.astype(str)
    if scored.equals(names):
        return table
    if len(absent := names[~names.isin(scored)]) or scored.has_duplicates:
        raise InputError(
            f"The AUCell scores do not fit these cells: {len(absent)} of {len(names)} have none ({listed(absent, 3)}) "
            f"and {scored.duplicated().sum()} are scored twice. Give scores that were computed on these cells."
        )
    return table.iloc[scored.get_indexer(names)]


def _numbers(table: pd.DataFrame) -> np.ndarray:
    values = table.apply(pd.to_numeric, errors="coerce").to_numpy(float, na_value=np.nan)
    if len(faulty := table.columns[~np.isfinite(values).all(axis=0)]):
        raise InputError(
            f"The AUCell scores of {listed(faulty, 3)} are not all numbers. Give only the scores."
        )
    return values
