"""An evaluation's tables, and how they print."""

import html
import logging
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from schilda.errors import InputError, arg, listed
from schilda.evaluation.figures import compare, summarise
from schilda.evaluation.scores import MEASURES, score_clusters
from schilda.graph.knowledge import Graph
from schilda.graph.ontology import Ontology

logger = logging.getLogger(__name__)

_PARTS = ("table", "summary", "comparison", "unmapped", "text")
_MARKS = {"organ": " *", "partial": " ~"}
_LEGEND = {
    " *": "* one of several meanings, chosen to suit the other labels",
    " ~": "~ some words were dropped",
}


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Mapping[str, Any]):
    """Also a mapping of these parts and their printed `text`.

    Attributes:
        table: One row per cluster: its labels, the terms that they map to, and its scores.
        summary: One row per data set: each measure's mean and 95% interval.
        comparison: With `against`, one row per data set and measure.
        unmapped: The labels that map to no term, with suggestions. Their clusters are not scored.
    """

    table: pd.DataFrame
    summary: pd.DataFrame
    comparison: pd.DataFrame | None
    unmapped: pd.DataFrame

    @classmethod
    def of(cls, clusters: pd.DataFrame, graph: Graph, terms: Mapping[str, str], seed: int) -> "Evaluation":
        table = score_clusters(clusters, graph, terms)
        unmapped = _unmapped(table, graph.cell_types)
        advice = f"{' '.join(_unmapped_lines(unmapped.head(12)))} Say what such labels mean with {arg.terms}."
        if table.filter(like="agreement").dropna().empty:
            raise InputError(f"No cluster can be scored. {advice if len(unmapped) else 'Check their names.'}")
        if len(unmapped):
            logger.warning("Some clusters are left out of the score. %s", advice)
        return cls(
            table, summarise(table, seed), compare(table, seed) if "against" in table else None, unmapped
        )

    def __getitem__(self, part: str) -> Any:
        if part not in _PARTS:
            raise KeyError(part)
        return getattr(self, part)

    def __iter__(self) -> Iterator[str]:
        return iter(_PARTS)

    def __len__(self) -> int:
        return len(_PARTS)

    @property
    def text(self) -> str:
        return self.describe()

    def describe(self, most: int | None = 40) -> str:
        """The first `most` clusters, then the figures."""
        blocks = [
            _cluster_lines(self.table, most),
            _unmapped_lines(self.unmapped),
            _summary_lines(self.summary),
        ]
        if self.comparison is not None:
            blocks.append(_comparison_lines(self.comparison))
        return "\n\n".join("\n".join(lines) for lines in blocks if lines)

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(self.text)}</pre>"


def _unmapped(table: pd.DataFrame, ontology: Ontology) -> pd.DataFrame:
    rows = [
        (side, label, count, "; ".join(ontology.names[term] for term in ontology.suggest(label)))
        for side in ("truth", "predicted", "against")
        if side in table
        for label, count in table[side][table[f"{side}_match"] == "none"].value_counts(sort=False).items()
    ]
    return pd.DataFrame(rows, columns=["side", "label", "clusters", "suggestions"])


def _unmapped_lines(unmapped: pd.DataFrame) -> list[str]:
    return [
        f"No term for {row.label!r} in {row.side}"
        + (f"; near names are {listed(row.suggestions.split('; '))}." if row.suggestions else ".")
        for row in unmapped.itertuples()
    ]


def _cluster_lines(table: pd.DataFrame, most: int | None) -> list[str]:
    shown = table.iloc[:most]
    columns = {"data set": shown.dataset} if table.dataset.nunique() > 1 else {}
    columns |= {"cluster": shown.cluster, "true label": shown.truth.fillna("-")}
    columns["read as"] = _terms(shown, "truth", "-")
    for run, score in [("predicted", "agreement"), ("against", "against_agreement")]:
        if run in shown:
            columns[run] = _terms(shown, run, shown[run].fillna("-"))
            columns[score.replace("_", " ")] = shown[score].map(lambda value: _number(value, "g"))
    lines = _aligned(columns)
    legend = [text for mark, text in _LEGEND.items() if any(f"{mark} " in line for line in lines)]
    return lines + [f"... and {len(table) - len(shown)} more clusters"] * (len(shown) < len(table)) + legend


def _terms(table: pd.DataFrame, side: str, otherwise: Any) -> list[str]:
    terms = table[f"{side}_term"].where(table[f"{side}_term"].notna(), otherwise)
    return [term + _MARKS.get(how, "") for term, how in zip(terms, table[f"{side}_match"], strict=True)]


def _summary_lines(summary: pd.DataFrame) -> list[str]:
    columns = {"data set": summary.dataset, "clusters": summary.clusters, "left out": summary.left_out}
    for measure in MEASURES:
        columns[f"{measure} (95%)"] = _with_interval(summary[[measure, f"{measure}_low", f"{measure}_high"]])
    return _aligned(columns)


def _comparison_lines(comparison: pd.DataFrame) -> list[str]:
    rows = comparison[comparison.measure == "agreement"]
    return _aligned(
        {
            "data set": rows.dataset,
            "pairs": rows.pairs,
            "agreement": map(_number, rows.predicted),
            "against": map(_number, rows.against),
            "difference (95%)": _with_interval(rows[["difference", "low", "high"]], "+.3f"),
            "p": [_number(p, ".2g") for p in rows.p_value],
            "Cohen's d": [_number(d, ".2f") for d in rows.cohens_d],
        }
    )


def _with_interval(figures: pd.DataFrame, form: str = ".3f") -> list[str]:
    return [
        _number(mean, form) + ("" if pd.isna(low) else f" ({low:{form}} to {high:{form}})")
        for mean, low, high in figures.to_numpy()
    ]


def _number(value: float, form: str = ".3f") -> str:
    return "-" if pd.isna(value) else format(value, form)


def _aligned(columns: Mapping[str, Any]) -> list[str]:
    cells = [
        [text if text.isprintable() else repr(text) for text in (name, *map(str, values))]
        for name, values in columns.items()
    ]
    widths = [max(map(len, column)) for column in cells]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in zip(*cells, strict=True)]
