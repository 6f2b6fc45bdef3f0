"""Users' table files of every kind: delimited text, workbooks, Parquet and .rds, compressed or not."""

import os
import re
from collections.abc import Collection
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from schilda.errors import InputError
from schilda.io.file_contents import contents, damaged, first_bytes
from schilda.io.limits import check_limit
from schilda.io.tables.delimited import DelimitedSheet
from schilda.io.tables.rds import RDS_START, read_rds
from schilda.io.tables.sheets import FrameSheet, HeaderScore, Sheet
from schilda.io.tables.workbooks import XLS_MAGIC, ZIP_MAGIC, workbook_sheets

_PUNCTUATION = re.compile(r"[\W_]+")
# What R, readr, pandas and data.table call a column that had no name.
_ROW_NAMES = re.compile(r"(x\d*|v1|unnamed\d+|rn|rownames?|index|level\d+)?")


def read_table(path: str | os.PathLike[str], *, expected: Collection[str] = ()) -> pd.DataFrame:
    """A small table as text, exactly as written but for surrounding spaces; an empty cell is "".

    `expected` column names tell the header from a title, and the right sheet from a legend. Those that
    are there, in any case or punctuation, come back spelled as expected. Row names are a column named "".
    """
    spellings = {name_key(name): name for name in expected}

    def score(row: Collection[str]) -> int:
        return len(spellings.keys() & map(name_key, row))

    sheets = open_sheets(Path(path), score)
    sheet = max(sheets, key=lambda sheet: (score(sheet.header), len(sheet.header) > 1, len(sheet.sample)))
    columns = sheet.load(range(len(sheet.header))).text
    table = pd.DataFrame({position: column.cells() for position, column in columns.items()}, dtype=object)
    table.columns = [spellings.get(name_key(name), name) for name in sheet.header]
    return table[(table != "").any(axis=1)].reset_index(drop=True)


def name_key(name: str) -> str:
    """A column's name without what R, pandas and people change: case, spaces and punctuation."""
    return _PUNCTUATION.sub("", name).lower()


def is_row_names(name: str) -> bool:
    return name.startswith("...") or bool(_ROW_NAMES.fullmatch(name_key(name)))


def open_sheets(path: Path, score: HeaderScore) -> list[Sheet]:
    """Every table in a file, at least one of which has a header. Its first bytes decide its kind."""
    sheets = _sheets(path.expanduser(), score)
    if not any(sheet.header for sheet in sheets):
        raise InputError(f"{path.name} is empty. Copy or export it again.")
    return sheets


def _sheets(path: Path, score: HeaderScore) -> list[Sheet]:
    start = first_bytes(path)
    if RDS_START.match(start):
        held = read_rds(path, start)
        if isinstance(held, pd.DataFrame):
            return [FrameSheet(held, path.name)]
        return [FrameSheet(frame, f"{path.name} (element {name!r})", name) for name, frame in held.items()]
    if start.startswith((ZIP_MAGIC, XLS_MAGIC)):
        return workbook_sheets(contents(path, text=False), path.name, score)
    if start.startswith(b"PAR1\x15"):
        return [FrameSheet(_parquet_frame(contents(path, text=False), path.name), path.name)]
    return [DelimitedSheet(contents(path, text=True), path.name, score)]


def _parquet_frame(data: bytes, source: str) -> pd.DataFrame:
    try:
        file = pyarrow.parquet.ParquetFile(pa.BufferReader(data), page_checksum_verification=True)
        check_limit(file.metadata.num_rows, "rows", source)
        # Repeated values take almost no room, even before compression.
        check_limit(file.metadata.num_rows * file.metadata.num_columns, "values in a table", source)
        size = sum(file.metadata.row_group(group).total_byte_size for group in range(file.num_row_groups))
        check_limit(size, "bytes when decompressed", source)
        table = file.read()
        table.validate(full=True)
        return table.to_pandas()
    except InputError:
        raise
    except Exception as error:  # pandas raises nearly every kind over damaged notes of its own.
        raise damaged(source, "it is not a whole Parquet file") from error
