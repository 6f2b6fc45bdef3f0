"""One knockout's disturbed genes and pathways, drawn side by side."""

import textwrap

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from schilda.knockouts.result import COLOURS, FDR

GENES_SHOWN, PATHWAYS_SHOWN = 20, 10


def draw(title: str, genes: pd.DataFrame, pathways: pd.DataFrame) -> Figure:
    genes, pathways = genes.head(GENES_SHOWN), pathways.head(PATHWAYS_SHOWN)
    figure = Figure(figsize=(11, 5), layout="constrained")
    left, right = figure.subplots(1, 2)
    if "effect" in genes:
        _bars(left, genes, genes.gene, genes.effect, "Predicted change of the mean log2 value")
        left.axvline(0, color="black", linewidth=0.8)
    else:
        _bars(left, genes, genes.gene, genes.fold_change, "Squared shift over the mean")
    if len(pathways):
        names = pathways.pathway.map(lambda name: textwrap.fill(name, 45, max_lines=2))
        _bars(
            right, pathways, names, -np.log10(pathways.p_adj.clip(1e-300)), "Pathway enrichment, -log10 FDR"
        )
        right.set_ylim(0.4 - PATHWAYS_SHOWN, 0.6)
    else:
        right.text(0.5, 0.5, "No pathway is enriched", ha="center")
        right.set_axis_off()
    shown = {*_kinds(genes), *_kinds(pathways)}
    keys = [Patch(color=colour, label=kind) for kind, colour in COLOURS.items() if kind in shown]
    figure.legend(handles=keys, loc="outside lower center", ncols=len(keys), frameon=False)
    finding = f"coloured: FDR under {FDR}" if (genes.p_adj < FDR).any() else "nothing specific"
    figure.suptitle(f"Virtual knockout of {title} ({finding})", parse_math=False)
    return figure


def _kinds(rows: pd.DataFrame) -> list[str]:
    return np.where(rows.p_adj < FDR, rows.get("direction", "disturbed"), "not significant").tolist()


def _bars(axes: Axes, rows: pd.DataFrame, names: pd.Series, lengths: pd.Series, label: str) -> None:
    places = -np.arange(len(names))
    axes.barh(places, lengths, color=[COLOURS[kind] for kind in _kinds(rows)])
    axes.set_yticks(places, names, parse_math=False)
    axes.set_xlabel(label)
    axes.spines[["top", "right"]].set_visible(False)
