"""A whole data set's result joined with that of a subset which was clustered again."""

from collections.abc import Mapping
from itertools import count
from typing import Any

import numpy as np
import pandas as pd

from schilda.errors import InputError, listed
from schilda.graph.knowledge import load_graph
from schilda.result.dots import GENES_PER_CLUSTER, deciding_genes, stored_levels
from schilda.result.levels import cell_columns
from schilda.result.result import Result, tidy


def split_clusters(whole: pd.Series, subset: pd.Series, name: str | None) -> tuple[pd.Series, dict[str, str]]:
    """Each cell's subcluster or else its cluster, and the subclusters' new names. Both are by cell name."""
    subset = subset.cat.remove_unused_categories()
    places = _places(whole.index, subset.index)
    clusters = whole.to_numpy(object, copy=True)
    clusters[places] = None
    kept = list(whole.cat.categories[whole.cat.categories.isin(clusters)])
    prefix = _free_prefix(kept) if name is None else name
    names = {cluster: f"{prefix}_{cluster}" for cluster in subset.cat.categories}
    if taken := [each for each in names.values() if each in kept]:
        raise InputError(f"Other cells are already in the clusters {listed(taken)}. Give another name.")
    clusters[places] = subset.cat.rename_categories(names).to_numpy(object)
    return pd.Series(pd.Categorical(clusters, [*kept, *names.values()]), whole.index), names


def merged(whole: Result, subset: Result, names: Mapping[str, str], clusters: pd.Series) -> Result:
    """A row for each of `clusters`. Those of the subset are known by their new `names`."""
    sizes = clusters.value_counts(sort=False)
    kept = {cluster: cluster for cluster in sizes.index if cluster not in names.values()}
    for result, present in ((whole, kept), (subset, names)):
        if strangers := [cluster for cluster in present if cluster not in result.evidence]:
            raise InputError(f"The clusters {listed(strangers)} have no label. Annotate their cells again.")
    parts = [_bare(whole.renamed(kept)), _bare(subset.renamed(names))]
    rows = {row["cluster"]: row for part in parts for row in part.to_dict()["table"]}
    evidence = {**parts[0].evidence, **parts[1].evidence}
    first, second = (part.provenance for part in parts)
    told = f" Clusters {listed(names.values())} were labelled in a run on their cells alone." if names else ""
    provenance = first | {
        "groupby": clusters.name,
        "markers": first["markers"] + told,
        "llm": first.get("llm") or second.get("llm"),
        "corrections": [*first["corrections"], *second["corrections"]],
        "subclusters": [*(first.get("subclusters") or ()), {"clusters": dict(names), "provenance": second}],
    }
    table = tidy([rows[cluster] | {"n_cells": size} for cluster, size in sizes.items()])
    return Result(table, {cluster: evidence[cluster] for cluster in sizes.index}, provenance)


def with_dots(result: Result, detection: pd.DataFrame | None, expression: pd.DataFrame | None) -> Result:
    """With the deciding genes' levels in every cluster, which neither run measured."""
    if detection is None or expression is None:
        return result
    genes, measured = load_graph().genes, list(detection.columns)
    found = genes.resolve(measured, result.provenance["species"])
    # Results show symbols where the matrix has ids.
    columns = dict(zip(genes.symbols(found[found >= 0]), np.array(measured, object)[found >= 0], strict=True))
    columns |= {gene: gene for gene in measured}
    deciding = {
        cluster: [gene for gene in _deciding(result.evidence[cluster]) if gene in columns]
        for cluster in result.table.cluster
    }
    dots = stored_levels(deciding, columns, detection, expression)
    evidence = {cluster: facts | {"dots": dots[cluster]} for cluster, facts in result.evidence.items()}
    return Result(result.table, evidence, result.provenance)


def _deciding(facts: Mapping[str, Any]) -> list[str]:
    supporting, second = (
        [each["gene"] for each in facts[kind]] for kind in ("supporting", "second_supporting")
    )
    return deciding_genes(supporting, second, facts["markers"][:GENES_PER_CLUSTER])


def _places(whole: pd.Index, subset: pd.Index) -> np.ndarray:
    for names in (whole, subset):
        if names.has_duplicates:
            raise InputError(
                f"Several cells are named {listed(names[names.duplicated()].unique(), 3)}, so the subset's cannot "
                "be found by name. Make the names unique before taking the subset."
            )
    places = whole.get_indexer(subset)
    if len(strangers := subset[places < 0]):
        raise InputError(
            f"{len(strangers)} of the subset's {len(subset)} cells are not in the whole object: "
            f"{listed(strangers, 3)}. Give the whole object first, and keep the cells' names."
        )
    return places


def _free_prefix(clusters: list[str]) -> str:
    prefixes = (f"sub{number if number > 1 else ''}" for number in count(1))
    return next(each for each in prefixes if not any(name.startswith(f"{each}_") for name in clusters))


def _bare(result: Result) -> Result:
    """Without the levels and dots, which hold for one run's clusters only."""
    provenance = {
        name: each for name, each in result.provenance.items() if name not in ("levels", "cell_columns")
    }
    provenance["corrections"] = [
        entry | {"evidence": entry["evidence"] | {"dots": []}}
        for entry in provenance.get("corrections") or ()
    ]
    evidence: dict[str, Any] = {cluster: facts | {"dots": []} for cluster, facts in result.evidence.items()}
    return Result(result.table.drop(columns=list(cell_columns(result, ""))), evidence, provenance)
