"""Which cell types to expect, given the tissue or, failing that, the data set's other clusters."""

from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc
from scipy import sparse

from schilda.annotation.arrays import softmax
from schilda.graph.knowledge import Graph
from schilda.graph.stages import DEVELOPING_TISSUES
from schilda.graph.tissues import Site
from schilda.result.labels import MALIGNANT

NEOPLASTIC = "CL:0001063"
WHOLE_BODY, EMBRYO = "UBERON:0000468", "UBERON:0000922"
# The usage of a label that most of an organ's atlases have.
COMMON = 0.7
# With no tissue named: how likely any type is in any organ, and the trust in the organ that the clusters suggest.
ANYWHERE, INFERRED = 0.02, 0.7
# This root keeps the lists of less likely organs in play.
CLOSENESS_ROOT = 0.25


@dataclass(frozen=True)
class TissuePrior:
    """
    usage: for each cell type, about the share of this organ's atlases that use it as a label.
    foreign: whether the type is known to live only elsewhere.
    closeness: for each tissue, how far its marker lists apply here; one more entry serves "no tissue".
    """

    usage: np.ndarray
    foreign: np.ndarray
    closeness: np.ndarray


def possible_types(graph: Graph, site: Site) -> np.ndarray:
    """A tumour's markers are those of the tissue it arose from, so they alone must never name one.

    A state never changes the type, so the ontology's terms for cycling cells are left out too.
    """
    cycling = np.asarray(pc.starts_with(graph.cell_types.terms["name"], "cycling "))
    return (~neoplastic(graph) | site.tumour) & ~cycling


def neoplastic(graph: Graph) -> np.ndarray:
    found = np.zeros(len(graph.cell_types), bool)
    if NEOPLASTIC in graph.cell_types.index:
        found[graph.cell_types.descendants(graph.cell_types.index[NEOPLASTIC])] = True
    return found


def find_tissue_prior(graph: Graph, site: Site, first_guess: np.ndarray) -> TissuePrior:
    """`first_guess` holds, for clusters by cell types, probabilities from markers alone."""
    size = len(graph.cell_types)
    closeness = np.zeros(len(graph.tissues) + 1, np.float32)
    usage = np.zeros(size, np.float32)
    if (by_organ := _found_in(graph, "organs")) is not None:
        organs = np.unique(by_organ.indices)
        table = by_organ[:, organs].toarray()
        shares = _named_organs(graph, site, organs)
        if shares.any():
            usage = table[:, shares > 0].max(axis=1) / 2 + table @ shares / 2
        else:
            shares = softmax(np.log(first_guess @ table + ANYWHERE).sum(axis=0) / np.sqrt(len(first_guess)))
            usage = INFERRED * table @ shares + (1 - INFERRED) * table.max(axis=1)
        closeness[organs] = (shares / shares.max()) ** CLOSENESS_ROOT
    foreign = _foreign(graph, site) & (usage == 0)
    if site.tumour and MALIGNANT in graph.cell_types.index:
        usage[graph.cell_types.index[MALIGNANT]], foreign[graph.cell_types.index[MALIGNANT]] = COMMON, False
    return TissuePrior((usage * possible_types(graph, site)).astype(np.float32), foreign, closeness)


def _found_in(graph: Graph, role: str) -> sparse.csr_array | None:
    """A table of the sample's own species comes before the general one."""
    sources = [
        source for source, edges in graph.found_in.items() if graph.roles[source] == role and edges.nnz
    ]
    chosen = max(sources, key=graph.species_of_sources.__contains__, default=None)
    return None if chosen is None else graph.found_in[chosen]


def _named_organs(graph: Graph, site: Site, organs: np.ndarray) -> np.ndarray:
    """Equal shares for the tabled organs that the site is, or else lies in, or else holds."""
    tissues, named = graph.tissues, np.zeros(len(organs), bool)
    # In UBERON an adult's pharynx holds the thymus primordium.
    of_its_age = np.array(
        [site.developing or tissues.names[organ] not in DEVELOPING_TISSUES for organ in organs]
    )
    for term in site.terms:
        around = _reach(tissues.parents.T, term)[organs]
        around &= (organs == term) | (organs != tissues.index.get(WHOLE_BODY))
        if around.any():
            depths = [_reach(tissues.parents.T, organ).sum() for organ in organs[around]]
            named[np.flatnonzero(around)[np.argmax(depths)]] = True
        else:
            named |= _reach(tissues.parents, term)[organs] & of_its_age
    return named / max(named.sum(), 1)


def _foreign(graph: Graph, site: Site) -> np.ndarray:
    size = len(graph.cell_types)
    near = np.zeros(len(graph.tissues), np.float32)
    for term in site.terms:
        near[_reach(graph.tissues.parents, term) | _reach(graph.tissues.parents.T, term)] = 1
    if site.developing and EMBRYO in graph.tissues.index:
        near[graph.tissues.index[EMBRYO]] = 1
    if not site.terms or (homes := _found_in(graph, "types")) is None:
        return np.zeros(size, bool)
    return (graph.notes.usage > 0) & ~graph.notes.widespread & (homes @ near == 0)


def _reach(step: sparse.sparray, start: int) -> np.ndarray:
    """All that repeated steps lead to. Closing all of UBERON for one term would slow every start."""
    reached = np.arange(step.shape[0]) == start
    while ((further := reached | (step @ reached)) != reached).any():
        reached = further
    return reached
