"""Fit the annotator's weights to labelled marker lists and cells, and write them into the package."""

import argparse
import json
from dataclasses import replace
from pathlib import Path

import pyarrow.parquet as pq

from knowledge.fit.cell_cases import read_cells
from knowledge.fit.cell_models import CellTrainer
from knowledge.fit.models import Trainer
from schilda.annotation.decide.weights import BASELINE, DATA, FOR_CELLS, FOR_LISTS, Weights, fitted
from schilda.files import replacing
from schilda.graph.knowledge import load_graph


def write(weights: Weights, folder: Path) -> None:
    for name, part, other in ((FOR_LISTS, weights, "cells"), (FOR_CELLS, weights.cells, "baseline")):
        models = {model: values for model, values in vars(part).items() if model != other}
        with replacing(folder / name) as draft:
            draft.write_text(json.dumps(models, indent=1) + "\n", encoding="utf-8")
    with replacing(folder / BASELINE) as draft:
        pq.write_table(weights.cells.baseline.table, draft, compression="zstd")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m knowledge.fit", description=__doc__)
    parser.add_argument(
        "cases",
        type=Path,
        nargs="?",
        help="a CSV with the columns study, species, tissue, markers and cl_ids",
    )
    parser.add_argument("--cells", type=Path, nargs="+", default=[], help="folders of labelled .h5ad files")
    parser.add_argument(
        "--out", type=Path, default=DATA, help="a folder to write to, instead of the package's"
    )
    options, graph, weights = parser.parse_args(), load_graph(), fitted()
    if not options.cases and not options.cells:
        parser.error("give marker lists, cells or both")
    if options.cases:
        weights = Trainer(options.cases, graph).fit()
    if options.cells:
        datasets = [
            read_cells(path, graph) for folder in options.cells for path in sorted(folder.glob("*.h5ad"))
        ]
        weights = replace(weights, cells=CellTrainer(datasets, graph, weights).fit())
    write(weights, options.out)


if __name__ == "__main__":
    main()
