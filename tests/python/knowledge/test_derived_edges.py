from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.spatial.distance import cosine

from knowledge.recipe import derived_edges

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
    return markers.reset_index(name="weight"), pathways, sets


def as_mapping(edges):
    return edges.set_index(list(edges.columns.drop("weight")))["weight"].to_dict()


def discoveries(tests):
    adjusted = stats.false_discovery_control([p for p, _ in tests.values()])
    return {key: effect for (key, (_, effect)), q in zip(tests.items(), adjusted, strict=True) if q <= 0.05}


@pytest.mark.parametrize("seed", range(3))
def test_activity_from_markers_is_fishers_test_with_a_scaled_odds_ratio(seed):
    markers, pathways, sets = planted(seed)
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
    assert as_mapping(derived_edges.activity_from_markers(markers, pathways)) == pytest.approx(
        expected, abs=0.006
    )


def test_only_the_surest_pathways_are_kept(monkeypatch):
    markers, pathways, sets = planted(0)
    half = pd.DataFrame({"pathway": "half", "gene": sets["type0"][:10]})
    pathways = pd.concat([half, pathways])
    assert ("half", "type0") in as_mapping(derived_edges.activity_from_markers(markers, pathways))
    monkeypatch.setattr(derived_edges, "PATHWAYS_PER_TYPE", 1)
    found = derived_edges.activity_from_markers(markers, pathways)
    assert as_mapping(found).keys() == {(name, name) for name in TYPES}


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
    found = derived_edges.coexpression_from_markers(markers.query("weight > 0"))
    assert len(expected) == 2
    assert as_mapping(found) == pytest.approx(expected, abs=0.006)


def test_row_order_changes_nothing():
    markers, pathways, _ = planted(2)
    markers["weight"] = 1.0
    shuffled = markers.sample(frac=1, random_state=0)
    same = pd.testing.assert_frame_equal
    same(*(derived_edges.activity_from_markers(table, pathways) for table in (markers, shuffled)))
    same(*(derived_edges.coexpression_from_markers(table) for table in (markers, shuffled)))


def test_no_pathways_give_no_activity():
    markers, pathways, _ = planted(0)
    assert derived_edges.activity_from_markers(markers, pathways[:0]).empty
