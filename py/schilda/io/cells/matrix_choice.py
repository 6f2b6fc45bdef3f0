"""Which of an object's matrices holds the genes' expression. The rule is one for AnnData and for R."""

import logging
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from schilda.errors import InputError, listed
from schilda.stats.expression import MISSING_ADVICE, Expression, Scale, as_expression, find_scale
from schilda.stats.stored import StoredMatrix, check_indices

logger = logging.getLogger(__name__)

GENE_FEATURES = ("gene expression", "gex", "rna", "gene")
OTHER_FEATURES = "antibody|antigen|adt|hto|crispr|multiplexing|peak|atac|custom|protein expression"
USUAL_LAYER = re.compile("count|umi|raw|log|^data$", re.IGNORECASE)
# Parts and smoothings of the counts that RNA velocity leaves behind. They would pass for expression.
VELOCITY_LAYER = re.compile("unspliced|ambiguous|nascent|velocity|^M[su]$|^fit_")


@dataclass(frozen=True)
class Candidate:
    """A matrix that has not been read.

    origin: its name in messages.
    open: gives the matrix of cells by features, and a table of the features.
    is_usual: whether its name is that of counts or of logs.
    is_main: whether it is in the assay that holds the RNA, where there are several.
    """

    origin: str
    open: Callable[[], tuple[Any, pd.DataFrame]]
    genes: int
    is_usual: bool
    is_main: bool = False


def choose_expression(candidates: Iterable[Candidate], cells: int, advice: str) -> Expression:
    """The first that holds counts or logs: by assay, by most genes, by usual name, then in the order given."""
    refused, scales = [], []
    for candidate in sorted(candidates, key=lambda each: (not each.is_main, -each.genes, not each.is_usual)):
        origin, (matrix, features) = candidate.origin, candidate.open()
        if matrix.shape[0] != cells:
            refused.append(f"{origin} has only {matrix.shape[0]} of the {cells} cells")
            continue
        matrix, genes = _only_genes(matrix, features, origin)
        scale = find_scale(matrix)
        if scale.usable:
            expression = as_expression(matrix, genes, origin, scale)
            treatment = ", normalised here to 10,000 per cell" if expression.counts else ""
            logger.info("Using %s (%d genes), which holds %s%s.", origin, len(genes), scale.value, treatment)
            return expression
        refused.append(f"{origin} holds {scale.value}")
        scales.append(scale)
    advice = MISSING_ADVICE if Scale.NOT_FINITE in scales else advice
    found = " and ".join(refused) or "no matrix holds them"
    raise InputError(f"Markers need genes' counts or log-normalised values, but {found}. {advice}")


def _only_genes(matrix: Any, features: pd.DataFrame, name: str) -> tuple[Any, list[str]]:
    """The matrix without its antibodies, guides and peaks, and the names of what is left."""
    check_indices(matrix, name)
    is_gene = _is_gene(features)
    if not is_gene.all():
        logger.info("Leaving out %d features of %s that are not genes.", np.sum(~is_gene), name)
        matrix = matrix.subset(genes=is_gene) if isinstance(matrix, StoredMatrix) else matrix[:, is_gene]
        if sparse.issparse(matrix):
            matrix.sum_duplicates()  # Sorting our own copy spares the kernel a second one.
    return matrix, features.index[is_gene].astype(str).tolist()


def _is_gene(features: pd.DataFrame) -> np.ndarray:
    if "feature_types" not in features:
        return np.ones(len(features), bool)
    types = features["feature_types"]
    labels = types.astype(str).str.lower()
    named = labels.isin(GENE_FEATURES)
    is_gene = (named | types.isna()) if named.any() else ~labels.str.contains(OTHER_FEATURES, na=False)
    if len(features) and not is_gene.any():
        raise InputError(
            f'No feature is a gene: var["feature_types"] has only {listed(types.unique())}. '
            "Use the object that holds gene expression."
        )
    return is_gene.to_numpy(bool)
