import anndata
import h5py
import numpy as np
import pytest
import zarr
from numpy.testing import assert_array_equal
from scipy import sparse

from schilda.errors import InputError
from schilda.io.cells.anndata_matrices import find_expression
from schilda.io.cells.arrays import quietly
from schilda.io.inputs import open_anndata
from tests.python.support.cell_samples import COUNTS, clustered, write_store


@pytest.fixture(params=[2, 3])
def stored(request, tmp_path):
    """Writes a store in which one array has small chunks, with none that is all zeros, less the `lost` one."""

    def write(adata, key, chunks, lost=None):
        path = tmp_path / "cells.zarr"
        write_store(adata, path, request.param)
        with quietly():
            root = zarr.open_group(path, mode="r+", use_consolidated=False)
            values, attributes = root[key][:], dict(root[key].attrs)
            array = root.create_array(key, data=values, chunks=chunks, attributes=attributes, overwrite=True)
            zarr.consolidate_metadata(path)
        if lost is not None:
            file = path / key / array.metadata.encode_chunk_key(lost)
            file.rename(file.with_name(f"{file.name}.partial"))
        return path

    return write


def values(path):
    return find_expression(open_anndata(path)).matrix.to_memory().toarray()


def test_dense_chunks_that_zarr_left_out_are_zeros(stored):
    counts = COUNTS.copy()
    counts[60:120, 10:20] = 0
    assert_array_equal(values(stored(clustered(counts), "X", (60, 10))), counts)


@pytest.mark.parametrize(("part", "chunk"), [("data", 1), ("indices", 1), ("indptr", 0)])
def test_a_lost_sparse_chunk_is_refused(stored, part, chunk):
    with pytest.raises(InputError, match=f"X/{part} claims"):
        values(stored(clustered(sparse.csr_matrix(COUNTS)), f"X/{part}", (100,), lost=(chunk,)))


def test_a_virtual_matrix_needs_its_files(tmp_path):
    clustered().write_h5ad(path := tmp_path / "cells.h5ad")
    with h5py.File(tmp_path / "part.h5", "w") as part, h5py.File(path, "r+") as file:
        part["counts"] = COUNTS
        layout = h5py.VirtualLayout(COUNTS.shape, COUNTS.dtype)
        layout[:] = h5py.VirtualSource(part["counts"])
        del file["X"]
        file.create_virtual_dataset("X", layout)
    assert_array_equal(values(path), COUNTS)
    (tmp_path / "part.h5").unlink()
    with pytest.raises(InputError, match="parts of it are missing"):
        values(path)


def test_indices_that_were_never_filled_in_are_refused(tmp_path):
    clustered(sparse.csr_matrix(COUNTS)).write_h5ad(path := tmp_path / "cells.h5ad")
    with h5py.File(path, "r+") as file:
        file["X/indices"][1000:] = 0
    with pytest.raises(InputError, match="blank"):
        values(path)


def test_attributes_of_fixed_length_are_read_as_anndata_reads_them(tmp_path):
    clustered(sparse.csc_matrix(COUNTS)).write_h5ad(path := tmp_path / "cells.h5ad")
    with h5py.File(path, "r+") as file:
        file["X"].attrs["encoding-type"] = np.bytes_("csc_matrix")
        file["obs"].attrs["_index"] = np.bytes_("_index")
    assert_array_equal(values(path), anndata.read_h5ad(path).X.toarray())
