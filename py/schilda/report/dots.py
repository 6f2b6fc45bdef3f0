"""Which genes a dot plot shows, and each dot's values. The page, matplotlib and ggplot2 all draw these."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from schilda.report.labels import Row
from schilda.result.dots import choose_genes, gene_names, plotted_genes_of, read_levels
from schilda.result.result import Result

# Clusters by genes, under "detected" and "mean". Empty where no expression was read.
Levels = Mapping[str, pd.DataFrame]
MOST_COLUMNS = 120
# With up to so many clusters, a page's width holds more genes of each.
FEW_CLUSTERS, GENES_OF_FEW, GENES_OF_MANY = 12, 5, 4
# Below this mean, a gene is too faint for its highest cluster to be drawn in full colour.
FAINTEST_MEAN = 0.01


@dataclass(frozen=True, eq=False)
class Dots:
    """values: arrays of rows by genes, under `detected`, `mean` and `scaled`; or `rank`, with NaN for none."""

    rows: list[Row]
    genes: list[str]
    values: dict[str, np.ndarray]

    @classmethod
    def of(cls, rows: list[Row], levels: Levels, genes: Sequence[str]) -> "Dots":
        if levels["detected"].empty:
            ranks = [{gene: rank for rank, gene in enumerate(row["facts"]["markers"], 1)} for row in rows]
            table = [[each.get(gene, np.nan) for gene in genes] for each in ranks]
            return cls(rows, list(genes), {"rank": np.array(table, float)})
        places = levels["mean"].index.get_indexer([row["cluster"] for row in rows])
        detected, mean = (levels[measure][list(genes)].to_numpy() for measure in ("detected", "mean"))
        scaled = mean / np.maximum(mean.max(axis=0), FAINTEST_MEAN)
        return cls(
            rows, list(genes), {"detected": detected[places], "mean": mean[places], "scaled": scaled[places]}
        )

    @property
    def is_canonical(self) -> list[bool]:
        canonical = {gene for row in self.rows for gene in gene_names(row["facts"], "canonical")}
        return [gene in canonical for gene in self.genes]

    @property
    def note(self) -> str:
        kinds = " Bold genes are canonical markers of the labels." * any(self.is_canonical)
        if "rank" in self.values:
            return "No expression was read, so a dot shows a gene's rank among the cluster's markers." + kinds
        return "Colour is relative to the cluster that expresses the gene most." + kinds


def stored(result: Result) -> Levels:
    return {measure: read_levels(result, measure) for measure in ("detected", "mean")}


def drawable_genes(rows: list[Row], levels: Levels) -> set[str]:
    if levels["detected"].empty:
        return {gene for row in rows for gene in row["facts"]["markers"]}
    return set(levels["detected"].columns)


def default_genes(rows: list[Row], among: Container[str] | None) -> list[str]:
    """For each row in turn, its type's canonical markers and then its deciding genes."""
    each = GENES_OF_FEW if len(rows) <= FEW_CLUSTERS else GENES_OF_MANY
    offered = [[gene for gene in _offered(row) if among is None or gene in among][:each] for row in rows]
    chosen = set(choose_genes(offered, each, MOST_COLUMNS))
    ordered = (
        gene
        for row, genes in zip(rows, offered, strict=True)
        for gene in sorted(genes, key=lambda gene: gene not in gene_names(row["facts"], "canonical"))
    )
    return [gene for gene in dict.fromkeys(ordered) if gene in chosen]


def _offered(row: Row) -> list[str]:
    """The gene in a label's brackets is the one that a reader looks for first."""
    return list(dict.fromkeys(filter(None, [row["label_gene"], *plotted_genes_of(row["facts"])])))
