"""The likeliest edges that a graph lacks, each with the paths that support it."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import islice

import numpy as np
import pandas as pd

from schilda.errors import InputError, listed
from schilda.graph.factors import FACTOR, identify, named_within, spelling_key
from schilda.graph.genes import Genes
from schilda.links.evaluation import Scorer
from schilda.links.triples import HEAD, TAIL, Triples

PATHS_SHOWN = 3
HYPOTHESIS = "hypothesis"


class Paths:
    """Routes of two or three steps. Those through the least connected entities say most, and come first."""

    def __init__(self, triples: Triples) -> None:
        self._entities = triples.vocabulary.entities
        self._first_words = triples.vocabulary.spellings[1]
        self._steps: dict[int, dict[int, str]] = defaultdict(dict)
        relations = list(triples.vocabulary.relations)
        for head, relation, tail in triples.rows.tolist():
            self._steps[head][tail] = f"-{relations[relation]}->"
            self._steps[tail].setdefault(head, f"<-{relations[relation]}-")

    def between(self, head: int, tail: int) -> list[str]:
        last = self._steps[tail].keys() - {head}
        alike = (self._first_words @ self._first_words[[head]].T).nonzero()[0].tolist()
        first = dict.fromkeys(last.intersection(alike), "~named like~") | self._steps[head]
        routes: list[tuple[int, ...]] = [(stop,) for stop in first.keys() & last]
        for stop in self._steps[head].keys() - {head, tail}:
            routes += [(stop, other) for other in self._steps[stop].keys() & last - {stop, tail}]
        routes.sort(key=lambda stops: (len(stops), sum(len(self._steps[stop]) for stop in stops), stops))
        return [self._written(head, first[stops[0]], (*stops, tail)) for stops in routes[:PATHS_SHOWN]]

    def _written(self, head: int, first_step: str, stops: tuple[int, ...]) -> str:
        steps = [first_step, *(self._steps[stop][stops[at + 1]] for at, stop in enumerate(stops[:-1]))]
        onward = (f"{step} {self._entities[stop]}" for step, stop in zip(steps, stops, strict=True))
        return " ".join([self._entities[head], *onward])


def hypotheses(
    scorer: Scorer,
    known: Triples,
    query: tuple[int, int, int],
    top: int,
    without: Collection[str],
    genes: Genes,
) -> pd.DataFrame:
    """`query` is a relation, the side asked for and the entity given. Known edges' twins are left out too,
    and so are factors that are known ones under another name.
    """
    relation, side, given = query
    vocabulary = known.vocabulary
    if given not in (fitting := scorer.triples.candidates(relation, 2 - side)):
        raise InputError(
            f"Nothing of the type of {vocabulary.entities[given]!r} is on that side of "
            f"{vocabulary.relations[relation]}. Swap head and tail, or name one like "
            f"{listed(vocabulary.entities[fitting], 3)}."
        )
    twins = np.flatnonzero(vocabulary.namesakes == vocabulary.namesakes[given])
    linked = np.asarray(known.answers(relation, side, twins).any(axis=0))
    taken = linked | vocabulary.entities.isin(without)
    taken[given] = True
    candidates = scorer.triples.candidates(relation, side)
    candidates = candidates[~np.isin(vocabulary.namesakes[candidates], vocabulary.namesakes[taken])]
    scores = scorer.scores(relation, side, np.array([given]))[0]
    ranked = candidates[np.argsort(-scores[candidates], kind="stable")]
    best = np.fromiter(islice(_new_factors(ranked, linked, taken, vocabulary.entities, genes), top), np.intp)
    rows = np.tile([given, relation, given], (len(best), 1))
    rows[:, side] = best
    paths = Paths(known)
    support = ["; ".join(paths.between(*ends)) for ends in rows[:, [HEAD, TAIL]].tolist()]
    table = known.with_rows(rows).table().assign(status=HYPOTHESIS, rank=np.arange(1, len(best) + 1))
    return table.assign(score=scores[best].astype(float), paths=pd.Series(support, dtype=object))


def _new_factors(
    ranked: np.ndarray, linked: np.ndarray, taken: np.ndarray, entities: pd.Index, genes: Genes
) -> Iterator[int]:
    """The ranked entities, less the factors that say nothing new.

    Those repeat or contain a taken or a better ranked factor, or are part of a `linked` one's name.
    """
    factors = np.flatnonzero(entities.str.startswith(FACTOR))
    names = identify(entities[factors].str.removeprefix(FACTOR), genes).factor.set_axis(factors).to_dict()
    seen = {spelling_key(names[entity]) for entity in factors[taken[factors]]}
    parts = named_within([names[entity] for entity in factors[linked[factors]]], genes)
    for entity in ranked.tolist():
        if entity in names:
            key = spelling_key(names[entity])
            if key in parts or not seen.isdisjoint(named_within([names[entity]], genes)):
                continue
            seen.add(key)
        yield entity
