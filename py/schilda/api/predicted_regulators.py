"""Link prediction for cell types as users name them, leaving out what the literature already reports."""

import logging
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from schilda.api.links import LinkModel, load_link_model, train_link_model
from schilda.errors import InputError, listed, whole_number
from schilda.graph.factors import identify, named_within, spelling_key
from schilda.graph.knowledge import Graph
from schilda.literature.regulators import find_regulators, regulated_nodes
from schilda.literature.sources import import_command
from schilda.literature.triples import triples_of

log = logging.getLogger(__name__)

REGULATES = "REGULATES"
COLUMNS = ["cell_type", "cl_id", "factor", "gene", "factor_type", "status", "rank", "score", "paths"]


def predicted_regulators(
    graph: Graph,
    labels: Sequence[str],
    scope: str,
    top: int,
    model: LinkModel | str | Path | None,
    genes_only: bool,
) -> pd.DataFrame:
    top, triples = whole_number("predicted", top, 1), triples_of(graph)
    evidence = triples.loc[triples["relation"] == REGULATES, "tail"].value_counts()
    if evidence.empty:
        raise InputError(f"The graph has no regulators to learn from. Run: {import_command()}")
    known = find_regulators(graph, labels, scope, records=True)
    if not isinstance(model, LinkModel):
        model = train_link_model(triples, relations=REGULATES) if model is None else load_link_model(model)
    factors = graph.table("factors").to_pandas().drop_duplicates("id").set_index("id")
    named = identify(factors["name"], graph.genes).set_axis(factors.index)
    keys = named.factor.map(spelling_key)
    rows, skipped = [], []
    for name, term, nodes in regulated_nodes(graph, labels):
        # Of twins, the one with more evidence speaks for the type.
        usable = evidence.index[evidence.index.isin(nodes) & evidence.index.isin(model.entities)]
        if usable.empty:
            skipped.append(name)
            continue
        reported = named_within(known.factor[known.cell_type == name].unique().tolist(), graph.genes)
        unwanted = keys.isin(reported) | (genes_only & (named.gene == ""))
        found = model.predict(REGULATES, tail=usable[0], top=top, without=named.index[unwanted])
        rows += found.assign(
            cell_type=name,
            cl_id=term,
            factor=found["head"].map(named.factor).where(found["head"].isin(factors.index), found["head"]),
            gene=found["head"].map(named.gene).where(found["head"].isin(factors.index), ""),
            factor_type=found["head"].map(factors.kind),
        ).to_dict("records")
    if skipped:
        log.warning("No hypotheses for %s: a type needs a known regulator of its own.", listed(skipped))
    return pd.DataFrame(rows, columns=COLUMNS).astype({"rank": int, "score": float})
