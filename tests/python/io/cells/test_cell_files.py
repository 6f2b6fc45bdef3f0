import json
import shutil

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
import zarr
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal
from scipy import sparse

import schilda
from schilda.errors import InputError
from schilda.io.cells.anndata_matrices import find_expression
from schilda.io.inputs import open_anndata
from schilda.io.outputs import write_result
from tests.python.support.cell_samples import COUNTS, clustered, write_clusters, write_store

SCALED = (COUNTS - COUNTS.mean(axis=0))[:, :10]


def processed():
    """As a scanpy workflow leaves it: cut to few genes and scaled, with all genes in `raw`."""
    adata = clustered(sparse.csr_matrix(COUNTS))
    adata.raw = adata
    adata = adata[:, :10].copy()
    adata.layers["raw"], adata.X = adata.X.tocsc(), SCALED
    adata.obs["note"] = pd.array([1, None] * 120, "Int64")
    adata.obsm["X_umap"], adata.obsm["X_pca"] = SCALED[:, :2], SCALED
    adata.obsp["distances"] = sparse.eye(240, format="csr")
    adata.uns["mine"] = {"colours": ["red", "blue"], "seed": 3, "none": None}
    return adata


@pytest.fixture(params=["h5ad", "zarr 2", "zarr 3"])
def path(request, tmp_path):
    if request.param == "h5ad":
        processed().write_h5ad(tmp_path / "cells.h5ad", compression="gzip")
        return tmp_path / "cells.h5ad"
    write_store(processed(), tmp_path / "cells", int(request.param[-1]))
    return tmp_path / "cells"


@pytest.mark.parametrize("layer", [None, "layers/raw"])
def test_a_file_offers_the_matrices_of_its_object(path, layer):
    found, expected = find_expression(open_anndata(path), layer), find_expression(processed(), layer)
    assert (found.origin, found.genes, found.counts) == (expected.origin, expected.genes, True)
    assert_array_equal(found.matrix.to_memory().toarray(), expected.matrix.toarray())
    with pytest.raises(InputError, match="X holds scaled values"):
        find_expression(open_anndata(path), "X")


def test_the_copy_has_everything_and_the_labels(path, tmp_path):
    cells, expected = open_anndata(path), processed()
    write_result(result := schilda.annotate(cells, groupby="Cluster"), cells, tmp_path / "out.h5ad")
    schilda.annotate(expected, groupby="Cluster")
    found = anndata.read_h5ad(tmp_path / "out.h5ad")
    assert_frame_equal(found.obs, expected.obs)
    assert_array_equal(found.X, SCALED)
    assert_array_equal(found.raw.X.toarray(), COUNTS)
    assert_array_equal(found.layers["raw"].toarray(), COUNTS[:, :10])
    assert_array_equal(found.obsm["X_pca"], SCALED)
    assert_array_equal(found.obsp["distances"].toarray(), np.eye(240))
    assert (list(found.uns["mine"]["colours"]), found.uns["mine"]["seed"]) == (["red", "blue"], 3)
    assert list(schilda.results(tmp_path / "out.h5ad").table.cl_id) == list(result.table.cl_id)
    assert "hilda" not in open_anndata(path).uns


def test_a_table_of_clusters_replaces_no_column(path, tmp_path):
    result = schilda.annotate(path, clusters=write_clusters(tmp_path / "clusters.csv"))
    assert result.provenance["groupby"] == "Cluster_from_table"
    with pytest.raises(InputError, match="put the clusters in a column"):
        schilda.annotate(processed(), clusters=tmp_path / "clusters.csv")


def lose_a_chunk(store):
    (store / "X/data/0").unlink()


def cut_a_chunk(store):
    (store / "X/indices/0").write_bytes((store / "X/indices/0").read_bytes()[:100])


def claim_more_cells(store):
    for header in (store / "obs/_index").rglob(".zarray"):
        header.write_text(json.dumps(json.loads(header.read_text()) | {"shape": [10**12]}))


def claim_more_genes(store):
    zarr.open_group(store / "X", mode="r+").attrs["shape"] = [240, 10**12]


@pytest.mark.parametrize(
    "damage",
    [
        lose_a_chunk,
        cut_a_chunk,
        claim_more_cells,
        claim_more_genes,
        lambda store: shutil.rmtree(store / "var"),
    ],
)
def test_a_damaged_store_is_refused(damage, tmp_path):
    write_store(clustered(sparse.csr_matrix(COUNTS)), store := tmp_path / "cells.zarr", 2)
    (store / ".zmetadata").unlink()
    damage(store)
    with pytest.raises(InputError, match=r"cells\.zarr.*cut short"):
        schilda.find_markers(store, groupby="Cluster")


@pytest.mark.parametrize(
    ("key", "shape"), [("X", (240, 25)), ("X", (10**9, 10**6)), ("uns/large", (10**12,))]
)
def test_an_array_that_was_never_written_is_refused(key, shape, tmp_path):
    clustered().write_h5ad(tmp_path / "cells.h5ad")
    with h5py.File(tmp_path / "cells.h5ad", "r+") as file:
        file.pop(key, None)
        file.create_dataset(key, shape, "f4", chunks=True)
    with pytest.raises(InputError, match="claims"):
        schilda.find_markers(tmp_path / "cells.h5ad", groupby="Cluster")
