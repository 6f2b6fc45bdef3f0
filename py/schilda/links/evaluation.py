"""Filtered ranks of held-out triples, and their summary."""

from collections.abc import Iterator
from typing import Protocol

import numpy as np
import pandas as pd

from schilda import progress
from schilda.links.splits import has_twin
from schilda.links.triples import SIDES, Triples

HITS = (1, 3, 10)
QUERIES_AT_ONCE = 256


class Scorer(Protocol):
    @property
    def triples(self) -> Triples: ...

    def scores(self, relation: int, side: int, given: np.ndarray) -> np.ndarray:
        """For each given entity, the score of every entity on `side` of the relation."""

    def arrays(self) -> dict[str, np.ndarray]: ...


def filtered_ranks(scorer: Scorer, asked: np.ndarray, known: np.ndarray, *, typed: bool) -> pd.DataFrame:
    """The rank of each triple's head and tail among the entities that make no true triple.

    Ties share their mean rank. With `typed`, only entities of a type that fits the relation are negatives.
    """
    triples = scorer.triples
    true = triples.with_rows(np.concatenate([triples.rows, known, asked]))
    ranks = {name: np.zeros(len(asked)) for name in SIDES}
    parts = [(name, *batch) for name in SIDES for batch in _batches(asked)]
    for name, relation, part in progress.track(parts, "Ranking triples"):
        side = SIDES[name]
        negatives = triples.candidates(relation, side) if typed else np.arange(triples.size)
        given, query = np.unique(asked[part, 2 - side], return_inverse=True)
        scores = scorer.scores(relation, side, given)
        own = scores[query, asked[part, side], None]
        others = np.where(true.answers(relation, side, given), np.nan, scores)[:, negatives][query]
        ranks[name][part] = 1 + (others > own).sum(axis=1) + (others == own).sum(axis=1) / 2
    table = triples.with_rows(asked).table()
    return table.assign(head_rank=ranks["head"], tail_rank=ranks["tail"], twin=has_twin(asked, triples))


def _batches(asked: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Each relation, with a bounded number of its rows at a time."""
    for relation in np.unique(asked[:, 1]):
        rows = np.flatnonzero(asked[:, 1] == relation)
        for start in range(0, len(rows), QUERIES_AT_ONCE):
            yield relation, rows[start : start + QUERIES_AT_ONCE]


def summary(ranks: pd.DataFrame) -> pd.DataFrame:
    """MRR and Hits@k by relation and side, for all triples and for those with no twin in training."""
    sides = {"head": ["head_rank"], "tail": ["tail_rank"], "both": ["head_rank", "tail_rank"]}
    rows = []
    for relation, own in ranks.groupby("relation"):
        for subset, chosen in {"all": own, "twin-free": own[~own["twin"]]}.items():
            for side, columns in sides.items() if len(chosen) else ():
                values = chosen[columns].to_numpy()
                row = {"relation": relation, "subset": subset, "side": side, "triples": len(chosen)}
                rows.append(
                    row | {"mrr": (1 / values).mean()} | {f"hits_{k}": (values <= k).mean() for k in HITS}
                )
    return pd.DataFrame(rows)


def over_seeds(summaries: list[pd.DataFrame]) -> pd.DataFrame:
    """Means, with the standard error of the MRR."""
    groups = pd.concat(summaries).groupby(["relation", "subset", "side"], sort=False)
    return groups.mean().assign(mrr_sem=groups["mrr"].sem(), seeds=groups.size()).reset_index()
