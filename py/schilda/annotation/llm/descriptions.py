"""The data set and the graph's evidence as the model sees them. All text that leaves the machine is made here."""

import json

import numpy as np

from schilda.annotation.decide.scores import Scores
from schilda.annotation.explain.type_facts import TypeFacts

OTHERS_SHOWN = 60
GENES_OF_OTHERS = 5
_USAGE = [(0.45, "a common label"), (0.12, "an occasional label"), (0.0, "a rare label")]


def neutral_id(cluster: int) -> str:
    """Clusters' own names may hold anything, the answer included."""
    return f"C{cluster + 1}"


class Descriptions:
    def __init__(self, scores: Scores, context: str | None) -> None:
        self._scores, self._graph, self._context = scores, scores.graph, context
        self._facts = TypeFacts(scores)
        self._names = scores.graph.cell_types.names
        clusters = scores.clusters
        self.genes = [self._symbols(clusters.genes_of(cluster)) for cluster in range(len(clusters))]

    def sample(self) -> str:
        clusters = self._scores.clusters
        lines = [f"Species: {clusters.species}"]
        for title, text in (("Tissue", clusters.site.text), ("About the study", self._context)):
            if text:
                lines.append(f"{title}: {json.dumps(text, ensure_ascii=False)}")
        return "\n".join(lines)

    def others(self, asked: list[str], labels: dict[int, int]) -> str:
        """The clusters that are not in this request, by their label so far or else their first genes."""
        rest = [n for n, genes in enumerate(self.genes) if genes and neutral_id(n) not in asked]
        lines = [
            f"{neutral_id(n)}: {self._names[labels[n]] if n in labels else ' '.join(self.genes[n][:GENES_OF_OTHERS])}"
            for n in rest[:OTHERS_SHOWN]
        ]
        return (
            "\n".join(["The data set's other clusters as read so far, for comparison only:", *lines])
            if lines
            else ""
        )

    def markers(self, cluster: int, most: int | None = None) -> str:
        return "Markers: " + " ".join(self.genes[cluster][:most])

    def term(self, term: int) -> str:
        return f"{self._names[term]} ({self._graph.cell_types.ids[term]})"

    def candidate(self, cluster: int, term: int, *, coexpression: bool, with_usage: bool) -> str:
        """Evidence by name and never as a tally, since counts of marker links mislead models."""
        facts, ontology = self._facts, self._graph.cell_types
        parts = {"is a": ", ".join(self._names[parent] for parent in ontology.parents_of(term)[:2])}
        if with_usage:
            parts["here"] = self._usage(term)
            parts["known by"] = self._graph.differences.get(ontology.ids[term]) or ""
        if "markers" not in self._scores.observed.options.without:
            parts["markers for it, most telling first"] = " ".join(
                self._symbols(facts.supporting(cluster, term, inherit=False)[:6])
            )
            parts["against it"] = " ".join(self._symbols(facts.against(cluster, term)[:4]))
            if self._scores.observed.cells is not None:
                parts["its markers not expressed"] = " ".join(self._symbols(facts.missing(cluster, term, 4)))
        parts["pathways"] = ", ".join(
            each["name"] for each in facts.pathways(cluster, term, 1 if with_usage else 3)
        )
        parts["active by AUCell"] = ", ".join(facts.active_pathways(cluster, term, 2))
        if coexpression:
            pairs = facts.coexpressed(cluster, term, 2 if with_usage else 4)
            parts["co-expressed"] = " ".join("/".join(self._symbols(pair)) for pair in pairs)
        return f"- {self.term(term)}: " + "; ".join(
            f"{title}: {text}" for title, text in parts.items() if text
        )

    def _usage(self, term: int) -> str:
        prior = self._scores.shortlist.prior
        if prior.foreign[term]:
            return "not known in this tissue"
        return next((words for least, words in _USAGE if prior.usage[term] > least), "")

    def _symbols(self, genes: np.ndarray) -> list[str]:
        return self._graph.genes.symbols(genes)
