"""The measured genes that can show copy number, in their order along the chromosomes."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from schilda.graph.knowledge import Graph

# Written by `python -m knowledge.fit.copy_number`.
GENE_LEVELS = Path(__file__).parents[2] / "data" / "copy_number_genes.parquet"
BIN = 10_000_000
# Under some fifteen genes to an arm, a type's own genes cannot be told from a gain.
LEAST_GENES, LEAST_ON_ARM = 600, 15
# In bases, either side of a gene.
NEIGHBOURHOODS = (250_000, 1_000_000, 4_000_000)
# The histone and MHC genes of 6p, in GRCh38, are switched on together over seven megabases.
HUMAN_MHC = ("6", 26_000_000, 33_500_000)


class Bins(NamedTuple):
    """By bin: its first gene, its chromosome, its arm's position in `Genome.arms`, and its start over `BIN`."""

    first: np.ndarray
    chromosome: np.ndarray
    arm: np.ndarray
    place: np.ndarray


@dataclass(frozen=True, eq=False)
class Genome:
    """Arrays are by gene unless they say otherwise.

    columns: each gene's column in the matrix.
    usual: its usual log level in healthy cell types.
    covariates: genes by what predicts a healthy type's departure from that level.
    variance: of the log level between healthy types, beyond what the covariates predict.
    bins: the stretches of `BIN` bases that have genes.
    arms: their names: "8q", or "8" in mouse.
    density: by arm; how many times more crowded its genes are than usual, or 1.
    """

    columns: np.ndarray
    usual: np.ndarray
    covariates: np.ndarray
    variance: np.ndarray
    bins: Bins
    arms: list[str]
    density: np.ndarray

    def __len__(self) -> int:
        return len(self.columns)

    @cached_property
    def arm(self) -> np.ndarray:
        return np.repeat(self.bins.arm, np.diff(self.bins.first, append=len(self)))

    @cached_property
    def products(self) -> np.ndarray:
        """Genes by pairs of covariates, in the order of `np.triu_indices`."""
        first, second = np.triu_indices(self.covariates.shape[1])
        return (self.covariates.T[first] * self.covariates.T[second]).T


def genome_of(genes: np.ndarray, species: str, graph: Graph, levels: Path) -> Genome | None:
    """`genes` gives each column's position in the graph, or -1. None if too few of them are of use."""
    usable, columns = _usable_genes(graph, species, levels), np.full(len(graph.genes) + 1, -1)
    columns[genes[::-1]] = np.arange(len(genes))[::-1]
    loci = usable[columns[usable.index] >= 0]
    if len(loci) < LEAST_GENES:
        return None
    (arm, arms), place = pd.factorize(loci.arm), loci.start.to_numpy() // BIN
    first = np.flatnonzero(np.diff(arm, prepend=-1) | np.diff(place, prepend=-1))
    level, in_mouse = loci.level.to_numpy(), loci.in_mouse.to_numpy()
    predictors = loci.filter(regex="^(level|in_mouse|axis_|neighbours_|from_end)").to_numpy(np.float32).T
    centred = predictors - predictors.mean(axis=1, keepdims=True)
    return Genome(
        columns=columns[loci.index],
        usual=level + in_mouse * np.float32(species == "mouse"),
        covariates=np.vstack([centred, (level - level.mean()) ** 2 / 3, np.ones_like(level)]).T,
        variance=loci.variance.to_numpy(),
        bins=Bins(first, loci.chromosome.to_numpy()[first], arm[first], place[first]),
        arms=list(arms),
        density=loci.density.to_numpy()[np.unique(arm, return_index=True)[1]],
    )


@lru_cache(2)
def _usable_genes(graph: Graph, species: str, path: Path) -> pd.DataFrame:
    """Sex chromosomes are left out: their dose differs between donors, and germ cells silence them."""
    levels = pd.read_parquet(path)
    levels.index = graph.genes.in_species(graph.genes.resolve(levels.pop("gene").tolist(), "human"), species)
    loci = levels[~levels.index.duplicated()].join(graph.positions, how="inner")
    loci = loci.astype({"chromosome": object, "arm": object, "start": int})
    loci = loci[~loci.chromosome.isin(["X", "Y"])]
    if species == "human":
        loci = loci[~((loci.chromosome == HUMAN_MHC[0]) & loci.start.between(*HUMAN_MHC[1:]))]
    arm = loci.chromosome + loci.arm if species == "human" else loci.chromosome
    place = loci.chromosome.astype(int) * 10**9 + loci.start
    loci = loci.assign(arm=arm, place=place)[arm.groupby(arm).transform("size") >= LEAST_ON_ARM]
    return _with_surroundings(loci.sort_values("place"))


def _with_surroundings(loci: pd.DataFrame) -> pd.DataFrame:
    """Crowded genes, and those near a chromosome's end, are rich in GC, which protocols capture unequally."""
    place = loci.place.to_numpy()
    neighbours = {
        f"neighbours_{reach}": np.log(
            np.searchsorted(place, place + reach) - np.searchsorted(place, place - reach)
        )
        for reach in NEIGHBOURHOODS
    }
    to_end = loci.start.groupby(loci.chromosome).transform("max") - loci.start
    crowding = pd.Series(np.exp(neighbours[f"neighbours_{NEIGHBOURHOODS[-1]}"]), loci.index)
    return loci.assign(
        **neighbours,
        from_end=np.log1p(np.minimum(loci.start, to_end) / 1e6),
        density=np.maximum(crowding.groupby(loci.arm).transform("mean") / crowding.median(), 1),
    )
