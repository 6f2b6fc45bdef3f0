"""A cell type's name as biologists write it on a figure.

data/short_names.tsv has the types that the graph has markers for, and is model-labelled. A rule covers the rest.
"""

import csv
import re
from functools import cache
from importlib.resources import files

from schilda.graph.ontology import Ontology

# Leaves room in a legend of 28 characters for a gene in brackets.
LONGEST = 24
_REWRITES = (
    (r" \((sensu [^)]*|Homo sapiens|Mmus|Hsap|Primate|metazoa)\)|, (human|mouse|mammalian)$", ""),
    (r",? alpha-beta\b", ""),
    (r"-positive\b,?", "+"),
    (r"-negative\b,?", "-"),
    (r"natural killer", "NK"),
    (r"dendritic cell", "DC"),
    (r"smooth muscle cell", "SMC"),
    (r"endothelial cell", "EC"),
    (r"(?:the )?epithelium (?:proper )?of ", ""),
    (r"^(.+?) of (?:the )?(.+)$", r"\2 \1"),
    (r" cell\b", ""),
)


def short_name(term: int, ontology: Ontology) -> str:
    """The listed name, or else the shortened one. Where that is still long, the nearest broader type's."""
    if not ontology.ids[term].startswith("CL:"):
        return ontology.names[term]
    nearest_first = sorted(ontology.ancestors(term).tolist(), key=lambda each: -ontology.information[each])
    names = (_listed().get(ontology.ids[each]) or shortened(ontology.names[each]) for each in nearest_first)
    return next((name for name in names if len(name) <= LONGEST), ontology.names[term])


def shortened(name: str) -> str:
    for pattern, replacement in _REWRITES:
        name = re.sub(pattern, replacement, name)
    return name[:1].upper() + name[1:]


def terms_called(name: str, ontology: Ontology) -> list[int]:
    """The listed terms with this short name, in any case."""
    ids = (term for term, short in _listed().items() if short.casefold() == name.casefold())
    return [ontology.index[term] for term in ids if term in ontology.index]


@cache
def _listed() -> dict[str, str]:
    lines = (files("schilda") / "data" / "short_names.tsv").read_text(encoding="utf-8").splitlines()
    rows = csv.reader((line for line in lines if line.startswith("CL:")), delimiter="\t")
    return {term: short for term, short, _ in rows}
