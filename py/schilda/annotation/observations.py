"""All that is known of a data set before any cell type is considered."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from schilda.annotation.cells.baseline import Baseline
from schilda.annotation.cells.levels import Levels, measure
from schilda.annotation.cells.states import states_of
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
    cells: Levels | None = None
    activity: pd.DataFrame | None = None
    independent: bool = False


def observe(
    markers: Markers, graph: Graph, options: Options, baseline: Baseline, like: Clusters | None = None
) -> Observations:
    clusters = prepare(
        markers, graph, species=options.species, tissue=options.tissue, n_markers=options.n_markers, like=like
    )
    graph = graph.for_species(clusters.species)
    if markers.detection is None:
        return Observations(clusters, graph, options, activity=markers.activity)
    names = markers.detection.columns.to_numpy(object)
    positions = graph.genes.resolve(names.tolist(), clusters.species)
    if (positions < 0).all():
        return Observations(clusters, graph, options, activity=markers.activity)
    levels = measure(markers, positions, graph, baseline)
    spellings = (
        dict(zip(levels.genes.tolist(), names[levels.columns].tolist(), strict=True)) | clusters.spellings
    )
    # A marker of which nothing is left was ambient.
    places = levels.places(clusters.genes)
    own = (np.take_along_axis(levels.mean, places, axis=1) > 0) | (places < 0)
    clusters = replace(
        clusters,
        weights=clusters.weights * own,
        states=states_of(levels, clusters.species, graph),
        spellings=spellings,
    )
    return Observations(clusters, graph, options, levels, markers.activity)
