"""A stored matrix turned from cells to genes, or back, in one pass through a temporary folder."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy import uint64
from scipy import sparse

from schilda.errors import InputError
from schilda.files import scratch_folder
from schilda.stats.compiled import kernel
from schilda.stats.gene_blocks import sum_rows
from schilda.stats.stored import StoredMatrix, map_lines


class _Part(NamedTuple):
    """One stretch of the source, transposed. Its file holds starts (int64), then indices, then values."""

    path: Path
    first: int
    entries: int
    index_type: np.dtype
    value_type: np.dtype


class Spill(StoredMatrix):
    """The source's values, with the other axis as lines. `totals` are the sums of the source's lines."""

    def __init__(self, source: StoredMatrix, folder: Path, client: Any) -> None:
        self.shape, self.by_gene = source.shape, not source.by_gene
        self._parts: list[_Part] = []
        self._starts = np.zeros(self.length + 1, np.int64)
        self._dtype = np.dtype(bool)
        self.totals = np.zeros(self.width)
        task = f"Sorting values by {'gene' if self.by_gene else 'cell'}"
        for part, starts, totals, dtype in map_lines(partial(_write_part, folder), source, task, client):
            self._parts.append(part)
            self._starts += starts
            self._dtype = np.result_type(self._dtype, dtype)
            self.totals[part.first : part.first + len(totals)] = totals

    def starts(self) -> np.ndarray:
        return self._starts

    def lines(self, first: int, last: int) -> sparse.csr_array:
        starts = self._starts[first : last + 1] - self._starts[first]
        indices, values = np.empty(starts[-1], np.int32), np.empty(starts[-1], self._dtype)
        places = starts.astype(uint64)
        with _folder_errors(self._parts[0].path.parent):
            for part in self._parts:
                _append(*self._piece(part, first, last), part.first, places, indices, values)
        narrow = starts.astype(np.int32) if starts[-1] < 2**31 else starts
        return sparse.csr_array((values, indices, narrow), shape=(last - first, self.width))

    def _piece(self, part: _Part, first: int, last: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        indices_at = 8 * (self.length + 1)
        values_at = indices_at + part.entries * part.index_type.itemsize
        with part.path.open("rb") as file:

            def read(offset: int, dtype: np.dtype, start: int, stop: int) -> np.ndarray:
                file.seek(offset + start * dtype.itemsize)
                return np.frombuffer(file.read((stop - start) * dtype.itemsize), dtype, stop - start)

            starts = read(0, np.dtype(np.int64), first, last + 1)
            span = int(starts[0]), int(starts[-1])
            return starts, read(indices_at, part.index_type, *span), read(values_at, part.value_type, *span)


@contextmanager
def spilled(matrix: StoredMatrix, client: Any = None) -> Iterator[Spill]:
    """The folder is removed when the block is left, or after a kill by the next run."""
    with ExitStack() as stack:
        with _folder_errors("TMPDIR"):
            parent = tempfile.gettempdir()
        with _folder_errors(parent):
            folder = stack.enter_context(scratch_folder(parent))
        yield Spill(matrix, folder, client)


@contextmanager
def _folder_errors(folder: str | Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Could not use the temporary folder {folder}: {error.strerror or error}. Set TMPDIR to a folder "
            "with room for a copy of the matrix, and which any Dask workers share."
        ) from error


def _write_part(
    folder: Path, lines: sparse.csr_array, span: slice
) -> tuple[_Part, np.ndarray, np.ndarray, np.dtype]:
    totals = np.empty(lines.shape[0])
    sum_rows(0, len(totals), lines.indptr.astype(np.int64), lines.data, totals)
    turned = sparse.csr_array((_narrowed(lines.data), lines.indices, lines.indptr), lines.shape).tocsc()
    indices = turned.indices.astype(np.uint16 if lines.shape[0] <= 2**16 else np.int32, copy=False)
    part = _Part(folder / str(span.start), span.start, turned.nnz, indices.dtype, turned.dtype)
    with _folder_errors(folder), part.path.open("wb") as file:
        for array in (turned.indptr.astype(np.int64), indices, turned.data):
            file.write(array.data)
    return part, turned.indptr, totals, lines.dtype


def _narrowed(values: np.ndarray) -> np.ndarray:
    """Counts nearly always fit in two bytes."""
    with np.errstate(invalid="ignore"):
        narrow = values.astype(np.uint16)
    return narrow if np.array_equal(narrow, values) else values


@kernel
def _append(
    starts: np.ndarray, indices: np.ndarray, values: np.ndarray, offset: int,
    places: np.ndarray, to_indices: np.ndarray, to_values: np.ndarray,
) -> None:  # fmt: skip
    for line in range(len(starts) - 1):
        place = places[line]
        for entry in range(uint64(starts[line] - starts[0]), uint64(starts[line + 1] - starts[0])):
            to_indices[place], to_values[place] = indices[entry] + offset, values[entry]
            place += uint64(1)
        places[line] = place
