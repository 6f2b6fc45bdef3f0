"""Each peer's way to do a feature's work, on every core. They run in the environment of peers.txt."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.speed.worker import Work, output, read_cells

THREADS = len(os.sched_getaffinity(0))


def illico() -> Work:
    from illico import asymptotic_wilcoxon

    adata = _read_matrix_market() if Path("matrix").exists() else read_cells()

    def work() -> pd.DataFrame:
        tested = asymptotic_wilcoxon(_logged(adata), True, "cluster", n_threads=THREADS, use_rust=True)
        return tested[tested.p_value < 0.01]

    return work


def ulm_of_table() -> Work:
    label = _by_ulm()
    return lambda: label(pd.read_csv("markers.csv").set_index(["cluster", "gene"]).avg_log2FC)


def ulm_of_cells() -> Work:
    label, markers = _by_ulm(), illico()
    return lambda: label(np.log2(markers().fold_change.clip(1, 2**10)))


def ulm_of_each_cell() -> Work:
    import decoupler

    adata, known = read_cells(), pd.read_parquet("known.parquet", columns=["source", "target"])

    def work() -> pd.DataFrame:
        decoupler.mt.ulm(adata, known, empty=False)
        return adata.obsm["score_ulm"].idxmax(axis=1).to_frame()

    return work


def _by_ulm() -> Callable[[pd.Series], pd.DataFrame]:
    """From fold changes by cluster and gene, to each cluster's best type among the graph's."""
    import decoupler

    known = pd.read_parquet("known.parquet", columns=["source", "target"])
    return lambda changes: decoupler.mt.ulm(changes.unstack(fill_value=0), known)[0].idxmax(axis=1).to_frame()


def aucell() -> Work:
    import decoupler

    adata = read_cells()

    def work() -> pd.DataFrame:
        decoupler.mt.aucell(adata, decoupler.pp.read_gmt("sets.gmt"), empty=False)
        return adata.obsm["score_aucell"]

    return work


def ucell() -> Work:
    import pyucell

    adata = read_cells()

    def work() -> pd.DataFrame:
        lines = (line.split("\t") for line in Path("sets.gmt").read_text().splitlines())
        sets = {name: genes for name, _, *genes in lines}
        pyucell.compute_ucell_scores(adata, sets, max_rank=adata.n_vars // 20, n_jobs=THREADS)
        return adata.obs

    return work


def plots() -> Work:
    import scanpy

    adata, genes = read_cells(), pd.read_csv("markers.csv").gene.unique()

    def work() -> None:
        embedding = scanpy.pl.umap(adata, color="hilda_cell_type", show=False, return_fig=True)
        embedding.savefig(output("embedding.png"))
        scanpy.pl.dotplot(adata, list(genes), "cluster", return_fig=True).savefig(output("dots.svg"))

    return work


def singler() -> Work:
    from singler import annotate_single

    reference, query = read_cells(), read_cells("query")

    def work() -> pd.DataFrame:
        found = annotate_single(
            _logged(query).X.T,
            _logged(reference).X.T,
            ref_labels=list(reference.obs.label),
            test_features=list(query.var_names),
            ref_features=list(reference.var_names),
            train_args={"marker_method": "auc"},  # Several times as fast as its classic markers.
            num_threads=THREADS,
        )
        return pd.DataFrame({"cell_type": list(found.column("best"))})

    return work


def pykeen() -> Work:
    """At NeuroCellKG's settings, which are the defaults of schilda's RotatE."""
    import torch
    from pykeen.losses import NSSALoss
    from pykeen.models import RotatE
    from pykeen.predict import predict_target
    from pykeen.training import SLCWATrainingLoop
    from pykeen.triples import TriplesFactory

    triples = pd.read_csv("triples.tsv", sep="\t")

    def work() -> pd.DataFrame:
        factory = TriplesFactory.from_labeled_triples(triples.to_numpy(str))
        loss = NSSALoss(margin=6, adversarial_temperature=1)
        model = RotatE(triples_factory=factory, embedding_dim=256, loss=loss, random_seed=0)
        loop = SLCWATrainingLoop(
            model=model.to("cuda" if torch.cuda.is_available() else "cpu"),
            triples_factory=factory,
            optimizer=torch.optim.Adam(model.get_grad_params(), lr=0.001),
            negative_sampler="bernoulli",
            negative_sampler_kwargs={"num_negs_per_pos": 128},
            automatic_memory_optimization=False,
        )
        loop.train(factory, 1, batch_size=2048, use_tqdm=False)
        return predict_target(model, relation="REGULATES", tail="cell:0", triples_factory=factory).df

    return work


def sctenifold() -> Work:
    counts = read_cells().to_df().T
    return lambda: sctenifold_table(counts, counts.index[0], seed=0)


def sctenifold_table(counts: pd.DataFrame, gene: str, seed: int) -> pd.DataFrame:
    """Its filters are off, so that both sides see the same cells and genes."""
    from scTenifold import scTenifoldKnk

    filters = {"min_lib_size": 0, "remove_outlier_cells": False, "min_percent": 0, "max_mito_ratio": 1}
    seeded = {"random_state": seed}
    return scTenifoldKnk(counts, ko_genes=[gene], qc_kws=filters, nc_kws=seeded, td_kws=seeded).build()


def _logged(adata: Any) -> Any:
    """schilda normalises counts within its time, and so do the peers."""
    if adata.X.dtype.kind == "f":
        return adata
    import scanpy

    return scanpy.pp.log1p(scanpy.pp.normalize_total(adata, target_sum=1e4, copy=True), copy=True)


def _read_matrix_market() -> Any:
    import anndata
    import scipy.io

    obs = pd.read_csv("clusters.csv", index_col=0, dtype=str)
    var = pd.read_csv("matrix/genes.tsv", sep="\t", names=["id", "gene"], index_col="gene")
    return anndata.AnnData(scipy.io.mmread("matrix/matrix.mtx").T.tocsr(), obs, var)
