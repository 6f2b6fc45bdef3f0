"""All that the graph has to say about a data set's clusters, for whichever decider asks."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from schilda.annotation.clusters import Clusters
from schilda.annotation.evidence import detection_rates, networks
from schilda.annotation.evidence.cell_mixtures import Census, take_census
from schilda.annotation.evidence.shortlist import Features, lookup, pick, shortlist
from schilda.annotation.evidence.support import support_of
from schilda.annotation.evidence.tissue_prior import Habitat
from schilda.annotation.options import RELATIONS, Options
from schilda.annotation.weights import Weights, probability, score, softmax
from schilda.graph.knowledge import Graph
from schilda.stats.sample import CellSample

# Set by hand: the labelled marker lists that the other weights are fitted to come without cells
# or users' knowledge.
UNFITTED = {"detected": 8.0, "background": 20.0, "activity": 1.0, "given": 10.0}
# A part of a mixture must be expressed at least this well, beside the cluster's best expressed type.
PRESENT = 0.5
# Fewer cells than this, with no marker, say too little about what they express.
LEAST_CELLS = 10
# Cells can carry a label on weaker markers than any fitted list has, which must not make it surer.
LEAST_STRENGTH = {"fit": 0.0, "length": np.log(10)}

Rows = np.ndarray | slice
ALL = slice(None)


class Evidence:
    """Arrays are clusters by candidates, matching `terms`.

    wider: the same clusters among the look-alikes that a graph of an atlas alone lacks.
    """

    def __init__(
        self,
        clusters: Clusters,
        graph: Graph,
        options: Options,
        weights: Weights,
        detection: pd.DataFrame | None = None,
        activity: pd.DataFrame | None = None,
        sample: CellSample | None = None,
        habitat: Habitat | None = None,
        wider: "Evidence | None" = None,
    ) -> None:
        self.clusters, self.graph, self.options, self.weights = clusters, graph, options, weights
        self.activity, self.sample, self.wider = activity, sample, wider
        self.detection, self._detected = None, None
        if detection is not None:
            self.measured_genes = graph.genes.resolve(detection.columns.tolist(), clusters.species)
            self.detection = detection_rates.detection_by_gene(detection, self.measured_genes)
            detected = detection_rates.usual_markers_detected(self.detection, clusters.species, graph)
            self._detected = support_of(graph).discounting_short_lists(detected, clusters)
        self.shortlist = shortlist(clusters, graph, self._detected, habitat)
        self.terms = self.shortlist.terms
        self.lineages = graph.lineage[self.terms]

    def part(self, rows: np.ndarray, shares: np.ndarray) -> "Evidence":
        """On some clusters alone, each gene counting by its share: one component of a mixture."""
        clusters = self.clusters.select(rows)
        clusters = replace(clusters, weights=(clusters.weights * shares).astype(np.float32))
        options = replace(self.options, without=RELATIONS)
        return Evidence(clusters, self.graph, options, self.weights, habitat=self.shortlist.habitat)

    @cached_property
    def pathway_hits(self) -> sparse.csr_array:
        if "pathways" in self.options.without:
            return sparse.csr_array((len(self.clusters), len(self.graph.pathways)))
        return networks.pathway_hits(self.clusters, self.graph)

    @cached_property
    def coexpressed(self) -> np.ndarray:
        if "coexpression" in self.options.without:
            return np.empty((0, 4), int)
        return networks.coexpressed_pairs(self.clusters, self.graph)

    @cached_property
    def marker_features(self) -> Features:
        if self._detected is None:
            return self.shortlist.features
        return self.shortlist.features | {
            "detected": pick(self._detected, self.terms),
            "background": pick(
                detection_rates.background_lineages(self._detected, self.graph), self.lineages
            ),
        }

    def expresses(self, terms: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Whether the cells of each row's cluster bear out its entry of `terms`. True where there are no cells."""
        if self._detected is None:
            return np.ones(len(rows), bool)
        return self._detected[rows, terms] >= PRESENT * self._detected[rows].max(axis=1)

    @cached_property
    def network_features(self) -> Features:
        features = {
            "pathways": networks.pathway_support(self.pathway_hits, self.terms, self.graph),
            "coexpression": networks.coexpression_support(self.coexpressed, self.terms, self.graph),
        }
        if self.activity is not None and "pathways" not in self.options.without:
            features["activity"] = pick(
                detection_rates.activity_by_type(self.activity, self.graph), self.terms
            )
        return features

    def probabilities(self, features: Features) -> np.ndarray:
        """That an expert would choose each candidate, going by these features."""
        return softmax(score(UNFITTED | dict(self.weights.label), features))

    @cached_property
    def belief(self) -> np.ndarray:
        """The probabilities on all the evidence."""
        return self.probabilities(self.marker_features | self.network_features)

    @cached_property
    def census(self) -> Census:
        if self.sample is None:
            return Census.empty(len(self.clusters))
        usage, winners = self.shortlist.habitat.usage, self.best(self.belief)
        return take_census(
            self.sample, self.measured_genes, self.clusters.species, self.graph, usage, winners
        )

    @cached_property
    def has_signal(self) -> np.ndarray:
        signal = probability(self.weights.signal, self.shortlist.strength) >= 0.5
        if self.wider is not None:
            # An atlas's one short list may miss what the bundled ones find, so they can vouch for its type.
            best = self.best(self.belief)
            vouched = self.wider.has_signal & (self.wider.confidence_by_id(best, self.graph) >= 0.5)
            signal |= vouched & support_of(self.graph).users[best]
        marked = self.clusters.genes[:, 0] >= 0
        if self._detected is None:
            # Cell-cycle and interferon genes can back a label, but cannot carry one alone.
            return signal & marked & (self.clusters.weights == 1).any(axis=1)
        clear = self._detected.max(axis=1) >= detection_rates.CLEARLY_DETECTED
        # A subcluster may have no marker, and still plainly be what its siblings are.
        return (signal | clear) & marked | (
            self.marker_features["background"].any(axis=1) & self._enough_cells
        )

    @property
    def _enough_cells(self) -> np.ndarray:
        groups = np.empty(0, int) if self.sample is None else self.sample.group
        return np.bincount(groups, minlength=len(self.clusters)) >= LEAST_CELLS

    @cached_property
    def similarity(self) -> np.ndarray:
        """Clusters by candidates by candidates."""
        distinct, places = np.unique(self.terms, return_inverse=True)
        places = places.reshape(self.terms.shape)
        return self.graph.cell_types.similarities(distinct)[places[:, :, None], places[:, None, :]]

    def best(self, merit: np.ndarray) -> np.ndarray:
        """Each cluster's candidate of the highest merit."""
        return pick(self.terms, merit.argmax(axis=1)[:, None])[:, 0]

    def is_under(self, terms: np.ndarray) -> np.ndarray:
        """Whether each candidate is at or below its cluster's entry of `terms`."""
        return lookup(self.graph.cell_types.above, self.terms, terms[:, None])

    def is_over(self, terms: np.ndarray) -> np.ndarray:
        return lookup(self.graph.cell_types.above, terms[:, None], self.terms)

    def gene_support(self, terms: np.ndarray, rows: Rows = ALL, *, whole_lineage: bool = False) -> np.ndarray:
        """Clusters by rank: how strongly each marker speaks for its cluster's entry of `terms`."""
        support = support_of(self.graph)
        genes = support.shared(self.clusters.genes[rows])
        if whole_lineage:
            return lookup(
                support.by_lineage, genes, np.where(terms >= 0, self.graph.lineage[terms], -1)[:, None]
            )
        return lookup(support.by_term, genes, terms[:, None])

    def confidence_features(self, terms: np.ndarray) -> Features:
        under, over = self.is_under(terms), self.is_over(terms)
        strength = {name: self.shortlist.strength[name] for name in ("fit", "consensus fit", "length")}
        if self._detected is not None:
            strength |= {name: np.maximum(strength[name], least) for name, least in LEAST_STRENGTH.items()}
        return strength | {
            "compatible": _log_odds((self.belief * (under | over)).sum(axis=1)),
            "within": _log_odds((self.belief * under).sum(axis=1)),
        }

    def confidence(self, terms: np.ndarray) -> np.ndarray:
        """That an expert's label is the cluster's entry of `terms`, or above or below it."""
        own = probability(self.weights.confidence, self.confidence_features(terms))
        return own if self.wider is None else np.fmin(own, self.wider.confidence_by_id(terms, self.graph))

    def confidence_by_id(self, terms: np.ndarray, graph: Graph) -> np.ndarray:
        """The confidence in another graph's terms; NaN for those that this one lacks."""
        places = np.append(self.graph.cell_types.positions(graph.cell_types.terms["id"]), -1)[terms]
        return np.where(places >= 0, self.confidence(places), np.nan)


def _log_odds(share: np.ndarray) -> np.ndarray:
    return np.log((share + 0.01) / (1.01 - share))
