"""The public functions of virtual knockout."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from schilda.errors import InputError, arg, listed
from schilda.files import replacing
from schilda.graph.knowledge import Graph, load_graph
from schilda.io.inputs import as_cells
from schilda.io.outputs import check_output
from schilda.knockouts.experiment import Knockout, Settings, knock_out

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PLOT_SUFFIXES = (".png", ".pdf", ".svg")


def knockout(
    adata: Any,
    genes: str | Iterable[str],
    *,
    groupby: str | None = None,
    group: str | int | None = None,
    layer: str | None = None,
    graph: Graph | str | Path | None = None,
    n_genes: int = Settings.n_genes,
    n_cells: int = Settings.n_cells,
    n_networks: int = Settings.n_networks,
    seed: int = Settings.seed,
) -> Knockout:
    """Which genes and pathways each gene's loss would disturb, by scTenifoldKnk's method (Osorio et al. 2022).

    Args:
        adata: Cells, or their path. They are only read. Use cells of one type.
        genes: Each is knocked out alone, from one network.
        groupby, group: Use only the cells whose `obs[groupby]` is `group`.
        layer: "X", "raw" or a layer. By default, counts or log-normalised values are looked for.
        graph: Where the pathways come from. The default is the bundled graph.
        n_genes: The most genes in the network.
        n_cells, n_networks: The size and number of the subsamples.
        seed: Of the subsamples and the decomposition.
    """
    settings = Settings(n_genes, n_cells, n_networks, seed)
    wanted = [genes] if isinstance(genes, str) else [str(gene) for gene in genes]
    if not wanted:
        raise InputError("No gene was given. Name at least one to knock out.")
    cells = as_cells(adata, groupby=groupby, layer=layer, grouped=group is not None)
    chosen = np.ones(len(cells.obs), bool)
    if groupby is not None or group is not None:
        codes, names = cells.groups()
        if str(group) not in names:
            raise InputError(f"{arg.group} is {group!r}. Choose one of the groups {listed(names)}.")
        chosen = codes == names.index(str(group))
    return knock_out(cells.expression(), chosen, wanted, load_graph(graph), settings)


def plot_knockout(result: Knockout, gene: str | None = None, *, path: str | Path | None = None) -> "Figure":
    """The most disturbed genes and the enriched pathways of one knockout, by default the first; saved to any `path`."""
    from schilda.report.knockout import draw

    genes = result.table.knockout.unique().tolist()
    if gene is not None and gene not in genes:
        raise InputError(f"{gene!r} was not knocked out. Choose from {listed(genes)}.")
    figure = draw(result, gene or genes[0])
    if path is not None:
        check_output(Path(path), PLOT_SUFFIXES)
        with replacing(path) as draft:
            figure.savefig(draft, dpi=150)
    return figure
