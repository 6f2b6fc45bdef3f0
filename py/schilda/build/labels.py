"""An atlas's labels as cell types: the table that the user reviews."""

import logging
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from schilda.build.tables import Tables
from schilda.errors import InputError, arg, listed
from schilda.graph.additions import OWN_PREFIX, ROOT, place_type
from schilda.graph.free_text import says_none
from schilda.graph.ontology import Ontology

logger = logging.getLogger(__name__)

BUILT, SMALL, UNMAPPED, LEFT_OUT, NO_MARKERS = "built", "too few cells", "unmapped", "left out", "no markers"
# The terms that a label may mean, and how they were found.
Reading = tuple[Sequence[int], str]


def label_table(
    sizes: Mapping[str, int],
    readings: Mapping[str, Reading],
    ontology: Ontology,
    *,
    terms: Mapping[str, str],
    keep_unmapped: bool,
    min_cells: int,
) -> pd.DataFrame:
    """One row for each label. `parent` is filled for the types that the ontology does not have."""
    if strangers := [label for label in terms if label not in sizes]:
        raise InputError(
            f"{arg.terms} has {listed(strangers)}, which no cell is labelled. The labels are "
            f"{listed(sizes, 30)}."
        )
    rows = [
        _given(terms[label], ontology)
        if label in terms
        else _read(label, readings[label], ontology, keep_unmapped)
        for label in sizes
    ]
    table = pd.DataFrame(rows, columns=["cell_type", "cl_id", "parent", "match"])
    table.insert(0, "label", list(sizes))
    table.insert(1, "cells", list(sizes.values()))
    is_small = np.minimum(table.cells, table.cells.sum() - table.cells) < min_cells
    no_term = table.cl_id == ""
    table["status"] = np.select(
        [no_term & (table.match == "given"), no_term, is_small], [LEFT_OUT, UNMAPPED, SMALL], BUILT
    ).tolist()
    _report(table, min_cells)
    return table


def _given(term: str, ontology: Ontology) -> tuple[str, str, str, str]:
    if not term.strip():
        return "", "", "", "given"
    placed = place_type(term, ontology) if ">" in term or ontology.find(term) is not None else None
    if placed is None:
        near = listed(ontology.names[each] for each in ontology.suggest(term))
        raise InputError(
            f"{arg.terms} names {term!r}, which is no name or id in the ontology. Near names: {near}. For a "
            f'type of your own, give its parent too, as in "T cell > {term}".'
        )
    is_new = placed["id"] not in ontology.index
    return placed["name"], placed["id"], placed["parent"] if is_new else "", "given"


def _read(label: str, reading: Reading, ontology: Ontology, keep_unmapped: bool) -> tuple[str, str, str, str]:
    terms, how = reading
    if len(terms) == 1:
        return ontology.names[terms[0]], ontology.ids[terms[0]], "", how
    if not keep_unmapped or says_none(label):
        return "", "", "", "none"
    term = OWN_PREFIX + label.strip()
    return label.strip(), term, "" if term in ontology.index else ROOT, "own"


def _report(table: pd.DataFrame, min_cells: int) -> None:
    unmapped, small = (listed(table.label[table.status == status], 30) for status in (UNMAPPED, SMALL))
    remedy = f"Name their terms with {arg.terms}, or keep them as your own with {arg.keep_unmapped}."
    if not (table.status == BUILT).any():
        raise InputError(
            f"No cell type can be built. Labels that are not in the ontology: {unmapped}. Labels without "
            f"{min_cells} cells and as many outside them: {small}. {remedy} At least two labels are needed."
        )
    if (table.status == UNMAPPED).any():
        logger.warning("Skipping %s, for which the ontology has no term. %s", unmapped, remedy)
    if (table.status == SMALL).any():
        logger.warning("Skipping %s: a type needs %d cells, and as many outside it.", small, min_cells)
    doubtful = table[(table.status == BUILT) & table.match.isin(["partial", "organ"])]
    if len(doubtful):
        readings = listed((f"{row.label} = {row.cell_type}" for row in doubtful.itertuples()), 30)
        logger.warning("Check these readings, and correct any with %s: %s.", arg.terms, readings)


def own_types(labels: pd.DataFrame) -> Tables:
    own = labels[(labels.status == BUILT) & (labels.parent != "")]
    nodes = own.rename(columns={"cl_id": "id", "cell_type": "name"}).drop_duplicates("id")
    return {
        "cell_types": nodes.assign(definition="", synonyms=None, replaces=None),
        "is_a": own.rename(columns={"cl_id": "child"}).drop_duplicates(["child", "parent"]),
    }
