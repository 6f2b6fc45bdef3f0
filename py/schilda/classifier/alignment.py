"""A query's values, on the reference's genes and at the reference's scale."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from schilda.classifier.sums import gene_moments, with_values
from schilda.graph.genes import Genes
from schilda.stats.blocks import map_cell_blocks
from schilda.stats.compiled import kernel
from schilda.stats.expression import SCALE_FACTOR, Expression

SPECIES_SAMPLE = 1000
VALUES_AT_ONCE = 2**16


def match_genes(names: Sequence[str], reference: Sequence[str], genes: Genes) -> np.ndarray:
    """Each name's position in `reference`, or -1: by spelling, then by id, alias or ortholog."""
    if list(names) == list(reference):
        return np.arange(len(names))
    found = _first_places(np.array(names, object), np.array(reference, object))
    rest, free = np.flatnonzero(found < 0), np.setdiff1d(np.arange(len(reference)), found)
    if not len(rest) or not len(free):
        return found
    own, species = species_of(names, genes), species_of(reference, genes)
    unmatched = [names[at] for at in rest.tolist()]
    known = genes.in_species(genes.resolve(unmatched, own), species)
    if own != species:
        known = np.where(known >= 0, known, genes.resolve(unmatched, species))
    places = _first_places(known, genes.resolve([reference[at] for at in free], species))
    found[rest] = np.where((known >= 0) & (places >= 0), free[places], -1)
    return found


def differ_in_species(names: Sequence[str], reference: Sequence[str], genes: Genes) -> bool:
    return list(names) != list(reference) and species_of(names, genes) != species_of(reference, genes)


def species_of(names: Sequence[str], genes: Genes) -> str:
    return genes.species_of(names[:: len(names) // SPECIES_SAMPLE + 1])


def _first_places(keys: np.ndarray, among: np.ndarray) -> np.ndarray:
    distinct = np.flatnonzero(~pd.Index(among).duplicated())
    return np.append(distinct, -1)[pd.Index(among[distinct]).get_indexer(pd.Index(keys))]


@dataclass(frozen=True, eq=False)
class Normaliser:
    """Turns stored values into log(1 + counts per `total`), whatever total and base they came with.

    log_base: None for counts.
    mapping: the stored genes by the wanted ones. Genes that share a counterpart are added up.
    """

    log_base: float | None
    mapping: sparse.csr_array | None = None
    total: float = SCALE_FACTOR

    @classmethod
    def of(cls, expression: Expression) -> "Normaliser":
        return cls(None if expression.counts else expression.log_base)

    @classmethod
    def onto(cls, expression: Expression, places: np.ndarray, shares: np.ndarray) -> "Normaliser":
        """`shares` is each reference gene's part of a cell. Genes that are missing keep their part."""
        matched = np.flatnonzero(places >= 0).astype(np.int32)
        ends = matched, places[matched].astype(np.int32)
        mapping = sparse.csr_array((np.ones(len(matched), np.float32), ends), (len(places), len(shares)))
        total = SCALE_FACTOR * float(shares[np.unique(places[matched])].sum())
        same = np.array_equal(places, np.arange(len(shares)))
        return cls(cls.of(expression).log_base, None if same else mapping, total)

    def __call__(self, stored: Any, _cells: slice | None = None) -> sparse.csr_array:
        cells = sparse.csr_array(stored)
        levels = cells.data.astype(np.float32)
        if self.log_base is not None:
            levels *= np.float32(math.log(self.log_base))
            _unlog(levels)
        cells = with_values(cells, levels)
        if self.mapping is not None:
            cells = cells @ self.mapping
        _scale_and_add_one(cells.data, cells.indptr, self.total)
        np.log(cells.data, out=cells.data)  # Several times as fast as log1p, and as exact at this scale.
        return cells


@kernel
def _scale_and_add_one(levels: np.ndarray, starts: np.ndarray, total: float) -> None:
    for cell in range(len(starts) - 1):
        own, depth = levels[starts[cell] : starts[cell + 1]], 0.0
        for level in own:
            depth += level
        factor = np.float32(total / depth if depth > 0 else 1)
        for at in range(len(own)):
            own[at] = own[at] * factor + np.float32(1)


def _unlog(levels: np.ndarray) -> np.ndarray:
    """expm1 in place, as tanh(x / 2) (exp(x) + 1): as exact near 0, and vectorised on more processors."""
    for start in range(0, len(levels), VALUES_AT_ONCE):
        part = levels[start : start + VALUES_AT_ONCE]
        np.multiply(np.tanh(part / 2), np.exp(part) + 1, out=part)
    return levels


def normalised(expression: Expression) -> sparse.csr_array:
    """All the cells, in memory, as models take them."""
    blocks = list(map_cell_blocks(Normaliser.of(expression), expression, "Reading cells"))
    return blocks[0] if len(blocks) == 1 else sparse.vstack(blocks, "csr")


def gene_shares(values: sparse.csr_array) -> np.ndarray:
    """Each gene's part of all the normalised counts."""
    counts = np.exp(values.data)
    counts -= 1
    means, _ = gene_moments(with_values(values, counts))
    return means / means.sum()
