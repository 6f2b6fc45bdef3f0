"""Labels that the user decided, checked against the ontology and put in place of a result's own."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from schilda.errors import InputError, listed
from schilda.graph.additions import BELOW
from schilda.graph.free_text import nearest_term
from schilda.graph.knowledge import Graph
from schilda.graph.ontology import Ontology, name_key
from schilda.result.columns import term_columns
from schilda.result.result import UNKNOWN, Result, tidy

logger = logging.getLogger(__name__)

USER = "user"
Row = dict[str, Any]
# Naming one type for a mixture, or any for a failure, replaces what the row says.
_UNDECIDED = ("mixed", "failed")
# What says nothing of the new label is emptied, so that the old label's support is never read as its own.
_OF_THE_CLUSTER = ("markers", "unresolved")
_OF_THE_OLD_LABEL = (
    "confidence",
    "lineage_confidence",
    "second_cell_type",
    "second_cl_id",
    "supporting_genes",
    "runner_up",
    "free_text",
    "reason",
)


@dataclass(frozen=True)
class Label:
    """A term of the ontology, a user's `own` name below that term, or neither: Unknown."""

    term: int | None = None
    own: str | None = None


@dataclass(frozen=True)
class Edit:
    """What the user gave for a cluster. A table's row may give two things, of which one is stale."""

    cell_type: str = ""
    cl_id: str = ""
    decided_by: str = ""
    in_table: bool = False


def corrected(result: Result, edits: Mapping[str, Edit], graph: Graph) -> Result:
    """A new result with these edits, or an error that lists every one that is wrong."""
    stored, ontology = result.to_dict(), graph.cell_types
    rows, evidence = {row["cluster"]: row for row in stored["table"]}, stored["evidence"]
    history = list(result.provenance.get("corrections") or ())
    own_types = _own_types(rows, evidence, ontology)
    labels, faults = {}, []
    for cluster, edit in edits.items():
        earlier = [entry["before"] for entry in history if entry["cluster"] == cluster]
        try:
            labels[cluster] = _wanted(edit, rows[cluster], earlier, own_types, ontology)
        except InputError as fault:
            faults.append(f"Cluster {cluster!r}: {fault}")
    if faults:
        raise InputError("\n".join(["No label was changed.", *faults]))
    changes = {cluster: label for cluster, label in labels.items() if label is not None}
    if not changes:
        hint = " Only cell_type and cl_id are read from a table." * any(
            each.in_table for each in edits.values()
        )
        logger.warning("No label differs from the result's, so nothing changes.%s", hint)
    for cluster, label in changes.items():
        before, facts = rows[cluster], evidence[cluster]
        history.append({"cluster": cluster, "before": before, "evidence": facts})
        if _is_same(label, before, own_types, ontology) and before["status"] not in _UNDECIDED:
            rows[cluster], evidence[cluster] = _confirmed(before, facts)
            logger.info("Cluster %r is confirmed as %r.", cluster, before["cell_type"])
        else:
            rows[cluster], evidence[cluster] = _row(before, label, graph), _facts(facts, before, label, graph)
            logger.info(
                "Cluster %r is now %r; it was %r.", cluster, rows[cluster]["cell_type"], before["cell_type"]
            )
    provenance = result.provenance | ({"corrections": history} if history else {})
    return Result(tidy(list(rows.values())), evidence, provenance)


def exact_term(text: str, ontology: Ontology) -> int:
    """The one term that has this id, name or synonym."""
    text = text.strip()
    # A cluster's number is no 2-cell embryo.
    meanings = ontology.meanings(text) if any(map(str.isalpha, text)) else []
    if meanings and ontology.names[meanings[0]].casefold() == text.casefold():
        return meanings[0]
    meanings = [term for term in meanings if name_key(ontology.names[term]) == name_key(text)] or meanings
    if len(meanings) == 1:
        return meanings[0]
    if meanings:
        raise InputError(f"{text!r} can mean {_named(meanings, ontology)}. Give the full name or the id.")
    if text.upper().startswith(("CL:", "CL_")):
        raise InputError(f"The Cell Ontology has no id {text!r}. An id has seven digits, as in CL:0000236.")
    near = [term for term in (*ontology.suggest(text), nearest_term(text, ontology)) if term is not None]
    raise InputError(
        f"The Cell Ontology has no term {text!r}. Near names: {_named(list(dict.fromkeys(near)), ontology)}."
    )


def placed_at(row: Row, facts: Mapping[str, Any]) -> str | None:
    """The id of a cluster's label or, for a user's own type, of its parent."""
    return row["cl_id"] or next((step["cl_id"] for step in facts["path"][::-1] if step["cl_id"]), None)


def _named(terms: list[int], ontology: Ontology) -> str:
    return listed(f"{ontology.names[term]} ({ontology.ids[term]})" for term in terms)


def _own_types(rows: Mapping[str, Row], evidence: Mapping[str, Any], ontology: Ontology) -> dict[str, Label]:
    """Own names that the result already places, under one parent, need no parent again."""
    found: dict[str, set[Label]] = {}
    for cluster, row in rows.items():
        if not row["cl_id"] and (parent := placed_at(row, evidence[cluster])):
            found.setdefault(row["cell_type"], set()).add(Label(ontology.find(parent), row["cell_type"]))
    return {name: labels.pop() for name, labels in found.items() if len(labels) == 1}


def _wanted(
    edit: Edit, row: Row, earlier: list[Row], own_types: Mapping[str, Label], ontology: Ontology
) -> Label | None:
    """The label that an edit asks for, or None where the row stays as it is."""
    if (
        edit.in_table
        and edit.cell_type in ("", row["cell_type"].strip())
        and edit.cl_id in ("", row["cl_id"])
    ):
        return None
    texts = _edited(edit, [*earlier, row])
    labels = {own_types.get(text) or _label(text, ontology) for text in texts}
    # An own name may come with its parent's id.
    if len(labels) > 1 and (len({each.term for each in labels}) > 1 or all(each.own for each in labels)):
        raise InputError(
            f"cell_type is {edit.cell_type!r} but cl_id is {edit.cl_id!r}, which is another type. "
            "Empty the one that is wrong."
        )
    label = max(labels, key=lambda each: bool(each.own))
    # A table holds every label, reviewed or not. Naming one is a decision, even where it stays.
    is_settled = edit.in_table or row["decided_by"] == USER
    return None if is_settled and _is_same(label, row, own_types, ontology) else label


def _is_same(label: Label, row: Row, own_types: Mapping[str, Label], ontology: Ontology) -> bool:
    if label.own:
        return label == own_types.get(row["cell_type"]) and not row["cl_id"]
    columns = term_columns(ontology, label.term, None)
    return (columns["cell_type"], columns["cl_id"]) == (row["cell_type"], row["cl_id"])


def _edited(edit: Edit, versions: list[Row]) -> list[str]:
    """The cells that differ from the version of the row that the table was written from."""
    given = {"cell_type": edit.cell_type, "cl_id": edit.cl_id}
    filled = [text for text in given.values() if text]
    if len(filled) < 2:
        return filled
    sources = [row for row in versions if row["decided_by"] == edit.decided_by] or versions
    stale = {given[column] for row in sources for column in given if given[column] == row[column]}
    return [text for text in filled if text not in stale] or filled


def _label(text: str, ontology: Ontology) -> Label:
    if text.casefold() == UNKNOWN.casefold():
        return Label()
    above, _, own = (part.strip() for part in text.rpartition(BELOW))
    if not above:
        try:
            return Label(exact_term(text, ontology))
        except InputError as fault:
            raise InputError(f'{fault} For a name of your own, write "parent {BELOW} name".') from None
    parent, namesake = exact_term(above, ontology), ontology.find(own)
    if not own or own.casefold() == UNKNOWN.casefold():
        raise InputError(f"{text!r} gives no name after {BELOW!r}. Give one, or the parent alone.")
    if namesake is None or own.casefold() not in (
        ontology.names[namesake].casefold(),
        ontology.ids[namesake].casefold(),
    ):
        return Label(parent, own)
    if not ontology.is_a(namesake, parent):
        raise InputError(f"{own!r} is a term of the ontology, and not below {above!r}. Give one of the two.")
    return Label(namesake)


def _confirmed(row: Row, facts: Mapping[str, Any]) -> tuple[Row, dict[str, Any]]:
    """The evidence and the confidence are still this label's, so they stay."""
    status = "confident" if row["status"] == "uncertain" else row["status"]
    told = f"The user confirmed this label ({row['status']}, decided by {row['decided_by']})."
    reasoning = " ".join(filter(None, (told, facts["reasoning"])))
    return row | {"decided_by": USER, "status": status}, {**facts, "reasoning": reasoning}


def _row(before: Row, label: Label, graph: Graph) -> Row:
    lineage = None if label.term is None else graph.lineage[label.term]
    row = before | dict.fromkeys(_OF_THE_OLD_LABEL) | term_columns(graph.cell_types, label.term, lineage)
    if label.own:
        row |= {"cell_type": label.own, "cl_id": None}
    if label.term is None:
        return row | {"decided_by": USER, "status": "unknown", "reason": "The user marked it as unknown."}
    return row | {"decided_by": USER, "status": "confident"}


def _facts(facts: Mapping[str, Any], before: Row, label: Label, graph: Graph) -> dict[str, Any]:
    ontology, term = graph.cell_types, label.term
    steps = [] if term is None else ontology.path(term, through=graph.lineage[term])
    path: list[Row] = [{"name": ontology.names[step], "cl_id": ontology.ids[step]} for step in steps]
    emptied: Row = {kind: [] if isinstance(value, list) else None for kind, value in facts.items()}
    genes = f", on the genes {before['supporting_genes']}" if before["supporting_genes"] else ""
    return emptied | {
        **{kind: facts[kind] for kind in _OF_THE_CLUSTER},
        "path": [*path, {"name": label.own, "cl_id": None}] if label.own else path,
        "differs": "" if term is None or label.own else graph.differences.get(ontology.ids[term]) or "",
        "reasoning": f"The user set this label. It replaces {before['cell_type']} "
        f"({before['status']}, decided by {before['decided_by']}{genes}).",
    }
