"""A subset's labels, put back among the cells that it came from."""

from functools import partial
from typing import Any

import pandas as pd

from schilda.io.cells.cells import Cells
from schilda.io.inputs import as_cells
from schilda.io.result.stored_results import container_of, opened
from schilda.result import subclusters
from schilda.result.result import Result


def merge(x: Any, subset: Any, **options: Any) -> tuple[Result, pd.Categorical]:
    """For the open object `x`, and a subset or its path. Neither is changed."""
    return subclusters.merge(
        container_of(x), container_of(opened(subset)), partial(gene_levels, x), **options
    )


def gene_levels(x: Any, clusters: pd.Categorical) -> tuple[pd.DataFrame | None, pd.DataFrame | None]:
    cells = x if isinstance(x, Cells) else as_cells(x, grouped=False)
    markers = cells.with_clusters(clusters.codes, list(clusters.categories)).markers()
    return markers.detection, markers.expression
