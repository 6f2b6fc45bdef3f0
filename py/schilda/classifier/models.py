"""What a model of cell types must offer, and the models that exist.

    model = model_class("linear").fit(values, labels, Training(n_types=8))
    scores = model.scorer(Query(sample, measured, state_genes))(block)

Models see only CSR matrices of cells by genes, float32, as log(1 + counts per 10,000). Finding and aligning
genes, normalising, streaming, voting and saving are done around them.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from scipy import sparse

from schilda.errors import InputError, listed

DEFAULT_MODEL = "linear"
# Each module has a class `MODEL`. It is imported on first use, since some need PyTorch.
MODULES = {"linear": "schilda.classifier.linear", "scbert": "schilda.classifier.scbert"}
NOVEL_ABOVE = 0.5


@dataclass(frozen=True)
class Training:
    """
    n_types: labels run from 0 to `n_types` - 1. In a fold of a study, a type may have no cell.
    balance: whether each type weighs the same, however few cells it has.
    focal: the exponent of focal loss; 0 is plain cross-entropy.
    options: the model's own. It refuses those that it does not know.
    """

    n_types: int
    balance: bool = True
    focal: float = 0.0
    seed: int = 0
    options: Mapping[str, Any] = field(default_factory=dict)


class Query(NamedTuple):
    """
    sample: some thousands of the cells, or all, for a model that adapts to their batch.
    measured: False for each gene that the query lacks, whose column is empty.
    state_genes: True for each gene that follows a cell's conditions more than its type.
    other_species: whether the query's genes are orthologs of the reference's.
    """

    sample: sparse.csr_array
    measured: np.ndarray
    state_genes: np.ndarray
    other_species: bool = False


class Scores(NamedTuple):
    """
    probabilities: cells by types; each row adds up to 1.
    novelty: from 0 to 1 for each cell, which is novel above `NOVEL_ABOVE`.
    """

    probabilities: np.ndarray
    novelty: np.ndarray


class Model(Protocol):
    @property
    def genes(self) -> np.ndarray:
        """The training matrix's columns that the model reads. `scorer` gets just these, in this order."""

    @classmethod
    def fit(cls, values: sparse.csr_array, labels: np.ndarray, training: Training) -> Self:
        """Learn from all the reference's genes. A label of -1 marks an unlabelled cell."""

    def scorer(self, query: Query) -> Callable[[sparse.csr_array], Scores]:
        """A pure function that scores one query's blocks of cells, on several threads at once."""

    def stored(self) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        """Arrays of numbers, and settings that JSON can hold."""

    @classmethod
    def restored(cls, arrays: Mapping[str, np.ndarray], settings: Mapping[str, Any]) -> Self:
        """Undo `stored`. A KeyError, TypeError or ValueError is reported as a damaged file."""


def model_class(name: str) -> type[Model]:
    if name not in MODULES:
        raise InputError(f"There is no model {name!r}. Choose from {listed(MODULES)}.")
    return import_module(MODULES[name]).MODEL
