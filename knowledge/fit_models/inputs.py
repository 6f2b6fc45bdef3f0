"""The data sets that models are asked about. No label is read here."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import anndata
import pandas as pd

from schilda.annotation.decide.scores import Scores
from schilda.annotation.decide.weights import Weights
from schilda.annotation.markers import Markers
from schilda.annotation.options import Options
from schilda.annotation.pipeline import score_clusters
from schilda.graph.knowledge import load_graph
from schilda.io.inputs import as_cells

CLUSTERING = "coarse"


@dataclass(frozen=True)
class Input:
    """`x` is an AnnData, or marker lists named c0, c1 ... after their rows."""

    name: str
    x: Any
    species: str
    tissue: str | None

    @property
    def has_cells(self) -> bool:
        return isinstance(self.x, anndata.AnnData)

    def markers(self) -> Markers:
        return (
            as_cells(self.x, groupby=CLUSTERING).markers(None) if self.has_cells else Markers(self.x, "lists")
        )

    def scores(self, weights: Weights | None = None, *, markers_alone: bool = False) -> Scores:
        markers = self.markers()
        markers = Markers(markers.genes, markers.origin) if markers_alone else markers
        return score_clusters(markers, load_graph(), Options(self.species, self.tissue), weights)


def read_inputs(path: Path) -> Iterator[Input]:
    """From an .h5ad file with the species and tissue in `uns`, or a table of study, species, tissue and markers."""
    if path.suffix == ".h5ad":
        data = anndata.read_h5ad(path)
        yield Input(path.stem, data, data.uns["species"], data.uns["tissue"])
        return
    table = pd.read_csv(
        path, usecols=["study", "species", "tissue", "markers"], dtype=str, keep_default_na=False
    )
    for (_, species, tissue), group in table.groupby(["study", "species", "tissue"]):
        lists = {f"c{row}": genes.split(",") for row, genes in group.markers.items()}
        yield Input(f"{path.stem}-{group.index[0]}", lists, species, tissue or None)
