import os
import signal
import sys
import tempfile

import dask.array
import h5py
import numpy as np
import pytest
from anndata import read_h5ad
from distributed import Client, LocalCluster
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal
from scipy import sparse

import schilda
from schilda import progress
from schilda.errors import InputError, SchildaError
from schilda.io.cells import arrays
from schilda.io.inputs import as_cells
from schilda.stats import blocks, stored
from tests.python.support.cell_samples import COUNTS, clustered

LAYOUTS = [sparse.csr_matrix, sparse.csc_matrix, np.array]
PHASES = {
    "in memory": ["Finding markers"],
    "by cell": ["Sorting values by gene", "Finding markers"],
    "by gene": ["Adding up counts", "Finding markers"],
}
VALUES = {
    "counts": COUNTS,
    "large counts": COUNTS * np.arange(1, 241)[:, None] * 100,
    "corrected": COUNTS * np.random.default_rng(0).uniform(2, 3, COUNTS.shape),
    "logs": np.log1p(COUNTS / COUNTS.sum(axis=1, keepdims=True) * 1e4).astype(np.float32),
}


@pytest.fixture(autouse=True)
def scratch(monkeypatch, tmp_path):
    """Blocks so small that the samples span many. No test may leave a spill behind."""
    monkeypatch.setattr(stored, "STRETCH_ENTRIES", 500)
    monkeypatch.setattr(arrays, "STRETCH_ENTRIES", 500)
    monkeypatch.setattr(blocks, "BLOCK_AREA", 25 * 70)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    yield
    assert not list(tmp_path.glob(".schilda-*"))


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    options["scheduler_kwargs"] = {"dashboard": False}
    with LocalCluster(n_workers=2, processes=True, **options) as cluster, Client(cluster) as client:
        yield client


def saved(matrix, path):
    adata = clustered(matrix)
    with arrays.quietly():
        (adata.write_zarr if path.suffix == ".zarr" else adata.write_h5ad)(path)
    return path


def assert_same_markers(x, expected, **options):
    found = schilda.find_markers(x, groupby="Cluster", **options)
    assert len(found) > 20
    assert_frame_equal(found, schilda.find_markers(expected, groupby="Cluster"), check_exact=True)


@pytest.mark.parametrize("name", ["cells.h5ad", "cells.zarr"])
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("values", VALUES)
def test_streamed_markers_equal_those_in_memory(values, layout, name, tmp_path):
    assert_same_markers(saved(layout(VALUES[values]), tmp_path / name), clustered(VALUES[values]))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_backed_objects_and_their_views(layout, tmp_path):
    backed = read_h5ad(saved(layout(COUNTS), tmp_path / "cells.h5ad"), backed="r")
    shuffled = np.random.default_rng(0).permutation(240)[:150]
    for index in (slice(None), (slice(20, 200), slice(2, 22)), shuffled, np.arange(240) % 3 > 0):
        assert_same_markers(backed[index], clustered()[index])
    backed.file.close()


def test_a_dask_array_is_read_in_blocks():
    assert_same_markers(clustered(dask.array.from_array(COUNTS, (50, 25))), clustered())


@pytest.mark.parametrize("layout", LAYOUTS)
def test_workers_give_the_same_markers(layout, client, tmp_path):
    adata = clustered(layout(VALUES["corrected"]))
    assert_same_markers(adata, adata, client=client)
    assert_same_markers(saved(adata.X, tmp_path / "cells.zarr"), adata, client=client.scheduler.address)
    backed = read_h5ad(saved(adata.X, tmp_path / "cells.h5ad"), backed="r+")
    assert_same_markers(backed, adata, client=client)
    backed.file.close()


@pytest.mark.parametrize("layout", ["in memory", "by cell", "by gene"])
def test_a_worker_may_be_killed_in_each_phase_and_between_them(layout, client, tmp_path):
    matrix = (sparse.csc_matrix if layout == "by gene" else sparse.csr_matrix)(COUNTS)
    x, killed = clustered(matrix) if layout == "in memory" else saved(matrix, tmp_path / "cells.h5ad"), []

    def kill(task, done, total):
        is_between = layout == "by cell" and done == total and len(killed) == 1
        if (done == 1 or is_between) and task in PHASES[layout] and (task, done) not in killed:
            process = client.submit(os.getpid, pure=False).result()
            os.kill(process, signal.SIGKILL)
            killed.append((task, done))

    # The worker takes all that it held with it. Its nanny starts another.
    with progress.listening(kill):
        found = schilda.find_markers(x, groupby="Cluster", client=client)
    assert [task for task, done in killed if done == 1] == PHASES[layout]
    assert_frame_equal(found, schilda.find_markers(clustered(), groupby="Cluster"), check_exact=True)


def test_workers_give_the_same_labels(client, tmp_path):
    found = schilda.annotate(saved(COUNTS, tmp_path / "cells.h5ad"), groupby="Cluster", client=client)
    assert_frame_equal(found.table, schilda.annotate(clustered(), groupby="Cluster").table, check_exact=True)


@pytest.mark.parametrize("on_workers", [False, True])
@pytest.mark.parametrize("on_disk", [False, True])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_blocks_of_cells_come_in_order(layout, on_disk, on_workers, client, tmp_path):
    x = saved(layout(COUNTS), tmp_path / "cells.h5ad") if on_disk else clustered(layout(COUNTS))
    expression, reports = as_cells(x).expression(), []
    with progress.listening(lambda *report: reports.append(report)):
        outcomes = blocks.map_cell_blocks(
            lambda *given: (*given, os.getpid()), expression, "Looking", client=client if on_workers else None
        )
        found, cells, processes = zip(*outcomes, strict=True)
    assert [(span.start, span.stop) for span in cells] == [(0, 70), (70, 140), (140, 210), (210, 240)]
    assert all(block.format == "csr" and block.has_canonical_format for block in found)
    assert_array_equal(sparse.vstack(found).toarray(), COUNTS)
    assert (os.getpid() in processes) != on_workers
    assert reports[-1] == ("Looking", 4, 4)


@pytest.mark.parametrize("layout", LAYOUTS[:2])
def test_a_file_is_read_in_few_passes_and_never_whole(layout, tmp_path, monkeypatch):
    path, reads, read = saved(layout(COUNTS), tmp_path / "cells.h5ad"), [], h5py.Dataset.__getitem__

    def counted(dataset, index, **options):
        values = read(dataset, index, **options)
        reads.extend([len(values)] if dataset.name == "/X/data" else [])
        return values

    monkeypatch.setattr(h5py.Dataset, "__getitem__", counted)
    cells = as_cells(path)
    assert not reads
    expression = cells.expression()
    reads.clear()
    list(blocks.map_gene_blocks(lambda *_: None, expression, "Looking"))
    assert max(reads) < 750
    assert sum(reads) == np.count_nonzero(COUNTS) * (1 if layout is sparse.csr_matrix else 2)


@pytest.mark.parametrize("on_workers", [False, True])
@pytest.mark.parametrize(("key", "value", "message"), [("data", -1, "negative"), ("indices", 99, "outside")])
def test_a_fault_beyond_the_sample_is_refused(key, value, message, on_workers, client, tmp_path, monkeypatch):
    monkeypatch.setattr("schilda.stats.expression.SAMPLED_CELLS", 2)
    with h5py.File(saved(sparse.csr_matrix(COUNTS), tmp_path / "cells.h5ad"), "r+") as file:
        file["X"][key][1500] = value
    with pytest.raises(InputError, match=message):
        schilda.find_markers(
            tmp_path / "cells.h5ad", groupby="Cluster", client=client if on_workers else None
        )


def test_a_missing_extra_names_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(SchildaError, match="pip install distributed"):
        schilda.find_markers(clustered(), groupby="Cluster", client="tcp://127.0.0.1:8786")


def test_a_temporary_folder_that_cannot_be_used_is_explained(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    with pytest.raises(InputError, match="TMPDIR"):
        schilda.find_markers(saved(COUNTS, tmp_path / "cells.h5ad"), groupby="Cluster")
