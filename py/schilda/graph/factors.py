"""One name for a factor that acts on cells, and its gene where it is one.

Papers write PTEN, Pten KO and "PTEN knockdown" for one factor, and alcohol or EtOH for another.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

import pandas as pd

from schilda.graph import factor_synonyms, proteins
from schilda.graph.genes import Genes

# What a factor's entity starts with, in triples and as an id.
FACTOR = "FACTOR:"

_GREEK = re.compile("[\u03b1-\u03c9]")
# miR-1-2 is not miR-12, and NAD+ is not NAD.
_IGNORED_PUNCTUATION = re.compile(r"(?<!\d)[^\w+]+|[^\w+]+(?!\d)")
_GENETIC = {
    "knockout": "[cdi]?KO|knock-?out|deletion|ablation|deficiency|loss|loss[- ]of[- ]function|LOF|null",
    "knockdown": "KD|knock-?down|silencing|s[hi]RNA|down-?regulation",
    "overexpression": "OE|over-?expression|up-?regulation",
    "mutation": "mutations?|mutant|haploinsufficiency",
}
_ACTIONS = _GENETIC | {
    "inhibition": "inhibition|inhibitors?|blockade|antagonists?|antagonism|inactivation|neutralization",
    "activation": "activation|agonists?|agonism",
    "withdrawal": "withdrawal|depletion",
}
_ACTION = re.compile(
    r"(?:conditional |genetic |pharmacological )?(?P<factor>.+?)(?: conditional| gene| signall?ing| pathway)* (?:"
    + "|".join(f"(?P<{action}>{words})" for action, words in _ACTIONS.items())
    + ")",
    re.IGNORECASE,
)
# Words that say no more than that the factor was given, and a last remark in brackets.
_FILLER = re.compile(
    r"^(recombinant|exogenous) | \([^()]*\)$"
    r"|(?<=.) (treatment|exposure|administration|application|supplementation|injection|infection|model)$",
    re.IGNORECASE,
)
_NUMBER_APART = re.compile(r" (?=\d+$)")
# Shorter names, and aliases with no digit, are more often a chemical's abbreviation than a gene.
_SHORTEST_SYMBOL, _SHORTEST_ALIAS = 3, 4


class Parts(NamedTuple):
    """The `whole` name "Pten cKO" has the `stem` "Pten" and the `action` "knockout"."""

    whole: str
    stem: str
    action: str


def spelling_key(name: str) -> str:
    """What is left without case, hyphens and spaces, with Greek letters written out."""
    text = unicodedata.normalize("NFKC", name).casefold()
    text = _GREEK.sub(lambda letter: unicodedata.name(letter[0]).split()[-1].lower(), text)
    return re.sub(r"[^\w+]", "-", _IGNORED_PUNCTUATION.sub("", text))


def split_name(name: str) -> Parts:
    whole = _FILLER.sub("", _FILLER.sub("", name)) or name
    match = _ACTION.fullmatch(whole)
    return Parts(whole, match["factor"], match.lastgroup or "") if match else Parts(whole, whole, "")


@cache
def _synonyms() -> dict[str, str]:
    return {
        spelling_key(other): name
        for name, others in (factor_synonyms.GENES | factor_synonyms.OTHERS).items()
        for other in [name, *filter(None, others.split("; "))]
    }


def usual_name(name: str) -> str:
    """By the tables of synonyms alone."""
    return _synonyms().get(spelling_key(name), name)


def is_no_gene(name: str) -> bool:
    """Whether this is a known chemical, stimulus or family of genes."""
    return usual_name(name) in factor_synonyms.OTHERS


def identify(names: Iterable[str], genes: Genes) -> pd.DataFrame:
    """For each name: the `factor`'s one name, its human `gene` or "", and any `action` that the name holds.

    An action is taken off only where what remains is known, so "optogenetic inhibition" stays whole.
    """
    parts = [split_name(name) for name in names]
    rows = []
    for part, gene in zip(parts, _symbols(parts, genes), strict=True):
        if gene or is_no_gene(part.stem):
            rows.append((gene or usual_name(part.stem), gene, part.action))
        else:
            rows.append((part.whole, "", ""))
    table = pd.DataFrame(rows, columns=["factor", "gene", "action"], dtype=object)
    keys = {name: spelling_key(name) or name for name in table.factor}
    spellings: dict[str, str] = {}
    for name in [*filter(None, table.gene), *dict(Counter(table.factor).most_common())]:
        spellings.setdefault(keys[name], name)
    table["factor"] = table.gene.where(table.gene != "", table.factor.map(keys).map(spellings))
    return table


def named_within(names: Sequence[str], genes: Genes) -> set[str]:
    """The spelling keys of the factors that these names, or any run of their words, stand for.

    "Chronic alcohol exposure" holds ethanol, and "LPS + IFN-gamma" holds LPS and IFNG.
    """
    runs = set(names)
    for words in (name.translate(str.maketrans("()/,", "    ")).split() for name in names):
        runs |= {" ".join(words[start:end]) for end in range(1, len(words) + 1) for start in range(end)}
    return set(map(spelling_key, identify(runs, genes).factor))


def _symbols(parts: Sequence[Parts], genes: Genes) -> list[str]:
    stems = [_NUMBER_APART.sub("", usual_name(part.stem)) for part in parts]
    found = genes.resolve(stems, "human")
    symbols = iter(genes.symbols(found[found >= 0]))
    candidates = [next(symbols) if at >= 0 else "" for at in found]
    return [
        symbol if symbol and _is_credible(stem, part.action, symbol) else ""
        for part, stem, symbol in zip(parts, stems, candidates, strict=True)
    ]


def _is_credible(stem: str, action: str, symbol: str) -> bool:
    plain = proteins.plain(stem)
    if is_no_gene(stem):
        return False
    if action in _GENETIC or proteins.meanings(stem, "human"):
        return True
    if plain == proteins.plain(symbol):
        return bool(action) or len(plain) >= _SHORTEST_SYMBOL
    # `resolve` also takes MET-1 for a repeated MET, as it would be in a matrix.
    is_repeat = plain[:-1].rstrip("-._") == symbol.upper() and plain[-1].isdigit()
    is_numbered = any(map(str.isdigit, plain)) or not stem.isascii()
    return len(plain) >= _SHORTEST_ALIAS and is_numbered and not is_repeat
