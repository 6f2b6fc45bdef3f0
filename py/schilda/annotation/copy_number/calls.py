"""The calls of the three stages, revised by what is known of malignancy."""

from dataclasses import replace

import numpy as np

from schilda.annotation.arrays import TINY
from schilda.annotation.candidates.tissue_prior import neoplastic
from schilda.annotation.copy_number import priors
from schilda.annotation.copy_number.malignancy import Malignancy, neoplastic_calls
from schilda.annotation.decide.calls import Call, terms_of
from schilda.annotation.decide.choice import calls_for, choose, status_of
from schilda.annotation.decide.scores import Scores
from schilda.result.labels import DOUBLET, MALIGNANT, POSSIBLY_MALIGNANT

# Authors, too, disagree on a few clusters that have clear changes.
MOST_CONFIDENCE = 0.99
ALLOWED_BY_MARKERS = 0.1


def with_malignancy(scores: Scores, calls: list[Call], found: Malignancy) -> list[Call]:
    """Only copy number makes a cluster surely malignant. Without it, a marker list or a model may suggest so."""
    if MALIGNANT not in scores.graph.cell_types.index:
        return calls
    is_neoplastic, is_list = neoplastic_calls(scores.graph, calls), scores.observed.cells is None
    normal = _as_normal(scores, calls, found.malignant)
    revised = []
    for row, (call, probability) in enumerate(zip(calls, found.probability.tolist(), strict=True)):
        if call.status == "failed" or DOUBLET in call.states:
            revised.append(call)
        elif found.malignant[row]:
            revised.append(_doubted(_malignant(scores, normal[row], probability), found.reasons[row]))
        elif is_neoplastic[row] and not found.judged[row] and (is_list or call.decided_by != "graph"):
            revised.append(_doubted(replace(call, resembles=normal[row].term), found.reasons[row]))
        else:
            revised.append(_doubted(normal[row], found.reasons[row], 1 - probability))
    return revised


def _as_normal(scores: Scores, calls: list[Call], malignant: np.ndarray) -> list[Call]:
    """With the best normal candidate in place of a neoplastic label.

    A malignant cluster takes one of the tumour's origins where its markers allow: a glioma with some
    neuronal genes still resembles glia.
    """
    ontology, site, terms = scores.graph.cell_types, scores.clusters.site, terms_of(calls)
    normal = ~neoplastic(scores.graph)[scores.terms]
    origins = normal & priors.are_under(scores.terms, site.origins, ontology)
    redirected = malignant & ~priors.could_be_origin(terms, site, ontology)
    redirected &= (scores.belief * origins).sum(axis=1) >= ALLOWED_BY_MARKERS
    replaced = redirected | neoplastic_calls(scores.graph, calls)
    if not replaced.any():
        return calls
    allowed = np.where(redirected[:, None], origins, normal)
    belief = scores.belief * allowed
    best = choose(scores, belief / np.maximum(belief.sum(axis=1, keepdims=True), TINY), allowed)
    return [
        _in_place_of(call, other) if is_replaced else call
        for call, other, is_replaced in zip(calls, calls_for(scores, best), replaced, strict=True)
    ]


def _malignant(scores: Scores, normal: Call, probability: float) -> Call:
    term, confidence = scores.graph.cell_types.index[MALIGNANT], min(probability, MOST_CONFIDENCE)
    lineage = int(scores.graph.lineage[term])
    malignant = Call(
        status_of(confidence, False), term, lineage, confidence, confidence, resembles=normal.term
    )
    return replace(_in_place_of(normal, malignant), decided_by=normal.decided_by)


def _in_place_of(call: Call, other: Call) -> Call:
    """Another label, with the cluster's states and what the models said of it."""
    return replace(other, states=call.states, reasoning=call.reasoning, disagreement=call.disagreement)


def _doubted(call: Call, reason: str, kept: float = 1.0) -> Call:
    """`kept` is the probability that malignancy leaves the label standing."""
    if not reason:
        return call
    return replace(
        call,
        status="uncertain" if call.status == "confident" else call.status,
        confidence=call.confidence * kept,
        lineage_confidence=call.lineage_confidence * kept,
        states=(*call.states, POSSIBLY_MALIGNANT),
        reason="; ".join(filter(None, (call.reason, reason))),
    )
