import math

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.stats import rankdata

from schilda.stats.rank_sums import GeneBlock, rank_block

GENES = {
    "distinct": lambda rng, n: rng.random(n),
    "few levels": lambda rng, n: rng.integers(0, 4, n).astype(float),
    "one level": lambda rng, n: np.ones(n),
    "descending": lambda rng, n: np.linspace(9, 0, n),
    "every magnitude": lambda rng, n: 10 ** rng.uniform(-320, 2, n),
    "last bits beside an outlier": lambda rng, n: np.append(1 + rng.integers(0, 99, n - 1) * 2e-16, 1e-300),
    "clusters within clusters": lambda rng, n: rng.integers(1, 4, (n, 4)) @ [1, 1e-5, 1e-10, 1e-15],
    "close pairs": lambda rng, n: (np.arange(n) // 2 + 1 - np.arange(n) * 1e-11) / n,
}


def assert_ranked_as(ranked, values, depths=None):
    n = len(values)
    codes = np.arange(n, dtype=np.int32)  # With a group for each cell, every rank shows.
    sums = rank_block(GeneBlock(np.array([0, n]), codes, values), codes, np.ones(n, int), depths, math.e)
    assert_array_equal(sums.excess[0], rankdata(ranked) - (n + 1) / 2)
    assert sums.ties[0] == sum(size**3 - size for size in np.unique(ranked, return_counts=True)[1])


@pytest.mark.parametrize("gene", GENES)
@pytest.mark.parametrize("cells", [2, 24, 25, 700, 70_000])
def test_every_rank_is_scipys(gene, cells):
    values = GENES[gene](np.random.default_rng(0), cells)
    assert_ranked_as(values, values)


def test_counts_tie_exactly_where_their_logarithms_do():
    counts = np.random.default_rng(0).integers(1, 30, 2000) / 10
    depths = counts * 3 * np.tile([1, 7], 1000)
    linear = counts / depths * 10_000
    logs = [math.log1p(value) for value in linear]
    assert len(set(logs)) < len(set(linear))
    assert_ranked_as(logs, counts, depths)


@pytest.mark.parametrize("gene", GENES)
@pytest.mark.parametrize("base", [math.e, 2, 10])
def test_every_value_is_unlogged(gene, base):
    values, codes = GENES[gene](np.random.default_rng(0), 700), np.arange(700, dtype=np.int32)
    sums = rank_block(GeneBlock(np.array([0, 700]), codes, values), codes, np.ones(700, int), None, base)
    np.testing.assert_allclose(sums.linear[0] + 1, base**values, rtol=1e-13)
