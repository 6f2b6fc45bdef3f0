"""A paragraph for a paper's methods, and its references, from what the result records."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from schilda.graph.knowledge import Graph
from schilda.report.labels import Row
from schilda.result.history import USER, corrections_in
from schilda.result.labels import MALIGNANT

REFERENCES = (
    "Li Y, Sun Y, Geng A, Xu J, Meng Y, Cui F, et al. (2026). scHilda: Hierarchical Integration of LLM with KG "
    "database for single cell type annotation. PLoS Comput Biol 22(5): e1014291. doi:10.1371/journal.pcbi.1014291",
    "Diehl AD, Meehan TF, Bradford YM, et al. (2016). The Cell Ontology 2016: enhanced content, modularization, "
    "and ontology interoperability. J Biomed Semantics 7: 44. doi:10.1186/s13326-016-0088-7",
)
# How `provenance["markers"]` begins, in every release, where the markers were found from cells.
OWN_TEST = "Wilcoxon"


def methods(provenance: Mapping[str, Any], rows: list[Row], bundled: Graph) -> str:
    options, graph = provenance["options"], provenance["graph"]
    tissues = ", ".join(provenance["tissues"])
    release = bundled.info()["sources"]["cell_ontology"]["release"].rpartition("-v")[2]
    sentences = [
        f"Cell types were assigned to {_clusters(len(rows))} of {provenance['species']} cells with schilda "
        f"{provenance['schilda']}, an independent implementation of scHilda (Li et al., 2026).",
        "Cells were labelled one by one, by the votes of small labelled neighbourhoods in the space of principal "
        "components. Each cluster is the cells that got one type and state."
        * bool(provenance.get("per_cell")),
        "Each cluster's marker genes were found with a Wilcoxon rank-sum test against all other cells, on "
        "log-normalised expression, and ranked by fold change and detection rate."
        if provenance["markers"].startswith(OWN_TEST)
        else "Each cluster's marker genes had been found beforehand.",
        f"Up to {options['n_markers']} markers per cluster were scored against "
        + (
            "schilda's knowledge graph"
            if graph["name"] == bundled.name
            else f"the knowledge graph {graph['name']}"
        )
        + f" (version {graph['version']})"
        + (f", with the tissue ({tissues}) as a prior." if tissues else "."),
        "The graph joins public marker collections with marker tables that a language model wrote."
        * ("schilda" in graph["sources"]),
        "Malignancy was judged from gains and losses of chromosome arms, inferred from each cluster's mean "
        "expression." * any(row["cl_id"] == MALIGNANT and row["facts"].get("copy_number") for row in rows),
        f"This evidence was left out: {', '.join(options['without'])}." * bool(options["without"]),
        "Labels are terms of the Cell Ontology ("
        + f"release {release}; " * (graph["version"] == bundled.version)
        + "Diehl et al., 2016).",
        *(
            f"The cells of {_clusters(len(each['clusters']))} were clustered and labelled again as a subset."
            for each in provenance.get("subclusters") or ()
        ),
        _model(provenance, rows),
        _review(rows),
    ]
    return " ".join(filter(None, sentences))


def _model(provenance: Mapping[str, Any], rows: list[Row]) -> str:
    llm = provenance.get("llm")
    if not llm or llm.get("estimate"):
        return "No language model was consulted."
    # A review hides what became of the requests, so the rows are read as they first were.
    first = {entry["cluster"]: entry["before"] for entry in corrections_in(provenance)[::-1]}
    original = [first.get(row["cluster"], row) for row in rows]
    failed = sum(row["status"] == "failed" for row in original)
    decided = sum(row["status"] != "failed" and row["decided_by"] not in ("graph", USER) for row in original)
    if failed and not decided:
        return (
            f"The language model {llm['model']} was to be consulted, but every request to it failed, so all "
            "labels came from the graph alone."
        )
    return (
        f"The language model {llm['model']} was consulted, and decided the label of {_clusters(decided)}."
        + (
            f" The requests for {_clusters(failed)} failed, which left the graph's label in place."
            * bool(failed)
        )
    )


def _review(rows: list[Row]) -> str:
    counts = Counter(row["shown_status"] for row in rows)
    parts = [f"{kind} for {_clusters(counts[kind])}" for kind in ("confirmed", "corrected") if counts[kind]]
    return f"On manual review, the label was {' and '.join(parts)}." * bool(parts)


def _clusters(count: int) -> str:
    return f"{count:,} cluster{'s' * (count != 1)}"
