"""Of several terms for the very same cell, one gets all that the sources say, so that they are no rivals."""

from collections.abc import Mapping
from itertools import chain

import pandas as pd

from knowledge.recipe.mappings import read_table
from knowledge.recipe.materials import Tables
from knowledge.recipe.ontologies import Ontology
from knowledge.recipe.written import USAGES
from schilda.errors import InputError, listed


def chosen_terms(cell_types: Ontology) -> dict[str, str]:
    """The id to use in place of each of the others."""
    table = read_table("same_types")
    wrong = table["cl_id"].duplicated() | table["use_cl_id"].isin(table["cl_id"])
    for id_, name in (("cl_id", "name"), ("use_cl_id", "use_name")):
        wrong |= table[name].map(cell_types.by_label) != table[id_]
    if wrong.any():
        raise InputError(
            f"In mappings/same_types.tsv, {listed(table['name'][wrong])} are repeated, lead to a term that is "
            "itself replaced, or have an id that does not fit the name. Correct those rows."
        )
    return dict(zip(table["cl_id"], table["use_cl_id"], strict=True))


def merge_same_types(tables: Tables, chosen: Mapping[str, str], cell_types: Ontology) -> Tables:
    """One source's tables, with the other terms' lists, tissues and notes moved to the chosen ones."""
    names = {term: cell_types.label(term) for term in chosen}
    merged = dict(tables)
    if (markers := tables.get("marker_of")) is not None:
        # A moved list stays a list of its own.
        former = markers["cell_type"].map(names)
        profile = markers["profile"].where(former.isna(), (markers["profile"] + " as " + former).str.strip())
        merged["marker_of"] = _moved(markers, chosen).assign(profile=profile)
    if (homes := tables.get("found_in")) is not None:
        merged["found_in"] = (
            _moved(homes, chosen).groupby(["cell_type", "tissue"], as_index=False)["weight"].max()
        )
    if (notes := tables.get("cell_type_notes")) is not None:
        merged["cell_type_notes"] = _merged_notes(notes, chosen, names)
    return merged


def _moved(rows: pd.DataFrame, chosen: Mapping[str, str]) -> pd.DataFrame:
    return rows.assign(cell_type=rows["cell_type"].map(chosen).fillna(rows["cell_type"]))


def _merged_notes(notes: pd.DataFrame, chosen: Mapping[str, str], names: Mapping[str, str]) -> pd.DataFrame:
    """The chosen term is also called by the others' names, so that a question about them finds it."""
    own_first = notes.sort_values("cell_type", key=lambda terms: terms.isin(chosen), kind="stable")
    merged = (
        _moved(own_first, chosen)
        .groupby("cell_type", as_index=False)
        .agg(
            usage=("usage", lambda usages: min(usages, key=USAGES.index)),
            lineage=("lineage", "any"),
            widespread=("widespread", "any"),
            called=("called", lambda lists: list(chain(*lists))),
            differs=("differs", "first"),
        )
    )
    merged["called"] = [
        list(dict.fromkeys([*called, *(names[other] for other in chosen if chosen[other] == term)]))
        for term, called in zip(merged["cell_type"], merged["called"], strict=True)
    ]
    return merged
