"""What each plot shows, as a tidy table. matplotlib and ggplot2 only draw it."""

import textwrap
from collections.abc import Iterator
from typing import TypedDict

import numpy as np
import pandas as pd

from schilda.errors import InputError, arg
from schilda.report.dots import Dots
from schilda.report.labels import (
    ELLIPSIS,
    LONGEST_NAME,
    Row,
    by_lineage,
    for_drawing,
    shortened,
    shortened_apart,
)
from schilda.result.explanation import two_places
from schilda.result.result import UNKNOWN, Result

PLACES = ("Label", "Runner-up", "Likeliest other term")
# The keys of a dot plot: a text, and its dot's share of the full area.
SHARE_SIZES = {"10%": 0.1, "50%": 0.5, "100%": 1.0}
RANK_SIZES = {str(rank): rank**-0.5 for rank in (1, 3, 10, 50)}


class Layout(TypedDict):
    """Categories in `table` are in drawing order: from the top, or from the left."""

    table: pd.DataFrame
    note: str


def dots(plot: Dots, left_out: str) -> Layout:
    """A row per dot, with `detected`, `mean` and `scaled`; or with `rank`, where no cells were read."""
    rows, genes = plot.rows, plot.genes
    table = pd.DataFrame(
        {
            "cluster": np.repeat(np.array([row["cluster"] for row in rows], object), len(genes)),
            "label": _in_order([row["caption"] for row in rows]).repeat(len(genes)),
            "gene": pd.Categorical(genes * len(rows), genes),
            "canonical": np.array(plot.is_canonical * len(rows), bool),
            **{measure: values.ravel() for measure, values in plot.values.items()},
        }
    )
    return {"table": table.dropna().reset_index(drop=True), "note": plot.note + left_out}


def composition(result: Result, rows: list[Row]) -> Layout:
    """A row for each sample and cluster, with the cluster's `share` of the cells that are drawn."""
    if (counts := result.composition) is None:
        raise InputError(
            f"The run has no samples. Annotate the cells again, naming their column with {arg.sample}."
        )
    rows = by_lineage(rows)
    drawn = pd.DataFrame(rows, columns=["cluster", "label", "colour"])
    table = (
        counts[["sample", "cluster", "n_cells"]].astype({"sample": object, "cluster": object}).merge(drawn)
    )
    samples = list(dict.fromkeys(counts["sample"]))
    names = shortened_apart(samples, LONGEST_NAME)
    table = table.assign(
        share=(table.n_cells / table.groupby("sample").n_cells.transform("sum")).fillna(0).astype(float),
        sample=pd.Categorical(table["sample"], samples).rename_categories(names),
        label=pd.Categorical(table.label, drawn.label),
    )
    return {"table": table, "note": "Shares are of these clusters' cells." * (len(rows) < len(result.table))}


def candidates(rows: list[Row]) -> Layout:
    """A row for each cluster's label, its runner-up, and the likeliest of the other terms."""
    rows, left_out = for_drawing(rows)
    records = [
        (row["cluster"], row["short"], place, name, probability, _wrapped(name, score, remark))
        for row in rows
        for place, name, probability, score, remark in _candidates(row)
    ]
    table = pd.DataFrame(records, columns=["cluster", "label", "place", "cell_type", "probability", "text"])
    table = table.assign(
        label=pd.Categorical(table.label, [row["short"] for row in rows]),
        place=pd.Categorical(table.place, PLACES),
        probability=table.probability.astype(float),
    )
    note = (
        "A label's bar is its confidence, which counts broader and narrower terms too. The runner-up would "
        "contradict it. The other bars are the graph's probability of exactly that term."
    )
    return {"table": table, "note": note + left_out}


def _candidates(row: Row) -> Iterator[tuple[str, str, float | None, str, str]]:
    confidence, remark = row["confidence"], " (corrected)" * (row["shown_status"] == "corrected")
    yield (
        PLACES[0],
        row["cell_type"],
        confidence,
        "" if confidence is None else two_places(confidence),
        remark,
    )
    scores = {each["name"]: each["probability"] for each in row["facts"]["runners_up"]}
    other = next((name for name in scores if name not in (row["cell_type"], row["runner_up"])), None)
    for place, name in zip(PLACES[1:], (row["runner_up"], other), strict=True):
        if name:
            yield place, name, scores.get(name), f"{scores[name]:.2f}" if name in scores else "", ""


def _wrapped(name: str, score: str, remark: str) -> str:
    """On two lines, since related types often differ only in the middle of a long name."""
    text = f"{score} {shortened(name, 64 - len(remark))}{remark}".strip()
    return "\n".join(textwrap.wrap(text, 36, max_lines=2, placeholder=ELLIPSIS))


def ontology(rows: list[Row]) -> Layout:
    """An indented tree with a line per term, so that no names can overlap. `y` counts from the top."""
    rows, left_out = for_drawing(rows)
    table = pd.DataFrame(tree(rows)).drop(columns="rows")
    return {"table": table, "note": tree_note(rows) + left_out}


def tree(rows: list[Row]) -> list[Row]:
    """The lines of `ontology`, each with the `rows` that have its term as their label."""
    children: dict[str | None, list[str]] = {}
    clusters: dict[str, list[Row]] = {}
    placed = set()
    # A term with two parents is drawn once, on the longest path to it.
    for row in sorted(rows, key=lambda row: -len(row["path"])):
        for parent, name in zip([None, *row["path"]][::-1][1:], row["path"][::-1], strict=True):
            if name in placed:
                break
            placed.add(name)
            children.setdefault(parent, []).append(name)
    for row in rows:
        clusters.setdefault(row["cell_type"], []).append(row)
    kept = {row["lineage"] for row in rows} | set(clusters)
    lines: list[Row] = []

    def descend(parent: str | None, above: Row | None) -> None:
        for name in sorted(children.get(parent, ()), key=lambda name: (name == UNKNOWN, name.casefold())):
            if name in kept or len(children.get(name, ())) > 1:
                lines.append(_line(name, clusters.get(name, []), len(lines), above))
                descend(name, lines[-1])
            else:
                descend(name, above)

    descend(None, None)
    return lines


def tree_note(rows: list[Row]) -> str:
    note = (
        "Filled points are labels, followed by their clusters. Terms that only link two others are left out."
    )
    return note + " * marks a corrected cluster." * any(row["shown_status"] == "corrected" for row in rows)


def _line(name: str, rows: list[Row], y: int, above: Row | None) -> Row:
    clusters = [row["short"] + "*" * (row["shown_status"] == "corrected") for row in rows]
    shown = max(count for count in range(9) if len(", ".join(clusters[:count])) <= 36)
    listing = ", ".join(clusters[:shown]) + (f" and {len(clusters) - shown} more" if clusters[shown:] else "")
    return {
        "cell_type": name,
        "rows": rows,
        "n_clusters": len(clusters),
        "text": shortened(name, 60) + (f" · {listing}" if clusters else ""),
        "x": above["x"] + 1 if above else 0,
        "y": y,
        "parent_x": above["x"] if above else np.nan,
        "parent_y": above["y"] if above else np.nan,
    }


def _in_order(texts: list[str]) -> pd.Categorical:
    return pd.Categorical(texts, texts)
