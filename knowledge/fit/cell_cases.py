"""Labelled cells, and the altered copies of them that the weights must also suit."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA

from knowledge.fit.cases import unrelated
from schilda.annotation.candidates.usual_markers import usual_markers
from schilda.annotation.markers import Markers
from schilda.annotation.ranking import markers_from_comparison
from schilda.graph.knowledge import Graph
from schilda.stats.expression import SCALE_FACTOR, as_expression
from schilda.stats.markers import compare_groups

# Columns of obs: the Cell Ontology id, under either name, and any clusterings.
TRUTHS, CLUSTERINGS = ("cl_id", "common_cl_id"), ("coarse", "fine", "seurat_clusters")
# Altered copies are made of at most so many cells, with at most this median depth.
MOST_CELLS, MOST_DEPTH = 800, 20_000
WHOLE_TRANSCRIPTOME = 5000
# Types are of one lineage from this similarity on.
RELATED = 0.45
# Alterations whose clusters, or whose last cluster, are no cell type.
NOISE, DOUBLETS, EMPTY = "shuffled genes", "doublets", "empty droplets"


@dataclass(frozen=True, eq=False)
class CellCase:
    """
    truths: each cell's position in the ontology, or -1.
    alteration: what was done to the published data, or "".
    weight: how much the case counts in a fit, all its clusters together.
    """

    name: str
    study: str
    species: str
    tissue: str | None
    values: sparse.csr_array
    genes: np.ndarray
    truths: np.ndarray
    groups: np.ndarray
    alteration: str = ""
    weight: float = 1.0

    @cached_property
    def codes(self) -> np.ndarray:
        return np.unique(self.groups, return_inverse=True)[1]

    def markers(self) -> Markers:
        expression = as_expression(self.values, self.genes.tolist(), "X")
        names = np.unique(self.groups).astype(str).tolist()
        return markers_from_comparison(compare_groups(expression, self.codes, names, sample=True), "cells")

    def shares(self) -> pd.DataFrame:
        """Clusters by true terms: the number of cells."""
        return pd.crosstab(self.codes, self.truths).drop(columns=-1, errors="ignore")

    def cells(self, chosen: np.ndarray) -> "CellCase":
        return replace(
            self, values=self.values[chosen], truths=self.truths[chosen], groups=self.groups[chosen]
        )

    def panel(self, chosen: np.ndarray) -> "CellCase":
        return replace(self, values=self.values[:, chosen], genes=self.genes[chosen])


def read_cells(path: Path, graph: Graph) -> list[CellCase]:
    """One case for each clustering. Files whose names start with the same word are one study.

    `uns` has the species and the tissue.
    """
    data = anndata.read_h5ad(path)
    ids = data.obs[next(name for name in TRUTHS if name in data.obs)]
    truths = np.array([graph.cell_types.index.get(term, -1) for term in ids])
    values, about = sparse.csr_array(data.X, dtype=np.float32), data.uns
    study, genes = path.stem.split("_")[0], data.var_names.to_numpy(object)
    case = CellCase(path.stem, study, about["species"], about["tissue"], values, genes, truths, truths)
    groupings = [data.obs[name].to_numpy(str) for name in CLUSTERINGS if name in data.obs]
    return [replace(case, groups=groups) for groups in groupings or [cluster(case, len(set(truths)) + 2)]]


def as_counts(case: CellCase, rng: np.random.Generator) -> CellCase:
    """Some of the cells. Normalised values are sampled into counts."""
    case = case.cells(np.sort(rng.permutation(len(case.truths))[:MOST_CELLS]))
    expression, values = as_expression(case.values, case.genes.tolist(), "X"), case.values.copy()
    if not expression.counts:
        values.data = np.expm1(values.data * np.log(expression.log_base))
    if (values.data % 1).any() or np.median(values.sum(axis=1)) > MOST_DEPTH:
        detected = np.diff(values.indptr)
        scale = np.minimum(3 * detected, MOST_DEPTH) / np.maximum(values.sum(axis=1), 1)
        values.data = rng.poisson(values.data * np.repeat(scale, detected)).astype(np.float32)
        values.eliminate_zeros()
    return replace(case, values=values)


def alterations(case: CellCase, graph: Graph, rng: np.random.Generator) -> Iterator[CellCase]:
    """The counts as users also bring theirs."""
    for name, share, each in _altered(case, graph, rng):
        if len(set(each.groups)) > 1:
            yield replace(each, alteration=name, weight=case.weight * share)


def _altered(case: CellCase, graph: Graph, rng: np.random.Generator) -> Iterator[tuple[str, float, CellCase]]:
    types, sizes = np.unique(case.truths[case.truths >= 0], return_counts=True)
    common, pool = types[sizes >= 15], case.values.sum(axis=0)
    by_type = replace(case, groups=case.truths)
    yield "by type", 1, by_type
    yield "no tissue", 0.5, replace(by_type, tissue=None)
    yield "over-clustered", 0.5, replace(case, groups=cluster(case, min(len(case.truths) // 12, 30)))
    yield "some types", 0.3, by_type.cells(np.isin(case.truths, rng.permutation(common)[:3]))
    depth = np.median(case.values.sum(axis=1))
    yield "thinned", 0.4, thinned(by_type, min(rng.uniform(150, 600) / depth, 0.3), rng)
    yield "ambient", 0.4, with_ambient(by_type, pool, rng.uniform(0.05, 0.3, len(case.truths)), rng)
    for number, term in enumerate(rng.permutation(common)[:2]):
        kin = [other for other in types if graph.cell_types.similarity(term, other) > RELATED]
        alone = case.cells(np.isin(case.truths, kin))
        groups = cluster(alone, max(min(len(alone.truths) // 12, 5), 2))
        yield "one lineage", 0.15, replace(alone, groups=groups, tissue=None if number else case.tissue)
        alone = case.cells(case.truths == term)
        alone = replace(alone, groups=np.arange(len(alone.truths)) % 3)
        shares = rng.uniform(0.05, 0.25) * (alone.groups == 0)
        yield "one type in ambient", 0.15, with_ambient(alone, pool, shares, rng)
    yield NOISE, 0.1, replace(by_type, genes=rng.permutation(case.genes))
    yield from _with_faults(by_type, common, graph, rng)
    if len(case.genes) < WHOLE_TRANSCRIPTOME:
        yield "smoothed", 0.2, smoothed(case)
        return
    variable = _by_variability(case)
    yield "expressed genes", 0.4, case.panel(np.flatnonzero(pool > 3))
    yield "variable genes", 0.4, by_type.panel(variable[: rng.integers(500, 2500)])
    yield (
        "random genes",
        0.3,
        by_type.panel(rng.permutation(np.flatnonzero(pool > 3))[: rng.integers(500, 2000)]),
    )
    # A real panel has markers of the types that are there, and of some that are not.
    known = np.isin(
        graph.genes.resolve(case.genes.tolist(), case.species), _leading_markers(graph, case.species)
    )
    size = rng.integers(30, 300)
    here = rng.permutation([gene for gene in variable[:1000] if known[gene]])[:size]
    panel = by_type.panel(np.union1d(here, rng.permutation(np.flatnonzero(known))[: size // 2]))
    yield (
        "panel",
        0.4,
        with_ambient(panel, panel.values.sum(axis=0), rng.uniform(0, 0.3, len(case.truths)), rng),
    )


def _with_faults(
    case: CellCase, common: np.ndarray, graph: Graph, rng: np.random.Generator
) -> Iterator[tuple[str, float, CellCase]]:
    """`case` is grouped by type."""

    def with_cluster(own: CellCase, values: sparse.csr_array) -> CellCase:
        unknown, last = np.full(values.shape[0], -1), np.full(values.shape[0], own.groups.max() + 1)
        joined = sparse.vstack([own.values, values], format="csr")
        return replace(own, values=joined, truths=np.r_[own.truths, unknown], groups=np.r_[own.groups, last])

    pairs = [(a, b) for a in common for b in common if unrelated(a, b, graph, 0.8)]
    for at in rng.permutation(len(pairs))[:3]:
        size = rng.integers(15, 60)
        a, b = (case.values[rng.choice(np.flatnonzero(case.truths == term), size)] for term in pairs[at])
        yield (
            DOUBLETS,
            0,
            with_cluster(case, a + b),
        )
    depth = min(rng.uniform(100, 600), np.median(case.values.sum(axis=1)) * rng.uniform(0.05, 0.25))
    yield (
        EMPTY,
        0,
        with_cluster(case, drawn(rng.poisson(depth, rng.integers(30, 200)), case.values.sum(axis=0), rng)),
    )


def _leading_markers(graph: Graph, species: str) -> np.ndarray:
    return np.flatnonzero(usual_markers(species, graph).typical.max(axis=1).toarray().ravel() > 0.7)


def drawn(depths: np.ndarray, profile: np.ndarray, rng: np.random.Generator) -> sparse.csr_array:
    """Cells of these depths, drawn from one profile."""
    cells = np.repeat(np.arange(len(depths)), depths.astype(int))
    genes = rng.choice(len(profile), len(cells), p=profile.astype(float) / profile.sum(dtype=float))
    return sparse.csr_array((np.ones(len(cells), np.float32), (cells, genes)), (len(depths), len(profile)))


def with_ambient(case: CellCase, pool: np.ndarray, shares: np.ndarray, rng: np.random.Generator) -> CellCase:
    return replace(case, values=case.values + drawn(shares * case.values.sum(axis=1), pool, rng))


def thinned(case: CellCase, share: float, rng: np.random.Generator) -> CellCase:
    values = case.values.copy()
    values.data = rng.binomial(values.data.astype(int), share).astype(np.float32)
    values.eliminate_zeros()
    return replace(case, values=values)


def smoothed(case: CellCase) -> CellCase:
    """Log values that are drawn towards their cluster's mean and the overall one, so that no zero is left."""
    logs = _logs(case).toarray()
    means = pd.DataFrame(logs).groupby(case.codes).transform("mean").to_numpy()
    values = 0.3 * logs + 0.6 * means + 0.1 * logs.mean(axis=0) + 0.01
    return replace(case, values=sparse.csr_array(values, dtype=np.float32))


def cluster(case: CellCase, count: int) -> np.ndarray:
    logs = _logs(case)[:, _by_variability(case)[:1000]].toarray()
    components = PCA(min(15, *logs.shape), random_state=0).fit_transform(logs)
    return KMeans(count, n_init=1, random_state=0).fit_predict(components)


def _logs(case: CellCase) -> sparse.csr_array:
    scale = SCALE_FACTOR / np.maximum(case.values.sum(axis=1), 1)
    return sparse.csr_array(case.values.multiply(scale[:, None])).log1p()


def _by_variability(case: CellCase) -> np.ndarray:
    """The genes, most variable first, by their variance beside that of genes with a like mean."""
    logs = _logs(case)
    mean = logs.mean(axis=0)
    variance = pd.Series(logs.multiply(logs).mean(axis=0) - mean**2)
    usual = variance.groupby(pd.Series(mean).rank() * 20 // (len(mean) + 1)).transform("median")
    return np.argsort(-(variance - usual).to_numpy(), kind="stable")
