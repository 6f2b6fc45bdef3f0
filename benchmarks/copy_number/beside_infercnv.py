"""Malignant and normal clusters told apart, beside infercnvpy, which is given the true normal cells.

    python -m benchmarks.copy_number.beside_infercnv TUMOUR.h5ad [TUMOUR.h5ad ...] --peers PYTHON

Each file has obs['cl_id'], the clusterings obs['coarse'] and obs['fine'], and uns['species'] and uns['tissue'].
PYTHON has peers.txt. Both tools are timed, in CPU seconds, on 20,000 cells drawn from the first file.
"""

import argparse
import json
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import anndata as ad
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.metrics import roc_auc_score

import schilda
from schilda.annotation.copy_number.estimates import estimate_copy_number
from schilda.io.inputs import as_cells
from schilda.result.labels import MALIGNANT

CLUSTERINGS = ("coarse", "fine")
PURE, LEAST_CELLS, TIMED_CELLS = 0.7, 10, 20_000


def with_infercnvpy(cells, python):
    values, expression = sparse.csr_matrix(cells.X, dtype=np.float32), as_cells(cells).expression()
    if expression.counts:
        values = values.multiply(1e4 / values.sum(axis=1)).tocsr().log1p()
    graph = schilda.load_graph()
    loci = graph.positions.reindex(graph.genes.resolve(cells.var_names.tolist(), cells.uns["species"]))
    var = pd.DataFrame(
        {"chromosome": "chr" + loci.chromosome.astype(object), "start": loci.start, "end": loci.start}
    )
    types = cells.obs.cl_id.astype(object)
    obs = cells.obs[list(CLUSTERINGS)].assign(
        normal_type=pd.Categorical(types.where(~types.isin([MALIGNANT, ""])))
    )
    given = ad.AnnData(values, obs, var.set_axis(cells.var_names.astype(object)))[
        :, loci.start.notna().to_numpy()
    ]
    with TemporaryDirectory() as folder:
        given.copy().write_h5ad(path := Path(folder, "cells.h5ad"))
        command = [python, Path(__file__).with_name("infercnv.py"), path, *CLUSTERINGS]
        return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def annotated(cells, clustering):
    return schilda.annotate(
        cells, groupby=clustering, species=cells.uns["species"], tissue=cells.uns["tissue"]
    )


def scored_clusters(path, python):
    cells = ad.read_h5ad(path)
    theirs = with_infercnvpy(cells, python)["scores"]
    for clustering in CLUSTERINGS:
        result = annotated(cells, clustering)
        for name, truths in cells.obs.groupby(clustering, observed=True).cl_id:
            share = (truths == MALIGNANT).mean()
            if len(truths) >= LEAST_CELLS and max(share, 1 - share) >= PURE:
                ours = result.evidence[name]["copy_number"] or {"probability": 0}
                scores = {"schilda": ours["probability"], "infercnvpy": theirs[clustering][name]}
                yield {"data": path.stem, "malignant": share >= PURE, **scores}


def areas_under_curve(clusters):
    return {tool: roc_auc_score(clusters.malignant, clusters[tool]) for tool in ("schilda", "infercnvpy")}


def cpu_seconds(work):
    """Of a second run, once kernels are loaded."""
    work()
    started = time.process_time()
    work()
    return time.process_time() - started


def timings(path, python):
    cells = ad.read_h5ad(path)
    drawn = np.random.default_rng(0).integers(cells.n_obs, size=TIMED_CELLS)
    obs = cells.obs.iloc[drawn].set_axis([f"cell{n}" for n in range(TIMED_CELLS)])
    cells = ad.AnnData(cells.X[drawn], obs, cells.var, cells.uns)
    markers, graph = as_cells(cells, groupby="fine").markers(), schilda.load_graph()
    evidence = annotated(cells, "fine").evidence
    normal = np.array([evidence[name]["copy_number"]["is_reference"] for name in markers.genes])
    return {
        "infercnvpy": with_infercnvpy(cells, python)["seconds"],
        "schilda, the whole annotation": cpu_seconds(lambda: annotated(cells, "fine")),
        "schilda, copy number alone": cpu_seconds(
            lambda: estimate_copy_number(markers, cells.uns["species"], graph, normal)
        ),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tumours", nargs="+", type=Path)
    parser.add_argument("--peers", required=True, metavar="PYTHON")
    options = parser.parse_args()
    clusters = pd.DataFrame([row for path in options.tumours for row in scored_clusters(path, options.peers)])
    areas = {name: areas_under_curve(rows) for name, rows in [*clusters.groupby("data"), ("all", clusters)]}
    print(
        f"{clusters.malignant.sum()} malignant of {len(clusters)} clusters",
        pd.DataFrame(areas).T.round(3),
        sep="\n",
    )
    print(pd.Series(timings(options.tumours[0], options.peers)).round(2).to_string())
