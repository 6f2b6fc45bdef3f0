"""Labels for published clusters of cells, each from weights that were fitted without its study.

Writes each cluster's row to OUT/clusters.csv and each fold's weights to OUT/STUDY, and prints the figures.
"""

import argparse
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import schilda
from knowledge.fit.__main__ import write
from knowledge.fit.cell_cases import CellCase, read_cells
from knowledge.fit.cell_models import PURE, CellTrainer
from schilda.annotation.decide.weights import Weights, fitted
from schilda.annotation.options import Options
from schilda.annotation.pipeline import annotate_markers
from schilda.io.outputs import write_table

LEAST_CELLS, ALSO_MEANT, BINS = 10, 0.7, 5


def credit(truth: int, term: int | None, graph: schilda.Graph, usage: Mapping[int, list[int]]) -> float:
    ontology = graph.cell_types
    if term is None:
        return 0.0
    if ontology.compatible(truth, term):
        return ontology.similarity(truth, term)
    return ALSO_MEANT * any(ontology.is_a(term, other) for other in usage.get(truth, ()))


def rows(
    case: CellCase, graph: schilda.Graph, weights: Weights, usage: Mapping[int, list[int]]
) -> Iterator[dict]:
    table = annotate_markers(case.markers(), graph, Options(case.species, case.tissue), weights=weights).table
    for number, counts in case.shares().iterrows():
        if counts.sum() >= LEAST_CELLS:
            row, shares = table.iloc[number], counts / counts.sum()
            earned = pd.Series(
                {t: credit(t, graph.cell_types.index.get(row.cl_id), graph, usage) for t in shares.index}
            )
            yield {
                "data": case.name,
                "truth": graph.cell_types.names[shares.idxmax()],
                "pure": shares.max() >= PURE,
                "credit": shares @ earned,
                "right": earned[shares.idxmax()] > 0,
                **row[["cluster", "cell_type", "status", "confidence", "state"]],
            }


def figures(table: pd.DataFrame) -> dict[str, float]:
    pure = table[table.pure]
    confident, named = pure[pure.status == "confident"], pure[pure.status != "unknown"]
    gaps = (named.confidence - named.right).groupby(np.minimum(named.confidence * BINS, BINS - 1).astype(int))
    return {
        "credit": table.groupby("data").credit.mean().mean(),
        "right": pure.right.mean(),
        "confident": len(confident) / len(pure),
        "confident and wrong": 1 - confident.right.mean(),
        "calibration error": gaps.sum().abs().sum() / len(named),
        "called mixed": (pure.status == "mixed").mean(),
        "called doublet": pure.state.str.contains("doublet", na=False).mean(),
    }


def held_out(trainer: CellTrainer, folds: int | None) -> Iterable[tuple[str, Weights]]:
    count = min(folds or len(trainer.studies), len(trainer.studies))
    for left_out in (trainer.studies[fold::count] for fold in range(count)):
        yield from dict.fromkeys(left_out, replace(fitted(), cells=trainer.fit(left_out))).items()


def read_usage(path: Path | None, graph: schilda.Graph) -> dict[int, list[int]]:
    if path is None:
        return {}
    return dict(pd.read_csv(path).map(graph.cell_types.find).groupby("truth").also_covers.agg(list))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scored", type=Path, help="a folder of labelled .h5ad files")
    parser.add_argument("--more", type=Path, nargs="+", default=[], help="further folders, only to fit to")
    parser.add_argument(
        "--usage", type=Path, help="a CSV of names: truth, and what authors mean it also_covers"
    )
    parser.add_argument("--folds", type=int, help="leave out studies in this many groups, not one by one")
    parser.add_argument("--out", type=Path, required=True, help="the folder to write to")
    options, graph = parser.parse_args(), schilda.load_graph()
    scored, *more = (
        [read_cells(path, graph) for path in sorted(folder.glob("*.h5ad"))]
        for folder in (options.scored, *options.more)
    )
    trainer = CellTrainer([cases for folder in (scored, *more) for cases in folder], graph, fitted())
    weights, usage = dict(held_out(trainer, options.folds)), read_usage(options.usage, graph)
    for study, each in (weights | {"all": replace(fitted(), cells=trainer.fit())}).items():
        (options.out / study).mkdir(parents=True, exist_ok=True)
        write(each, options.out / study)
    table = pd.DataFrame(
        row for cases in scored for case in cases for row in rows(case, graph, weights[case.study], usage)
    )
    write_table(table, options.out / "clusters.csv")
    print(table.groupby("data").credit.mean().round(2), pd.Series(figures(table)).round(3), sep="\n\n")


if __name__ == "__main__":
    main()
