"""The rows that are drawn, their order, and their names."""

from collections.abc import Iterable, Mapping
from typing import Any

from schilda.errors import InputError, listed
from schilda.result.history import USER
from schilda.result.result import UNKNOWN, Result

Row = dict[str, Any]
MOST_DRAWN = 200
# Those in most need of a look come first.
STANDINGS = ("failed", "unknown", "mixed", "uncertain", "corrected", "confirmed", "confident")


def rows_of(result: Result, clusters: Iterable[str | int] | str | int | None = None) -> list[Row]:
    """The table's rows, each with its `facts`, its `standing`, and the `path` of names down to its label."""
    table = result.table.astype(object).where(result.table.notna(), None)
    rows = {row["cluster"]: row for row in table.to_dict("records")}
    names = list(rows)
    if clusters is not None:
        given = clusters if isinstance(clusters, Iterable) and not isinstance(clusters, str) else [clusters]
        names = list(dict.fromkeys(map(str, given)))
    strangers = [name for name in names if name not in rows or name not in result.evidence]
    if strangers or not names:
        found = f"There is no cluster {listed(strangers)}" if strangers else "There is no cluster to draw"
        raise InputError(f"{found}. Choose from {listed(result.evidence)}.")
    return [_completed(rows[name], result.evidence[name]) for name in names]


def _completed(row: Row, facts: Mapping[str, Any]) -> Row:
    return row | {"facts": facts, "standing": _standing(row), "path": _path(row, facts)}


def _standing(row: Row) -> str:
    if row["decided_by"] != USER:
        return row["status"]
    # A correction empties the confidence, and a confirmation keeps it.
    return "corrected" if row["confidence"] is None else "confirmed"


def _path(row: Row, facts: Mapping[str, Any]) -> list[str]:
    names, label = [step["name"] for step in facts["path"]], row["cell_type"]
    if label == UNKNOWN:
        return [UNKNOWN]
    return names[: names.index(label) + 1] if label in names else [label]


def by_need(rows: list[Row]) -> list[Row]:
    return sorted(rows, key=lambda row: (STANDINGS.index(row["standing"]), row["confidence"] or 0))


def for_drawing(rows: list[Row]) -> tuple[list[Row], str]:
    """As many as a figure can hold, related types together; and a sentence on any that are left out."""
    note = ""
    if len(rows) > MOST_DRAWN:
        note = f" Of {len(rows):,} clusters, the {MOST_DRAWN} in most need of a look are drawn."
        rows = by_need(rows)[:MOST_DRAWN]
    return sorted(rows, key=lambda row: (row["cell_type"] == UNKNOWN, row["path"])), note


def cluster_names(rows: list[Row]) -> list[str]:
    """A different text for each cluster, even where long names begin alike."""
    names = [shortened(row["cluster"], 20) for row in rows]
    if len(set(names)) < len(names):
        names = [f"{name} [{place}]" for place, name in enumerate(names, 1)]
    return names


def captions(rows: list[Row]) -> list[str]:
    names = cluster_names(rows)
    return [f"{shortened(label_of(row), 56)} · {name}" for row, name in zip(rows, names, strict=True)]


def label_of(row: Row) -> str:
    return " + ".join(filter(None, (row["cell_type"], row["second_cell_type"])))


def shortened(text: str, most: int) -> str:
    """One printable line. The middle goes, since cell types and cluster names differ at both ends."""
    text = "".join(char if char.isprintable() else " " for char in text)
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-(most - 1 - most // 2) :]}"
