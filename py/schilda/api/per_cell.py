"""`annotate` with `per_cell`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from schilda.annotation.copy_number.malignancy import check_normal
from schilda.annotation.options import Options
from schilda.annotation.per_cell.pipeline import annotate_cells
from schilda.annotation.per_cell.table import types_by, with_splits
from schilda.errors import InputError, arg
from schilda.graph.knowledge import Graph
from schilda.io.cells.cells import Cells
from schilda.llm.settings import LLM
from schilda.result.changes import types_column
from schilda.result.result import Result, with_samples


def annotate_each_cell(
    cells: Cells,
    graph: Graph,
    options: Options,
    llm: Sequence[LLM] | LLM | None,
    *,
    sample: str | None,
    key: str,
    client: Any,
) -> Result:
    clusters = None if cells.groupby is None else cells.groups()
    samples = None if sample is None else cells.samples(sample)
    normal = None
    if options.normal:
        if clusters is None:
            raise InputError(f"{arg.normal} names clusters, so it needs {arg.groupby}.")
        check_normal(options.normal, clusters[1])
        normal = np.isin(clusters[0], [clusters[1].index(name) for name in options.normal])
    result = annotate_cells(
        cells.expression(), graph, options, llm, samples=samples, normal=normal, client=client
    )
    assert result.cells is not None
    result = replace(result, cells=result.cells.set_axis(cells.names))
    if sample is not None and samples is not None:
        result = with_samples(result, sample, types_by(result, samples))
    if clusters is not None:
        result = with_splits(result, cells.groupby, clusters, graph.cell_types)
    result.provenance["options"] |= {
        "normal": list(options.normal),
        "level": options.level,
        "species": options.species,
    }
    result.provenance["groupby"] = types_column(key)
    return result
