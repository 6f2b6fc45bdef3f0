"""The columns that follow from a label's terms."""

from schilda.graph.ontology import Ontology
from schilda.result.result import UNKNOWN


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
