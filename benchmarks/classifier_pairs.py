"""References and queries made from public data sets, for classifier.py."""

# ruff: noqa: SIM905

import anndata as ad
import numpy as np
import pandas as pd
from scipy import sparse

# Split into alternate cells, with the authors' labels.
SPLIT = """codeluppi_cortex_osmfish wang_cortex_starmap xenium_breast_tumour paul_marrow he_marrow haber_intestine
    kozareva_cerebellum_nuclei saunders_hippocampus chimera_embryo tabula_muris_senis_liver marques_oligodendrocytes
    moncada_pancreas_tumour_more_cells zilionis_mouse_lung_tumour mca_gut pbmc_zheng_sorted""".split()
# Joined by Cell Ontology term. A query that ends in + is stimulated.
ACROSS = """tabula_muris_brain>wang_cortex_starmap tabula_muris_brain>codeluppi_cortex_osmfish
    zilionis_lung_tumour>xenium_breast_tumour tabula_muris_brain>kozareva_cerebellum_nuclei
    kozareva_cerebellum_nuclei>saunders_hippocampus tabula_muris_liver>tabula_muris_senis_liver
    darmanis_brain>tabula_muris_brain tabula_muris_brain>darmanis_brain tabula_muris_fat>zilionis_mouse_lung_tumour
    zanini_blood>pbmc3k enge_pancreas>pancreas_baron_human tabula_muris_pancreas>pancreas_baron_mouse
    bhat_nakshatri_breast>zilionis_lung_tumour puram_head_neck_tumour>zilionis_lung_tumour
    pbmc3k>zanini_blood pbmc3k>pbmc_zheng_sorted pbmc3k>pbmc_zheng_sorted+ pbmc_zheng_sorted>pbmc3k
    pbmc_zheng_sorted>pbmc3k+ pancreas_baron_human>pancreas_baron_mouse pancreas_baron_human>enge_pancreas
    pancreas_baron_human>moncada_pancreas_tumour pancreas_baron_mouse>pancreas_baron_human
    pancreas_baron_mouse>tabula_muris_pancreas""".split()
PAIRS = [*SPLIT, *ACROSS]

# Model-labelled, strongest first.
INTERFERON = """ISG15 ISG20 IFI6 IFIT3 IFIT1 MX1 LY6E TNFSF10 IFIT2 RSAD2 OAS1 IRF7 IFITM3 IFITM2 MT2A PLSCR1 SAT1
    IFI44L EPSTI1 OASL GBP1 IFI35 BST2 SAMD9L XAF1 STAT1 NT5C3A UBE2L6 PSMB9 HERC5 MX2 CMPK2 USP18 DDX58""".split()
MYELOID_INTERFERON = (
    "CXCL10 CCL8 CCL2 APOBEC3A CXCL11 IL1RN CCL7 CCL4 CCL3 IDO1 TNFSF13B CTSL FAM26F SSB".split()
)
MYELOID_CULTURE = (
    "IL8 FTH1 TIMP1 CCL2 SOD2 CD63 IL1B CXCL3 CTSB ANXA5 TXN PLA2G7 MARCKS C15orf48 CTSL".split()
)
MYELOID_LOST = "FCN1 LYZ S100A9 S100A8 CST3 AIF1 LST1 FOS LGALS2 CD14 MS4A6A GPX1".split()
MYELOID = ["CL:0000860", "CL:0000875", "CL:0000990"]


def stimulated(cells, seed=0):
    """Blood after hours in culture, with interferon for every second cell. All of it is simulated.

    Myeloid cells respond most: chemokines, 300 genes drawn at random, and some loss of their own markers.
    """
    random, genes = np.random.default_rng(seed), cells.var_names
    myeloid, treated = cells.obs.label.isin(MYELOID).to_numpy(), np.arange(cells.n_obs) % 2 == 0
    counts = cells.X.toarray().astype(np.float32)
    depths = counts.sum(axis=1)
    expressed = genes[counts[myeloid].mean(axis=0) > 0.02]

    def add(rows, names, share):
        at = genes.get_indexer(names)
        weights = 1 / (np.arange(len(at)) + max(len(at) / 30, 2))
        strength = depths[rows] * share * random.lognormal(0, 0.3, rows.sum())
        counts[np.ix_(rows, at[at >= 0])] += random.poisson(np.outer(strength, weights / weights.sum()))[
            :, at >= 0
        ]

    def lose(rows, names, kept):
        block = np.ix_(rows, genes.isin(names))
        counts[block] = random.binomial(counts[block].astype(int), kept)

    lose(myeloid, MYELOID_LOST, 0.25)
    lose(myeloid & treated, random.choice(expressed, 300), 0.3)
    lose(myeloid & treated, genes[genes.str.match("RP[LS]")], 0.5)
    add(myeloid, MYELOID_CULTURE, 0.15)
    add(myeloid, random.choice(expressed, 150, replace=False), 0.05)
    add(treated, INTERFERON, 0.07)
    add(myeloid & treated, INTERFERON, 0.12)
    add(myeloid & treated, MYELOID_INTERFERON, 0.18)
    add(myeloid & treated, random.choice(expressed, 300, replace=False), 0.08)
    return ad.AnnData(sparse.csr_matrix(counts), cells.obs, cells.var)


def read(data, name, columns):
    cells = ad.read_h5ad(next(data.glob(f"*/{name.rstrip('+')}.h5ad")))
    labels = cells.obs[next(column for column in columns if column in cells.obs)].astype(object).fillna("")
    cells = ad.AnnData(sparse.csr_matrix(cells.X), pd.DataFrame({"label": labels}), cells.var[[]])
    cells = cells[labels != ""].copy()
    return stimulated(cells) if name.endswith("+") else cells


def pair(data, name):
    """The reference, and the query's cells of its types."""
    if ">" in name:
        reference, query = (read(data, each, ["common_cl_id", "cl_id"]) for each in name.split(">"))
    else:
        cells = read(data, name, ["author", "cell_type"])
        reference, query = cells[::2].copy(), cells[1::2]
    return reference, query[query.obs.label.isin(reference.obs.label)].copy()
