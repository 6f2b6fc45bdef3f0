"""Clusters ready for a decider: genes resolved, uninformative ones set aside, species and site known."""

import logging
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

import numpy as np
import pandas as pd

from schilda.annotation import states
from schilda.annotation.markers import KEPT_PER_CLUSTER, Markers
from schilda.errors import InputError, listed
from schilda.graph import proteins
from schilda.graph.genes import is_ensembl
from schilda.graph.knowledge import Graph
from schilda.graph.tissues import Site, find_site

logger = logging.getLogger(__name__)

# With fewer of the markers known, the wrong column or species was probably given.
LEAST_KNOWN_SHARE = 0.2
# So many of a cluster's markers are searched for shared pathways and co-expression.
LEADING = 20


@dataclass(frozen=True)
class Clusters:
    """
    genes: clusters by rank; positions in `graph.for_species(species)`, padded with -1.
    weights: the same shape; how much each gene counts, apart from its rank.
    reasons: why a cluster has no genes, or "".
    unresolved: each cluster's leading markers that the graph does not know.
    spellings: the user's name for each gene.
    """

    names: list[str]
    genes: np.ndarray
    weights: np.ndarray
    species: str
    site: Site
    states: list[str]
    reasons: list[str]
    unresolved: list[list[str]]
    spellings: dict[int, str]

    def __len__(self) -> int:
        return len(self.names)

    def genes_of(self, cluster: int) -> np.ndarray:
        return self.genes[cluster][self.genes[cluster] >= 0]

    def shown(self, genes: np.ndarray, graph: Graph) -> list[str]:
        """Genes as the user knows them, so that they can be looked up in the data; symbols in place of ids."""
        wanted, shown = genes.tolist(), self._shown
        for gene in wanted:
            if gene not in shown:
                name = self.spellings.get(gene)
                shown[gene] = name if name and not is_ensembl(name) else graph.genes.symbol(gene)
        return [shown[gene] for gene in wanted]

    @cached_property
    def _shown(self) -> dict[int, str]:
        return {}

    def select(self, rows: np.ndarray) -> "Clusters":
        texts = {
            name: [getattr(self, name)[row] for row in rows]
            for name in ("names", "states", "reasons", "unresolved")
        }
        return replace(self, genes=self.genes[rows], weights=self.weights[rows], **texts)  # type: ignore[arg-type]


def prepare(
    markers: Markers,
    graph: Graph,
    *,
    species: str | None,
    tissue: str | None,
    n_markers: int,
    like: Clusters | None = None,
) -> Clusters:
    """`like` are other clusters of the same cells, whose species and site are known and were reported."""
    lists = [genes[:KEPT_PER_CLUSTER] for genes in markers.genes.values()]
    lengths = np.array([len(genes) for genes in lists], int)
    codes, distinct = pd.factorize(np.array(list(chain.from_iterable(lists)), object))
    names = distinct.tolist()
    species = graph.genes.species_of(names, species) if like is None else like.species
    graph = graph.for_species(species)
    found = _resolved(names, markers, species, graph)
    if like is None:
        _check_known(names, found, species)

    spelling = np.full((len(lists), max(lengths.max(initial=0), 1)), -1)
    spelling[np.arange(spelling.shape[1]) < lengths[:, None]] = codes
    genes = np.append(found, -1)[spelling]
    # The user's spelling counts too, as the graph lacks many pseudogenes.
    by_name = np.maximum(states.programmes_of(names), states.programmes_in(graph.genes)[found])
    programmes = np.append(by_name, -1)[spelling]
    weights = states.WEIGHTS[programmes]
    useful = (genes >= 0) & (weights > 0) & ~_repeats(genes)
    in_use = np.cumsum(useful, axis=1) - useful < n_markers
    lost = in_use & (spelling >= 0) & (genes < 0)
    return Clusters(
        names=list(markers.genes),
        genes=_packed(genes, useful, -1)[:, :n_markers],
        weights=_packed(weights, useful, 0)[:, :n_markers],
        species=species,
        site=_site(tissue, species, graph) if like is None else like.site,
        states=states.describe(programmes, lengths),
        reasons=[
            "" if usable else markers.reasons.get(name) or _why_empty(listed, known)
            for name, usable, listed, known in zip(
                markers.genes, useful.sum(axis=1), lengths, (genes >= 0).sum(axis=1), strict=True
            )
        ],
        unresolved=[distinct[row[missing]].tolist() for row, missing in zip(spelling, lost, strict=True)],
        spellings=dict(zip(found.tolist()[::-1], names[::-1], strict=True)),
    )


def _resolved(names: list[str], markers: Markers, species: str, graph: Graph) -> np.ndarray:
    """A matrix's markers are among its genes, which are all resolved anyway."""
    if markers.detection is None:
        return graph.genes.resolve(names, species)
    measured = markers.detection.columns.tolist()
    found = dict(zip(measured, graph.genes.resolve(measured, species).tolist(), strict=True))
    return np.array([found[name] for name in names], int)


def _check_known(names: list[str], found: np.ndarray, species: str) -> None:
    unknown = [name for name, gene in zip(names, found, strict=True) if gene < 0]
    for name in unknown:
        if len(genes := proteins.meanings(name, species)) > 1:
            logger.warning("%r can mean %s, so it is left out. Give the gene.", name, " or ".join(genes))
    if len(names) - len(unknown) < LEAST_KNOWN_SHARE * len(names):
        raise InputError(
            f"Only {len(names) - len(unknown)} of the {len(names)} marker names are known {species} genes, too "
            f"few to label from. Unknown are {listed(unknown, 5)}. Give gene symbols, Ensembl ids or Entrez "
            "ids, and check the species and that the right column was read."
        )
    if unknown:
        logger.info(
            "%d of %d marker genes did not resolve: %s.", len(unknown), len(names), listed(unknown, 5)
        )


def _site(tissue: str | None, species: str, graph: Graph) -> Site:
    site = find_site(tissue, graph.tissues, species, graph.cell_types) if tissue else Site()
    if site.text and not (site.terms or site.tumour or site.cell_types):
        logger.warning("The graph knows no tissue like %r, so it is not used as a prior.", site.text)
    return site


def _why_empty(listed: int, known: bool) -> str:
    if not listed:
        return "it has no marker genes"
    if not known:
        return "none of its markers is a known gene"
    return "its markers are all ribosomal, mitochondrial, stress or housekeeping genes"


def _repeats(genes: np.ndarray) -> np.ndarray:
    """Where a row holds a gene for the second time, as under an alias."""
    order = np.argsort(genes, axis=1, kind="stable")
    again = np.zeros(genes.shape, bool)
    np.put_along_axis(again, order[:, 1:], np.diff(np.take_along_axis(genes, order, 1), axis=1) == 0, 1)
    return again


def _packed(values: np.ndarray, kept: np.ndarray, padding: float) -> np.ndarray:
    """Each row's kept values, moved to the front."""
    packed = np.full_like(values, padding)
    packed[np.arange(values.shape[1]) < kept.sum(axis=1, keepdims=True)] = values[kept]
    return packed
