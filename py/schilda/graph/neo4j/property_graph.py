"""How the tables in `schema` appear as a property graph, under the scHilda paper's names.

A table needs one line here. Every column that is not an edge's end becomes a property.
"""

from typing import NamedTuple


class End(NamedTuple):
    """A column of node ids, and the labels to look among, in order, joined by `|`.

    An id that no node table holds gets a node of the first label, with that id alone.
    """

    column: str
    labels: str


class Edge(NamedTuple):
    type: str
    start: End
    end: End


NODES = {
    "genes": "Gene",
    "cell_types": "CellType",
    "tissues": "Tissue",
    "pathways": "Pathway",
    "hierarchy": "HierarchyNode",
    "factors": "Factor",
    "papers": "Paper",
}

EDGES = {
    "gene_names": Edge("NAME_OF", End("name", "GeneName"), End("gene", "Gene")),
    "external_names": Edge("STANDS_FOR", End("name", "GeneName"), End("gene", "Gene")),
    "gene_positions": Edge("LIES_ON", End("gene", "Gene"), End("chromosome", "Chromosome")),
    "cell_type_notes": Edge("DESCRIBES", End("source", "Source"), End("cell_type", "CellType")),
    "is_a": Edge("IS_A", End("child", "CellType"), End("parent", "CellType")),
    "part_of": Edge("PART_OF", End("child", "Tissue"), End("parent", "Tissue")),
    "ortholog_of": Edge("ORTHOLOG_OF", End("mouse", "Gene"), End("human", "Gene")),
    "found_in": Edge("FOUND_IN", End("cell_type", "CellType"), End("tissue", "Tissue")),
    "participates_in": Edge("PARTICIPATES_IN", End("gene", "Gene"), End("pathway", "Pathway")),
    "has_activity_in": Edge("HAS_ACTIVITY_IN", End("pathway", "Pathway"), End("cell_type", "CellType")),
    "coexpressed_in": Edge("COEXPRESSED_IN", End("gene", "Gene"), End("partner", "Gene")),
    "marker_of": Edge("MARKER_OF", End("gene", "Gene"), End("cell_type", "CellType")),
    "belongs_to": Edge("BELONGS_TO", End("child", "HierarchyNode"), End("parent", "HierarchyNode")),
    "hierarchy_part_of": Edge("PART_OF", End("child", "HierarchyNode"), End("parent", "HierarchyNode")),
    "anchored_to": Edge("ANCHORED_TO", End("node", "HierarchyNode"), End("cell_type", "CellType")),
    "fingerprints": Edge("MARKER_OF", End("gene", "Gene"), End("node", "HierarchyNode")),
    "regulates": Edge("REGULATES", End("factor", "Factor"), End("cell_type", "CellType|HierarchyNode")),
    "mentions": Edge("MENTIONS", End("paper", "Paper"), End("factor", "Factor")),
    "interacts_with": Edge("INTERACTS_WITH", End("gene", "Gene"), End("partner", "Gene")),
}


def all_labels() -> list[str]:
    ends = (end for edge in EDGES.values() for end in (edge.start, edge.end))
    return sorted({*NODES.values(), *(label for end in ends for label in end.labels.split("|"))})
