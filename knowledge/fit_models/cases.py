"""Data sets with their true labels, and a model's recorded answers to them."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import pandas as pd

from knowledge.fit_models.inputs import CLUSTERING, Input, read_inputs
from schilda.annotation.copy_number.calls import with_malignancy
from schilda.annotation.decide.calls import Call
from schilda.annotation.decide.weights import fitted
from schilda.annotation.llm.graph_view import GraphView
from schilda.annotation.llm.opinions import Opinion
from schilda.annotation.llm.replies import ModelLabel
from schilda.graph.ontology import Ontology

# A cluster with fewer labelled cells is left out. It is pure if this share of them have one term.
LEAST_CELLS, PURE = 10, 0.7


@dataclass(frozen=True, eq=False)
class Case:
    """`truths` has, for each labelled cluster, its true terms and their shares. Any of a list's terms is right."""

    name: str
    study: str
    view: GraphView
    truths: dict[int, dict[int, float]]

    @property
    def has_cells(self) -> bool:
        return self.view.scores.observed.cells is not None

    def credit(self, cluster: int, term: int | None) -> float:
        """Lin's similarity to the true term where the label is it, or above or below it, and else 0."""
        credits = [
            share * _credit(self.view.ontology, truth, term) for truth, share in self.truths[cluster].items()
        ]
        return sum(credits) if self.has_cells else max(credits)

    def final(self, calls: list[Call], *, judged_by: list[Call] | None = None) -> list[Call]:
        """After the step on malignancy. It is slow, so stand-ins share its judgement of the graph's calls."""
        found = self.view.malignancy if judged_by is None else self.view.malignancy_beside(judged_by)
        return with_malignancy(self.view.scores, calls, found)

    @cached_property
    def pure(self) -> dict[int, list[int]]:
        found = {
            n: [term for term, share in shares.items() if share >= PURE] for n, shares in self.truths.items()
        }
        return {n: terms for n, terms in found.items() if terms}

    def is_right(self, cluster: int, term: int | None) -> bool:
        return any(_credit(self.view.ontology, truth, term) > 0 for truth in self.pure[cluster])

    def recorded(self, folder: Path) -> Opinion:
        """The answers that `benchmarks/model_batches.py` left in `folder`."""
        (record,) = json.loads((folder / f"{self.name}.json").read_bytes())["models"]
        find, names = self.view.ontology.index.get, self.view.scores.clusters.names
        opinion = Opinion("recorded")
        for answer in record["answers"]:
            cluster = names.index(answer["cluster"])
            opinion.first[cluster] = ModelLabel(find(answer["first"]))
            opinion.last[cluster] = ModelLabel(find(answer["last"]), find(answer["second"]))
        index = self.view.ontology.index
        opinion.known = {index[each["known"]]: find(each["named"]) for each in record["known_lists"]}
        return opinion


@cache
def _credit(ontology: Ontology, truth: int, term: int | None) -> float:
    return ontology.similarity(truth, term) if term is not None and ontology.compatible(truth, term) else 0.0


def read_cases(path: Path, graph_weights: Path | None = None) -> Iterator[Case]:
    """Cells have their terms in `obs["cl_id"]`, and lists in `cl_ids`. Studies A_x and A_y are parts of study A.

    Where `graph_weights` has a folder for the study, the graph uses the weights in it.
    """
    table = None if path.suffix == ".h5ad" else pd.read_csv(path, dtype=str, keep_default_na=False)
    for data in read_inputs(path):
        rows = None if table is None else table.loc[[int(name[1:]) for name in data.x]]
        study = (path.stem if rows is None else rows.study.iloc[0]).split("_")[0]
        held_out = graph_weights and (graph_weights / study).exists() and fitted(graph_weights / study)
        view = GraphView(data.scores(held_out or None))
        names, index = view.scores.clusters.names, view.ontology.index
        if rows is None:
            shares = _shares_of_cells(data, index)
        else:
            shares = {
                name: dict.fromkeys(ids.split(";"), 1.0) for name, ids in zip(names, rows.cl_ids, strict=True)
            }
        truths = {
            names.index(name): known
            for name, each in shares.items()
            if (known := {index[term]: share for term, share in each.items() if term in index})
        }
        yield Case(data.name, study, view, truths)


def _shares_of_cells(data: Input, index: dict[str, int]) -> dict[str, dict[str, float]]:
    obs = data.x.obs[data.x.obs.cl_id.isin(index)]
    return {
        str(name): terms.astype(str).value_counts(normalize=True).to_dict()
        for name, terms in obs.groupby(CLUSTERING, observed=True).cl_id
        if len(terms) >= LEAST_CELLS
    }
