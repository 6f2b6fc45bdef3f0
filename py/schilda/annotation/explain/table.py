"""Calls as the table that users see."""

import numpy as np
import pandas as pd

from schilda.annotation.arrays import lookup
from schilda.annotation.candidates.support import gene_support, rank_weights, support_of
from schilda.annotation.decide.calls import Call, terms_of
from schilda.annotation.decide.scores import Scores
from schilda.result.columns import cl_id, term_columns
from schilda.result.result import tidy

GENES_SHOWN = 8
# A smaller probability would be shown as 0.00.
WORTH_SHOWING = 0.005


def result_table(
    scores: Scores, calls: list[Call], supporting: list[list[str]], sizes: dict[str, int]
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
                "state": state or None,
                "supporting_genes": ", ".join(genes) or None,
                "runner_up": ontology.names[rival] if rival >= 0 else None,
                "decided_by": call.decided_by,
                "free_text": call.free_text or None,
                "reason": call.reason or None,
                "n_cells": sizes.get(name),
            }
        )
    return tidy(rows)


def supporting_genes(scores: Scores, calls: list[Call]) -> list[list[str]]:
    terms = terms_of(calls)
    own = gene_support(scores.clusters, scores.graph, terms)
    # A type that only the second opinions list is shown by its lineage's genes.
    own = np.where(
        own.any(axis=1, keepdims=True),
        own,
        gene_support(scores.clusters, scores.graph, terms, whole_lineage=True),
    )
    support = support_of(scores.graph)
    against = lookup(support.against, support.shared(scores.clusters.genes), terms[:, None])
    weight = own * rank_weights(scores.clusters) * (against == 0)
    order = np.argsort(-weight, axis=1, kind="stable")[:, :GENES_SHOWN]
    shown = np.take_along_axis(weight, order, 1) > 0
    symbols = np.full(order.shape, "", object)
    symbols[shown] = scores.clusters.shown(
        np.take_along_axis(scores.clusters.genes, order, 1)[shown], scores.graph
    )
    return [list(filter(None, row)) for row in symbols.tolist()]


def _runners_up(scores: Scores, terms: np.ndarray) -> list[int]:
    """The likeliest candidate that would contradict the label."""
    rivals = np.where(scores.is_under(terms) | scores.is_over(terms), 0, scores.belief)
    best = scores.best(rivals)
    return list(np.where((terms >= 0) & (rivals.max(axis=1) >= WORTH_SHOWING), best, -1))
