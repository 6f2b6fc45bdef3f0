"""From probabilities to a term and its call."""

import numpy as np

from schilda.annotation.decide.calibration import confidence
from schilda.annotation.decide.calls import Call
from schilda.annotation.decide.scores import Scores

CONFIDENT = 0.87
# For lists, what an exact hit is worth beyond its similarity of 1. It keeps a tie from making a label broad at once.
EXACT_HIT = 1.0
# The cells that the weights are fitted to are labelled more coarsely than a figure needs. So from cells a label goes
# down where its subtypes have this probability in all, and this share of it agrees on one that is this usual here.
SOME_SUBTYPE, ONE_SUBTYPE, USUAL_SUBTYPE = 0.25, 0.7, 0.4
# A term that lies below two rivals agrees with both, so it would win with no evidence of its own. With its subtypes,
# a label needs this share of the likeliest candidate's probability.
LEAST_SHARE = 0.25


def expected_worth(scores: Scores, probabilities: np.ndarray) -> np.ndarray:
    """What naming each candidate is worth: its expected similarity to the expert's label."""
    exact = EXACT_HIT * probabilities * (scores.observed.cells is None)
    return exact + np.einsum("nk,nkj->nj", probabilities, scores.similarity)


def choose(scores: Scores, probabilities: np.ndarray, allowed: np.ndarray | bool = True) -> np.ndarray:
    terms = _worthiest(scores, probabilities, allowed)
    if scores.observed.cells is None:
        return terms
    finer = probabilities * (scores.is_under(terms) & (scores.terms != terms[:, None]) & allowed)
    usual = (finer > 0) & (scores.shortlist.prior.usage[scores.terms] >= USUAL_SUBTYPE)
    subtypes, mass = _worthiest(scores, finer, usual), finer.sum(axis=1)
    agreeing = (finer * (scores.is_under(subtypes) | scores.is_over(subtypes))).sum(axis=1)
    return np.where(
        usual.any(axis=1) & (mass >= SOME_SUBTYPE) & (agreeing >= ONE_SUBTYPE * mass), subtypes, terms
    )


def _worthiest(scores: Scores, probabilities: np.ndarray, allowed: np.ndarray | bool) -> np.ndarray:
    within = np.einsum("nk,njk->nj", probabilities, scores.shortlist.below)
    believed = within >= LEAST_SHARE * (probabilities * allowed).max(axis=1, keepdims=True)
    return scores.best(np.where(allowed & believed, expected_worth(scores, probabilities), -1))


def calls_for(scores: Scores, terms: np.ndarray, seconds: np.ndarray | None = None) -> list[Call]:
    """`terms` and `seconds` are -1 where there is none."""
    lineages = np.where(terms >= 0, scores.graph.lineage[terms], -1)
    sure = confidence(scores, terms)
    columns = terms, lineages, sure, np.maximum(confidence(scores, lineages), sure)
    others = [None] * len(terms) if seconds is None else [t if t >= 0 else None for t in seconds.tolist()]
    return [
        Call(status_of(sure, other is not None), term, lineage, sure, lineage_sure, other)
        if term >= 0
        else Call("unknown")
        for term, lineage, sure, lineage_sure, other in zip(
            *(each.tolist() for each in columns), others, strict=True
        )
    ]


def status_of(confidence: float, mixed: bool) -> str:
    return "mixed" if mixed else "confident" if round(confidence, 3) >= CONFIDENT else "uncertain"
