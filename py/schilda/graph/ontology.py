"""A hierarchy of named terms: the Cell Ontology, or UBERON."""

import difflib
import re
from collections.abc import Iterable
from functools import cached_property, lru_cache

import numpy as np
import pyarrow as pa
from scipy import sparse

from schilda.graph.nodes import adjacency, positions

_GREEK = str.maketrans({"α": " alpha ", "β": " beta ", "γ": " gamma ", "δ": " delta "})  # noqa: RUF001
_MINUS = re.compile(r"(\d[a-z]{0,2})[-\N{MINUS SIGN}](?=[\s,/)]|cd\d|$)")
_LEVEL = re.compile(r"(\d[a-z]{0,2}|alpha)[\s-]+(positive|negative|low|high|intermediate)\b")
# Nobody writes the taxon that ends a name such as "early embryonic cell (metazoa)".
_OUR_TAXON = re.compile(r" \((metazoa|sensu (Vertebrata|Teleostei|Mus))\)$")
_FILLERS = {"cell", "of", "the", "tissue"}


@lru_cache(maxsize=256)  # One name is looked up several times in a row.
def name_key(name: str) -> str:
    """What is left of a name without case, punctuation, plurals and word order."""
    text = name.casefold().translate(_GREEK).replace("+", " positive ").replace("_", " ")
    # A level stays with its marker, or CD4+ CD8- would be the same name as CD4- CD8+.
    text = _LEVEL.sub(r"\1\2", _MINUS.sub(r"\1 negative ", text))
    words = (word.removesuffix("s") if len(word) > 3 else word for word in re.findall(r"\w+", text))
    return " ".join(sorted(word for word in words if word not in _FILLERS))


class Ontology:
    """Terms are addressed by position; `ids` and `names` translate back."""

    def __init__(self, terms: pa.Table, edges: pa.Table, informal: Iterable[tuple[str, str]] = ()) -> None:
        self.terms = terms
        self.ids: list[str] = terms["id"].to_pylist()
        self.names: list[str] = terms["name"].to_pylist()
        self.index = {term: position for position, term in enumerate(self.ids)}
        child, parent = (self.positions(edges[end]) for end in ("child", "parent"))
        self.parents = adjacency(child, parent, (len(self), len(self))).astype(bool)
        self._informal = informal

    def __len__(self) -> int:
        return len(self.ids)

    def positions(self, ids: pa.ChunkedArray) -> np.ndarray:
        return positions(ids, self.terms["id"])

    @cached_property
    def above(self) -> sparse.csr_array:
        """`above[a, b]` is true where b is a or one of its ancestors."""
        reach = self.parents + sparse.eye_array(len(self), dtype=bool, format="csr")
        while (further := reach @ reach).nnz > reach.nnz:
            reach = further
        reach.sort_indices()
        return reach

    @cached_property
    def below(self) -> sparse.csr_array:
        return self.above.T.tocsr()

    @cached_property
    def information(self) -> np.ndarray:
        """How much a term says: minus the log of the share of terms at or below it."""
        return -np.log(np.diff(self.below.indptr) / len(self)).astype(np.float32)

    def ancestors(self, term: int) -> np.ndarray:
        """The term and all above it."""
        return _row(self.above, term)

    def descendants(self, term: int) -> np.ndarray:
        """The term and all below it."""
        return _row(self.below, term)

    def parents_of(self, term: int) -> np.ndarray:
        return _row(self.parents, term)

    def is_a(self, term: int, ancestor: int) -> bool:
        return ancestor in self.ancestors(term).tolist()

    def compatible(self, a: int, b: int) -> bool:
        return self.is_a(a, b) or self.is_a(b, a)

    def compatibilities(self, terms: np.ndarray) -> np.ndarray:
        """`compatible` for every pair of `terms`."""
        above = self.above[terms][:, terms].toarray()
        return above | above.T

    def similarity(self, a: int, b: int) -> float:
        """Lin's similarity: 1 for the same term, 0 for terms that share only the root."""
        if a == b:
            return 1.0
        common = np.intersect1d(self.ancestors(a), self.ancestors(b), assume_unique=True)
        shared = self.information[common].max(initial=0)
        return float(2 * shared / (self.information[a] + self.information[b]))

    def similarities(self, terms: np.ndarray) -> np.ndarray:
        """`similarity` for every pair of `terms`."""
        members = self.above[terms].tocsc()
        shared = np.zeros((len(terms), len(terms)), np.float32)
        common = np.flatnonzero(np.diff(members.indptr) > 1)
        for ancestor in common[np.argsort(self.information[common])]:
            below = _row(members, ancestor)
            shared[below[:, None], below] = self.information[ancestor]
        own = self.information[terms]
        shared *= 2 / np.maximum(own[:, None] + own, 1e-6)
        np.fill_diagonal(shared, 1)
        return shared

    def nearest(self, marked: np.ndarray) -> np.ndarray:
        """For each term, the most specific marked term at or above it; itself where there is none."""
        order = np.argsort(self.information, kind="stable")
        standing = np.where(marked, np.argsort(order), -1)
        best = np.maximum.reduceat(standing[self.above.indices], self.above.indptr[:-1])
        return np.where(marked | (best < 0), np.arange(len(self)), order[best])

    def path(self, term: int, through: int) -> list[int]:
        """A chain of parents from a root down to `term`, by way of its ancestor `through`."""
        chain = [term]
        while len(parents := [p for p in self.parents_of(chain[-1]) if p not in chain]):
            towards = [parent for parent in parents if self.is_a(parent, through)]
            chain.append(int(max(towards or parents, key=lambda parent: len(self.ancestors(parent)))))
        return chain[::-1]

    def find(self, text: str) -> int | None:
        """The term with this id (also a replaced one), name or synonym."""
        for as_id in (text.strip(), text.strip().upper().replace("_", ":")):
            if as_id in self._by_id:
                return self._by_id[as_id]
        exact = self._by_exact_name.get(text.strip().casefold())
        return self._by_key.get(name_key(text)) if exact is None else exact

    def meanings(self, text: str) -> list[int]:
        """Every term that goes by this name, with `find`'s first: "HSC" is a stem cell or a stellate cell."""
        first = self.find(text)
        return [] if first is None else list(dict.fromkeys([first, *self._namesakes.get(name_key(text), ())]))

    def suggest(self, text: str, count: int = 3) -> list[int]:
        """The terms whose names are nearest to `text`."""
        spelt = difflib.get_close_matches(text.strip().casefold(), self._by_exact_name, n=count, cutoff=0.85)
        near = difflib.get_close_matches(name_key(text), self._by_key, n=3 * count, cutoff=0.6)
        return list(
            dict.fromkeys(
                [*map(self._by_exact_name.__getitem__, spelt), *map(self._by_key.__getitem__, near)]
            )
        )[:count]

    @cached_property
    def _by_id(self) -> dict[str, int]:
        replaces = self.terms["replaces"].to_pylist() if "replaces" in self.terms.column_names else []
        return {old: term for term, ids in enumerate(replaces) for old in ids or ()} | self.index

    @cached_property
    def _by_exact_name(self) -> dict[str, int]:
        return {name.casefold(): term for term, name in enumerate(self.names)}

    @cached_property
    def _by_key(self) -> dict[str, int]:
        return {key: terms[-1] for key, terms in self._namesakes.items()}

    @cached_property
    def _namesakes(self) -> dict[str, list[int]]:
        """The best comes last: names win over synonyms, those over informal names, and broad over fine."""
        official = list(enumerate(self.names))
        synonyms = [
            (t, name) for t, names in enumerate(self.terms["synonyms"].to_pylist()) for name in names or ()
        ]
        informal = [(self.index[term], name) for term, name in self._informal if term in self.index]
        keys: dict[str, list[int]] = {}
        unqualified = [
            (term, short) for term, name in official if (short := _OUR_TAXON.sub("", name)) != name
        ]
        for names in (unqualified, informal, synonyms, official):
            for term, name in sorted(names, key=lambda pair: -self.information[pair[0]]):
                keys.setdefault(name_key(name), []).append(term)
        keys.pop("", None)
        return keys


def _row(matrix: sparse.csr_array, row: int) -> np.ndarray:
    return matrix.indices[matrix.indptr[row] : matrix.indptr[row + 1]]
