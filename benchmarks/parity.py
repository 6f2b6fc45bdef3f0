"""How far markers and gene set scores are from those that Seurat and AUCell wrote.

    python benchmarks/parity.py markers CELLS.h5ad COLUMN FindAllMarkers.csv
    python benchmarks/parity.py aucell CELLS SETS.gmt SCORES.csv

CELLS is an .h5ad file or a CSV of genes by cells, and SCORES.csv has sets by cells.
"""

import argparse

import anndata
import numpy as np
import pandas as pd

import schilda

KEY = ["cluster", "gene"]


def markers(cells: str, groupby: str, seurat: str) -> None:
    """Fold changes are left out: Seurat 4 and 5 define them differently."""
    theirs = pd.read_csv(seurat, dtype={"cluster": str}).set_index(KEY)
    ours = schilda.find_markers(cells, groupby=groupby, logfc_threshold=0).astype({"cluster": str})
    # Seurat puts a dash in place of an underscore.
    ours = ours.assign(gene=ours.gene.str.replace("_", "-")).set_index(KEY).reindex(theirs.index)
    shares = ["pct.1", "pct.2"]
    print(f"Of Seurat's {len(theirs)} rows, {ours.p_val.notna().sum()} are found.")
    print(f"{(ours[shares] == theirs[shares]).all(axis=1).sum()} have equal shares.")
    print(f"p values differ by at most {(ours.p_val / theirs.p_val - 1).abs().max():.1g}, relative.")


def aucell(cells: str, sets: str, scores: str) -> None:
    matrix = anndata.AnnData(pd.read_csv(cells, index_col=0).T) if cells.endswith(".csv") else cells
    theirs = pd.read_csv(scores, index_col=0).T
    ours = schilda.aucell(matrix, sets).loc[theirs.index, theirs.columns].to_numpy().ravel()
    gaps = ours - theirs.to_numpy().ravel()
    print(f"{theirs.shape[0]} cells, {theirs.shape[1]} sets: r = {np.corrcoef(ours, ours - gaps)[0, 1]:.3f}")
    print(
        f"Difference: mean {gaps.mean():.1g}, mean absolute {abs(gaps).mean():.1g}, most {abs(gaps).max():.1g}"
    )


if __name__ == "__main__":
    jobs = {"markers": markers, "aucell": aucell}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("inputs", nargs=3)
    args = parser.parse_args()
    jobs[args.job](*args.inputs)
