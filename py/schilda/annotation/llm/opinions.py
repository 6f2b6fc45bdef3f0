"""What one model said in a run."""

from dataclasses import dataclass, field
from typing import Any

from schilda.annotation.llm.replies import ModelLabel
from schilda.graph.ontology import Ontology


@dataclass(eq=False)
class Opinion:
    """
    first: by cluster, the label given before any of the graph's evidence was shown.
    last: the label after it, or the first where the cluster was not asked about again.
    known: for each known list that was answered, its term and the term named, or None for no cell type.
    failures: why a cluster has no answer.
    """

    model: str
    first: dict[int, ModelLabel] = field(default_factory=dict)
    last: dict[int, ModelLabel] = field(default_factory=dict)
    known: dict[int, int | None] = field(default_factory=dict)
    failures: dict[int, str] = field(default_factory=dict)

    def fail(self, cluster: int, cause: str) -> None:
        self.failures[cluster] = cause
        self.last.pop(cluster, None)

    def record(self, names: list[str], ontology: Ontology) -> dict[str, Any]:
        """As plain data, with Cell Ontology ids."""

        def cl_id(term: int | None) -> str | None:
            return None if term is None else ontology.ids[term]

        return {
            "answers": [
                {
                    "cluster": names[n],
                    "first": cl_id(self.first[n].term),
                    "last": cl_id(label.term),
                    "second": cl_id(label.second),
                }
                for n, label in sorted(self.last.items())
            ],
            "known_lists": [
                {"known": cl_id(term), "named": cl_id(named)} for term, named in self.known.items()
            ],
        }
