"""Named lists of genes: GMT files, mappings and marker tables."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from schilda.errors import InputError, worded
from schilda.io.file_contents import text_lines
from schilda.io.markers.marker_tables import read_markers


def is_gmt(x: Any) -> bool:
    return isinstance(x, str | os.PathLike) and Path(x).name.lower().endswith((".gmt", ".gmt.gz"))


def read_gmt(path: str | os.PathLike[str]) -> dict[str, list[str]]:
    """Each line holds a name, a description and genes, separated by tabs."""
    sets: dict[str, list[str]] = {}
    for number, line in enumerate(text_lines(Path(path)), 1):
        name, *rest = (field.strip().strip('"') for field in line.split("\t"))
        genes = [gene for gene in rest[1:] if gene]
        if genes and name and name not in sets:
            sets[name] = genes
        elif name or any(rest):
            fault = f"repeats the name {name!r}" if name in sets else "is not a name, a description and genes"
            raise InputError(
                f"Line {number} of {path} {fault}. A GMT file has one set a line, separated by tabs."
            )
    if not sets:
        raise InputError(f"{path} holds no gene sets.")
    return sets


def as_gene_sets(x: Any) -> dict[str, list[str]]:
    """A GMT file's path, or a mapping from name to genes."""
    if isinstance(x, str | os.PathLike):
        return read_gmt(x)
    if not isinstance(x, Mapping) or not x:
        found = "empty" if isinstance(x, Mapping) else f"a {type(x).__name__}"
        raise InputError(
            f"The gene sets are {found}. Give a {worded('mapping', r='named list that goes')} from each "
            "set's name to its genes, or a GMT file."
        )
    sets = {str(name): _as_genes(genes) for name, genes in x.items()}
    if len(sets) < len(x):
        raise InputError("Two gene sets have names that read the same. Give each its own.")
    return sets


def _as_genes(genes: Any) -> list[str]:
    # R sends a set of one gene as that gene.
    if isinstance(genes, str) or not isinstance(genes, Iterable):
        return [] if genes is None else [str(genes)]
    return list(map(str, genes))


def read_cell_type_markers(x: Any) -> dict[str, list[str]]:
    """A user's knowledge: cell type to ranked genes."""
    lists = read_gmt(x) if is_gmt(x) else read_markers(x, pool=True).genes
    if list(lists) == ["1"]:
        raise InputError("The markers name no cell type. Give a table with the columns cell_type and gene.")
    # A pasted name may differ from a typed one by a space that nobody can see.
    joined: dict[str, list[str]] = {}
    for name, genes in lists.items():
        joined.setdefault(" ".join(name.split()), []).extend(genes)
    return joined
