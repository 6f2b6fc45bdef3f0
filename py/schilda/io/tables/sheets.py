"""One table of a user's, whatever holds it: a header, a sample of rows, and columns on request."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, islice
from statistics import median_high
from typing import NamedTuple

import numpy as np
import pandas as pd

from schilda.errors import InputError
from schilda.io.limits import check_limit
from schilda.io.tables.table_values import Labels, cell_number, cell_text, is_number

HEAD_ROWS = 40

# How many of the column names that the caller expects a row has.
HeaderScore = Callable[[Sequence[str]], int]
NumberedRow = tuple[int, list[str]]


class Columns(NamedTuple):
    """Columns by position."""

    text: dict[int, Labels]
    numbers: dict[int, np.ndarray]


class Sheet(ABC):
    """`source` names it in messages; `name` is that of its tab or its key, where it has one."""

    source: str
    name: str | None
    header: list[str]
    titles: Sequence[list[str]] = ()  # the rows above the header

    @property
    @abstractmethod
    def sample(self) -> list[list[str]]:
        """The first rows below the header."""

    @abstractmethod
    def rows(self) -> Iterator[list[str]]:
        """The rows below the header that are not empty, however long each is."""

    @abstractmethod
    def load(self, text: Sequence[int], numbers: Sequence[int] = (), *, open_end: bool = False) -> Columns:
        """With `open_end`, the last column holds a list, which may run on past the header."""

    def grid(self) -> Iterator[list[str]]:
        """Every row that is not empty, with the titles and each copy of the header."""
        return chain([self.header], self.rows())

    def is_header(self, row: list[str]) -> bool:
        return row == self.header

    def sampled(self, column: int) -> list[str]:
        return [row[column] for row in self.sample if column < len(row) and row[column]]

    def _as_numbers(self, cells: Labels, column: int) -> np.ndarray:
        values = np.empty(len(cells.names))
        for position, cell in enumerate(cells.names):
            try:
                values[position] = cell_number(cell)
            except ValueError:
                raise InputError(
                    f"{self.source} has {cell[:60]!r} in column {self.header[column]!r}, where a number is "
                    "needed. Correct or empty that cell."
                ) from None
        return values[cells.codes]


class GridSheet(Sheet):
    """Rows of text, among which the header has to be found: it may follow titles and empty rows."""

    def __init__(
        self, grid: Callable[[], Iterable[NumberedRow]], source: str, name: str | None, score: HeaderScore
    ) -> None:
        self._grid, self.source, self.name = grid, source, name
        head = list(islice(self._filled_rows(), HEAD_ROWS))
        check_limit(max((len(row) for _, row in head), default=0), "columns", source)
        position = _header_position([row for _, row in head], score) if head else 0
        self._header_line, self._written_header = head[position] if head else (0, [])
        self.titles = [row for _, row in head[:position]]
        self._sample = [row for _, row in head[position + 1 :]]
        self.header = _completed(self._written_header, self._sample, score)

    @property
    def sample(self) -> list[list[str]]:
        return self._sample

    def rows(self) -> Iterator[list[str]]:
        return (row for _, row in self._body())

    def grid(self) -> Iterator[list[str]]:
        return (row for _, row in self._filled_rows())

    def is_header(self, row: list[str]) -> bool:
        return row == self._written_header

    def load(self, text: Sequence[int], numbers: Sequence[int] = (), *, open_end: bool = False) -> Columns:
        cells: dict[int, list[str]] = {column: [] for column in (*text, *numbers)}
        for line, row in self._body():
            if row := self._fitted(line, row, open_end):
                for column, kept in cells.items():
                    kept.append(row[column])
        return Columns(
            {column: Labels.of(cells[column]) for column in text},
            {column: self._as_numbers(Labels.of(cells[column]), column) for column in numbers},
        )

    def _fitted(self, line: int, row: list[str], open_end: bool) -> list[str]:
        """The row with a cell for each column, or nothing for a footnote."""
        width = len(self.header)
        if " " in row[0] and not any(row[1:]) and width > 2:
            return []
        if open_end:
            return [*(row + [""] * width)[: width - 1], ",".join(row[width - 1 :])]
        if len(row) < width or any(row[self._widest :]):
            raise InputError(
                f"Line {line} of {self.source} has {len(row)} fields where the header has {width}, so the "
                "file is truncated or damaged. Mend that line, or export the file again."
            )
        return row

    @cached_property
    def _widest(self) -> int:
        return max(len(self.header), len(self._written_header))

    def _filled_rows(self) -> Iterator[NumberedRow]:
        return ((line, row) for line, row in self._grid() if any(row) and not row[0].startswith("```"))

    def _body(self) -> Iterator[NumberedRow]:
        # Files that were joined end to end repeat their header.
        for line, row in self._filled_rows():
            if line > self._header_line and row != self._written_header:
                yield line, row


class FrameSheet(Sheet):
    """A DataFrame, with its index as leading columns unless it only counts rows."""

    def __init__(self, frame: pd.DataFrame, source: str, name: str | None = None) -> None:
        check_limit(len(frame), "rows", source)
        check_limit(frame.shape[1], "columns", source)
        self.source, self.name = source, name
        levels = [frame.index.get_level_values(level) for level in range(frame.index.nlevels)]
        levels = [level for level in levels if level.name is not None or level.dtype.kind not in "iu"]
        names = [_column_name(name) for name in frame.columns]
        level_names = [cell_text(level.name) for level in levels]
        self.header = ["" if name in names else name for name in level_names] + names
        self._columns = [level.array for level in levels] + [column.array for _, column in frame.items()]

    @cached_property
    def sample(self) -> list[list[str]]:
        columns = [map(cell_text, column[:HEAD_ROWS]) for column in self._columns]
        return [list(row) for row in zip(*columns, strict=True)]

    def sampled(self, column: int) -> list[str]:
        return [cell for cell in map(cell_text, self._columns[column][:HEAD_ROWS]) if cell]

    def rows(self) -> Iterator[list[str]]:
        columns = [self._labels(column).cells() for column in range(len(self.header))]
        return (list(row) for row in zip(*columns, strict=True) if any(row))

    def load(self, text: Sequence[int], numbers: Sequence[int] = (), *, open_end: bool = False) -> Columns:
        return Columns({c: self._labels(c) for c in text}, {c: self._numbers(c) for c in numbers})

    def _labels(self, column: int) -> Labels:
        values = self._columns[column]
        if isinstance(values, pd.Categorical):
            codes, names = values.codes, values.categories
        else:
            try:
                codes, names = values.factorize(use_na_sentinel=False)
            except (TypeError, NotImplementedError):  # Cells that hold lists of genes cannot be hashed.
                return Labels.of(map(cell_text, values))
        distinct = [cell_text(name) for name in np.asarray(names)]
        merged = Labels.of([*distinct, ""] if (codes < 0).any() else distinct)
        return Labels(merged.codes[codes], merged.names)

    def _numbers(self, column: int) -> np.ndarray:
        values = self._columns[column]
        if values.dtype.kind in "fiu":
            return values.to_numpy(dtype=float, na_value=np.nan)
        return self._as_numbers(self._labels(column), column)


def _column_name(name: object) -> str:
    return " ".join(map(cell_text, name)).strip() if isinstance(name, tuple) else cell_text(name)


def _trimmed(row: list[str]) -> list[str]:
    end = len(row)
    while end and not row[end - 1]:
        end -= 1
    return row[:end]


def _header_position(head: list[list[str]], score: HeaderScore) -> int:
    """The first row with the most expected names; failing that, the first as full as the data."""
    scores = []
    for row in head:
        scores.append(score(row))
        if scores[-1] > 3:
            break
    if max(scores) > 1:
        return scores.index(max(scores))
    filled = [sum(map(bool, row)) for row in head]
    usual = median_high(filled)
    # A header lacks at most the name of the row names; a lone phrase is a title.
    titles = [count == 1 and " " in "".join(row) for count, row in zip(filled, head, strict=True)]
    full = [count >= usual - 1 and not title for count, title in zip(filled, titles, strict=True)]
    named = [fits and points > 0 for fits, points in zip(full, scores, strict=True)]
    return next((rows.index(True) for rows in (named[:8], full) if any(rows)), 0)


def _completed(written: list[str], sample: list[list[str]], score: HeaderScore) -> list[str]:
    """The header without the empty columns at its end, and with a place for unnamed ones that have data."""
    header = _trimmed(written)
    counted = [row[0] for row in sample[:3]] == ["1", "2", "3"]
    if (header == written or counted) and _lacks_row_name_field(header, sample, score):
        return ["", *header]
    return written[: max(len(_trimmed(row)) for row in [header, *sample])]


def _lacks_row_name_field(header: list[str], sample: list[list[str]], score: HeaderScore) -> bool:
    """R's write.table names every column but the first."""
    widths = [len(_trimmed(row)) for row in sample]
    if not widths or not median_high(widths) == max(widths) == len(header) + 1:
        return False
    if len(header) == 2 and not any(map(is_number, sample[0][1:])) and sample[0][0] != "1":
        return False  # A cluster, then genes that run on.
    return score(header) > 0 or (len(sample) > 2 and min(widths) == max(widths)) or sample[0][0] == "1"
