"""What a model is told of the cells: shares, levels and counts for whole clusters, and never one cell's values."""

from functools import cached_property

import numpy as np

from schilda.annotation.cells.baseline import PSEUDO_LEVEL
from schilda.annotation.cells.levels import Levels
from schilda.annotation.copy_number.facts import copy_number_facts
from schilda.annotation.llm.graph_view import GraphView

# Genes shown: markers with their levels, canonical genes of a cluster, of the data set, and of one candidate.
MARKERS_SHOWN, CANONICAL_SHOWN, SHARED_SHOWN, OF_TYPE_SHOWN = 10, 12, 20, 6
# The canonical genes are so many of the usual markers of each type that the tissue has, or that a cluster may be.
PER_TYPE, LEAST_USAGE, LEAST_BELIEF = 5, 0.1, 0.02
# One is named from this share of its level in the cells that make most of it.
EXPRESSED = 0.35
# A gene is shared if all but this share of the clusters have it, this far above its usual level.
STRAY_CLUSTERS, UNUSUAL = 0.2, 0.5
# A gene in fewer of the cells than this is called absent.
ABSENT = 0.05
# Fewer genes than this are a panel or a selection. A small panel is listed whole.
WHOLE_TRANSCRIPTOME, SMALL_PANEL = 5000, 60


class CellSummaries:
    def __init__(self, view: GraphView, levels: Levels) -> None:
        self._view, self._levels, self._clusters = view, levels, view.scores.clusters

    @cached_property
    def data_set(self) -> str:
        levels, count = self._levels, len(self._levels.positions)
        lines = [f"The data set has {len(self._clusters)} clusters and {count} genes."]
        if count <= SMALL_PANEL:
            lines.append(f"It is a panel of only these: {self._named(np.arange(len(levels.genes)))}")
        elif count < WHOLE_TRANSCRIPTOME:
            lines.append("That is a panel or a selection, so a usual marker may not have been measured.")
        unusual, full = (
            np.quantile(each[:, self._canonical], STRAY_CLUSTERS, axis=0)
            for each in (levels.unusual, levels.full)
        )
        shared = _highest(unusual * (full >= EXPRESSED), UNUSUAL, SHARED_SHOWN)
        if len(shared) and count > SMALL_PANEL:
            genes = self._named(self._canonical[shared])
            lines.append(
                f"Canonical genes that nearly all clusters share, as one lineage or as ambient RNA: {genes}"
            )
        return "\n".join(lines)

    def cluster(self, cluster: int) -> list[str]:
        levels, call = self._levels, self._view.calls[cluster]
        markers = levels.places(self._clusters.genes_of(cluster)[:MARKERS_SHOWN])
        others = np.setdiff1d(self._canonical, markers)
        merit = (levels.full[cluster, others] >= EXPRESSED) * (levels.full[cluster] + levels.raised[cluster])[
            others
        ]
        parts = {
            "Cells": f"{levels.sizes[cluster]:.0f}, with {levels.depths[cluster]:.0f} genes each "
            f"(usually {levels.typical(levels.depths):.0f})",
            "State": "; ".join(dict.fromkeys(filter(None, (self._clusters.states[cluster], *call.states)))),
            "Copy number": self._copy_number(cluster),
            "Leading markers": self._with_levels(cluster, markers[markers >= 0]),
            "Canonical genes expressed": self._with_levels(
                cluster, others[_highest(merit, 0, CANONICAL_SHOWN)]
            ),
        }
        return [f"{title}: {text}" for title, text in parts.items() if text]

    def of_type(self, cluster: int, term: int) -> dict[str, str]:
        """The type's usual markers, as expressed, absent or unmeasured."""
        usual = self._view.usual_markers(term)
        places = self._levels.places(usual)
        shown = places[places >= 0][:OF_TYPE_SHOWN]
        is_absent = self._levels.detection[cluster, shown] < ABSENT
        unmeasured = usual[:PER_TYPE][places[:PER_TYPE] < 0]
        return {
            "its usual markers": self._with_levels(cluster, shown[~is_absent]),
            "measured and absent": self._named(shown[is_absent]),
            "not measured": " ".join(self._view.scores.graph.genes.symbols(unmeasured)),
        }

    def mixture(self, cluster: int) -> list[str]:
        call, names = self._view.calls[cluster], self._view.ontology.names
        if call.term is None or call.second is None:
            return []
        if call.second_share is None:
            return [f"Its single cells each express both {names[call.term]} and {names[call.second]} genes."]
        return [
            f"Cell by cell, about {1 - call.second_share:.0%} look like {names[call.term]} and "
            f"{call.second_share:.0%} like {names[call.second]}."
        ]

    @cached_property
    def _canonical(self) -> np.ndarray:
        """Places among the measured genes."""
        scores = self._view.scores
        if len(self._levels.positions) <= SMALL_PANEL:
            return np.arange(len(self._levels.genes))
        likely = scores.terms[scores.belief > LEAST_BELIEF]
        terms = np.union1d(np.flatnonzero(scores.shortlist.prior.usage > LEAST_USAGE), likely)
        terms = np.union1d(terms, scores.graph.lineage[terms])
        genes = np.concatenate([self._view.usual_markers(term)[:PER_TYPE] for term in terms.tolist()])
        return np.setdiff1d(self._levels.places(genes), [-1])

    def _copy_number(self, cluster: int) -> str:
        facts = copy_number_facts(self._view.malignancy, cluster) or {}
        return "; ".join(f"{kind} {' '.join(facts[kind])}" for kind in ("gains", "losses") if facts.get(kind))

    def _named(self, places: np.ndarray) -> str:
        return " ".join(self._view.scores.graph.genes.symbols(self._levels.genes[places]))

    def _with_levels(self, cluster: int, places: np.ndarray) -> str:
        means = self._levels.measured(places)
        others = (means.sum(axis=0) - means[cluster]) / max(len(means) - 1, 1)
        times = (means[cluster] + PSEUDO_LEVEL) / (others + PSEUDO_LEVEL)
        rows = zip(self._named(places).split(), self._levels.detection[cluster, places], times, strict=True)
        return " ".join(f"{gene} {share:.0%} x{each:.{int(each < 2)}f}" for gene, share, each in rows)


def _highest(values: np.ndarray, above: float, most: int) -> np.ndarray:
    return np.argsort(-values, kind="stable")[: min(int((values > above).sum()), most)]
