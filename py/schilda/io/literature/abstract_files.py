"""Abstracts in a user's files: PubMed XML, MEDLINE text, or a table."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from schilda.errors import InputError, arg
from schilda.io.file_contents import contents, first_bytes, text_lines
from schilda.io.literature.pubmed_xml import read_articles
from schilda.io.literature.relation_tables import emptied, pmid_in, text_table
from schilda.io.tables.table_files import name_key, read_table
from schilda.literature.extraction.abstracts import Abstract

_XML = re.compile(rb"(\xef\xbb\xbf)?\s*<[?!A-Za-z]")
_MEDLINE = re.compile(rb"(\xef\xbb\xbf)?\s*PMID- ")
# A web page or a word processor changes the spaces and the dash.
_FIELD = re.compile(r"([A-Z]{4}(?=-)|[A-Z][A-Z\s]{2}\s)[-\N{EN DASH}](.*)")
# As PubMed, Scopus, Web of Science and Zotero head them.
_HEADINGS = {
    "pmid": ("pmid", "pubmed id"),
    "title": ("title", "article title"),
    "abstract": ("abstract", "abstract text", "abstract note"),
}
_COLUMNS = {name_key(heading): column for column, headings in _HEADINGS.items() for heading in headings}


def read_abstracts(given: Any) -> list[Abstract]:
    """From a file, several, or a table. A file's first bytes decide its kind."""
    if isinstance(given, pd.DataFrame):
        return _from_table(given, "abstracts")
    if isinstance(given, list | tuple):
        return [abstract for part in given for abstract in read_abstracts(part)]
    if not isinstance(given, str | os.PathLike):
        raise InputError(f'{arg.abstracts} is a {type(given).__name__}. Give "pubmed", files or a table.')
    path = Path(given).expanduser()
    start = first_bytes(path)
    if _XML.match(start):
        return read_articles(contents(path, text=False), path.name)
    if _MEDLINE.match(start):
        return _from_medline(text_lines(path))
    return _from_table(read_table(path, expected=list(_COLUMNS)), f"table {path.name}")


def _from_table(table: pd.DataFrame, source: str) -> list[Abstract]:
    table = table.rename(columns=lambda heading: _COLUMNS.get(name_key(str(heading)), heading))
    rows = text_table(table, list(_HEADINGS), ["pmid", "abstract"], source)
    return [
        Abstract.of(
            pmid_in(row["pmid"]),
            emptied(row.get("title", "")),
            emptied(row["abstract"]).removeprefix("[No abstract available]"),
        )
        for row in rows.to_dict("records")
    ]


def _from_medline(lines: Iterable[str]) -> list[Abstract]:
    papers: list[dict[str, list[str]]] = []
    values: list[str] = []
    for line in lines:
        # Files that were joined end to end keep their byte order marks.
        if field := _FIELD.match(line.lstrip("\ufeff") if papers else line.lstrip()):
            if field[1] == "PMID":
                papers.append(defaultdict(list))
            values = papers[-1][field[1].strip()]
            values.append(field[2].strip())
        elif line.strip():
            values.append(line.strip())
    return [
        Abstract.of(paper["PMID"][0], " ".join(paper["TI"]), " ".join(paper["AB"]), paper["PT"])
        for paper in papers
    ]
