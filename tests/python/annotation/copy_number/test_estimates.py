import numpy as np
import pytest
from scipy import sparse

from schilda.annotation.copy_number.estimates import estimate_copy_number
from schilda.annotation.copy_number.log_ratios import effective_counts
from schilda.graph.knowledge import load_graph
from schilda.io.inputs import as_cells
from tests.python.support.tumour_samples import (
    CARCINOMA,
    DUCTAL,
    NORMAL,
    STELLATE,
    arms_of,
    as_mouse,
    carcinoma,
    healthy,
    with_copies,
)


def estimated(cells, species="human", **options):
    markers = as_cells(cells, groupby="cell_type").markers()
    names = list(markers.genes)
    found = estimate_copy_number(markers, species, load_graph(), np.isin(names, NORMAL), **options)
    return found, {names[row]: estimate for row, estimate in found.estimates.items()}, names


def changes(found, estimate):
    arms = zip(found.genome.arms, estimate.profile.arms, estimate.changed, strict=True)
    return {arm: ratio > 0 for arm, ratio, changed in arms if changed}


def aneuploid(estimates):
    return [name for name, each in estimates.items() if each.log_odds >= each.calibration.threshold]


def test_planted_gains_and_losses_are_found_on_their_arms():
    found, estimates, _ = estimated(carcinoma())
    assert aneuploid(estimates) == [DUCTAL]
    assert changes(found, estimates[DUCTAL]) == {arm: copies > 2 for arm, copies in CARCINOMA.items()}
    ratios = dict(zip(found.genome.arms, estimates[DUCTAL].profile.arms, strict=True))
    assert [ratios[arm] for arm in CARCINOMA] == pytest.approx(
        np.log(np.divide([*CARCINOMA.values()], 2)), abs=0.25
    )


def test_mouse_chromosomes_are_found():
    copies = {"4": 1, "6": 3, "11": 1, "15": 3}
    found, estimates, _ = estimated(with_copies(as_mouse(healthy()), DUCTAL, copies, "mouse"), "mouse")
    assert aneuploid(estimates) == [DUCTAL]
    assert changes(found, estimates[DUCTAL]) == {name: count > 2 for name, count in copies.items()}


@pytest.mark.parametrize("seed", range(3))
def test_any_large_arms_are_found(seed):
    rng, large = (
        np.random.default_rng(seed),
        ["1p", "1q", "2q", "3p", "3q", "5q", "7q", "11q", "12q", "14q", "15q"],
    )
    copies = dict(zip(rng.permutation(large).tolist(), [1, 1, 4, 4], strict=False))
    found, estimates, _ = estimated(with_copies(healthy(), DUCTAL, copies, seed=seed))
    assert changes(found, estimates[DUCTAL]) == {arm: count > 2 for arm, count in copies.items()}


@pytest.mark.parametrize("depth", [1, 0.1, 0.018])
def test_healthy_cells_are_flat_down_to_100_counts(depth):
    cells = healthy()
    cells.X.data = np.random.default_rng(0).binomial(cells.X.data.astype(int), depth).astype(cells.X.dtype)
    _, estimates, _ = estimated(cells)
    assert len(estimates) >= 4
    assert aneuploid(estimates) == []


def test_families_of_neighbouring_genes_and_sex_chromosomes_are_no_gains():
    cells = healthy()
    raised = cells.var_names.str.match(r"HLA-|KRT\d|HIST|H[1-4][ABC-]|S100|MT1|IFIT|ZNF1")
    raised |= np.isin(arms_of(cells.var_names), ["Xp", "Xq", "Yp", "Yq"])
    cells.X = sparse.csr_matrix(cells.X.toarray() * (1 + 9 * np.outer(cells.obs.cell_type == DUCTAL, raised)))
    assert aneuploid(estimated(cells)[1]) == []


def test_a_sarcoma_is_dropped_from_the_reference_unless_the_user_named_it():
    cells = with_copies(healthy(), STELLATE, CARCINOMA)
    found, estimates, names = estimated(cells)
    assert sorted(names[row] for row in found.reference) == ["endothelial cell", "macrophage"]
    assert aneuploid(estimates) == [STELLATE]
    assert names.index(STELLATE) in estimated(cells, trusted=True)[0].reference


def test_changes_that_all_of_a_donors_cells_share_are_no_tumour():
    cells = healthy()
    for cell_type in cells.obs.cell_type.unique():
        cells = with_copies(cells, cell_type, {"8p": 3, "8q": 3, "12p": 3, "12q": 3, "21q": 3})
    found, estimates, _ = estimated(cells)
    assert len(found.reference) == len(NORMAL)
    assert aneuploid(estimates) == []


def test_effective_counts_are_the_counts_whatever_the_scale():
    rng = np.random.default_rng(0)
    counts = rng.poisson(rng.lognormal(-2, 1.5, 2000), (200, 2000))
    found = effective_counts(37 * counts.mean(axis=0), (counts > 0).mean(axis=0), 200)
    common = counts.sum(axis=0) > 20
    assert found[common] == pytest.approx(counts.sum(axis=0)[common], rel=0.12)


def test_a_clusters_estimate_does_not_depend_on_those_fitted_with_it(monkeypatch):
    together = estimated(carcinoma())[1]
    monkeypatch.setattr("schilda.annotation.arrays.BATCH_AREA", 1)
    for name, alone in estimated(carcinoma())[1].items():
        assert alone.profile.bins == pytest.approx(together[name].profile.bins, abs=1e-3)
        assert alone.log_odds == pytest.approx(together[name].log_odds, abs=0.01)
