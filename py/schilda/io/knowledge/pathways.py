"""Pathways as users download them: GMT, GO annotations (GAF) and Reactome's gene table."""

import logging
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from schilda.build.base_graph import Pathways
from schilda.errors import InputError, arg, listed
from schilda.io.file_contents import first_bytes, text_lines
from schilda.io.knowledge.obo import Term, ancestors, read_obo
from schilda.io.markers.gene_sets import as_gene_sets, is_gmt

logger = logging.getLogger(__name__)

COLUMNS = ["gene", "pathway", "name"]
GAF_COLUMNS, REACTOME_COLUMNS = 15, 6
REACTOME_SPECIES = {"human": "Homo sapiens", "mouse": "Mus musculus"}
_GAF = re.compile(rb"!gaf-version|\tGO:\d{7}\t")
_REACTOME = re.compile(rb"\bR-[A-Z]{3}-\d+")
_OBO = re.compile(rb"format-version:|\[Term\]")


def read_pathways(given: Any, species: str) -> list[Pathways]:
    """A mapping or a file, or a list of them. An OBO file among them gives GO annotations their terms."""
    items = [] if given is None else list(given) if isinstance(given, list | tuple) else [given]
    kinds = [_kind(item) for item in items]
    ontologies = [read_obo(item) for item, kind in zip(items, kinds, strict=True) if kind == "obo"]
    if ontologies and "gaf" not in kinds:
        raise InputError(
            "An OBO file names pathways but has no genes. Give GO's annotations (.gaf) with it; an ontology "
            f"of cell types goes to {arg.ontology}."
        )
    terms = {id_: term for ontology in ontologies for id_, term in ontology.items()}
    return [
        _read(item, kind, terms, species) for item, kind in zip(items, kinds, strict=True) if kind != "obo"
    ]


def _kind(item: Any) -> str:
    if is_gmt(item) or not isinstance(item, str | os.PathLike):
        return "sets"
    start = first_bytes(Path(item).expanduser())
    for kind, pattern in (("obo", _OBO), ("gaf", _GAF), ("reactome", _REACTOME)):
        if pattern.search(start):
            return kind
    raise InputError(
        f"{item} is not a known file of pathways. Give a .gmt file, GO annotations in GAF format, or "
        "Reactome's Ensembl2Reactome_All_Levels.txt, as downloaded."
    )


def _read(item: Any, kind: str, terms: Mapping[str, Term], species: str) -> Pathways:
    title = Path(item).name if isinstance(item, str | os.PathLike) else "your gene sets"
    if kind == "sets":
        rows = [(gene, name, name) for name, genes in as_gene_sets(item).items() for gene in genes]
        return Pathways(title, pd.DataFrame(rows, columns=COLUMNS))
    return Pathways(
        title, read_gaf(item, terms) if kind == "gaf" else read_reactome(item, species), whole=True
    )


def read_gaf(path: str | os.PathLike[str], terms: Mapping[str, Term]) -> pd.DataFrame:
    """Biological processes, less those marked NOT. With `terms`, a gene also joins every process above its own."""
    direct = {
        (fields[2], fields[4])
        for fields in _rows(path, GAF_COLUMNS, "GO's annotation format (GAF)")
        if fields[8] == "P" and "NOT" not in fields[3].upper().split("|")
    }
    if not direct:
        raise InputError(f"{path} has no annotation to a biological process. Give the whole GAF file.")
    if not terms:
        logger.warning(
            "Without GO's own file, the processes of %s have no names and lack the genes of their subprocesses. "
            "Give go-basic.obo with it.",
            Path(path).name,
        )
        return pd.DataFrame(sorted((gene, id_, id_) for gene, id_ in direct), columns=COLUMNS)
    current = {old: id_ for id_, term in terms.items() for old in term.replaces}
    above = {id_: ancestors(current.get(id_, id_), terms, wholes=True) for id_ in {id_ for _, id_ in direct}}
    if not any(above.values()):
        raise InputError(
            f"The OBO file has none of the terms of {path}: {listed(above, 3)}. Give go-basic.obo."
        )
    members = sorted({(gene, process) for gene, id_ in direct for process in above[id_]})
    return pd.DataFrame([(gene, id_, terms[id_].name) for gene, id_ in members], columns=COLUMNS)


def read_reactome(path: str | os.PathLike[str], species: str) -> pd.DataFrame:
    """The rows of the species, or else of the other one. Its columns are gene, id, address, name, evidence, species."""
    by_species: dict[str, set[tuple[str, str, str]]] = {name: set() for name in REACTOME_SPECIES.values()}
    for number, fields in enumerate(_rows(path, REACTOME_COLUMNS, "Reactome's gene table")):
        if not number and len(fields) > REACTOME_COLUMNS and fields[3].startswith("R-"):
            raise InputError(f"{path} lists physical entities. Give Ensembl2Reactome_All_Levels.txt instead.")
        if fields[5] in by_species:
            by_species[fields[5]].add((fields[0], fields[1], fields[3]))
    if not (rows := by_species[REACTOME_SPECIES[species]] or max(by_species.values(), key=len)):
        raise InputError(f"{path} has no row for {' or '.join(by_species)}. Give the whole table.")
    return pd.DataFrame(sorted(rows), columns=COLUMNS)


def _rows(path: str | os.PathLike[str], columns: int, form: str) -> Iterator[list[str]]:
    for number, line in enumerate(text_lines(Path(path)), 1):
        fields = [field.strip(' "\n') for field in line.split("\t")]
        if not any(fields) or fields[0].startswith("!"):
            continue
        if len(fields) < columns:
            raise InputError(
                f"Line {number} of {path} has {len(fields)} of the {columns} tab-separated columns of {form}. "
                "Give the file as it was downloaded."
            )
        yield fields
