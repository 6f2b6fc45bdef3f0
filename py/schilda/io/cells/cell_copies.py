"""Writes a file's cells as .h5ad with their new `obs` and results, never holding a stored matrix whole."""

import os
import shutil
from functools import partial
from pathlib import Path
from typing import Any, Literal

import anndata
import h5py
import numpy as np
from anndata.io import read_elem, write_elem
from scipy.sparse import csr_matrix

from schilda.errors import InputError
from schilda.io.cells.arrays import is_array, open_store, quietly, reading
from schilda.io.cells.cell_files import CellFile
from schilda.result.container import result_keys
from schilda.stats.stored import STRETCH_ENTRIES, StoredMatrix, map_lines

CONTAINERS = ("anndata", "raw", "dict", "csr_matrix", "csc_matrix")


def write_cells(adata: anndata.AnnData, path: Path) -> None:
    # What was read as nullable strings must be allowed back out as such.
    with anndata.settings.override(allow_write_nullable_strings=True), quietly():
        if not isinstance(adata, CellFile):
            with _hdf5(path, "w") as file:
                _write_whole(file, adata)
            return
        if adata.group is None:
            _write_counts(adata, path)
        elif adata.group or adata.source.is_dir():
            with open_store(adata.source) as root, _hdf5(path, "w") as file:
                _copy_group(root[adata.group] if adata.group else root, file)
        else:
            shutil.copyfile(adata.source, path)
        with _hdf5(path, "r+") as file:
            if adata.group is not None:
                _check_unchanged(file, adata)
            _replace(file, "obs", adata.obs)
            if "uns" not in file:
                write_elem(file, "uns", {})
            colours = [key for name in adata.obs if (key := f"{name}_colors") in adata.uns]
            for key in (*result_keys(adata.uns), *colours):
                _replace(file["uns"], key, adata.uns[key])


def in_memory(adata: anndata.AnnData) -> anndata.AnnData:
    """With every matrix, for a writer that cannot stream."""
    if not isinstance(adata, CellFile):
        return adata
    with reading(adata.source), quietly():
        if adata.group is not None:
            if adata.group:
                with open_store(adata.source) as root:
                    whole = read_elem(root[adata.group])
            else:
                whole = (anndata.read_zarr if adata.source.is_dir() else anndata.read_h5ad)(adata.source)
            whole.obs = adata.obs
            return whole
        counts = adata.slots["X"].open()
        counts = counts.to_memory() if isinstance(counts, StoredMatrix) else counts
        return anndata.AnnData(csr_matrix(counts, dtype=float), adata.obs, adata.var)


def _hdf5(path: Path, mode: Literal["w", "r+"]) -> h5py.File:
    """Without the buffers that HDF5 empties as it frees a dataset, where a full disk crashes the process."""
    access = h5py.h5p.create(h5py.h5p.FILE_ACCESS)
    access.set_sieve_buf_size(0)
    access.set_cache(0, 0, 0, 0.0)
    access.set_libver_bounds(h5py.h5f.LIBVER_EARLIEST, h5py.h5f.LIBVER_LATEST)
    opened = h5py.h5f.create if mode == "w" else partial(h5py.h5f.open, flags=h5py.h5f.ACC_RDWR)
    return h5py.File(opened(os.fsencode(path), fapl=access))


def _write_whole(file: h5py.File, adata: anndata.AnnData) -> None:
    adata.strings_to_categoricals()
    write_elem(file, "/", adata)
    if adata.raw is None:  # Older readers know no encoding of None.
        file.pop("raw", None)


def _check_unchanged(copy: h5py.File, adata: CellFile) -> None:
    """The values are copied long after `obs` was read."""
    names = read_elem(copy["obs"]).index.astype(str)
    if list(names) != list(adata.obs_names.astype(str)) or set(copy.get("uns", ())) - set(adata.uns):
        raise InputError(
            f"{adata.source} was changed during this run, so its copy would mix two versions. Run again."
        )


def _replace(group: h5py.Group, key: str, value: Any) -> None:
    if key in group:
        del group[key]
    write_elem(group, key, value)


def _write_counts(adata: CellFile, path: Path) -> None:
    matrix = adata.slots["X"].open()
    if isinstance(matrix, StoredMatrix) and matrix.by_gene:
        matrix = matrix.to_memory()
    with _hdf5(path, "w") as file:
        _write_whole(file, anndata.AnnData(obs=adata.obs[[]], var=adata.var))
        if not isinstance(matrix, StoredMatrix):
            _replace(file, "X", matrix)
            return
        first = matrix.lines(0, 1)
        _replace(file, "X", first)
        group, end = file["X"], 0
        group.attrs["shape"] = matrix.shape
        for name in ("data", "indices", "indptr"):
            del group[name]
        values, indices = (
            group.create_dataset(name, (0,), dtype, maxshape=(None,), chunks=(2**16,))
            for name, dtype in (("data", first.dtype), ("indices", np.int32))
        )
        starts = [np.zeros(1, np.int64)]
        for lines in map_lines(lambda lines, _: lines, matrix, "Writing the matrix"):
            start, end = end, end + lines.nnz
            for stored, new in ((values, lines.data), (indices, lines.indices)):
                stored.resize((end,))
                stored[start:end] = new
            starts.append(lines.indptr[1:].astype(np.int64) + start)
        group["indptr"] = np.concatenate(starts)


def _copy_group(source: Any, target: h5py.Group) -> None:
    target.attrs.update(source.attrs)
    for name in source:
        element = source[name]
        if is_array(element) and element.dtype.kind in "biuf" and element.ndim and element.size:
            copy = target.create_dataset(name, element.shape, element.dtype)
            copy.attrs.update(element.attrs)
            rows = max(STRETCH_ENTRIES * element.shape[0] // element.size, 1)
            for first in range(0, element.shape[0], rows):
                copy[first : first + rows] = element[first : first + rows]
        elif not is_array(element) and element.attrs.get("encoding-type", "dict") in CONTAINERS:
            _copy_group(element, target.create_group(name))
        elif (value := read_elem(element)) is not None:
            write_elem(target, name, value)
