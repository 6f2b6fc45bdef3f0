from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.spatial.distance import cosine

from schilda.build import profiles

GENES = [f"g{number:03}" for number in range(400)]
TYPES = [f"type{number}" for number in range(8)]


def planted(seed):
    """Noise in which each type raises the 20 genes of its own pathway, beside pathways drawn at random."""
    random = np.random.default_rng(seed)
    expression = pd.DataFrame(random.lognormal(2, 0.5, (400, 8)), GENES, TYPES)
    sets = {f"random{number}": list(random.choice(GENES, 30, replace=False)) for number in range(20)}
    for number, cell_type in enumerate(TYPES):
        sets[cell_type] = GENES[20 * number : 20 * number + 20]
        expression.loc[sets[cell_type], cell_type] *= 20
    pathways = pd.Series(sets).explode().rename_axis("pathway").reset_index(name="gene")
    markers = expression.rename_axis(index="gene", columns="cell_type").stack().nlargest(260)
    return expression, markers.reset_index(name="weight"), pathways, sets


def as_mapping(edges):
    return edges.set_index(list(edges.columns.drop("weight")))["weight"].to_dict()


def discoveries(tests):
    adjusted = stats.false_discovery_control([p for p, _ in tests.values()])
    return {key: effect for (key, (_, effect)), q in zip(tests.items(), adjusted, strict=True) if q <= 0.05}


@pytest.mark.parametrize("seed", range(3))
def test_activity_from_expression_is_a_t_test_with_cohens_d(seed):
    expression, _, pathways, sets = planted(seed)
    scores = stats.zscore(np.log1p(expression.to_numpy()), axis=1, ddof=1)
    expected = {}
    for column, cell_type in enumerate(TYPES):
        tests = {}
        for pathway, genes in sets.items():
            inside = np.isin(GENES, genes)
            test = stats.ttest_ind(scores[inside, column], scores[~inside, column], alternative="greater")
            tests[pathway, cell_type] = (
                test.pvalue,
                test.statistic * np.sqrt(1 / len(genes) + 1 / sum(~inside)),
            )
        expected |= discoveries(tests)
    assert {(name, name) for name in TYPES} <= expected.keys()
    found = profiles.activity_from_expression(expression, pathways)
    assert as_mapping(found) == pytest.approx(expected, abs=0.006)


@pytest.mark.parametrize("seed", range(3))
def test_activity_from_markers_is_fishers_test_with_a_scaled_odds_ratio(seed):
    _, markers, pathways, sets = planted(seed)
    universe, expected = set(pathways["gene"]), {}
    for cell_type, rows in markers.groupby("cell_type"):
        own, tests = set(rows["gene"]) & universe, {}
        for pathway, genes in sets.items():
            genes = set(genes)
            table = np.array(
                [[len(own & genes), len(own - genes)], [len(genes - own), len(universe - own - genes)]]
            )
            p = stats.fisher_exact(table, alternative="greater").pvalue if table[0, 0] >= 3 else 1
            a, b, c, d = table.ravel() + 0.5
            tests[pathway, cell_type] = p, np.log(a * d / (b * c)) / 1.8138
        expected |= discoveries(tests)
    assert {(name, name) for name in TYPES} <= expected.keys()
    assert as_mapping(profiles.activity_from_markers(markers, pathways)) == pytest.approx(expected, abs=0.006)


def test_only_the_surest_pathways_are_kept(monkeypatch):
    expression, _, pathways, sets = planted(0)
    half = pd.DataFrame({"pathway": "half", "gene": sets["type0"][:10]})
    pathways = pd.concat([half, pathways])
    assert ("half", "type0") in as_mapping(profiles.activity_from_expression(expression, pathways))
    monkeypatch.setattr(profiles, "PATHWAYS_PER_TYPE", 1)
    found = profiles.activity_from_expression(expression, pathways)
    assert as_mapping(found).keys() == {(name, name) for name in TYPES}


def test_coexpression_from_expression_is_pearsons_r_among_a_types_own_genes():
    expression, _, _, sets = planted(1)
    levels = np.log1p(expression)
    pairs = profiles.coexpression_from_expression(expression)
    assert pairs["cell_type"].value_counts().to_dict() == dict.fromkeys(TYPES, profiles.PAIRS_PER_TYPE)
    for gene, partner, cell_type, weight in pairs.itertuples(index=False):
        assert gene < partner
        assert {gene, partner} <= set(sets[cell_type])
        assert weight == pytest.approx(stats.pearsonr(levels.loc[gene], levels.loc[partner])[0], abs=0.006)


def test_coexpression_from_markers_is_a_cosine_across_types():
    weights = pd.DataFrame({"T": [10, 8, 2, 0], "NK": [0, 1, 4, 3], "B": [0, 0, 0, 9]}, list("abcd"))
    markers = weights.rename_axis(index="gene", columns="cell_type").stack().reset_index(name="weight")
    scaled = weights / weights.max()
    expected = {
        (gene, partner, cell_type): similarity
        for cell_type in weights
        for gene, partner in combinations(weights.index[weights[cell_type] > 0], 2)
        if (similarity := 1 - cosine(scaled.loc[gene], scaled.loc[partner])) >= 0.5
    }
    found = profiles.coexpression_from_markers(markers.query("weight > 0"))
    assert len(expected) == 2
    assert as_mapping(found) == pytest.approx(expected, abs=0.006)


def test_row_order_and_flat_genes_change_nothing():
    expression, markers, pathways, _ = planted(2)
    markers["weight"] = 1.0
    padded = pd.concat([expression, pd.DataFrame(0.0, ["silent"], TYPES)]).sample(frac=1, random_state=0)
    shuffled = markers.sample(frac=1, random_state=0)
    same = pd.testing.assert_frame_equal
    same(*(profiles.activity_from_expression(table, pathways) for table in (expression, padded)))
    same(*(profiles.coexpression_from_expression(table) for table in (expression, padded)))
    same(*(profiles.activity_from_markers(table, pathways) for table in (markers, shuffled)))
    same(*(profiles.coexpression_from_markers(table) for table in (markers, shuffled)))


def test_no_pathways_give_no_activity():
    expression, markers, pathways, _ = planted(0)
    assert profiles.activity_from_expression(expression, pathways[:0]).empty
    assert profiles.activity_from_markers(markers, pathways[:0]).empty
