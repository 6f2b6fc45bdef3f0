"""What each plot shows, as a tidy table. matplotlib and ggplot2 only draw it."""

import textwrap
from collections.abc import Callable, Iterator
from typing import TypedDict

import numpy as np
import pandas as pd

from schilda.report.labels import Row, captions, cluster_names, for_drawing, shortened
from schilda.result.dots import GENES_PER_CLUSTER, choose_genes, deciding_genes_of, read_levels
from schilda.result.result import UNKNOWN, Result

MOST_COLUMNS = 120
PLACES = ("Label", "Likeliest other term", "Next")


class Layout(TypedDict):
    """Categories in `table` are in drawing order: from the top, or from the left."""

    table: pd.DataFrame
    note: str


def dots(result: Result, rows: list[Row], most_genes: int = MOST_COLUMNS) -> Layout:
    """A row per dot, with `detected`, `mean` and `scaled`; or with `rank`, where no cells were read."""
    rows, left_out = for_drawing(rows)
    detected = read_levels(result, "detected")
    measured = not detected.empty
    deciding = [
        [gene for gene in deciding_genes_of(row["facts"]) if not measured or gene in detected] for row in rows
    ]
    genes = choose_genes(deciding, GENES_PER_CLUSTER if len(rows) <= 12 else 3, most_genes)
    names = [row["cluster"] for row in rows]
    table = pd.DataFrame(
        {
            "cluster": np.repeat(np.array(names, object), len(genes)),
            "label": _in_order(captions(rows)).repeat(len(genes)),
            "gene": pd.Categorical(genes * len(rows), genes),
        }
    )
    if not measured:
        ranks = [{gene: rank for rank, gene in enumerate(row["facts"]["markers"], 1)} for row in rows]
        table["rank"] = np.array([each.get(gene, np.nan) for each in ranks for gene in genes], float)
        note = "No expression was read, so a dot shows a gene's rank among the cluster's markers."
        return {"table": table.dropna(subset="rank").reset_index(drop=True), "note": note + left_out}
    mean = read_levels(result, "mean")[genes]
    table["detected"] = detected.loc[names, genes].to_numpy().ravel()
    table["mean"] = mean.loc[names].to_numpy().ravel()
    table["scaled"] = (mean / mean.max().clip(lower=0.01)).loc[names].to_numpy().ravel()
    return {
        "table": table,
        "note": "Colour is relative to the cluster that expresses the gene most." + left_out,
    }


def candidates(result: Result, rows: list[Row]) -> Layout:
    """A row for each cluster's label and for its two likeliest other types."""
    rows, left_out = for_drawing(rows)
    records = [
        (row["cluster"], caption, place, name, probability, _scored(name, probability, remark))
        for row, caption in zip(rows, cluster_names(rows), strict=True)
        for place, (name, probability, remark) in zip(PLACES, _candidates(row), strict=False)
    ]
    table = pd.DataFrame(records, columns=["cluster", "label", "place", "cell_type", "probability", "text"])
    table = table.assign(
        label=pd.Categorical(table.label, cluster_names(rows)),
        place=pd.Categorical(table.place, PLACES),
        probability=table.probability.astype(float),
    )
    note = "Bars show the graph's probability of exactly that term. Confidence also counts those above and below."
    return {"table": table, "note": note + left_out}


def _candidates(row: Row) -> Iterator[tuple[str, float | None, str]]:
    facts = row["facts"]
    is_scored = row["standing"] != "corrected" and len(row["path"]) == len(facts["path"])
    remark = " (corrected)" if row["standing"] == "corrected" else ""
    yield row["cell_type"], facts["probability"] if is_scored else None, remark
    for other in facts["runners_up"]:
        if other["name"] != row["cell_type"]:
            yield other["name"], other["probability"], ""


def _scored(name: str, probability: float | None, remark: str) -> str:
    """On two lines, since related types often differ only in the middle of a long name."""
    text = ("" if probability is None else f"{probability:.2f} ") + shortened(name, 64 - len(remark)) + remark
    return "\n".join(textwrap.wrap(text, 36, max_lines=2, placeholder="…"))


def ontology(result: Result, rows: list[Row]) -> Layout:
    """An indented tree with a line per term, so that no names can overlap. `y` counts from the top."""
    rows, left_out = for_drawing(rows)
    children: dict[str | None, list[str]] = {}
    clusters: dict[str, list[str]] = {}
    placed = set()
    # A term with two parents is drawn once, on the longest path to it.
    for row in sorted(rows, key=lambda row: -len(row["path"])):
        for parent, name in zip([None, *row["path"]][::-1][1:], row["path"][::-1], strict=True):
            if name in placed:
                break
            placed.add(name)
            children.setdefault(parent, []).append(name)
    for row in rows:
        mark = "*" * (row["standing"] == "corrected")
        clusters.setdefault(row["cell_type"], []).append(shortened(row["cluster"], 20) + mark)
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
    note = (
        "Filled points are labels, followed by their clusters. Terms that only link two others are left out."
    )
    if any(row["standing"] == "corrected" for row in rows):
        note += " * marks a corrected cluster."
    return {"table": pd.DataFrame(lines), "note": note + left_out}


def _line(name: str, clusters: list[str], y: int, above: Row | None) -> Row:
    shown = max(count for count in range(9) if len(", ".join(clusters[:count])) <= 36)
    listing = ", ".join(clusters[:shown]) + (f" and {len(clusters) - shown} more" if clusters[shown:] else "")
    return {
        "cell_type": name,
        "n_clusters": len(clusters),
        "text": shortened(name, 60) + (f" · {listing}" if clusters else ""),
        "x": above["x"] + 1 if above else 0,
        "y": y,
        "parent_x": above["x"] if above else np.nan,
        "parent_y": above["y"] if above else np.nan,
    }


def _in_order(texts: list[str]) -> pd.Categorical:
    return pd.Categorical(texts, texts)


LAYOUTS: dict[str, Callable[[Result, list[Row]], Layout]] = {
    "dots": dots,
    "candidates": candidates,
    "ontology": ontology,
}
