"""The names to search a cell type by, and the place of an abstract's cell type in the graph."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from schilda.graph.free_text import LEAST_INFORMATION, nearest_term
from schilda.graph.knowledge import Graph
from schilda.graph.ontology import name_key
from schilda.literature.hierarchy import Hierarchy, Node
from schilda.literature.records import find_target
from schilda.literature.regulators import QueriedType, queried_type

# "OPC" and "HSC" find more papers about other things than about the cell.
_SHORTEST_ALIAS = 5
# Atlases clip names to "Micro" and "Astro".
_SHORTEST_INFORMAL = 8


@dataclass(frozen=True)
class Place:
    """A node of the hierarchy, or with no `level` a term of the ontology."""

    name: str
    level: str
    term: int

    @property
    def columns(self) -> dict[str, str]:
        levels = dict.fromkeys(("cell_type_granularity", "extraction_level"), self.level)
        return {"cell_type_mapping": self.name, **levels}


class CellTypes:
    def __init__(self, graph: Graph) -> None:
        self._ontology, self._hierarchy = graph.cell_types, Hierarchy.of(graph)
        self._graph = graph

    def subject(self, label: str) -> QueriedType:
        return queried_type(label, self._hierarchy, self._ontology)

    def aliases(self, label: str) -> list[str]:
        """The label as typed, its names and its synonyms, with plurals: PubMed does not stem a phrase."""
        subject = self.subject(label)
        names = [subject.name] if re.match(r"(?i)CL[:_]|L[123]:", label) else [subject.name, label]
        if not subject.node:
            names += [node.name for node in self._nodes_of(subject.term)]
            names += self._ontology.terms["synonyms"][subject.term].as_py() or ()
            names += self._informal_names(subject.term)
        kept = [name.lower() for name in names if len(name) >= _SHORTEST_ALIAS or name == subject.name]
        plurals = [f"{name}s" for name in kept if re.search(r"(cell|cyte|on|blast|phage|phil|or)$", name)]
        return list(dict.fromkeys(kept + plurals))

    def place(self, name: str) -> Place | None:
        """Only for a name that is known as a whole."""
        target = find_target(name, self._hierarchy, self._ontology)
        if node := self._hierarchy.nodes.get(target):
            return self._of_node(node)
        return self._of_term(self._ontology.index[target]) if target else None

    def mapping(self, mentioned: str, standard: str, subjects: Sequence[QueriedType]) -> Place | None:
        """The model's standard name leads, since it can spell out "HSC". The paper's words can veto it."""
        place = self.place(standard) or self.place(mentioned) or self._broader(standard, subjects)
        if place is None:
            return None
        meanings = self._ontology.meanings(mentioned)
        if name_key(mentioned) == name_key(place.name) or not meanings:
            return place
        return place if any(self._ontology.compatible(term, place.term) for term in meanings) else None

    def _informal_names(self, term: int) -> list[str]:
        """Authors write "microglia", which the ontology does not list."""
        notes = self._graph.table("cell_type_notes").to_pylist()
        called = (note["called"] or () for note in notes if note["cell_type"] == self._ontology.ids[term])
        whole = (name for names in called for name in names if len(name) >= _SHORTEST_INFORMAL)
        return [name for name in whole if self._ontology.find(name) == term]

    def _broader(self, name: str, subjects: Sequence[QueriedType]) -> Place | None:
        """A reactive astrocyte counts as an astrocyte, but only within what was asked about."""
        term = nearest_term(name, self._ontology)
        if term is None or not any(self._ontology.is_a(term, subject.term) for subject in subjects):
            return None
        return self._of_term(term)

    def _of_term(self, term: int) -> Place | None:
        if nodes := self._nodes_of(term):
            return self._of_node(max(nodes, key=lambda node: node.level))
        says_something = self._ontology.information[term] > LEAST_INFORMATION
        return Place(self._ontology.names[term], "", term) if says_something else None

    def _of_node(self, node: Node) -> Place:
        return Place(node.name, f"L{node.level}", self._ontology.index[node.term])

    def _nodes_of(self, term: int) -> list[Node]:
        nodes = self._hierarchy.nodes.values()
        return [node for node in nodes if node.exact and node.term == self._ontology.ids[term]]
