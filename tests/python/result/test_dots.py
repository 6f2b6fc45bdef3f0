import numpy as np
import pandas as pd

import schilda
from schilda.result.dots import GENES_PER_CLUSTER, MOST_GENES, deciding_genes, read_levels, stored_levels
from tests.python.support.textbook import blood_cells


def test_stored_levels_are_those_of_the_cells(tmp_path):
    cells = blood_cells()
    cells.var_names = cells.var_names.str.lower()
    schilda.annotate(cells, groupby="cluster")
    cells.write_h5ad(tmp_path / "cells.h5ad")
    result = schilda.results(tmp_path / "cells.h5ad")
    counts, clusters = cells.to_df(), cells.obs.cluster.astype(str)
    normalised = counts.astype(float).div(counts.sum(axis=1), axis=0) * 10_000
    for measure, values in {"detected": counts > 0, "mean": normalised}.items():
        stored = read_levels(result, measure)
        assert stored.shape == (3, 3 * GENES_PER_CLUSTER)
        expected = values.groupby(clusters).mean().loc[stored.index, stored.columns]
        np.testing.assert_allclose(stored, expected, atol=0.0051, rtol=1e-5)


def test_thousands_of_clusters_store_a_fixed_number_of_genes():
    names = [f"g{number}" for number in range(2000)]
    levels = pd.DataFrame(np.eye(2000), names, names)
    stored = stored_levels({name: [name] for name in names}, {name: name for name in names}, levels, levels)
    assert sum(map(len, stored.values())) == MOST_GENES


def test_of_two_genes_with_one_name_the_marker_is_stored():
    levels = pd.DataFrame([[0.1, 0.9], [0.5, 0.0]], ["a", "b"], ["CD3D", "CD3D"])
    stored = stored_levels({"b": [], "a": ["CD3D"]}, {"CD3D": "CD3D"}, levels, levels)
    assert stored["a"][0]["detected"] == "0 90"


def test_both_types_of_a_mixture_lead():
    assert deciding_genes(["A", "B"], ["X"], ["M", "A"]) == ["A", "X", "B", "M"]
