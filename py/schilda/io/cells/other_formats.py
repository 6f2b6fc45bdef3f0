"""Cells in Loom, MuData, Parse Biosciences' folders and tables of counts."""

import re
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from schilda.errors import InputError, listed
from schilda.io.cells.arrays import DenseOnDisk, open_store, reading
from schilda.io.cells.cell_files import CellFile, Slot, open_file, read_frame
from schilda.io.cells.chunks import check_written, is_array
from schilda.io.cells.cluster_tables import is_named_in
from schilda.io.cells.matrix_choice import GENE_FEATURES
from schilda.io.cells.matrix_market import matrix_shape, read_transposed
from schilda.io.cells.tenx import check_counts, gene_table
from schilda.io.tables.table_files import open_sheets, read_table
from schilda.io.tables.table_values import is_number

_LOOM_GENES = ("Gene", "var_names", "gene_names", "Accession")
_LOOM_CELLS = ("CellID", "obs_names", "cell_names")
PARSE_GENES, PARSE_CELLS = "all_genes.csv", "cell_metadata.csv"


def open_loom(path: Path) -> AnnData:
    """Its main matrix, which is genes by cells. The layers hold RNA velocity's parts of it."""
    with open_store(path) as root:
        var, obs = _loom_table(root["row_attrs"], _LOOM_GENES), _loom_table(root["col_attrs"], _LOOM_CELLS)
        matrix = DenseOnDisk(path, root["matrix"], by_gene=True)
        obs = obs if len(obs.index) else pd.DataFrame(index=np.arange(matrix.shape[0]).astype(str))
        check_counts(root["matrix"].shape, len(var), len(obs))
        return CellFile.of(path, {"X": Slot(lambda: matrix, var)}, None, obs=obs, var=var)


def _loom_table(group: Any, index_names: tuple[str, ...]) -> pd.DataFrame:
    check_written(group)
    arrays = {name: array for name, array in group.items() if is_array(array) and array.ndim == 1}
    table = pd.DataFrame(
        {
            name: array.asstr("utf-8")[:] if array.dtype.kind in "SO" else array[:]
            for name, array in arrays.items()
        }
    )
    index = next((table.pop(name) for name in index_names if name in table), table.index)
    return table.set_axis(pd.Index(index).astype(str).rename(None))


def open_mudata(path: Path) -> AnnData:
    """The modality of RNA, with the columns that the whole MuData has as well."""
    with open_store(path) as root:
        names = list(root["mod"])
        found = [name for name in names if name.lower() in GENE_FEATURES]
        found = found or [name for name in names if len(names) == 1 or re.search("rna", name, re.IGNORECASE)]
        if len(found) != 1:
            raise InputError(
                f"{path} is a MuData of {listed(names)}, and it is not clear which holds the RNA. Save that one, as "
                f'in mudata.read("{path.name}")["{names[0]}"].write_h5ad("rna.h5ad"), and give the new file.'
            )
        cells = open_file(path, f"mod/{found[0]}")
        if "obs" in root:
            shared = read_frame(root["obs"])
            if not shared.index.equals(cells.obs_names):
                shared = shared[~shared.index.duplicated(keep=False)].reindex(cells.obs_names)
            for name in shared.columns.difference(cells.obs.columns, sort=False):
                cells.obs[name] = shared[name].array
        return cells


def open_parse(path: Path, matrix: Path) -> AnnData:
    """Its matrix is cells by genes, the other way round from Cell Ranger's."""
    genes = read_table(matrix.with_name(PARSE_GENES), expected=["gene_id", "gene_name"])
    with reading(matrix):
        var = gene_table([genes[name].to_numpy() for name in ("gene_id", "gene_name")])
        obs = pd.read_csv(matrix.with_name(PARSE_CELLS), dtype={"bc_wells": str})
        obs = obs.set_index("bc_wells" if "bc_wells" in obs else obs.columns[0]).rename_axis(None)
        check_counts(matrix_shape(matrix)[::-1], len(var), len(obs))
    slot = Slot(lambda: read_transposed(matrix).T.tocsr(), var)
    return CellFile.of(path, {"X": slot}, None, obs=obs, var=var)


def open_count_table(path: Path, clusters: Any) -> AnnData:
    """Genes by cells or cells by genes: the cells are on the side that `clusters` names."""
    sheet = max(open_sheets(path, lambda _: 0), key=lambda each: len(each.header))
    text = [at for at in range(len(sheet.header)) if at == 0 or not all(map(is_number, sheet.sampled(at)))]
    numeric = sorted(set(range(len(sheet.header))) - set(text))
    loaded = sheet.load(text, numeric)
    rows, columns = loaded.text[0].cells(), [sheet.header[at] for at in numeric]
    in_rows, in_columns = (is_named_in(clusters, names) for names in (rows, columns))
    if not numeric or not (in_rows or in_columns):
        raise InputError(
            f"Neither the rows nor the columns of {path.name} are the barcodes of the clusters, so it is not their "
            "table of counts. For a marker table, leave the clusters out."
        )
    counts = sparse.csr_array(np.stack([loaded.numbers[at] for at in numeric], axis=0 if in_columns else 1))
    # Ids may be followed by their symbols.
    names = [loaded.text[at].cells() for at in text[:2]] if in_columns else [columns]
    var = gene_table([np.array(each, object) for each in names])
    obs = pd.DataFrame(index=columns if in_columns else rows)
    return CellFile.of(path, {"X": Slot(partial(sparse.csr_array, counts), var)}, None, obs=obs, var=var)
