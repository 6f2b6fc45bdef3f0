"""The paper's experiments, for the graph or a model: relations removed, markers, candidates and mixtures.

They use the shipped weights, so cases that those were fitted on show differences fairly and levels too well.
"""

import argparse
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import permutations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import schilda
from benchmarks.accuracy import figures, predict, show, true_labels
from knowledge.fit import cases
from schilda.cli.model_options import named_models
from schilda.cli.options import given, typed_pairs
from schilda.evaluation.labels import match_labels
from schilda.evaluation.scores import agreement
from schilda.io.cells.anndata_matrices import read_cells

Rows = Iterator[dict[str, Any]]
MINOR_SHARES = {"5:5": 0.5, "7:3": 0.3, "8:2": 0.2, "9:1": 0.1}
LENGTHS = (3, 5, 7, 10, 20, 30, 50)
# A pooled cluster has at most this many cells, and is made of types that have at least a fifth as many.
POOLED = 200


@dataclass(frozen=True)
class Bench:
    graph: schilda.Graph
    llm: schilda.LLM | None
    short: list[cases.Dataset]
    long: list[cases.Dataset]

    def predict(self, datasets: list[cases.Dataset], **options: Any) -> pd.DataFrame:
        return predict(datasets, self.graph, llm=self.llm, **options)

    def compare(self, runs: dict[Any, pd.DataFrame], usual: Any, title: str) -> Rows:
        truth = true_labels(self.short, self.graph)
        return ({title: name} | figures(table, truth, runs[usual]) for name, table in runs.items())

    def relations(self) -> Rows:
        removed = [(), ("pathways",), ("coexpression",), ("pathways", "coexpression")]
        # The graph decides by markers; only a model can do without them.
        removed += [("markers",)] * (self.llm is not None)
        runs = {" and ".join(names) or "none": self.predict(self.short, without=names) for names in removed}
        return self.compare(runs, "none", "removed")

    def markers(self) -> Rows:
        """On the data sets that have long lists, so that every row is of the same clusters."""
        deep = [each for each in self.long if np.median(list(map(len, each.genes))) > LENGTHS[-2]]
        if not deep:
            return iter([{"markers": "not run: no data set has long lists in a markers_50 column"}])
        cut = {
            n: [replace(each, genes=[genes[:n] for genes in each.genes]) for each in deep] for n in LENGTHS
        }
        return self.compare({n: self.predict(datasets) for n, datasets in cut.items()}, 10, "markers")

    def candidates(self) -> Rows:
        return self.compare(
            {n: self.predict(self.short, n_candidates=n) for n in range(1, 6)}, 3, "candidates"
        )

    def mixtures(self) -> Rows:
        pure = self.predict(self.short)
        yield {"lists": "pure", "clusters": len(pure), "called mixed": (pure.status == "mixed").mean()}
        for ratio, share in MINOR_SHARES.items():
            rng = np.random.default_rng(0)
            mixed = [cases.mixtures(dataset, self.graph, rng, share) for dataset in self.short]
            mixed = [dataset for dataset in mixed if dataset.genes]
            truths = [pair for dataset in mixed for pair in dataset.truths]
            yield {"lists": ratio} | self.resolved(self.predict(mixed), truths)

    def cells(self, path: Path, label: str, tissue: str | None, most: int) -> Rows:
        """Two types pooled as one cluster, among the other types' clusters."""
        adata = read_cells(path)
        labels = adata.obs[label].astype(str).to_numpy()
        names, sizes = np.unique(labels, return_counts=True)
        matches = match_labels(names.tolist(), self.graph, {})
        terms = {name: matches[name].terms[0] for name in names[sizes >= POOLED / 5] if matches[name].terms}
        pairs = [(a, b) for a, b in permutations(terms, 2) if cases.unrelated(terms[a], terms[b], self.graph)]
        if not pairs:
            sys.exit(f"The column {label!r} has no two unrelated cell types with enough cells.")
        pairs = np.random.default_rng(0).permutation(pairs)[:most].tolist()
        pure = schilda.annotate(adata, groupby=label, tissue=tissue, llm=self.llm).table
        yield {"cells": "pure", "clusters": len(pure), "called mixed": (pure.status == "mixed").mean()}
        for ratio, share in MINOR_SHARES.items():
            rng, tables = np.random.default_rng(0), []
            for major, minor in pairs:
                groups = pooled(labels, major, minor, share, rng)
                kept = adata[pd.notna(groups)].copy()
                kept.obs["pooled"] = groups[pd.notna(groups)]
                table = schilda.annotate(kept, groupby="pooled", tissue=tissue, llm=self.llm).table
                tables.append(table[table.cluster == "pool"])
            yield {"cells": ratio} | self.resolved(
                pd.concat(tables), [[terms[a], terms[b]] for a, b in pairs]
            )

    def resolved(self, table: pd.DataFrame, truths: list[list[int]]) -> dict[str, float]:
        """A type is found by a label that scores above 0, or lies above or below it."""
        ontology = self.graph.cell_types

        def finds(label: str | None, truth: int) -> bool:
            term = ontology.index.get(label)
            return term is not None and (
                agreement(term, truth, ontology) > 0 or ontology.compatible(term, truth)
            )

        rows = list(zip(table.cl_id, table.second_cl_id, truths, strict=True))
        both = [(finds(x, a) and finds(y, b)) or (finds(y, a) and finds(x, b)) for x, y, (a, b) in rows]
        return {
            "clusters": len(table),
            "called mixed": (table.status == "mixed").mean(),
            "both found": np.mean(both),
            "larger found": np.mean([finds(x, a) or finds(y, a) for x, y, (a, _) in rows]),
            "failed": (table.status == "failed").mean(),
        }


def pooled(labels: np.ndarray, major: str, minor: str, share: float, rng: np.random.Generator) -> np.ndarray:
    """Each cell's cluster. The two types' other cells get none, or they would hide the pool's markers."""
    parts = [(np.flatnonzero(labels == major), 1 - share), (np.flatnonzero(labels == minor), share)]
    size = min(POOLED, *(len(cells) / part for cells, part in parts))
    groups = np.where(np.isin(labels, [major, minor]), None, labels)
    for cells, part in parts:
        groups[rng.choice(cells, round(size * part), replace=False)] = "pool"
    return groups


def main() -> None:
    names = ["relations", "markers", "candidates", "mixtures"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path, help="a CSV with study, species, tissue, markers and cl_ids")
    parser.add_argument("--only", nargs="*", choices=names, default=names, help="these experiments on lists")
    parser.add_argument("--studies", nargs="+", help="only these studies")
    parser.add_argument("--model", help="a language model to decide, instead of the graph")
    parser.add_argument("--base-url")
    parser.add_argument("--method", choices=["default", "paper"])
    parser.add_argument("--model-option", action="append", metavar="NAME=VALUE", help="of schilda.LLM")
    parser.add_argument("--cells", type=Path, help="an .h5ad file, to pool its cells as well")
    parser.add_argument("--label", help="the column of those cells' types")
    parser.add_argument("--tissue", help="those cells' tissue")
    parser.add_argument("--pairs", type=int, default=20, help="how many pairs of types to pool")
    options = parser.parse_args()
    if bool(options.cells) != bool(options.label):
        parser.error("--cells and --label go together")
    graph = schilda.load_graph()
    settings = typed_pairs(options.model_option, "--model-option")
    models = named_models(
        options.model and [options.model], settings | given(base_url=options.base_url, method=options.method)
    )
    short, long = (cases.read_cases(options.cases, graph, long=long) for long in (False, True))
    known = {dataset.study for dataset in short}
    if strangers := (studies := set(options.studies or known)) - known:
        parser.error(f"no study {sorted(strangers)}; the studies are {sorted(known)}")
    short, long = ([each for each in datasets if each.study in studies] for datasets in (short, long))
    bench = Bench(graph, models and schilda.LLM.of(models[0]), short, long)
    for name in options.only:
        show(list(getattr(bench, name)()))
    if options.cells:
        show(list(bench.cells(options.cells, options.label, options.tissue, options.pairs)))


if __name__ == "__main__":
    main()
