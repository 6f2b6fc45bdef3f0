"""Matrices whose values stay where they are, in a file or in R, and are read a stretch at a time."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise, starmap
from typing import Any, TypeVar

import numpy as np
from scipy import sparse

from schilda.errors import InputError
from schilda.stats.workers import run_steps

Outcome = TypeVar("Outcome")

STRETCH_ENTRIES = 2**23
# Lines further apart than this are read apart.
WIDEST_GAP = 64


class StoredMatrix(ABC):
    """Cells by genes. Its lines, which can be read cheaply, are cells, or genes if `by_gene`.

    `matrix[cells]` and `matrix[:, genes]` read a few into a sparse array, at the cost of up to one pass.
    """

    ndim = 2
    shape: tuple[int, int]
    by_gene = False
    portable = True  # whether other threads and processes can read it

    @abstractmethod
    def lines(self, first: int, last: int) -> sparse.csr_array:
        """One row for each line, with checked indices that ascend and never repeat."""

    def starts(self) -> np.ndarray:
        """At most how many entries come before each line, and before the end."""
        return np.arange(self.length + 1, dtype=np.int64) * self.width

    @property
    def length(self) -> int:
        return self.shape[self.by_gene]

    @property
    def width(self) -> int:
        return self.shape[not self.by_gene]

    def edges(self) -> list[int]:
        """Cuts the lines into stretches that are small in memory."""
        firsts = np.unique(self.starts()[:-1] // STRETCH_ENTRIES, return_index=True)[1]
        return [*firsts.tolist(), self.length]

    def take(self, positions: np.ndarray) -> sparse.csr_array:
        """Any lines, in any order."""
        wanted, order = np.unique(positions, return_inverse=True)
        if not len(wanted):
            return sparse.csr_array((0, self.width))
        apart = (np.diff(wanted) > WIDEST_GAP) | (np.diff(np.searchsorted(self.edges(), wanted, "right")) > 0)
        runs = np.split(wanted, np.flatnonzero(apart) + 1)
        read = self.stretches([(int(run[0]), int(run[-1]) + 1) for run in runs])
        chosen = (
            lines if len(run) == lines.shape[0] else lines[run - run[0]]
            for run, lines in zip(runs, read, strict=True)
        )
        return _stacked(list(chosen))[order]

    def stretches(self, spans: list[tuple[int, int]]) -> Iterator[sparse.csr_array]:
        """`lines` for each span. A file need be opened only once for them all."""
        return starmap(self.lines, spans)

    def subset(self, cells: Any = slice(None), genes: Any = slice(None)) -> "StoredMatrix":
        """Some of the cells and genes, still unread."""
        return _Subset(self, cells, genes)

    def to_memory(self) -> Any:
        stretches = list(map_lines(_unchanged, self, "Reading the matrix"))
        lines = _stacked(stretches) if stretches else sparse.csr_array((0, self.width))
        return lines.T if self.by_gene else lines

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, tuple) or self.by_gene:
            return self.subset(*(index if isinstance(index, tuple) else (index,))).to_memory()
        return self.take(np.atleast_1d(np.arange(self.length)[index]))


def map_lines(
    work: Callable[[sparse.csr_array, slice], Outcome],
    matrix: StoredMatrix,
    task: str,
    client: Any = None,
    edges: list[int] | None = None,
) -> Iterator[Outcome]:
    """`work(lines, their positions)` for each stretch, in order."""
    spans = [slice(*span) for span in pairwise(edges or matrix.edges())]
    if matrix.portable:
        return run_steps(partial(_read_and_work, work, matrix), spans, len(spans), task, client)
    stretches = ((matrix.lines(span.start, span.stop), span) for span in spans)
    return run_steps(partial(_work, work), stretches, len(spans), task, client)


def _read_and_work(work: Callable[..., Outcome], matrix: StoredMatrix, span: slice) -> Outcome:
    return work(matrix.lines(span.start, span.stop), span)


def _work(work: Callable[..., Outcome], stretch: tuple[sparse.csr_array, slice]) -> Outcome:
    return work(*stretch)


def _unchanged(lines: sparse.csr_array, span: slice) -> sparse.csr_array:
    return lines


def _stacked(stretches: list[sparse.csr_array]) -> sparse.csr_array:
    return stretches[0] if len(stretches) == 1 else sparse.vstack(stretches, format="csr")


def evenly_spaced(count: int, length: int) -> np.ndarray:
    """`count` positions from the first to the last, or all where there are fewer."""
    count = min(count, length)
    return np.arange(count) * (length - 1) // max(count - 1, 1)


def canonical(lines: Any) -> sparse.csr_array:
    """Sparse or dense lines as `StoredMatrix.lines` gives them. The argument is not changed."""
    if not sparse.issparse(lines):
        lines = np.asarray(lines)
        # Several times as fast as SciPy, which goes by way of two coordinates.
        places, width = np.flatnonzero(lines != 0), lines.shape[1]
        starts = np.searchsorted(places, np.arange(len(lines) + 1) * width).astype(np.int32)
        values = lines.ravel()[places].astype(sparse_dtype(lines.dtype), copy=False)
        return sparse.csr_array((values, (places % width).astype(np.int32), starts), lines.shape)
    check_indices(lines, "The matrix")
    lines = sparse.csr_array(lines)
    if not lines.has_canonical_format:
        lines = lines.copy()
        lines.sum_duplicates()
    return lines


def check_indices(matrix: Any, name: str) -> None:
    """SciPy builds a sparse matrix from any arrays. Its kernels and ours then write where the indices point."""
    if not sparse.issparse(matrix) or matrix.format not in ("csr", "csc"):
        return
    starts, indices = matrix.indptr, matrix.indices
    length, width = matrix.shape if matrix.format == "csr" else matrix.shape[::-1]
    fits = len(starts) == length + 1 and starts[0] == 0 and starts[-1] <= min(len(indices), len(matrix.data))
    fits = fits and starts.dtype.kind in "iu" and indices.dtype.kind in "iu"
    # Read as unsigned, a negative index is too large, which saves a pass.
    used = indices[: starts[-1]].view(indices.dtype.str.replace("i", "u")) if fits else indices[:0]
    if not fits or np.any(starts[1:] < starts[:-1]) or (len(used) and used.max() >= width):
        raise InputError(
            f"{name} is a sparse matrix whose indices do not fit its shape {matrix.shape}, so its values cannot "
            "be placed. Make it again, or read it from an undamaged file."
        )


def sparse_dtype(dtype: np.dtype) -> np.dtype:
    """SciPy and numba take neither half precision nor a foreign byte order."""
    return np.dtype(np.float32) if dtype.kind == "f" and dtype.itemsize == 2 else dtype.newbyteorder("=")


class Sliceable(StoredMatrix):
    """Whatever gives a sparse or dense matrix when sliced: one in memory, a Dask array, an open store."""

    portable = False

    def __init__(self, matrix: Any) -> None:
        self.matrix, self.shape = matrix, matrix.shape
        self.by_gene = getattr(getattr(matrix, "_meta", matrix), "format", None) == "csc"

    def lines(self, first: int, last: int) -> sparse.csr_array:
        if sparse.issparse(matrix := self.matrix) and matrix.format in ("csr", "csc"):
            # SciPy's slicing would test every entry against the other axis too.
            starts = matrix.indptr[first : last + 1]
            arrays = (
                matrix.data[starts[0] : starts[-1]],
                matrix.indices[starts[0] : starts[-1]],
                starts - starts[0],
            )
            return canonical(sparse.csr_array(arrays, (len(starts) - 1, self.width)))
        part = self.matrix[:, first:last] if self.by_gene else self.matrix[first:last]
        part = part.compute() if hasattr(part, "compute") else part
        return canonical(part.T if self.by_gene else part)


class _Subset(StoredMatrix):
    def __init__(self, whole: StoredMatrix, cells: Any, genes: Any) -> None:
        self.whole, self.by_gene, self.portable = whole, whole.by_gene, whole.portable
        cells, genes = (
            np.atleast_1d(np.arange(n)[i]) for n, i in zip(whole.shape, (cells, genes), strict=True)
        )
        self.shape = (len(cells), len(genes))
        self.along, self.across = (genes, cells) if whole.by_gene else (cells, genes)

    def starts(self) -> np.ndarray:
        return np.concatenate([[0], np.cumsum(np.diff(self.whole.starts())[self.along])])

    def lines(self, first: int, last: int) -> sparse.csr_array:
        return self.take(np.arange(first, last))

    def take(self, positions: np.ndarray) -> sparse.csr_array:
        along = self.along[positions]
        if len(along) and np.all(np.diff(along) == 1):
            lines = self.whole.lines(int(along[0]), int(along[-1]) + 1)
        else:
            lines = self.whole.take(along)
        is_whole = np.array_equal(self.across, np.arange(self.whole.width))
        return lines if is_whole else canonical(lines[:, self.across])
