"""One data set's labels as ontology terms."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from schilda.errors import InputError, arg, listed
from schilda.graph.free_text import known_name
from schilda.graph.knowledge import Graph
from schilda.graph.ontology import Ontology, name_key

_ID = re.compile(r"CL[:_]\d+", re.IGNORECASE)
# Lets an organ lack one of the labels without being ruled out.
_STRAY = 0.02


@dataclass(frozen=True)
class Match:
    """
    terms: what the label means; several where it lists ids, of which any is right.
    how: "exact", "organ" (one of several meanings), "partial" (words were dropped), "given" or "none".
    """

    terms: tuple[int, ...] = ()
    how: str = "none"


def match_labels(labels: Iterable[str], graph: Graph, given: Mapping[str, str]) -> dict[str, Match]:
    """A label of several meanings is read by the company it keeps, and never by what was predicted."""
    ontology, matches, wordings = graph.cell_types, {}, {}
    for label in dict.fromkeys(labels):
        if label in given:
            matches[label] = Match((_given_term(given[label], ontology),), "given")
        elif ids := _ID.findall(label):
            terms = tuple(term for term in map(ontology.find, ids) if term is not None)
            matches[label] = Match(terms, "exact") if len(terms) == len(ids) else Match()
        else:
            wording, whole = known_name(label, ontology)
            matches[label] = Match()
            if wording is not None:
                wordings[label] = wording
                matches[label] = Match(tuple(ontology.meanings(wording)), "exact" if whole else "partial")
    usage = _organ_usage([match.terms for match in matches.values() if match.terms], graph)
    for label, wording in wordings.items():
        matches[label] = _in_organ(matches[label], wording, usage, graph)
    return matches


def _given_term(name: str, ontology: Ontology) -> int:
    if (term := ontology.find(name)) is None:
        near = listed(ontology.names[term] for term in ontology.suggest(name))
        raise InputError(
            f"{arg.terms} names {name!r}, which is no Cell Ontology name or id. Near names: {near}."
        )
    return term


def _organ_usage(meanings: list[tuple[int, ...]], graph: Graph) -> np.ndarray:
    """How often each type is a label in the organ that suits these labels best."""
    organs = graph.found_in.get("organs")
    if organs is None or not organs.nnz or not meanings:
        return np.zeros(len(graph.cell_types))
    table = organs[:, np.unique(organs.indices)].toarray()
    fit = np.sum([np.log(table[list(terms)].max(axis=0) + _STRAY) for terms in meanings], axis=0)
    return table[:, fit.argmax()]


def _in_organ(match: Match, wording: str, usage: np.ndarray, graph: Graph) -> Match:
    ontology, usual, key = graph.cell_types, match.terms[0], name_key(wording)
    is_its_name = key == name_key(ontology.names[usual])
    term = usual if is_its_name else max(match.terms, key=lambda term: usage[term])
    spelled_out = wording.strip().casefold().removesuffix("s") == ontology.names[usual].casefold()
    if not (usage[term] or spelled_out or graph.notes.widespread[term]):
        # In a pancreas, "ductal" is short for the one ductal cell that lives there.
        local = [
            below
            for below in ontology.descendants(term).tolist()
            if usage[below] and set(key.split()) <= set(name_key(ontology.names[below]).split())
        ]
        term = local[0] if len(local) == 1 else term
    in_doubt = term != usual or not (is_its_name or all(ontology.compatible(term, t) for t in match.terms))
    return replace(match, terms=(term,), how="organ" if in_doubt and match.how == "exact" else match.how)
