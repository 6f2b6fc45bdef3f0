"""The models for clusters of cells, fitted on any subset of the studies."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from knowledge.fit import cell_cases
from knowledge.fit.cell_cases import DOUBLETS, EMPTY, NOISE, CellCase
from knowledge.fit.regression import Model, conditional_logit, logistic, rows_of, separate, shifted, stacked
from schilda.annotation.candidates.tissue_prior import neoplastic
from schilda.annotation.cells.baseline import Baseline, log_level
from schilda.annotation.cells.levels import WHOLE
from schilda.annotation.decide import doublets, empty_droplets
from schilda.annotation.decide.calibration import confidence_features, signal_features
from schilda.annotation.decide.choice import choose
from schilda.annotation.decide.scores import Scores
from schilda.annotation.decide.weights import CellWeights, Weights, score
from schilda.annotation.evidence import Features
from schilda.annotation.options import Options
from schilda.annotation.pipeline import score_clusters
from schilda.errors import InputError
from schilda.graph.knowledge import Graph
from schilda.stats.expression import SCALE_FACTOR

# A cluster needs so many labelled cells, and is pure if this share of them have one term.
LEAST_CELLS, PURE = 8, 0.7
# A candidate is as right as this power of its credit, beside the best candidate's. Some labels are wrong.
SHARPNESS, MISLABELLED = 6, 1e-3
# The weights are drawn towards this share of those for lists, which know the naming habits of more studies.
SHRINKAGE, FROM_LISTS = 0.01, 0.5
# The published clusterings count this many times one altered copy.
PUBLISHED = 1.5
# The share of sound clusters that each detector may flag, and of real ones that may be taken for noise.
FALSE_ALARMS, REAL_CALLED_NOISE = 0.002, 0.002
# Weights are rounded, so a threshold lies this far above the last sound cluster that must pass.
MARGIN = 0.01
_FOR = """coexpression, pathways, match, close match, match in organ, lineage match, consensus, literature, signatures,
best of its kind, usage in organ, full, fullest, close to fullest, most unusual, full in organ,
unusual in organ, unusual by consensus, raised by literature, subtype full, subtype unusual, background,
common lineage"""
_AGAINST = "against, foreign, unseen in organ, absent, absent in ancestors, contrary, contrary to lineage"
# Evidence for a type never counts against it, nor the reverse, and each can at least break a tie.
_BOUNDS: dict[str, tuple[float | None, float | None]] = {
    " ".join(name.split()): (0.1, None) for name in _FOR.split(",")
} | dict.fromkeys(_AGAINST.split(", "), (None, -0.1))
# A type is no less likely for being another cluster's too: one type has one name.
_BOUNDS["taken"] = (0, None)


@dataclass(frozen=True, eq=False)
class Sample:
    """
    shares: clusters by true terms; the share of the labelled cells. Clusters with too few have no row.
    fault: the row of the cluster that was made up, or -1.
    """

    study: str
    alteration: str
    weight: float
    scores: Scores
    shares: pd.DataFrame
    fault: int

    @property
    def rows(self) -> np.ndarray:
        return self.shares.index.to_numpy()

    @property
    def weights(self) -> np.ndarray:
        return np.full(len(self.rows), self.weight / max(len(self.rows), 1))

    @cached_property
    def credit(self) -> np.ndarray:
        """Rows by candidates: the cells' mean similarity to it, where it is above or below their term."""
        terms = self.scores.terms[self.rows]
        distinct, places = np.unique(
            np.r_[self.shares.columns, terms.ravel()].astype(int), return_inverse=True
        )
        worth = self.scores.worth_of_naming(distinct)[places[: self.shares.shape[1]]]
        return np.take_along_axis(
            self.shares.to_numpy() @ worth, places[self.shares.shape[1] :].reshape(terms.shape), 1
        )


class CellTrainer:
    """Gathers the evidence once; `fit` can then leave out any studies.

    Each study is measured against a baseline of the others, as a user's will be.
    """

    def __init__(self, datasets: Sequence[list[CellCase]], graph: Graph, weights: Weights) -> None:
        self._graph, self._weights = graph, weights
        self._profiles = pd.concat([_profiles(cases[0], graph) for cases in datasets])
        sizes = pd.Series([cases[0].study for cases in datasets]).value_counts()
        self.studies = sorted(sizes.index)
        self._samples: list[Sample] = []
        for study in self.studies:
            own = replace(weights, cells=replace(weights.cells, baseline=self._baseline([study])))
            for cases in (cases for cases in datasets if cases[0].study == study):
                rng = np.random.default_rng(0)
                altered = cell_cases.alterations(cell_cases.as_counts(cases[-1], rng), graph, rng)
                published = [replace(case, weight=PUBLISHED) for case in cases]
                # Large studies count for more, but not in proportion: each has naming habits of its own.
                self._samples += _samples([*published, *altered], graph, own, sizes[study] ** -0.5)

    def fit(self, without: Collection[str] = ()) -> CellWeights:
        samples = [sample for sample in self._samples if sample.study not in without]
        real = [sample for sample in samples if sample.alteration not in (DOUBLETS, EMPTY)]
        cells = replace(self._weights.cells, label=self._fit_label(real), baseline=self._baseline(without))
        doublet, empty = (
            _fit_detector(found, without) or earlier
            for found, earlier in zip(self._faults, (cells.doublet, cells.empty), strict=True)
        )
        confidence = _fit_confidence(real, replace(self._weights, cells=cells))
        return replace(cells, confidence=confidence, signal=_fit_signal(real), doublet=doublet, empty=empty)

    def _baseline(self, without: Collection[str]) -> Baseline:
        kept = self._profiles[~self._profiles.index.get_level_values("study").isin(without)]
        return Baseline.of(kept.groupby("lineage").mean())

    def _fit_label(self, samples: Sequence[Sample]) -> Model:
        samples = [sample for sample in samples if sample.alteration != NOISE and len(sample.rows)]
        credit = np.concatenate([sample.credit for sample in samples])
        best = credit.max(axis=1, keepdims=True)
        weight = np.concatenate([sample.weights for sample in samples]) * best[:, 0]
        return conditional_logit(
            stacked([rows_of(sample.scores.all_features, sample.rows) for sample in samples]),
            (credit / np.maximum(best, 1e-6)) ** SHARPNESS + MISLABELLED,
            weight * 10 / weight.sum(),
            SHRINKAGE,
            _BOUNDS,
            {name: FROM_LISTS * value for name, value in self._weights.label.items()},
        )

    @cached_property
    def _faults(self) -> list[pd.DataFrame]:
        """For doublets and for empty droplets: the features of the suspects, and which of them were made up."""
        samples = [sample for sample in self._samples if sample.alteration != NOISE]
        label = self._fit_label([sample for sample in samples if sample.fault < 0])
        tables: dict[str, list[pd.DataFrame]] = {DOUBLETS: [], EMPTY: []}
        for sample in samples:
            scores = replace(
                sample.scores, weights=replace(self._weights, cells=replace(self._weights.cells, label=label))
            )
            sums = doublets.sums_of_clusters(scores, choose(scores, scores.belief))
            shallow = pd.DataFrame(empty_droplets.features(scores))[empty_droplets.suspects(scores)]
            for fault, table in ((DOUBLETS, pd.DataFrame(sums.features, sums.rows)), (EMPTY, shallow)):
                table = table.assign(study=sample.study, fault=sample.alteration == fault)
                # The other clusters of a made-up case are counted in the case that it was made from.
                tables[fault].append(table if sample.fault < 0 else table[table.index == sample.fault])
        sound = sum(len(sample.scores.clusters) for sample in samples if sample.fault < 0)
        return [
            pd.concat([rows for rows in found if len(rows)]).assign(clusters=sound)
            for found in tables.values()
        ]


def _samples(cases: Iterable[CellCase], graph: Graph, weights: Weights, weight: float) -> Iterable[Sample]:
    for case in cases:
        try:
            scores = score_clusters(case.markers(), graph, Options(case.species, case.tissue), weights)
        except InputError:
            continue
        counts = case.shares()
        # Copy number decides about tumours, so their cells teach nothing here.
        kept = (counts.sum(axis=1) >= LEAST_CELLS) & ~neoplastic(graph)[counts.idxmax(axis=1)]
        shares = counts[kept].div(counts[kept].sum(axis=1), axis=0)
        fault = len(scores.clusters) - 1 if case.alteration in (DOUBLETS, EMPTY) else -1
        yield Sample(case.study, case.alteration, case.weight * weight, scores, shares, fault)


def _profiles(case: CellCase, graph: Graph) -> pd.DataFrame:
    """Each type's log levels, by study and lineage. Only whole transcriptomes give them."""
    index = pd.MultiIndex.from_tuples([], names=["study", "lineage"])
    if len(case.genes) < WHOLE:
        return pd.DataFrame(index=index)
    means = replace(case, groups=case.truths).markers().expression
    assert means is not None
    terms, sizes = np.unique(case.truths, return_counts=True)
    kept = (terms >= 0) & (sizes >= LEAST_CELLS) & ~neoplastic(graph)[terms]
    levels = means[kept].div(means[kept].sum(axis=1), axis=0) * SCALE_FACTOR
    genes = graph.genes.resolve(case.genes.tolist(), case.species)
    ids = graph.genes.ids.take(graph.genes.in_human(genes[genes >= 0])).to_pylist()
    logs = log_level(levels.to_numpy(np.float32)[:, genes >= 0])
    index = pd.MultiIndex.from_product([[case.study], graph.lineage[terms[kept]]], names=index.names)
    return pd.DataFrame(logs.T, ids, index).groupby(level=0).max().T


def _fit_confidence(samples: Sequence[Sample], weights: Weights) -> Model:
    """On the labels that the weights give and on their lineages, against each cluster's commonest term."""
    features: list[Features] = []
    outcomes, counts = [], []
    for sample in (sample for sample in samples if len(sample.rows) and sample.alteration != NOISE):
        scores = replace(sample.scores, weights=weights)
        ontology, terms = scores.graph.cell_types, choose(scores, scores.belief)
        pure = sample.shares.max(axis=1).to_numpy() >= PURE
        for chosen, share in [
            (terms, 1),
            (scores.graph.lineage[terms], 0.3),
            (scores.best(scores.belief), 0.3),
        ]:
            features.append(rows_of(confidence_features(scores, chosen), sample.rows[pure]))
            right = list(map(ontology.compatible, sample.shares.idxmax(axis=1), chosen[sample.rows]))
            outcomes.append(np.array(right)[pure])
            counts.append(sample.weights[pure] * share)
    weight = np.concatenate(counts)
    return logistic(stacked(features), np.concatenate(outcomes), weight / weight.mean())


def _fit_signal(samples: Sequence[Sample]) -> Model:
    real, noise = (
        stacked(
            [signal_features(sample.scores) for sample in samples if (sample.alteration == NOISE) == shuffled]
        )
        for shuffled in (False, True)
    )
    model = separate(real, noise)
    return shifted(model, np.quantile(score(model, real), REAL_CALLED_NOISE))


def _fit_detector(table: pd.DataFrame, without: Collection[str]) -> Model:
    """Empty where the data are too few to have both faulty and sound suspects."""
    kept = table[~table.study.isin(without)]
    if kept.fault.nunique() < 2:
        return {}
    positive, negative = (
        {
            name: column.to_numpy()
            for name, column in rows.drop(columns=["study", "fault", "clusters"]).items()
        }
        for rows in (kept[kept.fault], kept[~kept.fault])
    )
    model = separate(positive, negative)
    allowed = FALSE_ALARMS * table.clusters.iloc[0] * len(kept) / len(table)
    return shifted(
        model, np.sort(score(model, negative))[-min(1 + int(allowed), (~kept.fault).sum())] + MARGIN
    )
