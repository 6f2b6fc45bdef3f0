"""The tumours that a sample's description names, and the normal cell types that they arise from."""

import re
import tomllib
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

TABLE = Path(__file__).parent.parent / "data" / "tumours.toml"

_ANY_TUMOUR = re.compile(r"tumor|cancer|malignan|neoplas|metasta|leukemi|\b\w{3,}omas?\b")
_OTHER_OMAS = re.compile(
    r"\b(\w*stroma|\w*stoma(?<!blastoma)|\w*granuloma|glaucoma|coloboma|atheroma|hematoma|trachoma|scotoma|seroma"
    r"|xanthoma|cholesteatoma|endometrioma)s?\b"
)
_NO_TUMOUR = re.compile(
    r"\b(non|no|not|without) ?(tumor|cancer|malignan|neoplas|leukemi)\w*|(tumor|cancer) free"
)
_HEALTHY = re.compile(r"(?<!not )(?<!non )\b(healthy|normal|controls?|non ?diseased)\b")
_POSSESSIVE = re.compile(r"['\N{RIGHT SINGLE QUOTATION MARK}]s\b")
# These are tumours only in capitals.
_ALSO_WORDS = re.compile(r"(?<![BTP][- ])\b(?!ALL|READ)(?i:all|read)\b|\bALL(?= [A-Z]{4})")


class Tumours(NamedTuple):
    """
    named: whether the text names any tumour.
    healthy: whether it says that the sample is healthy, and names none.
    organs: the names of the organs that the tumours' names imply.
    kinds: keys of the table's `origins`; none for a plain "tumour" or "cancer".
    rest: the text without the tumours' names.
    """

    named: bool
    healthy: bool
    metastatic: bool
    organs: list[str]
    kinds: list[str]
    rest: str


def find_tumours(text: str) -> Tumours:
    tokens = re.findall(r"[^\W_]+", _POSSESSIVE.sub("", _ALSO_WORDS.sub(" ", text)))
    rest, rows = [], []
    plain = [_plain(token) for token in tokens]
    start = 0
    while start < len(tokens):
        ends = range(min(start + _longest_name(), len(tokens)), start, -1)
        end = next((end for end in ends if _key(plain[start:end]) in _names()), None)
        if end is None:
            rest.append(tokens[start])
        else:
            rows.append(_names()[_key(plain[start:end])])
        start = end or start + 1
    said = " ".join(plain).replace("tumor necrosis", "")
    affirmed, denials = _NO_TUMOUR.subn("", said)
    named = bool(rows or _ANY_TUMOUR.search(_OTHER_OMAS.sub("", affirmed)))
    return Tumours(
        named=named,
        healthy=not named and bool(denials or _HEALTHY.search(said)),
        metastatic="metasta" in affirmed,
        organs=[row["organ"] for row in rows if row["organ"]],
        kinds=[row["origin"] for row in rows],
        rest=" ".join(rest),
    )


def origins(tumours: Tumours, organs: Iterable[Sequence[str]]) -> tuple[str, ...]:
    """Cell Ontology ids. Each of `organs` is a named tissue and all that it lies in, nearest first."""
    table, kinds = _table(), tumours.kinds
    if tumours.metastatic and not kinds:
        kinds = table["metastasis"]
    elif tumours.named and not kinds:
        tabled = table["by_organ"]
        found = (next((tabled[name] for name in names if name in tabled), table["usual"]) for names in organs)
        kinds = [kind for of_organ in found for kind in of_organ]
    return tuple(dict.fromkeys(term for kind in kinds for term in table["origins"][kind]))


@cache
def _table() -> dict[str, Any]:
    return tomllib.loads(TABLE.read_text(encoding="utf-8"))


@cache
def _names() -> dict[str, dict[str, str]]:
    return {
        _key([_plain(word) for word in re.findall(r"\w+", name)]): row
        for row in _table()["tumours"]
        for name in row["names"].split(", ")
    }


@cache
def _longest_name() -> int:
    return max(name.count(" ") for name in _names()) + 1


def _plain(word: str) -> str:
    return word.casefold().replace("tumour", "tumor").replace("ae", "e")


def _key(words: list[str]) -> str:
    """Only long words lose a plural's s, or MDS would be the same as MD."""
    return " ".join(word.removesuffix("s") if len(word) > 4 else word for word in words)
