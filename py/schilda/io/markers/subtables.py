"""Sheets that hold several tables, side by side or one below another."""

import re
from functools import partial
from itertools import pairwise

from schilda.errors import InputError
from schilda.io.markers.gene_lists import is_heading
from schilda.io.markers.marker_columns import header_score, role_of, unprefixed
from schilda.io.tables.sheets import GridSheet, Sheet
from schilda.io.tables.table_files import is_row_names
from schilda.io.tables.table_values import is_number

# What pandas, R and readr add to a name that repeats.
_COPY_NUMBER = re.compile(r"\.\d+$|\.\.\.\d+$")


def side_by_side(sheet: Sheet) -> list[Sheet]:
    """Nothing, unless the header repeats over different values. Each table is named by the title above it."""
    header = [_as_first_written(name, sheet.header) for name in sheet.header]
    anchors = _repeated_column(sheet, header)
    if not anchors:
        return []
    first, second = anchors[:2]
    offset = 0
    while (
        offset < min(first, second - first - 1) and header[first - offset - 1] == header[second - offset - 1]
    ):
        offset += 1
    # A column of genes may be headed by its cluster's name.
    is_headed = offset < min(first, second - first - 1) and _holds_text(sheet, second - offset - 1)
    is_headed = is_headed and not any(
        role_of(name) == "gene" for name in header[first - offset : second - offset]
    )
    starts = [at - offset - is_headed for at in anchors]
    shared = [at for at in range(starts[0]) if _holds_text(sheet, at)]
    rows, tables = [row + [""] * (len(header) - len(row)) for row in sheet.rows()], []
    for number, (start, end) in enumerate(pairwise([*starts, len(header)]), 1):
        own = [at for at in range(start, end) if header[at] or sheet.sampled(at)]
        columns = [at for at in shared if header[at] not in header[start:end] or not header[at]] + own
        names = [header[at] for at in columns]
        name = header[start] if is_headed else _title(sheet, start, end)
        if is_headed:
            names[columns.index(start)] = "gene"
        if name is None and "cluster" not in map(role_of, names):
            raise InputError(
                f"{sheet.source} has several columns called {header[first]!r}, as if tables stood side by side, "
                "and does not name their clusters. Write each cluster's name above its table."
            )
        grid = [names, *([row[at] for at in columns] for row in rows if any(row[at] for at in own))]
        tables.append(_table(grid, f"{sheet.source}, table {number},", name))
    return tables


def stacked(sheet: Sheet) -> list[Sheet]:
    """Nothing, unless headings or the header recur among the rows. Each table is named by its heading."""
    is_list = len(sheet.header) == 1
    header = ["gene"] if is_list and not role_of(sheet.header[0]) else sheet.header
    rows = list(sheet.grid())
    sections: list[tuple[str | None, list[list[str]]]] = []
    name, is_new = None, True
    for row, below in pairwise([*rows, []]):
        cells = [cell for cell in row if cell]
        if len(cells) == 1 and (is_heading(cells[0]) or (not is_list and sheet.is_header(below))):
            name, is_new = cells[0].rstrip(":"), True
        elif sheet.is_header(row) and header is sheet.header:
            is_new = True
        elif row not in sheet.titles:
            if is_new:
                sections.append((name, [header]))
                name, is_new = None, False
            sections[-1][1].append(row)
    if len(sections) < 2 or (is_list and sections[0][0] is None):
        return []
    if any(name is None for name, _ in sections):
        raise InputError(
            f"{sheet.source} has headings among its rows, as if tables stood one below another, and does not "
            "name all their clusters. Add a column called cluster."
        )
    return [_table(grid, f"{sheet.source}, under {name!r},", name) for name, grid in sections]


def _table(grid: list[list[str]], source: str, name: str | None) -> Sheet:
    short = name and unprefixed([name])[0]
    return GridSheet(partial(enumerate, grid, 1), source, short, partial(header_score, chosen={}))


def _as_first_written(name: str, header: list[str]) -> str:
    plain = _COPY_NUMBER.sub("", name)
    return "" if is_row_names(name) else plain if "..." in name or plain in header else name


def _repeated_column(sheet: Sheet, header: list[str]) -> list[int]:
    if len(set(header)) < len(header):
        for name in filter(role_of, dict.fromkeys(header)):
            places = [at for at, each in enumerate(header) if each == name]
            if len({tuple(sheet.sampled(at)) for at in places} - {()}) > 1:
                return places
    return []


def _holds_text(sheet: Sheet, column: int) -> bool:
    return not all(map(is_number, sheet.sampled(column)))


def _title(sheet: Sheet, start: int, end: int) -> str | None:
    """From the nearest row above the header that has more than the one title of the whole sheet."""
    rows = (row for row in reversed(sheet.titles) if len(set(row) - {""}) > 1)
    return next(filter(None, next(rows, [])[start:end]), None)
