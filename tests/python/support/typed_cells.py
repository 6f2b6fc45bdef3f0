"""Simulated cells of several types, each with twenty genes of its own."""

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

GENES = 120


def typed_cells(sizes, seed=0, signal=3.0):
    labels = np.repeat(np.arange(len(sizes)), list(sizes.values()))
    rates = np.where(np.arange(GENES) // 20 == labels[:, None], signal, 0.2)
    rates[:, -20:] = 2
    counts = sparse.csr_matrix(np.random.default_rng(seed).poisson(rates).astype(np.float32))
    obs = pd.DataFrame({"type": np.array(list(sizes))[labels]}, [f"cell{n}" for n in range(len(labels))])
    return AnnData(counts, obs, pd.DataFrame(index=[f"GENE{n}" for n in range(GENES)]))


def logged(cells):
    counts = cells.X.toarray()
    return sparse.csr_array(np.log1p(counts / counts.sum(axis=1, keepdims=True) * 1e4))
