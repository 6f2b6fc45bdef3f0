"""The ranker's training sets: edges hidden from the features, with sampled negatives."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from schilda.links.features import Features
from schilda.links.splits import answerable, draw, facts
from schilda.links.triples import HEAD, TAIL, Triples

FOLDS = 8
# The share of the facts whose twins are hidden with them. The rest teach what a twin is worth.
TWINS_HIDDEN = 0.6
NEGATIVES = 200
PAIRS_PER_FOLD = 50_000


@dataclass(frozen=True)
class TrainingSet:
    """Queries by candidates. `offsets` is the log of how many candidates each stands for."""

    features: np.ndarray
    hidden: np.ndarray
    offsets: np.ndarray


def folds(
    triples: Triples, relation: int, random: np.random.Generator
) -> Iterator[tuple[Triples, np.ndarray]]:
    """The triples that stay and the rows that are hidden. An edge always takes its reverse along."""
    twins = facts(triples.rows, triples.vocabulary.namesakes)
    pairs = facts(triples.rows, np.arange(triples.size))
    groups = np.where(draw(twins, random) < TWINS_HIDDEN, -1 - twins, pairs)
    fold = np.where(triples.rows[:, 1] == relation, (draw(groups, random) * FOLDS).astype(int), -1)
    for number in range(FOLDS):
        held = answerable(triples, fold == number, groups)
        if held.any():
            yield triples.with_rows(triples.rows[~held]), triples.rows[held]


def training_set(
    features: Features,
    shown: Triples,
    hidden: np.ndarray,
    side: int,
    members: dict[int, np.ndarray],
    random: np.random.Generator,
) -> TrainingSet:
    """The task of finding the `side` of the hidden rows."""
    relation, candidates = hidden[0, 1], members[side]
    queries = random.permutation(np.unique(hidden[:, 2 - side]))
    queries = queries[: PAIRS_PER_FOLD // min(len(candidates), 2 * NEGATIVES)]
    hidden = hidden[np.isin(hidden[:, 2 - side], queries)]
    degree = shown.adjacency[relation].sum(axis=1 if side == HEAD else 0)[candidates]
    # Well-connected negatives are the hard ones, so they are drawn more often and weighted less.
    chance = np.minimum(1, NEGATIVES * (degree + 1) ** 2 / np.sum((degree + 1) ** 2))
    if len(candidates) <= NEGATIVES:
        chance[:] = 1
    pool = random.random(len(candidates)) < chance
    answers = np.searchsorted(candidates, hidden[:, side])
    drawn = pool.copy()
    pool[random.permutation(answers)[:NEGATIVES]] = True
    found = shown.with_rows(hidden).answers(relation, side, queries)[:, candidates[pool]]
    known = shown.answers(relation, side, queries)[:, candidates[pool]]
    offsets = np.where(found, 0, np.where(drawn[pool] & ~known, -np.log(chance[pool]), -np.inf))
    asked = found.any(axis=1)
    values = oriented(
        features, side, np.searchsorted(members[2 - side], queries[asked]), np.flatnonzero(pool)
    )
    return TrainingSet(values, found[asked], offsets[asked].astype(np.float32))


def oriented(features: Features, side: int, queries: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    """Queries by candidates by features."""
    if side == TAIL:
        return np.ascontiguousarray(features.block(queries, candidates).transpose(1, 2, 0))
    return np.ascontiguousarray(features.block(candidates, queries).transpose(2, 1, 0))
