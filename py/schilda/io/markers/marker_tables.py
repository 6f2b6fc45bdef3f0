"""Users' marker tables and gene lists, in files or in memory, read into ranked markers."""

import logging
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from schilda.annotation.markers import Markers
from schilda.errors import InputError, arg, listed
from schilda.io.limits import check_limit
from schilda.io.markers.gene_lists import ONLY_CLUSTER, listed_markers
from schilda.io.markers.marker_columns import check_roles, header_score, unprefixed
from schilda.io.markers.marker_sheets import sheet_markers
from schilda.io.tables.sheets import FrameSheet, HeaderScore, Sheet
from schilda.io.tables.table_files import name_key, open_sheets
from schilda.io.tables.table_values import cell_text

logger = logging.getLogger(__name__)

Reader = Callable[..., dict[str, Markers]]

_ACCEPTED = "Give a marker table or its path, a mapping from cluster to genes, or one list of genes."


def read_markers(
    x: Any, *, columns: Mapping[str, str] | None = None, sheet: str | None = None, pool: bool = False
) -> Markers:
    """Each cluster's marker genes, best first.

    x: a path; a DataFrame; a mapping from cluster to ranked genes or to that cluster's DataFrame; or one
        list of genes, which becomes cluster "1".
    columns: role to column name, for a table of no known form. The roles are `marker_forms.ROLES`.
    sheet: the one sheet of a workbook to read.
    pool: whether a name means the same in every tissue or sample, as that of a cell type does.
    """
    chosen = {role: cell_text(name) for role, name in (columns or {}).items()}
    check_roles(chosen)
    read = partial(sheet_markers, chosen=chosen, pool=pool)
    if isinstance(x, str | os.PathLike):
        markers = _from_file(Path(x), read, partial(header_score, chosen=chosen), sheet)
    elif sheet is not None:
        raise InputError(
            f"{arg.sheet} goes with the path of a workbook, and the input is none. Leave it out."
        )
    elif isinstance(x, pd.DataFrame):
        markers = _merged(read(FrameSheet(x, "The table"), name=None))
    elif isinstance(x, Mapping) or _is_series_of_lists(x):
        markers = _from_mapping(x, read)
    elif is_list_like(x):
        markers = _from_mapping({ONLY_CLUSTER: x}, read)
    else:
        raise InputError(f"Markers cannot be read from a {type(x).__name__}. {_ACCEPTED}")
    if not markers.genes:
        source = Path(x).name if isinstance(x, str | os.PathLike) else "The input"
        raise InputError(f"{source} has no clusters and no genes. Check the step that made it.")
    return markers


def _from_file(path: Path, read: Reader, score: HeaderScore, wanted: str | None) -> Markers:
    sheets = open_sheets(path, score)
    if wanted is not None:
        sheets = [_chosen_sheet(sheets, cell_text(wanted), path)]
    if len(sheets) > 1:
        return _from_sheets(sheets, read, score)
    name = sheets[0].name
    markers = _merged(read(sheets[0], name=name and unprefixed([name])[0]))
    if not sheets[0].sample and not any(markers.genes.values()):
        raise InputError(f"{path.name} has a header but no rows. Check the step that made it.")
    return markers


def _chosen_sheet(sheets: list[Sheet], wanted: str, path: Path) -> Sheet:
    for spelled in (str, name_key):
        for sheet in sheets:
            if sheet.name is not None and spelled(sheet.name) == spelled(wanted):
                return sheet
    names = [sheet.name for sheet in sheets if sheet.name is not None]
    advice = f"Set {arg.sheet} to one of {listed(names, 30)}" if names else f"Leave {arg.sheet} out"
    raise InputError(f"{path.name} has no sheet {wanted!r}. {advice}.")


def _from_sheets(sheets: list[Sheet], read: Reader, score: HeaderScore) -> Markers:
    """Sheets with a marker table's header, or a cluster's number, must be read. The rest may be legends."""
    names = unprefixed([sheet.name or "" for sheet in sheets])
    scores = [score(sheet.header) for sheet in sheets]
    tables = [sheet.name for sheet, points in zip(sheets, scores, strict=True) if points > 1] or names
    advice = f"To read one sheet, set {arg.sheet} to one of {listed(tables, 30)}."
    parts: dict[str, Markers] = {}
    left_out, errors = [], []
    for sheet, name, points in zip(sheets, names, scores, strict=True):
        is_cluster = (
            name != sheet.name or name.isdigit() or (isinstance(sheet, FrameSheet) and not sheet.sample)
        )
        is_needed = is_cluster or points > 1
        is_list = len(sheet.header) == 1 and points == 1
        if is_needed or (sheet.header and not _is_prose(sheet) and (is_list or max(scores) < 2)):
            try:
                parts |= read(sheet, name=name)
                continue
            except InputError as error:
                if is_needed:
                    raise InputError(f"{error} {advice}") from error
                errors.append(error)
        left_out += [sheet.name] * bool(sheet.header)
    if not parts:
        raise (
            errors[0]
            if errors
            else InputError(f"None of the sheets {listed(names)} holds genes. {_ACCEPTED}")
        )
    markers = _merged(parts, advice)
    if left_out:
        logger.warning("Left out, as not marker tables: the sheets %s.", listed(left_out))
        return replace(markers, origin=f"{markers.origin.removesuffix('.')}; left out {listed(left_out)}.")
    return markers


def _is_prose(sheet: Sheet) -> bool:
    cells = [cell for row in sheet.sample for cell in row if cell]
    return 2 * sum(" " in cell and "," not in cell for cell in cells) >= len(cells) > 0


def _from_mapping(mapping: Mapping[Any, Any] | pd.Series, read: Reader) -> Markers:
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
            part = _merged(read(FrameSheet(value, source, name), name=name))
            parts[source] = _renamed(part, name)
    return _merged(parts)


def _renamed(part: Markers, name: str) -> Markers:
    """The key is the user's own word for a table of one cluster."""
    if len(part.genes) != 1:
        return part
    (genes,) = part.genes.values()
    return Markers({name: genes}, part.origin, dict(zip([name], part.reasons.values(), strict=False)))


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


def _merged(parts: dict[str, Markers], advice: str = "Give each cluster a name of its own.") -> Markers:
    """A workbook may give a cluster twice, in full and as its top genes; then the fuller list is kept."""
    if len(parts) == 1:
        return next(iter(parts.values()))
    genes: dict[str, list[str]] = {}
    sources: dict[str, str] = {}
    for source, part in parts.items():
        for name, new in part.genes.items():
            old = genes.get(name, [])
            if 2 * len(set(old) & set(new)) < min(len(old), len(new)):
                raise InputError(
                    f"{sources[name]} and {source} give different markers for cluster {name!r}. {advice}"
                )
            genes[name], sources[name] = max(old, new, key=len), source
    check_limit(len(genes), "clusters", "The input")
    reasons = {name: why for part in parts.values() for name, why in part.reasons.items() if not genes[name]}
    fullest = max(parts.values(), key=lambda part: sum(map(len, part.genes.values())))
    return Markers(genes, fullest.origin, reasons)
