"""The layouts, drawn by matplotlib. Figures grow with what they hold, so that text keeps its size."""

import io
import textwrap
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from schilda.report.labels import shortened
from schilda.report.layouts import PLACES, RANK_SIZES, SHARE_SIZES, Layout

# Names are users' text, in which "$" must not start a formula.
TEXT: dict[str, Any] = {"fontsize": 8, "parse_math": False, "usetex": False}
LEGEND: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False, "fontsize": 8}
LETTER, LINE, COLUMN, BAR = 0.064, 0.21, 0.155, 0.32  # Inches.
LEGEND_ROWS = 25
FULL_DOT = 105
LAST_LONG_CHROMOSOME = 19
INK, GREY = "#0b5394", "#59636e"


class Plot(Figure):
    """Notebooks show it without pyplot, which would keep every figure alive."""

    def _repr_png_(self) -> bytes:
        picture = io.BytesIO()
        self.savefig(picture, format="png")
        return picture.getvalue()


def canvas(width: float, height: float, note: str) -> tuple[Figure, Axes]:
    lines = textwrap.wrap(note, int(width / LETTER))
    figure = Plot(figsize=(width, height + 0.15 * len(lines)), layout="constrained")
    figure.supxlabel("\n".join(lines), x=0.01, ha="left", color=GREY, **TEXT)
    axes = figure.subplots()
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)
    return figure, axes


def dots(layout: Layout) -> Figure:
    table = layout["table"]
    labels, genes = table.label.cat.categories, [shortened(gene, 20) for gene in table.gene.cat.categories]
    twice = len(labels) > 40  # The eye cannot follow a column further.
    across, down = max(COLUMN * len(genes), 2), max(LINE * len(labels), 2)
    width = _width(labels) + across + 1.3
    height = down + (_width(genes) + 0.2) * (1 + twice)
    figure, axes = canvas(width, height, layout["note"])
    _name_rows(axes, labels)
    axes.tick_params(top=False, labeltop=twice)
    axes.set_xticks(range(len(genes)), genes, rotation=90, fontstyle="italic", **TEXT)
    canonical = set(table.gene[table.canonical])
    for gene, tick in zip(table.gene.cat.categories, axes.xaxis.get_major_ticks(), strict=False):
        for text in (tick.label1, tick.label2):
            text.set_fontweight("bold" if gene in canonical else "normal")
    axes.set(xlim=(-0.7, max(len(genes), 1) - 0.3), axisbelow=True)
    axes.grid(color="#eceef0", linewidth=0.6)
    at = table.gene.cat.codes, table.label.cat.codes
    if "rank" in table:
        axes.scatter(*at, FULL_DOT / np.sqrt(table["rank"]), INK, linewidths=0)
        _size_key(axes, "Marker rank", RANK_SIZES)
        return figure
    colours: dict[str, Any] = {"cmap": "Blues", "vmin": 0, "vmax": 1, "edgecolors": GREY, "linewidths": 0.25}
    drawn = axes.scatter(*at, FULL_DOT * table.detected, table.scaled, rasterized=len(table) > 500, **colours)
    _size_key(axes, "Cells with gene", SHARE_SIZES)
    scale = axes.inset_axes((1 + 0.25 / across, 1 - 1.85 / down, 0.12 / across, 0.7 / down))
    figure.colorbar(drawn, scale).set_ticks([0, 1], labels=["0", "highest"], **TEXT)
    scale.set_title("Mean level", loc="left", **TEXT)
    return figure


def _size_key(axes: Axes, title: str, sizes: dict[str, float]) -> None:
    keys = [
        Line2D([], [], ls="", marker="o", ms=(FULL_DOT * size) ** 0.5, mew=0, color=GREY)
        for size in sizes.values()
    ]
    axes.legend(keys, sizes, title=title, title_fontsize=8, **LEGEND)


def candidates(layout: Layout) -> Figure:
    table = layout["table"]
    labels = table.label.cat.categories
    figure, axes = canvas(_width(labels) + 7.6, 0.32 * len(labels) + 0.5, layout["note"])
    _name_rows(axes, labels)
    x, y = table.place.cat.codes.to_numpy(), table.label.cat.codes.to_numpy()
    axes.barh(y, 0.98, 0.9, x, color="#f1f3f5")
    axes.barh(y, 0.98 * table.probability.fillna(0), 0.9, x, color=np.where(x, "#f3cd84", "#9ecae9"))
    for left, line, text in zip(x, y, table.text, strict=True):
        axes.text(left + 0.015, line, text, va="center", linespacing=1, in_layout=False, **TEXT)
    axes.xaxis.tick_top()
    axes.tick_params(length=0)
    axes.set_xticks(np.arange(len(PLACES)) + 0.015, PLACES, ha="left", fontweight="bold", **TEXT)
    axes.set_xlim(0, len(PLACES))
    return figure


def ontology(layout: Layout) -> Figure:
    table, indent = layout["table"], 0.22
    width = max((table.x * indent + table.text.str.len() * LETTER).max() + 0.6, 5)
    figure, axes = canvas(width, LINE * len(table) + 0.3, layout["note"])
    for line in table.itertuples():
        axes.plot([line.parent_x, line.parent_x, line.x], [line.parent_y, line.y, line.y], "#aab2bb", lw=0.8)
        axes.text(
            line.x + 0.45, line.y, line.text, va="center", color="k" if line.n_clusters else GREY, **TEXT
        )
    axes.scatter(table.x, table.y, 28, np.where(table.n_clusters, INK, "white"), edgecolors=INK, zorder=3)
    axes.set(xlim=(-0.5, (width - 0.2) / indent), ylim=(len(table) - 0.5, -0.5), xticks=[], yticks=[])
    return figure


def composition(layout: Layout) -> Figure:
    table = layout["table"]
    shares = table.pivot(index="label", columns="sample", values="share")
    colours = table.groupby("label", observed=True).colour.first()
    samples, columns = shares.columns, -(-len(shares) // LEGEND_ROWS)
    across, down = max(BAR * len(samples), 1), max(LINE * -(-len(shares) // columns), 2.6)
    width = across + columns * (_width(shares.index) + 0.55) + 0.9
    figure, axes = canvas(width, down + 0.75 * _width(samples) + 0.4, layout["note"])
    # The first label is on top, as in the legend.
    bottoms = shares[::-1].cumsum()[::-1] - shares
    bars = [
        axes.bar(range(len(samples)), shares.loc[label], 0.8, bottoms.loc[label], color=colours[label], lw=0)
        for label in shares.index
    ]
    axes.set_xticks(range(len(samples)), samples, rotation=45, ha="right", rotation_mode="anchor", **TEXT)
    axes.set_yticks(np.linspace(0, 1, 5), ["0%", "25%", "50%", "75%", "100%"], **TEXT)
    axes.set_ylabel("Share of cells", **TEXT)
    axes.set(xlim=(-0.6, len(samples) - 0.4), ylim=(0, 1))
    legend = axes.legend(bars, shares.index, ncols=columns, handlelength=0.8, borderaxespad=0.2, **LEGEND)
    for text in legend.get_texts():
        text.set_parse_math(False)
    return figure


def copy_number(layout: Layout) -> Figure:
    table = layout["table"]
    labels, along = table.label.cat.categories, table.groupby("chromosome", observed=True).x
    shades = np.full((len(labels), table.x.max() + 1), np.nan)
    shades[table.label.cat.codes, table.x] = table.shade
    figure, axes = canvas(_width(labels) + 9, max(LINE * len(labels), 0.8) + 0.5, layout["note"])
    drawn = axes.imshow(shades, "RdBu_r", vmin=-1, vmax=1, aspect="auto", interpolation="nearest")
    axes.set_facecolor("#e5e5e5")
    _name_rows(axes, labels)
    axes.set_ylim(len(labels) - 0.5, -0.5)
    axes.vlines(along.min()[1:] - 0.5, -0.5, len(labels) - 0.5, GREY, linewidths=0.5)
    # The last chromosomes are too short for every number to fit.
    named = along.mean()[[int(name) <= LAST_LONG_CHROMOSOME or int(name) % 2 == 0 for name in along.groups]]
    axes.set_xticks(named, named.index, **TEXT)
    figure.colorbar(drawn, pad=0.01, fraction=0.015).set_ticks([-1, 1], labels=["Loss", "Gain"], **TEXT)
    return figure


def _name_rows(axes: Axes, labels: pd.Index) -> None:
    axes.set_yticks(range(len(labels)), labels, **TEXT)
    axes.set_ylim(len(labels) - 0.4, -0.6)


def _width(texts: Iterable[str]) -> float:
    return LETTER * max(map(len, texts), default=0)
