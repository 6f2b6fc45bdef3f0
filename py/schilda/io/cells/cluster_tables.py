"""A table of barcodes and their clusters, such as Cell Ranger's clusters.csv or Loupe's export."""

import logging
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from schilda.errors import InputError, arg, listed
from schilda.io.cells.groups import natural_order
from schilda.io.limits import check_limit
from schilda.io.tables.table_files import name_key, read_table

logger = logging.getLogger(__name__)

BARCODE_NAMES = ("Barcode", "Barcodes", "Cell", "Cell ID", "Cell barcode")
CLUSTER_NAMES = ("Cluster", "Clusters", "Graph-based", "seurat_clusters", "leiden", "louvain")
NO_CLUSTER = ("", "NA", "NaN", "nan", "#N/A")
# R's read.csv turns the dash into a dot.
FIRST_WELL = r"[-.]1$"
# One gap, or a spreadsheet's format, turns cluster numbers into decimals.
WHOLE_NUMBER = re.compile(r"-?\d+([.,]00?)?|\d([.,]\d+)?[eE]\+\d+")


def read_clusters(clusters: Any, barcodes: pd.Index, groupby: str | None) -> pd.Series:
    """Each barcode's cluster, or a gap where it has none, named after the column that they came from."""
    source = Path(clusters).name if isinstance(clusters, str | os.PathLike) else "clusters"
    table = _as_table(clusters, groupby)
    keys = _keys(barcodes) if _keys(barcodes).is_unique else barcodes
    if not keys.is_unique:
        raise InputError(
            f"The matrix repeats the barcodes {listed(keys[keys.duplicated()], 3)}, so {source} cannot be matched "
            "to it. Make the cells' names unique."
        )

    def find(names: Any) -> np.ndarray:
        return keys.get_indexer(pd.Index(names) if keys is barcodes else _keys(names))

    position = int(np.argmax([np.sum(find(column[:1000]) >= 0) for _, column in table.items()]))
    if find([table.columns[position]])[0] >= 0:
        table = _headless(table)
    named, others = table.iloc[:, position], table.iloc[:, np.arange(table.shape[1]) != position]
    cells = find(named)
    _check_barcodes(named[cells < 0], len(named), barcodes, source)
    labels = _cluster_column(others, groupby, source)
    return _per_cell(labels, cells, barcodes, source)


def is_named_in(clusters: Any, names: list[str]) -> bool:
    """Whether some column of the table of clusters is mostly of these names."""
    keys = _keys(names)
    table = _as_table(clusters, None)
    return any(2 * _keys(column).unique().isin(keys).sum() > len(table) for _, column in table.items())


def _as_table(clusters: Any, groupby: str | None) -> pd.DataFrame:
    if isinstance(clusters, str | os.PathLike):
        return read_table(clusters, expected=[*BARCODE_NAMES, *CLUSTER_NAMES, *filter(None, [groupby])])
    if not isinstance(clusters, Mapping | pd.Series | pd.DataFrame):
        raise InputError(
            f"{arg.clusters} is a {type(clusters).__name__}, which names no barcodes. Give a table of "
            "barcodes and clusters, or its path."
        )
    table = clusters if isinstance(clusters, pd.DataFrame) else pd.Series(clusters).to_frame("Cluster")
    table = table.rename_axis("").reset_index(drop=table.index.dtype.kind in "iu").rename(columns=str)
    return table.astype(object).where(table.notna(), "").astype(str)


def _keys(barcodes: Any) -> pd.Index:
    return pd.Index(barcodes, dtype=object).str.replace(FIRST_WELL, "", regex=True)


def _headless(table: pd.DataFrame) -> pd.DataFrame:
    """The header is a cell like the others."""
    names = ["Barcode", "Cluster"] if table.shape[1] == 2 else map(str, range(1, table.shape[1] + 1))
    return pd.DataFrame(np.vstack([table.columns, table.to_numpy()]), columns=list(names))


def _check_barcodes(unmatched: pd.Series, rows: int, barcodes: pd.Index, source: str) -> None:
    if not rows:
        raise InputError(f"{source} has no rows. Export the barcodes and their clusters again.")
    if len(unmatched):
        raise InputError(
            f"{len(unmatched):,} of the {rows:,} barcodes in {source} are not in the matrix, such as "
            f"{listed(unmatched[:3])}; the matrix has {listed(barcodes[:3])}. Give the clusters of this sample, "
            "with the barcodes as the matrix spells them."
        )


def _cluster_column(table: pd.DataFrame, groupby: str | None, source: str) -> pd.Series:
    columns = [column for name, column in table.items() if name or table.shape[1] == 1]
    wanted = {name_key(name) for name in (CLUSTER_NAMES if groupby is None else [groupby])}
    named = [column for column in columns if name_key(str(column.name)) in wanted]
    chosen = named or (columns if groupby is None else [])
    if len(chosen) != 1:
        raise InputError(
            f"Beside the barcodes, {source} has the columns {listed(column.name for column in columns)}, so "
            f"the clusters are not known. Set {arg.groupby} to the column that holds them."
        )
    return chosen[0].rename(groupby or chosen[0].name or "Cluster")


def _plain_number(label: str) -> str:
    return label if label.isascii() and label.isdigit() else f"{float(label.replace(',', '.')):.15g}"


def _per_cell(labels: pd.Series, cells: np.ndarray, barcodes: pd.Index, source: str) -> pd.Series:
    labels = labels.str.replace("\N{NO-BREAK SPACE}", " ")
    distinct = set(labels).difference(NO_CLUSTER)
    if all(map(WHOLE_NUMBER.fullmatch, distinct)):
        labels = labels.map({label: _plain_number(label) for label in distinct}).fillna("")
    pairs = pd.DataFrame({"cell": cells, "label": labels.to_numpy()}).drop_duplicates()
    pairs = pairs[~pairs.label.isin(NO_CLUSTER)]
    if len(repeated := pairs.cell[pairs.cell.duplicated()]):
        raise InputError(
            f"{source} puts {listed(barcodes[repeated.unique()], 3)} in more than one cluster. Give each barcode one."
        )
    names = sorted(pairs.label.unique(), key=natural_order)
    check_limit(len(names), "clusters", source)
    if len(names) > max(20, len(pairs) / 2):
        raise InputError(
            f"The column {labels.name!r} of {source} has {len(names):,} values for {len(pairs):,} cells, so it is "
            "no grouping. Give the table of clusters."
        )
    codes = np.full(len(barcodes), -1)
    codes[pairs.cell] = pd.Index(names).get_indexer(pairs.label)
    logger.info(
        "%s puts %d of the %d barcodes in %d clusters.", source, len(pairs), len(barcodes), len(names)
    )
    return pd.Series(
        pd.Categorical.from_codes(codes, names), barcodes, name=str(labels.name).replace("/", "_")
    )
