import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
import zarr
from numpy.testing import assert_array_equal
from scipy import sparse

import schilda
from schilda.errors import InputError
from schilda.io.cells.arrays import quietly
from schilda.io.cells.groups import find_groups
from schilda.io.cells.matrix_choice import find_expression
from schilda.io.inputs import open_cells
from tests.python.support.cell_samples import COUNTS, clustered, write_store
from tests.python.support.textbook import FORMATS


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
    return find_expression(open_cells(path)).matrix.to_memory().toarray()


def with_record(counts):
    adata = clustered(counts)
    adata.obs["n_genes_by_counts"] = np.count_nonzero(counts, axis=1)
    return adata


def test_a_lost_dense_chunk_is_told_from_an_empty_one_by_the_record(stored, caplog):
    with pytest.raises(InputError, match=r"X claims.*parts of it are missing"):
        values(stored(with_record(COUNTS), "X", (60, 10), lost=(1, 1)))
    counts = COUNTS.copy()
    counts[60:120, 10:20] = 0
    assert_array_equal(values(stored(with_record(counts), "X", (60, 10))), counts)
    assert "lacks chunks" not in caplog.text


@pytest.mark.parametrize("stale", [False, True])
def test_without_a_fitting_record_a_dense_gap_is_named(stored, stale, caplog):
    adata = with_record(COUNTS)[:, 2:].copy() if stale else clustered()
    values(stored(adata, "X", (60, 10), lost=(1, 1)))
    assert "lacks chunks for 60 cells" in caplog.text


def test_a_gap_in_a_column_is_named_when_the_column_is_used(stored, caplog):
    cells = open_cells(stored(clustered(), "obs/Cluster/codes", (50,), lost=(4,)))
    assert "lacks chunks" not in caplog.text
    find_groups(cells.obs, "Cluster")
    assert "obs/Cluster/codes" in caplog.text and "for 40 cells" in caplog.text


def test_sorted_cells_and_constant_columns_raise_no_doubt(stored, caplog):
    adata = clustered()
    adata.obs["Cluster"] = pd.Categorical(["a"] * 130 + ["b"] * 110)
    adata.obs["sample"] = pd.Categorical(["only"] * 240)
    cells = open_cells(stored(adata, "obs/Cluster/codes", (50,)))
    assert find_groups(cells.obs, "Cluster")[0].tolist() == [0] * 130 + [1] * 110
    assert find_groups(cells.obs, "sample")[1] == ["only"]
    assert "lacks chunks" not in caplog.text


@pytest.mark.parametrize(("part", "chunk"), [("data", 1), ("indices", 1), ("indptr", 0)])
def test_a_lost_sparse_chunk_is_refused(stored, part, chunk):
    with pytest.raises(InputError, match=f"X/{part} claims"):
        values(stored(clustered(sparse.csr_matrix(COUNTS)), f"X/{part}", (100,), lost=(chunk,)))


def test_sparse_chunks_of_zeros_are_sound(stored):
    matrix = sparse.csr_matrix(COUNTS)
    matrix.data[450:1050] = 0
    assert_array_equal(values(stored(clustered(matrix), "X/data", (500,))), matrix.toarray())
    counts = COUNTS.copy()
    counts[-1] = np.eye(len(counts[0]))[0]
    matrix = sparse.csr_matrix(counts)
    assert_array_equal(values(stored(clustered(matrix), "X/indices", (matrix.nnz - 1,))), counts)


def test_a_stored_result_that_lost_its_labels_is_refused(stored):
    cells = anndata.read_h5ad(FORMATS / "annotated-1.h5ad")
    with pytest.raises(InputError, match="table/cell_type are missing"):
        schilda.results(stored(cells, "uns/hilda/table/cell_type/codes", (3,), lost=(0,)))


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
