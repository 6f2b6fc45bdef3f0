"""Which cluster each row of a long table belongs to, so that no two clusters are pooled."""

import logging
import re

import numpy as np

from schilda.errors import InputError, listed
from schilda.io.markers.column_advice import naming_advice
from schilda.io.markers.gene_lists import holds_joined_genes
from schilda.io.markers.marker_columns import LongLayout
from schilda.io.tables.sheets import FrameSheet, Sheet
from schilda.io.tables.table_files import is_row_names, name_key
from schilda.io.tables.table_values import MISSING, Labels, has_fractions

logger = logging.getLogger(__name__)

_CLUSTER_NAME = re.compile(
    r"^(?!n(um|o|umber)?(of)?clusters|.*(size|count|ncells|identifier|gene|ortho))"
    r".*(clust|ident|cell(type|class|state|group|name)|subtype|subclass|leiden|louvain|snnres|population"
    r"|subset|lineage|contrast|comparison)"
)
# These may also name kinds of genes, so they count only where their rows stand together.
_VAGUE_NAME = re.compile(r"annot|label|^type$|group")
_DATA_SET_NAME = re.compile(r"sample|tissue|organ|dataset|study|condition|resolution|species|donor|origident")
# Columns that sort genes into kinds.
_GENE_KIND_NAME = re.compile(
    r"^top$|rank|chr|strand|biotype|gene(type|class|category)|featuretype|^tf$|signif|^sig$|^is|function|pathway"
)
_FLAGS = frozenset({"true", "false", "yes", "no", "y", "n", "ns", "*", "**", "***", "****"})
# Two ids may share a symbol, so a few genes recur within one cluster.
MOST_RECURRING = 0.02


def possible_groupings(sheet: Sheet, layout: LongLayout) -> list[int]:
    """The columns with no role that may divide the rows, by their first values."""
    one_row_each = holds_joined_genes(sheet, layout.columns["gene"][0])
    found = []
    for at in layout.unused(sheet):
        key, cells = name_key(sheet.header[at]), sheet.sampled(at)
        is_named = _CLUSTER_NAME.match(key) or _DATA_SET_NAME.search(key)
        repeats = len(set(cells)) < len(cells)
        is_other = (
            has_fractions(cells) or _GENE_KIND_NAME.search(key) or _FLAGS.issuperset(map(str.lower, cells))
        )
        if cells and (is_named or ((repeats or one_row_each) and not is_other)):
            found.append(at)
    return found


def filled_clusters(clusters: Labels, genes: Labels, sheet: Sheet) -> Labels:
    """Rows with no cluster are empty, or lie under a merged cell, or belong to a cluster called NA."""
    if "" not in clusters.names:
        return clusters
    blank = clusters.where(frozenset({""}))
    orphans = blank & ~genes.where(MISSING)
    if orphans.any() and not (_is_merged(clusters) and not blank[: orphans.argmax()].all()):
        if not isinstance(sheet, FrameSheet) or "NA" in clusters.names:
            raise InputError(
                f"{sheet.source} has {orphans.sum()} rows with no cluster, the first for the gene "
                f"{genes.names[genes.codes[orphans.argmax()]]!r}. Fill in their cluster, or remove them."
            )
        # pandas and R both read the name NA as a missing value.
        logger.warning("%d rows of %s have no cluster, and are called 'NA'.", orphans.sum(), sheet.source)
        return clusters.renamed([name or "NA" for name in clusters.names])
    return _filled_down(clusters)


def inferred_clusters(
    sheet: Sheet, layout: LongLayout, groupings: dict[int, Labels], genes: Labels
) -> tuple[int | None, Labels | None]:
    """For a table with no usual name for clusters: their column, and each row's. None for a single cluster."""
    dividing = _dividing(groupings)
    named = [at for at in dividing if _CLUSTER_NAME.match(name_key(sheet.header[at]))]
    named += [
        at
        for at, each in dividing.items()
        if _VAGUE_NAME.search(name_key(sheet.header[at])) and _is_in_runs(each)
    ]
    if holds_joined_genes(sheet, layout.columns["gene"][0]) and len(genes.codes) > 1:
        rows = np.arange(len(genes.codes), dtype=np.int32)
        fitting = named or [at for at, each in dividing.items() if len(each.names) == len(rows)]
        fitting.sort(key=lambda at: is_row_names(sheet.header[at]))
        if not fitting:
            return None, Labels(rows, [str(row + 1) for row in rows])
        return fitting[0], groupings[fitting[0]]
    recur = len(sheet.header) > 1 and _genes_recur(genes, np.zeros(len(genes.codes), int))
    small = {at: each for at, each in dividing.items() if 2 * len(each.names) <= len(genes.codes)}
    separating = [at for at, each in small.items() if recur and not _genes_recur(genes, each.codes)]
    if fitting := [at for at in named if at in small or len(sheet.header) == 2] or separating:
        column = min(fitting, key=lambda at: (at not in separating, len(dividing[at].names)))
        logger.info("Taking the column %r of %s for the clusters.", sheet.header[column], sheet.source)
        return column, groupings[column]
    if in_runs := [at for at, each in small.items() if _is_in_runs(each)]:
        advice = naming_advice(layout.chosen | {"cluster": sheet.header[in_runs[0]]})
        raise InputError(
            f"The column {sheet.header[in_runs[0]]!r} divides {sheet.source} into parts, and none has a usual name "
            f"for clusters. If the parts are one cluster, remove that column. Otherwise: {advice}"
        )
    if recur:
        raise InputError(
            f"Genes recur in {sheet.source}, as if it held several clusters, but none of its columns, "
            f"{listed(sheet.header)}, tells them apart. Add a column called cluster."
        )
    if small:
        name = sheet.header[next(iter(small))]
        advice = naming_advice(layout.chosen | {"cluster": name})
        logger.warning(
            "%s is read as one cluster. Does its column %r hold clusters? %s", sheet.source, name, advice
        )
    return None, None


def separated_clusters(
    sheet: Sheet, layout: LongLayout, clusters: Labels, groupings: dict[int, Labels], genes: Labels
) -> Labels:
    """Where one name serves in several samples or resolutions, each is a cluster of its own."""
    for at, other in _dividing(groupings).items():
        pairs, first, codes = np.unique(
            other.codes.astype(np.int64) * len(clusters.names) + clusters.codes,
            return_index=True,
            return_inverse=True,
        )
        is_finer = len(pairs) == len(other.names)
        if len(pairs) == len(np.unique(clusters.codes)) or (is_finer and "cluster" in layout.chosen):
            continue
        key = name_key(sheet.header[at])
        is_named = _DATA_SET_NAME.search(key) or _CLUSTER_NAME.match(key)
        separates = _genes_recur(genes, clusters.codes) and not _genes_recur(genes, codes)
        in_runs = _is_in_runs(Labels(codes, [""] * len(pairs))) and (is_named or _is_in_runs(other))
        has_lists = 2 * len(pairs) <= len(codes) or holds_joined_genes(sheet, layout.columns["gene"][0])
        if has_lists and (separates or in_runs):
            logger.warning(
                "%s uses a cluster's name under several values of %r, so each of those is a cluster of its own.",
                *(sheet.source, sheet.header[at]),
            )
            order = np.argsort(first)
            names = [
                f"{other.names[other.codes[row]]} {clusters.names[clusters.codes[row]]}"
                for row in first[order]
            ]
            clusters = Labels(np.argsort(order)[codes].astype(np.int32), names)
    return clusters


def _dividing(groupings: dict[int, Labels]) -> dict[int, Labels]:
    filled = {at: _filled_down(each) if _is_merged(each) else each for at, each in groupings.items()}
    return {at: each for at, each in filled.items() if len(set(each.names) - {""}) > 1}


def _is_merged(labels: Labels) -> bool:
    """Whether each name stands once, above blanks, as a spreadsheet's merged cells leave it."""
    named = labels.codes[~labels.where(frozenset({""}))]
    return "" in labels.names and len(np.unique(named)) == len(named)


def _filled_down(labels: Labels) -> Labels:
    blank = labels.where(frozenset({""}))
    codes = labels.codes[np.maximum.accumulate(np.where(blank, 0, np.arange(len(blank))))]
    names = [name for name in labels.names if name]
    return Labels(np.maximum(codes - (codes >= labels.names.index("")), 0), names)


def _is_in_runs(labels: Labels) -> bool:
    return np.count_nonzero(np.diff(labels.codes)) + 1 == len(np.unique(labels.codes))


def _genes_recur(genes: Labels, groups: np.ndarray) -> bool:
    """Within the groups."""
    pairs = (groups.astype(np.int64) * len(genes.names) + genes.codes)[~genes.where(MISSING)]
    return len(pairs) - len(np.unique(pairs)) > max(MOST_RECURRING * len(pairs), 1)
