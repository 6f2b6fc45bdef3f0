"""Chunks that are absent from an array on disk.

HDF5 and zarr both read an absent chunk as zeros. HDF5's writers leave none out. zarr leaves out any that is all
zeros, so there only names and the arrays of a sparse matrix, which have no such chunk, can be checked.
"""

import math
from pathlib import Path
from typing import Any

import h5py

from schilda.io.limits import MOST

# Each chunk is a file, or part of one, and no file system copes with more.
MOST_CHUNKS = 10_000_000


def is_array(element: Any) -> bool:
    return hasattr(element, "dtype")


def is_zarr(array: Any) -> bool:
    return not isinstance(array, h5py.Dataset)


def check_written(element: Any) -> None:
    """Without this, a small file could claim any size."""
    if not is_array(element):
        for name in element:
            check_written(element[name])
    elif math.prod(element.shape or ()) > (MOST["cells"] if is_zarr(element) else 0):
        check_whole(element)


def check_whole(array: Any) -> None:
    if is_zarr(array):
        # zarr's count lists every chunk that the shape claims, so an absurd claim is refused first.
        whole = array.size <= 1 or (
            array.nchunks <= MOST_CHUNKS and array.nchunks_initialized == array.nchunks
        )
    elif array.is_virtual:
        whole = all(_source_exists(array, source.file_name) for source in array.virtual_sources())
    elif array.chunks:
        grid = (-(-size // chunk) for size, chunk in zip(array.shape, array.chunks, strict=True))
        whole = array.id.get_num_chunks() >= math.prod(grid)
    else:
        # None, as scanpy leaves in `uns`, is a dataset with no size.
        whole = (array.size or 0) <= 1 or array.id.get_storage_size() > 0
    if not whole:
        raise ValueError(
            f"{array.name.lstrip('/')} claims the shape {array.shape}, but parts of it are missing"
        )


def _source_exists(array: h5py.Dataset, name: str) -> bool:
    """A name with % is a pattern for many files."""
    folder = Path(array.file.filename).parent
    return "%" in name or any(path.exists() for path in (folder / name, Path(name), folder / Path(name).name))
