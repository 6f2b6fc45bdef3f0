"""From the ontology's terms to the table's columns, and back."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from schilda.errors import InputError, listed
from schilda.graph.free_text import nearest_term
from schilda.graph.ontology import Ontology, name_key

UNKNOWN = "Unknown"
Row = dict[str, Any]


def cluster_names(clusters: Iterable[str | int] | str | int) -> list[str]:
    """One cluster or several, as the table spells them."""
    given = clusters if isinstance(clusters, Iterable) and not isinstance(clusters, str) else [clusters]
    return list(dict.fromkeys(map(str, given)))


def clusters_called(names: Iterable[str], table: pd.DataFrame) -> list[str]:
    """Figures show labels, so a label stands for its cluster, unless another cluster has it as its name."""
    alone = table.drop_duplicates("label", keep=False)
    called = dict(zip(alone.label, alone.cluster, strict=True)) | {name: name for name in table.cluster}
    return [called.get(name, name) for name in names]


def term_columns(ontology: Ontology, term: int | None, lineage: int | None) -> dict[str, str | None]:
    return {
        "cell_type": UNKNOWN if term is None else ontology.names[term],
        "cl_id": cl_id(ontology, term),
        "lineage": UNKNOWN if lineage is None else ontology.names[lineage],
        "lineage_cl_id": cl_id(ontology, lineage),
    }


def cl_id(ontology: Ontology, term: int | None) -> str | None:
    """A user's own type has none."""
    return ontology.ids[term] if term is not None and ontology.ids[term].startswith("CL:") else None


def exact_term(text: str, ontology: Ontology) -> int:
    """The one term that has this id, name or synonym."""
    text = text.strip()
    # A cluster's number is no 2-cell embryo.
    meanings = ontology.meanings(text) if any(map(str.isalpha, text)) else []
    if meanings and ontology.names[meanings[0]].casefold() == text.casefold():
        return meanings[0]
    meanings = [term for term in meanings if name_key(ontology.names[term]) == name_key(text)] or meanings
    if len(meanings) == 1:
        return meanings[0]
    if meanings:
        raise InputError(f"{text!r} can mean {_named(meanings, ontology)}. Give the full name or the id.")
    if text.upper().startswith(("CL:", "CL_")):
        raise InputError(f"The Cell Ontology has no id {text!r}. An id has seven digits, as in CL:0000236.")
    near = [term for term in (*ontology.suggest(text), nearest_term(text, ontology)) if term is not None]
    raise InputError(
        f"The Cell Ontology has no term {text!r}. Near names: {_named(list(dict.fromkeys(near)), ontology)}."
    )


def placed_at(row: Mapping[str, Any], facts: Mapping[str, Any]) -> str | None:
    """The id of a cluster's label or, for a user's own type, of its parent."""
    return row["cl_id"] or next((step["cl_id"] for step in facts["path"][::-1] if step["cl_id"]), None)


def _named(terms: list[int], ontology: Ontology) -> str:
    return listed(f"{ontology.names[term]} ({ontology.ids[term]})" for term in terms)
