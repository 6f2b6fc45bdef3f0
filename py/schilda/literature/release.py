"""The NeuroCellKG release, or a user's tables in its layout, as one source of a graph."""

from dataclasses import dataclass

import pandas as pd

from schilda.errors import InputError, listed
from schilda.graph.knowledge import Graph
from schilda.literature import fingerprints
from schilda.literature.hierarchy import Hierarchy, attach
from schilda.literature.interactions import interaction_table
from schilda.literature.records import regulation_tables
from schilda.literature.sources import with_source, without_source

SOURCE = "neurocellkg"
REPOSITORY = "SiatBioInf/NeuroCellKG"
COMMIT = "ba99138a38aed3d52a8b97826460ff5430ba467e"
ABOUT = {"title": "NeuroCellKG", "citation": f"github.com/{REPOSITORY}", "terms": "CC BY 4.0"}

# The nodes that the release's other files name otherwise than its hierarchy does. CA4 is the hilus.
# The splits have LAMP5+ interneuron in the one place where the hierarchy has L3:Interneuron.
_NODE_NAMES = {
    "Bergmann glia cell": "Bergmann glial cell",
    "Cerebellar inhibitory": "Cerebellar inhibitory neuron",
    "Hippocampal CA1, CA2, and CA3 pyramidal neuron": "Pyramidal neuron",
    "Hippocampal CA4 pyramidal neuron": "Hilar mossy cell",
    "L3:LAMP5+ interneuron": "L3:Interneuron",
    "LAMP5+ interneuron": "L3:Interneuron",
    "Radial glia cell": "Radial glial cell",
}


@dataclass(frozen=True)
class Release:
    cells: pd.DataFrame
    markers: pd.DataFrame | None
    pairs: pd.DataFrame | None
    records: pd.DataFrame | None
    split_edges: pd.DataFrame | None


def add_release(
    graph: Graph, release: Release, source: str, species: str | None, use_fingerprints: bool
) -> Graph:
    hierarchy, tables = attach(release.cells, graph.cell_types)
    if taken := sorted(hierarchy.nodes.keys() & Hierarchy.of(without_source(graph, source)).nodes):
        raise InputError(f"Another source of the graph has the nodes {listed(taken, 5)}. Rename them.")
    names = {
        name: node for name, node in _NODE_NAMES.items() if hierarchy.find(node) and not hierarchy.find(name)
    }
    if release.markers is not None:
        markers = release.markers.replace({"cell_type": names})
        direct = fingerprints.resolve(markers, hierarchy, graph.genes, species)
        tables["fingerprints"] = fingerprints.inherit(direct, hierarchy)
        if use_fingerprints:
            tables["marker_of"] = fingerprints.as_markers(direct, hierarchy)
    if release.pairs is not None:
        tables["interacts_with"] = interaction_table(release.pairs, graph.genes, species)
    if parts := [rows for rows in (release.records, release.split_edges) if rows is not None]:
        records = pd.concat(parts).replace({"cell_type_mapping": names, "cell_type_mentioned": names})
        tables |= regulation_tables(records, hierarchy, graph.cell_types)
    return with_source(graph, source, ABOUT if source == SOURCE else {"title": "Your own hierarchy"}, tables)
