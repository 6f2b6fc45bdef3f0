"""How well the graph of each atlas alone labels the other data sets' published clusters.

    python benchmarks/build_graph.py A.h5ad B.h5ad ... --label common_cl_id

The label is a Cell Ontology id. Terms match if they are the same, or one is above the other.
"""

import argparse
from pathlib import Path

import anndata
import pandas as pd

import schilda

LEAST_CELLS = 10


def transfer(graph: schilda.Graph, known: set[str], query: anndata.AnnData, label: str) -> pd.DataFrame:
    table = schilda.annotate(query.copy(), groupby=label, graph=graph).table
    table = table[table.n_cells >= LEAST_CELLS]
    ontology, named = graph.cell_types, table.status != "unknown"

    def match(truth: str, term: str) -> bool:
        return term in ontology.index and ontology.compatible(ontology.index[truth], ontology.index[term])

    right = table.cluster.combine(table.cl_id, match).astype(bool)
    return table[["cluster", "cell_type"]].assign(
        **{
            "in the atlas": table.cluster.map(lambda truth: any(match(truth, term) for term in known)),
            "clusters": 1,
            "right": right,
            "unknown": ~named,
            "confident and wrong": (table.status == "confident") & ~right,
            "confidence where named": table.confidence.where(named),
        }
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cells", type=Path, nargs="+")
    parser.add_argument("--label", default="common_cl_id")
    options, rows = parser.parse_args(), []
    sets = [anndata.read_h5ad(path) for path in options.cells]
    for atlas in sets:
        graph = schilda.build_graph(atlas, label=options.label)
        known = set(graph.labels.query("status == 'built'").cl_id)
        rows += [transfer(graph, known, query, options.label) for query in sets if query is not atlas]
    clusters = pd.concat(rows)
    print(clusters.loc[clusters["confident and wrong"], ["cluster", "cell_type", "in the atlas"]])
    table = clusters.groupby("in the atlas")
    means = table["confidence where named"].mean().round(2)
    print(table.sum(numeric_only=True).assign(**{means.name: means}).to_string())


if __name__ == "__main__":
    main()
