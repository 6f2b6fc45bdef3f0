"""Ontologies in OBO format, such as the Cell Ontology's cl.obo and the Gene Ontology's go-basic.obo."""

import logging
import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import pandas as pd

from schilda.errors import InputError, listed
from schilda.graph.additions import ROOT
from schilda.io.file_contents import text_lines
from schilda.io.limits import check_limit

logger = logging.getLogger(__name__)

_QUOTED = re.compile(r'"((?:[^"\\]|\\.)*+)"\s*(\w*)')
# A value ends at a comment or at trailing modifiers.
_PLAIN = re.compile(r"(?:\\.|(?!\s!|\s\{[^{}]*=).)*+")
_ESCAPE = re.compile(r"\\(.)")


@dataclass
class Term:
    name: str = ""
    definition: str = ""
    synonyms: list[str] = field(default_factory=list)
    is_a: list[str] = field(default_factory=list)
    part_of: list[str] = field(default_factory=list)
    replaces: list[str] = field(default_factory=list)


def read_obo(path: str | os.PathLike[str]) -> dict[str, Term]:
    """The live terms by id. Obsolete and alternative ids stand under the terms that replace them."""
    stanzas: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for number, tags in _stanzas(text_lines(Path(path))):
        if len(ids := _plain(tags["id"])) != 1:
            raise InputError(
                f"The term at line {number} of {path} has {len(ids)} ids. Download the file again."
            )
        for tag, values in tags.items():
            stanzas[ids[0]][tag] += values
    live = {id_: tags for id_, tags in stanzas.items() if _plain(tags["is_obsolete"]) != ["true"]}
    terms = {id_: _term(id_, tags) for id_, tags in live.items()}
    if not terms:
        raise InputError(f"{path} has no [Term]. Give the ontology in OBO format, not OWL or JSON.")
    for id_, tags in stanzas.items():
        successors = _plain(tags["replaced_by"])
        if id_ not in terms and len(successors) == 1 and successors[0] in terms:
            terms[successors[0]].replaces.append(id_)
    _check_hierarchy(terms, str(path))
    _warn_of_lost_parents(terms, stanzas.keys(), str(path))
    return terms


def _check_hierarchy(terms: Mapping[str, Term], source: str) -> None:
    """Every term's ancestors are listed later, which takes the square of the depth."""
    levels: dict[str, int] = {}
    parents = {id_: [parent for parent in term.is_a if parent != id_] for id_, term in terms.items()}
    try:
        for id_ in TopologicalSorter(parents).static_order():
            levels[id_] = 1 + max((levels[parent] for parent in parents.get(id_, ())), default=0)
    except CycleError as error:
        raise InputError(
            f"In {source}, the terms {listed(error.args[1][1:], 6)} are kinds of one another, so none is above "
            "the rest. Remove one of their is_a lines."
        ) from error
    check_limit(max(levels.values()), "levels of terms", source)


def _warn_of_lost_parents(terms: Mapping[str, Term], defined: Collection[str], source: str) -> None:
    """Nothing marks the end of an OBO file, but a cut one refers to terms that it never reaches."""
    own = {id_.partition(":")[0] for id_ in terms}
    parents = {parent for term in terms.values() for parent in term.is_a if parent not in defined}
    if absent := sorted(parent for parent in parents if parent.partition(":")[0] in own):
        logger.warning(
            "%s names the parents %s but does not define them, so those links are left out. Check that it was "
            "not cut short.",
            source,
            listed(absent, 3),
        )


def _stanzas(lines: Iterable[str]) -> Iterator[tuple[int, dict[str, list[str]]]]:
    start = 0
    tags: dict[str, list[str]] | None = None
    for number, line in enumerate([*map(str.strip, lines), "[End]"], 1):
        if line.startswith("["):
            if tags is not None:
                yield start, tags
            start, tags = number, defaultdict(list) if line.startswith("[Term]") else None
        elif tags is not None:
            tag, _, value = line.partition(":")
            tags[tag.strip()].append(value.strip())


def _term(id_: str, tags: Mapping[str, list[str]]) -> Term:
    relations = [value.split() for value in _plain(tags["relationship"])]
    return Term(
        name=next(iter(_plain(tags["name"])), id_),
        definition=next((text for text, _ in _quoted(tags["def"])), ""),
        # Broad, narrow and related synonyms are names of other things.
        synonyms=sorted({text for text, scope in _quoted(tags["synonym"]) if scope == "EXACT"}),
        is_a=list(dict.fromkeys(_plain(tags["is_a"]))),
        part_of=[words[1] for words in relations if words[1:] and words[0] in ("part_of", "BFO:0000050")],
        replaces=_plain(tags["alt_id"]),
    )


def _plain(values: list[str]) -> list[str]:
    return [_unescaped(match[0]) for match in map(_PLAIN.match, values) if match and match[0]]


def _quoted(values: list[str]) -> list[tuple[str, str]]:
    return [(_unescaped(match[1]), match[2]) for match in map(_QUOTED.match, values) if match]


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda match: " " if match[1] in "nWt" else match[1], text).strip()


def read_cell_types(path: str | os.PathLike[str]) -> dict[str, pd.DataFrame]:
    """A graph's `cell_types` and `is_a`. The anatomy, processes and proteins that cl.obo imports are left out."""
    terms = read_obo(path)
    if ROOT in terms:
        terms = {id_: terms[id_] for id_ in terms if id_.startswith("CL:") or ROOT in ancestors(id_, terms)}
    nodes = [(id_, term.name, term.definition, term.synonyms, term.replaces) for id_, term in terms.items()]
    edges = [(id_, parent) for id_, term in terms.items() for parent in term.is_a if parent in terms]
    return {
        "cell_types": pd.DataFrame(nodes, columns=["id", "name", "definition", "synonyms", "replaces"]),
        "is_a": pd.DataFrame(edges, columns=["child", "parent"]),
    }


def ancestors(id_: str, terms: Mapping[str, Term], *, wholes: bool = False) -> set[str]:
    """The term and all that it is a kind of; with `wholes`, also all that it is a part of."""
    reached, waiting = set(), [id_]
    while waiting:
        if (term := waiting.pop()) in terms and term not in reached:
            reached.add(term)
            waiting += terms[term].is_a + terms[term].part_of * wholes
    return reached
