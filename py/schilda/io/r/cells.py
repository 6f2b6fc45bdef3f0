"""The cells of a Seurat object or SingleCellExperiment, from what `describe_cells` in R/cells.R sent."""

import re
from functools import partial
from typing import Any

import pandas as pd

from schilda.errors import InputError, listed
from schilda.io.cells.cells import Cells
from schilda.io.cells.matrix_choice import (
    OTHER_FEATURES,
    USUAL_LAYER,
    VELOCITY_LAYER,
    Candidate,
    choose_expression,
)
from schilda.io.r.matrices import Fetch, RMatrix
from schilda.stats.expression import Expression

# Assays of other molecules, or of values that a model made from the counts.
NOT_EXPRESSION = re.compile(f"{OTHER_FEATURES}|^prot|^cite|integrated|reconstructed|^prediction", re.I)
Description = dict[str, Any]


def received_cells(sent: dict[str, Any], fetch: Fetch) -> Cells:
    obs, groupby = sent["groups"], sent["groupby"]
    identities = obs.iloc[:, 0] if groupby is None and sent["grouped"] else None
    return Cells(partial(_expression, sent, fetch), obs, groupby, identities)


def _expression(sent: dict[str, Any], fetch: Fetch) -> Expression:
    candidates = []
    for matrix in _eligible(sent["matrices"], sent["assay"], sent["layer"]):
        is_usual = bool(USUAL_LAYER.search(matrix["layer"]))
        opener = partial(_opened, matrix, sent["feature_types"], fetch)
        is_main = is_usual and matrix["assay"] == "RNA"
        candidates.append(Candidate(_name(matrix), opener, matrix["genes"], is_usual, is_main))
    names = listed(map(_name, sent["matrices"]))
    advice = f"The object has {names}. Choose one with assay and layer, or add the counts."
    return choose_expression(candidates, len(sent["groups"]), advice)


def _name(matrix: Description) -> str:
    return "/".join(filter(None, (matrix["assay"], matrix["layer"])))


def _eligible(matrices: list[Description], assay: str | None, layer: str | None) -> list[Description]:
    """Other molecules, and the layers of RNA velocity, serve only where they are named."""

    def is_eligible(matrix: Description) -> bool:
        is_other = NOT_EXPRESSION.search(matrix["assay"] or matrix["layer"]) or matrix["chromatin"]
        if is_other and assay is None and layer != _name(matrix):
            return False
        return bool(layer or assay or not VELOCITY_LAYER.search(_name(matrix)))

    chosen = [
        each
        for each in matrices
        if assay in (None, each["assay"] or each["layer"]) and layer in (None, each["layer"], _name(each))
    ]
    if matrices and not chosen:
        wanted = "/".join(filter(None, (assay, layer)))
        raise InputError(
            f"There is no {wanted!r}. Choose from {listed(map(_name, matrices))}, or leave it out."
        )
    return list(filter(is_eligible, chosen))


def _opened(matrix: Description, types: list[str | None] | None, fetch: Fetch) -> tuple[Any, pd.DataFrame]:
    source = RMatrix(matrix["number"], fetch)
    if source.rownames is None:
        raise InputError(
            f"{_name(matrix)} has no row names, so its genes are not known. Set rownames() to them."
        )
    features = pd.DataFrame({} if types is None else {"feature_types": types}, index=source.rownames)
    return source.to_memory() if source.is_sparse_in_memory else source, features
