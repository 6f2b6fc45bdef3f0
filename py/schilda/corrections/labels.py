"""The label that an edit asks for, checked against the ontology."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from schilda.corrections.edits import CHANGED, Edit
from schilda.errors import InputError
from schilda.graph.additions import BELOW
from schilda.graph.ontology import Ontology
from schilda.result.columns import exact_term, placed_at, term_columns
from schilda.result.history import USER
from schilda.result.labels import DOUBLET, LOW_QUALITY, states_of
from schilda.result.result import UNKNOWN, Row
from schilda.result.short_names import terms_called


@dataclass(frozen=True)
class Label:
    """A term of the ontology, a user's `own` name below that term, or neither: Unknown, perhaps for a `state`."""

    term: int | None = None
    own: str | None = None
    state: str | None = None


def own_types_in(
    rows: Mapping[str, Row], evidence: Mapping[str, Any], ontology: Ontology
) -> dict[str, Label]:
    """Own names that the result already places, under one parent, need no parent again."""
    found: dict[str, set[Label]] = {}
    for cluster, row in rows.items():
        if not row["cl_id"] and (parent := placed_at(row, evidence[cluster])):
            found.setdefault(row["cell_type"], set()).add(Label(ontology.find(parent), row["cell_type"]))
    return {name: labels.pop() for name, labels in found.items() if len(labels) == 1}


def wanted_label(
    edit: Edit, row: Row, earlier: list[Row], own_types: Mapping[str, Label], ontology: Ontology
) -> Label | None:
    """The label that an edit asks for, or None where the row stays as it is."""
    is_decision = not edit.in_table or (edit.review == CHANGED and bool(edit.cell_type or edit.cl_id))
    if (
        not is_decision
        and edit.cell_type in ("", row["cell_type"].strip())
        and edit.cl_id in ("", row["cl_id"])
    ):
        return None
    texts = _edited(edit, [*earlier, row])
    labels = {
        own_types.get(text) or _own_term(text, row, ontology) or _label(text, ontology) for text in texts
    }
    # An own name may come with its parent's id.
    if len(labels) > 1 and (len({each.term for each in labels}) > 1 or all(each.own for each in labels)):
        raise InputError(
            f"cell_type is {edit.cell_type!r} but cl_id is {edit.cl_id!r}, which is another type. "
            "Empty the one that is wrong."
        )
    label = max(labels, key=lambda each: bool(each.own))
    # A table holds every label, reviewed or not. Naming one is a decision, even where it stays.
    is_settled = not is_decision or (
        row["decided_by"] == USER and bool(label.state or row["status"] != "mixed")
    )
    return None if is_settled and is_same(label, row, own_types, ontology) else label


def is_same(label: Label, row: Row, own_types: Mapping[str, Label], ontology: Ontology) -> bool:
    if label.state == DOUBLET:
        return DOUBLET in states_of(row)
    if label.term is None and (label.state == LOW_QUALITY) != (LOW_QUALITY in states_of(row)):
        return False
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


def _own_term(text: str, row: Row, ontology: Ontology) -> Label | None:
    """Of the terms that share a short name, the cluster's own is meant, unless the text is another's full name."""
    term, called = ontology.index.get(row["cl_id"]), terms_called(text, ontology)
    is_full_name = any(ontology.names[each].casefold() == text.casefold() for each in called)
    return Label(term) if term in called and not is_full_name else None


def _label(text: str, ontology: Ontology) -> Label:
    if text.casefold() == UNKNOWN.casefold():
        return Label()
    if (state := text.casefold().replace("-", " ").removesuffix("s")) in (DOUBLET, LOW_QUALITY):
        return Label(state=state)
    if not ontology.meanings(text) and (term := _by_short_name(text, ontology)) is not None:
        return Label(term)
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


def _by_short_name(text: str, ontology: Ontology) -> int | None:
    """Of several terms with one short name, the one that includes the others."""
    terms = terms_called(text, ontology)
    return next((term for term in terms if all(ontology.is_a(other, term) for other in terms)), None)
