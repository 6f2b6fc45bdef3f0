import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from schilda.annotation.arrays import row_quantiles


@given(arrays(float, array_shapes(min_dims=2, max_dims=2), elements=st.floats(0, 9)), st.floats(0, 1))
def test_row_quantiles_are_numpys(values, share):
    np.testing.assert_allclose(row_quantiles(values, share), np.quantile(values, share, axis=1), atol=1e-9)
