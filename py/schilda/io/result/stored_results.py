"""Results after annotation, read from whatever holds them: a .json file, an AnnData or an R object."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from schilda.io import r_objects
from schilda.io.file_contents import read_json
from schilda.io.inputs import is_cells, open_anndata
from schilda.io.outputs import TABLE_SUFFIXES, write_result
from schilda.io.result import annotated
from schilda.result.changes import Changes
from schilda.result.container import Container
from schilda.result.result import Result
from schilda.result.runs import read_run


def is_object(x: Any) -> bool:
    """An AnnData or an R object, or the path of one."""
    return is_cells(x) or r_objects.needs_r(x)


def may_hold_result(x: Any) -> bool:
    return isinstance(x, Result) or _is_json(x) or is_object(x)


def opened(x: Any) -> Any:
    """The object at a path, so that it is read once. Anything else comes back as it is."""
    if r_objects.needs_r(x):
        return r_objects.open_object(x)
    return open_anndata(x) if is_cells(x) else x


def read_result(x: Any, key: str) -> Result:
    if isinstance(x, Result):
        return x
    if _is_json(x):
        return Result.from_dict(read_json(Path(x)))
    result = read_run(container_of(x), key).result
    # Evidence in R can be fetched only from R's own thread, and while the object lives.
    return replace(result, evidence=dict(result.evidence))


def container_of(x: Any) -> Container:
    return r_objects.container_of(x) if r_objects.needs_r(x) else annotated.container_of(open_anndata(x))


def write_changed(x: Any, result: Result, path: Path, changes: Callable[[Container], Changes]) -> None:
    """Write the open object `x` with `changes`, or the result alone, as the file's name asks."""
    if path.suffix.lower() == ".rds":
        r_objects.write_object(r_objects.changed(x, changes(container_of(x))), path)
        return
    if path.suffix.lower() == ".h5ad":
        annotated.apply_changes(x, changes(container_of(x)))
    write_result(result, x, path)


def output_suffixes(source: Path) -> list[str]:
    """A result is written as a table, whole, or in an object of its source's kind."""
    own = [".h5ad"] if is_cells(source) else [".rds"] if r_objects.needs_r(source) else []
    return [*TABLE_SUFFIXES, ".json", *own]


def _is_json(x: Any) -> bool:
    return isinstance(x, str | os.PathLike) and Path(x).suffix.lower() == ".json"
