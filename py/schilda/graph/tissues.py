"""From a sample's description in free text to its tissues, tumour, stage and sorted cells."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from schilda.graph.enriched_types import find_enriched_types
from schilda.graph.ontology import Ontology, name_key
from schilda.graph.stages import DEVELOPING_TISSUES, developing_tissues, find_stages, without_stage_words
from schilda.graph.tumours import find_tumours, origins

# Everyday words that UBERON lacks, or reads in another sense.
_EVERYDAY = {
    "blood": "pbmc, peripheral blood, cord blood, whole blood, buffy coat, peripheral blood mononuclear cells",
    "bone marrow": "marrow, bm, bmmc",
    "adipose tissue": "fat, adipose, wat",
    "skeletal muscle tissue": "muscle, skeletal muscle, limb muscle, diaphragm",
    "skin of body": "skin, dermal, cutaneous, epidermal",
    "lung": "pulmonary, airway, bal, balf, bronchoalveolar lavage",
    "heart": "cardiac, atrium, ventricle",
    "liver": "hepatic, hepatocellular",
    "kidney": "renal",
    "stomach": "gastric",
    "intestine": "gut, intestinal, bowel",
    "colon": "colonic, colorectal",
    "pancreas": "pancreatic",
    "islet of Langerhans": "islet",
    "brain": "cerebral, cns, neural organoid",
    "cerebral cortex": "cortex, pfc, motor cortex, visual cortex, cortical organoid",
    "hippocampal formation": "hippocampus, hippocampal",
    "retina": "retinal",
    "breast": "mammary, mammary gland",
    "urinary bladder": "bladder",
    "prostate gland": "prostate, prostatic",
    "ovary": "ovaries, ovarian",
    "uterus": "uterine, endometrial",
    "testis": "testes, testicular",
    "placenta": "placental, trophoblast, cytotrophoblast, chorionic villi",
    "esophagus": "oesophagus, esophageal, oesophageal",
    "thyroid gland": "thyroid",
    "adrenal gland": "adrenal",
    "thymus": "thymic",
    "spleen": "splenic",
    "layer of synovial tissue": "synovium, synovial, joint",
    "bone element": "bone",
    "lymph node": "ln",
    "aorta-gonad-mesonephros": "agm",
}
_MOST_CHARACTERS = 400
_LONGEST_NAME = 5
# UBERON has terms such as "wall" and "region", which alone place a sample nowhere.
_VAGUE = {"", "adult", "body", "organ", "part", "region", "wall", "whole", "zone", "layer", "lobe", "stroma"}


@dataclass(frozen=True)
class Site:
    """Where a sample comes from.

    terms: its tissues, the developing ones first; empty if the text named no known tissue.
    tumour: whether the text names one.
    healthy: whether it says healthy, normal, control or non-tumour, and names no tumour.
    origins: Cell Ontology ids of the normal types from which the tumour could arise; empty where any could.
    developing: whether it gives a stage before birth, or in a rodent's first days.
    cell_types: Cell Ontology ids of what was sorted or subclustered, where the text clearly says so.
    """

    text: str | None = None
    terms: tuple[int, ...] = ()
    tumour: bool = False
    healthy: bool = False
    origins: tuple[str, ...] = ()
    developing: bool = False
    cell_types: tuple[str, ...] = ()


def find_site(
    text: str | None, tissues: Ontology, species: str | None = None, cell_types: Ontology | None = None
) -> Site:
    """Read the tissues, tumours and stage that the text names; with `cell_types`, the sorted cells too.

    Ages depend on `species`: E6 is a human blastocyst and a mouse gastrula, and a mouse of 12 weeks is adult.
    """
    if text is None or not text.strip():
        return Site()
    by_name = dict(zip(tissues.names, range(len(tissues)), strict=True))
    if (exact := tissues.index.get(text.strip().upper().replace("_", ":"))) is not None:
        return Site(text, (exact,), developing=tissues.names[exact] in DEVELOPING_TISSUES)
    read = text[:_MOST_CHARACTERS]
    known = _names_with(_words(read), tissues, by_name)
    tumours = find_tumours(read)
    terms = _terms_in(without_stage_words(tumours.rest), known)
    terms += [by_name[organ] for organ in tumours.organs if organ in by_name]
    organs = [_enclosing(term, tissues) for term in terms]
    stages = find_stages(read, species, bool(terms), tumours.named)
    terms = [by_name[name] for name in developing_tissues(stages, organs) if name in by_name] + terms
    return Site(
        text,
        tuple(dict.fromkeys(terms)),
        tumour=tumours.named,
        healthy=tumours.healthy,
        origins=origins(tumours, organs),
        developing=any(tissues.names[term] in DEVELOPING_TISSUES for term in terms),
        cell_types=find_enriched_types(read, cell_types, lambda name: name_key(name) in known)
        if cell_types
        else (),
    )


def _words(text: str) -> list[str]:
    return re.findall(r"[a-z0-9]+", text.casefold())


def _terms_in(text: str, known: dict[str, int]) -> list[int]:
    """Long phrases come before their words."""
    words, terms, start = _words(text), [], 0
    while start < len(words):
        phrases = (
            (end, name_key(" ".join(words[start:end]))) for end in range(start + _LONGEST_NAME, start, -1)
        )
        start, key = next(((end, key) for end, key in phrases if key in known), (start + 1, None))
        if key is not None:
            terms.append(known[key])
    return terms


def _enclosing(term: int, tissues: Ontology) -> list[str]:
    """The names of the tissue and of all that it is a part or a kind of, nearest first."""
    found = [term]
    for each in found:
        found += [parent for parent in tissues.parents_of(each).tolist() if parent not in found]
    return [tissues.names[each] for each in found]


def _names_with(words: list[str], tissues: Ontology, by_name: dict[str, int]) -> dict[str, int]:
    """Keys of the names that share a word with the text; keying all of UBERON would slow every start."""
    stems = "|".join(word.removesuffix("s") for word in words if len(word) > 2 and name_key(word)) or "^$"
    synonyms = tissues.terms["synonyms"].combine_chunks()
    spellings: list[tuple[pa.Array, np.ndarray]] = [
        (synonyms.flatten(), pc.list_parent_indices(synonyms).to_numpy()),
        (tissues.terms["name"].combine_chunks(), np.arange(len(tissues))),
    ]
    known: dict[str, int] = {}
    for names, terms in spellings:
        rows = np.flatnonzero(pc.match_substring_regex(names, stems, ignore_case=True))
        known |= zip(map(name_key, names.take(rows).to_pylist()), terms[rows].tolist(), strict=True)
    for name, others in _EVERYDAY.items():
        if name in by_name:
            known |= {name_key(other): by_name[name] for other in others.split(", ")}
    return {key: term for key, term in known.items() if key not in _VAGUE}
