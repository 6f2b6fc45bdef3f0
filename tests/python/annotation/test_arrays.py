import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import sparse

from schilda.annotation.arrays import dense_product, row_quantiles


@given(arrays(float, array_shapes(min_dims=2, max_dims=2), elements=st.floats(0, 9)), st.floats(0, 1))
def test_row_quantiles_are_numpys(values, share):
    np.testing.assert_allclose(row_quantiles(values, share), np.quantile(values, share, axis=1), atol=1e-9)


@given(arrays(float, (4, 6), elements=st.integers(-1, 2)), arrays(float, (6, 5), elements=st.integers(-1, 2)))
def test_the_product_is_numpys(left, right):
    np.testing.assert_array_equal(
        dense_product(sparse.csr_array(left), sparse.csr_array(right)), left @ right
    )
