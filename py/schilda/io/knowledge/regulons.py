"""A user's table of transcription factors and their targets, such as CollecTRI's or DoRothEA's."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from schilda.errors import InputError, arg, listed
from schilda.io.tables.table_files import name_key, read_table

# OmniPath's tables have protein ids under `source` and `target`, so its columns of symbols come first.
_HEADINGS = {
    "source": ("source_genesymbol", "source", "tf", "factor", "regulator"),
    "target": ("target_genesymbol", "target", "gene"),
    "weight": ("weight", "mor", "sign", "importance"),
}
# OmniPath's column for a target that is repressed.
_INHIBITION = "consensus_inhibition"


def read_regulons(given: Any) -> pd.DataFrame:
    """`source`, `target` and `weight`, which is 1 where the table has no sign."""
    if isinstance(given, str | os.PathLike):
        expected = [heading for headings in _HEADINGS.values() for heading in headings]
        table, origin = read_table(Path(given).expanduser(), expected=expected), Path(given).name
    elif isinstance(given, pd.DataFrame):
        table, origin = given, arg.regulons
    else:
        raise InputError(f"{arg.regulons} is a {type(given).__name__}. Give a table, or its file.")
    columns = {name_key(str(name)): values.reset_index(drop=True) for name, values in table.items()}
    source, target, weight = (
        next((columns[key] for key in map(name_key, headings) if key in columns), None)
        for headings in _HEADINGS.values()
    )
    if source is None or target is None:
        raise InputError(
            f"{origin} has the columns {listed(table.columns)}, which name no factor and target. "
            "Name them source and target, with an optional weight."
        )
    if weight is None:
        repressed = columns.get(name_key(_INHIBITION), pd.Series("", source.index)).astype(str).str.lower()
        weight = repressed.isin(["1", "true"]).map({True: -1.0, False: 1.0})
    numbers = pd.to_numeric(weight.astype(str).str.replace(",", "."), errors="coerce")
    if (wrong := ~np.isfinite(numbers)).any():
        raise InputError(
            f"{origin} has the weights {listed(weight[wrong].unique(), 3)}, which are not numbers. "
            "Give 1 for a target that the factor raises, and -1 for one that it lowers."
        )
    edges = pd.DataFrame({"source": source.astype(str), "target": target.astype(str), "weight": numbers})
    return edges[edges.weight != 0]
