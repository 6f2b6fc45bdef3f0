"""Opens a user's input once: cells of every kind become `Cells`.

    cells = as_cells(x, groupby="leiden", columns=["sample"])  # no value is read yet
    cells.codes, cells.clusters, cells.groups("sample")
    expression = cells.expression()

`schilda.stats.blocks` then maps a function over the expression's blocks of cells or genes.
"""

import os
import sys
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from schilda.errors import InputError, arg
from schilda.io import r_objects
from schilda.io.cells.anndata_matrices import find_expression
from schilda.io.cells.cells import Cells

if TYPE_CHECKING:
    from anndata import AnnData

CELL_SUFFIXES = (".h5ad", ".h5", ".hdf5", ".zarr", ".mtx", ".mtx.gz")
ZARR_MARKS = ("zarr.json", ".zgroup")


def open_input(
    x: Any,
    *,
    groupby: str | None = None,
    clusters: Any = None,
    layer: str | None = None,
    columns: Iterable[str | None] = (),
    grouped: bool = True,
    symbols: bool = True,
) -> Any:
    """`Cells` where `x` holds cells. Otherwise a table, a mapping or a path, for `read_markers` and the like.

    clusters: for a file, a table of barcodes and their clusters.
    columns: further columns that are needed, since R sends no others. None is skipped.
    grouped: whether, with no `groupby`, an R object must have identities.
    symbols: whether genes that are named by ids or numbers go by the symbols stored beside them.
    """
    if clusters is not None and not (is_cells(x) and (not is_anndata(x) or hasattr(x, "slots"))):
        raise InputError(
            f"{arg.clusters} goes with the path of a matrix, such as Cell Ranger's folder or .h5 file. For "
            f"an object, put the clusters in a column and name it with {arg.groupby}; for a marker table, "
            f"leave {arg.clusters} out."
        )
    if r_objects.needs_r(x):
        wanted = groupby if grouped or groupby is not None else False
        return r_objects.exported("as_data", x, wanted, layer, symbols, *filter(None, columns))
    if not is_cells(x):
        return x
    adata = open_anndata(x)
    if clusters is not None:
        groupby = _add_clusters(adata, clusters, groupby)
    return Cells(partial(find_expression, adata, layer), adata.obs, groupby, adata=adata)


def as_cells(x: Any, **options: Any) -> Cells:
    """`open_input`, for a job that needs cells."""
    cells = open_input(x, **options)
    if not isinstance(cells, Cells):
        raise _not_cells(x)
    return cells


def is_cells(x: Any) -> bool:
    if isinstance(x, str | os.PathLike):
        return Path(x).name.lower().endswith(CELL_SUFFIXES) or Path(x).expanduser().is_dir()
    return is_anndata(x)


def is_anndata(x: Any) -> bool:
    """Cells that are open, and so can be changed in place."""
    # Whoever holds an AnnData has imported anndata, so marker tables need not pay for that.
    return "anndata" in sys.modules and isinstance(x, sys.modules["anndata"].AnnData)


def open_anndata(x: Any) -> "AnnData":
    """An AnnData as it is, or a path as a `CellFile`: its annotations, with the values left on disk."""
    if not is_cells(x):
        raise _not_cells(x)
    if not isinstance(x, str | os.PathLike):
        return x
    from schilda.io.cells import cell_files, tenx

    path = Path(x).expanduser()
    if not path.exists():
        raise InputError(f"There is no file {path}. Check the path to the cells.")
    if path.suffix.lower() in (".h5ad", ".zarr") or any((path / mark).exists() for mark in ZARR_MARKS):
        return cell_files.open_file(path)
    return tenx.open_h5(path) if path.suffix.lower() in (".h5", ".hdf5") else tenx.open_folder(path)


def _not_cells(x: Any) -> InputError:
    given = str(x) if isinstance(x, str | os.PathLike) else f"A {type(x).__name__}"
    return InputError(
        f"{given} holds no cells. Give an AnnData, or the path of an .h5ad file, a zarr store, "
        "or Cell Ranger's matrix folder or .h5 file."
    )


def _add_clusters(adata: "AnnData", clusters: Any, groupby: str | None) -> str:
    """The name of the new column."""
    from schilda.io.cells.cluster_tables import read_clusters

    column = read_clusters(clusters, adata.obs_names, groupby)
    name = str(column.name)
    while name in adata.obs:
        name += "_from_table"
    adata.obs[name] = column.array
    return name
