import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.io
from anndata.io import write_elem
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal
from scipy import sparse
from typer.testing import CliRunner

import schilda
from schilda.cli import app
from schilda.errors import InputError
from schilda.io.inputs import as_cells
from tests.python.support.cell_samples import (
    BARCODES,
    CLUSTERS,
    COUNTS,
    GENES,
    IDS,
    clustered,
    write_clusters,
    write_folder,
    write_h5,
)

TABLE = pd.DataFrame(COUNTS, BARCODES, GENES)


def loom(home):
    with h5py.File(home / "cells.loom", "w") as file:
        file.create_dataset("matrix", data=COUNTS.T.astype(np.float32), chunks=(8, 64))
        file["row_attrs/Gene"], file["col_attrs/CellID"] = np.array(GENES, "S"), np.array(BARCODES, "S")
        file["col_attrs/Cluster"], file["col_attrs/X_umap"] = CLUSTERS.astype("S"), np.zeros((len(COUNTS), 2))
    return home / "cells.loom", {"groupby": "Cluster"}


def mudata(home, names=("prot", "rna")):
    rna = clustered(sparse.csr_matrix(COUNTS))
    with h5py.File(home / "cells.h5mu", "w") as file:
        write_elem(file, "obs", rna.obs[::-1])
        del rna.obs["Cluster"]
        write_elem(file.create_group("mod"), names[0], rna[:, :3].copy())
        write_elem(file["mod"], names[1], rna)
    return home / "cells.h5mu", {"groupby": "Cluster"}


def parse(home):
    for name, counts in (("DGE_unfiltered", COUNTS[:, ::-1]), ("DGE_filtered", COUNTS)):
        (folder := home / "all-sample" / name).mkdir(parents=True)
        scipy.io.mmwrite(folder / "count_matrix.mtx", sparse.coo_array(counts))
        pd.DataFrame({"gene_id": IDS, "gene_name": GENES}).to_csv(folder / "all_genes.csv", index=False)
        pd.DataFrame({"bc_wells": BARCODES, "sample": "a"}).to_csv(folder / "cell_metadata.csv", index=False)
    return home, {"clusters": write_clusters(home / "clusters.csv")}


def count_table(home, table, **options):
    table.to_csv(home / "counts.txt.gz", **options)
    return home / "counts.txt.gz", {"clusters": write_clusters(home / "clusters.csv")}


def multi(home, below="", count="count"):
    sample = home / "outs/per_sample_outs/one" / count
    write_folder(home / "outs/multi/count/raw_feature_bc_matrix", 2)
    write_folder(sample / "sample_filtered_feature_bc_matrix", suffix=".gz")
    write_h5(sample / "sample_filtered_feature_bc_matrix.h5")
    (clustering := sample / "analysis/clustering/gene_expression_graphclust").mkdir(parents=True)
    write_clusters(clustering / "clusters.csv")
    return home / below, {}


def seuratdisk(home):
    """Scaled values in X, and the rest in a raw whose table of genes is a plain group."""
    cells = clustered(sparse.csr_matrix(COUNTS))
    cells.raw, cells.X = cells, -np.ones(COUNTS.shape)
    cells.write_h5ad(home / "cells.h5ad")
    with h5py.File(home / "cells.h5ad", "r+") as file:
        for name in ("encoding-type", "encoding-version", "column-order"):
            del file["raw/var"].attrs[name]
    return home / "cells.h5ad", {"groupby": "Cluster"}


FORMS = {
    "Loom": loom,
    "MuData": mudata,
    "Parse": parse,
    "genes by cells": lambda home: count_table(home, TABLE.T),
    "cells by genes": lambda home: count_table(home, TABLE),
    "write.table": lambda home: count_table(home, TABLE.T, sep="\t", index_label=False),
    "multi's run": multi,
    "multi's outs": lambda home: multi(home, "outs"),
    "per_sample_outs": lambda home: multi(home, "outs/per_sample_outs"),
    "a sample, with no count folder": lambda home: multi(home, "outs/per_sample_outs/one", ""),
    "a sample's h5": lambda home: multi(
        home, "outs/per_sample_outs/one/count/sample_filtered_feature_bc_matrix.h5"
    ),
    "SeuratDisk": seuratdisk,
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_markers_of_its_cells(form, tmp_path):
    path, options = FORMS[form](tmp_path)
    assert_frame_equal(
        schilda.find_markers(path, **options), schilda.find_markers(clustered(), groupby="Cluster")
    )


@pytest.mark.parametrize("form", ["Loom", "MuData", "Parse", "genes by cells", "multi's outs"])
def test_the_command_writes_each_as_labelled_cells(form, tmp_path):
    path, options = FORMS[form](tmp_path)
    flags = [f"--{name}={value}" for name, value in options.items()]
    run = CliRunner().invoke(app, ["annotate", str(path), *flags, "-o", str(tmp_path / "out.h5ad")])
    assert run.exit_code == 0, run.output
    written = anndata.read_h5ad(tmp_path / "out.h5ad")
    assert_array_equal(written.X.toarray()[:, -len(GENES) :], COUNTS)
    assert set(written.obs.hilda_lineage[CLUSTERS == "2"]) == {"B cell"}


def test_what_cannot_be_chosen_or_read_is_named(tmp_path):
    write_folder(multi(tmp_path)[0] / "outs/per_sample_outs/two/count/sample_filtered_feature_bc_matrix")
    with pytest.raises(InputError, match=r"several matrices: 'per_sample_outs/one/.*'per_sample_outs/two/"):
        schilda.find_markers(tmp_path / "outs")
    with pytest.raises(InputError, match=r"MuData of 'a', 'b'.*write_h5ad"):
        schilda.find_markers(mudata(tmp_path, "ab")[0])
    with pytest.raises(InputError, match=r'SeuratDisk::Convert\("x.h5Seurat"'):
        schilda.annotate(tmp_path / "x.h5Seurat")
    with pytest.raises(InputError, match="not their table of counts"):
        schilda.annotate(
            count_table(tmp_path, TABLE.reset_index(drop=True))[0], clusters=tmp_path / "clusters.csv"
        )


@pytest.mark.parametrize("pattern", ["{}", "gene_{}", "ENSSSCG000000{:05}.2"])
@pytest.mark.parametrize("column", ["gene_symbols", "feature_name", "Gene"])
def test_genes_that_are_numbered_go_by_the_symbols_in_var(pattern, column):
    cells = clustered()
    cells.var_names = ids = [pattern.format(number) for number in range(len(GENES))]
    cells.raw = cells
    cells.var[column] = pd.Categorical([*GENES[:-2], GENES[0], None])
    for layer in ("X", "raw"):
        assert as_cells(cells, layer=layer).expression().genes == [*GENES[:-2], *ids[-2:]]
    assert as_cells(cells, symbols=False).expression().genes == ids


def test_missing_values_after_an_outer_join_are_named():
    halves = clustered(COUNTS.astype(float))[:120, 1:], clustered(COUNTS.astype(float))[120:]
    with pytest.raises(InputError, match='join="inner"'):
        schilda.annotate(anndata.concat(halves, join="outer"), groupby="Cluster")
    assert len(schilda.annotate(anndata.concat(halves, join="inner"), groupby="Cluster").table) == 3
