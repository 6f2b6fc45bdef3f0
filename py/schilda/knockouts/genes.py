"""Which of the cells' genes are knocked out, and which form the network."""

import difflib
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from schilda.errors import InputError, listed
from schilda.graph.factors import is_no_gene, usual_name
from schilda.graph.genes import Genes
from schilda.knockouts.settings import LEAST_GENES

logger = logging.getLogger(__name__)

LEAST_DETECTION = 0.05


@dataclass(frozen=True)
class MeasuredGenes:
    names: list[str]
    known: Genes

    @cached_property
    def species(self) -> str:
        return self.known.species_of(self.names)

    @cached_property
    def positions(self) -> np.ndarray:
        """In the graph, or -1."""
        return self.known.resolve(self.names, self.species)

    def columns(self, wanted: Sequence[str]) -> dict[str, int]:
        """Of the wanted names that are measured, as written or by another name of the gene."""
        by_name = {name: column for column, name in reversed(list(enumerate(self.names)))}
        by_position = {at: column for column, at in reversed(list(enumerate(self.positions.tolist())))}
        found = self.known.resolve([usual_name(name) for name in wanted], self.species).tolist()
        return {
            name: by_name[name] if name in by_name else by_position[at]
            for name, at in zip(wanted, found, strict=True)
            if name in by_name or (at >= 0 and at in by_position and not is_no_gene(name))
        }

    def near(self, name: str) -> list[str]:
        return difflib.get_close_matches(name.upper(), [each.upper() for each in self.names])


def detection_rates(shares: sparse.csr_array) -> np.ndarray:
    return np.bincount(shares.indices, minlength=shares.shape[1]) / shares.shape[0]


def genes_to_knock_out(
    wanted: Sequence[str], measured: MeasuredGenes, detection: np.ndarray, most: int | None
) -> list[int]:
    """The columns of the first `most` names that are expressed genes. The others are reported."""
    columns = measured.columns(wanted)
    expressed = {name: column for name, column in columns.items() if detection[column] >= LEAST_DETECTION}
    if not expressed and (rare := next(iter(columns.values()), None)) is not None:
        raise InputError(
            f"{measured.names[rare]} is detected in {detection[rare]:.1%} of these cells, and a knockout needs "
            f"{LEAST_DETECTION:.0%}. Choose cells that express it."
        )
    if not expressed:
        raise InputError(
            f"The data have no gene {listed(wanted, 5)}. Near names: {listed(measured.near(wanted[0]))}."
        )
    chosen = list(dict.fromkeys(expressed.values()))[:most]
    last = max(at for at, name in enumerate(wanted) if expressed.get(name) in chosen)
    considered = wanted[: last + 1] if len(chosen) == most else wanted
    if absent := [name for name in considered if name not in columns]:
        logger.warning("Left out %s: no gene of the data.", listed(absent))
    if silent := [name for name in considered if name in columns and name not in expressed]:
        logger.warning(
            "Left out %s: detected in under %d%% of these cells.", listed(silent), 100 * LEAST_DETECTION
        )
    for name, column in expressed.items():
        if column in chosen and name.upper() != measured.names[column].upper():
            logger.info("%r is read as %s.", name, measured.names[column])
    return chosen


def network_genes(
    shares: sparse.csr_array, detection: np.ndarray, wanted: list[int], most: int
) -> np.ndarray:
    """The genes to knock out, and the most variable of the others that enough cells express."""
    if len(expressed := np.flatnonzero(detection >= LEAST_DETECTION)) < LEAST_GENES:
        raise InputError(
            f"Only {len(expressed)} genes are expressed, too few for a network. Give at least {LEAST_GENES}."
        )
    mean = shares.mean(axis=0)[expressed]
    dispersion = shares.multiply(shares).mean(axis=0)[expressed] / mean - mean
    order = np.lexsort((-dispersion, ~np.isin(expressed, wanted)))
    return np.sort(expressed[order[: max(most, len(wanted))]])
