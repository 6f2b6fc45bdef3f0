"""Are labels distinct, and short enough for a legend? python benchmarks/label_lengths.py FOLDER COLUMN...

FOLDER has .h5ad files whose `uns` names the species and the tissue, and whose COLUMNs hold clusters.
"""

import argparse
from pathlib import Path

import anndata
import pandas as pd

import schilda
from schilda.result.labels import LONGEST_LABEL


def measure(path: Path, columns: list[str]) -> list[dict[str, object]]:
    cells = anndata.read_h5ad(path)
    context = {name: cells.uns[name] for name in ("species", "tissue")}
    labels = (schilda.annotate(cells, groupby=column, **context).table.label for column in columns)
    return [
        {"labels": len(each), "distinct": each.nunique(), "fitting": (each.str.len() <= LONGEST_LABEL).sum()}
        for each in labels
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("columns", nargs="+")
    given = parser.parse_args()
    paths = sorted(given.folder.glob("*.h5ad"))
    runs = pd.DataFrame([row for path in paths for row in measure(path, given.columns)])
    print(runs.sum().to_string())
    print(f"Least share that fits, of {len(runs)} runs: {(runs.fitting / runs.labels).min():.2f}")
