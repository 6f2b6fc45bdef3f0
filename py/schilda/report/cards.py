"""What the page says of one cluster, in its row of the overview and on its card."""

from typing import Any

from schilda.graph.ontology import Ontology
from schilda.report.labels import Row, full_name
from schilda.result.dots import gene_names
from schilda.result.explanation import Explanation
from schilda.result.labels import states_of
from schilda.result.result import UNKNOWN

GENE_LISTS = {
    "Canonical": "canonical",
    "Supporting": "supporting",
    "Second type": "second_supporting",
    "Against": "against",
    "Missing": "missing",
    "Unexplained": "unexplained",
}
# The card shows these in forms of its own.
SHOWN_APART = ("State", "Runner-up", "Other terms")
# Seldom needed to judge a label, so they are folded away.
FOLDED = ("Ontology", "Pathways", "AUCell", "Co-expressed", "Lineages", "Citations", "Unresolved")
GENES_IN_ROW, MARKERS_SHOWN = 4, 15
ROOT, ONE_SAMPLE = "cell", "one sample"


def described(row: Row, ontology: Ontology) -> Row:
    facts = row["facts"]
    sections = {title: text for title, text in Explanation(row, facts).sections() if title not in SHOWN_APART}
    gene_lists = {title: facts.get(kind) for title, kind in GENE_LISTS.items()}
    if not facts["supporting"] and facts["markers"]:
        sections["Markers"] = ""
        gene_lists["Markers"] = [
            {"gene": gene, "detected": None} for gene in facts["markers"][:MARKERS_SHOWN]
        ]
    return row | {
        "full_name": full_name(row),
        "ids": " + ".join(filter(None, (row["cl_id"], row["second_cl_id"]))),
        "states": states_of(row) + [ONE_SAMPLE] * bool(row.get("only_sample")),
        "genes": ", ".join(gene_names(facts, "supporting")[:GENES_IN_ROW]),
        "gene_lists": gene_lists,
        "main": {title: text for title, text in sections.items() if title not in FOLDED},
        "more": {title: text for title, text in sections.items() if title in FOLDED},
        "rivals": _rivals(row, ontology),
    }


def for_script(row: Row, columns: list[str]) -> dict[str, Any]:
    """What the page's script needs of a `described` row. `columns` are those of the downloaded table."""
    facts = row["facts"]
    marked = [gene for gene in gene_names(facts, "canonical") if gene in facts["markers"]]
    return {
        "name": row["cluster"],
        **{name: row[name] for name in ("short", "label", "caption", "colour")},
        "status": row["shown_status"],
        "text": " ".join(
            filter(None, (row["label"], row["full_name"], row["lineage"], row["ids"], row["state"]))
        ),
        "genes": [*gene_names(facts, "supporting"), *gene_names(facts, "second_supporting"), *marked],
        "parents": [*dict.fromkeys([*(step["name"] for step in facts["path"][::-1] if step["cl_id"]), ROOT])],
        "values": [row[column] for column in columns],
    }


def _rivals(row: Row, ontology: Ontology) -> dict[str, list[dict[str, str]]]:
    """The table's runner-up, and the other terms that the reader may choose with a click."""
    scores = {each["name"]: each["probability"] for each in row["facts"]["runners_up"]}
    parts = [row["cell_type"], row["second_cell_type"]] if row["second_cell_type"] else []
    label = ontology.index.get(row["cl_id"])
    terms = {each["name"]: ontology.index.get(each["cl_id"]) for each in row["facts"]["runners_up"]}

    def offered(name: str) -> dict[str, str]:
        score = f"{scores[name]:.2f}" if name in scores else ""
        kind = "alone" if name in parts else _relation(terms.get(name), label, ontology)
        return {"name": name, "remark": ", ".join(filter(None, (score, kind)))}

    others = [name for name in dict.fromkeys([*parts, *scores]) if name not in (row["runner_up"], UNKNOWN)]
    return {
        "Runner-up": [offered(row["runner_up"])] if row["runner_up"] else [],
        "Other terms": [offered(name) for name in others if parts or name != row["cell_type"]],
    }


def _relation(term: int | None, label: int | None, ontology: Ontology) -> str:
    if term is None or label is None:
        return ""
    return "broader" if ontology.is_a(label, term) else "narrower" if ontology.is_a(term, label) else ""
