"""R's requests, as calls of the core's public functions."""

import json
import re
from collections.abc import Callable
from dataclasses import asdict
from importlib import import_module
from typing import TYPE_CHECKING, Any

import schilda
from schilda.errors import InputError, UnknownOption

if TYPE_CHECKING:
    from schilda.io.r.matrices import Fetch

_UNKNOWN_OPTION = re.compile(r"unexpected keyword argument '(.+?)'")


def explain(result: "schilda.Result", cluster: str) -> str:
    return str(result.explain(cluster))


def cluster_called(result: "schilda.Result", name: str) -> str:
    return result.row(name)["cluster"]


def composition(result: "schilda.Result") -> Any:
    if (table := result.composition) is None:
        raise InputError("The run has no samples. Annotate again, with sample naming their column.")
    return table


def splits(result: "schilda.Result") -> Any:
    if (table := result.splits) is None:
        raise InputError("The run compared no clusters. Annotate again, with per_cell = TRUE and group.by.")
    return table


def graph_info(graph: "schilda.Graph") -> dict[str, Any]:
    return graph.info()


def query_graph(question: str, name: str, graph: Any = None, species: str | None = None) -> Any:
    return schilda.load_graph(graph).query(question, name, species=species)


def aucell_to_file(path: str, *args: Any, **options: Any) -> dict[str, Any]:
    """Scores can outgrow R's longest text, so they cross as doubles in a file, a cell at a time."""
    scores = schilda.aucell(*args, **options)
    scores.to_numpy().tofile(path)
    return {"sets": scores.columns.tolist()}


def build_graph_labels(*args: Any, **options: Any) -> Any:
    return schilda.build_graph(*args, **options).labels


def classifier_to_file(path: str, cells: Any, **options: Any) -> dict[str, Any]:
    classifier = schilda.train_classifier(cells, **options)
    classifier.save(path)
    return {"types": classifier.types, "provenance": classifier.provenance, "summary": repr(classifier)}


def predict_from_file(path: str, cells: Any, **options: Any) -> dict[str, Any]:
    from schilda.io.result.predicted import OPTIONAL_COLUMNS

    return {"table": schilda.load_classifier(path).predict(cells, **options), "optional": OPTIONAL_COLUMNS}


def knockout_tables(*args: Any, plot: str | None = None, **options: Any) -> dict[str, Any]:
    from schilda.knockouts.result import COLOURS, FDR

    result = schilda.knockout(*args, **options)
    if plot:
        schilda.plot_knockout(result, path=plot)
    return vars(result) | {"summary": repr(result), "fdr": FDR, "colours": COLOURS}


def imported(module: str, name: str) -> Callable[..., Any]:
    """A function whose module is imported when it is called, since the set-up check must not need pandas."""
    return lambda *args, **options: getattr(import_module(module), name)(*args, **options)


# What Python users reach through methods, or have no need of.
FOR_R: dict[str, Callable[..., Any]] = {
    "aucell_to_file": aucell_to_file,
    "build_graph_labels": build_graph_labels,
    "knockout_tables": knockout_tables,
    "classifier_to_file": classifier_to_file,
    "cluster_called": cluster_called,
    "composition": composition,
    "splits": splits,
    "explain": explain,
    "graph_info": graph_info,
    "labelled_cells": imported("schilda.api.expression_regulators", "LabelledCells"),
    "query_graph": query_graph,
    "plot_layout": imported("schilda.api.report", "plot_layout"),
    "predict_from_file": predict_from_file,
    **{
        name: imported("schilda.bridge.objects", name)
        for name in (
            "annotate_object",
            "read_object_run",
            "object_clusters",
            "revise_object",
            "merge_objects",
        )
    },
}


def answer(request: str, fetch: "Fetch") -> tuple[Any, list[bytearray]]:
    """The value of the call in `request`, as data that JSON can hold, and its tables' numbers."""
    if json.loads(request)["name"] == "run_checks":  # Must work where pandas does not.
        return [asdict(check) for check in imported("schilda.api.doctor", "run_checks")()], []
    from schilda.io.r.values import from_r, to_r

    return to_r(from_r(request, fetch, call))


def call(name: str, args: list[Any], options: dict[str, Any]) -> Any:
    function = FOR_R.get(name) or getattr(schilda, name)
    try:
        return function(*args, **options)
    except TypeError as error:
        if (unknown := _UNKNOWN_OPTION.search(str(error))) and unknown[1] in options:
            raise UnknownOption(unknown[1]) from error
        raise
