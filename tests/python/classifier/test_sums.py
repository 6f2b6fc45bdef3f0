import numpy as np
import pytest
from scipy import sparse

from schilda.classifier.sums import dense_columns, group_moments, median, pooled_means
from schilda.stats.principal_components import leading_components


@pytest.mark.parametrize("cells", [1, 7, 256, 1900])
def test_parts_give_what_the_dense_matrix_does(cells):
    random = np.random.default_rng(cells)
    dense = random.poisson(0.4, (cells, 30)).astype(np.float32)
    values = sparse.csr_array(dense)
    members, genes = random.integers(cells, size=(cells, 5)), random.permutation(30)[:9]
    rows = members[:, 0]
    np.testing.assert_array_equal(dense_columns(values, genes, rows), dense[rows][:, genes])
    np.testing.assert_allclose(pooled_means(values, members), dense[members].mean(axis=1), rtol=1e-6)
    np.testing.assert_array_equal(median(dense), np.median(dense, axis=0))
    means, variances = group_moments(values, np.ones(cells, int), 2)
    np.testing.assert_allclose(means, [np.zeros(30), dense.mean(axis=0)], rtol=1e-5)
    np.testing.assert_allclose(variances[1], dense.var(axis=0), rtol=1e-4)
    np.testing.assert_array_equal(values.toarray(), dense)


@pytest.mark.parametrize("shape", [(1, 50), (6, 50), (50, 4)])
def test_components_of_fewer_directions_than_are_asked_for(shape):
    rows = np.random.default_rng(0).normal(size=shape).astype(np.float32)
    rows -= rows.mean(axis=0)
    axes, variances = leading_components(rows, 20)
    np.testing.assert_allclose(axes * variances @ axes.T, rows.T @ rows / len(rows), atol=1e-4)
