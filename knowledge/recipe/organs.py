"""The project's own, model-labelled view of each organ: the labels that its atlases use, and their markers."""

from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path

import pandas as pd

from knowledge.recipe import KNOWLEDGE
from knowledge.recipe.materials import Materials, Tables, marker_edges
from schilda.errors import InputError
from schilda.graph.profiles import rank_weight
from schilda.graph.schema import SPECIES

# Roughly the share of the organ's atlases that use the label.
USAGE = {"common": 0.7, "occasional": 0.2, "rare": 0.05}

FindGene = Callable[[str, str], str | None]


def read(materials: Materials, folder: Path = KNOWLEDGE / "organs") -> Tables:
    return tables(rows_in(folder), materials, materials.genes.find, SPECIES)


def rows_in(folder: Path) -> dict[str, pd.DataFrame]:
    return {path.name: pd.read_csv(path, sep="\t", comment="#") for path in sorted(folder.glob("*.tsv"))}


def tables(
    files: Mapping[str, pd.DataFrame], materials: Materials, find: FindGene, species: Collection[str]
) -> Tables:
    """`find` gives the id for a symbol of one of these `species`."""
    faults = [
        f"{name}: {fault}"
        for name, rows in files.items()
        for fault in _faults(rows, materials, find, species)
    ]
    if faults:
        raise InputError("The organ tables cannot be used. Correct these:\n" + "\n".join(faults))
    rows = pd.concat(files.values(), ignore_index=True)
    rows["profile"] = rows.tissue + ", " + rows.assay
    repeat = rows.groupby(["cell_type", "species", "profile"]).cumcount()
    rows["profile"] += repeat.map(lambda earlier: f" {earlier + 1}" if earlier else "")
    rows["cell_type"] = rows.cell_type.map(materials.cell_types.by_label)
    rows["tissue"] = rows.tissue.map(materials.tissues.by_label)

    edges = rows.assign(symbol=rows.markers.str.split()).explode("symbol")
    edges["gene"] = list(map(find, edges.symbol, edges.species))
    edges["weight"] = rank_weight(edges.groupby(level=0).cumcount().to_numpy())
    homes = rows.assign(weight=rows.usage.map(USAGE)).groupby(["cell_type", "tissue"]).weight.max()
    return {
        "marker_of": marker_edges(edges[["gene", "cell_type", "weight", "species", "tissue", "profile"]]),
        "found_in": homes.reset_index(),
    }


def _faults(
    rows: pd.DataFrame, materials: Materials, find: FindGene, species: Collection[str]
) -> Iterator[str]:
    known = {
        "tissue": materials.tissues.by_label,
        "cell_type": materials.cell_types.by_label,
        "species": species,
        "usage": USAGE,
        "assay": ("cells", "nuclei"),
    }
    for column, allowed in known.items():
        yield from (f"unknown {column} {value!r}" for value in rows[column].unique() if value not in allowed)
    for own, markers in rows.loc[rows.species.isin(species), ["species", "markers"]].to_numpy():
        for symbol in markers.split():
            if not find(symbol, own):
                yield f"unknown {own} gene {symbol!r}"
