"""The rows that are drawn, their order, and their names."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from os.path import commonprefix
from typing import Any

from schilda.errors import InputError, listed
from schilda.result.columns import cluster_names, clusters_called
from schilda.result.history import USER
from schilda.result.result import UNKNOWN, Result

Row = dict[str, Any]
MOST_DRAWN = 200
# The table's statuses and the two that a user's decision gives. Those in most need of a look come first.
SHOWN_STATUSES = ("failed", "unknown", "mixed", "uncertain", "corrected", "confirmed", "confident")
# In characters: a cluster's name beside a figure's row, and a label.
LONGEST_NAME, LONGEST_LABEL = 28, 44
# Figures keep to Latin-1, since R's pdf() draws nothing else.
ELLIPSIS = "..."


def rows_of(result: Result, clusters: Iterable[str | int] | str | int | None = None) -> list[Row]:
    """The table's rows, with what figures need of each.

    index: its place in the table. facts: its evidence. path: the names of the terms down to its label.
    short: its name, shortened. caption: that name with its label.
    """
    table = result.table.astype(object).where(result.table.notna(), None)
    records = table.to_dict("records")
    names = table.cluster.tolist()
    if clusters is not None:
        names = list(dict.fromkeys(clusters_called(cluster_names(clusters), result.table)))
    known = {row["cluster"] for row in records} & set(result.evidence)
    if (absent := [name for name in names if name not in known]) or not names:
        found = f"There is no cluster {listed(absent)}" if absent else "There is no cluster to draw"
        raise InputError(f"{found}. Choose from {listed(result.evidence)}.")
    shorts = shortened_apart(table.cluster.tolist(), LONGEST_NAME)
    rows = {
        row["cluster"]: row | {"index": index, "short": short}
        for index, (row, short) in enumerate(zip(records, shorts, strict=True))
    }
    return [_completed(rows[name], result.evidence[name]) for name in names]


def _completed(row: Row, facts: Mapping[str, Any]) -> Row:
    label = shortened(row["label"], LONGEST_LABEL)
    return row | {
        "facts": facts,
        "shown_status": _shown_status(row),
        "path": _path(row, facts),
        "confidence": None if row["cell_type"] == UNKNOWN else row["confidence"],
        "caption": label if label == row["short"] else f"{label} · {row['short']}",
    }


def _shown_status(row: Row) -> str:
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
    return sorted(rows, key=lambda row: (SHOWN_STATUSES.index(row["shown_status"]), row["confidence"] or 0))


def by_lineage(rows: list[Row]) -> list[Row]:
    return sorted(rows, key=lambda row: row["label_order"])


def for_drawing(rows: list[Row]) -> tuple[list[Row], str]:
    """As many as a figure can hold, related types together; and a sentence on any that are left out."""
    note = ""
    if len(rows) > MOST_DRAWN:
        note = f" Of {len(rows):,} clusters, the {MOST_DRAWN} in most need of a look are drawn."
    return by_lineage(by_need(rows)[:MOST_DRAWN]), note


def full_name(row: Row) -> str:
    """The ontology's name, or both names of a mixture."""
    return " + ".join(filter(None, (row["cell_type"], row["second_cell_type"])))


def shortened(text: str, most: int) -> str:
    """One printable line. The middle goes, since cell types and cluster names differ at both ends."""
    text = "".join(char if char.isprintable() else " " for char in text)
    kept = most - len(ELLIPSIS)
    return text if len(text) <= most else text[: kept - kept // 2] + ELLIPSIS + text[len(text) - kept // 2 :]


def shortened_apart(names: Sequence[str], most: int) -> list[str]:
    """A different text for each name. Names that would shorten alike keep the part where they differ."""
    alike: dict[str, list[str]] = {}
    for name in names:
        alike.setdefault(shortened(name, most), []).append(name)
    texts = {name: text for group in alike.values() for name, text in _differing(group, most).items()}
    counts = Counter(texts.values())
    return [
        texts[name] if counts[texts[name]] == 1 else f"{texts[name]} [{place}]"
        for place, name in enumerate(names, 1)
    ]


def _differing(names: list[str], most: int) -> dict[str, str]:
    if len(names) == 1:
        return {names[0]: shortened(names[0], most)}
    context = most // 3
    start, end = (
        max(len(commonprefix([name[::step] for name in names])) - context, 0)  # noqa: RUF071
        for step in (1, -1)
    )
    return {
        name: shortened(ELLIPSIS * bool(start) + name[start : len(name) - end] + ELLIPSIS * bool(end), most)
        for name in names
    }
