"""Columns that follow from the labels: coarser levels, and CELLxGENE's term id.

The provenance keeps what each was made from, so that they are made again after a correction.
"""

import logging
import re
from collections.abc import Iterable, Mapping
from typing import Any

from schilda.errors import InputError, listed
from schilda.graph.ontology import Ontology
from schilda.result.columns import exact_term, placed_at
from schilda.result.labels import DOUBLET, states_of
from schilda.result.result import Result, Row, tidy
from schilda.result.short_names import short_name

logger = logging.getLogger(__name__)

LINEAGE = "lineage"
CELLXGENE = "cell_type_ontology_term_id"
CELLXGENE_UNKNOWN = "unknown"
# Schema 7 forbids eukaryotic, Eumycetozoan and animal cell, and wants a term below the root.
_FORBIDDEN = {None, "CL:0000255", "CL:0000257", "CL:0000548", "CL:0000000"}


def with_level(result: Result, to: str | Iterable[str], name: str, ontology: Ontology) -> Result:
    levels = result.provenance.get("levels") or {}
    columns = (name, f"{name}_cl_id", f"{name}_short_name")
    taken = name not in levels and {*columns} & {*result.table, CELLXGENE}
    if taken or not re.fullmatch(r"\w+", str(name)):
        raise InputError(
            f'The level cannot be named {name!r}. Give a word that is no column, such as "broad".'
        )
    terms = [to] if isinstance(to, str) else list(to or ())
    if not terms:
        raise InputError('There is nothing to roll up to. Give "lineage", or terms such as "T cell".')
    ids = terms if terms == [LINEAGE] else [ontology.ids[exact_term(str(term), ontology)] for term in terms]
    added = {column: f"{{key}}_{column}" for column in columns}
    return refreshed(_with_provenance(result, added, levels=levels | {name: ids}), ontology)


def with_cellxgene(result: Result, ontology: Ontology) -> Result:
    table = result.table
    if len(failed := table.cluster[table.status == "failed"]):
        raise InputError(
            f"The requests for clusters {listed(failed)} failed, and CELLxGENE would show them as unknown. "
            "Annotate again, or correct them."
        )
    if len(mixed := table.cluster[table.status == "mixed"]):
        logger.warning("The mixed clusters %s get the id of their first type.", listed(mixed))
    return refreshed(_with_provenance(result, {CELLXGENE: CELLXGENE}), ontology)


def cell_columns(result: Result, key: str) -> dict[str, str]:
    """These columns' names in the table, and in an object."""
    templates = result.provenance.get("cell_columns") or {}
    return {column: template.replace("{key}", key) for column, template in templates.items()}


def refreshed(result: Result, ontology: Ontology) -> Result:
    rows = result.to_dict()["table"]
    for row in rows:
        place = placed_at(row, result.evidence[row["cluster"]])
        for name, ids in (result.provenance.get("levels") or {}).items():
            row[name], row[f"{name}_cl_id"] = _coarser(row, place, ids, ontology)
            term = ontology.index.get(row[f"{name}_cl_id"])
            is_coarser = row[name] != row["cell_type"] and DOUBLET not in states_of(row)
            row[f"{name}_short_name"] = (
                short_name(term, ontology) if term is not None and is_coarser else row["short_name"]
            )
        if CELLXGENE in cell_columns(result, ""):
            row[CELLXGENE] = CELLXGENE_UNKNOWN if place in _FORBIDDEN else place
    return Result(tidy(rows), result.evidence, result.provenance)


def _with_provenance(result: Result, columns: Mapping[str, str], **notes: Any) -> Result:
    columns = {**(result.provenance.get("cell_columns") or {}), **columns}
    return Result(result.table, result.evidence, result.provenance | notes | {"cell_columns": columns})


def _coarser(row: Row, place: str | None, ids: list[str], ontology: Ontology) -> tuple[str, str | None]:
    """The most specific of the terms above the label, the first listed of unrelated ones, or else the label."""
    if ids == [LINEAGE]:
        return row["lineage"], row["lineage_cl_id"]
    fine = place and exact_term(place, ontology)
    terms = dict.fromkeys(exact_term(each, ontology) for each in ids)
    above = [term for term in terms if isinstance(fine, int) and ontology.is_a(fine, term)]
    for term in above:
        if not any(other != term and ontology.is_a(other, term) for other in above):
            return ontology.names[term], ontology.ids[term]
    return row["cell_type"], row["cl_id"]
