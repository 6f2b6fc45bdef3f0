"""Chunks that are absent from an array on disk.

HDF5 and zarr both read an absent chunk as zeros. HDF5's writers leave none out. zarr may leave out any that is all
zeros and keeps no record of it, so there a lost chunk can be told only from what the array should hold.
"""

import logging
import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from schilda.io.limits import MOST
from schilda.stats.stored import StoredMatrix, evenly_spaced

logger = logging.getLogger(__name__)

# As zarr 2 and 3 name a chunk's file: 0.1, 0/1, c/0/1 or c.0.1.
_CHUNK_FILE = re.compile(r"(?:c[./])?(\d+(?:[./]\d+)*)")
NEIGHBOURS = 20
WITNESSES = 50


def is_array(element: Any) -> bool:
    return hasattr(element, "dtype")


def is_zarr(array: Any) -> bool:
    return not isinstance(array, h5py.Dataset)


def lost(array: Any) -> ValueError:
    return ValueError(f"{array.name.lstrip('/')} claims the shape {array.shape}, but parts of it are missing")


def check_written(element: Any) -> None:
    """Without this, a small file could claim any size."""
    if not is_array(element):
        for name in element:
            check_written(element[name])
    elif math.prod(element.shape or ()) > (MOST["cells"] if is_zarr(element) else 0):
        check_whole(element)


def check_whole(array: Any) -> None:
    if is_zarr(array):
        whole = array.size <= 1 or len(_chunk_files(array)) == math.prod(_grid(array))
    elif array.is_virtual:
        whole = all(_source_exists(array, source.file_name) for source in array.virtual_sources())
    elif array.chunks:
        whole = array.id.get_num_chunks() >= math.prod(_grid(array))
    else:
        # None, as scanpy leaves in `uns`, is a dataset with no size.
        whole = (array.size or 0) <= 1 or array.id.get_storage_size() > 0
    if not whole:
        raise lost(array)


def _source_exists(array: h5py.Dataset, name: str) -> bool:
    """A name with % is a pattern for many files."""
    folder = Path(array.file.filename).parent
    return "%" in name or any(path.exists() for path in (folder / name, Path(name), folder / Path(name).name))


def _chunk_shape(array: Any) -> tuple[int, ...]:
    return getattr(array, "shards", None) or array.chunks


def _grid(array: Any) -> list[int]:
    return [-(-size // chunk) for size, chunk in zip(array.shape, _chunk_shape(array), strict=True)]


def _chunk_files(array: Any) -> set[tuple[int, ...]]:
    """zarr's own count first lists every chunk that the shape claims."""
    root = array.store.root if hasattr(array.store, "root") else array.store.path  # zarr 3, zarr 2
    folder, grid = Path(root) / array.path, _grid(array)
    names = (_CHUNK_FILE.fullmatch(file.relative_to(folder).as_posix()) for file in folder.rglob("*"))
    places = (tuple(map(int, re.split("[./]", name[1]))) for name in names if name)
    return {place for place in places if len(place) == len(grid) and all(map(int.__lt__, place, grid))}


def gaps(array: Any) -> list[slice]:
    """The runs of rows that lack a chunk. An HDF5 dataset that has any is refused."""
    if not is_zarr(array):
        check_whole(array)
        return []
    bands, *across = _grid(array)
    written = np.bincount(np.array([place[0] for place in _chunk_files(array)], int), minlength=bands)
    lacking = np.concatenate([[False], written < math.prod(across), [False]])
    edges = np.minimum(np.flatnonzero(np.diff(lacking)) * _chunk_shape(array)[0], array.shape[0])
    return [slice(*run) for run in edges.reshape(-1, 2).tolist()]


def _beside(array: Any, gap: slice, count: int) -> np.ndarray:
    return np.concatenate([array[max(gap.start - count, 0) : gap.start], array[gap.stop : gap.stop + count]])


def check_sparse(group: Any, starts: np.ndarray, width: int) -> None:
    """An absent chunk of a sparse matrix is lost, unless its neighbours and the index show it to be zeros."""
    values, indices = group["data"], group["indices"]
    if gaps(group["indptr"]) and (starts[-1] < values.shape[0] or np.diff(starts).max(initial=0) > width):
        raise lost(group["indptr"])
    for gap in gaps(indices):
        # No line has the index 0 twice.
        if np.diff(starts.clip(gap.start, gap.stop)).max(initial=0) > 1:
            raise lost(indices)
    for gap in gaps(values):
        # A matrix that stores zeros does not keep them to the bounds of one chunk.
        if _beside(values, gap, _chunk_shape(values)[0]).all():
            raise lost(values)


def check_dense(array: Any, matrix: StoredMatrix, detected: np.ndarray | None, source: Path) -> None:
    """`detected` is each cell's number of genes by the store's own record. Without it, a gap stays in doubt."""
    lacking = np.zeros(matrix.length, bool)
    for gap in gaps(array):
        lacking[gap] = True
    if not lacking.any():
        return
    if detected is not None:
        surplus = _surplus(matrix, detected, lacking)
        if not surplus.any():
            return
        # The record may be from before genes were filtered. It is not if it holds for all other cells.
        if surplus.max() > 0 and not lacking.all() and not _surplus(matrix, detected, ~lacking).any():
            raise lost(array)
    logger.warning(_doubt(array, int(lacking.sum()), source))


def _surplus(matrix: StoredMatrix, detected: np.ndarray, among: np.ndarray) -> np.ndarray:
    cells = np.flatnonzero(among)[evenly_spaced(WITNESSES, int(among.sum()))]
    return detected[cells] - np.diff(matrix.take(cells).indptr)


def doubted_columns(table: Any, source: Path) -> Iterator[tuple[str, str]]:
    """Each column of a stored table that may have lost a chunk, with a warning for whoever uses it."""
    for name in table:
        column = table[name]
        if not is_array(column):
            if "categories" in column and column["categories"].shape == (1,):
                continue
            column = next((column[part] for part in ("codes", "values") if part in column), None)
        if column is not None and column.ndim == 1:
            doubted = [gap for gap in gaps(column) if not _runs_on(column, gap)]
            if doubted:
                yield name, _doubt(column, sum(gap.stop - gap.start for gap in doubted), source)


def _runs_on(column: Any, gap: slice) -> bool:
    """Sorted cells fill whole chunks with the first group, which then goes on past them."""
    beside = _beside(column, gap, NEIGHBOURS)
    return len(beside) > 0 and bool(np.all(beside == column[gap.start]))


def _doubt(array: Any, cells: int, source: Path) -> str:
    return (
        f"{array.name.lstrip('/')} in {source} lacks chunks for {cells:,} cells, which read as zeros or as the first "
        "category. zarr leaves out chunks that hold nothing else, but an unfinished copy looks the same. If the "
        "store was copied or downloaded, compare its files with the original's."
    )
