"""The everyday questions about a graph, answered as tables."""

import logging
from collections import defaultdict
from difflib import get_close_matches
from functools import lru_cache
from typing import Protocol

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from schilda.errors import InputError, listed
from schilda.graph.genes import Genes, modelled_species, parse_species
from schilda.graph.ontology import Ontology

logger = logging.getLogger(__name__)

QUESTIONS = ("markers", "types", "subtypes", "pathways")
_EVIDENCE = ["score", "sources", "against", "citations"]


class Queryable(Protocol):
    """The parts of a graph that the questions read."""

    @property
    def genes(self) -> Genes: ...

    @property
    def cell_types(self) -> Ontology: ...

    def table(self, name: str) -> pa.Table: ...

    def __hash__(self) -> int: ...


def answer(graph: Queryable, question: str, name: str, species: str | None) -> pd.DataFrame:
    if question not in QUESTIONS:
        raise InputError(f"The graph cannot be asked for {question!r}. Ask for one of {listed(QUESTIONS)}.")
    if not isinstance(name, str) or not name.strip():
        raise InputError(f"The name is {name!r}. Give one gene or cell type, as text.")
    species = None if species is None else parse_species(species)
    if question == "types":
        return _types(graph, _find_gene(graph, name, species))
    term = _find_type(graph, name, with_markers=question != "subtypes")
    if question == "markers":
        return _markers(graph, term, species)
    return _subtypes(graph, term) if question == "subtypes" else _pathways(graph, term)


@lru_cache(maxsize=3)
def _table(graph: Queryable, name: str) -> pa.Table:
    """Questions come in runs, and reading the table would be most of each."""
    return graph.table(name)


def _find_type(graph: Queryable, name: str, with_markers: bool) -> int:
    types = graph.cell_types
    if not (meanings := types.meanings(name)):
        near = listed(types.names[term] for term in types.suggest(name))
        raise InputError(
            f"The graph has no cell type {name!r}. Give a name, synonym or id. Near names: {near}."
        )
    if with_markers and len(meanings) > 1:
        # Of several terms for the same cell, only one holds the markers.
        marked = set(pc.unique(_table(graph, "marker_of")["cell_type"]).to_pylist())
        meanings.sort(key=lambda term: types.ids[term] not in marked)
    term, *others = meanings
    if name.strip().casefold() not in (types.names[term].casefold(), types.ids[term].casefold()):
        also = f" It can also mean {listed(types.names[other] for other in others)}." if others else ""
        logger.info("%r is read as %s (%s).%s", name, types.names[term], types.ids[term], also)
    return term


def _find_gene(graph: Queryable, name: str, species: str | None) -> str:
    genes = graph.genes
    species = genes.species_of([name], species)
    [gene] = genes.resolve([name], species)
    if gene < 0:
        own = genes.symbols(np.flatnonzero(genes.is_mouse == (modelled_species(species) == "mouse")))
        symbols = {symbol.upper(): symbol for symbol in own}
        near = listed(symbols[key] for key in get_close_matches(name.strip().upper(), symbols))
        raise InputError(
            f"The graph has no {species} gene {name!r}. Give a symbol, alias or Ensembl id. Near names: {near}."
        )
    [symbol] = genes.symbols(np.array([gene]))
    if symbol != name.strip():
        logger.info("%r is read as the %s gene %s.", name, species, symbol)
    return str(genes.ids[gene])


def _markers(graph: Queryable, term: int, species: str | None) -> pd.DataFrame:
    edges = _marker_edges(graph, pc.field("cell_type") == graph.cell_types.ids[term])
    genes = _table(graph, "genes").select(["id", "symbol", "species"])
    genes = genes.filter(pc.field("id").isin(edges.gene.tolist() or [""])).to_pandas().drop_duplicates("id")
    found = _evidence(edges, "gene").join(genes.set_index("id"), how="inner")
    found = found if species is None else found[found.species.isin([species, modelled_species(species)])]
    return _best_first(found.reset_index(drop=True).rename(columns={"symbol": "gene"}), ["gene", "species"])


def _types(graph: Queryable, gene: str) -> pd.DataFrame:
    marked = _table(graph, "marker_of").filter(pc.field("gene") == gene)
    edges = _marker_edges(graph, pc.field("cell_type").isin(pc.unique(marked["cell_type"])))
    names = pd.Series(dict(zip(graph.cell_types.ids, graph.cell_types.names, strict=True)), name="cell_type")
    found = _evidence(edges[edges.gene == gene], "cell_type").join(names, how="inner")
    return _best_first(found.rename_axis("cl_id").reset_index(), ["cell_type", "cl_id"])


def _marker_edges(graph: Queryable, of_types: pc.Expression) -> pd.DataFrame:
    """Each source has a scale of its own, so a weight becomes a share of its list's largest."""
    edges = _table(graph, "marker_of").filter(of_types).to_pandas()
    weights = edges.weight.astype(float)
    largest = weights.abs().groupby([edges.cell_type, edges.source, edges.species, edges.weight < 0])
    return edges.assign(share=weights / largest.transform("max"))


def _evidence(edges: pd.DataFrame, by: str) -> pd.DataFrame:
    votes = edges.groupby([by, "source"]).share.max().reset_index()
    pmids = edges.assign(pmid=edges.citations.fillna("").str.split(",")).explode("pmid")
    found = votes.groupby(by).share.sum().round(3).to_frame("score")
    return found.assign(
        sources=_joined(votes[votes.share > 0], by, "source", found.index),
        against=_joined(edges[edges.weight < 0], by, "source", found.index),
        citations=_joined(pmids[pmids.pmid != ""], by, "pmid", found.index),
    )


def _joined(rows: pd.DataFrame, by: str, column: str, index: pd.Index) -> pd.Series:
    found = defaultdict(set)
    for key, value in zip(rows[by].tolist(), rows[column].tolist(), strict=True):
        found[key].add(value)
    return pd.Series([", ".join(sorted(found[key])) for key in index], index, object)


def _best_first(found: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    order = found.sort_values(["score", *names], ascending=[False, True, True], ignore_index=True)
    return order[names + _EVIDENCE]


def _subtypes(graph: Queryable, term: int) -> pd.DataFrame:
    # Imported here, since it brings SciPy's linear algebra, which the other questions would wait for.
    from scipy.sparse.csgraph import shortest_path

    types = graph.cell_types
    depth = shortest_path(types.parents.T.tocsr().astype(float), "D", unweighted=True, indices=term)
    rows = [
        (types.names[below], types.ids[below], int(depth[below]))
        for below in types.descendants(term)
        if below != term
    ]
    found = pd.DataFrame(rows, columns=["cell_type", "cl_id", "depth"]).astype({"depth": int})
    return found.sort_values(["depth", "cell_type"], ignore_index=True)


def _pathways(graph: Queryable, term: int) -> pd.DataFrame:
    active = _table(graph, "has_activity_in").filter(pc.field("cell_type") == graph.cell_types.ids[term])
    edges = active.to_pandas().rename(columns={"pathway": "pathway_id"})
    found = edges.groupby("pathway_id").weight.max().astype(float).round(3).to_frame("effect")
    names = _table(graph, "pathways").to_pandas().drop_duplicates("id").set_index("id").name.rename("pathway")
    found = found.assign(sources=_joined(edges, "pathway_id", "source", found.index)).join(names, how="inner")
    found = found.rename_axis("pathway_id").reset_index()[["pathway", "pathway_id", "effect", "sources"]]
    return found.sort_values(["effect", "pathway_id"], ascending=[False, True], ignore_index=True)
