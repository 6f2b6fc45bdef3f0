"""Calls at the level that the user asked for, whoever decided them."""

from dataclasses import replace

import numpy as np

from schilda.annotation.candidates.tissue_prior import neoplastic
from schilda.annotation.decide.calibration import LEAST_PROBABILITY, confidence
from schilda.annotation.decide.calls import Call, terms_of
from schilda.annotation.decide.choice import status_of
from schilda.annotation.decide.scores import Scores
from schilda.result.labels import POSSIBLY_MALIGNANT


def at_level(scores: Scores, calls: list[Call]) -> list[Call]:
    """A tumour's label has no levels, so it stays."""
    level = scores.observed.options.level
    if level == "auto":
        return calls
    is_tumour = neoplastic(scores.graph)
    moved = [_broad(scores, call) for call in calls] if level == "broad" else _fine(scores, calls)
    return [
        call if call.term is None or is_tumour[call.term] else _with_status(new)
        for call, new in zip(calls, moved, strict=True)
    ]


def _broad(scores: Scores, call: Call) -> Call:
    second = None if call.second is None else int(scores.graph.lineage[call.second])
    return replace(
        call,
        term=call.lineage,
        confidence=call.lineage_confidence,
        second=None if second == call.lineage else second,
    )


def _fine(scores: Scores, calls: list[Call]) -> list[Call]:
    """The likeliest candidate below each label, with the rest of the label's certainty left to its rivals."""
    before, graph = terms_of(calls), scores.graph
    below = scores.is_under(before) & (scores.terms != before[:, None]) & ~neoplastic(graph)[scores.terms]
    belief = scores.belief * below
    terms = scores.best(belief)
    agreeing = (belief * (scores.is_under(terms) | scores.is_over(terms))).sum(axis=1)
    shares = agreeing / (belief.sum(axis=1) + LEAST_PROBABILITY)
    lineages = graph.lineage[terms]
    own, of_lineage = confidence(scores, terms), confidence(scores, lineages)
    calls = list(calls)
    for row in np.flatnonzero(belief.max(axis=1) >= LEAST_PROBABILITY):
        if (call := calls[row]).second is not None:
            continue
        sure = float(min(own[row], call.confidence * shares[row]))
        is_kept = lineages[row] == call.lineage
        told = f"Asked for a subtype, the graph chose this one of {graph.cell_types.names[before[row]]}."
        calls[row] = replace(
            call,
            term=int(terms[row]),
            lineage=int(lineages[row]),
            confidence=sure,
            lineage_confidence=call.lineage_confidence
            if is_kept
            else max(sure, min(float(of_lineage[row]), call.confidence)),
            reasoning=f"{call.reasoning} {told}".strip(),
        )
    return calls


def _with_status(call: Call) -> Call:
    if call.status == "failed" or POSSIBLY_MALIGNANT in call.states:
        return call
    return replace(call, status=status_of(call.confidence, call.second is not None))
