"""Small sets of cells, and Cell Ranger's ways of storing them."""

import gzip
import io
import itertools

import anndata
import h5py
import numpy as np
import pandas as pd
import scipy.io
import zarr
from anndata import AnnData
from scipy import sparse

from schilda.io.cells.arrays import quietly

MARKERS = {
    "1": ["CD3D", "CD3E", "CD3G", "IL7R", "TRAC", "CD2"],
    "2": ["MS4A1", "CD79A", "CD79B", "CD19", "BANK1", "PAX5"],
    "10": ["CD14", "LYZ", "S100A8", "S100A9", "FCN1", "VCAN"],
}
GENES = [*itertools.chain(*MARKERS.values()), "ACTB", "GAPDH", "B2M", "MALAT1", "TBCE", "RPL3", "RPS6"]
IDS = [f"ENSG{number:011}" for number in range(900_000, 900_000 + len(GENES))]
BARCODES = ["".join(letters) + "ACGTACGTACGT-1" for letters in itertools.product("ACGT", repeat=4)][:240]
CLUSTERS = np.random.default_rng(0).choice(list(MARKERS), len(BARCODES))
_rates = np.array([[6 if gene in MARKERS[cluster] else 0.05 for gene in GENES] for cluster in CLUSTERS])
_rates[:, -7:] = 5
COUNTS = np.random.default_rng(1).poisson(_rates).astype(np.int32)


def clustered(matrix=COUNTS):
    obs = pd.DataFrame({"Cluster": pd.Categorical(CLUSTERS, list(MARKERS))}, BARCODES)
    return AnnData(matrix, obs, pd.DataFrame(index=GENES))


def write_store(cells, path, zarr_format):
    """Older anndata must be told the format in a setting. Newer anndata has none, and follows the group."""
    settings = {"zarr_write_format": zarr_format} if hasattr(anndata.settings, "zarr_write_format") else {}
    with quietly(), anndata.settings.override(**settings):
        anndata.io.write_elem(zarr.open_group(path, mode="w", zarr_format=zarr_format), "/", cells)
        zarr.consolidate_metadata(path)


def write_clusters(path):
    pd.DataFrame({"Barcode": BARCODES, "Cluster": CLUSTERS}).to_csv(path, index=False)
    return path


def with_antibodies():
    """An antibody that is named like a gene comes first, and would swamp each cell's total."""
    counts = np.hstack([np.arange(len(COUNTS), dtype=np.int32)[:, None] * 50, COUNTS])
    return counts, [["CD14", *IDS], ["CD14", *GENES], ["Antibody Capture"] + ["Gene Expression"] * len(GENES)]


def write_folder(folder, version=3, prefix="", suffix=""):
    counts, columns = with_antibodies() if version == 3 else (COUNTS, [IDS, GENES])
    scipy.io.mmwrite(matrix := io.BytesIO(), sparse.coo_array(counts.T))
    files = {
        "matrix.mtx": matrix.getvalue().decode(),
        "barcodes.tsv": "\n".join(BARCODES) + "\n",
        "features.tsv" if version == 3 else "genes.tsv": "\n".join(
            map("\t".join, zip(*columns, strict=True))
        ),
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / f"{prefix}{name}{suffix}").write_bytes(
            gzip.compress(text.encode()) if suffix else text.encode()
        )
    return folder


def write_h5(path, version=3):
    counts, columns = with_antibodies() if version == 3 else (COUNTS, [IDS, GENES])
    keys = (
        ["features/id", "features/name", "features/feature_type"] if version == 3 else ["genes", "gene_names"]
    )
    # Cell Ranger lists each cell's genes from last to first.
    turned = sparse.csr_array(counts[:, ::-1])
    with h5py.File(path, "w") as file:
        group = file.create_group("matrix" if version == 3 else "GRCh38")
        group["data"], group["indptr"] = turned.data, turned.indptr.astype(np.int64)
        group["indices"] = counts.shape[1] - 1 - turned.indices.astype(np.int64)
        group["shape"], group["barcodes"] = counts.T.shape, np.array(BARCODES, "S")
        for key, column in zip(keys, columns, strict=True):
            group[key] = np.array(column, "S")
    return path
