"""The rivals that a graph of an atlas alone lacks.

Among a few types the best always looks certain, so its confidence is taken among the bundled types too.
"""

from functools import lru_cache

from schilda.graph.knowledge import Graph, load_graph
from schilda.graph.overlay import Overlay


@lru_cache(maxsize=1)
def with_look_alikes(graph: Graph) -> Graph | None:
    """The bundled graph with this one's markers. None unless it has the bundled genes and none of those markers."""
    bundled = load_graph()
    sources = graph.sources_of("marker_of")
    if set(sources) & set(bundled.sources) or graph.sources_of("genes") != bundled.sources_of("genes"):
        return None
    store = bundled.store
    for source in sources:
        tables = {
            name: graph.table(name, source=source).to_pandas() for name in ("marker_of", "cell_types", "is_a")
        }
        store = Overlay(store, source, {}, tables, graph.version)
    return Graph(store)
