"""Advice for a table of no known form, in the names of its own columns."""

import json
import re
from collections.abc import Mapping

from schilda.errors import command_line, worded
from schilda.io.tables.sheets import Sheet
from schilda.io.tables.table_values import cell_number, has_fractions, is_number

_GENE = re.compile(r"[A-Za-z][\w:.-]*\d[\w.-]*|[A-Z][A-Z-]{2,}")
_EFFECT_NAME = re.compile(r"fc|fold|effect|diff|enrich|change|coef|estimate|ratio", re.IGNORECASE)
# Most p values of markers are smaller, and no share or score is.
TINY = 1e-3


def naming_advice(roles: Mapping[str, str]) -> str:
    """`roles` maps each role to the name of its column."""
    quoted = {role: json.dumps(name, ensure_ascii=False) for role, name in roles.items()}
    example = worded(
        "columns={" + ", ".join(f'"{role}": {name}' for role, name in quoted.items()) + "}",
        r="columns = c(" + ", ".join(f"{role} = {name}" for role, name in quoted.items()) + ")",
        command=command_line(word for role, name in roles.items() for word in ("--column", f"{role}={name}")),
    )
    return f"Name the columns, as in {example}."


def holds_symbols(sheet: Sheet, column: int) -> bool:
    """Mostly distinct ones, and no Ensembl ids, which often stand beside the symbols of the same genes."""
    cells = sheet.sampled(column)
    return 2 * len({cell for cell in cells if _GENE.match(cell) and not cell.startswith("ENS")}) > len(cells)


def likely_genes(sheet: Sheet, columns: list[int]) -> dict[str, str]:
    """The role of genes for the column with the most distinct symbols, if any has some."""

    def symbols(at: int) -> int:
        return len({cell for cell in sheet.sampled(at) if _GENE.match(cell)})

    best = max(columns, key=symbols, default=None)
    return {} if best is None or not symbols(best) else {"gene": sheet.header[best]}


def likely_statistics(sheet: Sheet, columns: list[int]) -> dict[str, str]:
    """Roles for columns of fractions. Any effect of unknown kind is a score, which needs only its sign."""
    numbers = {
        sheet.header[at]: [cell_number(cell) for cell in sheet.sampled(at) if is_number(cell)]
        for at in columns
        if has_fractions(sheet.sampled(at))
    }
    p = [name for name, values in numbers.items() if 0 <= min(values) < TINY and max(values) <= 1]
    effects = [name for name in numbers if name not in p]
    effects.sort(
        key=lambda name: (not _EFFECT_NAME.search(name), min(numbers[name]) >= 0, max(numbers[name]) <= 1)
    )
    roles = {}
    if effects:
        is_ratio = re.search("fold|ratio", effects[0], re.IGNORECASE) and "log" not in effects[0].lower()
        roles["fold_change" if is_ratio else "log2fc" if _EFFECT_NAME.search(effects[0]) else "score"] = (
            effects[0]
        )
    return roles | ({"p": p[0]} if p and not effects else {})
