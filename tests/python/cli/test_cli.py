import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import schilda
from schilda import progress
from schilda.api import doctor
from schilda.cli import main
from schilda.cli.terminal import reporting
from tests.python.support.textbook import BLOOD, FORMATS, blood_cells, contents, seurat_table

HEAVY = {"numba", "anndata", "openai", "neo4j", "rpy2", "dask", "matplotlib", "torch"}


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    seurat_table(BLOOD).to_csv(folder / "markers.csv", index=False)
    seurat_table({"a": [f"probe{n}x" for n in range(10)]}).to_csv(folder / "probes.csv", index=False)
    seurat_table({"a": ["ENSG00000167286", "ENSG00000198851"]}).to_csv(folder / "ids.csv", index=False)
    cells = blood_cells()
    cells.obs["sample"] = "one"
    cells.write_h5ad(folder / "cells.h5ad")
    logged = np.log1p(cells.X.toarray())
    cells.X = (logged - logged.mean(axis=0)) / logged.std(axis=0)
    cells.write_h5ad(folder / "scaled.h5ad")
    (folder / "cut.h5ad").write_bytes((folder / "cells.h5ad").read_bytes()[:5000])
    (folder / "cut.csv").write_bytes((folder / "markers.csv").read_bytes()[:-25])
    next(shutil.copytree(FORMATS / "graph-1", folder / "damaged").glob("marker_of.*")).write_bytes(b"PAR1")
    (folder / "out.csv").write_text("old")
    return folder


@pytest.fixture
def run(inputs, tmp_path, monkeypatch, capsys):
    """Runs the command among the inputs. Gives what it exits with, its output and its log."""
    monkeypatch.chdir(shutil.copytree(inputs, tmp_path / "work"))

    def run(line):
        monkeypatch.setattr(sys, "argv", ["schilda", *shlex.split(line)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run


def test_labels_go_to_the_file_and_terminal_and_logs_to_standard_error(run):
    code, shown, log = run("annotate markers.csv --tissue PBMC -o out.csv --explain B")
    assert code == 0
    assert pd.read_csv("out.csv").lineage.tolist() == ["T cell", "B cell", "monocyte"]
    assert shown.startswith("cluster ")
    assert "Cluster B: " in shown
    assert "3 human clusters" in log


def test_quiet_keeps_only_warnings(run):
    log = run("-q annotate markers.csv --tissue xyzzy")[2]
    assert [line.split(":")[0] for line in log.splitlines()] == ["Warning"]


def test_quiet_prints_only_what_goes_to_no_file(run):
    assert run("-q annotate markers.csv -o out.csv")[1:] == ("", "")
    assert run("-q annotate markers.csv -o out.csv --explain B")[1].startswith("\nCluster B: ")
    assert run("-q annotate markers.csv")[1].startswith("cluster ")
    assert run("-q graph query markers hepatocyte -o genes.csv")[1:] == ("", "")


def test_json_holds_the_whole_result(run):
    run("annotate markers.csv -o out.json")
    assert json.loads(Path("out.json").read_text()) == schilda.annotate("markers.csv").to_dict()


def test_cells_are_labelled_in_place_when_asked(run):
    assert run("annotate cells.h5ad --groupby cluster --key-added fine -o cells.h5ad --overwrite")[0] == 0
    assert schilda.results("cells.h5ad", key="fine").row("T")["lineage"] == "T cell"


def test_markers_are_written_and_can_be_labelled(run):
    assert run("markers cells.h5ad --groupby cluster --only-pos -o out.csv")[0] == 0
    assert pd.read_csv("out.csv").groupby("cluster").gene.agg(set).to_dict() == {
        name: set(genes) for name, genes in BLOOD.items()
    }
    assert schilda.annotate("out.csv").row("B")["lineage"] == "B cell"


@pytest.mark.parametrize(
    ("line", "cause", "remedy"),
    [
        ("annotate absent.csv -o out.csv", "absent.csv", "path"),
        ("annotate absent.h5ad --groupby cluster -o out.csv", "absent.h5ad", "path"),
        ("annotate cut.csv -o out.csv", "truncated", "again"),
        ("annotate cut.h5ad --groupby cluster -o out.csv", "cut short", "again"),
        ("annotate cells.h5ad -o out.csv", "No --groupby", "'cluster'"),
        ("annotate cells.h5ad --groupby leiden -o out.csv", "'leiden'", "'cluster'"),
        ("markers cells.h5ad --groupby leiden -o out.csv", "'leiden'", "'cluster'"),
        ("annotate scaled.h5ad --groupby cluster -o out.csv", "scaled", "counts"),
        ("markers scaled.h5ad --groupby cluster -o out.csv", "scaled", "counts"),
        ("annotate cells.h5ad --groupby sample -o out.csv", "one group", "marker list"),
        ("annotate probes.csv -o out.csv", "0 of the 10", "symbols"),
        ("annotate ids.csv --species mouse -o out.csv", "human ids", "leave the species out"),
        ("annotate markers.csv -o markers.csv", "also an input", "--overwrite"),
        ("annotate cells.h5ad --groupby cluster -o ./cells.h5ad", "also an input", "--overwrite"),
        ("annotate markers.csv -o out.h5ad", "out.h5ad", ".csv"),
        ("annotate markers.csv -o absent/out.csv", "folder", "another path"),
        ("annotate markers.csv --graph damaged -o out.csv", "damaged", "fresh copy"),
        ("graph info --graph damaged", "damaged", "fresh copy"),
        ("markers markers.csv -o out.csv", "no cells", ".h5ad"),
    ],
)
def test_bad_input_gets_one_message_and_changes_no_file(run, line, cause, remedy):
    before = contents(Path())
    message, shown, log = run(f"-q {line}")
    assert (shown, log) == ("", "")
    assert message.startswith("Error: ")
    assert cause in message
    assert remedy in message
    assert contents(Path()) == before


def test_graph_info(run):
    graph = schilda.load_graph()
    assert json.loads(run("graph info --json")[1]) == graph.info()
    shown = run("graph info")[1]
    assert all(word in shown for word in (graph.version, *graph.sources))


def test_doctor_fails_only_with_a_library_missing(run, monkeypatch):
    assert run("doctor")[0] == 0
    monkeypatch.setitem(doctor.REQUIRED, "no_such_module", "no-such-library")
    code, shown, _ = run("doctor")
    assert code == 1
    assert "pip install no-such-library" in shown


@pytest.mark.parametrize("command", ["", "annotate", "markers", "graph info", "doctor"])
def test_help_has_an_example(run, command):
    assert f"schilda {command}" in run(f"{command} --help")[1].partition("Example")[2]


def test_progress_shows_on_a_terminal(monkeypatch, capsys):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    with reporting(quiet=False):
        list(progress.track(range(3), "Testing genes"))
    shown, log = capsys.readouterr()
    assert (shown, "Testing genes" in log) == ("", True)


def process(*arguments, **environment):
    return subprocess.run(
        [sys.executable, *arguments], capture_output=True, text=True, env=os.environ | environment
    )


def test_a_failing_process_prints_one_line(tmp_path):
    done = process("-m", "schilda", "annotate", tmp_path / "absent.csv")
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (1, "", 1)


def test_a_marker_table_needs_no_heavy_library_and_no_unicode_terminal(tmp_path):
    seurat_table({"β": BLOOD["T"]}).to_csv(tmp_path / "markers.csv", index=False)
    command = ["-m", "schilda", "annotate", tmp_path / "markers.csv", "-o", tmp_path / "out.json"]
    done = process("-X", "importtime", *command, PYTHONIOENCODING="ascii")
    imported = {line.split("|")[-1].strip().split(".")[0] for line in done.stderr.splitlines()}
    assert (done.returncode, "T cell" in done.stdout) == (0, True)
    assert imported & (HEAVY | {"pandas"}) == {"pandas"}


def test_cells_need_neither_dask_nor_numbas_compiler(inputs):
    command = ["-m", "schilda", "markers", inputs / "cells.h5ad", "--groupby", "cluster"]
    assert process(*command).returncode == 0  # It compiles the kernels.
    done = process("-X", "importtime", *command)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert imported & {"anndata", "dask.array", "xarray", "numba.np.arraymath"} == {"anndata"}
