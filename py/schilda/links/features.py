"""Closed-form evidence for an edge of one relation, each piece a product of two thin matrices.

No heads-by-tails matrix is ever dense, so any block of pairs can be had on demand. The values mean
something only for pairs that are not edges already.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import linalg, sparse

from schilda.links.triples import Triples, incidence

RIDGE_PENALTIES = (10.0, 200.0)
RIDGE_COLUMNS = 1500
# Stored weights fit the features in their order, so each set stays as it was.
# The second adds names' stems, and how alike columns are.
FEATURE_SET = 2
# Added to counts of shared partners, so that one chance meeting says little.
PSEUDOCOUNT = 2

Matrix = Any  # dense or sparse
Product = tuple[Matrix, Matrix]  # heads by k, and tails by k


class Features:
    """Evidence from `triples` for edges of `relation` between `heads` and `tails`."""

    def __init__(
        self, triples: Triples, relation: int, heads: np.ndarray, tails: np.ndarray, feature_set: int
    ) -> None:
        edges = triples.adjacency[relation][heads][:, tails]
        self._products = list(_two_steps(triples, relation, heads, tails))
        self._of_heads, by_heads = _one_side(triples, relation, heads, edges, feature_set)
        self._of_tails, by_tails = _one_side(triples, relation, tails, edges.T.tocsr(), feature_set)
        self._products += by_heads + [product[::-1] for product in by_tails]
        # The shorter side becomes the columns.
        is_turned = len(tails) > len(heads)
        rows, columns, edges = (tails, heads, edges.T.tocsr()) if is_turned else (heads, tails, edges)
        products = list(_ridges(edges))
        if feature_set > 1:
            vocabulary = triples.vocabulary
            products += _like_columns(edges, vocabulary.namesakes[columns], vocabulary.name_vectors[rows])
        self._products += [product[::-1] if is_turned else product for product in products]

    def __len__(self) -> int:
        return len(self._products) + len(self._of_heads) + len(self._of_tails)

    def block(self, heads: np.ndarray, tails: np.ndarray) -> np.ndarray:
        """Features by heads by tails, for positions among the heads and tails."""
        values = np.empty((len(self), len(heads), len(tails)), np.float32)
        for plane, (left, right) in zip(values, self._products, strict=False):
            product = left[heads] @ right[tails].T
            plane[:] = product.toarray() if sparse.issparse(product) else product
        pairs = len(self._products)
        # Like a logarithm, but defined at and below zero.
        np.arcsinh(20 * values[:pairs], out=values[:pairs])
        values[pairs : -len(self._of_tails)] = self._of_heads[:, heads, None]
        values[-len(self._of_tails) :] = self._of_tails[:, None, tails]
        return values


def _scaled(matrix: sparse.csr_array, by: np.ndarray) -> sparse.csr_array:
    return (sparse.diags_array(by.astype(np.float32)) @ matrix).tocsr()


def _one_side(
    triples: Triples, relation: int, members: np.ndarray, edges: sparse.csr_array, feature_set: int
) -> tuple[np.ndarray, list[Product]]:
    """How well connected each member and similar ones are, and the share of their edges at each partner."""
    degree = edges.sum(axis=1)
    # Partners seen only once say little about where a second edge will fall.
    priors = [degree, degree == 1, edges @ (edges.sum(axis=0) > 1).astype(np.float32)]
    products = []
    same_stem = [(triples.vocabulary.stems[members],) * 2] if feature_set > 1 else []
    for left, right in [*_similarities(triples, relation, members, edges), *same_stem]:
        total = np.maximum(left @ (right.T @ degree) - left.multiply(right).sum(axis=1) * degree, 0)
        priors.append(total)
        products.append((_scaled(left, 1 / (total + 1)), (edges.T @ right).tocsr()))
    return np.log1p(np.array(priors, np.float32)), products


def _similarities(
    triples: Triples, relation: int, members: np.ndarray, edges: sparse.csr_array
) -> Iterator[Product]:
    """Ways for members to be alike, each as the two factors of a members-by-members matrix."""
    count, vocabulary = len(members), triples.vocabulary
    yield _sharing(edges)
    for bag in vocabulary.spellings:
        yield _sharing(bag[members])
    names = incidence(np.arange(count), vocabulary.namesakes[members], (count, triples.size))
    if names.sum(axis=0).max() > 1:
        yield names, names
    for other, adjacency in enumerate(triples.adjacency):
        if other == relation:
            continue
        for links in (adjacency[members], adjacency.T.tocsr()[members]):
            if links[:, members].nnz:
                yield links[:, members], sparse.eye_array(count, dtype=np.float32, format="csr")
            if links.sum(axis=0).max() > 1:
                yield _sharing(links)


def _sharing(traits: sparse.csr_array) -> Product:
    """Alike by shared traits, of which the rare count most."""
    holders = np.maximum(traits.sum(axis=0), 1)
    return _scaled(traits.T, holders**-0.75).T.tocsr(), traits


def _two_steps(triples: Triples, relation: int, heads: np.ndarray, tails: np.ndarray) -> Iterator[Product]:
    """Common neighbours, and words shared with the other end or with its neighbours by other relations."""
    links = [edges + edges.T for edges in triples.adjacency]
    everything = sum(links[1:], links[0]).tocsr()
    words = triples.vocabulary.spellings[0]
    near, _ = _sharing(everything)
    rare, _ = _sharing(words)
    yield near[heads], everything[tails]
    yield rare[heads], words[tails]
    yield rare[heads], ((everything - links[relation]).tocsr()[tails] @ words).tocsr()


def _like_columns(
    edges: sparse.csr_array, namesakes: np.ndarray, names: sparse.csr_array
) -> Iterator[Product]:
    """How like a column is to those that a row has: by the rows that they share, and by their rows' `names`.

    Namesakes count as one column. The constant factors bring values into the range of the other features.
    """
    merging = incidence(np.arange(len(namesakes)), pd.factorize(namesakes)[0], (len(namesakes),) * 2)
    sizes = (edges @ merging).astype(bool).sum(axis=0)
    merging = merging[
        :, np.argsort(-sizes, kind="stable")[: min(RIDGE_COLUMNS, max(np.count_nonzero(sizes), 1))]
    ]
    merged = (edges @ merging).astype(bool).astype(np.float32)
    degree, apart = np.maximum(merged.sum(axis=1), 1), 1 - np.eye(merged.shape[1], dtype=np.float32)

    shared = (merged.T @ merged).toarray() * apart
    totals = shared.sum(axis=1) + 1
    lift = np.log((shared + PSEUDOCOUNT) / (np.outer(totals, totals) / totals.sum() + PSEUDOCOUNT))
    yield _scaled(merged, 0.05 / np.sqrt(degree)), merging @ (lift * apart)

    # Cosines between the columns' mean names, less the mean of all names, which is never made dense.
    means, overall = _scaled(merged.T @ names, 1 / np.maximum(merged.sum(axis=0), 1)), names.mean(axis=0)
    along = means @ overall
    gram = (means @ means.T).toarray() - along - along[:, None] + overall @ overall
    lengths = np.sqrt(np.maximum(np.diag(gram), 1e-6))
    yield _scaled(merged, 0.1 / degree), merging @ (gram / np.outer(lengths, lengths) * apart)


def _ridges(edges: sparse.csr_array) -> Iterator[Product]:
    """Ridge regression of each column on the others, and of each row on the others (EASE).

    With P = (X'X + penalty)^-1, both predict -XP where X is 0: the first over P's diagonal, the second
    over (1 - leverage) / penalty. So only the shorter side is inverted, and only its fullest columns.
    """
    kept = np.argsort(-edges.sum(axis=0), kind="stable")[:RIDGE_COLUMNS]
    design = edges[:, kept]
    gram = (design.T @ design).toarray().astype(np.float64)
    for penalty in RIDGE_PENALTIES:
        inverse = linalg.inv(gram + penalty * np.eye(len(kept))).astype(np.float32)
        weights = np.zeros((edges.shape[1], len(kept)), np.float32)
        weights[kept] = -inverse / np.diag(inverse)[:, None]
        yield design, weights
        leverage = design.multiply(design @ inverse).sum(axis=1)
        weights = np.zeros_like(weights)
        weights[kept] = -inverse
        yield _scaled(design, penalty / np.maximum(1 - leverage, 1e-3)), weights
