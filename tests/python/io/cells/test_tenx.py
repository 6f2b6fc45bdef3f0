import subprocess
import sys

import h5py
import pytest
from anndata import read_h5ad
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal

import schilda
from schilda.errors import InputError
from schilda.io.inputs import open_anndata
from tests.python.support.cell_samples import (
    BARCODES,
    CLUSTERS,
    GENES,
    IDS,
    clustered,
    with_antibodies,
    write_clusters,
    write_folder,
    write_h5,
)

FORMS = {
    "v3": lambda home: write_folder(home / "m", suffix=".gz"),
    "v3 unpacked": lambda home: write_folder(write_folder(home / "m", suffix=".gz")),
    "v2": lambda home: write_folder(home / "m", 2),
    "GEO": lambda home: write_folder(home / "m", 2, "GSM1_a+b_", ".gz"),
    "one of several": lambda home: write_folder(write_folder(home, 2, "b."), 3, "a.") / "a.matrix.mtx",
    "outs": lambda home: write_folder(home / "outs/filtered_feature_bc_matrix").parent,
    "genomes": lambda home: write_folder(home / "filtered_gene_bc_matrices/hg19", 2).parent,
    "h5 v3": lambda home: write_h5(home / "m.h5"),
    "h5 v2": lambda home: write_h5(home / "m.h5", 2),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_markers_of_its_genes(form, tmp_path):
    found = schilda.find_markers(FORMS[form](tmp_path), clusters=write_clusters(tmp_path / "clusters.csv"))
    assert_frame_equal(found, schilda.find_markers(clustered(), groupby="Cluster"), check_exact=True)


@pytest.mark.parametrize("form", ["v3", "h5 v3"])
def test_the_command_writes_all_features_and_the_labels(form, tmp_path):
    arguments = [
        FORMS[form](tmp_path),
        "--clusters",
        write_clusters(tmp_path / "c.csv"),
        "-o",
        tmp_path / "o.h5ad",
    ]
    subprocess.run([sys.executable, "-m", "schilda", "annotate", *arguments], check=True)
    written = read_h5ad(tmp_path / "o.h5ad")
    assert_array_equal(written.X.toarray(), with_antibodies()[0])
    assert (list(written.obs_names), list(written.obs.Cluster)) == (BARCODES, list(CLUSTERS))
    assert list(written.var_names) == ["CD14.1", *GENES]
    assert written.obs.hilda_lineage[CLUSTERS == "2"].str.contains("B cell").all()
    assert list(schilda.results(written).table.cluster) == ["1", "2", "10"]


def test_a_repeated_name_gives_way_to_its_id(tmp_path):
    genes = write_folder(tmp_path, 2) / "genes.tsv"
    genes.write_text(genes.read_text().replace("RPS6", "TBCE"))
    assert list(open_anndata(tmp_path).var_names) == [*GENES[:-1], IDS[-1]]


def rewrite(name, change):
    return lambda folder: (folder / name).write_bytes(change((folder / name).read_bytes()))


def header(sizes):
    return rewrite("matrix.mtx", lambda text: b"%s\n%s\n1 1 1\n" % (text.splitlines()[0], sizes))


@pytest.mark.parametrize(
    ("suffix", "damage", "message"),
    [
        ("", rewrite("matrix.mtx", lambda text: text[:-200]), "cut short"),
        (".gz", rewrite("matrix.mtx.gz", lambda text: text[:-200]), "truncated"),
        (".gz", rewrite("barcodes.tsv.gz", lambda text: text[:-20]), "truncated"),
        ("", rewrite("barcodes.tsv", lambda text: text[:-38]), "240 barcodes, but 26 and 238"),
        ("", rewrite("matrix.mtx", lambda text: b""), "cut short"),
        ("", header(b"26 240 900000000000"), "900,000,000,000 entries"),
        ("", header(b"26 240000000000 1"), "240,000,000,000 barcodes"),
        ("", lambda folder: (folder / "features.tsv").unlink(), "no features.tsv"),
        ("", lambda folder: (folder / "matrix.mtx").unlink(), "no matrix.mtx"),
        ("", lambda folder: write_folder(folder, prefix="other_"), "several matrices"),
    ],
)
def test_a_damaged_folder_is_refused(suffix, damage, message, tmp_path):
    damage(write_folder(tmp_path, suffix=suffix))
    with pytest.raises(InputError, match=message):
        schilda.find_markers(tmp_path, clusters=clustered().obs)


@pytest.mark.parametrize("keys", [["barcodes"], ["data", "indices"], ["indptr"], ["shape"]])
def test_an_h5_that_claims_an_absurd_size_is_refused(keys, tmp_path):
    with h5py.File(write_h5(tmp_path / "m.h5"), "r+") as file:
        for key in keys:
            dtype = file["matrix"][key].dtype
            del file["matrix"][key]
            file["matrix"].create_dataset(key, (10**12,), dtype, chunks=True)
    with pytest.raises(InputError, match=r"are missing|do not fit"):
        open_anndata(tmp_path / "m.h5")


def test_a_truncated_h5_and_missing_clusters_are_explained(tmp_path):
    with pytest.raises(InputError, match="with clusters,"):
        schilda.annotate(write_h5(tmp_path / "m.h5"))
    rewrite("m.h5", lambda data: data[:-500])(tmp_path)
    with pytest.raises(InputError, match="cut short"):
        open_anndata(tmp_path / "m.h5")
