"""The project's own, model-labelled table of cell types: checked, then turned into edges."""

import tomllib
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from knowledge.recipe import KNOWLEDGE
from knowledge.recipe.materials import Materials, Tables, marker_edges
from schilda.errors import InputError
from schilda.graph.profiles import rank_weight
from schilda.graph.schema import SPECIES

ANYWHERE = "any"
AGAINST = "against"
USAGES = ("common", "occasional", "rare")
_REQUIRED = {"name", "usage", "tissues", "differs"}
_OPTIONAL = {"lineage", "called", "markers", "nuclei", "mouse", AGAINST, "variants"}
_LISTS = {
    "markers": ("human", "cells"),
    "nuclei": ("human", "nuclei"),
    "mouse": ("mouse", "cells"),
    AGAINST: ("human", AGAINST),
}

Entry = dict[str, Any]


class Profile(NamedTuple):
    species: str
    name: str
    tissues: list[str]
    symbols: list[str]


def read(materials: Materials, folder: Path = KNOWLEDGE / "cell_types") -> Tables:
    entries = _checked_entries(sorted(folder.glob("*.toml")), materials)
    markers = [row for id_, entry in entries.items() for row in _markers(id_, entry, materials)]
    homes = {
        (id_, materials.tissues.by_label[tissue], 1.0)
        for id_, entry in entries.items()
        for tissue in _tissues(entry)
    }
    notes = [_notes(id_, entry) for id_, entry in entries.items()]
    return {
        "marker_of": marker_edges(
            pd.DataFrame(markers, columns=["gene", "cell_type", "weight", "species", "tissue", "profile"])
        ),
        "found_in": pd.DataFrame(list(homes), columns=["cell_type", "tissue", "weight"]),
        "cell_type_notes": pd.DataFrame(
            notes, columns=["cell_type", "usage", "lineage", "widespread", "called", "differs"]
        ),
    }


def _profiles(entry: Entry) -> Iterator[Profile]:
    for key, (species, name) in _LISTS.items():
        yield Profile(species, name, [], entry.get(key, "").split())
    for variant in entry.get("variants", []):
        tissues = [tissue for tissue in variant.get("tissues", []) if tissue != ANYWHERE]
        yield Profile(variant["species"], variant["context"], tissues, variant["markers"].split())


def _tissues(entry: Entry) -> set[str]:
    return set(entry["tissues"]).union(*(profile.tissues for profile in _profiles(entry))) - {ANYWHERE}


def _markers(id_: str, entry: Entry, materials: Materials) -> Iterator[tuple]:
    seen: Counter[tuple[str, str]] = Counter()
    for species, name, tissues, symbols in _profiles(entry):
        seen[species, name] += 1
        profile = name if seen[species, name] == 1 else f"{name} {seen[species, name]}"
        tissue = materials.tissues.by_label[tissues[0]] if tissues else ""
        genes = dict.fromkeys(materials.genes.find(symbol, species) for symbol in symbols)
        for rank, gene in enumerate(genes):
            yield gene, id_, -1.0 if profile == AGAINST else rank_weight(rank), species, tissue, profile


def _notes(id_: str, entry: Entry) -> tuple:
    lineage, widespread = entry.get("lineage", False), ANYWHERE in entry["tissues"]
    return id_, entry["usage"], lineage, widespread, entry.get("called", []), entry["differs"]


def _checked_entries(paths: Iterable[Path], materials: Materials) -> dict[str, Entry]:
    entries: dict[str, Entry] = {}
    files: dict[str, str] = {}
    faults = []
    for path in paths:
        for id_, entry in _parsed(path).items():
            repeats = [f"is also in {files[id_]}"] if id_ in files else []
            found = _faults_of_form(entry) or list(_faults_of_content(id_, entry, materials))
            faults += [f"{path.name}: {id_} {fault}" for fault in repeats + found]
            entries[id_], files[id_] = entry, path.name
    if faults:
        raise InputError("The table of cell types cannot be used. Correct these:\n" + "\n".join(faults))
    return entries


def _parsed(path: Path) -> dict[str, Entry]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8"))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path.name} is not valid TOML: {error}. Correct it.") from error


def _faults_of_form(entry: Entry) -> list[str]:
    faults = [f"lacks {key!r}" for key in sorted(_REQUIRED - entry.keys())]
    faults += [f"has the unknown key {key!r}" for key in sorted(entry.keys() - _REQUIRED - _OPTIONAL)]
    return faults + [
        "has a variant without a context, a known species or markers"
        for variant in entry.get("variants", [])
        if variant.get("species") not in SPECIES or not {"context", "markers"} <= variant.keys()
    ]


def _faults_of_content(id_: str, entry: Entry, materials: Materials) -> Iterator[str]:
    if id_ not in materials.cell_types.live:
        yield "is not a live Cell Ontology term"
    elif entry["name"] != materials.cell_types.label(id_):
        yield f"is named {materials.cell_types.label(id_)!r}, not {entry['name']!r}"
    if entry["usage"] not in USAGES:
        yield f"has the unknown usage {entry['usage']!r}"
    for tissue in sorted(_tissues(entry) - materials.tissues.by_label.keys()):
        yield f"has the unknown tissue {tissue!r}"
    for species, _, _, symbols in _profiles(entry):
        for symbol in symbols:
            if not materials.genes.find(symbol, species):
                yield f"has the unknown {species} gene {symbol!r}"
