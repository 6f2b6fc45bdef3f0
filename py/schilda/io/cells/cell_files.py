"""Files of cells, opened without their values: .h5ad and zarr here, and others in tenx.py and other_formats.py."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from anndata import AnnData
from anndata.io import read_elem

from schilda.errors import InputError, listed
from schilda.io.cells.anndata_matrices import read_cells
from schilda.io.cells.arrays import attribute, check_shape, matrix_at, open_store, quietly
from schilda.io.cells.chunks import check_whole, check_written, is_array
from schilda.stats.stored import StoredMatrix

MOST_EMBEDDING_AXES = 3


class Slot(NamedTuple):
    """A matrix of a file, and its features."""

    open: Callable[[], Any]
    var: pd.DataFrame
    is_raw: bool = False


class CellFile(AnnData):
    """A file's `obs`, `var`, `uns` and embeddings. Its `X` is None: `find_expression` finds the values.

    slots: the matrices, by the names that `layer` takes.
    group: where in `source` the AnnData lies, which is None in a file of another format.
    """

    source: Path
    slots: dict[str, Slot]
    group: str | None

    @classmethod
    def of(cls, source: Path, slots: dict[str, Slot], group: str | None, **parts: Any) -> "CellFile":
        with quietly():
            cells = cls(**parts)
        cells.source, cells.slots, cells.group = source, slots, group
        return cells


def open_file(path: Path, group: str = "") -> AnnData:
    with open_store(path) as file, quietly():
        root = file[group] if group else file
        _check_parts(root, path)
        if is_array(root["obs"]):
            # Before anndata 0.7, tables were records whose categories lay in `uns`.
            return read_cells(path)
        obs, var = read_frame(root["obs"]), read_frame(root["var"])
        check_shape(len(obs), len(var))
        keys = {"X": "X"} if _holds(root, "X") else {}
        if _holds(root, "raw/X"):
            keys["raw"] = "raw/X"
        for name in sorted(root["layers"]) if "layers" in root else ():
            keys[f"layers/{name}" if name in keys else name] = f"layers/{name}"
        slots = {}
        for name, key in keys.items():
            features = read_frame(root["raw/var"]) if key == "raw/X" else var
            opener = partial(_open_matrix, path, f"{group}/{key}".lstrip("/"), (len(obs), len(features)))
            slots[name] = Slot(opener, features, key == "raw/X")
        uns = _read_checked(root["uns"]) if "uns" in root else {}
        return CellFile.of(path, slots, group, obs=obs, var=var, uns=uns, obsm=_embeddings(root, len(obs)))


def _check_parts(root: Any, path: Path) -> None:
    for key in ("X", "raw", "raw/X", "obs", "var"):
        if (path / key).is_dir() and key not in root:
            raise ValueError(f"the description of {key} is missing")
    if "obs" not in root:
        raise InputError(
            f"{path} holds {listed(root)} and no obs, so it is not a whole AnnData. Copy it again; or, if it is "
            "Cell Ranger's, end its name with .h5."
        )


def _holds(root: Any, key: str) -> bool:
    element = root
    for name in key.split("/"):
        if is_array(element) or name not in element:
            return False
        element = element[name]
    return bool(attribute(element, "encoding-type") != "null")


def _open_matrix(path: Path, key: str, shape: tuple[int, int]) -> StoredMatrix:
    with open_store(path) as root:
        matrix = matrix_at(path, root[key])
        if matrix.shape != shape:
            raise ValueError(f"{key} claims the shape {matrix.shape}, but there are names for {shape}")
    return matrix


def read_frame(group: Any) -> pd.DataFrame:
    index = group[attribute(group, "_index") or "_index"]
    check_whole(index if is_array(index) else index["values" if "values" in index else "codes"])
    table = _read_checked(group)
    # SeuratDisk does not mark the table of raw's genes as one.
    return pd.DataFrame(table).set_index(index.name.rpartition("/")[2]) if isinstance(table, dict) else table


def _read_checked(element: Any) -> Any:
    check_written(element)
    return read_elem(element)


def _embeddings(root: Any, cells: int) -> dict[str, Any]:
    stored = {name: root["obsm"][name] for name in root["obsm"]} if "obsm" in root else {}
    shapes = [(cells, axes) for axes in range(2, MOST_EMBEDDING_AXES + 1)]
    return {name: array[:] for name, array in stored.items() if is_array(array) and array.shape in shapes}
