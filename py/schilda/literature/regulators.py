"""What is known to act on a cell type, with evidence rolled up and down the hierarchy and the ontology."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

import pandas as pd

from schilda.errors import InputError, arg, listed
from schilda.graph.factors import identify
from schilda.graph.free_text import known_name
from schilda.graph.knowledge import Graph
from schilda.graph.ontology import Ontology, name_key
from schilda.literature.hierarchy import Hierarchy, Node
from schilda.literature.sources import import_command

logger = logging.getLogger(__name__)

MATCHES = SAME, SUBTYPE, BROADER, DISTANT = "same", "subtype", "broader", "distant"
SCOPES = {"exact": MATCHES[:1], "subtypes": MATCHES[:2], "near": MATCHES[:3], "all": MATCHES}
# A term with more subtypes says little of any one. Epithelial cell has about 700, and T cell under 200.
MOST_SUBTYPES = 300
_LEADING = ["cell_type", "cl_id", "factor", "gene", "factor_type", "action", "match", "evidence_on"]
RECORDS = [*_LEADING, "effect", "direction", "pmid", "sentence", "confidence", "source", "factor_as_written"]
_COUNTS = ["up", "down", "records", "papers"]
SUMMARY = [*_LEADING, "direction", "conflicts", *_COUNTS, "pmids", "sources"]
_DIRECTIONS = {1: "up", -1: "down", 0: "unknown"}
# Without these words, "increased IL-6 release" and "reduced IL-6 release" are one effect.
_DIRECTION_WORDS = re.compile(
    r"\b(in|(increas|decreas|reduc|enhanc|inhibit|promot|suppress|elevat|attenuat|induc|(up|down)-?regulat)"
    r"(e|es|ed|s|ion|tion))\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class QueriedType:
    """The type asked about. With a `node`, it is finer than `term`."""

    name: str
    term: int
    node: Node | None = None


def find_regulators(
    graph: Graph, labels: Sequence[str], scope: str, records: bool, genes_only: bool = False
) -> pd.DataFrame:
    wanted, hierarchy, ontology = _matches_in(scope), Hierarchy.of(graph), graph.cell_types
    subjects = dict.fromkeys(queried_type(label, hierarchy, ontology) for label in labels)
    edges = _edges(graph, hierarchy)
    edges = edges[edges.gene != ""] if genes_only else edges
    rows, unmatched, out_of_scope = [], [], {}
    for subject in subjects:
        related = _records(subject, edges, hierarchy, ontology)
        found = [record for record in related if record["match"] in wanted]
        rows += found if records else _summaries(found)
        if related and not found:
            out_of_scope[subject.name] = related[0]["evidence_on"]
        elif not found:
            unmatched.append(subject.name)
    instead = f"{arg('evidence', 'expression')} ranks the transcription factors of your own cells."
    if out_of_scope:
        logger.warning(
            "The graph has no regulators of %s, only of %s, which %s shows. %s",
            listed(out_of_scope), listed(dict.fromkeys(out_of_scope.values())), arg("scope", "all"), instead,
        )  # fmt: skip
    if unmatched:
        logger.warning(
            "The graph has no regulators of %s. `%s` adds those of the nervous system, and "
            "`schilda literature` finds others. %s",
            listed(unmatched), import_command(), instead,
        )  # fmt: skip
    table = pd.DataFrame(rows, columns=RECORDS if records else SUMMARY)
    return table.astype({"confidence": float} if records else dict.fromkeys(_COUNTS, int))


def evidence_by_gene(graph: Graph, terms: Iterable[str], scope: str) -> pd.DataFrame:
    """For each `cl_id` and `gene`, the `records`, their `pmids` and the types that the evidence is on."""
    wanted, hierarchy, ontology = _matches_in(scope), Hierarchy.of(graph), graph.cell_types
    edges = _edges(graph, hierarchy).query("gene != ''")
    groups = defaultdict(list)
    for term in ontology.index.keys() & set(terms):
        for record in _records(QueriedType(term, ontology.index[term]), edges, hierarchy, ontology):
            if record["match"] in wanted:
                groups[term, record["gene"]].append(record)
    columns = ["cl_id", "gene", "records", "pmids", "evidence_on"]
    return pd.DataFrame(list(map(_summary, groups.values())), columns=columns, dtype=object)


def _matches_in(scope: str) -> Sequence[str]:
    if scope not in SCOPES:
        raise InputError(f"{arg.scope} is {scope!r}. Choose from {listed(SCOPES)}.")
    return SCOPES[scope]


def regulated_nodes(graph: Graph, labels: Sequence[str]) -> list[tuple[str, str | None, list[str]]]:
    """Each label's name and term, and the nodes or terms that stand for that very type."""
    hierarchy, ontology = Hierarchy.of(graph), graph.cell_types
    return [
        (
            subject.name,
            None if subject.node else ontology.ids[subject.term],
            [node for node, match in _matches(subject, hierarchy, ontology).items() if match == SAME],
        )
        for subject in dict.fromkeys(queried_type(label, hierarchy, ontology) for label in labels)
    ]


def queried_type(label: str, hierarchy: Hierarchy, ontology: Ontology) -> QueriedType:
    node = hierarchy.find(label)
    if node and not node.exact:
        return QueriedType(node.name, ontology.index[node.term], node)
    known, whole = (node.term, True) if node else known_name(label, ontology)
    term = ontology.find(known) if known else None
    if term is None or not whole:
        near = [] if term is None else [ontology.names[term]]
        near += get_close_matches(label, {node.name for node in hierarchy.nodes.values()}, cutoff=0.8)
        near += [ontology.names[other] for other in ontology.suggest(label)]
        raise InputError(
            f"The graph has no cell type {label!r}. Give a name, synonym or id. "
            f"Near names: {listed(dict.fromkeys(near))}."
        )
    if label.casefold() not in (ontology.names[term].casefold(), ontology.ids[term].casefold()):
        logger.info("%r is read as %s (%s).", label, ontology.names[term], ontology.ids[term])
    return QueriedType(ontology.names[term], term)


def _matches(subject: QueriedType, hierarchy: Hierarchy, ontology: Ontology) -> dict[str, str]:
    """How each related node or term stands to the subject."""
    nodes = hierarchy.nodes.values()
    sizes = {ontology.ids[term]: len(ontology.descendants(term)) for term in ontology.ancestors(subject.term)}
    above = {term for term, size in sizes.items() if size <= MOST_SUBTYPES}
    if subject.node:
        own, below = set(), set()
        same = [node for node in nodes if name_key(node.name) == name_key(subject.name)]
    else:
        own = {ontology.ids[subject.term]}
        below = {ontology.ids[term] for term in ontology.descendants(subject.term)}
        same = [node for node in nodes if node.exact and node.term in own]
    distant = [node for node in nodes if node.exact and node.term in sizes]
    broader = [node for node in distant if node.term in above]
    broader += [other for node in same for other in hierarchy.above(node)]
    finer = [node for node in nodes if node.term in below]
    finer += [other for node in same for other in hierarchy.below(node)]
    matches: dict[str, str] = {}
    # The closer match comes later, and wins.
    kinds = (
        (DISTANT, set(sizes), distant),
        (BROADER, above, broader),
        (SUBTYPE, below, finer),
        (SAME, own, same),
    )
    for match, terms, related in kinds:
        matches |= dict.fromkeys([*terms, *(node.id for node in related)], match)
    return matches


def _edges(graph: Graph, hierarchy: Hierarchy) -> pd.DataFrame:
    names = dict(zip(graph.cell_types.ids, graph.cell_types.names, strict=True))
    names |= {node.id: names[node.term] if node.exact else node.name for node in hierarchy.nodes.values()}
    factors = graph.table("factors").to_pandas().drop_duplicates("id").set_index("id")
    edges = (
        graph.table("regulates").to_pandas().rename(columns={"cell_type": "target", "factor": "factor_id"})
    )
    named = identify(factors["name"], graph.genes).set_axis(factors.index).loc[edges.factor_id]
    named = named.set_axis(edges.index)
    edges = edges.assign(evidence_on=edges.target.map(names), factor=named.factor, gene=named.gene)
    return edges.assign(
        # The name says more: a treatment with a "CSF1R inhibitor" is an inhibition of CSF1R.
        action=named.action.where(named.action != "", edges.action),
        factor_as_written=edges.factor_id.map(factors["name"]),
        factor_type=edges.factor_id.map(factors.kind),
        direction=edges.direction.map(_DIRECTIONS),
        types_regulated=edges.groupby("factor").evidence_on.transform("nunique"),
    )


def _records(
    subject: QueriedType, edges: pd.DataFrame, hierarchy: Hierarchy, ontology: Ontology
) -> list[dict[str, Any]]:
    found = edges.assign(match=edges.target.map(_matches(subject, hierarchy, ontology)))
    found = found[found.match.notna()]
    found = found.assign(
        cell_type=subject.name,
        cl_id=None if subject.node else ontology.ids[subject.term],
        distance=found.match.map(MATCHES.index),
    ).sort_values(["distance", "factor", "pmid"], kind="stable")
    # The release has some types at two levels, and a record on both is one finding.
    found = found.drop_duplicates(["factor_id", "evidence_on", "pmid", "action", "effect", "direction"])
    return list(found.to_dict("records"))


def _summaries(records: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """A knockout and a treatment point opposite ways, and a broader type's papers are not about this one."""
    groups = defaultdict(list)
    for record in records:
        groups[record["factor"], record["action"].casefold(), _tier(record)].append(record)
    return sorted(
        map(_summary, groups.values()),
        key=lambda row: (
            _tier(row),
            -row["papers"],
            row["distance"],
            -row["records"],
            -row["types_regulated"],
        ),
    )


def _tier(record: dict[str, Any]) -> int:
    """The type's own evidence and its subtypes' count as one."""
    return max(record["distance"], MATCHES.index(SUBTYPE))


def _summary(records: list[dict[str, Any]]) -> dict[str, Any]:
    up, down = ([record for record in records if record["direction"] == way] for way in ("up", "down"))
    pmids = {record["pmid"] for record in records} - {""}
    return records[0] | {
        "evidence_on": _joined(record["evidence_on"] for record in records),
        "direction": "mixed" if up and down else "up" if up else "down" if down else "unknown",
        "conflicts": _joined(_conflicts(up, down)),
        "up": len(up),
        "down": len(down),
        "records": len(records),
        "papers": len(pmids),
        "pmids": ", ".join(sorted(pmids, key=lambda pmid: (len(pmid), pmid))),
        "sources": _joined(record["source"] for record in records),
    }


def _conflicts(up: list[dict[str, Any]], down: list[dict[str, Any]]) -> list[str]:
    """The effects that are reported in both directions."""
    raised, lowered = (
        [" ".join(_DIRECTION_WORDS.sub("", each["effect"]).split()) for each in way] for way in (up, down)
    )
    opposed = set(map(name_key, lowered)) - {""}
    return list(
        {
            name_key(effect): effect.removeprefix("of ") for effect in raised if name_key(effect) in opposed
        }.values()
    )


def _joined(values: Iterable[str]) -> str:
    return "; ".join(dict.fromkeys(values))
