import pytest
from scipy import sparse

from schilda.errors import InputError
from schilda.io.cells.anndata_matrices import find_expression
from schilda.stats.stored import Sliceable, canonical
from tests.python.support.cell_samples import COUNTS, clustered


@pytest.mark.parametrize("layout", ["csr", "csc"])
@pytest.mark.parametrize(("part", "value"), [("indices", 240), ("indices", -3), ("indptr", 10**9)])
def test_indices_outside_the_shape_reach_no_kernel(layout, part, value):
    adata = clustered(sparse.csr_matrix(COUNTS).asformat(layout))
    assert (Sliceable(adata.X).to_memory() != adata.X).nnz == 0
    getattr(adata.X, part)[5] = value
    for read in (lambda: find_expression(adata), lambda: canonical(adata.X)):
        with pytest.raises(InputError, match="indices do not fit its shape"):
            read()
