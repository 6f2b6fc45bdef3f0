"""The cells of a Seurat object or SingleCellExperiment. R lists its matrices, and the choice is made here."""

import re
from collections.abc import Iterator
from typing import Any

import pandas as pd

from schilda.errors import InputError, listed
from schilda.io.cells import matrix_choice
from schilda.io.cells.groups import find_groups
from schilda.io.inputs import GroupedCells
from schilda.io.r.matrices import Fetch, RMatrix
from schilda.stats.expression import Expression

# Assays of other molecules, or of values that a model made from the counts.
NOT_EXPRESSION = re.compile(
    f"{matrix_choice.OTHER_FEATURES}|^prot|^cite|integrated|reconstructed|^prediction", re.I
)
Offer = dict[str, Any]


def grouped_cells(sent: dict[str, Any], fetch: Fetch) -> GroupedCells:
    """`sent` is what `describe_cells` in R/cells.R made."""
    obs = sent["groups"]
    codes, groups = find_groups(obs, obs.columns[0])
    return GroupedCells(lambda: _expression(sent, fetch), obs.index, codes, groups, sent["groupby"])


def _expression(sent: dict[str, Any], fetch: Fetch) -> Expression:
    refused = []
    for offer in _candidates(sent["matrices"], sent["assay"], sent["layer"]):
        origin = _name(offer)
        source = RMatrix(offer["number"], fetch)
        if source.shape[0] != len(sent["groups"]):
            refused.append(f"{origin} has only {source.shape[0]} of the {len(sent['groups'])} cells")
            continue
        matrix, genes = _gene_matrix(source, sent["feature_types"], origin)
        if expression := matrix_choice.try_matrix(matrix, genes, origin, refused):
            return expression
    found = " and ".join(refused) or "no assay holds them"
    raise InputError(
        f"Markers need genes' counts or log-normalised values, but {found}. The object has "
        f"{listed(map(_name, sent['matrices']))}. Choose one with assay and layer, or add the counts."
    )


def _name(offer: Offer) -> str:
    return "/".join(filter(None, (offer["assay"], offer["layer"])))


def _candidates(offers: list[Offer], assay: str | None, layer: str | None) -> Iterator[Offer]:
    """As for an AnnData: most genes first, then the usual names, then the stored order."""
    chosen = [
        offer
        for offer in offers
        if assay in (None, offer["assay"] or offer["layer"]) and layer in (None, offer["layer"], _name(offer))
    ]
    if offers and not chosen:
        wanted = "/".join(filter(None, (assay, layer)))
        raise InputError(
            f"There is no {wanted!r}. Choose from {listed(map(_name, offers))}, or leave it out."
        )
    for offer in sorted(chosen, key=_preference):
        named = assay is not None or layer == _name(offer)
        other = NOT_EXPRESSION.search(offer["assay"] or offer["layer"]) or offer["chromatin"]
        if (named or not other) and (layer or assay or not matrix_choice.VELOCITY_LAYER.search(_name(offer))):
            yield offer


def _preference(offer: Offer) -> tuple[bool, int, bool]:
    usual = matrix_choice.USUAL_LAYER.search(offer["layer"])
    return offer["assay"] != "RNA" or not usual, -offer["genes"], not usual


def _gene_matrix(source: RMatrix, types: list[str | None] | None, origin: str) -> tuple[Any, list[str]]:
    if source.rownames is None:
        raise InputError(f"{origin} has no row names, so its genes are not known. Set rownames() to them.")
    features = pd.DataFrame({} if types is None else {"feature_types": types}, index=source.rownames)
    matrix = source.to_memory() if source.is_sparse_in_memory else source
    return matrix_choice.only_genes(matrix, features, features, origin)
