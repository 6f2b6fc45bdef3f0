"""How many labels stay the very same term when human marker lists are written in another mammal's genes."""

import argparse
import logging
import sys
import tomllib
from collections.abc import Callable
from pathlib import Path

import pandas as pd

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import schilda
from knowledge.fit.cases import Dataset, read_cases
from knowledge.recipe import KNOWLEDGE
from knowledge.recipe.carriers import Carriers
from knowledge.recipe.orthologs import reported_pairs

MAMMALS = ("macaque", "pig", "dog", "cow", "rat")


def labels(datasets: list[Dataset], species: str, respell: Callable[[str], str | None]) -> pd.Series:
    """A gene with no ortholog is dropped."""
    found = []
    for dataset in datasets:
        lists = {str(n): list(filter(None, map(respell, genes))) for n, genes in enumerate(dataset.genes)}
        found += schilda.annotate(lists, species=species, tissue=dataset.tissue).table.cell_type.tolist()
    return pd.Series(found)


def orthologs(carriers: Carriers, species: str, graph: schilda.Graph) -> dict[str, dict[int, str]]:
    """By kind of name, each human gene's best supported ortholog."""
    pairs = reported_pairs(carriers, species).dropna(subset="human_symbol")
    pairs = pairs.sort_values("support_n", ascending=False, kind="stable")
    pairs = pairs.set_axis(graph.genes.resolve(pairs["human_symbol"].tolist(), "human"))
    pairs = pairs[(pairs.index >= 0) & ~pairs.index.duplicated()]
    names = {"symbols": pairs["symbol"].fillna(pairs["ensembl"]), "Ensembl ids": pairs["ensembl"]}
    return {kind: column.dropna().to_dict() for kind, column in names.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path, help="a CSV with study, species, tissue, markers and cl_ids")
    parser.add_argument("--long", action="store_true", help="use markers_50 where there is one")
    options, graph = parser.parse_args(), schilda.load_graph()
    logging.getLogger("schilda").setLevel(logging.ERROR)
    recipe = tomllib.loads((KNOWLEDGE / "sources.toml").read_text(encoding="utf-8"))
    carriers = Carriers(recipe["carriers"], KNOWLEDGE.parent / ".cache" / "sources")
    datasets = [
        each for each in read_cases(options.cases, graph, long=options.long) if each.species == "human"
    ]
    names = sorted({gene for dataset in datasets for genes in dataset.genes for gene in genes})
    positions = dict(zip(names, graph.genes.resolve(names, "human").tolist(), strict=True))
    human, kept = labels(datasets, "human", str), {}
    for species in MAMMALS:
        for kind, by_gene in orthologs(carriers, species, graph).items():
            respelt = {name: by_gene.get(position) for name, position in positions.items()}
            kept[kind, species] = (labels(datasets, species, respelt.get) == human).mean()
    print(f"{len(human)} clusters", pd.Series(kept).unstack(sort=False).round(3), sep="\n")


if __name__ == "__main__":
    main()
