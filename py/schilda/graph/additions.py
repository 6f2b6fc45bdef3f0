"""A user's own marker lists, laid over a graph."""

import hashlib
import json
import logging
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from schilda.errors import InputError, listed
from schilda.graph.knowledge import Graph
from schilda.graph.ontology import Ontology
from schilda.graph.overlay import Overlay
from schilda.graph.profiles import rank_weight

logger = logging.getLogger(__name__)

SOURCE = "user"
OWN_PREFIX = "user:"
ROOT = "CL:0000000"
# In a list, "-CD14" speaks against the type; in a name, "T cell > Tex" makes Tex a kind of T cell.
AGAINST, BELOW = "-", ">"


def with_markers(graph: Graph, lists: Mapping[str, Sequence[str]]) -> Graph:
    """The graph with these cell types' ranked markers, which replace any that it has for them."""
    terms = {name: place_type(name, graph.cell_types) for name in lists}
    own = pd.DataFrame([term for term in terms.values() if term["parent"]], columns=["id", "name", "parent"])
    own = own.drop_duplicates("id").assign(definition="", synonyms=None, replaces=None)
    markers = pd.concat([_edges(name, terms[name]["id"], genes, graph) for name, genes in lists.items()])
    replaced = sorted(set(markers.cell_type) - set(own.id))
    logger.info(
        "Your markers replace the graph's for %s, and add %s.",
        listed(graph.cell_types.names[graph.cell_types.index[term]] for term in replaced),
        listed(own.name),
    )
    tables = {"cell_types": own, "is_a": own.rename(columns={"id": "child"}), "marker_of": markers}
    digest = hashlib.sha256(json.dumps(dict(lists)).encode()).hexdigest()[:12]
    about = {"title": "Your own markers", "role": "user"}
    store = Overlay(graph.store, SOURCE, about, tables, digest, replaced)
    return Graph(store, graph.without)


def place_type(name: str, ontology: Ontology) -> dict[str, str]:
    """The ontology's term of that name or id, with no `parent`; or else a new term and its parent."""
    above, _, own = (part.strip() for part in name.rpartition(BELOW))
    if not above and (term := ontology.find(own)) is not None:
        return {"id": ontology.ids[term], "name": ontology.names[term], "parent": ""}
    parent = ontology.find(above or ROOT)
    if parent is None or not own or own.upper().startswith("CL:"):
        near = listed(ontology.names[term] for term in ontology.suggest(above or own))
        raise InputError(
            f"The Cell Ontology has no term {above or own!r}, so the type {name!r} has no place in it. "
            f"Near names: {near}."
        )
    return {"id": OWN_PREFIX + own, "name": own, "parent": ontology.ids[parent]}


def _edges(name: str, term: str, genes: Sequence[str], graph: Graph) -> pd.DataFrame:
    against = np.array([gene.startswith(AGAINST) for gene in genes], bool)
    names = [gene.removeprefix(AGAINST).strip() for gene in genes]
    species = graph.genes.species_of(names)
    found = graph.genes.resolve(names, species)
    if not (found[~against] >= 0).any():
        raise InputError(
            f"None of your markers for {name!r} is a known gene ({listed(names, 5)}). Check the list."
        )
    if unknown := [gene for gene, position in zip(names, found, strict=True) if position < 0]:
        logger.warning(
            "Your markers for %r include unknown genes, which are left out: %s.", name, listed(unknown)
        )
    edges = pd.DataFrame(
        {
            "gene": graph.genes.ids.take(found[found >= 0]).to_pylist(),
            "weight": np.where(against, -1, rank_weight(np.cumsum(~against) - 1))[found >= 0],
        }
    )
    return edges.drop_duplicates("gene").assign(
        cell_type=term, species=species, tissue="", profile=name, citations=""
    )
