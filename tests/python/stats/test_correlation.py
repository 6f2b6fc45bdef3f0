import itertools

import numpy as np
import pytest
from scipy import sparse, stats

from schilda.stats import correlation


def found(levels):
    pairs = correlation.correlated_pairs(sparse.csr_array(levels), 0.8, 0.05)
    return {(first, second): r for first, second, r in zip(*pairs, strict=True)}


def slow_pairs(levels):
    genes = np.flatnonzero(((levels > 0).sum(axis=0) >= 5) & (np.ptp(levels, axis=0) > 0))
    pairs = list(itertools.combinations(genes, 2))
    r, p = stats.pearsonr(*(levels[:, list(ends)] for ends in zip(*pairs, strict=True)))
    kept = {}
    for pair, strength, adjusted in zip(pairs, r, stats.false_discovery_control(p), strict=True):
        if abs(strength) > 0.8 and adjusted < 0.05:
            both = levels[:, pair]
            rest = both[np.argsort(np.sign(strength) * (both - both.mean(axis=0)).prod(axis=1))[:-2]]
            if np.ptp(rest, axis=0).all() and np.sign(strength) * np.corrcoef(rest.T)[0, 1] > 0.5:
                kept[pair] = strength
    return kept


@pytest.mark.parametrize("cells", [10, 14, 40, 200])
@pytest.mark.parametrize("seed", range(3))
def test_tiles_give_what_scipy_gives(cells, seed, monkeypatch):
    monkeypatch.setattr(correlation, "TILE_GENES", 16)
    rng = np.random.default_rng(seed)
    programs = rng.normal(size=(cells, 5))[:, rng.integers(5, size=70)] * rng.choice([-1, 1, 1], 70)
    levels = np.maximum(programs + rng.normal(size=(cells, 70)) * rng.random(70) + rng.normal(1, 1, 70), 0)
    levels[:, 3], levels[:, 4] = 2, 0
    expected = slow_pairs(levels)
    assert expected
    assert found(levels) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(("shared", "kept"), [(1, False), (2, False), (6, True)])
def test_a_pair_must_not_rest_on_two_cells(shared, kept):
    levels = np.random.default_rng(0).random((100, 2)) / 10
    levels[:shared] = 6
    assert np.corrcoef(levels.T)[0, 1] > 0.99
    assert bool(found(levels)) == kept


def test_noise_in_few_cells_gives_no_pair():
    levels = np.random.default_rng(0).random((10, 200))
    assert (np.abs(np.triu(np.corrcoef(levels.T), 1)) > 0.8).sum() > 50
    assert not found(levels)


def test_no_testable_gene_gives_no_pair():
    assert not found(np.eye(10))
