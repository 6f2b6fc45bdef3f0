"""A sample of the cells, whose groups are labelled as clusters are."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from schilda.annotation.markers import Markers
from schilda.annotation.options import Options
from schilda.annotation.ranking import markers_from_comparison
from schilda.annotation.samples import without_sample_genes
from schilda.result.samples import cells_per_sample
from schilda.stats.blocks import map_cell_blocks
from schilda.stats.cell_keys import cell_keys
from schilda.stats.expression import Expression
from schilda.stats.markers import compare_groups

# A type of one cell in a thousand still has ten.
MOST_CELLS = 10_000
# Each cell's position among some names, or -1, and those names.
Grouping = tuple[np.ndarray, list[str]]


@dataclass(frozen=True, eq=False)
class SampledCells:
    """
    rows: the cells' places among all. Their order follows from their values, not from the input's order.
    samples: the donor or condition of each of all the cells, if the user named a column.
    normal: whether each of all the cells is known to be normal, if the user said so.
    """

    expression: Expression
    rows: np.ndarray
    samples: Grouping | None = None
    normal: np.ndarray | None = None

    def markers(self, codes: np.ndarray) -> Markers:
        """Of the groups 0, 1 and so on. A cell with the code -1 is left out."""
        if codes.max() == 0:
            return _pooled(self.markers(np.where(codes < 0, -1, np.arange(len(codes)) % 2)))
        names = list(map(str, range(codes.max() + 1)))
        origin = (
            f"Wilcoxon tests between the types found among {len(codes):,} cells, on {self.expression.origin}, "
            "ranked by fold change and detection."
        )
        found = markers_from_comparison(compare_groups(self.expression, codes, names, sample=True), origin)
        if self.samples is None:
            return found
        samples = self.samples[0][self.rows]
        found = replace(found, samples=cells_per_sample(codes, names, samples, self.samples[1]))
        return without_sample_genes(found, self.expression, codes, samples)

    def options(self, options: Options, codes: np.ndarray) -> Options:
        """With the groups that are mostly of normal cells as the reference for copy number."""
        if self.normal is None:
            return options
        shares = pd.Series(self.normal[self.rows][codes >= 0]).groupby(codes[codes >= 0]).mean()
        return replace(options, normal=tuple(map(str, shares.index[shares > 0.5])))


def sample_cells(expression: Expression, client: Any = None) -> SampledCells:
    order = np.lexsort(cell_keys(expression.matrix, client))
    count = min(len(order), MOST_CELLS)
    rows = order[np.arange(count) * len(order) // count]
    taken = np.sort(rows)
    blocks = map_cell_blocks(partial(_taken, taken), expression, "Reading a sample of cells", client=client)
    matrix = sparse.vstack(list(blocks), "csr")[np.searchsorted(taken, rows)]
    return SampledCells(replace(expression, matrix=matrix), rows)


def _taken(rows: np.ndarray, block: sparse.csr_array, cells: slice) -> sparse.csr_array:
    return block[rows[(rows >= cells.start) & (rows < cells.stop)] - cells.start].astype(np.float32)


def _pooled(halves: Markers) -> Markers:
    """One population has no markers, and is named by its levels alone."""
    assert halves.detection is not None and halves.expression is not None and halves.sample is not None
    return Markers(
        {"0": []},
        halves.origin,
        detection=halves.detection.mean().to_frame("0").T,
        expression=halves.expression.mean().to_frame("0").T,
        sizes={"0": sum(halves.sizes.values())},
        sample=replace(halves.sample, group=np.zeros_like(halves.sample.group)),
    )
