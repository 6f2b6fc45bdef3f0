"""From markers to labels: genes resolved, evidence gathered, then propose, arbitrate, refine, and find tumours."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any, NamedTuple

from schilda.annotation.copy_number.calls import with_malignancy
from schilda.annotation.copy_number.malignancy import Malignancy, check_normal, judge_malignancy
from schilda.annotation.decide.calls import Call, Decider, decide, marked_terms
from schilda.annotation.decide.graph_decider import GraphDecider
from schilda.annotation.decide.level import at_level
from schilda.annotation.decide.look_alikes import with_look_alikes
from schilda.annotation.decide.scores import Scores, score_candidates
from schilda.annotation.decide.weights import Weights, fitted
from schilda.annotation.explain.facts import Facts
from schilda.annotation.explain.label_genes import DistinguishingGenes
from schilda.annotation.explain.supporting import supporting_genes
from schilda.annotation.explain.table import result_table
from schilda.annotation.markers import Markers
from schilda.annotation.observations import observe
from schilda.annotation.options import Options
from schilda.graph.knowledge import Graph
from schilda.llm.settings import LLM, models_of
from schilda.result.result import DryRun, Result, labelled
from schilda.version import __version__

logger = logging.getLogger(__name__)


class Decision(NamedTuple):
    """`record` is that of a model's requests."""

    markers: Markers
    scores: Scores
    calls: list[Call]
    malignancy: Malignancy
    record: dict[str, Any] | None


def score_clusters(
    markers: Markers, graph: Graph, options: Options, weights: Weights | None = None
) -> Scores:
    weights = weights or fitted()
    observed = observe(markers, graph, options, weights.cells.baseline)
    scores = score_candidates(observed, weights)
    if (whole := with_look_alikes(graph)) is None:
        return scores
    return replace(
        scores,
        among_bundled=score_candidates(observe(markers, whole, options, weights.cells.baseline), weights),
    )


def annotate_markers(
    markers: Markers,
    graph: Graph,
    options: Options,
    llm: LLM | Sequence[LLM] | None = None,
    weights: Weights | None = None,
) -> Result:
    return result_of(call_clusters(markers, graph, options, llm, weights))


def call_clusters(
    markers: Markers,
    graph: Graph,
    options: Options,
    llm: LLM | Sequence[LLM] | None = None,
    weights: Weights | None = None,
    decider: Decider | None = None,
) -> Decision:
    check_normal(options.normal, list(markers.genes))
    scores = score_clusters(markers, graph, options, weights)
    clusters = scores.clusters
    logger.info("Labelling %d %s clusters. Markers: %s", len(clusters), clusters.species, markers.origin)
    if llm is None:
        calls, record = decide(scores, decider or GraphDecider()), None
    else:
        from schilda.annotation.llm.run import decide_with_models

        calls, record = decide_with_models(scores, models_of(llm))
    malignancy = judge_malignancy(markers, clusters, calls, scores.graph, options)
    calls = at_level(scores, with_malignancy(scores, calls, malignancy))
    return Decision(markers, scores, calls, malignancy, record)


def result_of(decision: Decision) -> Result:
    markers, scores, calls, malignancy, record = decision
    graph, clusters, options = scores.graph, scores.clusters, scores.observed.options
    provenance = {
        "schilda": __version__,
        "graph": {"name": graph.name, "version": graph.version, "sources": graph.sources},
        "options": asdict(options) | {"without": list(options.without), "normal": list(options.normal)},
        "markers": markers.origin,
        "species": clusters.species,
        "tissues": [graph.tissues.names[term] for term in clusters.site.terms],
        "llm": record,
    }
    supporting = supporting_genes(scores, marked_terms(calls))
    table = result_table(scores, calls, supporting, markers.sizes)
    dry_run = DryRun(**record["estimate"]) if record and "estimate" in record else None
    result = Result(table, Facts(scores, calls, markers, supporting, malignancy), provenance, dry_run)
    return labelled(result, graph.cell_types, DistinguishingGenes(markers, clusters, graph))
