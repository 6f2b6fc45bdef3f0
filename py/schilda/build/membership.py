"""Which of a matrix's genes belong to which gene set, with AUCell's rule for sets that are mostly absent."""

import logging
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from schilda.errors import InputError, listed
from schilda.graph.knowledge import Graph
from schilda.graph.nodes import adjacency

logger = logging.getLogger(__name__)

MOST_MISSING = 0.8


class NoGeneSetsError(InputError):
    """The cells have too few genes of every set."""


class Membership(NamedTuple):
    """`members` is the matrix's genes by the sets in `names`."""

    names: list[str]
    members: sparse.csr_array


def of_gene_sets(sets: Mapping[str, Sequence[str]], genes: Sequence[str]) -> Membership:
    """Names must match exactly, as in AUCell. Of genes with one name, the first counts."""
    distinct = [dict.fromkeys(members) for members in sets.values()]
    sizes = np.array([len(members) for members in distinct])
    position = {gene: at for at, gene in reversed(list(enumerate(genes)))}
    rows = np.fromiter((position.get(gene, -1) for gene in chain(*distinct)), int, sizes.sum())
    members = adjacency(rows, np.repeat(np.arange(len(sets)), sizes), (len(genes), len(sets)))
    advice = (
        f"The sets have genes such as {listed(distinct[sizes.argmax()], 3)}, and the cells {listed(genes, 3)}. "
        "Use the same species, letter case and kind of name in both."
    )
    return _present(list(sets), members, sizes, advice, logging.WARNING)


def of_pathways(graph: Graph, genes: Sequence[str], species: str) -> Membership:
    """The graph's pathways by id. Genes also match by alias, Ensembl id and ortholog."""
    if not len(graph.pathways):
        raise InputError(f"The graph {graph.name!r} has no pathways. Give gene sets, or another graph.")
    found = first_only(graph.genes.resolve(genes, species))
    rows, shape = np.arange(len(genes)), (len(genes), len(graph.genes))
    stands_for = adjacency(rows, found, shape) + adjacency(rows, graph.genes.ortholog[found], shape)
    members = sparse.csr_array(stands_for @ graph.participates_in)
    sizes = graph.participates_in.astype(bool).sum(axis=0)
    advice = f"The cells have genes such as {listed(genes, 3)}. Use all genes, by symbol or Ensembl id."
    return _present(graph.pathways["id"].to_pylist(), members, sizes, advice, logging.INFO)


def first_only(genes: np.ndarray) -> np.ndarray:
    """With -1 wherever a gene comes again."""
    return np.where(pd.Index(genes).duplicated(), -1, genes)


def _present(
    names: list[str], members: sparse.csr_array, sizes: np.ndarray, advice: str, level: int
) -> Membership:
    found = np.bincount(members.indices, minlength=len(names))
    missing = np.where(sizes > 0, (sizes - found) / np.maximum(sizes, 1), 1)
    kept = missing < MOST_MISSING
    if not kept.any():
        raise NoGeneSetsError(
            f"Each of the {len(names)} gene sets lacks {MOST_MISSING:.0%} or more of its genes in the cells, "
            f"so none can be scored. {advice}"
        )
    # AUCell drops a set that is exactly at the limit only along with one that is beyond it.
    if not (missing > MOST_MISSING).any():
        return Membership(names, members)
    labels = np.array(names, object)
    logger.log(
        level,
        "Leaving out %d of %d gene sets, of whose genes the cells lack %d%% or more: %s.",
        np.sum(~kept), len(names), 100 * MOST_MISSING, listed(labels[~kept], 5),
    )  # fmt: skip
    return Membership(labels[kept].tolist(), members[:, kept])
