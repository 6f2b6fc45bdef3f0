import pandas as pd

from schilda.io.markers.gene_sets import read_cell_type_markers


def test_an_invisible_space_does_not_split_a_type():
    table = pd.DataFrame({"cell_type": ["B\N{NO-BREAK SPACE}cell", "B cell"], "gene": ["MS4A1", "CD79A"]})
    assert read_cell_type_markers(table) == {"B cell": ["MS4A1", "CD79A"]}
