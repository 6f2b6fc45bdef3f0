"""The public function that scores labels."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from schilda.errors import InputError, arg, whole_number, worded
from schilda.evaluation.figures import ALL
from schilda.evaluation.report import Evaluation
from schilda.graph.knowledge import Graph, load_graph
from schilda.io.result.labels import pair_labels


def evaluate(
    predicted: Any,
    truth: Any,
    *,
    by: Any = None,
    against: Any = None,
    terms: Mapping[str, str] | None = None,
    key: str = "hilda",
    graph: Graph | str | Path | None = None,
    seed: int = 0,
) -> Evaluation:
    """Score labels against true ones by the paper's Agreement Score, ontology similarity and compatibility.

    Agreement is 1 for the same Cell Ontology term; 0.5 for a parent, child or sibling; else 0.
    Unknown scores 0. A label that maps to no term is reported, and its clusters are left out.

    Args:
        predicted: A `Result`; labels by cluster, as a mapping, Series, table or file; or an annotated
            AnnData, rpy2 object, .h5ad or .rds file, which is only read.
        truth: Free text or ids by cluster, in the same forms; or the name of a column of `predicted`.
            A cluster of cells takes their commonest label.
        by: The column that holds each row's data set, or a mapping from cluster to data set.
        against: A second run on the same clusters, or its key in the same object, to compare with.
        terms: What labels mean, where they are read wrongly or not at all: `{"PC": "plasma cell"}`.
        key: The `key_added` of an object's run.
        graph: The graph whose ontology is used. The default is the bundled one.
        seed: For the bootstrap and the permutation test.

    Returns:
        The scores for each cluster and data set. Print it, or read its tables.

    Example:
        schilda.evaluate(labelled, "cell_type").summary
    """
    seed = whole_number("seed", seed, 0)
    if not isinstance(terms, Mapping | None):
        raise InputError(
            f"{arg.terms} is {terms!r}. Give a {worded('mapping', r='named list that goes')} from your "
            "labels to ontology names or ids."
        )
    given = {str(label).strip(): str(term) for label, term in (terms or {}).items()}
    clusters = pair_labels(predicted, truth, by, against, key, ALL)
    return Evaluation.of(clusters, load_graph(graph), given, seed)
