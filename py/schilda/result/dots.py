"""Canonical and deciding genes' levels in every cluster, kept in the evidence so that a plot needs no cells."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, zip_longest
from typing import Any

import numpy as np
import pandas as pd

from schilda.graph.knowledge import load_graph
from schilda.result.history import corrections_in
from schilda.result.result import Result

GENES_PER_CLUSTER = 7
CANONICAL_PER_CLUSTER = 3
# With a fixed number of genes, a result grows in step with its clusters, not with their square.
MOST_GENES = 240


def deciding_genes(supporting: Sequence[str], second: Sequence[str], markers: Sequence[str]) -> list[str]:
    """The genes behind a label, best first, a mixture's two types taking turns; then the other markers."""
    turns = chain.from_iterable(zip_longest(supporting, second))
    return list(dict.fromkeys(filter(None, chain(turns, markers))))


def plotted_genes(canonical: Sequence[str], deciding: Sequence[str]) -> list[str]:
    """The two kinds taking turns, so that a plot with little room still shows both."""
    return deciding_genes(canonical, [gene for gene in deciding if gene not in canonical], ())


def plotted_genes_of(facts: Mapping[str, Any]) -> list[str]:
    """`plotted_genes`, from a cluster's evidence."""
    canonical, first, second = (
        gene_names(facts, kind) for kind in ("canonical", "supporting", "second_supporting")
    )
    return plotted_genes(canonical, deciding_genes(first, second, facts["markers"]))


def gene_names(facts: Mapping[str, Any], kind: str) -> list[str]:
    """Results of early releases have no canonical markers."""
    return [each["gene"] for each in facts.get(kind) or ()]


def columns_by_symbol(measured: Sequence[str], species: str) -> dict[str, str]:
    """A matrix's gene names under themselves and their symbols, since results show symbols in place of ids."""
    genes = load_graph().genes
    found = genes.resolve(measured, species)
    columns = dict(zip(genes.symbols(found[found >= 0]), np.array(measured, object)[found >= 0], strict=True))
    return columns | {gene: gene for gene in measured}


def choose_genes(deciding: Iterable[Sequence[str]], each: int, most: int) -> list[str]:
    """Every cluster's best gene, then its next, while there is room. They come in the clusters' order."""
    leading = [genes[:each] for genes in deciding]
    by_rank = dict.fromkeys(filter(None, chain.from_iterable(zip_longest(*leading))))
    chosen = set(list(by_rank)[:most])
    return [gene for gene in dict.fromkeys(chain.from_iterable(leading)) if gene in chosen]


def stored_levels(
    deciding: Mapping[str, list[str]], columns: Mapping[str, str], detection: pd.DataFrame, mean: pd.DataFrame
) -> dict[str, list[dict[str, str]]]:
    """Each gene under the first cluster that it decides. `columns` gives its name in the two tables."""
    places = pd.Series(np.arange(detection.shape[1]), detection.columns)
    waiting = set(choose_genes(deciding.values(), GENES_PER_CLUSTER, MOST_GENES))
    shares, levels = detection.to_numpy(), mean.to_numpy()
    rows = detection.index.get_indexer(list(deciding))
    stored: dict[str, list[dict[str, str]]] = {cluster: [] for cluster in deciding}
    for row, (cluster, genes) in zip(rows, deciding.items(), strict=True):
        for gene in filter(waiting.__contains__, genes[:GENES_PER_CLUSTER]):
            waiting.remove(gene)
            namesakes = np.atleast_1d(places[columns[gene]])
            column = namesakes[shares[row, namesakes].argmax()]
            detected, level = _hundredths(shares[rows, column]), _hundredths(levels[rows, column])
            stored[cluster].append({"gene": gene, "detected": detected, "mean": level})
    return stored


def read_levels(result: Result, measure: str) -> pd.DataFrame:
    """Clusters by genes, of "detected" or "mean". A result from a marker table has no genes here."""
    # A corrected cluster's old genes still have their levels.
    replaced = (entry["evidence"] for entry in corrections_in(result.provenance))
    stored = chain.from_iterable(facts.get("dots") or () for facts in (*result.evidence.values(), *replaced))
    columns = {each["gene"]: np.array(each[measure].split(), int) / 100 for each in stored}
    return pd.DataFrame(columns, list(result.evidence))


def _hundredths(values: np.ndarray) -> str:
    """As one text, since R would hold each number of a list as an object of its own."""
    return " ".join(map(str, np.rint(values * 100).astype(int).tolist()))
