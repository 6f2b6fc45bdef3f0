"""Which clusters are malignant, from their copy number, their types and the sample's description."""

import logging
from dataclasses import dataclass

import numpy as np

from schilda.annotation.candidates.tissue_prior import neoplastic
from schilda.annotation.clusters import Clusters
from schilda.annotation.copy_number import priors
from schilda.annotation.copy_number.estimates import CopyNumber, estimate_copy_number
from schilda.annotation.decide.calls import Call, terms_of
from schilda.annotation.markers import Markers
from schilda.annotation.options import Options
from schilda.errors import InputError, arg, listed
from schilda.graph.knowledge import Graph
from schilda.graph.ontology import Ontology

logger = logging.getLogger(__name__)

# The probabilities from which a cluster is malignant, and possibly so. A false tumour costs more than a doubt.
LIKELY, POSSIBLE = 0.8, 0.2
SURE_LINEAGE = 0.8
# Red cells and platelets have too few genes to stand for the rest.
NO_REFERENCE = ("CL:0000764", "CL:0000233")


@dataclass(frozen=True, eq=False)
class Malignancy:
    """Arrays are by cluster.

    judged: whether copy number was read, or the user said that it is normal.
    reasons: why it is possibly malignant, or "".
    in_tumour: whether the sample is said to be a tumour, or any of its clusters may be malignant.
    """

    copy_number: CopyNumber | None
    probability: np.ndarray
    malignant: np.ndarray
    judged: np.ndarray
    reasons: list[str]
    in_tumour: bool


def judge_malignancy(
    markers: Markers, clusters: Clusters, calls: list[Call], graph: Graph, options: Options
) -> Malignancy:
    ontology, site, terms = graph.cell_types, clusters.site, terms_of(calls)
    origin, named = priors.could_be_origin(terms, site, ontology), np.isin(clusters.names, options.normal)
    found = None
    if "copy_number" not in options.without:
        normal = named if options.normal else _surely_normal(calls, ontology) & ~origin
        found = estimate_copy_number(markers, clusters.species, graph, normal, trusted=bool(options.normal))
    evidence, enough, judged, referenced = _evidence(found, len(calls), site.tumour)
    _warn_of_reference(options.normal, found, np.array(clusters.names)[named & enough].tolist())

    prior = priors.by_type(terms, origin, site, ontology)
    if markers.samples is not None:
        prior = prior + priors.by_sample(markers.samples.loc[clusters.names].to_numpy())
    probability = np.where(named, 0, priors.probability(prior + evidence))
    malignant = enough & (probability >= LIKELY)

    # A flat genome clears a cluster only beside a tumour that shows its changes.
    cleared = named | (referenced & malignant.any() & ~neoplastic_calls(graph, calls))
    probability = np.where(origin & ~cleared, np.maximum(probability, POSSIBLE), probability)
    # Without normal cells, a change may be the donor's or the experiment's.
    probability = np.where(referenced, probability, np.minimum(probability, LIKELY))
    doubts = {
        "its copy number cannot be read from this input": ~judged,
        "there are no normal cells to compare its copy number with": ~referenced,
        "its copy number is not clear": (evidence > 0) | cleared,
        "a tumour with few gains and losses would look the same": judged,
    }
    possible = (probability >= POSSIBLE) & ~(malignant & referenced)
    reasons = np.where(possible, np.select(list(doubts.values()), list(doubts), ""), "")
    in_tumour = bool(site.tumour or options.normal or (probability >= POSSIBLE).any())
    return Malignancy(found, probability, malignant, judged | named, reasons.tolist(), in_tumour)


def neoplastic_calls(graph: Graph, calls: list[Call]) -> np.ndarray:
    terms = terms_of(calls)
    return neoplastic(graph)[terms] & (terms >= 0)


def _evidence(found: CopyNumber | None, clusters: int, tumour_named: bool) -> tuple[np.ndarray, ...]:
    """By cluster: the log odds; whether they pass the threshold; whether it was read, and against a reference."""
    evidence, (enough, judged, referenced) = np.zeros(clusters), np.zeros((3, clusters), bool)
    if found is not None:
        for row, estimate in found.estimates.items():
            # One chromosome alone may be a trisomy, of the donor or of a cultured clone.
            counts = tumour_named or estimate.log_odds <= 0 or len(found.changed_chromosomes(row)) > 1
            evidence[row] = estimate.log_odds if counts else min(estimate.log_odds, 0)
            enough[row] = evidence[row] >= estimate.calibration.threshold
            judged[row], referenced[row] = True, estimate.referenced
    return evidence, enough, judged, referenced


def _warn_of_reference(normal: tuple[str, ...], found: CopyNumber | None, changed: list[str]) -> None:
    if normal and not (found and found.reference):
        logger.warning("%s is not used: there are too few cells or genes to read copy number.", arg.normal)
    if changed:
        logger.warning(
            "%s names %s, with gains or losses that others may now seem to mirror.",
            arg.normal,
            listed(changed),
        )


def check_normal(normal: tuple[str, ...], clusters: list[str]) -> None:
    if strangers := [name for name in normal if name not in clusters]:
        raise InputError(
            f"{arg.normal} names {listed(strangers)}, but there is no such cluster. Choose from {listed(clusters)}."
        )


def _surely_normal(calls: list[Call], ontology: Ontology) -> np.ndarray:
    """Immune and stromal clusters, and mixtures of two such types."""
    parts = np.array([terms_of(calls), [-1 if call.second is None else call.second for call in calls]])
    suited = priors.of_microenvironment(parts, ontology) & ~priors.are_under(parts, NO_REFERENCE, ontology)
    sure = np.array([call.lineage_confidence for call in calls]) >= SURE_LINEAGE
    return sure & suited[0] & (suited[1] | (parts[1] < 0))
