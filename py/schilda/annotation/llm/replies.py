"""The shapes of a model's answers, and the guards on them."""

import re
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, Field, create_model

from schilda.graph.free_text import nearest_term, says_none
from schilda.graph.ontology import Ontology

_TRAILING_ID = re.compile(r"\s*\(CL:\d+\)$")
_CONCLUSION = re.compile(r".*\bconclusion\s*:\s*([^;(\n]+)", re.IGNORECASE | re.DOTALL)


# The lengths guide a local server's grammar. They are not held against a reply.
_Id = Annotated[str, Field(json_schema_extra={"maxLength": 10})]
_Gene = Annotated[str, Field(json_schema_extra={"maxLength": 20})]
_Name = Annotated[
    str, AfterValidator(lambda name: _TRAILING_ID.sub("", name)), Field(json_schema_extra={"maxLength": 100})
]
_Prose = Annotated[str, Field(json_schema_extra={"maxLength": 600})]


class Term(BaseModel):
    name: _Name
    cl_id: _Id


class Proposals(BaseModel):
    candidates: list[Term]


@cache
def label_fields(*extra: str, explained: bool) -> type[BaseModel]:
    """Reasoning comes first, so that a model which writes in order has thought before it names."""
    fields: dict[str, Any] = {"genes": (list[_Gene], ...), "reasoning": (_Prose, ...)} if explained else {}
    fields |= {"name": (_Name, ...), "cl_id": (_Id, ...)} | dict.fromkeys(extra, (_Name, ...))
    return create_model("Label", **fields)


@dataclass(frozen=True)
class ModelLabel:
    """A model's answer for one cluster, checked against the ontology and the input."""

    term: int | None
    second: int | None = None
    alternative: int | None = None
    free_text: str = ""
    reasoning: str = ""
    cited: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


def read(answer: Any, shown: list[str], ontology: Ontology) -> ModelLabel:
    term, second = (_term_of(answer, ontology), nearest_term(getattr(answer, "second", ""), ontology))
    named = ontology.find(answer.name) is not None
    notes = []
    if named and answer.cl_id.strip() and term is not None and ontology.find(answer.cl_id) != term:
        notes.append(
            f"The model's id {answer.cl_id[:20]} did not match its name, and was repaired from the name."
        )
    known = {gene.upper(): gene for gene in shown}
    cited = [gene.strip() for gene in getattr(answer, "genes", ())]
    if invented := [gene for gene in cited if gene.upper() not in known]:
        notes.append(f"The model cited {', '.join(invented)}, which it was not given; removed.")
    return ModelLabel(
        term=term,
        second=None if term is None or second is None or ontology.compatible(term, second) else second,
        alternative=nearest_term(getattr(answer, "alternative", ""), ontology),
        free_text="" if named or term is None else answer.name.strip(),
        reasoning=getattr(answer, "reasoning", "").strip(),
        cited=tuple(known[gene.upper()] for gene in cited if gene.upper() in known),
        notes=tuple(notes),
    )


def complaint(answer: Any, ontology: Ontology) -> str | None:
    """Why an answer has to be asked for again."""
    term = _term_of(answer, ontology)
    if term is None:
        said_unknown = answer.name.strip() and says_none(answer.name)
        return None if said_unknown else "The name is no cell type. Give a Cell Ontology name."
    if match := _CONCLUSION.match(getattr(answer, "reasoning", "")):
        concluded = ontology.find(match[1])
        allowed = [term, nearest_term(getattr(answer, "second", ""), ontology)]
        if concluded is not None and not any(
            t is not None and ontology.compatible(concluded, t) for t in allowed
        ):
            return (
                f"The reasoning concludes {ontology.names[concluded]}, but the label is {ontology.names[term]}. "
                "Make them agree."
            )
    return None


def proposed_terms(answer: Any, ontology: Ontology) -> list[int]:
    terms = (_term_of(candidate, ontology) for candidate in answer.candidates)
    return list(dict.fromkeys(term for term in terms if term is not None))


def proposal_complaint(answer: Any, ontology: Ontology) -> str | None:
    unknown = bool(answer.candidates) and all(says_none(candidate.name) for candidate in answer.candidates)
    return None if unknown or proposed_terms(answer, ontology) else "No candidate is a Cell Ontology term."


def _term_of(answer: Any, ontology: Ontology) -> int | None:
    """The name decides. An id counts only for a name that the ontology lacks, and only if they go together."""
    if says_none(answer.name):
        return None
    if (named := ontology.find(answer.name)) is not None:
        return named
    by_words, by_id = nearest_term(answer.name, ontology), ontology.find(answer.cl_id)
    lineage = nearest_term(getattr(answer, "lineage", ""), ontology)
    if lineage is not None and (by_words is None or not ontology.compatible(by_words, lineage)):
        by_words = lineage
    return (
        by_id if by_id is not None and by_words is not None and ontology.is_a(by_id, by_words) else by_words
    )
