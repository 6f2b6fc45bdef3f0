"""A revised result, written back to an AnnData's cells."""

from typing import TYPE_CHECKING

from schilda.errors import InputError, arg, listed
from schilda.io.result import annotated
from schilda.result.levels import cell_columns
from schilda.result.result import Result

if TYPE_CHECKING:
    from anndata import AnnData


def store_revision(adata: "AnnData", result: Result, key: str, overwrite_columns: bool) -> None:
    """Every check comes before the first change."""
    before = annotated.following_clusters(adata, key)
    annotated.check_room(adata, key)
    labels = f"{key}_cell_type"
    if labels in adata.obs and not annotated.holds(adata, labels, before, "cell_type"):
        raise InputError(
            f"The columns {before.provenance['groupby']!r} and {labels!r} no longer agree with the stored result, "
            f"so a correction could reach the wrong cells. Annotate again, or delete {labels!r} if you edited it."
        )
    ours = annotated.own_columns(adata, before, key)
    taken = [name for name in cell_columns(result, key).values() if name in adata.obs and name not in ours]
    if taken and not overwrite_columns:
        raise InputError(
            f"This would overwrite your own {listed(taken)}. Rename it, or set {arg.overwrite_columns} to "
            "replace it."
        )
    annotated.store_result(adata, result, key)
