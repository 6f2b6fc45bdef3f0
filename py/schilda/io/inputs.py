"""Tells cells from marker tables, and opens cells of every kind.

    cells = as_cells(x, layer=layer)  # an AnnData, a path or an R object; no value is read yet
    cells.names, cells.obs
    expression = cells.expression()  # chooses the matrix from a sample of cells; a file stays on disk
    codes, groups = cells.groups("cell_type")

`schilda.stats.blocks` then maps a function over the expression's blocks of cells or genes.
"""

import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from schilda.annotation.markers import Markers
from schilda.annotation.ranking import markers_from_comparison
from schilda.errors import InputError, arg, listed
from schilda.io.cells import matrix_choice
from schilda.io.cells.groups import find_groups
from schilda.stats.expression import Expression
from schilda.stats.markers import Comparison, compare_groups

if TYPE_CHECKING:
    from anndata import AnnData

CELL_SUFFIXES = (".h5ad", ".h5", ".hdf5", ".zarr", ".mtx", ".mtx.gz")
ZARR_MARKS = ("zarr.json", ".zgroup")


@dataclass(frozen=True, eq=False)
class Cells:
    """Cells from any container. From R, `obs` holds only the column that was asked for."""

    expression: Callable[[], Expression]
    obs: pd.DataFrame

    @property
    def names(self) -> pd.Index:
        return self.obs.index

    def groups(self, column: str | None) -> tuple[np.ndarray, list[str]]:
        """Each cell's position among the group names, or -1, and those names."""
        return find_groups(self.obs, column)


@dataclass(frozen=True, eq=False)
class GroupedCells:
    """Cells from any container.

    expression: called only if markers have to be found.
    codes: each cell's position in `groups`, or -1.
    """

    expression: Callable[[], Expression]
    names: Sequence[str]
    codes: np.ndarray
    groups: list[str]
    groupby: str | None

    @classmethod
    def of(cls, adata: "AnnData", groupby: str | None, layer: str | None) -> "GroupedCells":
        codes, groups = find_groups(adata.obs, groupby)
        return cls(
            lambda: matrix_choice.find_expression(adata, layer), adata.obs_names, codes, groups, groupby
        )

    def compare(self, client: Any = None) -> Comparison:
        return compare_groups(self.expression(), self.codes, self.groups, client)

    def markers(self, client: Any = None) -> Markers:
        expression = self.expression()
        origin = f"Wilcoxon tests on {expression.origin}, ranked by fold change and detection."
        return markers_from_comparison(
            compare_groups(expression, self.codes, self.groups, client, sample=True), origin
        )

    def adopt(self, markers: Markers) -> Markers:
        """Markers computed elsewhere, for these cells' groups."""
        if strangers := [name for name in markers.genes if name not in set(self.groups)]:
            raise InputError(
                f"The markers are for clusters {listed(strangers)}, which the cells do not have; theirs are "
                f"{listed(self.groups)}. Give the markers of this grouping, or choose the grouping they came from."
            )
        sizes = np.bincount(self.codes[self.codes >= 0], minlength=len(self.groups)).tolist()
        return replace(
            markers,
            genes={name: markers.genes.get(name, []) for name in self.groups},
            sizes=dict(zip(self.groups, sizes, strict=True)),
        )


def as_cells(x: Any, *, groupby: str | None = None, layer: str | None = None) -> Cells:
    """An AnnData, the path of any file of cells, or an R object. `groupby` is the column that R should send."""
    from schilda.io import r_objects  # It builds on this module.

    x = r_objects.as_python(x, groupby, layer)
    if isinstance(x, Cells):
        return x
    if isinstance(x, GroupedCells):
        labels = pd.Categorical.from_codes(x.codes, pd.Index(x.groups))
        return Cells(x.expression, pd.DataFrame({x.groupby or "identities": labels}, pd.Index(x.names)))
    adata = open_cells(x)
    return Cells(lambda: matrix_choice.find_expression(adata, layer), adata.obs)


def is_cells(x: Any) -> bool:
    if isinstance(x, str | os.PathLike):
        return Path(x).name.lower().endswith(CELL_SUFFIXES) or Path(x).expanduser().is_dir()
    return is_anndata(x)


def is_anndata(x: Any) -> bool:
    """Cells that are open, and so can be changed in place."""
    # Whoever holds an AnnData has imported anndata, so marker tables need not pay for that.
    return "anndata" in sys.modules and isinstance(x, sys.modules["anndata"].AnnData)


def open_cells(x: Any) -> "AnnData":
    """An AnnData as it is, or a path as a `CellFile`: its annotations, with the values left on disk."""
    if not is_cells(x):
        given = str(x) if isinstance(x, str | os.PathLike) else f"A {type(x).__name__}"
        raise InputError(
            f"{given} holds no cells. Give an AnnData, or the path of an .h5ad file, a zarr store, "
            "or Cell Ranger's matrix folder or .h5 file."
        )
    if not isinstance(x, str | os.PathLike):
        return x
    from schilda.io.cells import cell_files, tenx

    path = Path(x).expanduser()
    if not path.exists():
        raise InputError(f"There is no file {path}. Check the path to the cells.")
    if path.suffix.lower() in (".h5ad", ".zarr") or any((path / mark).exists() for mark in ZARR_MARKS):
        return cell_files.open_anndata(path)
    return tenx.open_h5(path) if path.suffix.lower() in (".h5", ".hdf5") else tenx.open_folder(path)


def with_clusters(x: Any, clusters: Any, groupby: str | None) -> tuple[Any, str | None]:
    """The cells at a path with a table's clusters as a column, and its name. Without a table, `x` as it is."""
    if clusters is None:
        return x, groupby
    if not (isinstance(x, str | os.PathLike) and is_cells(x)):
        raise InputError(
            f"{arg.clusters} goes with the path of a matrix, such as Cell Ranger's folder or .h5 file. For "
            f"an object, put the clusters in a column and name it with {arg.groupby}; for a marker table, "
            f"leave {arg.clusters} out."
        )
    from schilda.io.cells.cluster_tables import read_clusters

    adata = open_cells(x)
    column = read_clusters(clusters, adata.obs_names, groupby)
    name = str(column.name)
    while name in adata.obs:
        name += "_from_table"
    adata.obs[name] = column.array
    return adata, name
