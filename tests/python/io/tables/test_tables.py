import csv
import gzip
import io
import tracemalloc

import openpyxl
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from schilda.errors import InputError
from schilda.io import limits
from schilda.io.markers.marker_tables import read_markers
from schilda.io.tables.rds import NotATableError
from schilda.io.tables.table_files import read_table
from tests.python.support.marker_samples import SAMPLES, saved, seurat_table

CLUSTERS = {"barcode": ["AAAC-1", "AAAG-1", "AACT-1"], "cluster": ["01", "NA", ""]}


@pytest.mark.parametrize(
    "text",
    [
        "barcode,cluster\nAAAC-1,01\nAAAG-1,NA\nAACT-1,\n",
        "\ufeffMy clusters\r\n\r\nBarcode; Cluster \r\nAAAC-1;01\r\n;\r\nAAAG-1; NA\r\nAACT-1;\r\n",
        'Exported\t2024\nbarcode\tcluster\n"AAAC-1"\t01\n\nAAAG-1\tNA\nAACT-1\t\n',
    ],
)
def test_a_table_comes_back_as_text(text, tmp_path):
    assert read_table(saved(tmp_path, text), expected=CLUSTERS).to_dict("list") == CLUSTERS


def test_a_title_is_passed_over_with_no_names_to_go_by(tmp_path):
    table = read_table(saved(tmp_path, "Clusters of sample 4\n\nid,k\nAAAC-1,1\nAAAG-1,2\n"))
    assert table.to_dict("list") == {"id": ["AAAC-1", "AAAG-1"], "k": ["1", "2"]}


def test_row_names_of_write_table_get_a_column():
    table = read_table(SAMPLES / "seurat_table.txt")
    expected = seurat_table()
    assert list(table.columns) == ["", *expected.columns]
    assert list(table[""]) == list(expected.index)


cells = st.text("ab1 ,;\t\"'\né", max_size=6).map(str.strip)


@settings(max_examples=150)
@example(pairs=[("", "1\n1\n1"), ("1\n1", "1\n1")], separator=";", quoting=0)
@given(
    st.lists(st.tuples(cells, cells), min_size=1, max_size=6),
    st.sampled_from(",;\t"),
    st.sampled_from([0, 1]),
)
def test_what_the_csv_module_writes_is_read_back(tmp_path_factory, pairs, separator, quoting):
    rows = [[f"cell{number}", *pair] for number, pair in enumerate(pairs)]
    text = io.StringIO()
    csv.writer(text, delimiter=separator, quoting=quoting).writerows([["id", "cluster", "note"], *rows])
    path = saved(tmp_path_factory.getbasetemp(), text.getvalue())
    assert read_table(path, expected=["id", "cluster"]).to_numpy().tolist() == rows


@pytest.fixture
def binary_files(tmp_path):
    seurat_table().to_parquet(tmp_path / "m.parquet")
    seurat_table().to_excel(tmp_path / "m.xlsx")
    seurat_table().to_csv(tmp_path / "m.csv.gz")
    saved(tmp_path, gzip.decompress((SAMPLES / "seurat.rds").read_bytes()), "plain.rds")
    return [*tmp_path.iterdir(), SAMPLES / "seurat.rds", SAMPLES / "tibble_xz.rds"]


@pytest.mark.parametrize("share", [0.02, 0.5, 0.99])
def test_truncated_files_are_errors(binary_files, share, tmp_path):
    for path in binary_files:
        assert len(read_table(path)) == len(seurat_table())
        data = path.read_bytes()
        with pytest.raises(InputError, match="truncated"):
            read_table(saved(tmp_path, data[: int(share * len(data))], "cut"))


def test_missing_files_and_folders(tmp_path):
    with pytest.raises(InputError, match="no file"):
        read_table(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="not a file"):
        read_table(tmp_path)


def test_a_seurat_object_is_known_from_its_first_bytes(tmp_path):
    start = gzip.decompress((SAMPLES / "seurat_object.rds").read_bytes())[:100]
    for path in (SAMPLES / "seurat_object.rds", saved(tmp_path, start, "start.rds")):
        with pytest.raises(NotATableError) as raised:
            read_markers(path)
        assert raised.value.path == path


@pytest.mark.parametrize(
    ("unit", "most"),
    [("bytes", 100), ("bytes when decompressed", 1000), ("rows", 10), ("columns", 5), ("clusters", 2)],
)
def test_limits_hold_for_every_kind_of_file(binary_files, unit, most, monkeypatch):
    monkeypatch.setitem(limits.MOST, unit, most)
    for path in binary_files:
        with pytest.raises(InputError, match=f"more than {most:,} {unit},"):
            read_markers(path)


def test_a_file_past_a_limit_is_never_held(tmp_path, monkeypatch):
    path = saved(tmp_path, gzip.compress(b"0,CD3D\n" * 150_000) * 50)
    monkeypatch.setitem(limits.MOST, "bytes when decompressed", 40_000_000)
    tracemalloc.start()
    with pytest.raises(InputError, match="decompressed"):
        read_markers(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10_000_000


def test_a_stray_cell_far_away_is_refused(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["CZ1000000"] = "gene", "oops"
    book.save(tmp_path / "stray.xlsx")
    with pytest.raises(InputError, match="cells in a sheet"):
        read_table(tmp_path / "stray.xlsx")


def test_the_sheet_with_the_expected_columns_is_chosen(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as writer:
        seurat_table().drop(columns="cluster").to_excel(writer, sheet_name="Other")
        pd.DataFrame({"barcode": ["AAAC-1"], "cluster": [1.0]}).to_excel(
            writer, sheet_name="Cells", index=False
        )
    table = read_table(tmp_path / "book.xlsx", expected=CLUSTERS)
    assert table.to_dict("list") == {"barcode": ["AAAC-1"], "cluster": ["1"]}
