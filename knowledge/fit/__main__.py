"""Fit the annotator's weights to labelled marker lists, and write them into the package."""

import argparse
import json
from dataclasses import asdict
from pathlib import Path

from knowledge.fit.models import Trainer
from schilda.annotation.decide.weights import PATH
from schilda.files import replacing
from schilda.graph.knowledge import load_graph

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m knowledge.fit", description=__doc__)
    parser.add_argument(
        "cases", type=Path, help="a CSV with the columns study, species, tissue, markers and cl_ids"
    )
    parser.add_argument(
        "--out", type=Path, default=PATH, help="where to write, instead of the checkout's own copy"
    )
    options = parser.parse_args()
    weights = Trainer(options.cases, load_graph()).fit()
    with replacing(options.out) as draft:
        draft.write_text(json.dumps(asdict(weights), indent=1) + "\n", encoding="utf-8")
