"""The public functions that read regulation records out of abstracts, review them and add them to a graph."""

import logging
from collections import Counter
from collections.abc import Iterable, Mapping
from numbers import Real
from pathlib import Path
from typing import Any

import pandas as pd

from schilda.errors import InputError, arg, listed, whole_number
from schilda.graph.knowledge import Graph
from schilda.io.literature import eutils
from schilda.io.literature.abstract_files import read_abstracts
from schilda.io.literature.relation_tables import read_records, read_review
from schilda.literature.extraction.abstracts import Abstract, distinct
from schilda.literature.extraction.cell_types import CellTypes
from schilda.literature.extraction.pipeline import Extractor
from schilda.literature.extraction.result import Extraction
from schilda.literature.extraction.review import apply_review, draw_sample
from schilda.literature.records import add_regulations
from schilda.literature.sources import graph_to_extend, literature_graph, saved
from schilda.llm.cache import cache_folder
from schilda.llm.settings import LLM

logger = logging.getLogger(__name__)

PUBMED = "pubmed"


def extract_relations(
    cell_types: str | Iterable[str],
    *,
    abstracts: Any,
    llm: LLM | str | Mapping[str, Any],
    min_confidence: float = 8,
    screen: bool = True,
    max_abstracts: int = 200,
    query: str | None = None,
    graph: Graph | str | Path | None = None,
) -> Extraction:
    """What abstracts report to act on these cell types, as read by a language model.

    Args:
        cell_types: Names or ids, of the Cell Ontology or of the graph's hierarchy.
        abstracts: "pubmed" to search PubMed; or PubMed XML, MEDLINE or table files; or a DataFrame with
            `pmid`, `abstract` and perhaps `title`.
        min_confidence: The least of the model's own score, from 0 to 10.
        screen: Ask first which abstracts are relevant. Turn it off for papers that you chose.
        max_abstracts: The most to take from PubMed for each cell type, by relevance. Files are read whole.
        query: More PubMed terms that papers must match, such as "2020:2024[dp]".
        graph: Whose hierarchy and spellings to use. It is only read.

    Returns:
        `records` in the columns of NeuroCellKG's evidence table, and `rejects` with reasons. A record's
        `effect_direction` is how its `effect` moved after its `perturbation_action`.

    Example:
        found = schilda.extract_relations("microglia", abstracts="pubmed", llm="ollama/qwen3:8b")
    """
    labels, model = cell_type_names(cell_types), LLM.of(llm)
    if not isinstance(min_confidence, Real) or not 0 <= min_confidence <= 10 or 0 < min_confidence < 1:
        raise InputError(f"{arg.min_confidence} is {min_confidence!r}. Give a score from 0 to 10, such as 8.")
    loaded = literature_graph(graph)
    known = CellTypes(loaded)
    subjects = [known.subject(label) for label in labels]
    if isinstance(abstracts, str) and abstracts.casefold() == PUBMED:
        terms = {label: eutils.search_term(known.aliases(label), query) for label in labels}
        papers, searches = _from_pubmed(terms, max_abstracts, model)
    elif query:
        raise InputError("query narrows a search of PubMed, but the abstracts are your own. Leave it out.")
    else:
        papers, searches = read_abstracts(abstracts), []
    result = Extractor(loaded, subjects, model, float(min_confidence)).run(_usable(papers), screen)
    result.provenance["searches"] = searches
    return result


def sample_relations(records: Any, *, size: int = 100, seed: int = 0) -> pd.DataFrame:
    """Records to judge, spread over the cell types. Write keep or drop under `verdict`, or edit a field.

    Args:
        records: An `Extraction`, its records, or their file. Those already judged are not drawn again.

    Example:
        schilda.sample_relations(found, size=50).to_csv("review.csv", index=False)
    """
    return draw_sample(
        read_records(records), whole_number("size", size, 1), whole_number("seed", seed, 0, 2**32 - 1)
    )


def correct_relations(records: Any, review: Any, *, graph: Graph | str | Path | None = None) -> pd.DataFrame:
    """A copy of the records, as text, with the verdicts and edits of a reviewed sample or its file.

    Example:
        records = schilda.correct_relations(found, "review.csv")
    """
    return apply_review(read_records(records), read_review(review), CellTypes(literature_graph(graph)))


def import_relations(
    records: Any, *, source: str, graph: Graph | str | Path | None = None, output: str | Path | None = None
) -> Graph:
    """Add extracted records to a graph, and save it. `graph` and `output` are `import_neurocellkg`'s.

    Args:
        source: The name that the rows get. An earlier import under it is replaced.

    Example:
        schilda.import_relations(records, source="our_microglia")
    """
    base, target = graph_to_extend(graph, output)
    about = {"title": "Records that a language model extracted from abstracts"}
    return saved(add_regulations(base, read_records(records), source=source, about=about), target, source)


def _from_pubmed(
    terms: Mapping[str, str], most: int, llm: LLM
) -> tuple[list[Abstract], list[dict[str, Any]]]:
    if (most := whole_number("max_abstracts", most, 1)) > eutils.MOST_RESULTS:
        raise InputError(
            f"{arg.max_abstracts} is {most:,}, but PubMed gives only {eutils.MOST_RESULTS:,} results of a "
            'search. Take a span of years at a time, with a query such as "2020:2024[dp]".'
        )
    pubmed, searches = eutils.PubMed(cache_folder(llm)), []
    pmids: list[str] = []
    for label, term in terms.items():
        count, found, sent = pubmed.search(term, most)
        level = logging.INFO if found else logging.WARNING
        logger.log(level, "PubMed has %d abstracts for %s; taking %d.", count, label, len(found))
        searches.append({"term": sent, "found": count, "taken": len(found)})
        pmids += found
    if not pmids:
        raise InputError(
            f"PubMed has nothing for {listed(terms.values(), 3)}. Try a broader cell type or query."
        )
    return pubmed.fetch(pmids), searches


def _usable(papers: list[Abstract]) -> list[Abstract]:
    papers = distinct(papers)
    faults = Counter(paper.fault for paper in papers if paper.fault)
    counts = "; ".join(f"{fault}: {count:,}" for fault, count in faults.items())
    if faults.total() == len(papers):
        raise InputError(
            f"There is no abstract to read ({counts or 'no papers'}). Give papers with a PMID and an abstract."
        )
    if faults:
        logger.warning("Skipped %d of %d papers (%s).", faults.total(), len(papers), counts)
    return papers


def cell_type_names(cell_types: Any) -> list[str]:
    labels = (
        list(cell_types)
        if isinstance(cell_types, Iterable) and not isinstance(cell_types, str)
        else [cell_types]
    )
    if not labels or not all(isinstance(label, str) and label.strip() for label in labels):
        raise InputError(f"The cell types are {listed(labels, 5)}. Give one or more names or ids, as text.")
    return list(dict.fromkeys(label.strip() for label in labels))
