"""From markers to labels: genes resolved, evidence gathered, then propose, arbitrate and refine."""

import logging
from dataclasses import asdict

from schilda.annotation.clusters import prepare
from schilda.annotation.decide.calls import decide
from schilda.annotation.decide.graph_decider import GraphDecider
from schilda.annotation.decide.look_alikes import moved, with_look_alikes
from schilda.annotation.decide.scores import Evidence
from schilda.annotation.explain.facts import Facts
from schilda.annotation.explain.table import result_table
from schilda.annotation.markers import Markers
from schilda.annotation.options import Options
from schilda.annotation.weights import Weights, fitted
from schilda.graph.knowledge import Graph
from schilda.llm.settings import LLM
from schilda.result.result import Result
from schilda.version import __version__

logger = logging.getLogger(__name__)


def gather(markers: Markers, graph: Graph, options: Options, weights: Weights | None = None) -> Evidence:
    clusters = prepare(
        markers, graph, species=options.species, tissue=options.tissue, n_markers=options.n_markers
    )
    measures = weights or fitted(), markers.detection, markers.activity
    whole = with_look_alikes(graph)
    wider = None if whole is None else Evidence(moved(clusters, graph, whole), whole, options, *measures)
    return Evidence(clusters, graph, options, *measures, markers.sample, wider=wider)


def annotate_markers(
    markers: Markers, graph: Graph, options: Options, llm: LLM | None = None, weights: Weights | None = None
) -> Result:
    evidence = gather(markers, graph, options, weights)
    clusters = evidence.clusters
    logger.info("Labelling %d %s clusters. Markers: %s", len(clusters), clusters.species, markers.origin)
    if llm is None:
        calls, record = decide(evidence, GraphDecider()), None
    else:
        from schilda.annotation.llm.run import decide_with_model

        calls, record = decide_with_model(evidence, llm)
    provenance = {
        "schilda": __version__,
        "graph": {"name": graph.name, "version": graph.version, "sources": graph.sources},
        "options": asdict(options) | {"without": list(options.without)},
        "markers": markers.origin,
        "species": clusters.species,
        "tissues": [graph.tissues.names[term] for term in clusters.site.terms],
        "llm": record,
    }
    table = result_table(evidence, calls, markers.sizes)
    return Result(table, Facts(evidence, calls, markers, table.supporting_genes.tolist()), provenance)
