import numpy as np
import pytest
from scipy import sparse, special, stats
from sklearn.linear_model import LogisticRegression

from schilda.classifier import discriminant
from schilda.classifier.linear import Linear
from schilda.classifier.logistic import logistic_weights
from schilda.classifier.models import Query, Training
from schilda.classifier.sums import group_moments
from schilda.stats.principal_components import leading_components


def simulated(seed, sizes, gap=1.0):
    random = np.random.default_rng(seed)
    labels = np.repeat(np.arange(len(sizes)), sizes)
    rates = np.exp(random.normal(0, gap, (len(sizes), 60)))[labels]
    counts = random.poisson(rates * random.lognormal(0, 0.5, (len(labels), 1)))
    return sparse.csr_array(np.log1p(counts).astype(np.float32)), labels


@pytest.mark.parametrize("seed", range(3))
def test_odds_with_missing_genes_are_those_of_the_marginal_gaussians(seed):
    values, labels = simulated(seed, [40, 30, 20])
    model = discriminant.Discriminant.solved(values, labels, Training(3))
    measured = np.random.default_rng(seed).random(60) < 0.6
    project, lengths = model.projection(measured)

    kept = measured[model.markers]
    cells = values.toarray()[:, model.markers[kept]] / model.spread[kept]
    centres, factors = model.centres[:, kept].astype(float), model.factors[kept].astype(float)
    middle, noise = centres.mean(axis=0), np.eye(kept.sum()) + factors @ factors.T
    gaussians = [
        stats.multivariate_normal(middle + gap, noise + discriminant.GAIN_SPREAD**2 * np.outer(gap, gap))
        for gap in centres - middle
    ]
    slow = np.array([each.logpdf(cells) for each in gaussians]).T
    slow -= stats.multivariate_normal(middle, noise).logpdf(cells)[:, None]
    products = project(values)
    # A gain below zero is not allowed, and there the two differ.
    ahead = products > 0
    np.testing.assert_allclose(discriminant.log_likelihoods(products, lengths)[ahead], slow[ahead], atol=1e-3)


def test_balance_gives_a_rare_type_its_doubtful_cells():
    values, labels = simulated(0, [600, 200], gap=0.2)
    known = np.where(np.arange(800) < 630, labels, -1)

    def recall(balance):
        model = Linear.fit(values, known, Training(2, balance=balance))
        return (
            model.scorer(Query(values, np.ones(60, bool), np.zeros(60, bool)))(values[630:])
            .probabilities.argmax(axis=1)
            .mean()
        )

    assert recall(True) > recall(False) + 0.2


def test_a_type_with_no_cell_is_never_given():
    values, labels = simulated(0, [30, 0, 30])
    model = Linear.fit(values, labels, Training(3))
    probabilities = model.scorer(Query(values, np.ones(60, bool), np.zeros(60, bool)))(values).probabilities
    assert not probabilities[:, 1].any()
    np.testing.assert_array_equal(probabilities.argmax(axis=1), labels)


def test_logistic_regression_matches_scikit_learn():
    values, labels = simulated(0, [40, 30, 20], gap=0.3)
    cells = values.toarray()
    found = logistic_weights(cells, labels, np.ones(90), 3)
    scaled = (cells - cells.mean(axis=0)) / np.sqrt(cells.var(axis=0) + cells.var(axis=0).mean())
    rows = np.column_stack([scaled, np.ones(90)])
    expected = LogisticRegression(fit_intercept=False, tol=1e-6).fit(rows, labels).predict_proba(rows)
    np.testing.assert_allclose(special.softmax(cells @ found[:-1] + found[-1], axis=1), expected, atol=0.01)


def test_moments_and_components_match_numpy():
    values, labels = simulated(0, [40, 30, 20])
    dense = values.toarray()
    means, variances = group_moments(values, labels, 3)
    np.testing.assert_allclose(means[1], dense[labels == 1].mean(axis=0), atol=1e-5)
    np.testing.assert_allclose(variances[1], dense[labels == 1].var(axis=0), atol=1e-5)
    centred = dense - dense.mean(axis=0)
    exact = np.linalg.svd(centred, compute_uv=False)[:3] ** 2 / len(dense)
    np.testing.assert_allclose(leading_components(centred, 3)[1], exact, rtol=1e-3)
