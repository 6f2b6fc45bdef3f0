"""What a cluster is going through, from the levels of a programme's core genes.

Markers would miss a state that half the clusters share. The gene sets are model-labelled.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from schilda.annotation.cells.ambient import pooled
from schilda.annotation.cells.baseline import log_level
from schilda.annotation.cells.levels import LOW_CLUSTERS, NO_BASELINE, Levels
from schilda.graph.genes import Genes
from schilda.graph.knowledge import Graph
from schilda.result.labels import LOW_QUALITY


@dataclass(frozen=True)
class Signs:
    """A cluster has the state if a third of these genes, or more, are clearly on.

    doublings: how far above its usual level a gene must be for that, unless it stands out among the clusters.
    detected: in what share of the cells it must be seen.
    """

    state: str
    genes: str
    doublings: float
    detected: float


SIGNS = (
    # Dissociation stresses all cells a little, so only those that stand out are named.
    Signs(
        "stressed",
        "FOS FOSB JUN JUNB EGR1 ATF3 IER2 DUSP1 PPP1R15A HSPA1A HSPA1B HSPA6 HSPH1 DNAJB1 DNAJA1 BAG3",
        np.inf,
        0.5,
    ),
    Signs("cycling", "MKI67 TOP2A UBE2C BIRC5 CDK1 CENPF NUSAP1 TPX2 CCNB1 CCNA2 RRM2 PCLAF TYMS", 1, 0.35),
    Signs(
        "interferon response", "ISG15 IFIT1 IFIT2 IFIT3 IFI6 MX1 OAS1 OASL RSAD2 IRF7 IFI44L CMPK2", 3.75, 0.3
    ),
    Signs("hypoxic", "CA9 NDRG1 BNIP3 SLC2A1 VEGFA ADM EGLN3 ANKRD37 HILPDA P4HA1 ERO1A FAM162A", 3.5, 0.35),
)
SHARE_ON, LEAST_ON = 1 / 3, 3
# A gene stands out at so many doublings above both its usual level and that of all the cells.
STANDING_OUT = 1.75
# On a panel, whose levels the baseline cannot judge, it also does if most cells have it, and so many times as many
# as in the low clusters.
MOST_CELLS, SWITCHED_ON = 0.6, 5
# A cluster is of low quality with this share of mitochondrial RNA, if that is also twice the cells' median
# and it has fewer genes than they: heart and kidney cells are rich in it by nature.
MITOCHONDRIAL = 0.2


def states_of(levels: Levels, species: str, graph: Graph) -> list[str]:
    """Each cluster's states, joined by semicolons."""
    found = {LOW_QUALITY: _damaged(levels)} | {
        signs.state: _shown(signs, levels, species, graph) for signs in SIGNS
    }
    return ["; ".join(state for state, has in found.items() if has[row]) for row in range(len(levels.sizes))]


def _shown(signs: Signs, levels: Levels, species: str, graph: Graph) -> np.ndarray:
    places = levels.places(_genes_of(signs, species, graph.genes))
    places = places[places >= 0]
    # Not less ambient RNA, which would take a state that half the cells share for contamination.
    logs = log_level(levels.measured(places) / levels.scale)
    excess = logs - levels.usual[places]
    stands_out = np.minimum(excess, logs - pooled(logs, levels.sizes)) >= STANDING_OUT
    if levels.panel >= NO_BASELINE and len(places):
        detection = levels.detection[:, places]
        stands_out |= detection >= np.maximum(
            SWITCHED_ON * np.quantile(detection, LOW_CLUSTERS, axis=0), MOST_CELLS
        )
    on = ((excess >= signs.doublings) | stands_out) & (levels.detection[:, places] >= signs.detected)
    return on.sum(axis=1) >= max(SHARE_ON * len(places), LEAST_ON)


@lru_cache(2 * len(SIGNS))
def _genes_of(signs: Signs, species: str, genes: Genes) -> np.ndarray:
    human = genes.resolve(signs.genes.split(), "human")
    return genes.in_species(human[human >= 0], species)


def _damaged(levels: Levels) -> np.ndarray:
    means = levels.markers.expression
    assert means is not None
    mitochondrial = np.asarray(pc.starts_with(pa.array(means.columns, pa.string()), "MT-", ignore_case=True))
    share = means.to_numpy()[:, mitochondrial].sum(axis=1) / np.maximum(means.to_numpy().sum(axis=1), 1)
    high = share >= max(MITOCHONDRIAL, 2 * levels.typical(share))
    return high & (levels.depths < levels.typical(levels.depths))
