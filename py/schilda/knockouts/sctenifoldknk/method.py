"""Networks of subsamples, one denoised network, then an alignment for each knockout."""

import logging
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from schilda import progress
from schilda.errors import InputError, listed
from schilda.knockouts.sctenifoldknk.alignment import differential_regulation, displacement
from schilda.knockouts.sctenifoldknk.denoising import denoise
from schilda.knockouts.sctenifoldknk.regression import regression_network, strongest_edges
from schilda.knockouts.settings import Settings

logger = logging.getLogger(__name__)

# Below it, an edge is rounding.
WEAKEST_EDGE = 1e-6
# scTenifoldKnk's own defaults.
COMPONENTS, RANK, DIMENSIONS, EDGE_SHARE = 3, 3, 2, 0.1


def tenifold_knockouts(
    shares: sparse.csr_array,
    names: np.ndarray,
    wanted: Sequence[int],
    settings: Settings,
    rng: np.random.Generator,
) -> Iterator[tuple[int, pd.DataFrame]]:
    """Each wanted gene, with a table indexed by the genes' positions, most disturbed first."""
    networks = []
    for _ in progress.track(range(settings.n_networks), "Building networks"):
        drawn = rng.integers(shares.shape[0], size=min(settings.n_cells, shares.shape[0]))
        cells, copies = np.unique(drawn, return_counts=True)
        edges = regression_network(shares[cells].toarray(), COMPONENTS, copies)
        networks.append(strongest_edges(edges, EDGE_SHARE))
    network = denoise(networks, RANK, rng)
    linked = [
        gene for gene in wanted if np.abs(network.outgoing[gene] @ network.incoming.T).max() >= WEAKEST_EDGE
    ]
    if unlinked := [names[gene] for gene in wanted if gene not in linked]:
        fault = (
            f"In these cells, no other gene is linked to {listed(unlinked)}, so a knockout changes nothing."
        )
        if not linked:
            raise InputError(fault)
        logger.warning(fault)
    for gene in progress.track(linked, "Knocking out"):
        tested = differential_regulation(displacement(network, gene, DIMENSIONS), gene)
        yield gene, tested.sort_values("distance", ascending=False)
