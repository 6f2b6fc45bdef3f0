"""The markers in one table. Each layout is read into `MarkerRows`, which are then checked and ranked alike."""

import logging
import re
from collections.abc import Mapping

import numpy as np

from schilda.annotation.markers import Markers
from schilda.errors import InputError, arg, listed
from schilda.io.markers import cluster_columns
from schilda.io.markers.column_advice import holds_symbols, likely_genes, likely_statistics, naming_advice
from schilda.io.markers.directions import rows_marked_up
from schilda.io.markers.gene_lists import ONLY_CLUSTER, listed_markers, unlabelled_lists
from schilda.io.markers.marker_columns import LongLayout, long_layout, unprefixed
from schilda.io.markers.marker_forms import STATISTICS
from schilda.io.markers.marker_rows import DIRECTED, MarkerRows, ranked_markers
from schilda.io.markers.subtables import side_by_side, stacked
from schilda.io.markers.wide_columns import WideLayout
from schilda.io.tables.sheets import Sheet
from schilda.io.tables.table_values import Labels, has_fractions, is_number

logger = logging.getLogger(__name__)

# With more columns of numbers under unknown names, and no statistic, a table is a matrix.
MOST_UNKNOWN_NUMBERS = 7


def sheet_markers(
    sheet: Sheet, chosen: Mapping[str, str], name: str | None, *, pool: bool = False
) -> dict[str, Markers]:
    """The markers of each table on the sheet, by where it stands.

    name: the cluster's, should the table not say.
    pool: whether a cluster's name means the same in every tissue or sample.
    """
    if not sheet.header:
        return {sheet.source: _no_markers(name)}
    tables = side_by_side(sheet)
    layout = None if tables else long_layout(sheet, chosen)
    if layout and not (layout.wide or "cluster" in layout.columns):
        tables = stacked(sheet) if "gene" in layout.columns or len(sheet.header) == 1 else []
    if layout and not tables:
        return {sheet.source: _table_markers(sheet, layout, name, pool)}
    return {each.source: _table_markers(each, long_layout(each, chosen), each.name, pool) for each in tables}


def _table_markers(sheet: Sheet, layout: LongLayout, name: str | None, pool: bool) -> Markers:
    if layout.wide:
        _check_direction(sheet, layout)
        return ranked_markers(_wide_rows(sheet, layout, layout.wide))
    _check_not_a_matrix(sheet, layout)
    if "gene" in layout.columns:
        _check_direction(sheet, layout)
        return ranked_markers(_long_rows(sheet, layout, name, pool))
    first = {role: positions[0] for role, positions in layout.columns.items()}
    if not layout.statistics and "direction" not in first:
        only = name or ONLY_CLUSTER
        if lists := unlabelled_lists(sheet, cluster=first.get("cluster"), rank=first.get("rank"), name=only):
            return lists
    elif not sheet.sample:
        return _no_markers(name)
    raise _no_gene_column(sheet, layout)


def _no_markers(name: str | None) -> Markers:
    return listed_markers({name: []} if name else {}, "An empty table")


def _long_rows(sheet: Sheet, layout: LongLayout, name: str | None, pool: bool) -> MarkerRows:
    columns = layout.columns
    text = {role: columns[role][0] for role in ("cluster", "gene", "direction") if role in columns}
    others = [] if pool and "cluster" in text else cluster_columns.possible_groupings(sheet, layout)
    numeric = layout.statistics or [role for role in columns if role == "rank"]
    open_end = not numeric and text["gene"] == len(sheet.header) - 1
    loaded = sheet.load(
        [*text.values(), *others], [at for r in numeric for at in columns[r]], open_end=open_end
    )
    genes, groupings = loaded.text[text["gene"]], {at: loaded.text[at] for at in others}

    column, clusters = text.get("cluster"), None
    if column is None:
        column, clusters = cluster_columns.inferred_clusters(sheet, layout, groupings, genes)
    clusters = (
        clusters if column is None else cluster_columns.filled_clusters(loaded.text[column], genes, sheet)
    )
    if clusters is None:
        clusters = Labels(np.zeros(len(genes.codes), np.int32), [name or ONLY_CLUSTER])
    elif not pool:
        clusters = cluster_columns.separated_clusters(sheet, layout, clusters, groupings, genes)
    if layout.genes_are_row_names and not layout.form.from_python:
        _check_row_names(sheet, clusters, genes)
    if unused := [sheet.header[at] for at in layout.unused(sheet) if at != column and sheet.header[at]]:
        logger.info("Not using the columns %s of %s.", listed(unused, 6), sheet.source)

    values = {role: _combined(role, [loaded.numbers[at] for at in columns[role]]) for role in numeric}
    if "log2fc" in values:
        values["log2fc"] = values["log2fc"] * layout.log2_factor
    headings = {
        role: sheet.header[columns[role][0]] if len(columns[role]) == 1 else f"{role} (combined)"
        for role in values
    }
    is_up = None
    if "direction" in text:
        is_up = rows_marked_up(loaded.text[text["direction"]], sheet.header[text["direction"]], sheet.source)
    form = f"{layout.form.name or 'Marker'} table" if layout.statistics else "Gene lists"
    return MarkerRows(sheet.source, form, clusters, genes, values, headings, is_up)


def _wide_rows(sheet: Sheet, layout: LongLayout, wide: WideLayout) -> MarkerRows:
    """A cluster that lacks a column has gaps there."""
    shared = {role: at[0] for role, at in layout.columns.items() if role == "gene"}
    each = [shared | columns for columns in wide.groups.values()]
    names = unprefixed(list(wide.groups))
    if not all("gene" in columns for columns in each):
        raise _no_gene_column(sheet, layout)
    roles = [role for role in STATISTICS if any(role in columns for columns in each)]
    if not shared and DIRECTED.isdisjoint(roles):
        roles = []  # Such a table is sorted already, and p alone would raise its down-regulated genes.
    gene_columns = list(dict.fromkeys(columns["gene"] for columns in each))
    loaded = sheet.load(
        gene_columns, [at for columns in each for role, at in columns.items() if role in roles]
    )
    genes = Labels.joined([loaded.text[columns["gene"]] for columns in each])
    gaps = np.full(len(genes.codes) // len(names), np.nan)
    clusters = Labels(np.repeat(np.arange(len(names)), len(gaps)), names)
    values = {
        role: np.concatenate([loaded.numbers.get(columns.get(role, -1), gaps) for columns in each])
        for role in roles
    }
    headings = {role: wide.form.roles[role][0] if wide.form.name else role for role in roles}
    return MarkerRows(sheet.source, f"{wide.form.name or 'Wide'} table", clusters, genes, values, headings)


def _combined(role: str, columns: list[np.ndarray]) -> np.ndarray:
    """Over conditions or comparisons: the largest p value, and the mean of anything else."""
    if len(columns) == 1:
        return columns[0]
    if role in ("p", "p_adj"):
        return np.fmax.reduce(columns)
    with np.errstate(invalid="ignore"):
        return np.nansum(columns, axis=0) / np.sum(~np.isnan(columns), axis=0)


def _no_gene_column(sheet: Sheet, layout: LongLayout) -> InputError:
    found = f"{sheet.source} has no column of genes under a usual name, among {listed(sheet.header)}."
    unused = layout.unused(sheet)
    lists = [at for at in unused if holds_symbols(sheet, at)]
    if len(lists) > 1 and not layout.columns and not layout.wide and len(lists) < len(unused):
        # Naming one of them as the genes would lose the others.
        others = listed(sheet.header[at] for at in unused if at not in lists)
        return InputError(
            f"{found} If it has a column of genes for each cluster, remove the columns {others}."
        )
    if roles := likely_genes(sheet, unused):
        if DIRECTED.isdisjoint(layout.columns) and not layout.wide:
            roles |= likely_statistics(sheet, unused)
        return InputError(f"{found} {naming_advice(layout.chosen | roles)}")
    return InputError(
        f"{found} If they were row names, the export dropped them: add them as a column called gene."
    )


def _check_not_a_matrix(sheet: Sheet, layout: LongLayout) -> None:
    """Counts of cells, or clusters' means, would pass for one list of genes."""
    if layout.statistics or "cluster" in layout.columns:
        return
    numeric = [at for at in layout.unused(sheet) if sheet.header[at] and sheet.sampled(at)]
    numeric = [at for at in numeric if all(map(is_number, sheet.sampled(at)))]
    names = unprefixed([sheet.header[at] for at in numeric])
    is_numbered = len(names) > 1 and all(re.fullmatch(r"[A-Za-z]?\d+", name) for name in names)
    has_names = not all(map(is_number, sheet.sampled(0)))
    if has_names and (len(numeric) > MOST_UNKNOWN_NUMBERS or is_numbered):
        raise InputError(
            f"{sheet.source} is a matrix of numbers, with the columns {listed(names, 3)}, and no table of markers. "
            f"If it holds the counts of cells, add {arg.clusters}, a table of barcodes and their clusters. If it holds "
            f"each cluster's fold changes, name the columns so, as in {names[0] + '_log2fc'!r}."
        )


def _check_direction(sheet: Sheet, layout: LongLayout) -> None:
    """A fold change under an unknown name would let down-regulated genes pass as markers."""
    roles = set(layout.columns).union(*(layout.wide.groups.values() if layout.wide else ()))
    if not DIRECTED.isdisjoint(roles) or "direction" in roles or "p" in layout.chosen:
        return
    if fractions := [at for at in layout.unused(sheet) if has_fractions(sheet.sampled(at))]:
        advice = naming_advice(layout.chosen | likely_statistics(sheet, fractions))
        if len(fractions) > 1 and "cluster" not in roles and not layout.wide:
            example = f"{sheet.header[fractions[0]]}_log2fc"
            advice = f"If each column is one cluster's, rename them, as in {example!r}. Otherwise: {advice}"
        raise InputError(
            f"{sheet.source} has numbers in {listed(sheet.header[at] for at in fractions)} but no fold change "
            f"under a known name, so up-regulated genes cannot be told from the rest. {advice} To use the genes "
            "in the order given, remove the numbers."
        )


def _check_row_names(sheet: Sheet, clusters: Labels, genes: Labels) -> None:
    """R keeps row names unique with a suffix, which can spell another gene: S100A1 becomes S100A11."""
    if len(clusters.names) < 2 or len(genes.names) < len(genes.codes):
        return
    cluster_of = dict(zip(genes.cells(), clusters.codes.tolist(), strict=True))
    for gene, cluster in cluster_of.items():
        if cluster_of.get(stem := re.sub(r"\.?1$|\.\.\.\d+$", "", gene), cluster) != cluster or "..." in gene:
            raise InputError(
                f"{sheet.source} has genes only as row names, and R changes those that recur: {gene!r} may "
                f"be {stem!r}. Export the table with its gene column."
            )
