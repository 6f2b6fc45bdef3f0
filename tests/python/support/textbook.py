"""Model-labelled textbook markers, and small inputs made from them."""

from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

FORMATS = Path(__file__).parents[1] / "formats"

# Name to the term that a label must be at or below, and the markers.
TEXTBOOK = {
    "T": ("CL:0000084", "CD3D CD3E CD3G TRAC CD2 IL7R LCK TRBC2 CD5 CD28"),
    "B": ("CL:0000236", "MS4A1 CD79A CD79B CD19 BANK1 PAX5 CD22 BLK FCRL1 VPREB3"),
    "NK": ("CL:0000623", "GNLY KLRF1 NKG7 KLRD1 PRF1 NCAM1 NCR1 SH2D1B FGFBP2 GZMB"),
    "monocyte": ("CL:0000576", "CD14 FCN1 S100A8 S100A9 VCAN LYZ S100A12 CSF3R MNDA CCR2"),
    "mast": ("CL:0000097", "TPSAB1 TPSB2 CPA3 KIT MS4A2 HDC GATA2 HPGDS CMA1 IL1RL1"),
    "endothelium": ("CL:0000115", "PECAM1 CDH5 VWF CLDN5 KDR FLT1 ESAM EGFL7 TIE1 ERG"),
    "fibroblast": ("CL:0000057", "COL1A1 COL1A2 DCN LUM PDGFRA COL3A1 FBLN1 DPT COL6A3 MMP2"),
    "hepatocyte": ("CL:0000182", "ALB APOA1 APOA2 TTR SERPINA1 FGA FGB APOC3 CYP2E1 HP"),
    "beta": ("CL:0000169", "INS IAPP MAFA NKX6-1 PDX1 G6PC2 PCSK1 SLC30A8 HADH UCN3"),
    "oligodendrocyte": ("CL:0000128", "MBP PLP1 MOG MAG MOBP CLDN11 CNP OPALIN ERMN MYRF"),
    "astrocyte": ("CL:0000127", "GFAP AQP4 SLC1A2 SLC1A3 ALDH1L1 GJA1 SOX9 AGT FGFR3 GJB6"),
}
MARKERS = {name: genes.split() for name, (_, genes) in TEXTBOOK.items()}
BLOOD = {name: MARKERS[name] for name in ("T", "B", "monocyte")}


def blood_cells(names=tuple(BLOOD), size=20):
    """Counts of T cells, B cells and monocytes, in that order, with `names` in `obs["cluster"]`."""
    genes = [gene for markers in BLOOD.values() for gene in markers]
    means = np.kron(np.eye(3), np.full((size, 10), 6.0)) + 0.05
    counts = np.random.default_rng(0).poisson(means).astype(np.float32)
    obs = pd.DataFrame({"cluster": np.repeat(names, size)}, [f"cell{n}" for n in range(3 * size)])
    return AnnData(sparse.csr_matrix(counts), obs=obs, var=pd.DataFrame(index=genes))


def seurat_table(markers):
    rows = [
        (10.0 ** (rank - 60), 4 - rank / 5, 0.9, 0.05, 10.0 ** (rank - 56), cluster, gene)
        for cluster, genes in markers.items()
        for rank, gene in enumerate(genes)
    ]
    return pd.DataFrame(
        rows, columns=["p_val", "avg_log2FC", "pct.1", "pct.2", "p_val_adj", "cluster", "gene"]
    )


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
