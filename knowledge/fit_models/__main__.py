"""Fit the weights for language models, write them into the package, and print figures with studies left out."""

import argparse
import json
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd

from knowledge.fit_models.cases import Case, read_cases
from knowledge.fit_models.figures import RECORDED, figures, first_answers, held_out_rows, rows_of
from knowledge.fit_models.models import Run, fit
from knowledge.fit_models.stand_ins import STAND_INS
from schilda.annotation.llm.consensus import Consensus
from schilda.annotation.llm.opinions import Opinion
from schilda.annotation.llm.weights import PATH
from schilda.files import replacing

# All the stand-ins together count as much as the recorded model.
STAND_IN_WEIGHT = 1 / len(STAND_INS)


def deciders_of(case: Case, good: Opinion, rng: np.random.Generator) -> dict[str, list[Opinion]]:
    poor = {name: [each.opinion(case, good, rng)] for name, each in STAND_INS.items()}
    pair = [good, STAND_INS["plausibly wrong one time in ten"].opinion(case, good, rng)]
    return {
        RECORDED: [good],
        **poor,
        "two good": pair,
        **{
            f"two good, one {name}": pair + poor[name]
            for name in ("always wrong", "wrong three times in ten")
        },
    }


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m knowledge.fit_models", description=__doc__)
    parser.add_argument("answers", type=Path, help="the folder that benchmarks/model_batches.py completed")
    parser.add_argument("inputs", type=Path, nargs="+", help="the same inputs, with their labels")
    parser.add_argument("--markers-alone", type=Path, help="such a folder for the cells, from markers alone")
    parser.add_argument("--other", type=Path, help="such a folder of another model, to score and not to fit")
    parser.add_argument(
        "--out", type=Path, default=PATH, help="where to write, instead of the checkout's own copy"
    )
    parser.add_argument(
        "--graph-weights", type=Path, help="for each study, a folder of weights fitted without it"
    )
    parser.add_argument("--rows", type=Path, help="also write each cluster's scores to this CSV file")
    options, rng = parser.parse_args(), np.random.default_rng(0)
    cases = [case for path in options.inputs for case in read_cases(path, options.graph_weights)]
    cases = [case for case in cases if (options.answers / f"{case.name}.json").exists()]
    deciders = {case: deciders_of(case, case.recorded(options.answers), rng) for case in cases}
    runs = [
        Run(case, each[name][0], each[RECORDED][0], 1 if name == RECORDED else STAND_IN_WEIGHT)
        for case, each in deciders.items()
        for name in (RECORDED, *STAND_INS)
    ]
    weights = fit(runs)
    with replacing(options.out) as draft:
        draft.write_text(json.dumps(asdict(weights), indent=1) + "\n", encoding="utf-8")
    rows = list(held_out_rows(runs, deciders))
    for case in cases:
        rows += rows_of(case, "the model's first answers", first_answers(case, deciders[case][RECORDED][0]))
        if options.markers_alone and case.has_cells:
            rows += rows_of(
                case, "the model on markers alone", first_answers(case, case.recorded(options.markers_alone))
            )
        if options.other and (options.other / f"{case.name}.json").exists():
            calls = Consensus(case.view, [case.recorded(options.other)], weights).calls()
            rows += rows_of(case, "the other model and the graph", case.final(calls, judged_by=calls))
            rows += rows_of(case, "the graph alone, on the other model's data", case.final(case.view.calls))
    table = pd.DataFrame(rows)
    if options.rows:
        table.to_csv(options.rows, index=False)
    print(table.groupby(["input", "decider"]).apply(figures, include_groups=False).round(3).to_string())


if __name__ == "__main__":
    main()
