"""The user's labels, put in place of a result's own. result/history.py stores what they replace."""

import logging
from collections.abc import Mapping
from typing import Any

from schilda.annotation.explain.table import GENES_SHOWN
from schilda.corrections.edits import ACCEPTED, Edit
from schilda.corrections.evidence import evidence_for
from schilda.corrections.labels import Label, is_same, own_types_in, wanted_label
from schilda.errors import InputError
from schilda.graph.knowledge import Graph
from schilda.graph.ontology import Ontology
from schilda.result.columns import term_columns
from schilda.result.history import USER, Correction, corrections_in, with_corrections
from schilda.result.labels import DOUBLET, LOW_QUALITY, MALIGNANT, POSSIBLY_MALIGNANT, states_of
from schilda.result.result import UNKNOWN, Result, Row, labelled, tidy

logger = logging.getLogger(__name__)

# Naming one type for a mixture, or any for a failure, replaces what the row says.
_UNDECIDED = ("mixed", "failed")
# What says nothing of the new label is emptied, so that the old label's support is never read as its own.
_OF_THE_CLUSTER = ("markers", "unresolved", "copy_number")
_OF_THE_OLD_LABEL = (
    "confidence",
    "lineage_confidence",
    "second_cell_type",
    "second_cl_id",
    "supporting_genes",
    "runner_up",
    "free_text",
    "reason",
    "label_gene",
    "resembles",
    "resembles_cl_id",
)


def corrected(result: Result, edits: Mapping[str, Edit], graph: Graph) -> Result:
    """A new result with these edits, or an error that lists every one that is wrong."""
    stored, ontology = result.to_dict(), graph.cell_types
    rows, evidence = {row["cluster"]: row for row in stored["table"]}, stored["evidence"]
    history = corrections_in(result.provenance)
    changes = _decisions(edits, rows, evidence, history, ontology)
    notes = {
        cluster: edit.note
        for cluster, edit in edits.items()
        if edit.note not in ("", rows[cluster].get("note"))
    }
    if not changes and not notes:
        hint = " Only cell_type and cl_id are read from a table." * any(
            each.in_table for each in edits.values()
        )
        logger.warning("No label differs from the result's, so nothing changes.%s", hint)
    terms = {cluster: label.term for cluster, label in changes.items() if label and label.term is not None}
    support = evidence_for(result, terms, graph) if terms else {}
    for cluster, label in changes.items():
        before, facts = rows[cluster], evidence[cluster]
        history.append({"cluster": cluster, "before": before, "evidence": facts})
        if label is None:
            rows[cluster], evidence[cluster] = _confirmed(before, facts)
            logger.info("Cluster %r is confirmed as %r.", cluster, before["cell_type"])
        elif label.state == DOUBLET and before["second_cell_type"]:
            rows[cluster], evidence[cluster] = _confirmed(before | {"state": _state(before, label)}, facts)
            logger.info("Cluster %r is now a doublet of its two types.", cluster)
        else:
            evidence[cluster] = _facts(facts, before, label, graph) | support.get(cluster, {})
            rows[cluster] = _row(before, label, evidence[cluster], graph)
            now = label.state or rows[cluster]["cell_type"]
            logger.info("Cluster %r is now %r; it was %r.", cluster, now, before["cell_type"])
    table = tidy(
        [row | {"note": notes[cluster]} if cluster in notes else row for cluster, row in rows.items()]
    )
    return labelled(Result(table, evidence, with_corrections(result.provenance, history)), ontology)


def _decisions(
    edits: Mapping[str, Edit],
    rows: Mapping[str, Row],
    evidence: Mapping[str, Any],
    history: list[Correction],
    ontology: Ontology,
) -> dict[str, Label | None]:
    """The new label of each cluster that changes, and None for each whose own is confirmed."""
    own_types = own_types_in(rows, evidence, ontology)
    decisions: dict[str, Label | None] = {}
    faults = []
    for cluster, edit in edits.items():
        row, earlier = rows[cluster], [entry["before"] for entry in history if entry["cluster"] == cluster]
        try:
            label = wanted_label(edit, row, earlier, own_types, ontology)
        except InputError as fault:
            faults.append(f"Cluster {cluster!r}: {fault}")
            continue
        if label is not None:
            is_kept = is_same(label, row, own_types, ontology) and (
                label.state or row["status"] not in _UNDECIDED
            )
            decisions[cluster] = None if is_kept else label
        elif edit.review == ACCEPTED and row["decided_by"] != USER:
            decisions[cluster] = None
    if faults:
        raise InputError("\n".join(["No label was changed.", *faults]))
    return decisions


def _confirmed(row: Row, facts: Mapping[str, Any]) -> tuple[Row, dict[str, Any]]:
    """The evidence and the confidence are still this label's, so they stay."""
    status = row["status"]
    if status in ("uncertain", "failed"):
        status = (
            "unknown" if row["cell_type"] == UNKNOWN else "mixed" if row["second_cell_type"] else "confident"
        )
    told = f"The user confirmed this label ({row['status']}, decided by {row['decided_by']})."
    reasoning = " ".join(filter(None, (told, facts["reasoning"])))
    return row | {"decided_by": USER, "status": status}, {**facts, "reasoning": reasoning}


def _row(before: Row, label: Label, facts: Mapping[str, Any], graph: Graph) -> Row:
    lineage = None if label.term is None else graph.lineage[label.term]
    row = before | {column: None for column in _OF_THE_OLD_LABEL if column in before}
    row |= term_columns(graph.cell_types, label.term, lineage)
    row |= {"decided_by": USER, "state": _state(before, label)}
    if label.term is None:
        status = "mixed" if label.state == DOUBLET else "unknown"
        return row | {"status": status, "reason": f"The user marked it as {label.state or 'unknown'}."}
    if label.own:
        row |= {"cell_type": label.own, "cl_id": None}
    if row["cl_id"] == MALIGNANT and before["cl_id"] not in (None, MALIGNANT):
        row |= {"resembles": before["cell_type"], "resembles_cl_id": before["cl_id"]}
    genes = ", ".join(each["gene"] for each in facts["supporting"][:GENES_SHOWN])
    runner_up = facts["runners_up"][0]["name"] if facts["runners_up"] else None
    return row | {"status": "confident", "supporting_genes": genes or None, "runner_up": runner_up}


def _state(before: Row, label: Label) -> str | None:
    """What the cells are going through stays. Doubts that the user has now settled do not."""
    settled = {DOUBLET, POSSIBLY_MALIGNANT}
    if label.term is None or before["cell_type"] == UNKNOWN:
        settled.add(LOW_QUALITY)
    kept = [state for state in states_of(before) if state not in settled]
    return "; ".join(filter(None, [*kept, label.state])) or None


def _ranking(facts: Mapping[str, Any], before: Row, cl_id: str | None) -> dict[str, Any]:
    """The graph's probabilities still hold, with the old label now among the runners-up."""
    old = {"name": before["cell_type"], "cl_id": before["cl_id"], "probability": facts["probability"]}
    ranked = sorted(
        [*facts["runners_up"], *[old] * bool(old["probability"])], key=lambda each: -each["probability"]
    )
    return {
        "lineages": facts["lineages"],
        "runners_up": [each for each in ranked if each["cl_id"] != cl_id],
        "probability": next((each["probability"] for each in ranked if each["cl_id"] == cl_id), None),
    }


def _facts(facts: Mapping[str, Any], before: Row, label: Label, graph: Graph) -> dict[str, Any]:
    ontology, term = graph.cell_types, label.term
    steps = [] if term is None else ontology.path(term, through=graph.lineage[term])
    path: list[Row] = [{"name": ontology.names[step], "cl_id": ontology.ids[step]} for step in steps]
    emptied: Row = {kind: [] if isinstance(value, list) else None for kind, value in facts.items()}
    genes = f", on the genes {before['supporting_genes']}" if before["supporting_genes"] else ""
    return emptied | {
        **{kind: facts[kind] for kind in _OF_THE_CLUSTER if kind in facts},
        **({} if term is None else _ranking(facts, before, ontology.ids[term])),
        "path": [*path, {"name": label.own, "cl_id": None}] if label.own else path,
        "differs": "" if term is None or label.own else graph.differences.get(ontology.ids[term]) or "",
        "reasoning": f"The user set this label. It replaces {before['cell_type']} "
        f"({before['status']}, decided by {before['decided_by']}{genes}).",
    }
