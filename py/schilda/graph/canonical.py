"""The markers that readers expect of a cell type: those on which the graph's sources agree most."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from schilda.graph.genes import modelled_species
from schilda.graph.knowledge import Graph

# Ranked lists say which genes stand out in cells. The other two say which of those are well known.
RANKED_ROLES = ("types", "organs", "user", "atlas")
CITED_ROLES = ("consensus", "literature")
# Enough that some remain on a panel of few genes.
CANDIDATES = 12
# After its best gene, a broad term's must be listed for its lineages this share as widely as any of them is.
WIDELY_LISTED = 0.6


def canonical_markers(graph: Graph, terms: Sequence[int], species: str) -> dict[int, np.ndarray]:
    """Genes of this species for each term, best first. The second is the best that its lineage shares."""
    wanted = np.unique([*terms, *graph.lineage[list(terms)]]).astype(int)
    ranked, cited = (_weights(graph, roles, wanted, species) for roles in (RANKED_ROLES, CITED_ROLES))
    scores = (ranked + cited.multiply(ranked > 0)).tocsr()
    best = {}
    for row, term in enumerate(wanted.tolist()):
        entries = slice(*scores.indptr[row : row + 2])
        order = np.lexsort((scores.indices[entries], -scores.data[entries]))
        best[term] = scores.indices[entries][order[:CANDIDATES]].tolist()
        if best[term] and not graph.notes.lineage[graph.lineage[term]]:
            best[term] = _of_most_lineages(best[term], term, graph, species)
    return {term: _with_lineage(best[term], best[graph.lineage[term]]) for term in terms}


def _of_most_lineages(genes: list[int], term: int, graph: Graph, species: str) -> list[int]:
    """For a broad term. An organ's list for "leukocyte" is of the kinds that the organ has, and CD14 marks only one."""
    below = graph.cell_types.descendants(term)
    lineages = np.sort(below[graph.notes.lineage[below] & (graph.notes.usage[below] > 0)])
    listing = graph.notes.usage[lineages].astype(float) @ (
        _weights(graph, RANKED_ROLES, lineages, species)[:, genes] > 0
    )
    return [genes[0], *np.array(genes[1:], int)[listing[1:] >= WIDELY_LISTED * listing.max()].tolist()]


def _with_lineage(own: list[int], lineage: list[int]) -> np.ndarray:
    """A T cell subtype shows CD3D. A non-classical monocyte lacks CD14, so only shared genes move up."""
    shared = [gene for gene in lineage if gene in own]
    return np.array([*dict.fromkeys(own[:1] + shared[:1] + (own or lineage))], int)


def _weights(graph: Graph, roles: Sequence[str], terms: np.ndarray, species: str) -> sparse.csr_array:
    """Terms by genes: the sum over sources, in each of which a term's best gene counts 1."""
    shape = len(terms), len(graph.genes)
    total = sparse.csr_array(shape)
    for profiles in (each for source, each in graph.markers.items() if graph.roles[source] in roles):
        is_own = profiles.is_mouse == (modelled_species(species) == "mouse")
        # The other species' lists serve only where this one has none.
        serves = is_own | ~np.isin(profiles.term, profiles.term[is_own])
        chosen = np.flatnonzero(serves & np.isin(profiles.term, terms))
        edges = profiles.weights[:, chosen].tocoo()
        genes = graph.genes.in_species(edges.row, species)
        kept = (genes >= 0) & (edges.data > 0)
        rows = np.searchsorted(terms, profiles.term[chosen])[edges.col]
        weights = sparse.csr_array((edges.data[kept], (rows[kept], genes[kept])), shape)
        total += weights.multiply(1 / np.maximum(weights.max(axis=1).toarray().reshape(-1, 1), 1e-9))
    return total
