"""Each feature through the Python door."""

import os
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

import schilda
from benchmarks.speed.worker import URL, Work, output, read_cells

BUNDLED = Path(schilda.__file__).parent / "data" / "graph"


def marker_table() -> Work:
    return lambda: schilda.annotate("markers.csv").table


start_up = marker_table


def annotate_cells(**options: Any) -> Work:
    adata = read_cells()
    return lambda: schilda.annotate(adata, **{"groupby": "cluster", **options}).table


annotate_beside_markers = annotate_cells
annotate_tumour = partial(annotate_cells, tissue="tumour")
annotate_samples = partial(annotate_cells, sample="sample")
annotate_each_cell = partial(annotate_cells, groupby=None, per_cell=True)


def expression_regulators() -> Work:
    adata = read_cells()
    return lambda: schilda.regulators(adata, evidence="expression", groupby="cluster")


def find_markers() -> Work:
    adata = read_cells()
    return lambda: schilda.find_markers(adata, groupby="cluster")


def aucell() -> Work:
    adata = read_cells()
    return lambda: schilda.aucell(adata, "sets.gmt")


def report() -> Work:
    adata = read_cells()
    return lambda: schilda.write_report(adata, output("report.html"))


def evaluate() -> Work:
    return lambda: str(schilda.evaluate("predicted.csv", "truth.csv"))


def build_graph() -> Work:
    adata = read_cells()
    return lambda: schilda.build_graph(adata, label="label", output=output("graph"))


def graph_load() -> Work:
    """Naming the folder makes each turn load it anew."""
    return lambda: schilda.load_graph(BUNDLED).query("markers", "hepatocyte")


def graph_query() -> Work:
    graph, terms = schilda.load_graph(), Path("types.txt").read_text().split()
    return lambda: [graph.query("markers", term) for term in terms]


def classifier() -> Work:
    reference, query = read_cells(), read_cells("query")
    return lambda: schilda.train_classifier(reference, label="label").predict(query)


def link_ranker(**settings: object) -> Work:
    triples = pd.read_csv("triples.tsv", sep="\t")
    return lambda: schilda.train_link_model(triples, **settings).score_heads("REGULATES", "cell:0")


def link_rotate() -> Work:
    return link_ranker(model="rotate", epochs=1)


def knockout() -> Work:
    adata = read_cells()
    return lambda: (
        schilda.knockout(adata, adata.var_names[0], method="sctenifoldknk", n_genes=adata.n_vars).table
    )


def model() -> Work:
    return lambda: schilda.annotate("markers.csv", llm=_scripted()).table


def literature() -> Work:
    return lambda: schilda.extract_relations("microglia", abstracts="abstracts.csv", llm=_scripted())


def _scripted() -> "schilda.LLM":
    return schilda.LLM("scripted", base_url=os.environ[URL], cache=False)
