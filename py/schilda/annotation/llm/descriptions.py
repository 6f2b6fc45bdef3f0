"""The data set and the graph's evidence as a model sees them. With `cell_summaries`, all that leaves the machine."""

import json
from collections.abc import Mapping
from functools import cached_property

import numpy as np
from scipy import sparse

from schilda.annotation.llm.graph_view import GraphView
from schilda.annotation.llm.replies import ModelLabel

OTHERS_SHOWN, GENES_OF_OTHERS = 60, 5
# On a small context, each other cluster that is shown needs this much of it.
CONTEXT_PER_OTHER = 250
# The tissue tables are incomplete, so a type that they lack gets no remark.
_USAGE = [(0.45, "a common label"), (0.12, "an occasional label")]


def neutral_id(cluster: int) -> str:
    """Clusters' own names may hold anything, the answer included."""
    return f"C{cluster + 1}"


class Descriptions:
    def __init__(self, view: GraphView) -> None:
        self._view, self._scores, self._graph, self._facts = view, view.scores, view.scores.graph, view.facts
        self._names = view.ontology.names
        clusters = view.scores.clusters
        self.genes = [self._symbols(clusters.genes_of(cluster)) for cluster in range(len(clusters))]
        self._rows = {neutral_id(n): n for n, genes in enumerate(self.genes) if genes}

    def sample(self, context: str | None) -> str:
        clusters = self._scores.clusters
        lines = [f"Species: {clusters.species}"]
        for title, text in (("Tissue", clusters.site.text), ("About the study", context)):
            if text:
                lines.append(f"{title}: {json.dumps(text, ensure_ascii=False)}")
        return "\n".join(lines)

    def others(self, asked: list[str], labels: Mapping[int, ModelLabel], context: int | None) -> str:
        """The clusters that are not in this request, by their labels so far or else their first genes.

        Where there are too many to show, those most like the asked ones are kept.
        """
        rest = [n for name, n in self._rows.items() if name not in asked]
        most = min(OTHERS_SHOWN, context // CONTEXT_PER_OTHER) if context else OTHERS_SHOWN
        if len(rest) > most:
            likeness = self._likeness[rest] @ self._likeness[[self._rows[name] for name in asked]].T
            rest = sorted(
                rest[at] for at in np.argsort(-likeness.toarray().max(axis=1), kind="stable")[:most]
            )
        lines = []
        for n in rest:
            term = labels[n].term if n in labels else None
            label = "" if term is None else f" ({self._names[term]})"
            lines.append(f"{neutral_id(n)}: {' '.join(self.genes[n][:GENES_OF_OTHERS])}{label}")
        return "\n".join(["Other clusters of the data set, for comparison only:", *lines]) if lines else ""

    def markers(self, cluster: int) -> str:
        return "Markers: " + " ".join(self.genes[cluster])

    def term(self, term: int) -> str:
        return f"{self._names[term]} ({self._graph.cell_types.ids[term]})"

    def reading(self, cluster: int, term: int, in_cells: Mapping[str, str]) -> str:
        """A candidate, for the default method. The graph's pathways are left out: they mostly misled models."""
        usage = self._scores.shortlist.prior.usage[term]
        parts = {
            "in this organ": next((words for least, words in _USAGE if usage > least), ""),
            "known by": self._graph.differences.get(self._graph.cell_types.ids[term]) or "",
            **self._marker_evidence(cluster, term, in_cells),
            "active by AUCell": ", ".join(self._facts.active_pathways(cluster, term, 2)),
        }
        return self._line(term, parts)

    def candidate(self, cluster: int, term: int, *, coexpression: bool) -> str:
        """A candidate, with the paper's evidence."""
        facts, has_cells = self._facts, self._scores.observed.cells is not None
        missing = " ".join(self._symbols(facts.missing(cluster, term, 4))) if has_cells else ""
        pairs = facts.coexpressed(cluster, term, 4) if coexpression else ()
        parts = {
            **self._marker_evidence(cluster, term, {"its markers not expressed": missing}),
            "pathways": ", ".join(each["name"] for each in facts.pathways(cluster, term, 3)),
            "active by AUCell": ", ".join(facts.active_pathways(cluster, term, 2)),
            "co-expressed": " ".join("/".join(self._symbols(pair)) for pair in pairs),
        }
        return self._line(term, parts)

    def _marker_evidence(self, cluster: int, term: int, in_cells: Mapping[str, str]) -> dict[str, str]:
        """By name and never as a tally, since counts of marker links mislead models."""
        if "markers" in self._scores.observed.options.without:
            return {}
        supporting = self._facts.supporting(cluster, term, inherit=False)
        return {
            "markers for it, most telling first": " ".join(self._symbols(supporting[:6])),
            "against it": " ".join(self._symbols(self._facts.against(cluster, term)[:4])),
            **in_cells,
        }

    def _line(self, term: int, parts: Mapping[str, str]) -> str:
        parents = ", ".join(self._names[parent] for parent in self._graph.cell_types.parents_of(term)[:2])
        facts = [f"{title}: {text}" for title, text in {"is a": parents, **parts}.items() if text]
        return f"- {self.term(term)}: {'; '.join(facts)}"

    @cached_property
    def _likeness(self) -> sparse.csr_array:
        """Clusters by lineages, from the graph's probabilities. The product of two rows says how alike they are."""
        scores = self._scores
        rows = np.repeat(np.arange(len(scores.terms)), scores.terms.shape[1])
        shape = (len(scores.terms), len(self._names))
        return sparse.csr_array((scores.belief.ravel(), (rows, scores.lineages.ravel())), shape)

    def _symbols(self, genes: np.ndarray) -> list[str]:
        return self._graph.genes.symbols(genes)
