"""A column that says whether each gene is up- or down-regulated."""

import re

import numpy as np

from schilda.errors import InputError, listed
from schilda.io.markers.gene_lists import holds_joined_genes
from schilda.io.tables.sheets import Sheet
from schilda.io.tables.table_files import name_key
from schilda.io.tables.table_values import Labels, has_fractions

_NAME = re.compile(
    r"(de|gene|expression|marker)?(dir(ection)?|regulation|sign|trend|updown|upordown|diffexpressed)"
    r"|(is)?up(regulated)?"
)
_UP = re.compile(
    r"(up|over)([ _-]?(regulated|expressed))?|up[ _].*|pos(itive)?|increased?|enriched|[+↑]", re.I
)
_DOWN = re.compile(
    r"(down|dn|under)([ _-]?(regulated|expressed))?|down[ _].*|neg(ative)?|decreased?|depleted|[-\u2212↓]|-1",
    re.I,
)
_NEITHER = re.compile(r"|n\.?s\.?|na|no|none|not?[ _-]?(sig\w*|de|change\w*)|unchanged|stable|0", re.I)
# These say nothing of direction unless the column's name does.
_YES = re.compile(r"\+?1|true|yes|high(er)?", re.I)
_NO = re.compile(r"false|low(er)?", re.I)


def is_direction(sheet: Sheet, column: int, *, in_words: bool) -> bool:
    """By its name, or by its first values. A dash alone is as often an empty cell, and with + a strand.

    in_words: whether "up" or "down" must be written. Beside statistics, + may mark any kind of gene.
    """
    words = set(sheet.sampled(column))
    key = name_key(sheet.header[column])
    if _NAME.fullmatch(key):
        return bool(words) and not has_fractions(words) and not holds_joined_genes(sheet, column)
    signed = {word for word in words if _UP.fullmatch(word) or _DOWN.fullmatch(word)}
    rest_fit = all(word == "1" or _NEITHER.fullmatch(word) for word in words - signed)
    if in_words and not any(word.lower().startswith(("up", "down")) for word in signed):
        return False
    return bool(signed - {"-"}) and rest_fit and key != "strand"


def rows_marked_up(directions: Labels, heading: str, source: str) -> np.ndarray:
    up = {word for word in directions.names if _UP.fullmatch(word) or _YES.fullmatch(word)}
    others = (word for word in directions.names if word not in up)
    if unknown := [
        word for word in others if not any(each.fullmatch(word) for each in (_DOWN, _NO, _NEITHER))
    ]:
        raise InputError(
            f"The column {heading!r} of {source} gives directions, but it is not clear whether {listed(unknown, 3)} "
            'means up-regulated. Write "up" or "down", or remove the column.'
        )
    # Some tables mark only the exceptions.
    return directions.where(frozenset(up or {""}))
