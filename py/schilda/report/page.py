"""The report: one HTML file, which holds its own pictures, style and script."""

import base64
import hashlib
import io
import warnings
from collections import Counter
from importlib import resources
from typing import Any

import jinja2
import matplotlib.style
from matplotlib.figure import Figure

from schilda.report import figures, layouts
from schilda.report.embedding import Embedding
from schilda.report.labels import STANDINGS, Row, by_need, for_drawing, label_of, rows_of
from schilda.report.methods import methods
from schilda.result.explanation import Explanation
from schilda.result.result import UNKNOWN, Result

# What stays legible across a printed page.
CLUSTERS_PER_FIGURE = 30
GENES_PER_FIGURE = 48


def render(result: Result, embedding: Embedding | None) -> str:
    rows = rows_of(result)
    counts = Counter(row["standing"] for row in rows)
    places = {row["cluster"]: place for place, row in enumerate(rows)}
    script = _asset("report.js")
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, keep_trailing_newline=True
    )
    return environment.from_string(_asset("report.html")).render(
        clusters=[_described(row, places[row["cluster"]]) for row in by_need(rows)],
        counts={standing: counts[standing] for standing in STANDINGS if counts[standing]},
        n_cells=sum(row["n_cells"] or 0 for row in rows),
        pictures=_pictures(result, rows, embedding),
        left_out=for_drawing(rows)[1],
        methods=methods(result.provenance, rows),
        provenance=result.provenance,
        style=_asset("report.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _described(row: Row, place: int) -> Row:
    sections = dict(Explanation(row, row["facts"]).sections())
    if not row["facts"]["supporting"] and row["facts"]["markers"]:
        sections["Markers"] = ", ".join(row["facts"]["markers"][:15])
    return row | {
        "place": place,
        "label": label_of(row),
        "confidence": None if row["cell_type"] == UNKNOWN else row["confidence"],
        "genes": ", ".join((row["supporting_genes"] or "").split(", ")[:4]),
        "sections": sections,
    }


def _pictures(
    result: Result, rows: list[Row], embedding: Embedding | None
) -> dict[str, list[dict[str, Any]]]:
    drawn = for_drawing(rows)[0]
    count = -(-len(drawn) // CLUSTERS_PER_FIGURE)
    parts = [drawn[len(drawn) * part // count : len(drawn) * (part + 1) // count] for part in range(count)]
    # The user's own style must not reach a page that others read. Text stays text, so the browser finds its fonts.
    style: Any = ["default", {"svg.fonttype": "none", "svg.hashsalt": "schilda"}]
    with matplotlib.style.context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        return {
            "Embedding": [_picture(embedding.draw(rows))] if embedding else [],
            "Deciding genes": [
                _picture(figures.dots(layouts.dots(result, part, GENES_PER_FIGURE))) for part in parts
            ],
            "Candidates": [_picture(figures.candidates(layouts.candidates(result, part))) for part in parts],
            "Ontology": [_picture(figures.ontology(layouts.ontology(result, drawn)))],
        }


def _picture(figure: Figure) -> dict[str, Any]:
    svg = io.BytesIO()
    figure.savefig(svg, format="svg", dpi=200, metadata={"Date": None})
    return {"svg": base64.b64encode(svg.getvalue()).decode(), "width": round(figure.get_figwidth() * 112)}


def _asset(name: str) -> str:
    return (resources.files("schilda.report") / name).read_text(encoding="utf-8")
