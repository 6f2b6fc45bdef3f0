"""The cell types that a sample's description names as all that was sorted or subclustered."""

import re
from collections.abc import Callable

from schilda.graph.free_text import LEAST_INFORMATION
from schilda.graph.ontology import Ontology

_LEUKOCYTE, _LYMPHOCYTE, _T_CELL = "CL:0000738", "CL:0000542", "CL:0000084"
# Model-labelled: gates and compartments that are wider than the term of their name, or have none.
_COMPARTMENTS = {
    "immune": (_LEUKOCYTE,),
    "cd45+": (_LEUKOCYTE,),
    "lymphoid": (_LYMPHOCYTE,),
    "tils": (_LYMPHOCYTE,),
    "cd3+": (_T_CELL,),
    "b": ("CL:0000945",),
    "myeloid": ("CL:0000763", "CL:0000451"),
    "cd34+": ("CL:0008001",),
    "hspcs": ("CL:0008001",),
    **dict.fromkeys(("epithelial", "epcam+"), ("CL:0000066",)),
    **dict.fromkeys(("endothelial", "cd31+"), ("CL:0000115",)),
    "neun+": ("CL:0000540",),
    "cafs": ("CL:0000057",),
    "tams": ("CL:0000235",),
    **dict.fromkeys(
        ("stromal", "mesenchymal"), ("CL:0002320", "CL:0008019", "CL:0008034", "CL:0000192", "CL:0000115")
    ),
}
# The plural tells "T cells" from "T cell lymphoma" and "T cell-depleted".
_CELLS = re.compile(r"cells|nuclei|subsets|subclusters|compartment")
_TYPE = re.compile(
    r"\w*(cytes|blasts|clasts|phages|phils|neurons|glia|progenitors)|(treg|til|ilc|[cp]?dc|caf|tam|hspc|opc|ec)s"
)
# These leave the sample as wide as its tissue.
_UNSORTED = {
    "single",
    "all",
    "total",
    "live",
    "whole",
    "mononuclear",
    "human",
    "mouse",
    "unsorted",
    "dissociated",
}
# Samples of stem, progenitor or tumour cells hold what these give rise to, or lie among, as well.
_NEVER_PURE = {"CL:0000034", "CL:0011026", "CL:0001063", "CL:0001064"}
_NOT_ALL = re.compile(
    r"\b(without|no|not|non|minus|except|includ\w+|exclud\w+|lack\w+|deplet\w+|remov\w+|with|rich|plus|mostly"
    r"|derived|differentiat\w+|organoids?)\b"
)
_PARTS = re.compile(r"[,;:()]|\b(?:from|of|in|sorted|isolated|purified)\b")
_AND = re.compile(r"\band\b|&|/")
_LONGEST_NAME = 5


def find_enriched_types(text: str, cell_types: Ontology, is_tissue: Callable[[str], bool]) -> tuple[str, ...]:
    """Cell Ontology ids; none unless every group of cells that the text lists is understood."""
    lower = re.sub(r"[- ]positive\b", "+", text.casefold().replace("_", " "))
    if _NOT_ALL.search(lower):
        return ()
    found: list[str] = []
    for part in _PARTS.split(lower):
        names = [name.split() for name in _AND.split(part)]
        cut = [_up_to_noun(words) for words in names]
        if not any(cut):
            continue
        if not cut[-1] and not is_tissue(" ".join(names[-1])):
            return ()
        # "T and NK cells" names T cells, and "lung and liver fibroblasts" no more than fibroblasts.
        for words, name in zip(names, cut, strict=True):
            terms = _terms(name or [*words, "cells"], cell_types, is_tissue)
            if terms is None or (not terms and name and len(names) > 1):
                return ()
            found += terms
    if _NEVER_PURE.intersection(found):
        return ()
    return tuple(term for term in dict.fromkeys(found) if term in cell_types.index)


def _up_to_noun(words: list[str]) -> list[str]:
    nouns = (at for at, word in enumerate(words) if _CELLS.fullmatch(word) or _TYPE.fullmatch(word))
    return words[: next(nouns, -1) + 1]


def _terms(
    words: list[str], cell_types: Ontology, is_tissue: Callable[[str], bool]
) -> tuple[str, ...] | None:
    """None if the words name cells that are not understood, and () if they name all of a tissue's cells."""
    name = [word for word in words if not _CELLS.fullmatch(word) and word != "cell"][-_LONGEST_NAME:]
    endings = [" ".join(name[start:]) for start in range(len(name))]
    if not name or name[-1] in _UNSORTED or (name[-1] not in _COMPARTMENTS and any(map(is_tissue, endings))):
        return ()
    if words[-1] == "nuclei" and is_tissue(" ".join(words[-2:])):
        return ()
    found: tuple[str, ...] | None = None
    for start in reversed(range(len(name))):
        terms = _COMPARTMENTS.get(endings[start]) or _known(endings[start], cell_types)
        # The subtypes of "lung fibroblasts" lie below fibroblast, and not all below fibroblast of lung.
        if terms and not (found and is_tissue(name[start])):
            found = terms
    return found


def _known(name: str, cell_types: Ontology) -> tuple[str, ...]:
    terms = (cell_types.find(spelling) for spelling in (name, name.replace("+", " "), name.removesuffix("s")))
    term = next((term for term in terms if term is not None), None)
    return (
        () if term is None or cell_types.information[term] <= LEAST_INFORMATION else (cell_types.ids[term],)
    )
