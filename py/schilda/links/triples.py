"""Triples as index arrays, and what the names of their entities say.

An entity such as `L3:Microglia` has a type, before the first colon, and a name after it.
"""

import difflib
import re
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from schilda.errors import InputError, listed
from schilda.graph.factors import spelling_key, split_name, usual_name

COLUMNS = ["head", "relation", "tail"]
# The side of a triple that is asked for, as its column. The side that is given is `2 - side`.
HEAD, TAIL = 0, 2
SIDES = {"head": HEAD, "tail": TAIL}
_WORD = re.compile(r"[^\W_]+")


def checked(table: pd.DataFrame, what: str) -> pd.DataFrame:
    """The distinct triples of a table, as text, in an order that does not depend on the table's."""
    if missing := [name for name in COLUMNS if list(table.columns).count(name) != 1]:
        raise InputError(
            f"{what} needs one column each named {listed(missing)}, and has {listed(table.columns)}. "
            "Name the columns head, relation and tail."
        )
    if table.empty:
        raise InputError(f"{what} has no rows. Give at least one triple.")
    text = table[COLUMNS].astype(str)
    if (blank := (table[COLUMNS].isna() | (text == "")).any(axis=1).to_numpy()).any():
        raise InputError(
            f"{what} lacks a head, relation or tail in {blank.sum()} of its rows, first in triple "
            f"{blank.argmax() + 1}. Fill or drop those rows."
        )
    return text.drop_duplicates().sort_values(COLUMNS, ignore_index=True)


def incidence(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape=shape)


@dataclass(frozen=True)
class Vocabulary:
    entities: pd.Index
    relations: pd.Index

    @cached_property
    def types(self) -> np.ndarray:
        return pd.factorize(self.entities.str.extract(r"^([^:]*):", expand=False).fillna(""))[0]

    @cached_property
    def names(self) -> pd.Index:
        return self.entities.str.replace(r"^[^:]*:", "", regex=True).str.casefold()

    @cached_property
    def namesakes(self) -> np.ndarray:
        """One number for all entities of one name, such as `L2:Microglia` and `L3:Microglia`."""
        return pd.factorize(self.names)[0]

    @cached_property
    def spellings(self) -> list[sparse.csr_array]:
        """Entities by their words, by their first word, and by their runs of four letters."""
        words = [_WORD.findall(name) for name in self.names]
        joined = [f" {''.join(each)} " for each in words]
        runs = [[name[start : start + 4] for start in range(len(name) - 3)] for name in joined]
        return [_bag(words), _bag([each[:1] for each in words]), _bag(runs)]

    @cached_property
    def stems(self) -> sparse.csr_array:
        """Entities by their name's usual form with no action, which "alcohol" and "ethanol withdrawal" share."""
        return _bag([[spelling_key(usual_name(split_name(name).stem))] for name in self.names])

    @cached_property
    def name_vectors(self) -> sparse.csr_array:
        """TF-IDF rows of length 1, of words, runs of letters, stems and actions."""
        actions = _bag([[split_name(name).action] for name in self.names])
        pieces = sparse.hstack([self.spellings[0], self.spellings[2], self.stems, actions], "csr")
        weighted = pieces.multiply(1 + np.log((1 + len(self.names)) / (1 + pieces.sum(axis=0)))).tocsr()
        return weighted.multiply(weighted.power(2).sum(axis=1)[:, None] ** -0.5).tocsr().astype(np.float32)

    def entity(self, name: str) -> int:
        if isinstance(name, str) and name in self.entities:
            return self.entities.get_loc(name)
        bare = str(name).split(":", 1)[-1].casefold()
        close = difflib.get_close_matches(bare, self.names.unique(), 5)
        near = [entity for each in close for entity in self.entities[self.names == each]]
        advice = f"Did you mean {listed(near, 5)}?" if near else f"Name one like {listed(self.entities[:3])}."
        raise InputError(f"{name!r} is in none of the model's triples, so it cannot be scored. {advice}")

    def relation(self, name: str) -> int:
        if isinstance(name, str) and name in self.relations:
            return self.relations.get_loc(name)
        raise InputError(f"The triples have no relation {name!r}. Choose from {listed(self.relations)}.")

    def encoded(self, table: pd.DataFrame) -> np.ndarray:
        """Triples as rows of three numbers, with -1 for what is unknown."""
        indexes = self.entities, self.relations, self.entities
        return np.column_stack([i.get_indexer(table[c]) for i, c in zip(indexes, COLUMNS, strict=True)])


def _bag(pieces: list[list[str]]) -> sparse.csr_array:
    distinct = [dict.fromkeys(each) for each in pieces]
    codes, seen = pd.factorize(np.array([piece for each in distinct for piece in each], dtype=object))
    owners = np.repeat(np.arange(len(pieces)), [len(each) for each in distinct])
    return incidence(owners, codes, (len(pieces), len(seen)))


@dataclass(frozen=True)
class Triples:
    vocabulary: Vocabulary
    rows: np.ndarray

    @classmethod
    def of(cls, table: pd.DataFrame) -> "Triples":
        entities = pd.Index(sorted({*table["head"], *table["tail"]}), name="entity")
        vocabulary = Vocabulary(entities, pd.Index(sorted(set(table["relation"]))))
        return cls(vocabulary, vocabulary.encoded(table))

    @property
    def size(self) -> int:
        return len(self.vocabulary.entities)

    @cached_property
    def adjacency(self) -> list[sparse.csr_array]:
        """Heads by tails, for each relation."""
        edges = (self.rows[self.rows[:, 1] == each] for each in range(len(self.vocabulary.relations)))
        return [incidence(each[:, HEAD], each[:, TAIL], (self.size, self.size)) for each in edges]

    def answers(self, relation: int, side: int, given: np.ndarray) -> np.ndarray:
        """For each given entity, which entities complete a triple on `side`."""
        edges = self.adjacency[relation]
        return (edges[given] if side == TAIL else edges[:, given].T).toarray() > 0

    def candidates(self, relation: int, side: int) -> np.ndarray:
        """The entities of every type that is seen on this side of the relation."""
        types = self.vocabulary.types
        return np.flatnonzero(np.isin(types, types[self.rows[self.rows[:, 1] == relation, side]]))

    def with_rows(self, rows: np.ndarray) -> "Triples":
        return replace(self, rows=rows)

    def table(self) -> pd.DataFrame:
        indexes = self.vocabulary.entities, self.vocabulary.relations, self.vocabulary.entities
        return pd.DataFrame({name: indexes[at][self.rows[:, at]] for at, name in enumerate(COLUMNS)})
