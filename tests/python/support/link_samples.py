"""A small graph with planted structure: factors and genes keep to one family of cell types."""

import numpy as np
import pandas as pd

COLUMNS = ["head", "relation", "tail"]


def frame(*triples):
    return pd.DataFrame([triple.split() for triple in triples], columns=COLUMNS)


def planted(seed=0, factors=90):
    random, rows = np.random.default_rng(seed), []
    for family in range(6):
        cells = [f"L3:cell{family}{member}" for member in "abcd"]
        rows += [(cell, "BELONGS_TO", f"L2:cell{family}a") for cell in cells]
        genes = [f"GENE:g{family}{member}" for member in "abcd"]
        rows += [
            (gene, "MARKER_OF", cell) for gene in genes for cell in random.choice(cells, 2, replace=False)
        ]
        rows += [(gene, "INTERACTS_WITH", other) for gene in genes for other in genes if gene != other]
        for factor in range(family, factors, 6):
            chosen = list(random.choice(cells, 3, replace=False))
            chosen += [f"L2:cell{family}a"] * (cells[0] in chosen)
            rows += [(f"FACTOR:f{factor}", "REGULATES", cell) for cell in chosen]
    return pd.DataFrame(rows, columns=COLUMNS).astype(str)
