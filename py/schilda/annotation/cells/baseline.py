"""Each gene's usual level, and its level in the lineage that makes most of it.

Markers cannot say what all clusters share, as after subclustering. Beside this baseline, levels can.
"""

import math
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from schilda.graph.genes import Genes
from schilda.graph.nodes import positions

# Added to a level, per 10,000, before its log is taken: about one molecule in a usual cell.
PSEUDO_LEVEL = 0.3
SILENT = np.log2(PSEUDO_LEVEL)
# The file holds logs as whole numbers of these steps above silence.
STEP = 1 / 16


@dataclass(frozen=True, eq=False)
class Baseline:
    """`table` has the columns gene (a human one's id, where there is an ortholog), usual and highest."""

    table: pa.Table

    @classmethod
    def read(cls, path: Path) -> "Baseline":
        return cls(pq.ParquetFile(path).read())

    @classmethod
    def of(cls, logs: pd.DataFrame) -> "Baseline":
        """From log levels, lineages by genes' ids, which are missing where a gene was not measured."""
        steps = ((pd.DataFrame({"usual": logs.mean(), "highest": logs.max()}) - SILENT) / STEP).round()
        kept = steps[steps.highest > 0].clip(0, 255).astype(np.uint8).sort_index()
        return cls(pa.Table.from_pandas(kept.rename_axis("gene").reset_index()).replace_schema_metadata())

    def logs(self, wanted: np.ndarray, genes: Genes) -> tuple[np.ndarray, np.ndarray]:
        """The usual and the highest log level of these genes. One that the baseline lacks is silent."""
        steps = _by_position(self, genes)[:, genes.in_human(wanted)]
        usual, highest = steps * np.float32(STEP) + np.float32(SILENT)
        return usual, highest


@lru_cache(2)
def _by_position(baseline: Baseline, genes: Genes) -> np.ndarray:
    steps, table = np.zeros((2, len(genes) + 1), np.float32), baseline.table
    steps[:, positions(table["gene"], genes.ids)] = [table[name] for name in ("usual", "highest")]
    return steps


def log_level(levels: np.ndarray) -> np.ndarray:
    """To base 2, by way of `np.log`, which NumPy vectorises on more processors than `np.log2`."""
    return np.log(levels + np.float32(PSEUDO_LEVEL)) / math.log(2)
