"""An R object as a `Container` of results. R/runs.R is the other end."""

from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import Any

import pandas as pd

from schilda.io.cells.columns import text_column
from schilda.result.container import RESULT_FIELDS, Container
from schilda.result.result import Result


class EvidenceInR(Mapping[str, dict[str, Any]]):
    """Sending the evidence takes most of a call's time, so it crosses only if it is read."""

    def __init__(self, fetch: Callable[[], Any]) -> None:
        self._fetch = fetch

    def __getitem__(self, cluster: str) -> Any:
        return self._fetch()[cluster]

    def __iter__(self) -> Iterator[str]:
        return iter(self._fetch())

    def __len__(self) -> int:
        return len(self._fetch())


def container_of(sent: dict[str, Any]) -> Container:
    """`sent` is what `describe_runs` made."""
    columns = {column["name"]: column for column in sent["columns"]}
    entries = {entry["name"]: entry for entry in sent["entries"]}
    return Container(
        n_cells=sent["n_cells"],
        cell_names=lambda: pd.Index(sent["cell_names"]()),
        columns={name: column["first"] for name, column in columns.items()},
        read_column=cache(lambda name: text_column(columns[name]["values"]().iloc[:, 0])),
        entries=list(entries),
        runs={
            name: entry["result"] for name, entry in entries.items() if set(entry["fields"]) >= RESULT_FIELDS
        },
        identities=cache(
            lambda: None if (table := sent["identities"]()) is None else text_column(table.iloc[:, 0])
        ),
    )


def result_of(sent: dict[str, Any]) -> Result:
    is_lazy = callable(sent.get("evidence"))
    return Result.from_dict(sent | {"evidence": EvidenceInR(sent["evidence"])} if is_lazy else sent)
