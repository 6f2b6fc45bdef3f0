"""Files of triples: a table with the columns head, relation and tail, or three columns with no header."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from schilda.errors import InputError
from schilda.io.file_contents import first_bytes, not_text, text_lines
from schilda.io.outputs import unescaped
from schilda.io.tables.table_files import name_key, read_table
from schilda.links.triples import COLUMNS


def read_triples(path: Path) -> pd.DataFrame:
    """A .txt or .tsv with no header is in the form that PyKEEN and NeuroCellKG use: tabs, and no quoting."""
    if path.name.lower().removesuffix(".gz").endswith((".txt", ".tsv")) and not _has_header(path):
        try:
            return _bare(text_lines(path, "strict"), path.name)
        except UnicodeDecodeError as error:
            raise not_text(path.name) from error
    return read_table(path, expected=COLUMNS).map(unescaped)


def _has_header(path: Path) -> bool:
    lines = first_bytes(path).decode(errors="replace").splitlines()
    return any(all(column in name_key(line) for column in COLUMNS) for line in lines[:1]) or any(
        set(COLUMNS) <= set(map(name_key, line.split("\t"))) for line in lines
    )


def _bare(lines: Iterable[str], source: str) -> pd.DataFrame:
    numbered = ((number, line) for number, line in enumerate(lines, 1) if line.strip())
    rows = {number: [field.strip() for field in line.split("\t")] for number, line in numbered}
    if not rows:
        raise InputError(f"{source} is empty. Copy or export it again.")
    for number, fields in rows.items():
        if len(fields) != len(COLUMNS):
            raise InputError(
                f"Line {number} of {source} has {len(fields)} fields, so it is no triple. "
                "Write head, relation and tail, separated by tabs."
            )
    return pd.DataFrame(list(rows.values()), columns=COLUMNS)
