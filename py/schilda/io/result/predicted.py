"""A classifier's predictions, stored in an AnnData."""

from typing import TYPE_CHECKING

import pandas as pd

from schilda.errors import InputError, arg, listed
from schilda.io.result import annotated
from schilda.result.changes import check_key

if TYPE_CHECKING:
    from anndata import AnnData

# The result's columns for a novel group, and their names in a prediction.
NOVEL_COLUMNS = {
    "cluster": "novel_group",
    "cell_type": "novel_cell_type",
    "cl_id": "novel_cl_id",
    "confidence": "novel_confidence",
    "supporting_genes": "novel_markers",
}
# What only some predictions have. Left by an earlier one, they would contradict the new.
OPTIONAL_COLUMNS = (*NOVEL_COLUMNS.values(), "cluster_label", "disagrees", "own_cell_type")


def store_predictions(adata: "AnnData", table: pd.DataFrame, key: str) -> None:
    """Write the `{key}_*` columns of `obs`. Only earlier predictions may be replaced."""
    check_key(key)
    annotated.check_changeable(adata)
    columns = table.add_prefix(f"{key}_")
    if f"{key}_novelty" in adata.obs:
        for name in adata.obs.columns.intersection([f"{key}_{column}" for column in OPTIONAL_COLUMNS]):
            del adata.obs[name]
    elif taken := [name for name in columns if name in adata.obs]:
        raise InputError(f"The cells already have {listed(taken)}. Give another {arg.key_added}.")
    for name, column in columns.items():
        # Text with gaps can be written to disk only as categories.
        storable = column if column.dtype.kind in "bf" else column.astype("category")
        annotated.set_column(adata, str(name), storable.array)
