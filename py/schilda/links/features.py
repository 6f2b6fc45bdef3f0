"""Closed-form evidence for an edge of one relation, each piece a product of two thin matrices.

No heads-by-tails matrix is ever dense, so any block of pairs can be had on demand. The values mean
something only for pairs that are not edges already.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import linalg, sparse

from schilda.links.triples import Triples, incidence

RIDGE_PENALTIES = (10.0, 200.0)
RIDGE_COLUMNS = 1500

Matrix = Any  # dense or sparse
Product = tuple[Matrix, Matrix]  # heads by k, and tails by k


class Features:
    """Evidence from `triples` for edges of `relation` between `heads` and `tails`."""

    def __init__(self, triples: Triples, relation: int, heads: np.ndarray, tails: np.ndarray) -> None:
        edges = triples.adjacency[relation][heads][:, tails]
        self._products = list(_two_steps(triples, relation, heads, tails))
        self._of_heads, by_heads = _one_side(triples, relation, heads, edges)
        self._of_tails, by_tails = _one_side(triples, relation, tails, edges.T.tocsr())
        self._products += by_heads + [product[::-1] for product in by_tails]
        if len(tails) <= len(heads):
            self._products += _ridges(edges)
        else:
            self._products += [product[::-1] for product in _ridges(edges.T.tocsr())]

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
    triples: Triples, relation: int, members: np.ndarray, edges: sparse.csr_array
) -> tuple[np.ndarray, list[Product]]:
    """How well connected each member and similar ones are, and the share of their edges at each partner."""
    degree = edges.sum(axis=1)
    # Partners seen only once say little about where a second edge will fall.
    priors = [degree, degree == 1, edges @ (edges.sum(axis=0) > 1).astype(np.float32)]
    products = []
    for left, right in _similarities(triples, relation, members, edges):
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
