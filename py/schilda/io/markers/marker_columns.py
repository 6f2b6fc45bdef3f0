"""Which column of a marker table plays which role."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache

from schilda.errors import InputError, arg, listed, worded
from schilda.io.markers.marker_forms import (
    LONG_FORMS,
    ROLES,
    STATISTICS,
    USUAL_NAMES,
    WIDE_FORMS,
    Form,
    Roles,
)
from schilda.io.tables.sheets import Sheet
from schilda.io.tables.table_cells import is_number
from schilda.io.tables.table_files import name_key

# What R, readr, pandas and data.table call a column that had no name.
_ROW_NAMES = re.compile(r"(x\d*|v1|unnamed\d+|rn|rownames?|index|level\d+)?")
_LOG_FOLD = re.compile(r"log2?(fc|fold)")
_NUMBERED_CLUSTER = re.compile(r"cluster[ ._-]*(\d[\w.-]*)|(\d[\w.-]*?)[ ._-]*cluster", re.IGNORECASE)
_GENERIC = Form("", {})
_key = lru_cache(maxsize=4096)(name_key)


@dataclass(frozen=True)
class LongLayout:
    """Role to column positions; several are averaged."""

    form: Form
    columns: dict[str, list[int]]
    genes_are_row_names: bool
    log2_factor: float

    @property
    def statistics(self) -> list[str]:
        return [role for role in STATISTICS if role in self.columns]


@dataclass(frozen=True)
class WideLayout:
    """For each cluster, role to column position."""

    form: Form
    clusters: dict[str, dict[str, int]]


def header_score(row: Sequence[str], chosen: Mapping[str, str]) -> int:
    """How much a row looks like the header of a marker table."""
    keys = set(map(_key, row[:100]))
    roles = {_roles_by_key()[key] for key in keys & _roles_by_key().keys()}
    per_cluster = len(row) > 3 and any(_per_cluster_columns(row[:14], form) for form in WIDE_FORMS)
    return len(roles) + len(keys & {name_key(name) for name in chosen.values() if name}) + 2 * per_cluster


def check_roles(chosen: Mapping[str, str]) -> None:
    if unknown := [role for role in chosen if role not in ROLES]:
        raise InputError(
            f"{arg.columns} names the role {listed(unknown)}, but the roles are {listed(ROLES)}."
        )


def long_layout(sheet: Sheet, chosen: Mapping[str, str]) -> LongLayout:
    """The user's choices come first, then the best-fitting form, then every other name that is known."""
    keys = [name_key(name) for name in sheet.header]
    form = _best_form(frozenset(keys))
    columns = {role: [_chosen_column(sheet, role, name)] for role, name in chosen.items()}
    for role, start in form.pairwise.items():
        if pairs := [at for at, name in enumerate(sheet.header) if name.lower().startswith(start.lower())]:
            columns.setdefault(role, pairs)
    for roles in (form.roles, USUAL_NAMES, *(other.roles for other in LONG_FORMS)):
        _fill_roles(columns, keys, roles)
    folds = [at for at, key in enumerate(keys) if _LOG_FOLD.search(key) and [at] not in columns.values()]
    if len(folds) == 1:
        columns.setdefault("log2fc", folds)
    names_rows = "gene" not in columns and any(role in columns for role in STATISTICS)
    if names_rows and (row_names := _row_name_column(sheet)) is not None:
        columns["gene"] = [row_names]
    natural = form.natural_log and "log2fc" not in chosen
    return LongLayout(form, columns, names_rows, 1 / math.log(2) if natural else 1)


def wide_layout(sheet: Sheet, shared_genes: int | None) -> WideLayout | None:
    """Columns named after their clusters, as Cell Ranger, Loupe and scanpy's tutorial write them."""
    found = [(form, _per_cluster_columns(sheet.header, form)) for form in WIDE_FORMS]
    form, clusters = max(found, key=lambda pair: sum(map(len, pair[1].values())))
    if not clusters or ("gene" not in form.roles and shared_genes is None):
        return None
    common = {} if shared_genes is None else {"gene": shared_genes}
    names = unprefixed(list(clusters))
    return WideLayout(form, {name: common | at for name, at in zip(names, clusters.values(), strict=True)})


def unprefixed(names: list[str]) -> list[str]:
    """Tools write "Cluster 3" in a heading or on a tab where the cells are labelled "3"."""
    matches = map(_NUMBERED_CLUSTER.fullmatch, names)
    short = [(match[1] or match[2]) if match else name for match, name in zip(matches, names, strict=True)]
    return short if len(set(short)) == len(set(names)) else names


def is_row_names(name: str) -> bool:
    return name.startswith("...") or bool(_ROW_NAMES.fullmatch(name_key(name)))


@cache
def _roles_by_key() -> dict[str, str]:
    tables = (USUAL_NAMES, *(form.roles for form in LONG_FORMS))
    return {_key(name): role for roles in tables for role, names in roles.items() for name in names}


def _best_form(keys: frozenset[str]) -> Form:
    def matches(form: Form) -> int:
        return sum(any(_key(name) in keys for name in names) for names in form.roles.values())

    form = max(LONG_FORMS, key=matches)
    has_statistics = any(_key(name) in keys for role in STATISTICS for name in form.roles.get(role, ()))
    return form if matches(form) >= 3 and has_statistics else _GENERIC


def _fill_roles(columns: dict[str, list[int]], keys: list[str], roles: Roles) -> None:
    for role, names in roles.items():
        if role not in columns:
            present = ([keys.index(key)] for key in map(_key, names) if key in keys)
            if free := next((at for at in present if at not in columns.values()), None):
                columns[role] = free


def _chosen_column(sheet: Sheet, role: str, name: str) -> int:
    for spelled in (str, name_key):
        if spelled(name) in (names := [spelled(each) for each in sheet.header]):
            return names.index(spelled(name))
    raise InputError(
        f"{sheet.source} has no column {name!r} for the role {role!r}. "
        f"Choose among {listed(sheet.header, 30)}."
    )


def _row_name_column(sheet: Sheet) -> int | None:
    unnamed = (at for at, name in enumerate(sheet.header) if is_row_names(name))
    return next((at for at in unnamed if not all(map(is_number, sheet.sampled(at)))), None)


def _before_ending(name: str, ending: str) -> str:
    """What is left of a column's name without its last words, whose letters are `ending`."""
    start = [at for at, letter in enumerate(name) if letter.isalnum()][-len(ending)]
    cluster = name[:start].rstrip(" ,._")
    return cluster if len(cluster) < start else ""


def _per_cluster_columns(header: Sequence[str], form: Form) -> dict[str, dict[str, int]]:
    """Each cluster needs the form's first role, and one more to tell it from a long table's column."""
    endings = {_key(name): role for role, names in form.roles.items() for name in names}
    clusters: dict[str, dict[str, int]] = {}
    for at, name in enumerate(header):
        for ending in filter(_key(name).endswith, endings):
            if cluster := _before_ending(name, ending):
                clusters.setdefault(cluster, {})[endings[ending]] = at
    needed = next(iter(form.roles))
    clusters = {name: roles for name, roles in clusters.items() if needed in roles}
    return clusters if any(len(roles) > 1 for roles in clusters.values()) else {}


def naming_advice() -> str:
    example = worded(
        'columns={"gene": "Symbol"}', r='columns = c(gene = "Symbol")', command="--column gene=Symbol"
    )
    return f"Name the columns, as in {example}."
