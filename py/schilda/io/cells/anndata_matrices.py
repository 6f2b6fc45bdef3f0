"""The matrices of an AnnData, or of its file, as candidates for expression."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import sparse

from schilda.errors import InputError, listed
from schilda.io.cells.gene_symbols import with_symbols
from schilda.io.cells.matrix_choice import USUAL_LAYER, VELOCITY_LAYER, Candidate, choose_expression
from schilda.stats.expression import Expression
from schilda.stats.stored import Sliceable, StoredMatrix

if TYPE_CHECKING:
    from anndata import AnnData


def read_cells(path: str | Path) -> "AnnData":
    """Read an .h5ad file into memory."""
    import anndata

    from schilda.io.cells.arrays import quietly, reading

    if not Path(path).is_file():
        raise InputError(f"There is no file {path}. Check the path to the .h5ad file.")
    with reading(Path(path)), quietly():
        adata = anndata.read_h5ad(path)
        for matrix in filter(sparse.issparse, (_stored(adata, name) for name in _matrix_names(adata))):
            matrix.check_format()  # The kernels trust the indices.
    return adata


def find_expression(adata: "AnnData", layer: str | None = None, symbols: bool = True) -> Expression:
    """The counts or log-normalised values in `layer`, which may be "X" or "raw", or else the best found.

    Values that are on disk stay there, but for a sample of cells.
    """
    names = _matrix_names(adata)
    if layer is not None and layer not in names:
        raise InputError(f"There is no layer {layer!r}. Choose from {listed(names)}, or leave it out.")
    tried = [layer] if layer is not None else [name for name in names if not VELOCITY_LAYER.search(name)]
    candidates = [
        Candidate(
            origin=name if name == "X" or _is_raw(adata, name) else f"layer {name!r}",
            open=partial(_opened, adata, name, symbols),
            genes=len(_features(adata, name)),
            is_usual=name in ("X", "raw") or bool(USUAL_LAYER.search(name)),
        )
        for name in tried
    ]
    untried = f", or choose another layer from {listed(names)}" if len(tried) < len(names) else ""
    advice = f'Keep the counts before scaling, as in adata.layers["counts"] = adata.X.copy(){untried}.'
    return choose_expression(candidates, adata.n_obs, advice)


def _slots(adata: "AnnData") -> dict[str, Any]:
    """The matrices of a `CellFile`."""
    return getattr(adata, "slots", {})


def _has_x(adata: "AnnData") -> bool:
    return "X" in adata.file if adata.isbacked else adata.X is not None


def _matrix_names(adata: "AnnData") -> list[str]:
    slots = ["X"] * _has_x(adata) + ["raw"] * (adata.raw is not None)
    # A layer is often called "raw" too.
    layers = [f"layers/{name}" if name in slots else name for name in adata.layers if name]
    return list(_slots(adata)) or slots + layers


def _is_raw(adata: "AnnData", name: str) -> bool:
    return name == "raw" and (_slots(adata)[name].is_raw if _slots(adata) else adata.raw is not None)


def _features(adata: "AnnData", name: str) -> pd.DataFrame:
    if slots := _slots(adata):
        return slots[name].var
    return adata.raw.var if _is_raw(adata, name) else adata.var


def _stored(adata: "AnnData", name: str) -> Any:
    if slots := _slots(adata):
        return slots[name].open()
    if _is_raw(adata, name):
        return _backed(adata, "raw") if adata.isbacked else adata.raw.X
    if name == "X" and _has_x(adata):
        return _backed(adata, "X") if adata.isbacked else adata.X
    return adata.layers[name.removeprefix("layers/")]


def _backed(adata: "AnnData", name: str) -> Any:
    """Through the file, since the X of a view reads all that it covers."""
    from schilda.io.cells.arrays import matrix_at, open_store

    with open_store(Path(adata.filename)) as file:
        file.flush()
        key = "X" if name == "X" else "raw/X" if "raw" in file else "raw.X"
        matrix = matrix_at(Path(adata.filename), file[key])
    return (
        matrix.subset(adata._oidx, adata._vidx if name == "X" else slice(None)) if adata.is_view else matrix
    )


def _readable(matrix: Any) -> Any:
    if sparse.issparse(matrix):
        return matrix if matrix.format in ("csr", "csc") else matrix.tocsr()
    if isinstance(matrix, StoredMatrix):
        return matrix
    is_lazy = hasattr(matrix, "chunks") or hasattr(matrix, "to_memory")
    return Sliceable(matrix) if is_lazy else np.asarray(matrix)


def _opened(adata: "AnnData", name: str, symbols: bool) -> tuple[Any, pd.DataFrame]:
    features, var = _features(adata, name), adata.var
    if "_index" in features:  # As anndata reads SeuratDisk's raw.
        features = features.set_index("_index")
    # `raw` may lack the genes' types and symbols, though `var` has them.
    if len(lacking := var.columns.difference(features.columns, sort=False)):
        added = var.loc[~var.index.duplicated(), lacking].reindex(features.index)
        features = pd.concat([features, added], axis=1)
    return _readable(_stored(adata, name)), with_symbols(features) if symbols else features
