"""Cell Ranger's matrices: folders of Matrix Market files, and .h5 files."""

import csv
import io
import re
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from schilda.errors import InputError, listed
from schilda.io.cells.arrays import SparseOnDisk, check_shape, open_store, reading
from schilda.io.cells.cell_files import CellFile, Slot, open_file
from schilda.io.cells.chunks import check_written, is_array
from schilda.io.cells.matrix_market import matrix_shape, read_transposed
from schilda.io.file_contents import contents

MATRIX_NAME = re.compile(r"(.*?)(?:matrix)?\.mtx(?:\.gz)?", re.IGNORECASE)


def open_h5(path: Path) -> AnnData:
    """Version 3 has the group `matrix`, and version 2 a group for each genome."""
    with open_store(path) as root:
        if "obs" in root:
            return open_file(path)
        names = [name for name, group in root.items() if not is_array(group) and "indptr" in group]
        if not names:
            raise InputError(
                f"{path} holds {listed(root)}, and no matrix of Cell Ranger's. "
                "Give filtered_feature_bc_matrix.h5, its folder, or an .h5ad file."
            )
        if len(names) > 1 and "matrix" not in names:
            raise InputError(
                f"{path} has a matrix for each of {listed(names)}, and one species is annotated at a time. "
                "Give one genome's folder in filtered_gene_bc_matrices."
            )
        group = root["matrix" if "matrix" in names else names[0]]
        keys = ["features/id", "features/name", "features/feature_type"]
        columns = [_texts(group[key]) for key in (keys if "features" in group else ["genes", "gene_names"])]
        barcodes = _texts(group["barcodes"])
        check_written(group["shape"])
        check_counts(tuple(group["shape"][:]), len(columns[0]), len(barcodes))
        # Genes by cells in columns is cells by genes in rows.
        matrix = SparseOnDisk(path, group, (len(barcodes), len(columns[0])), by_gene=False)
        return _cell_file(path, lambda: matrix, barcodes, columns)


def _texts(array: Any) -> np.ndarray:
    check_written(array)
    return array.asstr("utf-8")[:]


def open_matrix_market(path: Path, matrix: Path) -> AnnData:
    """`path` is what the user gave, and `matrix` the .mtx file that it led to."""
    barcodes = _read_names(_beside(matrix, "barcodes"))[0]
    columns = _read_names(_beside(matrix, "features", "genes"))[:3]
    with reading(matrix):
        check_counts(matrix_shape(matrix), len(columns[0]), len(barcodes))
    return _cell_file(path, partial(read_transposed, matrix), barcodes, columns)


def _beside(matrix: Path, *kinds: str) -> Path:
    prefix = MATRIX_NAME.sub(r"\1", matrix.name, count=1)
    name = re.compile(rf"{re.escape(prefix)}[._-]?({'|'.join(kinds)})\.(tsv|txt)(\.gz)?", re.IGNORECASE)
    for file in sorted(matrix.parent.iterdir()):
        if name.fullmatch(file.name):
            return file
    raise InputError(
        f"There is no {prefix}{kinds[0]}.tsv beside {matrix}, so its {kinds[0]} are not known. "
        "Keep the matrix, barcodes and features in one folder, under one prefix."
    )


def _read_names(path: Path) -> list[np.ndarray]:
    with reading(path):
        text = io.BytesIO(contents(path, text=True))
        table = pd.read_csv(text, sep="\t", header=None, dtype=str, na_filter=False, quoting=csv.QUOTE_NONE)
    return [column.str.strip(' "').to_numpy(object) for _, column in table.items()]


def check_counts(shape: tuple[int, ...], features: int, barcodes: int) -> None:
    check_shape(barcodes, features)
    if shape != (features, barcodes):
        raise ValueError(
            f"it claims {shape[0]:,} features by {shape[1]:,} barcodes, but {features:,} and {barcodes:,} are named"
        )


def _cell_file(path: Path, matrix: Any, barcodes: np.ndarray, columns: list[np.ndarray]) -> CellFile:
    var = gene_table(columns)
    return CellFile.of(path, {"X": Slot(matrix, var)}, None, obs=pd.DataFrame(index=barcodes), var=var)


def gene_table(columns: list[np.ndarray]) -> pd.DataFrame:
    """`var` from the ids, and from any symbols and types of features."""
    ids, names = columns[0], pd.Index(columns[1] if len(columns) > 1 else columns[0])
    var = pd.DataFrame(dict(zip(("gene_ids", "gene_symbols", "feature_types"), columns, strict=False)))
    # A gene keeps its name before an antibody does. Later namesakes go by their ids, which still resolve.
    is_other = (
        var["feature_types"] != "Gene Expression" if "feature_types" in var else np.zeros(len(var), bool)
    )
    order = np.argsort(np.asarray(is_other), kind="stable")
    names = names[order]
    chosen = pd.Series(np.where(names.duplicated() | (names == ""), ids[order], names), order, object)
    var.index = pd.Index(_numbered(chosen).sort_index())
    return var


def _numbered(names: pd.Series) -> pd.Series:
    """For ids that repeat too, with Seurat's suffixes."""
    earlier = names.groupby(names).cumcount()
    return names.where(earlier == 0, names + "." + earlier.astype(str))
