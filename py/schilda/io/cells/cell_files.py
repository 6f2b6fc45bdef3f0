"""Files of cells, opened without their values: .h5ad and zarr here, and Cell Ranger's in tenx.py."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData
from anndata.io import read_elem

from schilda.errors import InputError, listed
from schilda.io.cells.arrays import attribute, check_shape, matrix_at, open_store, quietly
from schilda.io.cells.chunks import check_dense, check_whole, check_written, doubted_columns, is_array
from schilda.io.cells.groups import DOUBTS
from schilda.io.cells.matrix_choice import read_cells
from schilda.io.result.annotated import stored_keys
from schilda.stats.stored import StoredMatrix

MOST_EMBEDDING_AXES = 3
# Each cell's number of detected genes, as scanpy and Seurat name it.
DETECTED = ("n_genes_by_counts", "n_genes", "nFeature_RNA")


class Slot(NamedTuple):
    """A matrix of a file, and its features."""

    open: Callable[[], Any]
    var: pd.DataFrame
    is_raw: bool = False


class CellFile(AnnData):
    """A file's `obs`, `var`, `uns` and embeddings. Its `X` is None: `cells.find_expression` finds the values.

    slots: the matrices, by the names that `layer` takes.
    is_anndata: whether `source` is in anndata's own format.
    """

    source: Path
    slots: dict[str, Slot]
    is_anndata: bool

    @classmethod
    def of(cls, source: Path, slots: dict[str, Slot], is_anndata: bool, **parts: Any) -> "CellFile":
        with quietly():
            cells = cls(**parts)
        cells.source, cells.slots, cells.is_anndata = source, slots, is_anndata
        return cells


def open_anndata(path: Path) -> AnnData:
    with open_store(path) as root, quietly():
        _check_parts(root, path)
        if is_array(root["obs"]):
            # Before anndata 0.7, tables were records whose categories lay in `uns`.
            return read_cells(path)
        obs, var = _read_frame(root["obs"]), _read_frame(root["var"])
        check_shape(len(obs), len(var))
        keys = {"X": "X"} if _holds(root, "X") else {}
        if _holds(root, "raw/X"):
            keys["raw"] = "raw/X"
        for name in sorted(root["layers"]) if "layers" in root else ():
            keys[f"layers/{name}" if name in keys else name] = f"layers/{name}"
        slots = {}
        for name, key in keys.items():
            features = _read_frame(root["raw/var"]) if key == "raw/X" else var
            opener = partial(_open_matrix, path, key, (len(obs), len(features)), _detected(obs))
            slots[name] = Slot(opener, features, key == "raw/X")
        uns = _read_checked(root["uns"]) if "uns" in root else {}
        cells = CellFile.of(path, slots, True, obs=obs, var=var, uns=uns, obsm=_embeddings(root, len(obs)))
        if path.is_dir():
            _check_results(cells)
            cells.obs.attrs[DOUBTS] = dict(doubted_columns(root["obs"], path))
        return cells


def _check_parts(root: Any, path: Path) -> None:
    for key in ("X", "raw", "raw/X", "obs", "var"):
        if (path / key).is_dir() and key not in root:
            raise ValueError(f"the description of {key} is missing")
    if "obs" not in root:
        raise InputError(
            f"{path} holds {listed(root)} and no obs, so it is not a whole AnnData. Copy it again; or, if it is "
            "Cell Ranger's, end its name with .h5."
        )


def _check_results(cells: AnnData) -> None:
    """A stored result uses each of its categories, unless a lost chunk has put the first in every row."""
    for key in stored_keys(cells):
        for name, column in pd.DataFrame(cells.uns[key].get("table")).select_dtypes("category").items():
            if len(column) > 1 and len(column.cat.categories) > 1 and not column.cat.codes.any():
                raise ValueError(f"the values of uns/{key}/table/{name} are missing")


def _detected(obs: pd.DataFrame) -> np.ndarray | None:
    recorded = (obs[name] for name in DETECTED if name in obs and obs[name].dtype.kind in "iuf")
    return next((column.to_numpy(float, na_value=np.nan) for column in recorded), None)


def _holds(root: Any, key: str) -> bool:
    element = root
    for name in key.split("/"):
        if is_array(element) or name not in element:
            return False
        element = element[name]
    return bool(attribute(element, "encoding-type") != "null")


def _open_matrix(path: Path, key: str, shape: tuple[int, int], detected: np.ndarray | None) -> StoredMatrix:
    with open_store(path) as root:
        matrix = matrix_at(path, root[key])
        if matrix.shape != shape:
            raise ValueError(f"{key} claims the shape {matrix.shape}, but there are names for {shape}")
        if path.is_dir() and is_array(root[key]):
            check_dense(root[key], matrix, detected, path)
    return matrix


def _read_frame(group: Any) -> pd.DataFrame:
    index = group[attribute(group, "_index") or "_index"]
    check_whole(index if is_array(index) else index["values" if "values" in index else "codes"])
    return _read_checked(group)


def _read_checked(element: Any) -> Any:
    check_written(element)
    return read_elem(element)


def _embeddings(root: Any, cells: int) -> dict[str, Any]:
    stored = {name: root["obsm"][name] for name in root["obsm"]} if "obsm" in root else {}
    shapes = [(cells, axes) for axes in range(2, MOST_EMBEDDING_AXES + 1)]
    return {name: array[:] for name, array in stored.items() if is_array(array) and array.shape in shapes}
