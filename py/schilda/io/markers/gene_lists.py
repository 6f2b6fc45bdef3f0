"""Genes that come with no statistics, and so keep the order given."""

import logging
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice

from schilda.annotation.markers import KEPT_PER_CLUSTER, Markers
from schilda.errors import InputError, listed
from schilda.io.limits import check_limit
from schilda.io.tables.gene_dates import repair_date
from schilda.io.tables.sheets import Sheet
from schilda.io.tables.table_files import is_row_names
from schilda.io.tables.table_values import MISSING, is_number

logger = logging.getLogger(__name__)

ONLY_CLUSTER = "1"

_JOINTS = re.compile(r"[\s,;|]+")
# People paste lists from code, as c("CD3D", "CD3E") or ['CD3D', 'CD3E'].
_CODE = re.compile(r"""\bc\(|["'\[\]]|\)$""")
_SYMBOL = re.compile(r"\d*-?[A-Za-z][\w.:@/()-]*")
_UNLIKE_A_WORD = re.compile(r"(?!(?i:cluster|group))([A-Z][A-Za-z]+\d|[A-Z]{3})")
_SMALL_LETTER_SYMBOL = re.compile(r"(?!cluster|group)[a-z]+[\d:]")
_NOTES = re.compile("(remark|note|comment|description|reference)s?", re.IGNORECASE)
_DOWN = re.compile(r"(?<![a-z])down(?!s)", re.IGNORECASE)
# "CD4 negative" may name a cluster, so this serves only where the clusters have a column.
_DOWN_OR_NEGATIVE = re.compile(r"(?<![a-z])(down(?!s)|neg)", re.IGNORECASE)


def listed_markers(lists: Mapping[str, Iterable[str]], form: str) -> Markers:
    """Each item is a gene, or several joined by commas, semicolons or spaces."""
    check_limit(len(lists), "clusters", "The input")
    genes = {name: _leading_genes(cells) for name, cells in lists.items()}
    reasons = {name: "no genes were given" for name in genes if not genes[name]}
    return Markers(genes, f"{form}; genes in the order given.", reasons)


def unlabelled_lists(sheet: Sheet, *, cluster: int | None, rank: int | None, name: str) -> Markers | None:
    """A table with no gene column: one list, or a list in each row or in each column. None if it is neither."""
    head = [sheet.header, *sheet.sample]
    if cluster is not None:
        cells = [cell for row in sheet.sample for cell in row[cluster + 1 :]]
        if not any(cells) or not all(map(_is_genes, cells)):
            return None
        down = _down_columns(sheet, _DOWN_OR_NEGATIVE)
        return _by_row(
            [cell for at, cell in enumerate(row) if at >= cluster and at not in down] for row in sheet.rows()
        )
    if _starts_with_names(head):
        return _by_row(chain([sheet.header], sheet.rows()))
    columns = [at for at in range(len(sheet.header)) if at != rank and not _counts_rows(sheet, at)]
    notes = [at for at in columns if _NOTES.fullmatch(sheet.header[at])]
    if notes and len(columns) - len(notes) > 1:
        logger.info("Not using the columns %s of %s.", listed(sheet.header[at] for at in notes), sheet.source)
        columns = [at for at in columns if at not in notes]
    if not columns or not all(_holds_one_list(sheet, at, alone=len(columns) == 1) for at in columns):
        return None
    if len(columns) == 1 or not sheet.sample:
        heading = (
            [] if rank is not None else [c for c in sheet.header if _is_genes(c) and not is_row_names(c)]
        )
        genes = chain(heading, (cell for row in sheet.rows() for cell in row[columns[0] :]))
        return listed_markers({name: genes}, "One gene list")
    down = _down_columns(sheet, _DOWN)
    return _by_column(sheet, [at for at in columns if at not in down] or columns)


def holds_joined_genes(sheet: Sheet, column: int) -> bool:
    """Whether a column's cells are whole lists, though many may be of one gene."""

    def is_list(cell: str) -> bool:
        genes = [] if cell.isalnum() else _split(cell)
        sure = sum(bool(_UNLIKE_A_WORD.match(gene) or _SMALL_LETTER_SYMBOL.match(gene)) for gene in genes)
        return len(genes) > 1 and (2 * sure > len(genes) or (_is_genes(cell) and not cell.islower()))

    cells = sheet.sampled(column)
    return 4 * sum(map(is_list, cells)) > len(cells)


def is_heading(cell: str) -> bool:
    """A phrase or a cluster's number, where a gene might stand."""
    is_phrase = " " in cell and not _is_genes(cell) and _surely_genes(cell.split()) <= 0.5
    return is_phrase or cell.endswith(":") or bool(re.fullmatch(r"cluster[ ._-]*\d+", cell, re.IGNORECASE))


def _down_columns(sheet: Sheet, pattern: re.Pattern[str]) -> set[int]:
    down = {at for at, name in enumerate(sheet.header) if pattern.search(name)}
    if down:
        names = listed(sheet.header[at] for at in sorted(down))
        logger.warning("Leaving out the columns %s of %s, as down-regulated genes.", names, sheet.source)
    return down


def _leading_genes(cells: Iterable[str]) -> list[str]:
    genes: dict[str, None] = {}
    for cell in cells:
        if cell.isalnum() and cell not in MISSING:
            genes[cell] = None
        else:
            genes.update(dict.fromkeys(_split(cell)))
        if len(genes) >= KEPT_PER_CLUSTER:
            break
    return list(genes)[:KEPT_PER_CLUSTER]


def _split(cell: str) -> list[str]:
    if (repaired := repair_date(cell)) != cell:
        return [repaired]
    plain = _CODE.sub(" ", cell) if '"' in cell or "'" in cell else cell
    return [
        gene if gene.isalnum() else repair_date(gene) for gene in _JOINTS.split(plain) if gene not in MISSING
    ]


def _is_genes(cell: str) -> bool:
    """One symbol, or several with punctuation between: words with only spaces between are a phrase."""
    return all(part in MISSING or _SYMBOL.fullmatch(part) for part in re.split(r"\s*[,;|]\s*", cell))


def _counts_rows(sheet: Sheet, column: int) -> bool:
    cells, name = sheet.sampled(column), sheet.header[column]
    if not cells:
        return not name
    if is_row_names(name):
        return 2 * sum(map(is_number, cells)) > len(cells)
    return column == 0 and cells[0] in ("0", "1") and all(map(str.isdigit, cells))


def _holds_one_list(sheet: Sheet, column: int, *, alone: bool) -> bool:
    """A column of cluster names repeats itself, and one of statistics holds numbers."""
    cells = [cell for cell in sheet.sampled(column) if cell not in MISSING]
    if all(map(str.isdigit, cells)):  # Entrez ids
        return len(set(cells)) == len(cells) and "0" not in cells
    symbols = {cell for cell in cells if (_is_genes(cell) if alone else _SYMBOL.fullmatch(cell))}
    return len(symbols) >= 0.75 * len(cells)


def _starts_with_names(head: list[list[str]]) -> bool:
    """Whether each row is a cluster's name and then its genes, with no header."""
    if all(": " in row[0] for row in head):
        return True
    first = [row[0] for row in head]
    numbered_below_heading = not is_number(first[0]) and len(first) > 1 and all(map(is_number, first[1:]))
    if not first[0] or numbered_below_heading or min(map(len, head)) < 2:
        return False
    genes_follow = all(_is_genes(cell) for row in head for cell in row[1:])
    not_genes = sum(not _SYMBOL.fullmatch(name) for name in first if name not in MISSING)
    across = _surely_genes(head[0][1:]) >= 0.7 and _surely_genes(first) <= 0.3
    return genes_follow and (across or 2 * not_genes >= len(first) or all(_joined(row[1]) for row in head))


def _surely_genes(cells: list[str]) -> float:
    return sum(bool(_UNLIKE_A_WORD.match(cell)) for cell in cells) / max(sum(map(bool, cells)), 1)


def _joined(cell: str) -> bool:
    return "," in cell or ";" in cell


def _by_row(rows: Iterator[list[str]]) -> Markers:
    lists: dict[str, list[str]] = {}
    for first, *cells in filter(any, rows):
        name, _, gene = first.partition(": ")
        lists.setdefault(name, []).extend([gene, *cells])
    return listed_markers(lists, "Gene lists, a row for each cluster")


def _by_column(sheet: Sheet, columns: list[int]) -> Markers:
    names = [sheet.header[at] for at in columns]
    if "" in names or len(set(names)) < len(names):
        raise InputError(
            f"{sheet.source} has a column of genes for each cluster, but some of the names {listed(names)} "
            "are empty or repeated. Give each column its cluster's name."
        )
    rows = list(islice(sheet.rows(), 10 * KEPT_PER_CLUSTER))
    lists = {sheet.header[at]: [row[at] for row in rows if at < len(row)] for at in columns}
    return listed_markers(lists, "Gene lists, a column for each cluster")
