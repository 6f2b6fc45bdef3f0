"""Says where the measured genes cannot tell a label from its rival."""

from dataclasses import replace

import numpy as np

from schilda.annotation.candidates.usual_markers import usual_markers
from schilda.annotation.decide.calls import Call, terms_of
from schilda.annotation.decide.scores import Scores

# A rival matters from this probability on. So many of the genes that set it apart are looked for.
LIKELY_RIVAL, TELLING_GENES = 0.15, 8


def with_panel_limits(scores: Scores, calls: list[Call]) -> list[Call]:
    levels, graph = scores.observed.cells, scores.graph
    assert levels is not None
    if not levels.panel:
        return calls
    terms, calls = terms_of(calls), list(calls)
    markers = usual_markers(scores.clusters.species, graph)
    rivals = np.where(scores.is_over(terms), 0, scores.belief)
    for row in np.flatnonzero((terms >= 0) & (rivals.max(axis=1) >= LIKELY_RIVAL)):
        rival = scores.terms[row, rivals[row].argmax()]
        lead = markers.by_type[[markers.stand_in[rival]]] - markers.by_type[[markers.stand_in[terms[row]]]]
        telling = lead.indices[
            np.argsort(-lead.data, kind="stable")[: min(TELLING_GENES, (lead.data > 0).sum())]
        ]
        if len(telling) and (levels.places(telling) < 0).all():
            needed = ", ".join(graph.genes.symbols(telling[:3]))
            name = graph.cell_types.names[rival]
            calls[row] = replace(
                calls[row],
                reason=f"it may be {name}, but the genes that would best show it were not measured ({needed})",
            )
    return calls
