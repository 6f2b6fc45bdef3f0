"""What only Windows does. .ci/windows.sh runs these."""

import _winapi
import subprocess
import sys

import pytest
from typer.testing import CliRunner

import schilda
from schilda.cli import app
from schilda.errors import command_line
from schilda.files import scratch_folder

KILLED = """
import os, sys
from schilda.files import scratch_folder

with scratch_folder(sys.argv[1]) as folder:
    (folder / "matrix").write_text("values")
    os.kill(os.getpid(), 9)
"""
FILE_SHARE_READ = 1


def test_a_printed_command_reaches_its_program_through_cmd():
    words = ["gene=Gene Name", "numba<0.63", r"C:\Program Files (x86)\R", "a&b"]
    line = command_line([sys.executable, "-c", "import sys; print(sys.argv[1:])", *words])
    assert subprocess.run(line, shell=True, capture_output=True, text=True).stdout.strip() == str(words)


def test_a_killed_runs_folder_is_removed_and_a_live_one_is_not(tmp_path):
    with scratch_folder(tmp_path) as live:
        (live / "matrix").write_text("values")
        subprocess.run([sys.executable, "-c", KILLED, tmp_path], capture_output=True)
        assert len(list(tmp_path.glob("*/matrix"))) == 2
        with scratch_folder(tmp_path):
            assert list(tmp_path.glob("*/matrix")) == [live / "matrix"]
    assert not list(tmp_path.iterdir())


def test_an_output_that_is_open_in_excel_is_refused_before_the_work(tmp_path, monkeypatch):
    (tmp_path / "markers.txt").write_text("CD3D\nCD3E\n")
    (output := tmp_path / "labels.csv").write_text("old")
    monkeypatch.setattr(schilda, "annotate", lambda *_, **__: pytest.fail("The work was started."))
    access = _winapi.GENERIC_READ | _winapi.GENERIC_WRITE
    as_excel_does = _winapi.CreateFile(str(output), access, FILE_SHARE_READ, 0, _winapi.OPEN_EXISTING, 0, 0)
    try:
        run = CliRunner().invoke(app, ["annotate", str(tmp_path / "markers.txt"), "-o", str(output)])
    finally:
        _winapi.CloseHandle(as_excel_does)
    assert "open in Excel" in f"{run.output} {run.exception}"
    assert output.read_text() == "old"
