import numpy as np
import pandas as pd
import pytest
from scipy import stats

from schilda.evaluation.figures import compare, intervals, sign_flip_test
from schilda.evaluation.scores import MEASURES


def test_the_interval_is_scipys_and_ignores_order():
    values = np.random.default_rng(0).random(60)
    expected = stats.bootstrap((values,), np.mean, method="percentile", random_state=1).confidence_interval
    first, backwards, doubled = intervals(np.array([values, values[::-1], 2 * values]), 0).tolist()
    assert first == pytest.approx(list(expected), abs=0.004)
    assert doubled == pytest.approx(2 * np.array(first))
    assert backwards == first != intervals(values[None], 1)[0].tolist()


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
