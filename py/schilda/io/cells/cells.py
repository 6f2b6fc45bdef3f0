"""The one type that cells are opened into, whatever held them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from schilda.annotation.markers import Markers
from schilda.annotation.ranking import markers_from_comparison
from schilda.annotation.samples import without_sample_genes
from schilda.errors import InputError, arg, listed
from schilda.io.cells.groups import find_groups
from schilda.result.samples import cells_per_sample
from schilda.stats.expression import Expression
from schilda.stats.markers import Comparison, compare_groups

if TYPE_CHECKING:
    from anndata import AnnData


@dataclass(frozen=True, eq=False)
class Cells:
    """Cells from any container. They need have no clusters until `codes` or `clusters` is asked for.

    expression: chooses the matrix from a sample of cells. A file's values stay on disk.
    obs: the cells' columns. From R, only those that were asked for.
    groupby: the column of clusters that the user named.
    identities: the clusters of an R object, where no column was named.
    adata: the AnnData or the opened file, unless the cells are R's.
    """

    expression: Callable[[], Expression]
    obs: pd.DataFrame
    groupby: str | None = None
    identities: pd.Series | None = None
    adata: "AnnData | None" = None

    @property
    def names(self) -> pd.Index:
        return self.obs.index

    def groups(self, column: str | None = None) -> tuple[np.ndarray, list[str]]:
        """Each cell's position among the names in a column, or -1, and those names. By default, the clusters."""
        if column is None and self.identities is not None:
            return find_groups(self.identities.to_frame("identities"), "identities")
        return find_groups(self.obs, self.groupby if column is None else column)

    @cached_property
    def _clusters(self) -> tuple[np.ndarray, list[str]]:
        return self.groups()

    @property
    def codes(self) -> np.ndarray:
        """Each cell's position in `clusters`, or -1."""
        return self._clusters[0]

    @property
    def clusters(self) -> list[str]:
        return self._clusters[1]

    def with_clusters(self, codes: np.ndarray, names: Sequence[str]) -> "Cells":
        """The same cells, clustered otherwise."""
        return replace(self, identities=pd.Series(pd.Categorical.from_codes(codes, pd.Index(names))))

    def compare(self, client: Any = None) -> Comparison:
        codes, clusters = self._clusters
        return compare_groups(self.expression(), codes, clusters, client)

    def markers(self, client: Any = None) -> Markers:
        codes, clusters = self._clusters
        expression = self.expression()
        origin = f"Wilcoxon tests on {expression.origin}, ranked by fold change and detection."
        comparison = compare_groups(expression, codes, clusters, client, sample=True)
        return markers_from_comparison(comparison, origin)

    def samples(self, column: str) -> tuple[np.ndarray, list[str]]:
        """`groups`, for the column that the user named as the samples."""
        if not isinstance(column, str) or column not in self.obs:
            raise InputError(
                f"The cells have no column {column!r}. Set {arg.sample} to one of {listed(self.obs, 30)}."
            )
        return self.groups(column)

    def markers_by_sample(self, column: str, given: Markers | None, client: Any = None) -> Markers:
        """With each cluster's cells per sample. Unless they are `given`, less the genes that mark only a sample."""
        codes, names = self.samples(column)
        counts = cells_per_sample(self.codes, self.clusters, codes, names)
        if given is not None:
            return replace(self.matched_markers(given), samples=counts)
        cells = replace(self, expression=cache(self.expression))
        found = replace(cells.markers(client), samples=counts)
        return without_sample_genes(found, cells.expression(), self.codes, codes, client)

    def matched_markers(self, markers: Markers) -> Markers:
        """Markers that were computed elsewhere, in the order of these clusters and with their sizes."""
        if absent := [name for name in markers.genes if name not in set(self.clusters)]:
            raise InputError(
                f"The markers are for clusters {listed(absent)}, which the cells do not have; theirs are "
                f"{listed(self.clusters)}. Give the markers of this grouping, or choose the grouping they came from."
            )
        sizes = np.bincount(self.codes[self.codes >= 0], minlength=len(self.clusters)).tolist()
        return replace(
            markers,
            genes={name: markers.genes.get(name, []) for name in self.clusters},
            sizes=dict(zip(self.clusters, sizes, strict=True)),
        )
