"""The demo's healthy pancreas, with gains and losses planted in the counts of some types."""

from importlib.resources import files

import anndata
import numpy as np
from scipy import sparse

from schilda.graph.knowledge import load_graph

DUCTAL, STELLATE, ACINAR = "pancreatic ductal cell", "pancreatic stellate cell", "pancreatic acinar cell"
NORMAL = ["endothelial cell", "macrophage", STELLATE]
# Copies of each arm, of two.
CARCINOMA = {"1q": 3, "3p": 1, "3q": 3, "6q": 1, "8q": 4, "17p": 1}


def healthy():
    return anndata.read_h5ad(files("schilda") / "data" / "pancreas.h5ad")


def arms_of(genes, species="human"):
    graph = load_graph()
    loci = graph.positions.reindex(graph.genes.resolve(list(genes), species)).astype(object)
    return (loci.chromosome + loci.arm if species == "human" else loci.chromosome).fillna("").to_numpy()


def with_copies(cells, cell_type, copies, species="human", seed=0):
    """Each molecule is kept with a probability in proportion to its arm's copies."""
    dose = np.array([copies.get(arm, 2) for arm in arms_of(cells.var_names, species)])
    counts, chosen = cells.X.toarray().astype(int), (cells.obs.cell_type == cell_type).to_numpy()
    counts[chosen] = np.random.default_rng(seed).binomial(counts[chosen], dose / dose.max())
    return anndata.AnnData(sparse.csr_matrix(counts, dtype=np.float32), cells.obs.copy(), cells.var.copy())


def carcinoma():
    return with_copies(healthy(), DUCTAL, CARCINOMA)


def as_mouse(cells):
    """The same counts under their orthologs' names, and so at other places in the genome."""
    genes = load_graph().genes
    mouse = genes.in_species(genes.resolve(cells.var_names.tolist(), "human"), "mouse")
    distinct, first = np.unique(mouse, return_index=True)
    cells = cells[:, first[distinct >= 0]].copy()
    cells.var_names = genes.symbols(distinct[distinct >= 0])
    return cells
