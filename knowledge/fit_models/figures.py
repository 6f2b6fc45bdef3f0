"""Scores of the final labels, each from weights that were fitted without its study."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from knowledge.fit_models.cases import Case
from knowledge.fit_models.models import Run, fit
from schilda.annotation.decide.calls import Call
from schilda.annotation.llm.consensus import Consensus
from schilda.annotation.llm.opinions import Opinion

FOLDS, BINS = 5, 5
RECORDED = "the model and the graph"
Deciders = Mapping[str, Sequence[Opinion]]


def held_out_rows(runs: Sequence[Run], deciders: Mapping[Case, Deciders]) -> Iterator[dict[str, Any]]:
    studies = sorted({case.study for case in deciders})
    for fold in (studies[start::FOLDS] for start in range(FOLDS)):
        weights = fit([run for run in runs if run.case.study not in fold])
        for case in (case for case in deciders if case.study in fold):
            yield from rows_of(case, "the graph alone", case.final(case.view.calls))
            for name, opinions in deciders[case].items():
                calls = Consensus(case.view, opinions, weights).calls()
                yield from rows_of(
                    case, name, case.final(calls, judged_by=calls if name == RECORDED else None)
                )


def first_answers(case: Case, opinion: Opinion) -> list[Call]:
    terms = [opinion.first[n].term if n in opinion.first else None for n in range(len(case.view.calls))]
    return [Call("uncertain", term, confidence=np.nan) for term in terms]


def rows_of(case: Case, decider: str, calls: Sequence[Call]) -> Iterator[dict[str, Any]]:
    alone = case.final(case.view.calls)
    for n in case.truths:
        call, graphs, is_pure = calls[n], alone[n], n in case.pure
        was_sure = is_pure and graphs.status == "confident" and case.is_right(n, graphs.term)
        yield {
            "input": "cells" if case.has_cells else "lists",
            "decider": decider,
            "data": case.name,
            "cluster": case.view.scores.clusters.names[n],
            "cl_id": None if call.term is None else case.view.ontology.ids[call.term],
            "status": call.status,
            "confidence": call.confidence,
            "credit": case.credit(n, call.term),
            "right": case.is_right(n, call.term) if is_pure and call.term is not None else np.nan,
            "kept": call.term == graphs.term if was_sure else np.nan,
        }


def figures(rows: pd.DataFrame) -> pd.Series:
    """Cells' credit is the mean of the data sets' means. `kept` is of the graph's right, confident labels."""
    named = rows.dropna(subset=["right", "confidence"])
    gaps = (named.confidence - named.right.astype(float)).groupby(
        np.minimum(named.confidence * BINS // 1, BINS - 1)
    )
    by_data = rows.groupby("data").credit.mean() if rows.name[0] == "cells" else rows.credit
    return pd.Series(
        {
            "clusters": len(rows),
            "credit": by_data.mean(),
            "calibration error": gaps.sum().abs().sum() / len(named) if len(named) else np.nan,
            "kept": rows.kept.astype(float).mean(),
        }
    )
