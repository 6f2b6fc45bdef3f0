"""The markers in one table, whichever its layout."""

import logging
import re
from collections.abc import Mapping

import numpy as np

from schilda.annotation.markers import Markers
from schilda.annotation.ranking import NONE_UP, Statistics, best_genes, marker_scores
from schilda.errors import InputError, listed
from schilda.io.limits import check_limit
from schilda.io.markers.gene_lists import ONLY_CLUSTER, listed_markers, unlabelled_lists
from schilda.io.markers.marker_columns import LongLayout, WideLayout, long_layout, naming_advice, wide_layout
from schilda.io.markers.marker_forms import STATISTICS
from schilda.io.tables.gene_dates import repair_date
from schilda.io.tables.sheets import FrameSheet, Sheet
from schilda.io.tables.table_cells import MISSING, Labels, cell_number, is_number

logger = logging.getLogger(__name__)

_DIRECTED = {"log2fc", "score", "auc", "pct_out"}
_BLANK = frozenset({""})


def sheet_markers(sheet: Sheet, chosen: Mapping[str, str], name: str | None) -> Markers:
    """`name` is the cluster's, should the table have no column that says."""
    if not sheet.header:
        return _ranked([name] if name else [], {}, "An empty table.")
    layout = long_layout(sheet, chosen)
    if _is_shifted(sheet, layout):
        sheet.header = ["", *sheet.header[:-1]]
        layout = long_layout(sheet, chosen)
    first = {role: positions[0] for role, positions in layout.columns.items()}
    if "cluster" not in first and (wide := wide_layout(sheet, first.get("gene"))):
        return _wide_markers(sheet, wide)
    if "gene" in first:
        return _long_markers(sheet, layout, name)
    if not layout.statistics:
        only = name or ONLY_CLUSTER
        return unlabelled_lists(sheet, cluster=first.get("cluster"), rank=first.get("rank"), name=only)
    if not sheet.sample:
        return _ranked([name] if name else [], {}, "An empty table.")
    raise InputError(
        f"{sheet.source} has statistics but no column of genes among {listed(sheet.header)}. If they were "
        f"row names, the export dropped them: add them as a column called gene. {naming_advice()}"
    )


def _is_shifted(sheet: Sheet, layout: LongLayout) -> bool:
    """A spreadsheet opens write.table's output with each name one column too far left."""
    starts_with_statistic = any(layout.columns[role] == [0] for role in layout.statistics)
    return starts_with_statistic and not sheet.header[-1] and not any(map(is_number, sheet.sampled(0)))


def _long_markers(sheet: Sheet, layout: LongLayout, name: str | None) -> Markers:
    columns = layout.columns
    _check_one_table(sheet, layout)
    _check_direction(sheet, layout)
    text = {role: columns[role][0] for role in ("cluster", "gene") if role in columns}
    numeric = layout.statistics or [role for role in columns if role == "rank"]
    open_end = not numeric and text["gene"] == len(sheet.header) - 1
    loaded = sheet.load(list(text.values()), [at for r in numeric for at in columns[r]], open_end=open_end)
    genes = loaded.text[text["gene"]]
    if name is None and len(genes.codes) and MISSING.issuperset(genes.names):
        raise InputError(f"The column of genes in {sheet.source} is empty. Check the step that made it.")
    if "cluster" in text:
        clusters = _named_clusters(loaded.text[text["cluster"]], genes, sheet)
    else:
        clusters = Labels(np.zeros(len(genes.codes), np.int32), [name or ONLY_CLUSTER])
        if name is None:
            _check_one_cluster(sheet, genes)
    check_limit(len(clusters.names), "clusters", sheet.source)
    if layout.statistics:
        _check_gene_names(sheet, genes)
    if layout.genes_are_row_names:
        _check_row_names(sheet, clusters, genes)
    values = _present({role: _averaged([loaded.numbers[at] for at in columns[role]]) for role in numeric})
    rank = values.pop("rank", None)
    if not values:
        return listed_markers(_in_given_order(clusters, genes, rank), "Gene lists")
    if not values.keys() & _DIRECTED:
        logger.warning("%s has no fold changes, so every gene is taken to be up-regulated.", sheet.source)
    if "log2fc" in values:
        values["log2fc"] = values["log2fc"] * layout.log2_factor
    used = [
        sheet.header[columns[role][0]] if len(columns[role]) == 1 else f"{role} (averaged)" for role in values
    ]
    form = f"{layout.form.name or 'Marker'} table"
    return _ranked(clusters.names, _best(clusters, genes, values), _origin(form, used))


def _wide_markers(sheet: Sheet, layout: WideLayout) -> Markers:
    check_limit(len(layout.clusters), "clusters", sheet.source)
    names, each = list(layout.clusters), list(layout.clusters.values())
    roles = [role for role in STATISTICS if all(role in columns for columns in each)]
    if not _DIRECTED.intersection(roles):
        roles = []  # Such a table is sorted already, and p alone would raise its down-regulated genes.
    gene_columns = list(dict.fromkeys(columns["gene"] for columns in each))
    loaded = sheet.load(gene_columns, [columns[role] for columns in each for role in roles])
    form = f"{layout.form.name} table"
    if not roles:
        lists = {name: loaded.text[columns["gene"]].cells() for name, columns in layout.clusters.items()}
        return listed_markers(lists, form)
    genes = Labels.joined([loaded.text[columns["gene"]] for columns in each])
    clusters = Labels(np.repeat(np.arange(len(names)), len(genes.codes) // len(names)), names)
    values = {role: np.concatenate([loaded.numbers[columns[role]] for columns in each]) for role in roles}
    used = [layout.form.roles[role][0] for role in roles]
    return _ranked(names, _best(clusters, genes, _present(values) or values), _origin(form, used))


def _best(clusters: Labels, genes: Labels, values: dict[str, np.ndarray]) -> dict[str, list[str]]:
    values = values | _as_shares({role: values[role] for role in ("pct_in", "pct_out") if role in values})
    scores = marker_scores(Statistics(**values))
    if not MISSING.isdisjoint(genes.names):
        scores[genes.where(MISSING)] = 0
    genes = genes.renamed([gene if gene.isalnum() else repair_date(gene) for gene in genes.names])
    return best_genes(clusters.names, genes.names, clusters.codes, genes.codes, scores)


def _as_shares(detection: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Percentages become shares. A lone value above 1 is a total or a slip, and does not set the scale."""
    percent = any(np.count_nonzero(column > 1) >= min(len(column), 2) for column in detection.values())
    whole = 100 if percent else 1
    return {role: np.where(column <= whole, column / whole, np.nan) for role, column in detection.items()}


def _ranked(clusters: list[str], best: dict[str, list[str]], origin: str) -> Markers:
    genes = {name: best.get(name, []) for name in clusters}
    return Markers(genes, origin, {name: NONE_UP for name in genes if not genes[name]})


def _origin(form: str, used: list[str]) -> str:
    return f"{form}; up-regulated genes chosen and ranked on {', '.join(used)}."


def _averaged(columns: list[np.ndarray]) -> np.ndarray:
    if len(columns) == 1:
        return columns[0]
    with np.errstate(invalid="ignore"):
        return np.nansum(columns, axis=0) / np.sum(~np.isnan(columns), axis=0)


def _present(values: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {role: column for role, column in values.items() if not np.isnan(column).all()}


def _in_given_order(clusters: Labels, genes: Labels, rank: np.ndarray | None) -> dict[str, list[str]]:
    order = np.lexsort((clusters.codes,) if rank is None else (rank, clusters.codes))
    edges = np.searchsorted(clusters.codes[order], np.arange(len(clusters.names) + 1)).tolist()
    cells = Labels(genes.codes[order], genes.names).cells()
    return {name: cells[edges[at] : edges[at + 1]] for at, name in enumerate(clusters.names)}


def _named_clusters(clusters: Labels, genes: Labels, sheet: Sheet) -> Labels:
    """Rows with no cluster are empty, or lie under a merged cell, or belong to a cluster called NA."""
    if "" not in clusters.names:
        return clusters
    blank = clusters.where(_BLANK)
    orphans = blank & ~genes.where(MISSING)
    named = clusters.codes[~blank]
    merged = len(np.unique(named)) == len(named) and not blank[: orphans.argmax()].all()
    if orphans.any() and not merged:
        if not isinstance(sheet, FrameSheet) or "NA" in clusters.names:
            raise InputError(
                f"{sheet.source} has {orphans.sum()} rows with no cluster, the first for the gene "
                f"{genes.names[genes.codes[orphans.argmax()]]!r}. Fill in their cluster, or remove them."
            )
        # pandas and R both read the name NA as a missing value.
        logger.warning("%d rows of %s have no cluster, and are called 'NA'.", orphans.sum(), sheet.source)
        return clusters.renamed([name or "NA" for name in clusters.names])
    above = np.maximum.accumulate(np.where(blank, 0, np.arange(len(blank))))
    codes = clusters.codes[above]
    names = [name for name in clusters.names if name]
    return Labels(np.maximum(codes - (codes >= clusters.names.index("")), 0), names)


def _check_one_table(sheet: Sheet, layout: LongLayout) -> None:
    name = sheet.header[layout.columns["gene"][0]]
    if "cluster" not in layout.columns and name and sheet.header.count(name) > 1:
        raise InputError(
            f"{sheet.source} has several columns called {name!r}, as if tables stood side by side. Put them "
            "one below another with a cluster column, or each on its own sheet."
        )


def _check_direction(sheet: Sheet, layout: LongLayout) -> None:
    """A fold change under an unknown name would let down-regulated genes pass as markers."""
    if not _DIRECTED.isdisjoint(layout.columns):
        return
    used = {at for positions in layout.columns.values() for at in positions}
    for at in sorted(set(range(len(sheet.header))) - used):
        if any(cell_number(cell) % 1 for cell in sheet.sampled(at) if is_number(cell)):
            raise InputError(
                f"{sheet.source} has numbers in {sheet.header[at]!r} but no fold change under a known name, "
                f"so up-regulated genes cannot be told from the rest. {naming_advice()} To use the genes in "
                "the order given, remove the numbers."
            )


def _check_one_cluster(sheet: Sheet, genes: Labels) -> None:
    """With no cluster column, genes that recur suggest one under an unknown name."""
    named = genes.codes[~genes.where(MISSING)]
    if len(named) - len(np.unique(named)) > max(0.02 * len(named), 1) and len(sheet.header) > 1:
        raise InputError(
            f"Genes recur in {sheet.source}, as if it held several clusters, but none of its columns, "
            f"{listed(sheet.header)}, has a usual name for clusters. {naming_advice()}"
        )


def _check_gene_names(sheet: Sheet, genes: Labels) -> None:
    """A stray quotation mark joins the rest of a file into one cell."""
    longest = max(genes.names, key=len, default="")
    if len(longest) > 200 or longest.count("\n") > 1:
        raise InputError(
            f"{sheet.source} has {longest[:40]!r}... where one gene should be. Look for an unclosed "
            "quotation mark there, and give each gene its own row."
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
