"""Calls as the table that users see."""

import numpy as np
import pandas as pd

from schilda.annotation.decide.calls import Call, terms_of
from schilda.annotation.decide.scores import Scores
from schilda.result.columns import cl_id, term_columns
from schilda.result.result import tidy

GENES_SHOWN = 8
# A smaller probability would be shown as 0.00.
WORTH_SHOWING = 0.005


def result_table(
    scores: Scores, calls: list[Call], supporting: list[np.ndarray], sizes: dict[str, int]
) -> pd.DataFrame:
    ontology, clusters = scores.graph.cell_types, scores.clusters
    terms = terms_of(calls)
    rows = []
    for name, call, state, genes, rival in zip(
        clusters.names,
        calls,
        clusters.states,
        supporting,
        _runners_up(scores, terms),
        strict=True,
    ):
        rows.append(
            {
                "cluster": name,
                **term_columns(ontology, call.term, call.lineage),
                "confidence": round(call.confidence, 3),
                "lineage_confidence": round(call.lineage_confidence, 3),
                "status": call.status,
                "second_cell_type": None if call.second is None else ontology.names[call.second],
                "second_cl_id": cl_id(ontology, call.second),
                "resembles": None if call.resembles is None else ontology.names[call.resembles],
                "resembles_cl_id": cl_id(ontology, call.resembles),
                "state": "; ".join(dict.fromkeys(filter(None, (*state.split("; "), *call.states)))) or None,
                "supporting_genes": ", ".join(clusters.shown(genes[:GENES_SHOWN], scores.graph)) or None,
                "runner_up": ontology.names[rival] if rival >= 0 else None,
                "decided_by": call.decided_by,
                "disagreement": call.disagreement or None,
                "free_text": call.free_text or None,
                "reason": call.reason or None,
                "n_cells": sizes.get(name),
            }
        )
    return tidy(rows)


def _runners_up(scores: Scores, terms: np.ndarray) -> list[int]:
    """The likeliest candidate that would contradict the label."""
    rivals = np.where(scores.is_under(terms) | scores.is_over(terms), 0, scores.belief)
    best = scores.best(rivals)
    return list(np.where((terms >= 0) & (rivals.max(axis=1) >= WORTH_SHOWING), best, -1))
