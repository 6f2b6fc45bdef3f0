"""From a column of the cells' annotations to named groups."""

import logging
import re

import numpy as np
import pandas as pd

from schilda.errors import InputError, arg, listed, worded

logger = logging.getLogger(__name__)

MOST_NUMBERED_GROUPS = 1000


def find_groups(obs: pd.DataFrame, groupby: str | None) -> tuple[np.ndarray, list[str]]:
    """Each cell's position among the group names, or -1 where it has no group, and those names."""
    if not isinstance(groupby, str) or groupby not in obs:
        found = f"No {arg.groupby} was given" if groupby is None else f"There is no column {groupby!r} in obs"
        raise InputError(f"{found}, so the clusters are not known. {_groupby_advice(obs)}")
    column = obs[groupby]
    if _is_measurement(column):
        raise InputError(
            f"The column {groupby!r} has {column.nunique()} different numbers, so it is a measurement and "
            f"not a grouping. If these are clusters, make it {worded('categorical', r='a factor')}. "
            f"{_groupby_advice(obs)}"
        )
    codes, levels = pd.factorize(column, sort=isinstance(column.dtype, pd.CategoricalDtype))
    labels = [group_name(level) for level in levels]
    names = list(dict.fromkeys(labels))
    if not isinstance(column.dtype, pd.CategoricalDtype):
        names.sort(key=float if column.dtype.kind in "iuf" else natural_order)
    if ungrouped := np.count_nonzero(codes < 0):
        logger.info("Leaving out %d cells that have no value in %r.", ungrouped, groupby)
    return np.append(pd.Index(names).get_indexer(labels), -1)[codes].astype(np.int32), names


def group_name(level: object) -> str:
    # One missing value turns a column of cluster numbers into floats.
    whole = isinstance(level, float | np.floating) and float(level).is_integer()
    return str(level).removesuffix(".0") if whole else str(level)


def natural_order(name: str) -> tuple[list[float | str], str]:
    parts = re.split(r"(\d+)", name.casefold())
    return [float(part) if position % 2 else part for position, part in enumerate(parts)], name


def _is_measurement(column: pd.Series) -> bool:
    """Fractions, or whole numbers such as genes per cell, of which many belong to a cell or two."""
    if column.dtype.kind not in "iuf":
        return False
    levels, sizes = np.unique(column.dropna().to_numpy(float), return_counts=True)
    if not np.isfinite(levels).all() or np.any(levels % 1):
        return True
    numbered_in_turn = len(levels) > 0 and levels[0] <= 1 and np.ptp(levels) < 1.5 * len(levels)
    if numbered_in_turn:
        return len(levels) > 20 and float(np.median(sizes)) < 2
    return len(levels) > MOST_NUMBERED_GROUPS or (len(levels) > 20 and float(np.mean(sizes < 3)) > 0.1)


def _groupby_advice(obs: pd.DataFrame) -> str:
    if obs.columns.empty:
        return (
            f"Cluster the cells first, or give a table of barcodes and clusters with {arg.clusters}, such as "
            "Cell Ranger's analysis/clustering/*graphclust/clusters.csv."
        )
    usable = [
        name
        for name, column in obs.items()
        if 1 < column.nunique() < len(column) and not _is_measurement(column)
    ]
    if usable:
        return f"Set {arg.groupby} to one of {listed(usable, most=30)}."
    advice = f"No column of obs groups the cells (it has {listed(obs.columns)}). Cluster them first."
    return worded(advice, r="Otherwise name another column.")
