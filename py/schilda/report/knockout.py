"""One knockout's disturbed genes and pathways, drawn side by side."""

import textwrap

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from schilda.knockouts.experiment import FDR, Knockout

SIGNIFICANT, OTHER = "#0072B2", "#BBBBBB"


def draw(result: Knockout, gene: str) -> Figure:
    genes = result.table.query("knockout == @gene and gene != @gene").head(20)
    pathways = result.pathways.query("knockout == @gene").head(10)
    figure = Figure(figsize=(11, 5), layout="constrained")
    left, right = figure.subplots(1, 2)
    _bars(left, genes.gene, genes.fold_change, genes.p_adj, "Squared shift over the mean")
    names = pathways.pathway.map(lambda name: textwrap.fill(name, 45, max_lines=2))
    _bars(
        right, names, -np.log10(pathways.p_adj.clip(1e-300)), pathways.p_adj, "Pathway enrichment, -log10 FDR"
    )
    figure.suptitle(f"Virtual knockout of {gene} (blue: FDR under {FDR})", parse_math=False)
    return figure


def _bars(axes: Axes, names: pd.Series, lengths: pd.Series, p_adj: pd.Series, title: str) -> None:
    places = -np.arange(len(names))
    axes.barh(places, lengths, color=np.where(p_adj < FDR, SIGNIFICANT, OTHER))
    axes.set_yticks(places, names, parse_math=False)
    axes.set_xlabel(title if len(names) else "No pathway is enriched")
    axes.spines[["top", "right"]].set_visible(False)
