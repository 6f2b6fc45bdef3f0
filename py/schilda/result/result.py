"""Labels with their evidence and provenance, as plain data that outlives the graph that made them."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from schilda.errors import InputError, arg, check_version, listed
from schilda.graph.knowledge import load_graph
from schilda.graph.ontology import Ontology
from schilda.result.columns import UNKNOWN as UNKNOWN
from schilda.result.columns import Row as Row
from schilda.result.columns import clusters_called
from schilda.result.explanation import Explanation, two_places
from schilda.result.history import renamed_corrections
from schilda.result.labels import GeneRanking, by_marker_rank, with_labels
from schilda.result.samples import composition, only_samples, renamed_samples, stored_samples

logger = logging.getLogger(__name__)

# 2 added the columns of result/labels.py.
FORMAT_VERSION = 2
NUMBERS = {
    "confidence": "float64",
    "lineage_confidence": "float64",
    "n_cells": "Int64",
    "label_order": "Int64",
}
# The columns that an annotated object gains for each cell, after the key and an underscore.
PER_CELL = ("cell_type", "cl_id", "lineage", "confidence", "status")
FOR_FIGURES = ("label", "short_name", "state")


@dataclass(frozen=True)
class DryRun:
    """What a model's run would take. `cost` is None without prices."""

    requests: int
    input_tokens: int
    output_tokens: int
    cost: float | None


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """
    Attributes:
        table: One row per cluster, in input order.
        evidence: Cluster name to the facts behind its label.
        provenance: Versions, options and input.
        dry_run: After a dry run, its `requests`, `input_tokens`, `output_tokens` and `cost`. Otherwise None.
        cells: From a run with `per_cell`, each cell's `cluster` (its row of the table), label, confidence and
            status. Otherwise None, as after reading a stored result: an object has them as columns.
    """

    table: pd.DataFrame
    evidence: Mapping[str, dict[str, Any]]
    provenance: dict[str, Any]
    dry_run: DryRun | None = None
    cells: pd.DataFrame | None = None

    @property
    def estimate(self) -> str | None:
        """After a dry run, what the real one would take. The labels are then the graph's alone."""
        if (estimate := self.dry_run) is None:
            return None
        cost = f"Give {arg.input_price} and {arg.output_price} to see the cost."
        if estimate.cost is not None:
            cost = f"That costs about {estimate.cost:.3g} at the prices given."
        return (
            f"Dry run; nothing was sent. If every stage is needed, it takes about {estimate.requests} requests, "
            f"{estimate.input_tokens:,} input tokens and {estimate.output_tokens:,} output tokens. {cost}"
        )

    @property
    def composition(self) -> pd.DataFrame | None:
        """After a run with `sample`, each sample's cells in each cluster. Otherwise None.

        The columns are `sample`, `cluster`, `label`, `short_name`, `n_cells`, and their `fraction` of the sample.

        Example:
            result.composition.pivot(index="sample", columns="label", values="fraction")
        """
        stored = self.provenance.get("samples")
        return composition(stored, self.table) if stored else None

    @property
    def splits(self) -> pd.DataFrame | None:
        """After a run with `per_cell` and `groupby`, what each of your clusters holds. Otherwise None.

        The columns are `cluster`, `n_cells`, its `types` with their shares, and whether to `split` it.

        Example:
            print(result.splits)
        """
        stored = (self.provenance.get("per_cell") or {}).get("splits")
        return pd.DataFrame(stored) if stored else None

    def explain(self, cluster: str | int) -> Explanation:
        """Why a cluster got its label. Give its name or that label. Print it, or read its `evidence`.

        Example:
            print(result.explain("0"))
        """
        row = self.row(cluster)
        return Explanation(row, self.evidence[row["cluster"]])

    def row(self, cluster: str | int) -> dict[str, Any]:
        rows = _records(self.table[self.table.cluster.isin(clusters_called([str(cluster)], self.table))])
        if not rows:
            labelled = self.table.cluster[self.table.cell_type == str(cluster)]
            hint = f"It is the type of {listed(labelled)}. " if len(labelled) else ""
            raise InputError(
                f"There is no cluster {str(cluster)!r}. {hint}The clusters are {listed(self.table.cluster)}."
            )
        return rows[0]

    def renamed(self, names: Mapping[str, str]) -> "Result":
        """The clusters that `names` has as keys, under their new names."""
        rows = [
            row | {"cluster": names[row["cluster"]]}
            for row in _records(self.table)
            if row["cluster"] in names
        ]
        evidence = {names[old]: self.evidence[old] for old in self.evidence if old in names}
        provenance = renamed_samples(renamed_corrections(self.provenance, names), names)
        return Result(tidy(pd.DataFrame(rows, columns=self.table.columns)), evidence, provenance)

    def to_dict(self) -> dict[str, Any]:
        """Everything, as data that JSON can hold.

        Example:
            result.to_dict()["provenance"]
        """
        return {
            "format_version": FORMAT_VERSION,
            "table": _records(self.table),
            "evidence": dict(self.evidence),
            "provenance": self.provenance,
        }

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "Result":
        if not isinstance(stored, Mapping) or not {
            "format_version",
            "table",
            "evidence",
            "provenance",
        } <= set(stored):
            raise InputError("This is not a stored schilda result. Annotate the data first.")
        check_format(stored["format_version"])
        try:
            table = tidy(stored["table"])
            if absent := [name for name in ("cluster", "cell_type", "cl_id") if name not in table]:
                raise ValueError(f"its table has no {listed(absent)}")
            result = cls(table, stored["evidence"], stored["provenance"])
            return labelled(result, load_graph().cell_types) if stored["format_version"] == 1 else result
        except (KeyError, TypeError, ValueError, OverflowError) as error:
            raise InputError(f"The stored result is damaged ({error}). Annotate the data again.") from error

    def summary(self, most: int | None = 60) -> str:
        """The table's main columns, aligned for a terminal.

        Example:
            print(result.summary(most=None))
        """
        shown = _records(self.table if most is None else self.table.head(most))
        rows = [
            ("cluster", "label", "cell type", "id", "confidence", "status", "markers"),
            *map(self._summary_row, shown),
        ]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        if hidden := len(self.table) - len(shown):
            lines.append(f"... and {hidden} more clusters")
        if (splits := self.splits) is not None:
            mixed = splits[splits.split]
            told = (
                f"Split cluster {name!r}: {types}"
                for name, types in zip(mixed.cluster, mixed.types, strict=True)
            )
            lines += ["", *(told if len(mixed) else ["No cluster needs splitting."])]
        return "\n".join(lines)

    def _summary_row(self, row: Row) -> tuple[str, ...]:
        label = " + ".join(filter(None, (row["cell_type"], row["second_cell_type"])))
        genes = " ".join((row["supporting_genes"] or "").split(", ")[:4])
        cells = (
            row["cluster"],
            row["label"],
            f"{label} ({row['state']})" if row["state"] else label,
            row["cl_id"] or "",
            "" if row["cell_type"] == UNKNOWN or row["confidence"] is None else two_places(row["confidence"]),
            row["status"] + (f", only in {row['only_sample']}" if row.get("only_sample") else ""),
            row["reason"] or genes,
        )
        return tuple(cell if cell.isprintable() else repr(cell) for cell in cells)

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        columns = ["cluster", "label", "cell_type", "cl_id", "confidence", "status", "supporting_genes"]
        return str(self.table[columns].to_html(index=False, na_rep="", float_format=two_places))


def check_format(version: Any) -> None:
    check_version("The stored result", version, FORMAT_VERSION)


def labelled(result: Result, ontology: Ontology, ranking: GeneRanking | None = None) -> Result:
    """With the names, order and colours for figures that its types now call for."""
    ranking = ranking or partial(by_marker_rank, lambda cluster: result.evidence[cluster]["markers"])
    return replace(result, table=tidy(with_labels(_records(result.table), ontology, ranking)))


def with_samples(result: Result, column: str, counts: pd.DataFrame) -> Result:
    """With the composition and the column `only_sample`. `counts` is the table's clusters by samples."""
    flags = pd.Series(only_samples(counts), dtype=object)
    if flags.notna().any():
        names = result.table.cluster[flags.notna()]
        logger.warning(
            "%s %s comes from a single value of %r, which only_sample names. That may be a batch effect, or a "
            "type or state that the others lack.",
            "Cluster" if len(names) == 1 else "Each of the clusters",
            listed(names),
            column,
        )
    provenance = result.provenance | {"samples": stored_samples(column, counts)}
    return replace(result, table=result.table.assign(only_sample=flags), provenance=provenance)


def tidy(rows: Any) -> pd.DataFrame:
    """Numbers as floats, and text as Python strings with None where it is missing."""
    given = pd.DataFrame(rows)
    values = given.to_numpy(object)
    table = pd.DataFrame(
        np.where(pd.isna(values), np.array(None), values), columns=given.columns, dtype=object
    )
    for name in filter(table.__contains__, NUMBERS):
        table[name] = table[name].astype(pd.api.types.pandas_dtype(NUMBERS[name]))
    return table


def _records(table: pd.DataFrame) -> list[dict[str, Any]]:
    names, rows = list(table), table.to_numpy(object, na_value=None).tolist()
    return [dict(zip(names, row, strict=True)) for row in rows]
