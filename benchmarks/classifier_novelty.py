"""How many cells the default classifier flags as novel, with each type hidden from its reference in turn.

    python -m benchmarks.classifier_novelty DATA

DATA's folders hold the .h5ad files that classifier_pairs.py names.
"""

import argparse
from pathlib import Path

import pandas as pd
from anndata import AnnData

import schilda
from benchmarks.classifier import macro_f1
from benchmarks.classifier_pairs import pair
from schilda.classifier.study.splits import FEWEST_HIDDEN

PAIRS = ["pbmc_zheng_sorted", "pbmc_zheng_sorted>pbmc3k", "pancreas_baron_human>pancreas_baron_mouse"]


def figures(reference: AnnData, query: AnnData) -> dict[str, float]:
    truth, flagged = query.obs.label, []
    for hidden in truth.value_counts().loc[lambda sizes: sizes >= FEWEST_HIDDEN].index:
        others = reference[reference.obs.label != hidden].copy()
        novel = schilda.train_classifier(others, label="label").predict(query).novel
        flagged.append({"caught": novel[truth == hidden].mean(), "false": novel[truth != hidden].mean()})
    found = schilda.train_classifier(reference, label="label").predict(query)
    return {"macro F1": macro_f1(query, found.cell_type), **pd.DataFrame(flagged).mean()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--pairs", nargs="+", default=PAIRS, help="NAME to split, or REFERENCE>QUERY")
    args = parser.parse_args()
    print(pd.DataFrame({name: figures(*pair(args.data, name)) for name in args.pairs}).T.round(3).to_string())
