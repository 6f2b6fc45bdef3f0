"""The user's labels, put in place of a result's own. result/history.py stores what they replace."""

import logging
from collections.abc import Mapping
from typing import Any

from schilda.corrections.edits import Edit
from schilda.corrections.labels import Label, is_same, own_types_in, wanted_label
from schilda.errors import InputError
from schilda.graph.knowledge import Graph
from schilda.result.columns import term_columns
from schilda.result.history import USER, corrections_in, with_corrections
from schilda.result.result import Result, Row, labelled, tidy

logger = logging.getLogger(__name__)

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
    "label_gene",
)


def corrected(result: Result, edits: Mapping[str, Edit], graph: Graph) -> Result:
    """A new result with these edits, or an error that lists every one that is wrong."""
    stored, ontology = result.to_dict(), graph.cell_types
    rows, evidence = {row["cluster"]: row for row in stored["table"]}, stored["evidence"]
    history = corrections_in(result.provenance)
    own_types = own_types_in(rows, evidence, ontology)
    labels, faults = {}, []
    for cluster, edit in edits.items():
        earlier = [entry["before"] for entry in history if entry["cluster"] == cluster]
        try:
            labels[cluster] = wanted_label(edit, rows[cluster], earlier, own_types, ontology)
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
        if is_same(label, before, own_types, ontology) and before["status"] not in _UNDECIDED:
            rows[cluster], evidence[cluster] = _confirmed(before, facts)
            logger.info("Cluster %r is confirmed as %r.", cluster, before["cell_type"])
        else:
            rows[cluster], evidence[cluster] = _row(before, label, graph), _facts(facts, before, label, graph)
            logger.info(
                "Cluster %r is now %r; it was %r.", cluster, rows[cluster]["cell_type"], before["cell_type"]
            )
    revised = Result(tidy(list(rows.values())), evidence, with_corrections(result.provenance, history))
    return labelled(revised, ontology)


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
