"""Fit the confidence of single cells to labelled cells, and print its calibration with whole studies left out."""

import argparse
import json
from pathlib import Path

import numpy as np
import pandas as pd

from knowledge.fit.cell_cases import read_cells
from knowledge.fit.regression import Model, logistic
from schilda.annotation.decide.calls import terms_of
from schilda.annotation.decide.weights import DATA, probability
from schilda.annotation.options import Options
from schilda.annotation.per_cell.assignment import WEIGHTS
from schilda.annotation.per_cell.groups import sample_cells
from schilda.annotation.per_cell.pipeline import find_types
from schilda.files import replacing
from schilda.graph.knowledge import Graph, load_graph
from schilda.stats.expression import as_expression

ABOUT = ["study", "data", "truth", "term", "right"]
BINS = 5


def labelled_cells(path: Path, graph: Graph, usage: pd.DataFrame) -> pd.DataFrame:
    """A row of features for each cell that both the authors and the run named."""
    case = read_cells(path, graph)[0]
    cells = sample_cells(as_expression(case.values, case.genes.tolist(), "X"))
    decision, assigner = find_types(cells, graph, Options(case.species, case.tissue))
    types, features = assigner.features(assigner.space.place(cells.expression.matrix))
    rows = pd.DataFrame(features).assign(
        study=case.study, data=case.name, truth=case.truths[cells.rows], term=terms_of(decision.calls)[types]
    )
    rows = rows[(rows.truth >= 0) & (rows.term >= 0)]
    ontology = graph.cell_types
    right = np.array(list(map(ontology.compatible, rows.truth, rows.term)), bool)
    for truth, covered in zip(
        usage.truth.map(ontology.find), usage.also_covers.map(ontology.find), strict=True
    ):
        if pd.notna(truth) and pd.notna(covered):
            right |= ((rows.truth == truth) & rows.term.isin(ontology.descendants(int(covered)))).to_numpy()
    return rows.assign(right=right)


def fit(rows: pd.DataFrame) -> Model:
    """A study counts by the square root of its number of cells, since they share their errors."""
    weight = 1 / np.sqrt(rows.groupby("study").study.transform("size").to_numpy())
    return logistic(_features(rows), rows.right.to_numpy(bool), weight)


def left_out_error(rows: pd.DataFrame) -> float:
    confidence = pd.concat(
        pd.Series(probability(fit(rows[rows.study != study]), _features(own)), own.index)
        for study, own in rows.groupby("study")
    )
    gaps = (confidence - rows.right).groupby(np.minimum(confidence * BINS, BINS - 1).astype(int))
    return float(gaps.sum().abs().sum() / len(rows))


def _features(rows: pd.DataFrame) -> dict[str, np.ndarray]:
    return {str(name): column.to_numpy() for name, column in rows.drop(columns=ABOUT).items()}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m knowledge.fit.per_cell", description=__doc__)
    parser.add_argument("files", type=Path, nargs="+", help="labelled .h5ad files, as for knowledge.fit")
    parser.add_argument(
        "--usage", type=Path, required=True, help="a CSV of authors' terms (truth) and what each also_covers"
    )
    arguments, graph = parser.parse_args(), load_graph()
    usage = pd.read_csv(arguments.usage)
    rows = pd.concat([labelled_cells(path, graph, usage) for path in arguments.files], ignore_index=True)
    with replacing(DATA / WEIGHTS) as draft:
        draft.write_text(json.dumps(fit(rows), indent=1) + "\n", encoding="utf-8")
    print(f"Calibration error with studies left out: {left_out_error(rows):.3f}")


if __name__ == "__main__":
    main()
