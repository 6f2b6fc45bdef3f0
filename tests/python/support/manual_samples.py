"""The files and objects that the manual's examples name: the demo cells in many forms, and invented evidence."""

from importlib.resources import files
from itertools import pairwise

import anndata
import numpy as np
import pandas as pd

import schilda
from benchmarks.speed.model_server import SENTENCE
from schilda.io.knowledge import neurocellkg
from schilda.io.outputs import write_table
from schilda.literature.release import COMMIT, REPOSITORY
from tests.python.support.cell_samples import write_clusters, write_folder
from tests.python.support.release_samples import records, write_release

PAPERS = {str(100 + number): SENTENCE.format(gene) for number, gene in enumerate(["Trem2", "Axl", "Mertk"])}
GLIA = {
    "Microglia": ["P2RY12", "CX3CR1", "TMEM119", "CSF1R", "C1QA", "C1QB", "TREM2", "AIF1"],
    "Astrocyte": ["GFAP", "AQP4", "SLC1A2", "SLC1A3", "ALDH1L1", "GJA1", "SOX9", "S100B"],
    "Oligodendrocyte": ["MBP", "PLP1", "MOG", "MAG", "MOBP", "CLDN11", "SOX10", "OLIG1"],
}


def write_samples(folder):
    cells = anndata.read_h5ad(files("schilda") / "data" / "pancreas.h5ad")
    cells.obs["leiden"] = cells.obs.cluster
    cells.obs["donor"] = pd.Categorical(np.resize(["a", "b"], len(cells)))
    islets = cells[cells.obs.leiden.isin(["0", "2", "4", "7"])].copy()
    plain = {
        "cells": cells,
        "atlas": cells[::2].copy(),
        "reference": cells[::2].copy(),
        "query": cells[1::2].copy(),
    }
    for name, some in plain.items():
        some.write_h5ad(folder / f"{name}.h5ad")
    for name, some in {"labelled": cells, "islets": islets}.items():
        schilda.annotate(some, groupby="leiden", tissue="pancreas")
        some.write_h5ad(folder / f"{name}.h5ad")
    _write_tables(folder, cells)
    write_folder(folder / "outs" / "filtered_feature_bc_matrix")
    clustering = folder / "outs" / "analysis" / "clustering" / "gene_expression_graphclust"
    clustering.mkdir(parents=True)
    write_clusters(clustering / "clusters.csv")
    _write_evidence(folder)


def _write_tables(folder, cells):
    markers = schilda.find_markers(cells, groupby="leiden", only_pos=True, min_pct=0.25)
    labels = schilda.results(cells).table
    edited = labels.replace({"cell_type": {"macrophage": "tissue-resident macrophage"}})
    roles = {"cluster": "kind", "gene": "locus", "avg_log2FC": "effect", "p_val": "sig"}
    tables = {
        "markers.csv": markers,
        "de.csv": markers[list(roles)].rename(columns=roles),
        "labels.csv": labels,
        "earlier.csv": edited[["cluster", "cell_type"]],
        "edited.xlsx": edited,
        "truth.csv": cells.obs[["cluster", "cell_type"]].drop_duplicates(),
    }
    for name, table in tables.items():
        write_table(table, folder / name)
    (folder / "sets.gmt").write_text("beta\t\tINS\tIAPP\tHADH\nalpha\t\tGCG\tTTR\tIRX2\n")


def _write_evidence(folder):
    (folder / "papers.nbib").write_text(
        "".join(f"PMID- {pmid}\nAB  - {text}\n\n" for pmid, text in PAPERS.items())
    )
    partners = [f"{one}\t{other}\t0.9\n" for genes in GLIA.values() for one, other in pairwise(genes)]
    pairs = "node1\tnode2\tcombined_score\n" + "".join(partners)
    levels = [f"{name},2,Glial cell\n{name},3,{name}\n" for name in GLIA]
    markers = [(name, gene, rank + 1, 2.5) for name in GLIA for rank, gene in enumerate(GLIA[name])]
    acts = np.random.default_rng(0).random((len(GLIA), 40)) < 0.5
    evidence = [
        (str(factor + 1), f"Factor {factor}", "treatment", name, "L3", "growth", "1")
        for name, factors in zip(GLIA, acts, strict=True)
        for factor in np.flatnonzero(factors)
    ]
    fingerprints = pd.DataFrame(markers, columns=["cell_type", "gene_symbol", "rank", "score"])
    release = {
        neurocellkg.HIERARCHY: "cell_name,level,parent\nGlial cell,1,\n" + "".join(levels),
        neurocellkg.FINGERPRINTS: fingerprints.to_csv(sep="\t", index=False),
        neurocellkg.PAIRS: pairs,
        neurocellkg.EVIDENCE: records(evidence).to_csv(sep="\t", index=False),
        **dict.fromkeys(neurocellkg.SPLITS, "FACTOR:FACTOR 0\tREGULATES\tL3:Microglia\n"),
    }
    write_release(folder / REPOSITORY / COMMIT, release)


def starting_names():
    """What a page's Python may use without defining it, read from the working folder."""
    objects = {
        "adata": "cells",
        **{name: name for name in ("labelled", "islets", "atlas", "reference", "query")},
    }
    return {"schilda": schilda} | {name: anndata.read_h5ad(f"{file}.h5ad") for name, file in objects.items()}
