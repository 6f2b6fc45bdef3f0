"""The cells in two dimensions, coloured by label and named by cluster."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from schilda.errors import InputError, listed
from schilda.report.labels import Row, shortened
from schilda.result.result import UNKNOWN

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

USUAL = ("umap", "tsne", "draw_graph", "phate", "mde", "spatial", "pca")
MOST_CELLS = 100_000
# Okabe and Ito's colours, then three of Paul Tol's: all made for colour-blind readers.
COLOURS = (
    "#0072b2",
    "#e69f00",
    "#009e73",
    "#cc79a7",
    "#56b4e9",
    "#d55e00",
    "#f0e442",
    "#332288",
    "#882255",
    "#999933",
)
OTHER, NO_LABEL = "#8c8c8c", "#d0d0d0"


@dataclass(frozen=True, eq=False)
class Embedding:
    """cells: the columns `x`, `y` and `cluster`."""

    name: str
    cells: pd.DataFrame

    @classmethod
    def chosen(cls, offered: Mapping[str, Any], clusters: Any, name: str | None) -> "Embedding | None":
        """The one named, or else the most usual kind. `offered` holds arrays of cells by dimensions."""
        flat = [key for key in offered if np.ndim(offered[key]) == 2 and offered[key].shape[1] > 1]
        if name is not None and name not in flat:
            raise InputError(f"There is no embedding {name!r}. Choose from {listed(flat)}, or leave it out.")
        usual = (key for kind in USUAL for key in sorted(flat, key=len) if kind in key.lower())
        if (name := name or next(usual, None)) is None:
            return None
        x, y = np.asarray(offered[name])[:, :2].astype(float).T
        cells = pd.DataFrame({"x": x, "y": y, "cluster": np.asarray(clusters, object)})
        cells = cells[np.isfinite(x) & np.isfinite(y)].dropna()
        return cls(name, cells) if len(cells) else None

    def draw(self, rows: list[Row]) -> "Figure":
        from matplotlib.lines import Line2D

        from schilda.report.figures import canvas

        column = "cell_type" if len({row["cell_type"] for row in rows}) <= len(COLOURS) else "lineage"
        # Shuffled, so that no cluster lies on top of the others.
        cells = self.cells.sample(min(len(self.cells), MOST_CELLS), random_state=0)
        labels = cells.cluster.map({row["cluster"]: row[column] for row in rows}).fillna(UNKNOWN)
        commonest = labels[labels != UNKNOWN].value_counts().index
        colours = dict(zip(commonest, COLOURS, strict=False))
        colours |= {"other types": OTHER} if len(commonest) > len(COLOURS) else {}
        colours |= {UNKNOWN: NO_LABEL} if (labels == UNKNOWN).any() else {}
        count = f"{len(cells):,}" + (f" of {len(self.cells):,}" if len(cells) < len(self.cells) else "")
        note = f"{shortened(self.name, 30)}, {count} cells, coloured by {column.replace('_', ' ')}."
        figure, axes = canvas(9, 5.4, note + " Clusters are named where there is room.")
        size = float(np.clip(30_000 / len(cells), 0.6, 16))
        axes.scatter(
            cells.x, cells.y, size, labels.map(colours).fillna(OTHER).tolist(), lw=0, rasterized=True
        )
        axes.set(xticks=[], yticks=[])
        axes.set_aspect("equal", "datalim")
        keys = [Line2D([], [], ls="", marker="o", color=colour) for colour in colours.values()]
        names = [shortened(name, 56) for name in colours]
        legend = axes.legend(
            keys, names, loc="center left", bbox_to_anchor=(1, 0.5), frameon=False, fontsize=8
        )
        for text in legend.get_texts():
            text.set_parse_math(False)
        _name_clusters(axes, cells)
        return figure


def _name_clusters(axes: "Axes", cells: pd.DataFrame) -> None:
    """The largest first; a name that would cover another is left out."""
    from schilda.report.figures import LETTER, TEXT

    points = cells[["x", "y"]]
    centres = points.groupby(cells.cluster).median().loc[cells.cluster.value_counts().index]
    inches = 4.8 / max(np.ptp(points.to_numpy(), axis=0).max(), 1e-9)
    taken = np.empty((0, 3))
    plate = {"boxstyle": "round,pad=0.15", "facecolor": "white", "alpha": 0.8, "linewidth": 0}
    for cluster, centre in zip(centres.index, centres.to_numpy(), strict=True):
        name, (x, y) = shortened(cluster, 20), centre * inches
        half = 0.65 * LETTER * len(name) + 0.04
        if not ((abs(taken[:, 0] - x) < taken[:, 2] + half) & (abs(taken[:, 1] - y) < 0.17)).any():
            taken = np.vstack([taken, (x, y, half)])
            axes.text(
                centre[0], centre[1], name, ha="center", va="center", fontweight="bold", bbox=plate, **TEXT
            )
