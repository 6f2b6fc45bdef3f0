"""Labelled marker lists, and the altered copies of them that the weights must also suit."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from schilda.annotation.cells.states import SIGNS
from schilda.annotation.markers import Markers
from schilda.graph.knowledge import Graph


@dataclass(frozen=True)
class Dataset:
    """
    truths: each list's true terms; for a mixture, one for each part; empty where none is known.
    weight: how much each list counts in a fit.
    """

    study: str
    species: str
    tissue: str | None
    genes: list[list[str]]
    truths: list[list[int]]
    rows: list[int]
    weight: float = 1.0
    published: bool = False

    @property
    def markers(self) -> Markers:
        return Markers({str(number): genes for number, genes in enumerate(self.genes)}, "labelled lists")

    def take(self, numbers: list[int] | np.ndarray, share: float) -> "Dataset":
        return replace(
            self,
            genes=[self.genes[number] for number in numbers],
            truths=[self.truths[number] for number in numbers],
            rows=[self.rows[number] for number in numbers],
            weight=self.weight * share,
        )


def read_cases(path: Path, graph: Graph, *, long: bool = False) -> list[Dataset]:
    """One data set per study, species and tissue. Studies named A_x and A_y are parts of study A.

    The file has the columns study, species, tissue, markers (joined by commas), cl_ids (joined by
    semicolons) and, optionally, markers_50: a longer list, which `long` prefers.
    """
    cases = pd.read_csv(path, dtype=str, keep_default_na=False)
    if long and "markers_50" in cases:
        cases["markers"] = cases.markers_50.where(cases.markers_50 != "", cases.markers)
    cases["family"] = cases.study.str.split("_").str[0]
    # Large studies count for more, but not in proportion: each has naming habits of its own.
    cases["weight"] = cases.groupby("family").family.transform("size") ** -0.5
    index = graph.cell_types.index
    return [
        Dataset(
            study=group.family.iloc[0],
            species=species,
            tissue=tissue or None,
            genes=[genes.split(",") for genes in group.markers],
            truths=[[index[term] for term in ids.split(";") if term in index] for ids in group.cl_ids],
            rows=group.index.tolist(),
            weight=group.weight.iloc[0] / cases.weight.mean(),
        )
        for (_, species, tissue), group in cases.groupby(["study", "species", "tissue"])
    ]


def variants(short: Dataset, long: Dataset, graph: Graph, rng: np.random.Generator) -> Iterator[Dataset]:
    """The data set as published, and as users also bring theirs."""
    count = len(short.genes)
    yield replace(short, published=True)
    if long.genes != short.genes:
        yield replace(long, published=True)
    yield replace(long, tissue=None, weight=short.weight / 4)
    yield replace(
        short, genes=[genes[: rng.integers(3, 7)] for genes in short.genes], weight=short.weight / 8
    )
    # A published list has one row per type, whereas clustering splits some types several times.
    split = long.take(rng.integers(count, size=count + count // 2), 1 / 6)
    yield replace(
        split, genes=[[gene for gene in genes if rng.random() < 0.8] or genes for genes in split.genes]
    )
    for number in rng.choice(count, min(count, 2), replace=False):
        yield long.take([number], 1 / 2)
    yield from _in_states(short, graph, rng)


def _in_states(dataset: Dataset, graph: Graph, rng: np.random.Generator) -> Iterator[Dataset]:
    """With a cluster that is led by a state's genes: among all types, and among its own lineage's subclusters."""
    lineages = np.array([graph.lineage[truth[0]] if truth else -1 for truth in dataset.truths])
    if not len(known := np.flatnonzero(lineages >= 0)):
        return
    for signs in (signs for signs in SIGNS if signs.state in ("cycling", "interferon response")):
        human = graph.genes.resolve(signs.genes.split(), "human")
        genes = graph.genes.in_species(human, dataset.species)
        state, number = graph.genes.symbols(rng.permutation(genes[genes >= 0])), rng.choice(known)
        siblings = np.flatnonzero(lineages == lineages[number])
        for others, own in ((np.arange(len(lineages)), 3), (siblings, 0))[: 1 + (len(siblings) > 2)]:
            joined = dataset.take([*others, number], 1 / 12)
            joined.genes[-1] = [*state[: 10 - own], *dataset.genes[number][:own]]
            joined.truths[-1] = [int(lineages[number])]
            yield joined


def mixtures(dataset: Dataset, graph: Graph, rng: np.random.Generator, share: float | None = None) -> Dataset:
    """Lists that draw on two clusters of unrelated types, the second giving `share` of the genes."""
    known = [number for number, truth in enumerate(dataset.truths) if truth]
    pairs = [
        (a, b)
        for a, b in rng.choice(known, (4 * len(known), 2)).tolist()
        if unrelated(dataset.truths[a][0], dataset.truths[b][0], graph)
    ][: len(known)]
    genes = []
    for a, b in pairs:
        length = min(len(dataset.genes[a]), len(dataset.genes[b]))
        second = max(round(length * (share or rng.choice([0.5, 0.5, 0.4, 0.3]))), 1)
        genes.append(
            rng.permutation(dataset.genes[a][: length - second] + dataset.genes[b][:second]).tolist()
        )
    truths = [[dataset.truths[a][0], dataset.truths[b][0]] for a, b in pairs]
    return replace(dataset, genes=genes, truths=truths, rows=[a for a, _ in pairs])


def noise(graph: Graph, rng: np.random.Generator, species: str, length: int, count: int) -> Dataset:
    """Random protein-coding genes, drawn from those that some source lists: the harder case."""
    listed = sum(np.diff(profiles.weights.indptr) for profiles in graph.markers.values()) > 0
    coding = graph.table("genes", ["biotype"])["biotype"].to_numpy() == "protein_coding"
    pool = graph.genes.in_species(np.flatnonzero(listed & coding & ~graph.genes.is_mouse), species)
    genes = [graph.genes.symbols(rng.choice(pool[pool >= 0], length, replace=False)) for _ in range(count)]
    return Dataset("", species, None, genes, [[]] * count, [-1] * count)


def unrelated(a: int, b: int, graph: Graph, similarity: float = 0.65) -> bool:
    ontology = graph.cell_types
    return (
        not ontology.compatible(graph.lineage[a], graph.lineage[b]) and ontology.similarity(a, b) < similarity
    )
