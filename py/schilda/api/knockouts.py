"""The public functions of virtual knockout."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from schilda.errors import InputError, arg, listed, whole_number
from schilda.files import replacing
from schilda.graph.knowledge import Graph, load_graph
from schilda.io.cells.cells import Cells
from schilda.io.cells.groups import group_name
from schilda.io.inputs import as_cells
from schilda.io.outputs import TABLE_SUFFIXES, check_output
from schilda.io.tables.table_files import read_table
from schilda.knockouts.pipeline import Request, knock_out, knock_out_by_group
from schilda.knockouts.result import Knockout, each_knockout
from schilda.knockouts.settings import COEXPRESSION, Settings

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PLOT_SUFFIXES = (".png", ".pdf", ".svg")
# The columns of a table of regulators that can say which cells a row is about.
_GROUP_COLUMNS = ("cluster", "cell_type", "cl_id")


def knockout(
    adata: Any,
    genes: str | Iterable[str] | pd.DataFrame | Path,
    *,
    groupby: str | None = None,
    group: str | int | None = None,
    top: int = 10,
    method: str = COEXPRESSION,
    layer: str | None = None,
    graph: Graph | str | Path | None = None,
    n_genes: int | None = None,
    n_cells: int = Settings.n_cells,
    n_networks: int = Settings.n_networks,
    seed: int = Settings.seed,
) -> Knockout:
    """Which genes would fall or rise, and which pathways, if a gene were lost.

    Args:
        adata: Cells, or their path. They are only read. Use cells of one type.
        genes: Each is knocked out alone. Names that are no expressed gene are reported and left out. Or the
            table from `regulators`, or its file: each cluster's factors are knocked out in its own cells.
        groupby, group: Use only the cells whose `obs[groupby]` is `group`.
        top: From a table, how many expressed genes to take for each group.
        method: "coexpression" gives signed effects, tested against control genes. "sctenifoldknk" is the
            method of Osorio et al. 2022, whose results differ little from gene to gene.
        layer: "X", "raw" or a layer. By default, counts or log-normalised values are looked for.
        graph: Where the pathways come from. The default is the bundled graph.
        n_genes: The most genes in the network. The default is 15,000, or 3,000 for "sctenifoldknk".
        n_cells, n_networks: The size and number of scTenifoldKnk's subsamples. Either method reads at most
            their product of cells.
        seed: Of the cells drawn and the decomposition.

    Example:
        found = schilda.knockout(adata, ["MAFA", "DDIT3"], groupby="leiden", group="0")
        found = schilda.knockout(adata, schilda.regulators(adata, evidence="expression"), top=3)
    """
    settings = Settings.of(method, n_genes, n_cells=n_cells, n_networks=n_networks, seed=seed)
    table, most = _factor_table(genes, whole_number("top", top, 1))
    if groupby is None and "groupby" in table:
        groupby = next(filter(None, table["groupby"].dropna()), None)
    by_group = group is not None or groupby is not None or "cluster" in table
    cells = as_cells(adata, groupby=groupby, layer=layer, grouped=by_group)
    loaded = load_graph(graph)
    if not by_group:
        if len(types := table.get("cell_type", pd.Series()).unique()) > 1:
            raise InputError(
                f"The table is of several types: {listed(types, 5)}. Set {arg.groupby} to the column of labels."
            )
        everything = Request(np.ones(len(cells.obs), bool), _names(table), most)
        return knock_out(cells.expression(), everything, loaded, settings)
    requests = _requests(cells, table, None if group is None else group_name(group), most)
    if group is not None:
        return knock_out(cells.expression(), requests[group_name(group)], loaded, settings)
    return knock_out_by_group(cells.expression(), requests, loaded, settings)


def plot_knockout(
    result: Knockout,
    gene: str | None = None,
    *,
    group: str | int | None = None,
    path: str | Path | None = None,
) -> "Figure":
    """The most disturbed genes and the enriched pathways of one knockout, by default the first.

    Args:
        group: Where the gene was knocked out in several groups, the one to draw.
        path: A .png, .pdf or .svg file to save it to.

    Example:
        schilda.plot_knockout(found, "MAFA", path="mafa.png")
    """
    from schilda.report.knockout import draw

    wanted = {"knockout": gene, "group": None if group is None else group_name(group)}
    knockouts = list(each_knockout(result))
    for title, genes, pathways in knockouts:
        if all(value in (None, genes.iloc[0].get(key, value)) for key, value in wanted.items()):
            figure = draw(title, genes, pathways)
            break
    else:
        asked = " in ".join(filter(None, wanted.values()))
        raise InputError(
            f"{asked!r} was not knocked out. Choose from {listed(each[0] for each in knockouts)}."
        )
    if path is not None:
        check_output(Path(path), PLOT_SUFFIXES)
        with replacing(path) as draft:
            figure.savefig(draft, dpi=150)
    return figure


def is_table_path(genes: Any) -> bool:
    return isinstance(genes, str | Path) and str(genes).lower().endswith(TABLE_SUFFIXES)


def _factor_table(genes: Any, top: int) -> tuple[pd.DataFrame, int | None]:
    """Rows with a `factor` that may be a gene, and how many of a group's to knock out."""
    if is_table_path(genes):
        genes = read_table(Path(genes).expanduser(), expected=["factor", "gene", "groupby", *_GROUP_COLUMNS])
    if not isinstance(genes, pd.DataFrame):
        names = [genes] if isinstance(genes, str) else [str(gene) for gene in genes]
        if not names:
            raise InputError("No gene was given. Name at least one to knock out.")
        return pd.DataFrame({"factor": names}), None
    if "factor" not in genes:
        raise InputError(
            f"The table has the columns {listed(genes.columns)}, and no factor. Give the table of regulators, "
            "or the genes' names."
        )
    table = genes[genes["gene"].notna() & (genes["gene"] != "")] if "gene" in genes else genes
    if table.empty:
        raise InputError(f"None of the table's {len(genes)} factors is a gene, so none can be knocked out.")
    return table, top


def _names(table: pd.DataFrame) -> list[str]:
    return table["factor"].astype(str).unique().tolist()


def _requests(cells: Cells, table: pd.DataFrame, group: str | None, most: int | None) -> dict[str, Request]:
    """Each group's cells and its own rows. A table about none of the groups serves for the chosen one."""
    columns = (table[name].map(group_name) for name in _GROUP_COLUMNS if name in table)
    owners = next((column for column in columns if column.isin(cells.clusters).any()), None)
    if group is None and owners is None:
        raise InputError(
            f"{arg.groupby} needs a group, whose cells are used. Set {arg.group} to one of {listed(cells.clusters)}."
        )
    if group is not None and group not in cells.clusters:
        raise InputError(f"{arg.group} is {group!r}. Choose one of the groups {listed(cells.clusters)}.")
    rows = {str(group): table} if owners is None else dict(iter(table.groupby(owners.to_numpy(), sort=False)))
    if group is not None and len(rows) == 1:  # One group's factors may be tried in another's cells.
        rows = {group: table}
    if group is not None and group not in rows:
        raise InputError(f"The table has no gene for the group {group!r}. It has some for {listed(rows)}.")
    return {
        name: Request(cells.codes == code, _names(rows[name]), most)
        for code, name in enumerate(cells.clusters)
        if name in rows
    }
