"""Labels for published marker lists, each from weights that were fitted without its study.

Writes OUT/GRAPH/MARKERS/predictions.csv, whose clusters are named c0, c1 and so on after their rows in
CASES, for the full graph and with marker sources left out; and their figures to OUT/figures.csv.
"""

import argparse
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

import pandas as pd

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import schilda
from knowledge.fit.cases import Dataset, read_cases
from knowledge.fit.models import Trainer
from schilda.annotation.decide.weights import Weights
from schilda.annotation.options import Options
from schilda.annotation.pipeline import annotate_markers
from schilda.io.outputs import write_table

FULL = "full"
# Sources that overlap, so that leaving out one alone shows too little.
TOGETHER = [("cellconsensus", "msigdb_c8"), ("schilda", "organs")]


def predict(
    datasets: Iterable[Dataset],
    graph: schilda.Graph,
    weights: Mapping[str, Weights] | None = None,
    llm: schilda.LLM | None = None,
    **options: object,
) -> pd.DataFrame:
    """One call for each data set, as its owner would make. `weights` are by study."""
    tables = []
    for dataset in datasets:
        settings = Options(dataset.species, dataset.tissue, **options)
        result = annotate_markers(dataset.markers, graph, settings, llm, weights and weights[dataset.study])
        tables.append(result.table.assign(cluster=[f"c{row}" for row in dataset.rows]))
    return pd.concat(tables, ignore_index=True)


def true_labels(datasets: Iterable[Dataset], graph: schilda.Graph) -> pd.DataFrame:
    """Of the lists whose label has a term."""
    rows = [
        (f"c{row}", dataset.study, ";".join(graph.cell_types.ids[term] for term in terms))
        for dataset in datasets
        for row, terms in zip(dataset.rows, dataset.truths, strict=True)
        if terms
    ]
    return pd.DataFrame(rows, columns=["cluster", "study", "truth"])


def score(
    table: pd.DataFrame, truth: pd.DataFrame, baseline: pd.DataFrame, by: str | None = None
) -> schilda.Evaluation:
    table, baseline = (run[run.cluster.isin(truth.cluster)] for run in (table, baseline))
    return schilda.evaluate(table, truth, against=baseline, by=by)


def figures(table: pd.DataFrame, truth: pd.DataFrame, baseline: pd.DataFrame) -> dict[str, float]:
    evaluation = score(table, truth, baseline)
    means, change = evaluation.summary.iloc[0], evaluation.comparison.iloc[0]
    return {
        **means[["clusters", "agreement", "agreement_low", "agreement_high", "similarity", "compatible"]],
        **change[["difference", "p_value", "cohens_d"]],
        **{status: (table.status == status).mean() for status in ("confident", "mixed", "unknown", "failed")},
    }


def held_out_weights(cases: Path, graph: schilda.Graph, folds: int | None) -> dict[str, Weights]:
    trainer = Trainer(cases, graph)
    count = min(folds or len(trainer.studies), len(trainer.studies))
    weights = {}
    for fold in range(count):
        left_out = trainer.studies[fold::count]
        weights |= dict.fromkeys(left_out, trainer.fit(without=left_out))
    return weights


def graphs() -> dict[str, tuple[str, ...]]:
    alone = [(source,) for source in schilda.load_graph().sources_of("marker_of")]
    return {FULL: ()} | {"without-" + "-".join(sources): sources for sources in alone + TOGETHER}


def show(rows: list[dict[str, object]]) -> None:
    print(pd.DataFrame(rows).to_string(index=False, float_format="{:.3g}".format, na_rep="-"), end="\n\n")


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path, help="a CSV with study, species, tissue, markers and cl_ids")
    parser.add_argument("--out", type=Path, required=True, help="the folder to write to")
    parser.add_argument("--folds", type=int, help="leave out studies in this many groups, not one by one")
    parser.add_argument("--only", nargs="+", choices=graphs(), help="these graphs, after the full one")
    parser.add_argument(
        "--no-refit", action="store_true", help="keep the full graph's weights, as annotate(without=) does"
    )
    options = parser.parse_args()
    if options.folds is not None and options.folds < 2:
        parser.error("--folds must be 2 or more, or no study is left to fit on")
    return options


def main() -> None:
    options, rows, baselines = arguments(), [], {}
    for name, sources in graphs().items():
        if options.only and name not in (FULL, *options.only):
            continue
        graph = schilda.load_graph(without=sources)
        if name == FULL or not options.no_refit:
            weights = held_out_weights(options.cases, graph, options.folds)
        for length in (10, 50):
            datasets = read_cases(options.cases, graph, long=length == 50)
            table, truth = predict(datasets, graph, weights), true_labels(datasets, graph)
            (folder := options.out / name / str(length)).mkdir(parents=True, exist_ok=True)
            write_table(table, folder / "predictions.csv")
            rows.append(
                {"graph": name, "markers": length}
                | figures(table, truth, baselines.setdefault(length, table))
            )
            if name == FULL:
                print(f"The full graph with {length} markers, by study")
                show(score(table, truth, table, "study").summary.to_dict("records"))
        write_table(pd.DataFrame(rows), options.out / "figures.csv")
    print("Differences are in agreement, from the full graph")
    show(rows)


if __name__ == "__main__":
    main()
