"""Processor time and peak memory of `schilda annotate --per-cell` on repeated real cells, beside CellTypist.

    python benchmarks/per_cell.py CELLS.h5ad FOLDER --cells 100000 1000000
    PEERS/bin/python benchmarks/per_cell.py CELLS.h5ad FOLDER --cells 100000 --celltypist

CELLS.h5ad has counts and `obs["cell_type"]`. PEERS is an environment with peers.txt. Linux only.
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path

import anndata
import h5py
import numpy as np
import pandas as pd
from scipy import sparse

# As many as CellTypist's own model of immune cells has.
MODEL_GENES = 6639
# CellTypist makes its query dense, so it gets the cells in parts.
CELLS_AT_ONCE = 10_000


def write_repeated(source: anndata.AnnData, cells: int, path: Path) -> None:
    counts = sparse.csr_matrix(source.X, dtype=np.float32)
    starts = np.r_[0, np.cumsum(np.resize(np.diff(counts.indptr), cells), dtype=np.int64)]
    empty = sparse.csr_matrix((cells, source.n_vars), dtype=np.float32)
    anndata.AnnData(empty, var=pd.DataFrame(index=source.var_names)).write_h5ad(path)
    with h5py.File(path, "r+") as file:
        file["X"].clear()
        file["X/indptr"] = starts
        for name, values in (("data", counts.data), ("indices", counts.indices)):
            stored = file["X"].create_dataset(name, (starts[-1],), values.dtype)
            for first in range(0, starts[-1], len(values)):
                stored[first : first + len(values)] = values[: starts[-1] - first]


def run_schilda(source: anndata.AnnData, cells: int, folder: Path) -> str:
    """The whole command, with start-up and reading."""
    write_repeated(source, cells, path := folder / "repeated.h5ad")
    process = subprocess.Popen([sys.executable, "-m", "schilda", "-q", "annotate", path, "--per-cell"])
    _, status, usage = os.wait4(process.pid, 0)
    path.unlink()
    if status:
        sys.exit("The command failed.")
    return f"{usage.ru_utime + usage.ru_stime:.1f} s, peak {usage.ru_maxrss * 1024 / 1e9:.2f} GB"


def run_celltypist(source: anndata.AnnData, cells: int, folder: Path) -> str:
    """Prediction alone, on cells that are in memory and normalised, with no majority voting."""
    os.environ["CELLTYPIST_FOLDER"] = str(folder)
    import celltypist
    import scanpy

    source = source.copy()
    scanpy.pp.normalize_total(source, target_sum=1e4)
    scanpy.pp.log1p(source)
    genes = np.argsort(-source.X.getnnz(axis=0))[:MODEL_GENES]
    model = celltypist.train(source[:, genes].copy(), "cell_type", check_expression=False, use_SGD=True)
    seconds = 0.0
    for first in range(0, cells, CELLS_AT_ONCE):
        rows = np.arange(first, min(first + CELLS_AT_ONCE, cells)) % source.n_obs
        query, start = anndata.AnnData(source.X[rows], var=source.var), time.process_time()
        celltypist.annotate(query, model)
        seconds += time.process_time() - start
    return f"{seconds:.1f} s"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("source", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cells", type=int, nargs="+", default=[100_000])
    parser.add_argument("--celltypist", action="store_true")
    arguments = parser.parse_args()
    run = run_celltypist if arguments.celltypist else run_schilda
    source = anndata.read_h5ad(arguments.source)
    for cells in arguments.cells:
        print(f"{cells:,} cells: {run(source, cells, arguments.folder)}", flush=True)


if __name__ == "__main__":
    main()
