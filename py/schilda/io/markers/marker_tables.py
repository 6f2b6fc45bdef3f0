"""Users' marker tables and gene lists, in files or in memory, read into ranked markers."""

import logging
import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from schilda.annotation.markers import Markers
from schilda.annotation.ranking import NONE_UP
from schilda.errors import InputError, listed
from schilda.io.limits import check_limit
from schilda.io.markers.gene_lists import ONLY_CLUSTER, listed_markers
from schilda.io.markers.marker_columns import check_roles, header_score, unprefixed
from schilda.io.markers.marker_sheets import sheet_markers
from schilda.io.tables.sheets import FrameSheet, Sheet
from schilda.io.tables.table_cells import cell_text
from schilda.io.tables.table_files import open_sheets

logger = logging.getLogger(__name__)

_ACCEPTED = "Give a marker table or its path, a mapping from cluster to genes, or one list of genes."


def read_markers(x: Any, *, columns: Mapping[str, str] | None = None) -> Markers:
    """Each cluster's marker genes, best first.

    x: a path; a DataFrame; a mapping from cluster to ranked genes or to that cluster's DataFrame; or one
        list of genes, which becomes cluster "1".
    columns: role to column name, for a table of no known form. The roles are cluster, gene, log2fc,
        pct_in, pct_out, p, p_adj, score, auc, mean and rank.
    """
    chosen = {role: cell_text(name) for role, name in (columns or {}).items()}
    check_roles(chosen)
    if isinstance(x, str | os.PathLike):
        markers = _from_file(Path(x), chosen)
    elif isinstance(x, pd.DataFrame):
        markers = sheet_markers(FrameSheet(x, "The table"), chosen, None)
    elif isinstance(x, Mapping) or _is_series_of_lists(x):
        markers = _from_mapping(x, chosen)
    elif is_list_like(x):
        markers = _from_mapping({ONLY_CLUSTER: x}, chosen)
    else:
        raise InputError(f"Markers cannot be read from a {type(x).__name__}. {_ACCEPTED}")
    if not markers.genes:
        source = Path(x).name if isinstance(x, str | os.PathLike) else "The input"
        raise InputError(f"{source} has no clusters and no genes. Check the step that made it.")
    return markers


def _from_file(path: Path, chosen: Mapping[str, str]) -> Markers:
    sheets = open_sheets(path, partial(header_score, chosen=chosen))
    if len(sheets) > 1:
        return _from_sheets(sheets, chosen)
    name = sheets[0].name
    markers = sheet_markers(sheets[0], chosen, name and unprefixed([name])[0])
    if not sheets[0].sample and not any(markers.genes.values()):
        raise InputError(f"{path.name} has a header but no rows. Check the step that made it.")
    return markers


def _from_sheets(sheets: list[Sheet], chosen: Mapping[str, str]) -> Markers:
    """Tables with a marker table's header are read if there are any; the rest are then legends."""
    names = unprefixed([sheet.name or "" for sheet in sheets])
    scores = [header_score(sheet.header, chosen) for sheet in sheets]
    parts, skipped, errors = {}, [], []
    for sheet, name, score in zip(sheets, names, scores, strict=True):
        if not sheet.header and (name != sheet.name or name.isdigit() or isinstance(sheet, FrameSheet)):
            parts[sheet.source] = listed_markers({name: []}, "An empty table")
        elif score > 1:
            parts[sheet.source] = sheet_markers(sheet, chosen, name)
        elif max(scores) > 1 or not sheet.header or _is_prose(sheet):
            skipped.append(sheet)
        else:
            try:
                parts[sheet.source] = sheet_markers(sheet, chosen, name)
            except InputError as error:
                skipped.append(sheet)
                errors.append(error)
    if not parts:
        raise (
            errors[0]
            if errors
            else InputError(f"None of the sheets {listed(names)} holds genes. {_ACCEPTED}")
        )
    markers = _merged(parts)
    if left_out := [sheet.name for sheet in skipped if sheet.header]:
        logger.info("Left out, as not marker tables: %s.", listed(left_out))
        return replace(markers, origin=f"{markers.origin.removesuffix('.')}; left out {listed(left_out)}.")
    return markers


def _is_prose(sheet: Sheet) -> bool:
    cells = [cell for row in sheet.sample for cell in row if cell]
    return 2 * sum(" " in cell and "," not in cell for cell in cells) >= len(cells) > 0


def _from_mapping(mapping: Mapping[Any, Any] | pd.Series, chosen: Mapping[str, str]) -> Markers:
    check_limit(len(mapping), "clusters", "The input")
    named = {key if type(key) is str else cell_text(key): _as_table(value) for key, value in mapping.items()}
    if len(named) < len(mapping):
        raise InputError(f"Some of the clusters {listed(mapping.keys())} share a name. Rename or merge them.")
    lists = {
        name: _cells(name, value) for name, value in named.items() if not isinstance(value, pd.DataFrame)
    }
    if len(lists) == len(named):
        return listed_markers(lists, "Gene lists")
    parts = {}
    for name, value in named.items():
        source = f"The table of cluster {name!r}"
        if name in lists or value.empty:
            parts[source] = listed_markers({name: lists.get(name, [])}, "Gene lists")
        else:
            part = sheet_markers(FrameSheet(value, source, name), chosen, name)
            parts[source] = _renamed(part, name)
    return _merged(parts)


def _renamed(part: Markers, name: str) -> Markers:
    """The key is the user's own word for a table of one cluster."""
    if len(part.genes) != 1:
        return part
    (genes,) = part.genes.values()
    return Markers({name: genes}, part.origin, {} if genes else {name: NONE_UP})


def _as_table(value: Any) -> Any:
    """Scores indexed by gene are a table."""
    if isinstance(value, pd.Series) and value.dtype.kind == "f" and value.index.dtype.kind not in "iu":
        return pd.DataFrame({"gene": value.index, "score": value.to_numpy()})
    return value


def _is_series_of_lists(x: Any) -> bool:
    return isinstance(x, pd.Series) and any(
        isinstance(value, list | tuple | np.ndarray) or (isinstance(value, str) and "," in value)
        for value in x
    )


def _cells(name: str, genes: Any) -> Iterable[str]:
    if genes is None or isinstance(genes, str | float):
        return [cell_text(genes)]
    if isinstance(genes, set | frozenset):
        return sorted(map(cell_text, genes))
    if is_list_like(genes) and not isinstance(genes, Mapping):
        genes = list(genes)
        if not any(is_list_like(gene) or isinstance(gene, np.void) for gene in genes[:3]):
            return map(cell_text, genes)
    raise InputError(f"The genes of cluster {name!r} are not a flat list of names. {_ACCEPTED}")


def _merged(parts: dict[str, Markers]) -> Markers:
    """A workbook may give a cluster twice, in full and as its top genes; then the fuller list is kept."""
    genes: dict[str, list[str]] = {}
    sources: dict[str, str] = {}
    for source, part in parts.items():
        for name, new in part.genes.items():
            old = genes.get(name, [])
            if 2 * len(set(old) & set(new)) < min(len(old), len(new)):
                raise InputError(
                    f"{sources[name]} and {source} give different markers for cluster {name!r}. "
                    "Save the table that you want as a file of its own."
                )
            genes[name], sources[name] = max(old, new, key=len), source
    check_limit(len(genes), "clusters", "The input")
    reasons = {name: why for part in parts.values() for name, why in part.reasons.items() if not genes[name]}
    fullest = max(parts.values(), key=lambda part: sum(map(len, part.genes.values())))
    return Markers(genes, fullest.origin, reasons)
