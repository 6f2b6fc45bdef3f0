"""The report: one HTML file, which holds its own data, style and script. The browser draws the figures."""

import base64
import hashlib
import json
import logging
import re
import shlex
from collections import Counter
from functools import cache
from importlib import resources
from typing import Any

import jinja2
import numpy as np

from schilda.errors import InputError
from schilda.graph.additions import BELOW
from schilda.graph.knowledge import Graph, load_graph
from schilda.report import cards, dots, glossary, layouts
from schilda.report.copy_number import FULL_COLOUR
from schilda.report.embedding import Embedding
from schilda.report.gene_levels import gene_columns
from schilda.report.labels import SHOWN_STATUSES, Row, by_lineage, by_need, rows_of
from schilda.report.methods import REFERENCES, methods
from schilda.report.source import Source
from schilda.result.dots import choose_genes, gene_names
from schilda.result.explanation import two_places
from schilda.result.result import UNKNOWN, Result

logger = logging.getLogger(__name__)

SCRIPTS = ("page.js", "overview.js", "review.js", "names.js", "embedding.js", "figures.js")
MARKS = ("Doublet", "Low quality", UNKNOWN)
# The rows of a dot plot that fit on a screen, or on half a page, below their genes.
CLUSTERS_PER_FIGURE = 24
# The embedding can be coloured by the plotted genes, and by so many of those on the cards.
MOST_CARD_GENES = 200
# On the embedding, a name this short says nothing by itself, so the label goes beside it while there is room.
LONGEST_NUMBER, MOST_LABELLED = 3, 30


def render(source: Source, title: str, embedding: str | None) -> str:
    result, graph = source.result, load_graph()
    rows = [cards.described(row, graph.cell_types) for row in rows_of(result)]
    counts = Counter(row["shown_status"] for row in rows)
    figures = _dot_plots(rows, dots.stored(result))
    data = _data(source, rows, figures, graph, title)
    data["embedding"] = _embedding(source, rows, figures, embedding)
    script = "\n".join(map(_asset, SCRIPTS))
    is_numbered = len(rows) <= MOST_LABELLED and all(len(row["cluster"]) <= LONGEST_NUMBER for row in rows)
    return _template().render(
        title=title,
        data=data,
        clusters=by_need(rows),
        counts={status: counts[status] for status in SHOWN_STATUSES if counts[status]},
        n_cells=sum(row["n_cells"] or 0 for row in rows),
        naming="both" if is_numbered else "cluster",
        coloured={each["gene"] for each in (data["embedding"] or {}).get("genes", ())},
        dots_note=figures[0].note,
        dot_sizes=layouts.RANK_SIZES if "rank" in figures[0].values else layouts.SHARE_SIZES,
        tree={"lines": layouts.tree(rows), "note": layouts.tree_note(rows)},
        glossary=_terms_used(rows),
        commands=_commands(source, data["files"]["corrections"]),
        methods=methods(result.provenance, rows, graph),
        references=REFERENCES,
        provenance=result.provenance,
        style=_asset("report.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _data(
    source: Source, rows: list[Row], figures: list[dots.Dots], graph: Graph, title: str
) -> dict[str, Any]:
    columns = source.result.table.columns.tolist()
    clusters = [cards.for_script(row, columns) for row in rows]
    stem = re.sub(r"[^A-Za-z0-9]+", "-", title).strip("-")[:60] or "labels"
    return {
        # A review belongs to these labels: it outlives a rewritten page, but not a new run or a correction.
        "id": hashlib.sha256(json.dumps([each["values"] for each in clusters]).encode()).hexdigest()[:16],
        "files": {"table": f"{stem}-labels.csv", "corrections": f"{stem}-corrections.csv"},
        "columns": columns,
        "clusters": clusters,
        "order": [row["index"] for row in by_lineage(rows)],
        "genes": sorted({gene for row in rows for gene in row["facts"]["markers"]}),
        "dots": list(map(_packed_dots, figures)),
        "composition": _composition(source.result),
        "copy_number": _copy_number(rows),
        "terms": _searchable_terms(graph),
        "marks": MARKS,
        "below": BELOW,
    }


def _dot_plots(rows: list[Row], levels: dots.Levels) -> list[dots.Dots]:
    ordered = by_lineage(rows)
    count = -(-len(rows) // CLUSTERS_PER_FIGURE)
    parts = [ordered[len(rows) * part // count : len(rows) * (part + 1) // count] for part in range(count)]
    return [
        dots.Dots.of(part, levels, dots.default_genes(part, dots.drawable_genes(part, levels)))
        for part in parts
    ]


def _packed_dots(figure: dots.Dots) -> dict[str, Any]:
    is_ranks = "rank" in figure.values
    sizes = np.nan_to_num(figure.values["rank"] ** -0.5) if is_ranks else figure.values["detected"]
    return {
        "clusters": [row["index"] for row in figure.rows],
        "genes": figure.genes,
        "canonical": figure.is_canonical,
        "is_ranks": is_ranks,
        "sizes": sizes.round(4).tolist(),
        "shades": figure.values.get("scaled", np.ones_like(sizes)).round(2).tolist(),
    }


def _composition(result: Result) -> list[dict[str, Any]] | None:
    """Each sample's number of cells in each row of the table."""
    if (counts := result.composition) is None:
        return None
    by_sample = counts.set_index("cluster").groupby("sample", sort=False, observed=True).n_cells
    return [{"sample": name, "cells": cells[result.table.cluster].tolist()} for name, cells in by_sample]


def _copy_number(rows: list[Row]) -> dict[str, Any] | None:
    """Each cluster's log2 ratios along the genome, where they could be read."""
    read = {row["index"]: found for row in by_lineage(rows) if (found := row["facts"].get("copy_number"))}
    if not read:
        return None
    # Subsets' runs may cover other stretches of a chromosome.
    lengths: Counter[str] = Counter()
    for found in read.values():
        lengths |= Counter({name: len(ratios) for name, ratios in found["profile"].items()})
    return {
        "chromosomes": sorted(lengths.items(), key=lambda each: int(each[0])),
        "clusters": [[index, found["profile"], found["is_reference"]] for index, found in read.items()],
        "full_colour": FULL_COLOUR,
        "has_changes": any(found["gains"] or found["losses"] for found in read.values()),
    }


def _embedding(
    source: Source, rows: list[Row], figures: list[dots.Dots], name: str | None
) -> dict[str, Any] | None:
    if (embedding := Embedding.chosen(source, name)) is None:
        return None
    confidence = np.array([row["confidence"] for row in rows], float)[embedding.rows]
    if (own := source.cell_confidence) is not None:
        confidence = own
    plotted = [gene for figure in figures for gene in figure.genes]
    on_cards = (
        [gene for kind in cards.GENE_LISTS.values() for gene in gene_names(row["facts"], kind)]
        for row in rows
    )
    others = choose_genes(on_cards, MOST_CARD_GENES, MOST_CARD_GENES)
    genes = list(dict.fromkeys(filter(None, [*plotted, *(row["label_gene"] for row in rows), *others])))
    return embedding.packed(confidence, source.samples) | {"genes": _gene_colours(source, embedding, genes)}


def _gene_colours(source: Source, embedding: Embedding, genes: list[str]) -> list[dict[str, Any]]:
    try:
        expression = source.expression()
    except InputError as fault:  # The counts may have been dropped since the run, to save space.
        logger.warning("The embedding cannot be coloured by gene. %s", fault)
        return []
    return embedding.packed_genes(
        expression, gene_columns(expression, genes, source.result.provenance["species"])
    )


def _searchable_terms(graph: Graph) -> list[list[str]]:
    """Each term's id, its name, and what else it is called."""
    notes = graph.table("cell_type_notes", ["cell_type", "called"]).to_pydict()
    called = dict(zip(notes["cell_type"], notes["called"], strict=True))
    ontology = graph.cell_types
    return [
        [term, name, *(called.get(term) or ()), *(synonyms or ())]
        for term, name, synonyms in zip(
            ontology.ids, ontology.names, ontology.terms["synonyms"].to_pylist(), strict=True
        )
    ]


def _terms_used(rows: list[Row]) -> dict[str, str]:
    used = {"Confidence", "Runner-up"}
    for row in rows:
        used.update([row["shown_status"]], row["states"], row["main"], row["more"], row["rivals"])
    return {term: meaning for term, meaning in glossary.TERMS.items() if term in used}


def _commands(source: Source, file: str) -> dict[str, str]:
    """The lines that apply the saved file, for an object or for a result on its own."""
    if source.container is None:
        return {
            "Python": f'result = schilda.correct(result, "{file}")',
            "R": f'labels <- hilda_correct(labels, "{file}")',
            "Command": f"schilda correct result.json --labels {file} -o corrected.json",
        }
    key, is_named = json.dumps(source.key), source.key != "hilda"
    return {
        "Python": f'schilda.correct(adata, "{file}"' + f", key={key}" * is_named + ")",
        "R": f'object <- hilda_correct(object, "{file}"' + f", key = {key}" * is_named + ")",
        "Command": f"schilda correct labelled.h5ad --labels {file} -o corrected.h5ad"
        + f" --key {shlex.quote(source.key)}" * is_named,
    }


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, keep_trailing_newline=True
    )
    environment.filters["two_places"] = two_places
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return environment.from_string(_asset("report.html"))


def _asset(name: str) -> str:
    return (resources.files("schilda.report") / "assets" / name).read_text(encoding="utf-8")
