"""Names for a figure: each cluster's `short_name`, its distinct `label`, and their order and colours."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from itertools import chain

from schilda.graph.ontology import Ontology
from schilda.result.colours import order_and_colours
from schilda.result.columns import UNKNOWN, Row
from schilda.result.short_names import short_name

DOUBLET, LOW_QUALITY, POSSIBLY_MALIGNANT = "doublet", "low quality", "possibly malignant"
MALIGNANT = "CL:0001064"
# What fits a legend beside a panel of a figure.
LONGEST_LABEL = 28
_STATE_TAGS = {"interferon response": "IFN", POSSIBLY_MALIGNANT: "malignant?"}
# Clone and locus names tell a reader nothing, and a receptor's segments mark only a clone of cells.
_UNNAMED_GENE = re.compile(
    r"ENS[A-Z]*G\d+.*|\d+|.*RIK\d?|(GM|LINC|LOC)\d+|[A-Z]{1,2}\d{5,}.*|(RP\d+|CT[ABCD]|SI)[-:].+"
    r"|.+-(AS|DT|PS)\d*|(TR[ABDG]|IG[HKL])[VJ]\d.*",
    re.I,
)

# For clusters of one name, each one's genes, with those that best set it apart from the others first.
GeneRanking = Callable[[list[str]], Sequence[Iterable[str]]]


def with_labels(rows: list[Row], ontology: Ontology, ranking: GeneRanking) -> list[Row]:
    """The rows with their figure columns made anew. A `label_gene` that still serves is kept."""
    named = cache(partial(_type_name, ontology))
    rows = [dict(row) for row in rows]
    namesakes: dict[tuple[str, str], list[Row]] = defaultdict(list)
    for row in rows:
        row["short_name"], *name = _names(row, named)
        namesakes[name[0], name[1]].append(row)
    for (base, note), group in namesakes.items():
        _tell_apart(group, base, note, ranking)
    _make_distinct(rows)
    for row, (order, colour) in zip(rows, order_and_colours(rows, ontology), strict=True):
        row |= {"label_order": order, "colour": colour}
    return [{name: row[name] for name in ("cluster", "label", "short_name")} | row for row in rows]


def by_marker_rank(markers_of: Callable[[str], Sequence[str]], clusters: list[str]) -> list[list[str]]:
    """A `GeneRanking` from lists alone: first the markers that the fewest of the other clusters have."""
    lists = [markers_of(cluster) for cluster in clusters]
    counts = Counter(gene for genes in lists for gene in genes)
    return [
        sorted((gene for gene in genes if counts[gene] < len(lists)), key=counts.__getitem__)
        for genes in lists
    ]


def states_of(row: Row) -> list[str]:
    return row["state"].split("; ") if row["state"] else []


def _type_name(ontology: Ontology, name: str, cl_id: str | None) -> str:
    """A user's own name stays as it is."""
    return short_name(ontology.index[cl_id], ontology) if cl_id in ontology.index else name


def _names(row: Row, named: Callable[[str, str | None], str]) -> tuple[str, str, str]:
    """The short name; and the label's start, with what its brackets always hold."""
    name, states = named(row["cell_type"], row["cl_id"]), states_of(row)
    both = (
        f"{name} + {named(row['second_cell_type'], row['second_cl_id'])}" if row["second_cell_type"] else ""
    )
    if DOUBLET in states:
        return "Doublet", "Doublet", both if len(f"Doublet ({both})") <= LONGEST_LABEL else ""
    if LOW_QUALITY in states and row["cell_type"] == UNKNOWN:
        return "Low quality", "Low quality", ""
    if both:
        return (name, both, "") if len(both) <= LONGEST_LABEL else (name, name, "mixed")
    if row["cl_id"] == MALIGNANT and row.get("resembles"):
        normal = _in_a_sentence(named(row["resembles"], row["resembles_cl_id"]), row["resembles"])
        return _bracketed(name, normal), name, normal
    return name, name, ""


def _in_a_sentence(name: str, full_name: str) -> str:
    """Acronyms and people's names keep their capitals."""
    first = name.split()[0]
    return name[0].lower() + name[1:] if first[1:].islower() and first not in full_name else name


def _tell_apart(group: list[Row], base: str, note: str, ranking: GeneRanking) -> None:
    """By state where that is enough, and otherwise by a gene."""
    tags = [_state_tag(row, base) for row in group]
    tags = tags if len(set(tags)) > 1 else [""] * len(group)
    counts = Counter(tags)
    genes = _label_genes(group, [counts[tag] > 1 for tag in tags], ranking, LONGEST_LABEL - len(f"{base} ()"))
    for row, tag, gene in zip(group, tags, genes, strict=True):
        last = gene or (row["cluster"] if counts[tag] > 1 else tag)
        choices = [_bracketed(base, note, tag, last), _bracketed(base, note, last), _bracketed(base, last)]
        if base != row["short_name"] and row["second_cell_type"]:
            choices.append(_bracketed(row["short_name"], "mixed", last))
        row["label"] = min(choices, key=lambda each: max(len(each), LONGEST_LABEL))
        row["label_gene"] = gene


def _state_tag(row: Row, base: str) -> str:
    """The last state is the most telling, and one that the name already gives is no use."""
    states = [state for state in states_of(row) if state not in base.casefold()]
    return _STATE_TAGS.get(states[-1], states[-1]) if states else ""


def _label_genes(group: list[Row], wanted: list[bool], ranking: GeneRanking, room: int) -> list[str | None]:
    genes = [row.get("label_gene") if want else None for row, want in zip(group, wanted, strict=True)]
    taken = Counter(genes)
    lacking = [at for at, gene in enumerate(genes) if wanted[at] and (gene is None or taken[gene] > 1)]
    candidates = ranking([row["cluster"] for row in group]) if lacking else []
    for at in lacking:
        free = (gene for gene in candidates[at] if gene not in taken and not _UNNAMED_GENE.fullmatch(gene))
        first = next(free, None)
        genes[at] = next((gene for gene in chain([first or ""], free) if 0 < len(gene) <= room), first)
        taken[genes[at]] += 1
    return genes


def _make_distinct(rows: list[Row]) -> None:
    """A user's own name can equal another cluster's label."""
    seen = set()
    for row in rows:
        while row["label"] in seen:
            row["label"] = _bracketed(row["label"], row["cluster"])
        seen.add(row["label"])


def _bracketed(name: str, *notes: str) -> str:
    inside = ", ".join(dict.fromkeys(filter(None, notes)))
    return f"{name} ({inside})" if inside else name
