"""Calls as the table that users see."""

import numpy as np
import pandas as pd

from schilda.annotation.decide.calls import Call
from schilda.annotation.decide.scores import Evidence
from schilda.annotation.evidence.shortlist import lookup
from schilda.annotation.evidence.support import rank_weights, support_of
from schilda.result.columns import cl_id, term_columns
from schilda.result.result import tidy

GENES_SHOWN = 8


def result_table(evidence: Evidence, calls: list[Call], sizes: dict[str, int]) -> pd.DataFrame:
    ontology, clusters = evidence.graph.cell_types, evidence.clusters
    terms = np.array([-1 if call.term is None else call.term for call in calls])
    rows = []
    for name, call, state, genes, rival in zip(
        clusters.names,
        calls,
        clusters.states,
        _supporting(evidence, terms),
        _runners_up(evidence, terms),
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
                "supporting_genes": genes or None,
                "runner_up": ontology.names[rival] if rival >= 0 else None,
                "decided_by": call.decided_by,
                "free_text": call.free_text or None,
                "reason": call.reason or None,
                "n_cells": sizes.get(name),
            }
        )
    return tidy(rows)


def _supporting(evidence: Evidence, terms: np.ndarray) -> list[str]:
    own = evidence.gene_support(terms)
    # A type that only the second opinions list is shown by its lineage's genes.
    own = np.where(own.any(axis=1, keepdims=True), own, evidence.gene_support(terms, whole_lineage=True))
    support = support_of(evidence.graph)
    against = lookup(support.against, support.shared(evidence.clusters.genes), terms[:, None])
    weight = own * rank_weights(evidence.clusters) * (against == 0)
    order = np.argsort(-weight, axis=1, kind="stable")[:, :GENES_SHOWN]
    shown = np.take_along_axis(weight, order, 1) > 0
    symbols = np.full(order.shape, "", object)
    symbols[shown] = evidence.clusters.shown(
        np.take_along_axis(evidence.clusters.genes, order, 1)[shown], evidence.graph
    )
    return [", ".join(filter(None, row)) for row in symbols.tolist()]


def _runners_up(evidence: Evidence, terms: np.ndarray) -> list[int]:
    """The likeliest candidate that would contradict the label."""
    rivals = np.where(evidence.is_under(terms) | evidence.is_over(terms), 0, evidence.belief)
    best = evidence.best(rivals)
    return list(np.where((terms >= 0) & (rivals.max(axis=1) >= 0.005), best, -1))
