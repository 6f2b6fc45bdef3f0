"""A whole data set's result joined with that of a subset which was clustered again."""

import logging
from collections.abc import Callable, Mapping
from itertools import count
from typing import Any

import numpy as np
import pandas as pd

from schilda.errors import InputError, listed
from schilda.graph.knowledge import load_graph
from schilda.result.changes import check_key, is_merged
from schilda.result.container import Container
from schilda.result.dots import columns_by_symbol, plotted_genes_of, read_levels, stored_levels
from schilda.result.history import USER, corrections_in, with_corrections
from schilda.result.levels import cell_columns
from schilda.result.result import Result, labelled, tidy, with_samples
from schilda.result.runs import Run, own_key, read_run
from schilda.result.samples import cells_per_sample

logger = logging.getLogger(__name__)

# From each cell's cluster to two tables of clusters by genes: the share of cells, and the mean level.
Measure = Callable[[pd.Categorical], tuple[pd.DataFrame | None, pd.DataFrame | None]]


def merge(
    whole: Container,
    subset: Container,
    measure: Measure,
    *,
    key_added: str,
    key: str | None = None,
    subset_key: str | None = None,
    name: str | None = None,
) -> tuple[Result, pd.Categorical]:
    """The result for all the cells, and each cell's cluster in it. The options are `merge_subclusters`'s."""
    check_key(key_added)
    first = read_run(whole, key or (key_added if is_merged(whole, key_added) else "hilda"))
    second = read_run(subset, subset_key or own_key(subset))
    by_cell = pd.Series(first.cell_clusters().set_categories(first.result.table.cluster), whole.cell_names())
    named, names = split_clusters(by_cell, _known_clusters(second, subset), name)
    result = merged(first.result, second.result, names, named.rename(f"{key_added}_cluster"))
    clusters = pd.Categorical(named)
    if (stored := first.result.provenance.get("samples")) and (
        samples := whole.groups(stored["column"])
    ) is not None:
        counts = cells_per_sample(
            clusters.codes, list(clusters.categories), samples.codes, list(samples.categories)
        )
        result = with_samples(result, stored["column"], counts)
    if not read_levels(first.result, "mean").empty:
        try:
            result = with_dots(result, *measure(clusters))
        except InputError as fault:
            logger.warning("The labels are merged, but the dot plot will show ranks. %s", fault)
    return result, clusters


def _known_clusters(run: Run, subset: Container) -> pd.Series:
    """That a subcluster's markers say nothing is no reason to lose the label that its cells had."""
    table = run.result.table
    clusters = pd.Series(run.cell_clusters().set_categories(table.cluster), subset.cell_names())
    unknown = table.cluster[(table.status == "unknown") & (table.decided_by != USER)]
    if len(unknown):
        logger.warning(
            "The subclusters %s are unknown, so their cells keep their clusters and labels.", listed(unknown)
        )
    return clusters[clusters.notna() & ~clusters.isin(unknown)]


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
    parts = [_without_levels(whole.renamed(kept)), _without_levels(subset.renamed(names))]
    rows = {row["cluster"]: row for part in parts for row in part.to_dict()["table"]}
    evidence = {**parts[0].evidence, **parts[1].evidence}
    first, second = (part.provenance for part in parts)
    told = f" Clusters {listed(names.values())} were labelled in a run on their cells alone." if names else ""
    provenance = first | {
        "groupby": clusters.name,
        "markers": first["markers"] + told,
        "llm": first.get("llm") or second.get("llm"),
        "subclusters": [*(first.get("subclusters") or ()), {"clusters": dict(names), "provenance": second}],
    }
    provenance = with_corrections(provenance, [*corrections_in(first), *corrections_in(second)])
    table = tidy([rows[cluster] | {"n_cells": size} for cluster, size in sizes.items()])
    result = Result(table, {cluster: evidence[cluster] for cluster in sizes.index}, provenance)
    return labelled(result, load_graph().cell_types)


def with_dots(result: Result, detection: pd.DataFrame | None, expression: pd.DataFrame | None) -> Result:
    """With the deciding genes' levels in every cluster, which neither run measured."""
    if detection is None or expression is None:
        return result
    columns = columns_by_symbol(list(detection.columns), result.provenance["species"])
    deciding = {
        cluster: [gene for gene in plotted_genes_of(facts) if gene in columns]
        for cluster, facts in result.evidence.items()
    }
    dots = stored_levels(deciding, columns, detection, expression)
    evidence = {cluster: facts | {"dots": dots[cluster]} for cluster, facts in result.evidence.items()}
    return Result(result.table, evidence, result.provenance)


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


def _without_levels(result: Result) -> Result:
    """Without the levels, samples and dots, which hold for one run's clusters only."""
    provenance = {
        name: each
        for name, each in result.provenance.items()
        if name not in ("levels", "cell_columns", "samples", "per_cell")
    }
    history = corrections_in(provenance)
    levels = result.provenance.get("levels") or ()
    derived = ["only_sample", *cell_columns(result, ""), *(f"{name}_short_name" for name in levels)]
    provenance = with_corrections(
        provenance, ({**each, "evidence": each["evidence"] | {"dots": []}} for each in history)
    )
    evidence: dict[str, Any] = {cluster: facts | {"dots": []} for cluster, facts in result.evidence.items()}
    return Result(result.table.drop(columns=derived, errors="ignore"), evidence, provenance)
