"""One name for the spellings of a factor."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from schilda.graph.factors import spelling_key
from schilda.graph.knowledge import Graph

_GREEK_NAMES = re.compile("alpha|beta|gamma|delta|epsilon|kappa")


def merged_names(names: Sequence[str], texts: Sequence[str], graph: Graph) -> list[str]:
    """For each name, with the abstract that it came from: the graph's spelling, or else the commonest."""
    held = graph.table("factors")["name"].to_pylist()
    keys = _keys([*names, *held], graph)
    short = _abbreviations(names, texts)
    keys |= {name: keys.get(short[key], key) for name in names if (key := spelling_key(name)) in short}
    chosen: dict[str, str] = {}
    counts = Counter(names)
    for name in [*held, *sorted(counts, key=lambda name: (-counts[name], len(name), name))]:
        chosen.setdefault(keys[name], name)
    return [chosen[keys[name]] for name in names]


def _keys(names: Iterable[str], graph: Graph) -> dict[str, str]:
    """IL-1 beta joins IL1B. Aliases are not followed: they would turn amyloid beta into APP."""
    keys = {name: spelling_key(name) for name in names}
    symbols = {symbol.casefold() for symbol in graph.genes.symbols(np.arange(len(graph.genes)))}
    clipped = {name: _GREEK_NAMES.sub(lambda word: word[0][0], key) for name, key in keys.items()}
    return keys | {name: key for name, key in clipped.items() if key in symbols and len(key) > 3}


def _abbreviations(names: Sequence[str], texts: Sequence[str]) -> dict[str, str]:
    """From "lipopolysaccharide (LPS)", unless the abstracts give LPS another meaning too."""
    meanings: dict[str, set[str]] = defaultdict(set)
    for name, text in zip(names, texts, strict=True):
        for short in re.findall(rf"(?i){re.escape(name)} \(([^\s()]{{2,12}})\)", text):
            if re.match(".*?".join(map(re.escape, spelling_key(short))), spelling_key(name)):
                meanings[short].add(spelling_key(name))
    return {min(full): short for short, full in meanings.items() if len(full) == 1}
