"""All that is known of a data set before any cell type is considered."""

from dataclasses import dataclass

import pandas as pd

from schilda.annotation.cells.detection_rates import Detection
from schilda.annotation.clusters import Clusters, prepare
from schilda.annotation.markers import Markers
from schilda.annotation.options import Options
from schilda.graph.knowledge import Graph


@dataclass(frozen=True, eq=False)
class Observations:
    """
    cells: what a matrix adds to the markers.
    activity: clusters by gene sets, as in `Markers`.
    independent: whether the clusters are to be named each by itself, as the parts of mixtures are.
    """

    clusters: Clusters
    graph: Graph
    options: Options
    cells: Detection | None = None
    activity: pd.DataFrame | None = None
    independent: bool = False


def observe(markers: Markers, graph: Graph, options: Options) -> Observations:
    clusters = prepare(
        markers, graph, species=options.species, tissue=options.tissue, n_markers=options.n_markers
    )
    cells = None if markers.detection is None else Detection.of(markers, clusters, graph)
    return Observations(clusters, graph, options, cells, markers.activity)
