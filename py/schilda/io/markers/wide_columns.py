"""Tables that repeat their statistics in columns named after each cluster, or after each condition."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from schilda.io.markers.marker_forms import ANY_WIDE_FORM, WIDE_FORMS, Form
from schilda.io.tables.table_files import name_key

Groups = dict[str, dict[str, int]]

_SEPARATOR = re.compile(r"[\s,._:|/()-]+")
# The most words in a statistic's name, as in "avg log2 fold change".
MOST_WORDS = 4


@dataclass(frozen=True)
class WideLayout:
    """For each cluster or condition, role to column position."""

    form: Form
    groups: Groups


def wide_layout(header: Sequence[str], chosen: Mapping[str, str]) -> WideLayout | None:
    """The form that explains the most columns. One column that the user chose stands for all that end like it."""
    own = {role: _shared_part(name, header) for role, name in chosen.items() if role != "cluster"}
    general = Form("", ANY_WIDE_FORM.roles | {role: (name,) for role, name in own.items()})
    layouts = [WideLayout(form, grouped_columns(header, form)) for form in (*WIDE_FORMS, general)]
    layouts.append(WideLayout(general, grouped_columns(header, general, leading=True)))
    best = max(layouts, key=lambda layout: sum(map(len, layout.groups.values())))
    return best if best.groups else None


def grouped_columns(header: Sequence[str], form: Form, *, leading: bool = False) -> Groups:
    """The columns whose names end in one of the form's, or with `leading` start so, by the rest of the name."""
    roles = _roles_by_key(tuple(form.roles.items()))
    groups: Groups = {}
    for at, name in enumerate(header):
        if name_key(name) not in roles:
            for statistic, group in _splits(name, leading):
                if statistic in roles:
                    groups.setdefault(group, {}).setdefault(roles[statistic], at)
                    break
    first_role = next(iter(form.roles))
    if form.name:
        # A second role tells these columns from those of a long table.
        return groups if any(first_role in each and len(each) > 1 for each in groups.values()) else {}
    found = [role for each in groups.values() for role in each]
    repeats = len(set(found)) < len(found) or len(found) > 2 * len(groups)
    return groups if repeats and set(found) != {"gene"} else {}


@lru_cache(maxsize=64)
def _roles_by_key(roles: tuple[tuple[str, tuple[str, ...]], ...]) -> dict[str, str]:
    return {name_key(name): role for role, names in roles for name in names}


@lru_cache(maxsize=4096)
def _splits(name: str, leading: bool) -> list[tuple[str, str]]:
    """Each way to cut a name in two, as a statistic's key and a group's name, the longest statistic first."""
    cuts = [cut for cut in _SEPARATOR.finditer(name) if cut.start() > 0 and cut.end() < len(name)]
    if leading:
        return [
            (name_key(name[: cut.start()]), name[cut.end() :].rstrip(")")) for cut in cuts[:MOST_WORDS][::-1]
        ]
    # The sign in "CD8-_score" and the bracket in "T (naive) score" belong to the group.
    return [
        (name_key(name[cut.end() :]), name[: cut.end() - 1].rstrip(" ,._:|").removesuffix(" -"))
        for cut in cuts[-MOST_WORDS:]
    ]


def _shared_part(name: str, header: Sequence[str]) -> str:
    """The end of a column's name that other columns share; or its start, where numbers follow."""
    for leading in (False, True):
        for statistic, group in _splits(name, leading):
            groups = {other for each in header for key, other in _splits(each, leading) if key == statistic}
            if len(groups) > 1 and (not leading or group[-1:].isdigit()):
                return statistic
    return name
