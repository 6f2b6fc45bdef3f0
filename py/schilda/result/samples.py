"""How each cluster's cells divide among samples, stored in `provenance["samples"]`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from schilda.errors import InputError, arg

# A cluster is one sample's if that gave this share of its cells, and would have with samples of equal size.
ONE_SAMPLE_SHARE = 0.9
# A few cells can all be the largest sample's by chance.
MOST_P = 0.01
# More would be a column of cells' names or measurements.
MOST_SAMPLES = 2000


def cells_per_sample(
    clusters: np.ndarray, names: list[str], samples: np.ndarray, sample_names: list[str]
) -> pd.DataFrame:
    """Clusters by samples, from each cell's positions among their names."""
    if len(sample_names) > MOST_SAMPLES:
        raise InputError(
            f"{arg.sample} has {len(sample_names):,} different values, and the limit is {MOST_SAMPLES:,}. "
            "Name the column of samples or conditions."
        )
    counts = np.zeros((len(names), len(sample_names)), int)
    known = (clusters >= 0) & (samples >= 0)
    np.add.at(counts, (clusters[known], samples[known]), 1)
    return pd.DataFrame(counts, names, sample_names)


def stored_samples(column: str, counts: pd.DataFrame) -> dict[str, Any]:
    """`counts` is clusters by samples."""
    cells = dict(zip(counts.index, counts.to_numpy().tolist(), strict=True))
    return {"column": column, "names": list(counts.columns), "cells": cells}


def renamed_samples(provenance: dict[str, Any], names: Mapping[str, str]) -> dict[str, Any]:
    if not (stored := provenance.get("samples")):
        return provenance
    cells = {names[cluster]: counts for cluster, counts in stored["cells"].items() if cluster in names}
    return provenance | {"samples": stored | {"cells": cells}}


def only_samples(counts: pd.DataFrame) -> list[str | None]:
    """For each cluster, the sample that nearly all its cells come from, or None."""
    from scipy.special import bdtrc

    cells, sizes = counts.to_numpy(), counts.to_numpy().sum(axis=0)
    if np.count_nonzero(sizes) < 2:
        return [None] * len(counts)
    rows, main = np.arange(len(cells)), cells.argmax(axis=1)
    is_one = bdtrc(cells[rows, main] - 1, cells.sum(axis=1), sizes[main] / sizes.sum()) <= MOST_P
    for amounts in (cells, cells / np.maximum(sizes, 1)):
        is_one &= amounts[rows, main] >= ONE_SAMPLE_SHARE * amounts.sum(axis=1)
    return [counts.columns[sample] if flagged else None for sample, flagged in zip(main, is_one, strict=True)]


def composition(stored: Mapping[str, Any], table: pd.DataFrame) -> pd.DataFrame:
    clusters = table.sort_values("label_order")
    samples = pd.Categorical(stored["names"], stored["names"])
    counts = np.array([stored["cells"][cluster] for cluster in clusters.cluster], int).T
    long = pd.DataFrame({"sample": samples.repeat(len(clusters))})
    long["cluster"] = np.tile(clusters.cluster, len(samples))
    for name in ("label", "short_name"):
        long[name] = pd.Categorical(np.tile(clusters[name], len(samples)), clusters[name].unique())
    fractions = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    return long.assign(n_cells=counts.ravel(), fraction=fractions.ravel())
