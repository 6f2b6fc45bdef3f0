import subprocess
import sys

import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from schilda import InputError
from schilda.cli import app
from schilda.io.cells.cell_copies import write_cells
from schilda.io.inputs import open_anndata
from schilda.io.outputs import TABLE_SUFFIXES, check_output, spreadsheet_safe, unescaped, write_table
from tests.python.support.textbook import blood_cells

FORMULAS = ["=1+1", "+A1", "-A1", "@SUM(A1)", "\t=1"]
TABLE = pd.DataFrame({"cluster": [*FORMULAS, "-1", "T"], "score": -0.5})


@pytest.mark.parametrize(("name", "separator"), [("a.csv", ","), ("a.TSV", "\t"), ("a.csv.gz", ",")])
def test_formulas_are_quoted_in_text_files(tmp_path, name, separator):
    write_table(TABLE, tmp_path / name)
    read = pd.read_csv(tmp_path / name, sep=separator)
    assert read.cluster.tolist() == [f"'{formula}" for formula in FORMULAS] + ["-1", "T"]
    assert set(read.score) == {-0.5}


def test_formulas_are_text_in_a_workbook(tmp_path):
    write_table(TABLE, tmp_path / "a.xlsx")
    cells = openpyxl.load_workbook(tmp_path / "a.xlsx").active["A"][1:]
    assert [(cell.value, cell.data_type) for cell in cells] == [(name, "s") for name in TABLE.cluster]


def test_parquet_is_exact(tmp_path):
    write_table(TABLE, tmp_path / "a.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "a.parquet"), TABLE)


@settings(max_examples=50)
@given(st.text("'=+-@ 1a", max_size=5))
def test_quoting_can_be_undone(text):
    assert unescaped(spreadsheet_safe(pd.DataFrame({"a": [text]})).a[0]) == text


@pytest.mark.parametrize("shape", [(2**20, 1), (1, 2**14 + 1)])
def test_a_table_beyond_a_sheet_is_refused(tmp_path, shape):
    with pytest.raises(InputError, match=r"Write a \.csv"):
        write_table(pd.DataFrame(0, range(shape[0]), range(shape[1])), tmp_path / "a.xlsx")


def test_every_writer_names_a_full_disk_and_keeps_the_old_file(tmp_path):
    # With -B, since Python would keep a .pyc that the limit has cut short.
    command = [
        sys.executable,
        "-B",
        "-W",
        "ignore",
        "-m",
        "tests.python.support.full_disk",
        tmp_path,
    ]
    run = subprocess.run(command, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert "Traceback" not in run.stderr
    assert len(run.stdout.split()) == 12


@pytest.mark.parametrize("change", ["order", "result"])
def test_cells_that_another_job_replaced_are_not_copied(tmp_path, change):
    cells, path = blood_cells(), tmp_path / "cells.h5ad"
    write_cells(cells, path)
    opened = open_anndata(path)
    if change == "result":
        cells.uns["fine"] = {"format_version": 1}
    write_cells(cells[::-1].copy() if change == "order" else cells, path)
    with pytest.raises(InputError, match="changed during this run"):
        write_cells(opened, tmp_path / "copy.h5ad")


def test_two_tables_do_not_share_a_file(tmp_path):
    path = str(tmp_path / "genes.csv")
    with pytest.raises(InputError, match="Both tables"):
        command = ["knockout", "cells.h5ad", "TCF7", "-o", path, "--pathways", path]
        CliRunner().invoke(app, command, catch_exceptions=False)


def test_a_link_to_the_input_is_the_input(tmp_path):
    (tmp_path / "in.csv").touch()
    (tmp_path / "link.csv").symlink_to(tmp_path / "in.csv")
    with pytest.raises(InputError, match="also an input"):
        check_output(tmp_path / "link.csv", TABLE_SUFFIXES, [None, tmp_path / "in.csv"])
