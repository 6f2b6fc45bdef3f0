"""Normal and malignant clusters, each with its profile along the genome."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from knowledge.fit.cell_cases import CellCase, alterations, as_counts
from knowledge.fit.copy_number.planted_tumours import planted
from schilda.annotation.copy_number import priors
from schilda.annotation.copy_number.estimates import estimate_copy_number
from schilda.graph.knowledge import Graph
from schilda.result.labels import MALIGNANT

PURE = 0.7
ALTERATIONS_PER_FILE = 4
# Normal clusters of a tumour hold some of its cells and RNA, and its own clusters some normal ones.
NORMAL_PURITY, TUMOUR_PURITY = (0.05, 0.25), (PURE, 1.0)


def clusters_of(
    cases: list[CellCase], graph: Graph, levels: Path, rng: np.random.Generator
) -> Iterator[dict]:
    """One file's clusters as they are, altered, and with tumours planted in the normal ones."""
    altered = list(alterations(as_counts(cases[0], rng), graph, rng))
    for case in [*cases, *(altered[at] for at in rng.permutation(len(altered))[:ALTERATIONS_PER_FILE])]:
        # Doublets may be half tumour, so they are neither normal nor malignant.
        yield from (row for row in _rows(case, graph, levels, rng) if row["alteration"] != "doublets")


def _rows(case: CellCase, graph: Graph, levels: Path, rng: np.random.Generator) -> Iterator[dict]:
    def share(cells: np.ndarray) -> np.ndarray:
        return np.bincount(case.codes, cells) / np.bincount(case.codes)

    markers, ontology = case.markers(), graph.cell_types
    malignant = share(case.truths == ontology.index[MALIGNANT])
    reference = share(priors.of_microenvironment(case.truths, ontology)) >= PURE
    real = np.select([malignant >= PURE, malignant <= 1 - PURE], ["tumour", "normal"], "")
    # Half of the immune and stromal clusters are kept as the reference.
    changed = (malignant == 0) & ~(reference & (rng.random(len(real)) < 0.5))
    made = np.where(changed, np.where(rng.random(len(real)) < 0.75, "planted tumour", "admixed normal"), "")
    purity = np.where(
        made == "planted tumour",
        rng.uniform(*TUMOUR_PURITY, len(real)),
        rng.uniform(*NORMAL_PURITY, len(real)),
    )
    versions = [
        (markers, real, reference),
        (planted(markers, purity * changed, case.species, graph, rng), made, reference & ~changed),
    ]
    for version, kinds, normal in versions:
        for used in [normal, np.zeros_like(normal)][: 1 + normal.any()]:
            found = estimate_copy_number(version, case.species, graph, used, trusted=True, gene_levels=levels)
            for row, estimate in found.estimates.items() if found else ():
                if kinds[row]:
                    about = {"study": case.study, "data": case.name, "alteration": case.alteration}
                    yield about | {
                        "kind": kinds[row],
                        "referenced": estimate.referenced,
                        "profile": estimate.profile,
                    }
