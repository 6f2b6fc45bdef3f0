"""A graph on disk: a folder with a manifest and one Parquet file per table and source."""

import hashlib
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from schilda import files
from schilda.errors import GraphError, InputError, check_version
from schilda.graph.schema import DEFAULT_ROLE, FORMAT_VERSION, ROLES, TABLES

BUNDLED = Path(__file__).parent.parent / "data" / "graph"
MANIFEST = "manifest.json"
_TABLE_FILE = re.compile(rf"({'|'.join(TABLES)})\..+\.[0-9a-f]{{12}}\.parquet")
_OPENINGS = 3
# Format 1 had no roles: its readers knew these sources by name.
_FORMAT_1_ROLES = {
    "schilda": "types",
    "organs": "organs",
    "cellconsensus": "consensus",
    "cellmarker": "literature",
    **dict.fromkeys(("hpa", "msigdb_c8", "pegasus", "uhaf"), "signatures"),
    "user": "user",
}


class Readable(Protocol):
    """Where a graph's tables come from."""

    @property
    def manifest(self) -> dict[str, Any]: ...

    def read(
        self, table: str, columns: Sequence[str], sources: Iterable[str], coded: bool = False
    ) -> pa.Table: ...


@dataclass(frozen=True)
class Store:
    """The files are held as they were when opened, still compressed, so another job may replace the folder."""

    folder: Path
    manifest: dict[str, Any]
    _bytes: Mapping[str, bytes] = field(repr=False)

    @classmethod
    def open(cls, folder: str | Path) -> "Store":
        for _ in range(_OPENINGS):
            manifest, contents = read_manifest(Path(folder)), {}
            names = _file_names(manifest)
            for name in names:
                with suppress(OSError):
                    contents[name] = (Path(folder) / name).read_bytes()
            # A file that has gone may have been replaced since the manifest was read.
            if contents.keys() == names:
                break
        return cls(Path(folder), manifest, contents)

    def read(
        self, table: str, columns: Sequence[str], sources: Iterable[str], coded: bool = False
    ) -> pa.Table:
        """With `coded`, text stays dictionary-encoded, which is much quicker for the ends of edges."""
        wanted = set(sources)
        parts = [
            self._read_file(entry["file"], columns, coded)
            for entry in self.manifest["files"]
            if entry["table"] == table and entry["source"] in wanted
        ]
        return pa.concat_tables(parts) if parts else TABLES[table].empty_table().select(columns)

    def _read_file(self, name: str, columns: Sequence[str], coded: bool) -> pa.Table:
        path = self.folder / Path(name).name
        try:
            file = pq.ParquetFile(
                pa.BufferReader(self._bytes[path.name]),
                page_checksum_verification=True,
                read_dictionary=columns if coded else None,
            )
            return file.read(columns)
        except (KeyError, OSError, ValueError, pa.ArrowException) as error:
            raise GraphError(f"The graph's file {path} is missing or damaged. Get a fresh copy.") from error


def read_manifest(folder: Path) -> dict[str, Any]:
    try:
        manifest = parse_manifest((folder / MANIFEST).read_bytes())
    except (OSError, ValueError, KeyError, TypeError, OverflowError, RecursionError) as error:
        raise GraphError(
            f"{folder} is not a graph: it has no readable {MANIFEST}. Name the graph's folder."
        ) from error
    check_format(manifest["format_version"], folder)
    return manifest


def parse_manifest(text: str | bytes) -> dict[str, Any]:
    manifest: dict[str, Any] = json.loads(text)
    if int(manifest["format_version"]) <= FORMAT_VERSION:
        _check_manifest(manifest)
    if int(manifest["format_version"]) == 1:
        manifest["format_version"] = 2
        for source in manifest["sources"].keys() & _FORMAT_1_ROLES:
            manifest["sources"][source]["role"] = _FORMAT_1_ROLES[source]
    return manifest


def check_format(version: int | str, place: str | Path) -> None:
    check_version(f"The graph in {place}", int(version), FORMAT_VERSION, error=GraphError)


def _check_manifest(manifest: dict[str, Any]) -> None:
    named = isinstance(manifest["name"], str) and isinstance(manifest["version"], str)
    described = isinstance(manifest["sources"], dict) and all(
        isinstance(source, dict) and source.get("role", DEFAULT_ROLE) in ROLES
        for source in manifest["sources"].values()
    )
    filed = all({"table", "source", "file", "rows"} <= set(each) for each in manifest["files"])
    if not (named and described and filed):
        raise ValueError("incomplete manifest")


@dataclass(frozen=True)
class Contents:
    """A whole graph in memory: its rows by table and source, in the order in which they are read."""

    name: str
    sources: Mapping[str, Mapping[str, str]]
    parts: Mapping[tuple[str, str], pa.Table]

    @cached_property
    def manifest(self) -> dict[str, Any]:
        entries = [_describe(table, source, rows) for (table, source), rows in self.parts.items()]
        return {
            "format_version": FORMAT_VERSION,
            "name": self.name,
            "version": _digest(json.dumps(entries)),
            "sources": self.sources,
            "files": entries,
        }

    def tables(self) -> dict[str, pa.Table]:
        return {
            name: pa.concat_tables(rows for (table, _), rows in self.parts.items() if table == name)
            for name in dict.fromkeys(table for table, _ in self.parts)
        }

    def write(self, folder: Path) -> None:
        """Files are named after their content and the manifest goes last, so an interrupted write leaves
        any earlier graph whole.
        """
        check_destination(folder)
        target = files.real_path(folder)
        with files.writing(folder):
            target.parent.mkdir(parents=True, exist_ok=True)
            # An existing folder may be a disk of its own, or the only place that the user may write.
            with files.scratch_folder(target if target.exists() else target.parent) as scratch:
                draft = scratch / "graph"
                self._write_draft(draft)
                for path in draft.iterdir():
                    files.seal(path, like=target / MANIFEST)
                if not _moved_whole(draft, target):
                    _replace_graph(target, draft)

    def _write_draft(self, draft: Path) -> None:
        draft.mkdir()
        for entry, rows in zip(self.manifest["files"], self.parts.values(), strict=True):
            pq.write_table(
                rows,
                draft / entry["file"],
                compression="zstd",
                compression_level=9,
                write_page_checksum=True,
            )
        (draft / MANIFEST).write_text(json.dumps(self.manifest, indent=1) + "\n", encoding="utf-8")


def check_destination(folder: Path) -> None:
    """Refuse a folder that cannot be written, or that holds something other than a graph of a known format."""
    target = files.real_path(folder)
    with files.writing(folder):
        if not target.exists():
            files.check_writable(next(path for path in (target, *target.parents) if path.parent.exists()))
            return
        # A first write that was killed leaves tables without a manifest.
        is_ours = target.is_dir() and all(map(_is_graph_file, target.iterdir()))
        if (target / MANIFEST).exists():
            read_manifest(target)
        elif not is_ours:
            raise InputError(f"{folder} exists and is not a graph, so it is left alone. Choose a new folder.")
        files.check_writable(target / MANIFEST)


def write_graph(
    folder: Path, tables: Mapping[str, pd.DataFrame], *, name: str, sources: Mapping[str, Mapping[str, str]]
) -> None:
    """Write `tables` (see `schema`), with `sources` giving each source's title, citation and terms."""
    parts = {
        (table, str(source)): pa.Table.from_pandas(
            rows, TABLES[table], preserve_index=False
        ).replace_schema_metadata()
        for table, frame in sorted(tables.items())
        for source, rows in frame.groupby("source", observed=True)
    }
    Contents(name, sources, parts).write(folder)


def _moved_whole(draft: Path, folder: Path) -> bool:
    """A new folder appears in one step, unless another job has made it meanwhile."""
    if folder.exists():
        return False
    files.sync_folder(draft)
    try:
        draft.rename(folder)
    except OSError:
        if folder.is_dir():
            return False
        raise
    files.sync_folder(folder.parent)
    return True


def _replace_graph(folder: Path, draft: Path) -> None:
    fresh = {path.name for path in draft.glob("*.parquet")}
    with files.locked(folder):
        for names in (fresh, [MANIFEST]):
            for name in names:
                (draft / name).replace(folder / name)
            files.sync_folder(folder)
        for path in folder.iterdir():
            if _TABLE_FILE.fullmatch(path.name) and path.name not in fresh:
                with suppress(OSError):  # The graph is whole, and the next write tries again.
                    path.unlink()


def _is_graph_file(path: Path) -> bool:
    return files.is_scratch(path) or bool(_TABLE_FILE.fullmatch(path.name))


def _file_names(manifest: Mapping[str, Any]) -> set[str]:
    return {Path(str(entry["file"])).name for entry in manifest["files"]}


def _describe(table: str, source: str, rows: pa.Table) -> dict[str, Any]:
    name = f"{table}.{source}.{_digest(_as_json(rows))}.parquet"
    if Path(name).name != name:
        raise InputError(f"The source {source!r} cannot be part of a file's name. Rename it without slashes.")
    return {"table": table, "source": source, "file": name, "rows": len(rows)}


def _as_json(rows: pa.Table) -> str:
    """`json.dumps(rows.to_pydict())` to the byte, since files are named after it."""
    columns = (f"{json.dumps(name)}: {_column_as_json(rows[name])}" for name in rows.column_names)
    return "{" + ", ".join(columns) + "}"


def _column_as_json(column: pa.ChunkedArray) -> str:
    """Names and weights repeat, so each distinct one is spelt once. Floats differ by their bits, as -0.0 does."""
    if column.type not in (pa.string(), pa.float32()):
        return json.dumps(column.to_pylist())
    keys = column.combine_chunks().view(pa.int32() if column.type == pa.float32() else column.type)
    coded = keys.dictionary_encode(null_encoding="encode")
    # JSON escapes every line break within a value.
    lines = json.dumps(coded.dictionary.view(column.type).to_pylist(), separators=("\n", ":"))
    spelt = lines[1:-1].split("\n")
    return "[" + ", ".join(np.array(spelt, object)[coded.indices.to_numpy()].tolist()) + "]"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]
