"""Which column of a marker table plays which role."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache

from schilda.errors import InputError, arg, listed
from schilda.io.markers.directions import is_direction
from schilda.io.markers.gene_lists import holds_joined_genes
from schilda.io.markers.marker_forms import (
    ANY_WIDE_FORM,
    CONSERVED_MARKS,
    LONG_FORMS,
    ROLES,
    STATISTICS,
    USUAL_NAMES,
    WIDE_FORMS,
    Form,
    Roles,
)
from schilda.io.markers.wide_columns import WideLayout, grouped_columns, wide_layout
from schilda.io.tables.sheets import Sheet
from schilda.io.tables.table_files import is_row_names, name_key
from schilda.io.tables.table_values import MISSING, is_number

_LOG_FOLD = re.compile(r"log2?(fc|fold)")
_NUMBERED_CLUSTER = re.compile(r"cluster[ ._-]*(\d[\w.-]*)|(\d[\w.-]*?)[ ._-]*cluster", re.IGNORECASE)
_GENERIC = Form("", {})
_key = lru_cache(maxsize=4096)(name_key)


@dataclass(frozen=True)
class LongLayout:
    """
    columns: role to column positions. Several are combined.
    chosen: the roles that the user named.
    wide: where the table has columns for each cluster instead of a column of clusters.
    """

    form: Form
    columns: dict[str, list[int]]
    chosen: dict[str, str]
    genes_are_row_names: bool = False
    wide: WideLayout | None = None

    @property
    def statistics(self) -> list[str]:
        return [role for role in STATISTICS if role in self.columns]

    @property
    def log2_factor(self) -> float:
        return 1 / math.log(2) if self.form.natural_log and "log2fc" not in self.chosen else 1

    def unused(self, sheet: Sheet) -> list[int]:
        used = {at for positions in self.columns.values() for at in positions}
        used.update(at for each in (self.wide.groups.values() if self.wide else ()) for at in each.values())
        return [at for at in range(len(sheet.header)) if at not in used]


def header_score(row: Sequence[str], chosen: Mapping[str, str]) -> int:
    """How much a row looks like the header of a marker table."""
    keys = set(map(_key, row[:100]))
    roles = {_roles_by_key()[key] for key in keys & _roles_by_key().keys()}
    per_cluster = len(row) > 3 and any(
        grouped_columns(row[:14], form) for form in (*WIDE_FORMS, ANY_WIDE_FORM)
    )
    return len(roles) + len(keys & {name_key(name) for name in chosen.values() if name}) + 2 * per_cluster


def check_roles(chosen: Mapping[str, str]) -> None:
    if unknown := [role for role in chosen if role not in ROLES]:
        raise InputError(
            f"{arg.columns} names the role {listed(unknown)}, but the roles are {listed(ROLES)}."
        )


def long_layout(sheet: Sheet, chosen: Mapping[str, str]) -> LongLayout:
    """The user's choices come first, then the best-fitting form, then other known names, then the contents."""
    layout = _by_names(sheet, dict(chosen))
    if _is_shifted(sheet, layout):
        sheet.header = ["", *sheet.header[:-1]]
        layout = _by_names(sheet, dict(chosen))
    layout = _with_repeated_statistics(sheet, layout)
    columns = layout.columns
    if "gene" in columns and "gene" not in chosen and _is_empty(sheet, columns["gene"][0]):
        others = (at for at in layout.unused(sheet) if role_of(sheet.header[at]) == "gene")
        columns["gene"] = next(([at] for at in others if not _is_empty(sheet, at)), columns["gene"])
    has_own_genes = layout.wide and all("gene" in each for each in layout.wide.groups.values())
    if "gene" not in columns and not has_own_genes:
        if (layout.statistics or layout.wide) and (row_names := _row_name_column(sheet)) is not None:
            columns["gene"], layout = [row_names], replace(layout, genes_are_row_names=True)
        elif len(joined := [at for at in layout.unused(sheet) if _is_headed_list(sheet, at)]) == 1:
            columns["gene"] = joined
    if "direction" not in columns and not layout.wide and len(sheet.header) > 1:
        directions = [
            at for at in layout.unused(sheet) if is_direction(sheet, at, in_words=bool(layout.statistics))
        ]
        columns |= {"direction": directions[:1]} if directions else {}
    return layout


def _by_names(sheet: Sheet, chosen: dict[str, str]) -> LongLayout:
    keys = [_key(name) for name in sheet.header]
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
    if {"log2fc", "fold_change"} <= columns.keys():
        del columns["log2fc" if "fold_change" in chosen else "fold_change"]
    return LongLayout(form, columns, chosen)


def _with_repeated_statistics(sheet: Sheet, layout: LongLayout) -> LongLayout:
    """They are those of conditions where the clusters have a column, or in FindConservedMarkers' table."""
    wide = None if layout.form.name else wide_layout(sheet.header, layout.chosen)
    if wide is None:
        return layout
    for name, group in wide.groups.items():
        if name in sheet.header:  # A cluster's genes may be headed by its name alone.
            group.setdefault("gene", sheet.header.index(name))
    taken = {at for each in wide.groups.values() for at in each.values()}
    outside = {role: at for role, at in layout.columns.items() if taken.isdisjoint(at)}
    if outside.keys() & {"log2fc", "fold_change", "score", "auc"}:
        return layout
    if "cluster" not in outside and not {_key(name) for name in CONSERVED_MARKS} & set(
        map(_key, sheet.header)
    ):
        return replace(layout, columns=outside, wide=wide)
    most = max(map(len, wide.groups.values()))
    conditions = [each for each in wide.groups.values() if len(each) == most]
    columns = {role: [each[role] for each in conditions if role in each] for role in STATISTICS}
    columns = {role: at for role, at in columns.items() if at}
    is_natural = any(_key(sheet.header[at]).endswith("avglogfc") for at in columns.get("log2fc", ()))
    return replace(
        layout, form=Form("Conserved marker", {}, natural_log=is_natural), columns=outside | columns
    )


def _is_shifted(sheet: Sheet, layout: LongLayout) -> bool:
    """A spreadsheet opens write.table's output with each name one column too far left."""
    starts_with_statistic = any(layout.columns[role] == [0] for role in layout.statistics)
    return starts_with_statistic and not sheet.header[-1] and not any(map(is_number, sheet.sampled(0)))


def _is_empty(sheet: Sheet, column: int) -> bool:
    return MISSING.issuperset(sheet.sampled(column))


def _is_headed_list(sheet: Sheet, column: int) -> bool:
    """In a table with no header, the first row holds genes too."""
    name = sheet.header[column]
    return holds_joined_genes(sheet, column) and not re.search(r"[,;|]|^[A-Z]+\d\w*$", name)


def unprefixed(names: list[str]) -> list[str]:
    """Tools write "Cluster 3" in a heading or on a tab where the cells are labelled "3"."""
    matches = map(_NUMBERED_CLUSTER.fullmatch, names)
    short = [(match[1] or match[2]) if match else name for match, name in zip(matches, names, strict=True)]
    return short if len(set(short)) == len(set(names)) else names


def role_of(name: str) -> str | None:
    return _roles_by_key().get(_key(name))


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
