"""What pyproject.toml declares, and the places where libraries' versions differ. See .ci/versions.sh."""

import ast
import re
import sys
import tomllib
from pathlib import Path

import pytest
from distributed import Client, LocalCluster
from pandas.testing import assert_frame_equal
from scipy import sparse
from typer.testing import CliRunner

import schilda
from schilda.api import doctor
from schilda.cli import app
from tests.python.support.cell_samples import COUNTS, clustered, write_store

ROOT = Path(__file__).parents[2]
FROM_EXTRAS = {"anndata2ri", "dask", "distributed", "rpy2", "torch"}
THROUGH_PANDAS = {"xlsxwriter"}


def imported_by(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module


def test_the_libraries_imported_are_those_declared_and_checked_by_doctor():
    modules = {name.partition(".")[0] for path in (ROOT / "py").rglob("*.py") for name in imported_by(path)}
    libraries = modules - sys.stdlib_module_names - FROM_EXTRAS - {"schilda"}
    assert libraries | THROUGH_PANDAS == set(doctor.REQUIRED)
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    assert {re.match(r"[\w-]+", line)[0] for line in declared} == set(doctor.REQUIRED.values())


def test_a_missing_argument_is_refused_before_the_command_runs():
    """Older typer passes None with a newer click."""
    assert "Missing argument" in CliRunner().invoke(app, ["annotate"]).output


@pytest.fixture(scope="module")
def client():
    options = {
        "protocol": "tcp",
        "dashboard_address": "127.0.0.1:0",
        "scheduler_kwargs": {"dashboard": False},
    }
    with (
        LocalCluster(
            n_workers=1, threads_per_worker=1, processes=False, host="127.0.0.1", **options
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.mark.parametrize("form", ["h5ad", 2, 3])
def test_each_form_of_stored_cells_gives_the_same_markers_on_a_cluster(form, client, tmp_path):
    cells = clustered(sparse.csr_matrix(COUNTS))
    path = tmp_path / ("cells.h5ad" if form == "h5ad" else "cells.zarr")
    if form == "h5ad":
        cells.write_h5ad(path)
    else:
        write_store(cells, path, form)
    expected = schilda.find_markers(cells, groupby="Cluster")
    assert len(expected) >= 18
    assert_frame_equal(schilda.find_markers(path, groupby="Cluster", client=client), expected)
