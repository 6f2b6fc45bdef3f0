"""Opens a user's input once: cells of every kind become `Cells`.

    cells = as_cells(x, groupby="leiden", columns=["sample"])  # no value is read yet
    cells.codes, cells.clusters, cells.groups("sample")
    expression = cells.expression()

`schilda.stats.blocks` then maps a function over the expression's blocks of cells or genes.
"""

import os
import sys
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from schilda.errors import InputError, arg
from schilda.io import r_objects
from schilda.io.cells.anndata_matrices import find_expression
from schilda.io.cells.cells import Cells

if TYPE_CHECKING:
    from anndata import AnnData

CELL_SUFFIXES = (".h5ad", ".h5", ".hdf5", ".zarr", ".mtx", ".mtx.gz", ".loom", ".h5mu")
ZARR_MARKS = ("zarr.json", ".zgroup")
# Formats that only their own programs read, and how to convert each.
OTHER_FORMATS = {
    ".h5seurat": 'SeuratDisk\'s format. In R, run SeuratDisk::Convert("{}", dest = "h5ad"), and give that file',
    ".qs": 'the format of R\'s qs. In R, run saveRDS(qs::qread("{}"), "cells.rds"), and give that file',
    ".qs2": 'the format of R\'s qs2. In R, run saveRDS(qs2::qs_read("{}"), "cells.rds"), and give that file',
    ".cloupe": "Loupe's own format. Export the table of features from Loupe, or give Cell Ranger's outs folder",
}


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
    is_path = isinstance(x, str | os.PathLike)
    if is_path and (advice := OTHER_FORMATS.get(Path(x).suffix.lower())):
        raise InputError(f"{x} is in {advice.format(Path(x).name)}.")
    is_file = (is_path and not r_objects.needs_r(x)) or (is_anndata(x) and hasattr(x, "slots"))
    if clusters is not None and not is_file:
        raise InputError(
            f"{arg.clusters} goes with the path of a matrix, such as Cell Ranger's folder or .h5 file. For "
            f"an object, put the clusters in a column and name it with {arg.groupby}; for a marker table, "
            f"leave {arg.clusters} out."
        )
    if r_objects.needs_r(x):
        wanted = groupby if grouped or groupby is not None else False
        return r_objects.exported("as_data", x, wanted, layer, symbols, *filter(None, columns))
    if not is_cells(x) and clusters is None:
        return x
    adata = open_anndata(x, clusters)
    if grouped and clusters is None and groupby is None and adata.obs.columns.empty and is_file:
        clusters = _own_clusters(adata)
    if clusters is not None:
        groupby = _add_clusters(adata, clusters, groupby)
    return Cells(partial(find_expression, adata, layer, symbols), adata.obs, groupby, adata=adata)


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


def open_anndata(x: Any, clusters: Any = None) -> "AnnData":
    """An AnnData as it is, or a path as a `CellFile`: its annotations, with the values left on disk.

    Only `clusters`, a table of barcodes, tells a table of counts from one of markers.
    """
    if is_anndata(x):
        return x
    if not is_cells(x) and clusters is None:
        raise _not_cells(x)
    from schilda.io.cells import cell_files, matrix_folders, other_formats, tenx

    path = Path(x).expanduser()
    if not path.exists():
        raise InputError(f"There is no file {path}. Check the path to the cells.")
    if not is_cells(path):
        return other_formats.open_count_table(path, clusters)
    if any((path / mark).exists() for mark in ZARR_MARKS):
        return cell_files.open_file(path)
    readers: dict[str, Callable[[Path], AnnData]] = {
        ".h5ad": cell_files.open_file,
        ".zarr": cell_files.open_file,
        ".h5": tenx.open_h5,
        ".hdf5": tenx.open_h5,
        ".loom": other_formats.open_loom,
        ".h5mu": other_formats.open_mudata,
    }
    return readers.get(path.suffix.lower(), matrix_folders.open_folder)(path)


def _own_clusters(file: Any) -> Path | None:
    from schilda.io.cells.matrix_folders import own_clusters

    return own_clusters(file.source) if file.group is None else None


def _not_cells(x: Any) -> InputError:
    given = str(x) if isinstance(x, str | os.PathLike) else f"A {type(x).__name__}"
    return InputError(
        f"{given} holds no cells. Give an AnnData, or the path of an .h5ad, Loom or MuData file, a zarr "
        "store, or the folder or .h5 file of Cell Ranger or Parse. A table of counts needs its clusters too."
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
