"""Abstracts, and what may be quoted from them."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate

RETRACTED = "Retracted Publication"
_SENTENCE_END = re.compile(r"(?<=[.!?]) (?![a-z]+\b(?!-)|\d+\b(?!-)|[(\[])")
# Models retype dashes and quotation marks in plain forms.
_PLAIN = str.maketrans("\u2010\u2012\u2013\u2014\u2212\u2018\u2019\u2032\u201c\u201d", "-----'''\"\"")
_SHORTEST_QUOTATION = 3


@dataclass(frozen=True)
class Abstract:
    """`fault` says why a paper that was found cannot be read."""

    pmid: str
    title: str = ""
    text: str = ""
    fault: str = ""

    @classmethod
    def of(cls, pmid: str, title: str, text: str, kinds: Iterable[str] = ()) -> "Abstract":
        pmid, title, text = (" ".join(part.split()) for part in (pmid, title, text))
        faults = {
            "no PMID": not re.fullmatch(r"[1-9][0-9]{0,9}", pmid),
            "retracted": RETRACTED in kinds,
            "no abstract": not text,
        }
        return cls(pmid, title, text, next((fault for fault, found in faults.items() if found), ""))

    def sentence_of(self, quotation: str) -> str | None:
        """The whole sentences that hold the quotation, since a fragment can leave out a "not"."""
        sentences = _SENTENCE_END.split(self.text)
        wanted, folded = _folded(quotation).strip("\"'."), [_folded(sentence) for sentence in sentences]
        start = "".join(folded).find(wanted)
        if start < 0 or not wanted or len(quotation.split()) < _SHORTEST_QUOTATION:
            return None
        places = zip(sentences, folded, accumulate(map(len, folded)), strict=True)
        return " ".join(s for s, own, end in places if start < end and end - len(own) < start + len(wanted))

    def names(self, phrase: str) -> bool:
        """Whether the title or text has these words, or their plural. IL-1 is not found in IL-10."""
        words = re.findall(r"[^\W\d_]+|\d+", _plain(phrase))
        pattern = r"(?<![^\W_])" + r"[\W_]*".join(words).removesuffix("s") + r"s?(?![^\W_])"
        return bool(words and re.search(pattern, _plain(f"{self.title} {self.text}")))


def distinct(abstracts: Iterable[Abstract]) -> list[Abstract]:
    """One for each PMID, in an order that the input's does not change, so that cached replies are found."""
    best: dict[str | int, Abstract] = {}
    for position, abstract in enumerate(abstracts):
        key = position if abstract.fault == "no PMID" else abstract.pmid
        best[key] = max(best.get(key, abstract), abstract, key=_preference)
    return sorted(best.values(), key=lambda abstract: (len(abstract.pmid), abstract.pmid))


def _preference(abstract: Abstract) -> tuple[bool, int, str, str]:
    return abstract.fault == "retracted", len(abstract.text), abstract.text, abstract.title


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).translate(_PLAIN).casefold()


def _folded(text: str) -> str:
    return "".join(_plain(text).split())
