"""The cells in two dimensions, packed for the page, which draws them."""

import base64
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from schilda.errors import InputError, listed
from schilda.report.gene_levels import cell_levels
from schilda.report.source import Source
from schilda.stats.expression import Expression

USUAL = ("umap", "tsne", "draw_graph", "phate", "mde", "spatial", "pca")
MOST_CELLS = 100_000
# Genes' levels would be most of the page, so they are kept for fewer cells, and in few steps.
MOST_CELLS_WITH_LEVELS, MOST_LEVELS, LEVEL_STEPS = 20_000, 5_000_000, 15
# A random sample would lose rare clusters, so it begins with this many cells of each.
KEPT_PER_CLUSTER = 50
# A few extreme cells must not leave all the others pale.
FULL_COLOUR_QUANTILE = 0.99
LARGEST_PACKED = 2**16 - 1


@dataclass(frozen=True, eq=False)
class Embedding:
    """
    points: each cell's x and y. rows: each cell's row of the result's table.
    drawn: the cells that have both, in an order of which any beginning is a fair sample.
    """

    name: str
    points: np.ndarray
    rows: np.ndarray
    drawn: np.ndarray

    @classmethod
    def chosen(cls, source: Source, name: str | None) -> "Embedding | None":
        """The one named, or else the most usual kind."""
        rows = source.rows
        offered = {} if rows is None else source.embeddings()
        flat = [key for key in offered if np.ndim(offered[key]) == 2 and offered[key].shape[1] > 1]
        if name is not None and name not in flat:
            raise InputError(f"There is no embedding {name!r}. Choose from {listed(flat)}, or leave it out.")
        usual = (key for kind in USUAL for key in sorted(flat, key=len) if kind in key.lower())
        if (name := name or next(usual, None)) is None or rows is None:
            return None
        points = np.asarray(offered[name])[:, :2].astype(float)
        cells = np.random.default_rng(0).permutation(
            np.flatnonzero(np.isfinite(points).all(axis=1) & (rows >= 0))
        )
        is_early = pd.Series(cells).groupby(rows[cells]).cumcount().to_numpy() < KEPT_PER_CLUSTER
        return cls(name, points, rows, np.append(cells[is_early], cells[~is_early])) if len(cells) else None

    def packed(self, confidence: np.ndarray, samples: pd.Categorical | None) -> dict[str, Any]:
        """`confidence` and `samples` are each cell's, and may be missing."""
        cells = self.drawn[:MOST_CELLS]
        points = self.points[cells]
        middle, span = (points.min(axis=0) + points.max(axis=0)) / 2, np.ptp(points, axis=0).max()
        x, y = np.rint(((points - middle) / (span or 1) + 0.5) * LARGEST_PACKED).T
        return {
            "name": self.name,
            "n_cells": len(self.drawn),
            "x": _text(x.astype("<u2").tobytes()),
            "y": _text(y.astype("<u2").tobytes()),
            "cluster": _text(self.rows[cells].astype("<u2").tobytes()),
            "confidence": _text(np.nan_to_num(100 * confidence[cells] + 1).astype(np.uint8).tobytes()),
            "steps": LEVEL_STEPS,
        } | ({"sample": None} if samples is None else _packed_samples(samples[cells]))

    def packed_genes(self, expression: Expression, columns: Mapping[str, int]) -> list[dict[str, Any]]:
        """For each gene, the step of its logged level in each of the first cells. Step 0 is not detected."""
        genes = sorted(columns, key=str.casefold)
        cells = self.drawn[: min(MOST_CELLS_WITH_LEVELS, MOST_LEVELS // max(len(genes), 1))]
        levels = cell_levels(expression, [columns[gene] for gene in genes], cells).T.tocsr()
        packed = []
        for row, gene in enumerate(genes):
            entries = slice(*levels.indptr[row : row + 2])
            logs, steps = np.log1p(levels.data[entries]), np.zeros(len(cells), np.uint8)
            highest = float(np.quantile(logs, FULL_COLOUR_QUANTILE)) if len(logs) else 0
            steps[levels.indices[entries]] = np.ceil(np.minimum(logs / (highest or 1), 1) * LEVEL_STEPS)
            packed.append(
                {
                    "gene": gene,
                    "highest": round(highest, 1),
                    "levels": _text(zlib.compress(steps.tobytes(), 1)),
                }
            )
        return packed


def _packed_samples(samples: pd.Categorical) -> dict[str, Any]:
    """Cells of no sample have the number after the last."""
    codes = np.where(samples.codes < 0, len(samples.categories), samples.codes)
    return {"sample": _text(codes.astype("<u2").tobytes()), "samples": samples.categories.tolist()}


def _text(packed: bytes) -> str:
    return base64.b64encode(packed).decode()
