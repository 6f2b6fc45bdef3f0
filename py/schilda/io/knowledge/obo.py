"""Ontologies in OBO format, such as the Cell Ontology's cl.obo and the Gene Ontology's go-basic.obo."""

import io
import logging
import os
from codecs import BOM_UTF8
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

import pandas as pd

from schilda.errors import InputError, listed
from schilda.graph.additions import ROOT
from schilda.io.file_contents import contents
from schilda.io.limits import check_limit

logger = logging.getLogger(__name__)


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
    stanzas = _stanzas(Path(path))
    obsolete = {id_ for id_, tags in stanzas.items() if any(each.obsolete for each in tags["is_obsolete"])}
    terms = {id_: _term(id_, tags) for id_, tags in stanzas.items() if id_ not in obsolete}
    if not terms:
        raise InputError(f"{path} has no [Term]. Give the ontology in OBO format, not OWL or JSON.")
    for id_ in sorted(obsolete):
        successors = [str(clause.term) for clause in stanzas[id_]["replaced_by"]]
        if len(successors) == 1 and successors[0] in terms:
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


def _stanzas(path: Path) -> dict[str, dict[str, list[Any]]]:
    """Each term's clauses by tag. A term may be given in several parts."""
    import fastobo

    data = contents(path.expanduser(), text=True).removeprefix(BOM_UTF8)
    try:
        frames = fastobo.load(io.BytesIO(data + b"\n"), threads=1)
    except (SyntaxError, OSError, ValueError) as error:
        raise InputError(
            f"{path} is not a whole OBO file ({error}). Download it again, in OBO format, not OWL or JSON."
        ) from error
    stanzas: dict[str, dict[str, list[Any]]] = {}
    for frame in frames:
        if isinstance(frame, fastobo.term.TermFrame):
            tags = stanzas.setdefault(str(frame.id), defaultdict(list))
            for clause in frame:
                tags[clause.raw_tag()].append(clause)
    return stanzas


def _term(id_: str, tags: Mapping[str, list[Any]]) -> Term:
    return Term(
        name=next((clause.name for clause in tags["name"]), id_),
        definition=next((clause.definition for clause in tags["def"]), ""),
        # Broad, narrow and related synonyms are names of other things.
        synonyms=sorted({each.synonym.desc for each in tags["synonym"] if each.synonym.scope == "EXACT"}),
        is_a=list(dict.fromkeys(str(clause.term) for clause in tags["is_a"])),
        part_of=[
            str(each.term) for each in tags["relationship"] if str(each.typedef) in ("part_of", "BFO:0000050")
        ],
        replaces=[str(clause.alt_id) for clause in tags["alt_id"]],
    )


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
