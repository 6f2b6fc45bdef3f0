"""The ranked marker genes of a hierarchy's nodes, and how many classic markers they hold."""

import logging

import pandas as pd

from schilda.errors import InputError, listed
from schilda.graph.genes import Genes
from schilda.graph.knowledge import Graph
from schilda.graph.profiles import rank_weight
from schilda.literature.hierarchy import Hierarchy
from schilda.literature.interactions import gene_ids
from schilda.literature.sources import import_command

logger = logging.getLogger(__name__)

RECOVERY = ["node", "cl_id", "inherited_from", "classic", "recovered", "found", "missed"]


def resolve(markers: pd.DataFrame, hierarchy: Hierarchy, genes: Genes, species: str | None) -> pd.DataFrame:
    """Rows of `cell_type`, `gene_symbol`, `rank` and `score` as edges. Unusable rows are counted and skipped."""
    nodes = {name: node.id for name in markers.cell_type.unique() if (node := hierarchy.find(name))}
    found = gene_ids(markers.gene_symbol, genes, species)
    if "ensembl_id" in markers:  # The release gives PCDH11Y the symbol of PCDH11X.
        found = gene_ids(markers.ensembl_id, genes, species).combine_first(found)
    edges = pd.DataFrame(
        {
            "node": markers.cell_type.map(nodes),
            "gene": found,
            "rank": pd.to_numeric(markers["rank"], errors="coerce").where(lambda rank: rank >= 1),
            "weight": pd.to_numeric(markers.score, errors="coerce"),
        }
    )
    for column, given in zip(edges, ("cell_type", "gene_symbol", "rank", "score"), strict=True):
        if (wrong := edges[column].isna()).any():
            values = listed(markers[given][wrong].unique(), 5)
            logger.warning("Skipped %d fingerprint rows for their %s: %s.", wrong.sum(), given, values)
    edges = edges.dropna().astype({"rank": int}).sort_values(["node", "rank"])
    return edges.drop_duplicates(["node", "gene"]).assign(inherited_from="")


def inherit(direct: pd.DataFrame, hierarchy: Hierarchy) -> pd.DataFrame:
    """A node with no fingerprint of its own takes that of the nearest node above it that has one."""
    resolved, parts = set(direct.node), [direct]
    for node in hierarchy.nodes.values():
        ancestor = next((above.id for above in hierarchy.above(node) if above.id in resolved), None)
        if ancestor and node.id not in resolved:
            parts.append(direct[direct.node == ancestor].assign(node=node.id, inherited_from=ancestor))
    return pd.concat(parts, ignore_index=True)


def as_markers(direct: pd.DataFrame, hierarchy: Hierarchy) -> pd.DataFrame:
    """For annotation. A node that is finer than its term would pass a subtype's markers off as the term's."""
    terms = {node.id: node.term for node in hierarchy.nodes.values() if node.exact}
    edges = direct[direct.node.isin(terms)]
    return edges.assign(
        cell_type=edges.node.map(terms),
        weight=rank_weight(edges["rank"].to_numpy() - 1),
        species=[gene.partition(":")[0] for gene in edges.gene],
        tissue="",
        profile=edges.node,
        citations="",
    )


def recovery(graph: Graph, reference: str, top: int) -> pd.DataFrame:
    """For each fingerprint, which of the `top` markers that `reference` has for its term are in it."""
    prints, hierarchy = graph.table("fingerprints").to_pandas(), Hierarchy.of(graph)
    if prints.empty:
        raise InputError(f"The graph has no fingerprints. Run: {import_command()}")
    if reference not in (
        offered := [name for name in graph.sources_of("marker_of") if name not in set(prints.source)]
    ):
        raise InputError(f"{reference!r} is no independent source of markers. Choose from {listed(offered)}.")
    markers = graph.table("marker_of", ["cell_type", "species", "gene", "weight"], reference).to_pandas()
    rows = []
    for (node, ancestor), genes in prints.groupby(["node", "inherited_from"]).gene:
        owner = hierarchy.nodes[ancestor or node]
        species = genes.iloc[0].partition(":")[0]
        classic = _strongest(markers[(markers.cell_type == owner.term) & (markers.species == species)], top)
        if owner.exact and len(classic):
            held = classic.isin(genes)
            found, missed = (
                ", ".join(part.str.removeprefix(f"{species}:")) for part in (classic[held], classic[~held])
            )
            rows.append((node, owner.term, ancestor, len(classic), int(held.sum()), found, missed))
    if unjudged := prints.node.nunique() - len(rows):
        logger.info(
            "Left out %d fingerprints with no term of their own, or no markers in %s.", unjudged, reference
        )
    return pd.DataFrame(rows, columns=RECOVERY)


def _strongest(markers: pd.DataFrame, top: int) -> pd.Index:
    """Weights add up over tissues; ties go by name."""
    weights = markers.groupby("gene").weight.sum()
    return weights[weights > 0].nlargest(top).index
