"""Matrices in HDF5 files and zarr stores. Each read opens the file anew, so that any process can make it."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from scipy import sparse

from schilda.errors import InputError, SchildaError
from schilda.io.cells.chunks import check_whole, is_array, is_zarr
from schilda.io.limits import MOST
from schilda.stats.stored import STRETCH_ENTRIES, StoredMatrix, canonical, sparse_dtype

MOST_DENSE_VALUES = 2**26
# More zeros in a row than repeated entries would explain.
BLANK_INDICES = 500


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turns whatever a damaged file raises into one message."""
    try:
        yield
    except SchildaError:
        raise
    except MemoryError as error:
        raise InputError(f"{path} does not fit in memory. Use fewer cells or a larger machine.") from error
    except Exception as error:  # h5py, zarr and anndata raise nearly every kind.
        raise InputError(
            f"Could not read the cells in {path} ({error}). It may be cut short, locked or of another format. "
            "Copy it again, or save it again."
        ) from error


@contextmanager
def open_store(path: Path, locking: bool | None = None) -> Iterator[Any]:
    """The root group of an HDF5 file or a zarr folder, to read."""
    with reading(path):
        if path.is_dir():
            import zarr

            yield zarr.open_group(str(path), mode="r")
        else:
            with _hdf5_file(path, locking) as file:
                yield file


def _hdf5_file(path: Path, locking: bool | None) -> h5py.File:
    try:
        return h5py.File(path, "r", locking=locking)
    except OSError as error:
        if "signature not found" in str(error):
            raise ValueError("it is no HDF5 file" if path.stat().st_size else "it is empty") from error
        raise


@contextmanager
def quietly() -> Iterator[None]:
    """Old formats and repeated names draw warnings, and neither matters here."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


def attribute(element: Any, name: str) -> Any:
    """R's libraries write text of a fixed length, which h5py gives as bytes."""
    value = element.attrs.get(name)
    value = value.item() if isinstance(value, np.ndarray) and value.size == 1 else value
    return value.decode() if isinstance(value, bytes) else value


def check_shape(cells: int, features: int) -> None:
    if not (0 <= cells <= MOST["cells"] and 0 <= features <= MOST["features"]):
        raise ValueError(
            f"it claims {cells:,} cells and {features:,} features; "
            f"the limits are {MOST['cells']:,} and {MOST['features']:,}"
        )


class _OnDisk(StoredMatrix):
    def __init__(self, path: Path, element: Any, shape: Any) -> None:
        self.path, self.key, self._process = path.resolve(), element.name, os.getpid()
        cells, features = map(int, shape)
        check_shape(cells, features)
        self.shape = (cells, features)

    @contextmanager
    def _opened(self) -> Iterator[Any]:
        # The caller's backed object may hold a lock that would keep workers out.
        with open_store(self.path, None if os.getpid() == self._process else False) as root:
            yield root[self.key.lstrip("/")]

    def _check_numbers(self, array: Any) -> None:
        if array.dtype.kind not in "biuf":
            raise ValueError(f"{self.key.lstrip('/')} holds values that are not real numbers")


class SparseOnDisk(_OnDisk):
    """A group of `data`, `indices` and `indptr`."""

    def __init__(self, path: Path, group: Any, shape: Any, by_gene: bool) -> None:
        super().__init__(path, group, shape)
        self.by_gene = by_gene
        values, indices, starts = group["data"], group["indices"], group["indptr"]
        self._check_numbers(values)
        if starts.shape != (self.length + 1,) or values.shape != indices.shape:
            raise ValueError(f"the arrays of {self.key.lstrip('/')} do not fit its shape {self.shape}")
        self._starts = starts[:].astype(np.int64)
        entries = np.diff(self._starts)
        if self._starts[0] or self._starts[-1] > values.shape[0] or entries.min(initial=0) < 0:
            raise ValueError(f"the index of {self.key.lstrip('/')} does not fit its values")
        for array in (values, indices, starts) if values.shape[0] else ():
            check_whole(array)

    def starts(self) -> np.ndarray:
        return self._starts

    def lines(self, first: int, last: int) -> sparse.csr_array:
        (lines,) = self.stretches([(first, last)])
        return lines

    def stretches(self, spans: list[tuple[int, int]]) -> Iterator[sparse.csr_array]:
        with self._opened() as group:
            arrays = group["data"], group["indices"]
            for first, last in spans:
                yield self._read(*arrays, first, last)

    def _read(self, all_values: Any, all_indices: Any, first: int, last: int) -> sparse.csr_array:
        starts = self._starts[first : last + 1]
        entries = slice(int(starts[0]), int(starts[-1]))
        values, indices = all_values[entries], all_indices[entries]
        # The kernels trust the indices.
        if len(indices) and not 0 <= indices.min() <= indices.max() < self.width:
            raise ValueError(f"an index of {self.key.lstrip('/')} lies outside its shape")
        if _has_blank_run(indices, last - first):
            raise ValueError(f"part of the indices of {self.key.lstrip('/')} is blank")
        index_type = np.int32 if len(values) < 2**31 else np.int64
        values = values.astype(sparse_dtype(values.dtype), copy=False)
        arrays = values, indices.astype(index_type, copy=False), (starts - starts[0]).astype(index_type)
        lines = sparse.csr_array(arrays, shape=(last - first, self.width))
        lines.sum_duplicates()
        return lines


def _has_blank_run(indices: np.ndarray, lines: int) -> bool:
    """A download may reserve the whole file's room before it fills it, and HDF5 has no checksums by default."""
    if len(indices) - np.count_nonzero(indices) <= lines + BLANK_INDICES:
        return False
    zeros = np.flatnonzero(indices == 0)
    return bool(np.any(zeros[BLANK_INDICES:] - zeros[:-BLANK_INDICES] == BLANK_INDICES))


class DenseOnDisk(_OnDisk):
    def __init__(self, path: Path, array: Any, by_gene: bool = False) -> None:
        super().__init__(path, array, array.shape[::-1] if by_gene else array.shape)
        self.by_gene = by_gene
        self._check_numbers(array)
        if not is_zarr(array):
            check_whole(array)
        self._chunk_rows = array.chunks[0] if array.chunks else 1

    def edges(self) -> list[int]:
        """Whole chunks where memory allows, since a chunk is decompressed for each stretch that it meets."""
        width = max(self.width, 1)
        rows = self._chunk_rows * max(STRETCH_ENTRIES // width // self._chunk_rows, 1)
        return [*range(0, self.length, min(rows, MOST_DENSE_VALUES // width)), self.length]

    def lines(self, first: int, last: int) -> sparse.csr_array:
        with self._opened() as array:
            return canonical(array[first:last])

    def take(self, positions: np.ndarray) -> sparse.csr_array:
        if self._chunk_rows == 1 or not len(positions):
            return super().take(positions)
        wanted, order = np.unique(positions, return_inverse=True)
        with self._opened() as array:
            return canonical(getattr(array, "oindex", array)[wanted])[order]


def matrix_at(path: Path, element: Any) -> StoredMatrix:
    """A matrix as anndata writes it."""
    if is_array(element):
        return DenseOnDisk(path, element)
    layout = attribute(element, "encoding-type") or attribute(element, "h5sparse_format")
    if layout not in ("csr_matrix", "csc_matrix", "csr", "csc"):
        raise ValueError(f"{element.name.lstrip('/')} is encoded as {layout!r}, which is no matrix")
    shape = element.attrs["shape" if "shape" in element.attrs else "h5sparse_shape"]
    return SparseOnDisk(path, element, shape, by_gene=layout.startswith("csc"))
