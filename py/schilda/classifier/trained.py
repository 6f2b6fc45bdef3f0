"""A model with what it takes to use it on other cells: its types, genes and provenance."""

import logging
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from schilda.classifier.alignment import Normaliser, differ_in_species, gene_shares, match_genes, normalised
from schilda.classifier.models import DEFAULT_MODEL, NOVEL_ABOVE, Model, Query, Scores, Training, model_class
from schilda.classifier.state_genes import follows_state
from schilda.errors import InputError, listed
from schilda.graph.genes import Genes
from schilda.stats.blas import one_blas_thread
from schilda.stats.blocks import by_cell, map_cell_blocks
from schilda.stats.expression import Expression
from schilda.stats.stored import canonical, evenly_spaced
from schilda.version import __version__

logger = logging.getLogger(__name__)

FEW_CELLS = 10
SAMPLED_CELLS = 4000
# A panel shares fewer genes than are enough, but a fair part of its own. Misread names do not.
ENOUGH_SHARED_GENES, LEAST_SHARED_GENES, LEAST_SHARED_PART = 500, 20, 0.2
# A cell with fewer of the reference's genes than this loses confidence in proportion.
ENOUGH_DETECTED = 100
LEAST_TRUST = 0.01


class Calls(NamedTuple):
    """For each cell. `sums` is clusters by types: the probabilities, added up for a vote."""

    best: np.ndarray
    confidence: np.ndarray
    novelty: np.ndarray
    sums: np.ndarray


@dataclass(frozen=True, eq=False)
class Trained:
    """`shares` is each gene's part of the reference's counts."""

    model: Model
    types: list[str]
    genes: list[str]
    shares: np.ndarray
    provenance: dict[str, Any]

    def call(self, expression: Expression, known: Genes, clusters: np.ndarray | None = None) -> Calls:
        """Label the cells block by block. `clusters` holds each cell's number, or -1."""
        codes = np.full(expression.matrix.shape[0], -1) if clusters is None else clusters
        count = codes.max(initial=-1) + 1
        # The blocks have a thread each. PyTorch, which may share this BLAS, spreads its own work.
        limit = one_blas_thread if self.provenance["model"] == DEFAULT_MODEL else nullcontext
        with by_cell(expression) as turned, limit():
            score = self.scorer(turned, known)

            def call_block(block: sparse.csr_array, cells: slice) -> Calls:
                probabilities, novelty = score(block, cells)
                sums = np.zeros((count + 1, len(self.types)))
                np.add.at(sums, codes[cells], probabilities)
                return Calls(probabilities.argmax(axis=1), probabilities.max(axis=1), novelty, sums[:-1])

            *per_cell, sums = zip(*map_cell_blocks(call_block, turned, "Labelling cells"), strict=True)
        best, confidence, novelty = map(np.concatenate, per_cell)
        return Calls(best, confidence, novelty, np.sum(sums, axis=0))

    def scorer(self, expression: Expression, known: Genes) -> Callable[[sparse.csr_array, slice], Scores]:
        """A function that scores a block of the expression's stored values, given the cells that it holds."""
        places = match_genes(expression.genes, self.genes, known)
        measured = np.isin(np.arange(len(self.genes)), places)
        self._check_overlap(int(measured.sum()), expression.genes)
        normalise = Normaliser.onto(expression, places, self.shares)
        rows = evenly_spaced(SAMPLED_CELLS, expression.matrix.shape[0])
        with np.errstate(all="ignore"):  # Bad values are refused, by name, as the blocks are read.
            sample = normalise(canonical(expression.matrix[rows]))
        np.nan_to_num(sample.data, copy=False, posinf=0, neginf=0)
        other_species = differ_in_species(expression.genes, self.genes, known)
        read, state_genes = self.model.genes, follows_state(self.genes, known)
        score = self.model.scorer(Query(self._read(sample), measured[read], state_genes[read], other_species))
        enough = np.clip(self.provenance["genes_per_cell"] * measured.mean() / 4, 1, ENOUGH_DETECTED)

        def score_block(block: sparse.csr_array, held: slice) -> Scores:
            cells = sample[held] if len(rows) == expression.matrix.shape[0] else normalise(block)
            probabilities, novelty = score(self._read(cells))
            trust = np.minimum(np.diff(cells.indptr) / enough, _trust_left(probabilities, novelty))[:, None]
            return Scores(trust * probabilities + (1 - trust) / len(self.types), novelty)

        return score_block

    def _read(self, cells: sparse.csr_array) -> sparse.csr_array:
        wanted = self.model.genes
        return cells if np.array_equal(wanted, np.arange(cells.shape[1])) else cells[:, wanted]

    def _check_overlap(self, shared: int, names: Sequence[str]) -> None:
        part = LEAST_SHARED_PART * min(len(names), len(self.genes))
        if shared < min(np.clip(part, LEAST_SHARED_GENES, ENOUGH_SHARED_GENES), len(self.genes) / 2):
            raise InputError(
                f"The cells share only {shared} genes with the reference's {len(self.genes)}, too few to trust a "
                f"label. Theirs begin {listed(names[:3])}, and the reference's {listed(self.genes[:3])}. Give "
                "all their genes, as symbols or Ensembl ids."
            )
        logger.info("The cells have %d of the reference's %d genes.", shared, len(self.genes))


def _trust_left(probabilities: np.ndarray, novelty: np.ndarray) -> np.ndarray:
    """A novel cell's label is no surer than that the cell is known at all. Some is left, to rank the types."""
    chance = 1 / probabilities.shape[1]
    trust = (1 - novelty - chance) / np.maximum(probabilities.max(axis=1) - chance, 1e-9)
    return np.where(novelty > NOVEL_ABOVE, np.clip(trust, LEAST_TRUST, 1), 1)


def train(expression: Expression, labels: np.ndarray, types: list[str], name: str, **choices: Any) -> Trained:
    """`labels` holds each cell's position in `types`, or -1. `choices` are the fields of `Training`."""
    kind = model_class(name)
    present = np.unique(labels[labels >= 0])
    labels = np.where(labels >= 0, np.searchsorted(present, labels), -1)
    types = [types[each] for each in present]
    sizes = dict(zip(types, np.bincount(labels[labels >= 0]).tolist(), strict=True))
    _check_types(sizes)
    training = Training(len(types), **choices)
    values = normalised(expression)
    provenance = {
        "schilda": __version__,
        "model": name,
        "balance": training.balance,
        "focal": training.focal,
        "seed": training.seed,
        "values": expression.origin,
        "cells": sizes,
        "unlabelled": int(np.count_nonzero(labels < 0)),
        "genes_per_cell": max(float(np.median(np.diff(values.indptr))), 1.0),
    }
    model = kind.fit(values, labels, training)
    return Trained(model, types, list(expression.genes), gene_shares(values), provenance)


def _check_types(sizes: dict[str, int]) -> None:
    if len(sizes) < 2:
        found = f"only one type, {listed(sizes)}" if sizes else "no labelled cell"
        raise InputError(
            f"The reference has {found}. A classifier tells types apart, so it needs at least two. "
            "Choose another label column, or add cells of other types."
        )
    if few := [name for name, size in sizes.items() if size < FEW_CELLS]:
        logger.warning(
            "These types have under %d cells, so their labels will be less sure: %s.", FEW_CELLS, listed(few)
        )
