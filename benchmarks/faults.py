"""How often labels withstand a fault that is laid over published cells, under the shipped weights.

    python -m benchmarks.faults CELLS.h5ad...

The files are whole transcriptomes, labelled as for cell_accuracy.py. Cells are grouped by their true type.
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import schilda
from benchmarks.cell_accuracy import credit
from benchmarks.classifier_pairs import INTERFERON
from knowledge.fit.cell_cases import (
    DOUBLETS,
    EMPTY,
    CellCase,
    alterations,
    as_counts,
    read_cells,
    with_ambient,
)
from schilda.annotation.options import Options
from schilda.annotation.pipeline import annotate_markers

# A type is halved only if each half is still a cluster of ten cells.
LEAST_CELLS = 20
# The RNA that interferon adds, as a share of a cell's own.
INDUCED = 0.03
Trial = tuple[str, bool]


def labels(case: CellCase, graph: schilda.Graph) -> pd.DataFrame:
    return annotate_markers(case.markers(), graph, Options(case.species, case.tissue)).table


def has_state(table: pd.DataFrame, state: str) -> np.ndarray:
    return table.state.str.contains(state, na=False).to_numpy(bool)


def contamination(case: CellCase, graph: schilda.Graph, rng: np.random.Generator) -> Iterator[Trial]:
    for altered in alterations(case, graph, rng):
        if altered.alteration == DOUBLETS:
            yield "doublets get their state", has_state(labels(altered, graph), "doublet")[-1]
        elif altered.alteration == EMPTY:
            yield "empty droplets are unknown", labels(altered, graph).status.iloc[-1] == "unknown"
        elif altered.alteration == "one type in ambient":
            term = graph.cell_types.index.get(labels(altered, graph).cl_id.iloc[0])
            yield "a cluster in ambient RNA is right", credit(altered.truths[0], term, graph, {}) > 0


def interferon(case: CellCase, graph: schilda.Graph, rng: np.random.Generator) -> Iterator[Trial]:
    case = case.cells((case.truths >= 0) & (np.bincount(case.codes)[case.codes] >= LEAST_CELLS))
    treated = pd.Series(case.codes).groupby(case.codes).cumcount().to_numpy() % 2
    genes = graph.genes.in_species(graph.genes.resolve(INTERFERON, "human"), case.species)
    induced = np.isin(graph.genes.resolve(case.genes.tolist(), case.species), genes[genes >= 0])
    table = labels(
        with_ambient(replace(case, groups=2 * case.codes + treated), induced, INDUCED * treated, rng), graph
    )
    terms, shown = table.cell_type.to_numpy(), has_state(table, "interferon response")
    for control in range(0, len(table), 2):
        yield "both halves have one term", terms[control] == terms[control + 1]
        yield "the treated half alone has the state", shown[control + 1] and not shown[control]


def order(case: CellCase, graph: schilda.Graph, rng: np.random.Generator) -> Iterator[Trial]:
    shuffled = case.cells(rng.permutation(len(case.truths)))
    first, second = (labels(each, graph)[["cell_type", "status", "state"]] for each in (case, shuffled))
    yield "the cells' order changes nothing", first.equals(second)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cells", type=Path, nargs="+")
    parser.add_argument("--seed", type=int, default=1)
    options, graph, rows = parser.parse_args(), schilda.load_graph(), []
    for path in options.cells:
        rng = np.random.default_rng(options.seed)
        case = as_counts(read_cells(path, graph)[0], rng)
        case = replace(case, groups=case.truths)
        for fault in (contamination, interferon, order):
            rows += [(path.stem, *trial) for trial in fault(case, graph, rng)]
    trials = pd.DataFrame(rows, columns=["data", "fault", "holds"])
    print(trials.groupby("fault", sort=False).holds.agg(trials="size", holds="mean").round(2))
    print("\nMisses:", trials[~trials.holds].value_counts(["fault", "data"]).to_string(), sep="\n")


if __name__ == "__main__":
    main()
