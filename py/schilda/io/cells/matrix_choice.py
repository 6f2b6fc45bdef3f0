"""From an AnnData, or its file, to an expression matrix."""

import logging
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import sparse

from schilda.errors import InputError, listed
from schilda.stats.expression import Expression, as_expression, find_scale
from schilda.stats.stored import Sliceable, StoredMatrix, check_indices

if TYPE_CHECKING:
    from anndata import AnnData

logger = logging.getLogger(__name__)

GENE_FEATURES = ("gene expression", "gex", "rna", "gene")
OTHER_FEATURES = "antibody|antigen|adt|hto|crispr|multiplexing|peak|atac|custom|protein expression"
USUAL_LAYER = re.compile("count|umi|raw|log|^data$", re.IGNORECASE)
# Parts and smoothings of the counts that RNA velocity leaves behind. They would pass for expression.
VELOCITY_LAYER = re.compile("unspliced|ambiguous|nascent|velocity|^M[su]$|^fit_")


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


def find_expression(adata: "AnnData", layer: str | None = None) -> Expression:
    """The counts or log-normalised values in `layer`, which may be "X" or "raw", or else the best found.

    Values that are on disk stay there, but for a sample of cells.
    """
    names = _matrix_names(adata)
    if layer is not None and layer not in names:
        raise InputError(f"There is no layer {layer!r}. Choose from {listed(names)}, or leave it out.")
    refused: list[str] = []
    for name in [layer] if layer is not None else _candidates(adata):
        origin = name if name == "X" or _is_raw(adata, name) else f"layer {name!r}"
        matrix, genes = _gene_matrix(adata, name)
        if expression := try_matrix(matrix, genes, origin, refused):
            return expression
    untried = f", or choose another layer from {listed(names)}" if len(refused) < len(names) else ""
    raise InputError(
        f"Markers need counts or log-normalised values, but {' and '.join(refused) or 'there is no matrix'}. "
        f'Keep the counts before scaling, as in adata.layers["counts"] = adata.X.copy(){untried}.'
    )


def try_matrix(matrix: Any, genes: list[str], origin: str, refused: list[str]) -> Expression | None:
    """The matrix as expression, with a note that it is used; or None, with the reason added to `refused`."""
    scale = find_scale(matrix)
    if not scale.usable:
        refused.append(f"{origin} holds {scale.value}")
        return None
    expression = as_expression(matrix, genes, origin, scale)
    treatment = ", normalised here to 10,000 per cell" if expression.counts else ""
    logger.info("Using %s (%d genes), which holds %s%s.", origin, len(genes), scale.value, treatment)
    return expression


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


def _candidates(adata: "AnnData") -> list[str]:
    """X, raw, then the layers; but raw comes first where X has been cut to fewer genes."""

    def preference(name: str) -> tuple[int, bool]:
        return -len(_features(adata, name)), not (name in ("X", "raw") or USUAL_LAYER.search(name))

    return sorted((name for name in _matrix_names(adata) if not VELOCITY_LAYER.search(name)), key=preference)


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


def _gene_matrix(adata: "AnnData", name: str) -> tuple[Any, list[str]]:
    return only_genes(_readable(_stored(adata, name)), _features(adata, name), adata.var, name)


def only_genes(matrix: Any, features: pd.DataFrame, var: pd.DataFrame, name: str) -> tuple[Any, list[str]]:
    """The matrix without its antibodies, guides and peaks, and the names of what is left."""
    check_indices(matrix, name)
    is_gene = _is_gene(features, var)
    if not is_gene.all():
        logger.info("Leaving out %d features of %s that are not genes.", np.sum(~is_gene), name)
        matrix = matrix.subset(genes=is_gene) if isinstance(matrix, StoredMatrix) else matrix[:, is_gene]
        if sparse.issparse(matrix):
            matrix.sum_duplicates()  # Sorting our own copy spares the kernel a second one.
    return matrix, features.index[is_gene].astype(str).tolist()


def _is_gene(features: pd.DataFrame, var: pd.DataFrame) -> np.ndarray:
    """By `feature_types`, which `raw` may lack though `var` has it."""
    if "feature_types" in features:
        types = features["feature_types"]
    elif "feature_types" in var:
        types = var["feature_types"][~var.index.duplicated()].reindex(features.index)
    else:
        return np.ones(len(features), bool)
    labels = types.astype(str).str.lower()
    named = labels.isin(GENE_FEATURES)
    is_gene = (named | types.isna()) if named.any() else ~labels.str.contains(OTHER_FEATURES, na=False)
    if len(features) and not is_gene.any():
        raise InputError(
            f'No feature is a gene: var["feature_types"] has only {listed(types.unique())}. '
            "Use the object that holds gene expression."
        )
    return is_gene.to_numpy(bool)
