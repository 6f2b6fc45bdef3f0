"""One cluster's evidence, put into words."""

import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

WIDTH = 100
INDENT = 16


@dataclass(frozen=True, repr=False)
class Explanation:
    """
    Attributes:
        label: The cluster's row of the table.
        evidence: The facts behind it, by kind.
    """

    label: dict[str, Any]
    evidence: dict[str, Any]

    def __repr__(self) -> str:
        lines = [self.headline()] + [
            textwrap.fill(
                text,
                WIDTH,
                initial_indent=f"  {title}".ljust(INDENT),
                subsequent_indent=" " * INDENT,
                break_on_hyphens=False,
            )
            for title, text in self.sections()
        ]
        return "".join(char if char.isprintable() or char == "\n" else " " for char in "\n".join(lines))

    def headline(self) -> str:
        row = self.label
        name = row["cell_type"] + (f" ({row['cl_id']})" if row["cl_id"] else "")
        if row["second_cell_type"]:
            name += f" with {row['second_cell_type']}"
        confidence = f", confidence {two_places(row['confidence'])}" if row["confidence"] else ""
        return f"Cluster {row['cluster']}: {name}, {row['status']}{confidence}"

    def sections(self) -> Iterator[tuple[str, str]]:
        """Titles and text, leaving out those with nothing to say."""
        row, facts = self.label, self.evidence
        sections = {
            "Reason": row["reason"],
            "State": row["state"],
            "Only in": row.get("only_sample"),
            "Note": row.get("note"),
            "Resembles": row.get("resembles"),
            "Copy number": _copy_number(facts.get("copy_number")),
            "Decided by": row["decided_by"] != "graph" and row["decided_by"],
            "Named": row["free_text"],
            "Reasoning": facts["reasoning"],
            "Ontology": " > ".join(step["name"] for step in facts["path"]),
            "Canonical": _genes(facts.get("canonical") or ()),
            "Supporting": _genes(facts["supporting"]),
            "Second type": _genes(facts["second_supporting"]),
            "Against": _genes(facts["against"]),
            "Missing": _genes(facts["missing"]),
            "Unexplained": _genes(facts["unexplained"]),
            "In general": facts["differs"],
            "Pathways": _pathways(facts["pathways"]),
            "AUCell": "; ".join(f"{each['name']} (z = {each['z']:.1f})" for each in facts["activity"]),
            "Co-expressed": ", ".join("/".join(pair) for pair in facts["coexpressed"]),
            "Lineages": _ranked(facts["lineages"]),
            "Runner-up": row["runner_up"],
            "Other terms": _ranked(facts["runners_up"]),
            "Citations": "; ".join(
                f"{each['gene']} PMID {', '.join(each['pmids'])}" for each in facts["citations"]
            ),
            "Unresolved": ", ".join(facts["unresolved"]),
        }
        return ((title, str(text)) for title, text in sections.items() if text)


def two_places(probability: float) -> str:
    """Rounded down, so that a confidence just short of a status's threshold never reads as the threshold."""
    return f"{round(probability * 1000) // 10 / 100:.2f}"


def _copy_number(found: dict[str, Any] | None) -> str:
    """In healthy tissue there is nothing to say. Results of early releases do not tell which it was."""
    if not found or not found.get("in_tumour", True):
        return ""
    changes = "; ".join(f"{kind} of {', '.join(found[kind])}" for kind in ("gains", "losses") if found[kind])
    return (changes or "no clear gains or losses") + "; part of the normal reference" * found["is_reference"]


def _genes(genes: Iterable[dict[str, Any]]) -> str:
    """Only the first share says what it is of."""
    shown = (
        each["gene"] if each["detected"] is None else f"{each['gene']} ({each['detected']:.0%})"
        for each in genes
    )
    return ", ".join(shown).replace("%)", "% of cells)", 1)


def _pathways(pathways: list[dict[str, Any]]) -> str:
    """Without those that add no gene to one before them, as nested pathways do."""
    return "; ".join(
        f"{each['name']} ({', '.join(each['genes'])})"
        for at, each in enumerate(pathways)
        if not any(set(each["genes"]) <= set(earlier["genes"]) for earlier in pathways[:at])
    )


def _ranked(terms: list[dict[str, Any]]) -> str:
    return "; ".join(f"{each['name']} {each['probability']:.2f}" for each in terms)
