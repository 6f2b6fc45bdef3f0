import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from schilda.stats.gene_blocks import gene_blocks

DENSE = np.random.default_rng(0).poisson(0.6, (23, 90)) * (np.arange(90) % 9 > 0)
COMPRESSED = [sparse.csr_matrix, sparse.csc_array]


def assert_holds(matrix, expected):
    arrays = [matrix.data, matrix.indices, matrix.indptr] if sparse.issparse(matrix) else [matrix]
    before = [array.copy() for array in arrays]
    for array in arrays:
        array.flags.writeable = False
    blocks, found = gene_blocks(matrix), np.zeros(expected.shape)
    for number, first in enumerate(blocks.edges[:-1]):
        starts, cells, values = blocks.block(number)
        assert (starts.dtype, cells.dtype, values.dtype) == (np.int64, np.int32, np.float64)
        found[cells, first + np.repeat(np.arange(len(starts) - 1), np.diff(starts))] = values
    assert (blocks.edges[0], blocks.edges[-1]) == (0, expected.shape[1])
    assert_array_equal(found, expected)
    assert_array_equal(blocks.depths(), np.cumsum(expected, axis=1)[:, -1])
    for array, copy in zip(arrays, before, strict=True):
        assert_array_equal(array, copy)


@pytest.mark.parametrize("layout", [*COMPRESSED, np.ascontiguousarray, np.asfortranarray])
@pytest.mark.parametrize("dtype", [np.float32, np.uint8, np.longdouble])
def test_every_layout_and_type(layout, dtype):
    assert_holds(layout(DENSE.astype(dtype)), DENSE)


@pytest.mark.parametrize("dtype", [np.float16, ">f4", bool])
def test_types_that_only_dense_matrices_have(dtype):
    assert_holds(DENSE.astype(dtype), DENSE.astype(dtype).astype(float))


@pytest.mark.parametrize("layout", [*COMPRESSED, np.array])
def test_fractional_totals_round_alike(layout):
    assert_holds(layout(DENSE / 7), DENSE / 7)


@pytest.mark.parametrize("layout", COMPRESSED)
def test_long_indices_and_stored_zeros(layout):
    matrix = layout(DENSE.astype(np.float32))
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int64), matrix.indptr.astype(np.int64)
    matrix.data[::3] = 0
    assert_holds(matrix, matrix.toarray())


@pytest.mark.parametrize("layout", COMPRESSED)
def test_unsorted_indices(layout):
    flipped = layout(DENSE[::-1, ::-1].astype(np.float32))
    indices, indptr = flipped.indices.max() - flipped.indices, flipped.indptr
    order = np.concatenate(np.split(np.arange(flipped.nnz), indptr[1:-1])[::-1])
    matrix = layout((flipped.data[order], indices[order], indptr[-1] - indptr[::-1]), shape=DENSE.shape)
    assert not matrix.has_sorted_indices
    assert_holds(matrix, matrix.toarray())


@pytest.mark.parametrize("layout", COMPRESSED)
def test_repeated_entries_add_up(layout):
    once = layout(DENSE.astype(np.float32))
    twice = layout((once.data.repeat(2), once.indices.repeat(2), once.indptr * 2), shape=DENSE.shape)
    assert_holds(twice, DENSE * 2)
