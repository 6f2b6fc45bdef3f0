import numpy as np
import pandas as pd
import pytest
from scipy import stats

from schilda.evaluation.figures import compare, intervals, sign_flip_test
from schilda.evaluation.scores import MEASURES


@pytest.mark.parametrize("count", [9, 60])
def test_the_interval_is_near_students_and_ignores_order(count):
    values = np.random.default_rng(0).permutation(np.linspace(0, 1, count))
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    first, backwards, doubled = intervals(np.array([values, values[::-1], 2 * values]), 0).tolist()
    assert np.ptp(first) == pytest.approx(np.ptp(expected), rel=0.05)
    assert doubled == pytest.approx(2 * np.array(first))
    assert backwards == first


def test_the_seed_moves_the_interval():
    values = np.random.default_rng(0).random((1, 60))
    assert intervals(values, 0).tolist() != intervals(values, 1).tolist()


@pytest.mark.parametrize(("count", "tolerance"), [(5, 1e-12), (12, 1e-12), (16, 0.02)])
def test_p_is_that_of_all_sign_flips(count, tolerance):
    differences = np.random.default_rng(count).choice([-1, -0.5, 0.5, 0.5, 1], count)
    exact = stats.permutation_test((differences,), np.mean, permutation_type="samples", n_resamples=np.inf)
    assert sign_flip_test(np.r_[differences, 0, 0], 0) == pytest.approx(exact.pvalue, abs=tolerance)


def test_equal_runs_do_not_differ():
    assert sign_flip_test(np.zeros(9), 0) == 1


def test_cohens_d_is_the_paired_t_over_root_n():
    columns = [*MEASURES, *(f"against_{measure}" for measure in MEASURES)]
    table = pd.DataFrame(np.random.default_rng(0).random((40, 6)), columns=columns)
    table["dataset"] = list("abcde" * 8)
    found = compare(table, 0).query("measure == 'agreement'").set_index("dataset")
    for name, pairs in [("all", table), ("data set means", table.groupby("dataset").mean())]:
        t = stats.ttest_rel(pairs.agreement, pairs.against_agreement).statistic
        assert found.cohens_d[name] == pytest.approx(t / np.sqrt(len(pairs)))
