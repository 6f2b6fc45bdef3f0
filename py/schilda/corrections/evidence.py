"""The graph's evidence for a label that the user chose, from what the result stores of its cluster."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from schilda.annotation.decide.calls import Call, terms_of
from schilda.annotation.explain.facts import Facts
from schilda.annotation.explain.supporting import supporting_genes
from schilda.annotation.markers import KEPT_PER_CLUSTER, Markers
from schilda.annotation.options import Options
from schilda.annotation.pipeline import score_clusters
from schilda.annotation.ranking import LEAST_DETECTION
from schilda.graph.knowledge import Graph
from schilda.result.dots import read_levels
from schilda.result.result import Result

_GENE_LISTS = ("canonical", "supporting", "against", "missing", "unexplained")
_OF_THE_TYPE = ("pathways", "coexpressed", "citations")


def evidence_for(result: Result, terms: Mapping[str, int], graph: Graph) -> dict[str, dict[str, Any]]:
    """For each cluster, the parts of its evidence that depend on the label. The cells are not read again."""
    shares, means = read_levels(result, "detected"), read_levels(result, "mean")
    genes = {
        cluster: list(dict.fromkeys([*result.evidence[cluster]["markers"], *_raised(cluster, shares, means)]))
        for cluster in terms
    }
    if not any(genes.values()):
        return {}
    markers = Markers(genes, origin="")
    scores = score_clusters(markers, graph, Options(result.provenance["species"], n_markers=KEPT_PER_CLUSTER))
    calls = [Call("confident", term, graph.lineage[term]) for term in terms.values()]
    facts = Facts(scores, calls, markers, supporting_genes(scores, terms_of(calls)))
    return {
        cluster: _measured(facts[cluster], result.evidence[cluster], shares.loc[cluster]) for cluster in terms
    }


def _raised(cluster: str, shares: pd.DataFrame, means: pd.DataFrame) -> list[str]:
    """The dot plot's genes that lie above their average here. A lineage's genes are often no subtype's markers."""
    is_raised = (shares.loc[cluster] >= LEAST_DETECTION) & (means.loc[cluster] > means.mean())
    return list(shares.loc[cluster][is_raised].sort_values(ascending=False, kind="stable").index)


def _measured(new: Mapping[str, Any], old: Mapping[str, Any], shares: pd.Series) -> dict[str, Any]:
    """With the share of cells that have each gene, where the result knows it."""
    known = shares.to_dict() | {
        each["gene"]: each["detected"] for kind in _GENE_LISTS for each in old.get(kind, ())
    }
    found = {
        kind: [each | {"detected": known.get(each["gene"])} for each in new[kind]] for kind in _GENE_LISTS
    }
    if len(shares):
        # Cells may well express a gene that is not among their markers.
        found["missing"] = [
            each
            for each in found["missing"]
            if each["detected"] is not None and each["detected"] < LEAST_DETECTION
        ]
    return found | {kind: new[kind] for kind in _OF_THE_TYPE}
