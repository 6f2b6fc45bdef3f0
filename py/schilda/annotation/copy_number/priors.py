"""How likely each cluster is to be malignant, before its copy number is seen.

These are set by reasoning: how often users annotate tumours is nothing that a few studies can show.
"""

from collections.abc import Iterable

import numpy as np

from schilda.annotation.candidates.tissue_prior import NEOPLASTIC
from schilda.graph.ontology import Ontology
from schilda.graph.tissues import Site

# Blood and immune, stromal, endothelial, mural and smooth muscle cells, and myofibroblasts.
MICROENVIRONMENT = ("CL:0000988", "CL:0000499", "CL:0000115", "CL:0008034", "CL:0000192", "CL:0000186")
# Embryonic, germ line, totipotent and pluripotent cells, zygotes and trophoblast.
EMBRYONIC = ("CL:0002321", "CL:0000039", "CL:0000052", "CL:0002248", "CL:0010017", "CL:0000351")

# Where a tumour is named: a type that it arises from; an immune, blood or stromal type; and any other,
# as malignant cells often fit no normal type well.
OF_ORIGIN, OF_MICROENVIRONMENT, OF_OTHER_TYPE = 0.4, 0.005, 0.1
NO_TUMOUR_NAMED = 0.002
# Also for embryos and germ cells, which are often aneuploid without being malignant.
HEALTHY = 1e-12

# Each patient's tumour forms its own clusters, while normal cells mix. Fewer samples are often conditions.
LEAST_SAMPLES, ONE_SAMPLE = 3, 0.9
# The share of malignant and of normal clusters that come from one sample.
PRIVATE_IF_MALIGNANT, PRIVATE_IF_NORMAL = 0.6, 0.1


def log_odds(probability: np.ndarray | float) -> np.ndarray:
    return np.log(probability) - np.log1p(-probability)


def probability(log_odds: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-log_odds))


def are_under(terms: np.ndarray, ids: Iterable[str], ontology: Ontology) -> np.ndarray:
    """Whether each term, or -1, is one of `ids` or below one."""
    roots = [ontology.index[id_] for id_ in ids if id_ in ontology.index]
    return np.isin(terms, ontology.below[roots].indices)


def could_be_origin(terms: np.ndarray, site: Site, ontology: Ontology) -> np.ndarray:
    """Whether the named tumour could arise from each type. An "epithelial cell" could be a ductal one."""
    if not site.tumour:
        return np.zeros(len(terms), bool)
    if not site.origins:
        return (terms >= 0) & ~of_microenvironment(terms, ontology)
    origins = [ontology.index[id_] for id_ in site.origins if id_ in ontology.index]
    broader = np.isin(terms, ontology.above[origins].indices)
    return broader | are_under(terms, (*site.origins, NEOPLASTIC), ontology)


def by_type(terms: np.ndarray, origin: np.ndarray, site: Site, ontology: Ontology) -> np.ndarray:
    """Log odds, from the sample's description and each cluster's type."""
    if not site.tumour:
        healthy = are_under(terms, EMBRYONIC, ontology) | site.healthy | site.developing
        return log_odds(np.where(healthy, HEALTHY, NO_TUMOUR_NAMED))
    kinds = [origin, of_microenvironment(terms, ontology)]
    return log_odds(np.select(kinds, [OF_ORIGIN, OF_MICROENVIRONMENT], OF_OTHER_TYPE))


def by_sample(cells: np.ndarray) -> np.ndarray:
    """What the cells, counted by cluster and sample, add to the log odds."""
    if np.count_nonzero(cells.sum(axis=0)) < LEAST_SAMPLES:
        return np.zeros(len(cells))
    sizes, largest = cells.sum(axis=1), cells.max(axis=1)
    private = largest >= ONE_SAMPLE * sizes
    # It says nothing if that sample holds most other cells too.
    expected = cells.sum(axis=0)[cells.argmax(axis=1)] - largest > (sizes.sum() - sizes) / 2
    shared = np.log((1 - PRIVATE_IF_MALIGNANT) / (1 - PRIVATE_IF_NORMAL))
    return np.where(private, np.where(expected, 0, np.log(PRIVATE_IF_MALIGNANT / PRIVATE_IF_NORMAL)), shared)


def of_microenvironment(terms: np.ndarray, ontology: Ontology) -> np.ndarray:
    return are_under(terms, MICROENVIRONMENT, ontology)
