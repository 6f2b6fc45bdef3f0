"""Labels with their evidence and provenance, as plain data that outlives the graph that made them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from schilda.errors import InputError, arg, listed
from schilda.result.explanation import Explanation
from schilda.result.history import renamed_corrections

FORMAT_VERSION = 1
UNKNOWN = "Unknown"
Row = dict[str, Any]
NUMBERS = ("confidence", "lineage_confidence", "n_cells")
# The columns that an annotated object gains for each cell, after the key and an underscore.
PER_CELL = ("cell_type", "cl_id", "lineage", "confidence", "status")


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
    """

    table: pd.DataFrame
    evidence: Mapping[str, dict[str, Any]]
    provenance: dict[str, Any]
    dry_run: DryRun | None = None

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

    def explain(self, cluster: str | int) -> Explanation:
        """Why a cluster got its label. Print it, or read its `evidence`.

        Example:
            print(result.explain("0"))
        """
        return Explanation(self.row(cluster), self.evidence[str(cluster)])

    def row(self, cluster: str | int) -> dict[str, Any]:
        rows = _records(self.table[self.table.cluster == str(cluster)])
        if not rows:
            labelled = self.table.cluster[self.table.cell_type == str(cluster)]
            hint = f"It is the label of {listed(labelled)}. " if len(labelled) else ""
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
        provenance = renamed_corrections(self.provenance, names)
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
        except (TypeError, ValueError, OverflowError) as error:
            raise InputError(f"The stored result is damaged ({error}). Annotate the data again.") from error
        return cls(table, stored["evidence"], stored["provenance"])

    def summary(self, most: int | None = 60) -> str:
        """The table's main columns, aligned for a terminal.

        Example:
            print(result.summary(most=None))
        """
        shown = _records(self.table if most is None else self.table.head(most))
        rows = [
            ("cluster", "cell type", "id", "confidence", "status", "markers"),
            *map(self._summary_row, shown),
        ]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        if hidden := len(self.table) - len(shown):
            lines.append(f"... and {hidden} more clusters")
        return "\n".join(lines)

    def _summary_row(self, row: Row) -> tuple[str, ...]:
        label = " + ".join(filter(None, (row["cell_type"], row["second_cell_type"])))
        genes = " ".join(each["gene"] for each in self.evidence[row["cluster"]]["supporting"][:4])
        cells = (
            row["cluster"],
            f"{label} ({row['state']})" if row["state"] else label,
            row["cl_id"] or "",
            "" if row["cell_type"] == UNKNOWN or row["confidence"] is None else f"{row['confidence']:.2f}",
            row["status"],
            row["reason"] or genes,
        )
        return tuple(cell if cell.isprintable() else repr(cell) for cell in cells)

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        columns = ["cluster", "cell_type", "cl_id", "lineage", "confidence", "status", "supporting_genes"]
        return str(self.table[columns].to_html(index=False, na_rep="", float_format="{:.2f}".format))


def check_format(version: Any) -> None:
    if version not in range(1, FORMAT_VERSION + 1):
        raise InputError(
            f"The stored result has format {version}, and this release reads up to {FORMAT_VERSION}. Upgrade schilda."
        )


def tidy(rows: Any) -> pd.DataFrame:
    """Numbers as floats, and text as Python strings with None where it is missing."""
    table = pd.DataFrame(rows).reset_index(drop=True).astype(object)
    table = table.where(table.notna(), None)
    return table.astype({name: "Int64" if name == "n_cells" else float for name in NUMBERS if name in table})


def _records(table: pd.DataFrame) -> list[dict[str, Any]]:
    return list(table.astype(object).where(table.notna(), None).to_dict("records"))
