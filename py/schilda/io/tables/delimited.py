"""Tables in text files, with any usual separator.

Arrow and the csv module split the lines. `pandas.read_csv(sep=None)` takes a letter for the separator of a plain
gene list, refuses titles and rows of unequal length, and is ten times as slow.
"""

import csv
import io
import re
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import chain, islice

import numpy as np
import pyarrow as pa
import pyarrow.csv

from schilda.io.file_contents import damaged, not_text, occurrences, warn_of_open_end
from schilda.io.tables.sheets import HEAD_ROWS, Columns, GridSheet, HeaderScore, NumberedRow
from schilda.io.tables.table_values import MISSING, Labels

# Commas also mark decimals and join genes, so the rarer separators are tried first.
_SEPARATORS = "\t;,|"
# Only a quote that opens a field runs on over line ends.
_QUOTED = re.compile(r'(?<![^\s;,|])(?:"[^"]*")+|"[^"\r\n]*"')
_TEXT = pa.dictionary(pa.int32(), pa.string())


class DelimitedSheet(GridSheet):
    def __init__(self, data: bytes, source: str, score: HeaderScore) -> None:
        self._data, self.source = data, source
        head = list(islice(filter(str.strip, self._lines()), HEAD_ROWS))
        self._separator = _separator(head, score)
        self._padded_quotes = any(f'{self._separator} "' in line for line in head)
        if occurrences('"', data) % 2:
            self._check_quotes()
        super().__init__(self._split_lines, source, None, score)
        if self.sample and not data.endswith((b"\n", b"\r")):
            self._check_last_line()

    def load(self, text: Sequence[int], numbers: Sequence[int] = (), *, open_end: bool = False) -> Columns:
        """Arrow reads a regular file many times faster; the rest are read, or refused, row by row."""
        if self.sample and not self._padded_quotes and len(self.sample[0]) >= len(self.header):
            try:
                return self._load_regular(text, numbers)
            except pa.ArrowInvalid:
                pass
        return super().load(text, numbers, open_end=open_end)

    def _load_regular(self, text: Sequence[int], numbers: Sequence[int]) -> Columns:
        width = len(self.sample[0])
        if any(self.sample[0][len(self.header) :]):
            raise pa.ArrowInvalid("rows run on past the header")
        types = {str(column): _TEXT for column in text} | {str(column): pa.float64() for column in numbers}
        commas = any("," in row[column] for row in self.sample for column in numbers if column < len(row))
        table = pyarrow.csv.read_csv(
            pa.BufferReader(self._data),
            pyarrow.csv.ReadOptions(
                skip_rows=self._header_line, column_names=list(map(str, range(width))), block_size=1 << 23
            ),
            pyarrow.csv.ParseOptions(delimiter=self._separator),
            pyarrow.csv.ConvertOptions(
                column_types=types,
                include_columns=list(types),
                null_values=list(MISSING),
                decimal_point="," if commas else ".",
            ),
        )
        labels = {column: _labels(table[str(column)]) for column in text}
        if all(self.header[column] in labels[column].names for column in text) and not numbers:
            raise pa.ArrowInvalid("the header is repeated")
        return Columns(labels, {column: table[str(column)].to_numpy() for column in numbers})

    def _lines(self) -> Iterator[str]:
        try:
            yield from io.TextIOWrapper(io.BytesIO(self._data), encoding="utf-8-sig", newline="")
        except UnicodeDecodeError as error:
            raise not_text(self.source) from error

    def _split_lines(self) -> Iterator[NumberedRow]:
        return ((line, [cell.strip() for cell in row]) for line, row in self._records(self._lines()))

    def _records(self, lines: Iterator[str]) -> Iterator[NumberedRow]:
        """Each with the number of its last line."""
        reader, line = csv.reader(lines, delimiter=self._separator, skipinitialspace=True), 0
        try:
            for row in reader:
                yield (line := reader.line_num), row
        except csv.Error as error:
            raise damaged(self.source, f"line {line + 1} may leave a quote open: {error}") from error

    def _check_quotes(self) -> None:
        """A quote that is never closed takes every later row into one cell, even an empty line added here."""
        *earlier, (_, last) = deque(self._records(chain(self._lines(), ["\n"])), maxlen=2)
        if last:
            line = earlier[0][0] + 1 if earlier else 1
            raise damaged(
                self.source, f"it ends inside a quoted field: line {line} has an unclosed quotation mark"
            )

    def _check_last_line(self) -> None:
        """Programs end the last line and people may not, so look for other signs of a cut."""
        start = max(self._data.rfind(b"\n"), self._data.rfind(b"\r")) + 1
        line = self._data[start:].decode(errors="replace")
        earlier = self.sample[:-1]
        if not line.strip() or len(earlier) < 2 or len({len(row) for row in [self.header, *earlier]}) > 1:
            return
        last = _fields(line, self._separator)
        if len(last) < len(self.header) or (not last[-1] and all(row[-1] for row in earlier)):
            raise damaged(self.source, "it ends in the middle of a row")
        if len(last) > 2 and not line.endswith('"'):
            warn_of_open_end(self.source)


def _fields(line: str, separator: str) -> list[str]:
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
    except csv.Error:
        return [line]


def _separator(head: list[str], score: HeaderScore) -> str:
    """Of those on at least half the lines, the one that reveals the most expected column names."""
    bare = [line.strip(" ") for line in re.findall(r"[^\r\n]+", _QUOTED.sub("q", "".join(head)))]
    for choices in (_SEPARATORS, " "):
        common = [mark for mark in choices if 2 * sum(mark in line for line in bare) >= max(len(bare), 1)]
        if len(common) > 1:
            return max(common, key=lambda mark: max(score(_fields(line, mark)) for line in head[:10]))
        if common:
            return common[0]
    return ","


def _labels(column: pa.ChunkedArray) -> Labels:
    merged = column.combine_chunks()
    labels = Labels(np.asarray(merged.indices), merged.dictionary.to_numpy(zero_copy_only=False).tolist())
    return labels.renamed([name.strip() for name in labels.names])
