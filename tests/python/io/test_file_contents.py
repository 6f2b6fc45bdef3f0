"""What is checked once for all text, seen through its readers."""

import gzip
import re
import struct
from pathlib import Path

import pandas as pd
import pytest

from schilda.errors import InputError
from schilda.io import limits
from schilda.io.tables.table_files import read_table
from tests.python.support.reader_samples import GMT, READERS, TRIPLES, papers, pathways, zipped

ROWS = "".join(f"cell{number},1\n" for number in range(60))
# list(1:2000000000), as saveRDS writes it.
SEQUENCE = b"".join(
    [
        b"X\n" + struct.pack(">4I", 3, 0x40200, 0x30500, 5) + b"UTF-8",
        struct.pack(">7I", 19, 1, 238, 2, 1, 0x40009, 14) + b"compact_intseq",
        struct.pack(">4I", 2, 1, 0x40009, 4) + b"base",
        struct.pack(">7I3dI", 2, 13, 1, 13, 254, 14, 3, 2e9, 1, 1, 254),
    ]
)
FAULTS = {
    "open quote": ("labels.csv", f'cluster,label\n{ROWS}x,"1\n{ROWS}'.encode(), "line 62 has an unclosed"),
    "cut in a quote": ("papers.csv", b'pmid,title,abstract\n1,a,"one\ntwo\n', "line 2 has an unclosed"),
    "unfilled table": ("labels.csv", f"cluster,label\n{ROWS}x,".encode() + bytes(99), "zero bytes"),
    "unfilled ontology": ("cells.obo", pathways.CELLS[:120].encode() + bytes(99), "zero bytes"),
    "UTF-16": ("sets.gmt", GMT.encode("utf-16"), "not UTF-8"),
    "endless line": ("sets.gmt", gzip.compress(b"AB\t" * 400_000) * 15, "bytes in a line"),
    "nested JSON": ("result.json", b"[" * 100_000, "not whole JSON"),
    "result with no labels": (
        "result.json",
        b'{"format_version": 1, "table": [{"a": 1}], "evidence": {}, "provenance": {}}',
        "table has no 'cluster'",
    ),
    "broken array header": (
        "model.links",
        zipped(
            {
                "manifest.json": b'{"format": "schilda link model", "format_version": 1}',
                "points.npy": b"\x93NUMPY\x01\x00\x04\x00{'''",
            }
        ),
        "damaged",
    ),
    "zipped table": ("markers.xlsx", zipped({"markers.csv": b"gene\n"}), "zip archive of 'markers.csv'"),
    "huge sequence": ("markers.rds", SEQUENCE, "20,000,000 rows"),
    "web page": ("sparse.h5ad", b"<html></html>", "no HDF5 file"),
}


def read(tmp_path, name, data):
    (tmp_path / name).write_bytes(data)
    return READERS[name].read(tmp_path / name)


@pytest.mark.parametrize("fault", FAULTS)
def test_the_cause_is_named(tmp_path, fault):
    name, data, cause = FAULTS[fault]
    with pytest.raises(InputError, match=cause):
        read(tmp_path, name, data)


def test_a_quote_within_a_cell_is_text(tmp_path):
    (tmp_path / "table.csv").write_text('name,note\na,5" end\nb,c')
    assert read_table(tmp_path / "table.csv").note.tolist() == ['5" end', "c"]


def test_a_cut_line_is_noted(tmp_path, caplog):
    read(tmp_path, "sets.gmt", GMT.encode()[:-3])
    assert "sets.gmt has no final line end" in caplog.text


@pytest.mark.parametrize(
    ("name", "clean", "old", "new"),
    [
        ("triples.txt", TRIPLES, "\n", "\r"),
        ("triples.txt", TRIPLES, "\n", " \n"),
        ("papers.nbib", papers.MEDLINE, "AB  -", "AB\N{NO-BREAK SPACE} \N{EN DASH}"),
    ],
)
def test_resaved_text_reads_the_same(tmp_path, name, clean, old, new):
    assert read(tmp_path, name, clean.replace(old, new).encode()) == read(tmp_path, name, clean.encode())


def test_parquet_is_measured_in_values(tmp_path, monkeypatch):
    pd.DataFrame(0, range(100), list("abc")).to_parquet(tmp_path / "zeros.parquet")
    monkeypatch.setitem(limits.MOST, "values in a table", 299)
    with pytest.raises(InputError, match="299 values"):
        read_table(tmp_path / "zeros.parquet")


def test_the_manual_states_every_limit():
    page = (Path(__file__).parents[3] / "docs" / "limits.md").read_text(encoding="utf-8")
    for unit, most in limits.MOST.items():
        assert re.search(rf"\| {most:,} {unit} \|", page), unit
