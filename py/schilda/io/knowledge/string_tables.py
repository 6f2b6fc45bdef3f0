"""STRING's tables of protein pairs: its website's exports, and its bulk `protein.links` files."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from schilda.errors import InputError, arg, listed
from schilda.io.tables.table_files import name_key, open_sheets, read_table
from schilda.io.tables.table_values import Labels

# The website's, the API's and the bulk files' names for the two ends.
_ENDS = (("node1", "node2"), ("preferrednamea", "preferrednameb"), ("protein1", "protein2"))
_SCORES = ("combinedscore", "score")
_KNOWN = {*_SCORES, *(end for ends in _ENDS for end in ends)}
_TAXA = {"9606": "human", "10090": "mouse"}


def read_pairs(path: Path, min_score: float, info: Path | None = None) -> tuple[pd.DataFrame, str | None]:
    """`gene`, `partner` and `weight` (0 to 1, or missing), and the species if STRING's ids show it."""
    sheet = max(open_sheets(path, _known_columns), key=lambda sheet: _known_columns(sheet.header))
    header = list(map(name_key, sheet.header))
    ends = next(([header.index(end) for end in ends] for ends in _ENDS if set(ends) <= set(header)), None)
    if ends is None:
        raise InputError(
            f"{path.name} has the columns {listed(sheet.header)}, which name no pair of proteins. "
            "Give a STRING table, with protein1 and protein2, or node1 and node2."
        )
    score = [header.index(name) for name in _SCORES if name in header][:1]
    if not sheet.sample:
        raise InputError(f"{path.name} has a header and no rows. Export it again.")
    columns = sheet.load(ends, score)
    first, second = (columns.text[end] for end in ends)
    filled = _is_filled(first) | _is_filled(second)
    weights = np.full(len(filled), np.nan)
    if score:
        weights[filled] = _weights(columns.numbers[score[0]][filled], path)
    kept = filled & ~(weights < min_score)
    if not kept.any():
        raise InputError(
            f"{path.name} has no pair with a score of {min_score:g} or more. Lower {arg.min_score}."
        )
    species = _species_of_ids(first, path)
    symbols = _symbols(info, path) if species else {}
    gene, partner = (
        np.array([symbols.get(name, name) for name in end.names], object)[end.codes[kept]]
        for end in (first, second)
    )
    return pd.DataFrame({"gene": gene, "partner": partner, "weight": weights[kept]}), species


def _known_columns(row: Sequence[str]) -> int:
    return len(_KNOWN.intersection(map(name_key, row)))


def _is_filled(column: Labels) -> np.ndarray:
    return np.array([bool(name) for name in column.names])[column.codes]


def _weights(scores: np.ndarray, path: Path) -> np.ndarray:
    """Bulk files have whole scores up to 1000, and the website fractions."""
    fractions = (scores >= 0) & (scores <= 1)
    if fractions.all():
        return scores
    whole = (scores >= 0) & (scores <= 1000) & (scores == scores.round())
    if whole.all():
        return scores / 1000
    odd = scores[~max(fractions, whole, key=np.sum)][0]
    raise InputError(
        f"{path.name} has {'an empty score' if np.isnan(odd) else f'the score {odd:g}'}. STRING's are all "
        "from 0 to 1, or all whole numbers up to 1000. Correct it, or export the table again."
    )


def _species_of_ids(proteins: Labels, path: Path) -> str | None:
    taxa = {
        taxon for taxon, dot, _ in (name.partition(".") for name in proteins.names) if dot and taxon.isdigit()
    }
    if len(taxa) > 1 or taxa - _TAXA.keys():
        raise InputError(
            f"{path.name} has proteins of the taxa {listed(sorted(taxa))}. "
            "Give a table of human (9606) or of mouse (10090) proteins."
        )
    return _TAXA[taxa.pop()] if taxa else None


def _symbols(info: Path | None, path: Path) -> dict[str, str]:
    needed = ("string_protein_id", "preferred_name")
    table = read_table(info, expected=needed) if info else pd.DataFrame()
    if not set(needed) <= set(table.columns):
        raise InputError(
            f"{path.name} has STRING's protein ids, which name no gene. Give STRING's protein.info file, "
            f"with the columns {listed(needed)}, as {arg.info}."
        )
    return dict(zip(table.string_protein_id, table.preferred_name, strict=True))
