"""From a cell type in a person's or a model's own words to ontology terms."""

import re
from collections.abc import Iterator
from itertools import combinations

from schilda.graph.ontology import Ontology

# Terms such as "cell" and "eukaryotic cell" place a name nowhere.
LEAST_INFORMATION = 1.0
_LONGEST_NAME = 8
_NO_TYPE = {"", "unknown", "none", "n/a", "na", "nan", "null", "unclassified", "undetermined", "unassigned"}
# Dropping one of these words would turn the name into something that it does not say.
_NOT_ITS_PARTS = re.compile(
    r"\b(not|non|no)\s|\b(doublet|multiplet)s?\b|^(cluster|group)\s+\w+$", re.IGNORECASE
)
_ABBREVIATION = re.compile(r"[a-z]?[A-Z]{2,4}s?")
# Lin's similarity, from which two terms are of one family.
RELATED = 0.5
_CLIPPED = {
    "baso": "basophil",
    "eos": "eosinophil",
    "ery": "erythroid",
    "eryth": "erythroid",
    "macro": "macrophage",
    "mem": "memory",
    "mono": "monocyte",
    "neut": "neutrophil",
    "neutro": "neutrophil",
    "prog": "progenitor",
    "reg": "regulatory",
}


def says_none(name: str) -> bool:
    return name.strip(" .").casefold() in _NO_TYPE


def nearest_term(name: str, ontology: Ontology) -> int | None:
    """The term of that name, or else of the most of its words: "tumour-infiltrating CD8 T cell" is a CD8 T cell."""
    known = known_name(name, ontology)[0]
    return None if known is None else ontology.find(known)


def known_name(name: str, ontology: Ontology) -> tuple[str | None, bool]:
    """The nearest wording that the ontology knows, and whether it keeps all of the name's words."""
    if says_none(name):
        return None, False
    if whole := _known_spelling(name, ontology):
        return whole, True
    parts = (_known_spelling(part, ontology) for part in _parts(name.replace("_", " ")))
    known = (part for part in parts if part and ontology.information[ontology.find(part)] > LEAST_INFORMATION)
    first = next(known, None)
    if first is None or not _is_abbreviation(first):
        return first, False
    # An abbreviation has many meanings, so it may only refine what the other words say.
    words = next((part for part in known if not _is_abbreviation(part)), None)
    if words is None:
        return first, False
    said, meant = ontology.meanings(words)[0], ontology.meanings(first)[0]
    return (
        first if ontology.similarity(said, meant) >= RELATED or ontology.is_a(meant, said) else words
    ), False


def _is_abbreviation(name: str) -> bool:
    return _ABBREVIATION.fullmatch(name) is not None


def _known_spelling(name: str, ontology: Ontology) -> str | None:
    if not any(map(str.isalpha, name)):  # A cluster's number is no 2-cell embryo.
        return None
    spelled_out = re.sub(r"[a-z]+", lambda word: _CLIPPED.get(word[0], word[0]), name.casefold())
    # "CD14+ Mono" and "CD14 Mono" are one name.
    spellings = (name, name.replace("+", " "), spelled_out, spelled_out.replace("+", " "))
    return next((text for text in dict.fromkeys(spellings) if ontology.find(text) is not None), None)


def _parts(name: str) -> Iterator[str]:
    text = re.sub(r"\bcells?\b|\(.*?\)|^[A-Z]\.\s", " ", name).strip()  # The C of "C. Plexus" is no C cell.
    words = [] if _NOT_ITS_PARTS.search(text) else text.split()[-_LONGEST_NAME:]
    for count in range(len(words), 0, -1):
        # The last words come first, since in English they say what a thing is.
        for kept in combinations(words[::-1], count):
            yield " ".join(kept[::-1])
