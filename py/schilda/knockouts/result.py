"""What knockouts give."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from schilda.errors import listed

FDR = 0.05
# For the plots of Python and R alike.
COLOURS = {"down": "#0072B2", "up": "#D55E00", "disturbed": "#0072B2", "not significant": "#BBBBBB"}


@dataclass(frozen=True, eq=False, repr=False)
class Knockout:
    """
    Attributes:
        table: For each knockout, the network's genes, most disturbed first. `effect` is the predicted change of
            the mean log2 value, and `z` how far that exceeds the knockouts of control genes.
        pathways: For each knockout, the pathways enriched among the genes with `p_adj` under 0.05.
        provenance: Versions, settings and sizes.
    """

    table: pd.DataFrame
    pathways: pd.DataFrame
    provenance: dict[str, Any]

    def __repr__(self) -> str:
        lines = ["Virtual knockouts: hypotheses from co-expression, not measured effects."]
        for title, genes, pathways in each_knockout(self):
            found = genes[genes.p_adj < FDR]
            if found.empty:
                lines.append(f"{title}: nothing specific. No gene has an FDR under {FDR}.")
                continue
            lines.append(f"{title} disturbs {len(found)} gene{'s' * (len(found) > 1)}")
            parts = found.groupby("direction") if "direction" in found else [("genes", found)]
            lines += [f"  {name}: {listed(rows.gene)}" for name, rows in parts]
            lines.append(f"  pathways: {listed(pathways.pathway[pathways.p_adj < FDR], 4)}")
        return "\n".join(lines)


def each_knockout(result: Knockout) -> Iterator[tuple[str, pd.DataFrame, pd.DataFrame]]:
    """Each knockout's title, its other genes and its pathways."""
    keys = [name for name in ("knockout", "group") if name in result.table]
    for values, genes in result.table.groupby(keys, sort=False):
        pathways = result.pathways[(result.pathways[keys] == values).all(axis=1)]
        yield " in ".join(map(str, values)), genes[genes.gene != genes.knockout], pathways
