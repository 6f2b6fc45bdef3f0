"""Have a model label data sets through batch files, one round per call. The labels are never read.

Each call reads FOLDER/replies*.jsonl and writes FOLDER/requests.jsonl. A data set that is complete gets
FOLDER/NAME.json, the record of its answers, from which `python -m knowledge.fit_models` fits and scores.
With --base-url, that server is asked instead, in one call.
"""

import argparse
import json
import logging
import sys
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import schilda
from knowledge.fit_models.inputs import CLUSTERING, Input, read_inputs
from schilda.annotation.llm.graph_view import GraphView
from schilda.annotation.llm.run import set_up


def with_graph(data: Input, llm: schilda.LLM) -> dict[str, Any]:
    groupby = CLUSTERING if data.has_cells else None
    result = schilda.annotate(data.x, groupby=groupby, species=data.species, tissue=data.tissue, llm=llm)
    return dict(result.provenance["llm"])


def from_markers_alone(data: Input, llm: schilda.LLM) -> dict[str, Any]:
    """The first round only, with nothing of the cells but their markers."""
    scores = data.scores(markers_alone=True)
    (model,), decider = set_up(view := GraphView(scores), [llm])
    decider.propose(scores)
    return model.client.record() | {"models": [model.opinion.record(scores.clusters.names, view.ontology)]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("inputs", type=Path, nargs="+", help="tables of marker lists, or .h5ad files")
    parser.add_argument(
        "--markers-alone", action="store_true", help="the model without the graph or the cells"
    )
    parser.add_argument("--method", choices=["default", "paper"], default="default")
    parser.add_argument("--model", default="any")
    parser.add_argument("--base-url", help="a server to ask, without explanations, in place of batch files")
    options = parser.parse_args()
    # The replies to one data set match none of another's requests, which is no cause for a warning here.
    logging.getLogger("schilda").setLevel(logging.ERROR)
    folder, label = options.folder, from_markers_alone if options.markers_alone else with_graph
    folder.mkdir(exist_ok=True)
    requests, pending = folder / "part.jsonl", {}
    route = {"requests": requests, "replies": sorted(folder.glob("replies*.jsonl"))}
    if options.base_url:
        route = {"base_url": options.base_url, "temperature": 0, "explanations": False}
    llm = schilda.LLM(options.model, method=options.method, cache=folder / "cache", **route)
    for data in (data for path in options.inputs for data in read_inputs(path)):
        if (done := folder / f"{data.name}.json").exists():
            continue
        try:
            done.write_text(json.dumps(label(data, llm)), encoding="utf-8")
        except schilda.RepliesPending:
            pending |= dict.fromkeys(requests.read_text(encoding="utf-8").splitlines(keepends=True))
    (folder / "requests.jsonl").write_text("".join(pending), encoding="utf-8")
    print(f"{len(pending)} requests are pending." if pending else "Complete.")


if __name__ == "__main__":
    main()
