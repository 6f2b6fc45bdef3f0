"""Pathway activity and co-expression derived from the markers of each cell type.

Without single cells, "co-expressed" means that two markers of a type rise and fall together across
types. `markers` has the columns gene, cell_type and weight (positive), and `pathways` has gene and pathway.
"""

import numpy as np
import pandas as pd
from scipy import sparse, stats

PATHWAYS_PER_TYPE = 40
PAIRS_PER_TYPE = 30
GENES_PAIRED = 15
GENES_ENRICHED = 100
MIN_SHARED_GENES = 3
MIN_SIMILARITY = 0.5
MAX_FALSE_DISCOVERY = 0.05


def activity_from_markers(markers: pd.DataFrame, pathways: pd.DataFrame) -> pd.DataFrame:
    """Weights are the log odds ratio of a type's top markers in a pathway, on the scale of Cohen's d.

    The conversion, by sqrt(3) / pi, is from Chinn, Stat Med 19:3127 (2000).
    """
    genes = pd.Index(pathways["gene"].unique())
    names, members = _membership(pathways, genes)
    top = _top(markers, GENES_ENRICHED)
    types, marks = _incidence(top[top["gene"].isin(genes)], "cell_type", genes)
    both = (members @ marks.T).toarray()
    in_pathway, in_type = members.sum(axis=1)[:, None], marks.sum(axis=1)[None, :]
    neither = len(genes) - in_pathway - in_type + both
    odds = (both + 0.5) * (neither + 0.5) / ((in_pathway - both + 0.5) * (in_type - both + 0.5))
    p_values = np.ones(both.shape)
    rows, columns = np.nonzero(both >= MIN_SHARED_GENES)
    p_values[rows, columns] = _overlap_p_values(
        both[rows, columns], in_pathway[rows, 0], in_type[0, columns], len(genes)
    )
    return _active(np.log(odds) * np.sqrt(3) / np.pi, p_values, names, types)


def coexpression_from_markers(markers: pd.DataFrame) -> pd.DataFrame:
    """Pairs among a type's top markers. Weights are the cosine of their marker weights across types."""
    # Scaled per type, or the best-studied types would decide every cosine.
    scaled = markers.assign(
        weight=markers["weight"] / markers.groupby("cell_type")["weight"].transform("max")
    )
    paired = scaled[scaled["gene"].isin(_top(markers, GENES_PAIRED)["gene"])]
    return _similar_pairs(markers, paired.pivot_table("weight", "gene", "cell_type", "max", fill_value=0))


def _top(markers: pd.DataFrame, count: int) -> pd.DataFrame:
    ranked = markers.sort_values(["weight", "gene"], ascending=[False, True])
    return ranked.drop_duplicates(["cell_type", "gene"]).groupby("cell_type").head(count)


def _membership(pathways: pd.DataFrame, genes: pd.Index) -> tuple[pd.Index, sparse.csr_array]:
    """Pathways by genes, for the pathways that can be set against other genes."""
    known = pathways[pathways["gene"].isin(genes)].drop_duplicates(["gene", "pathway"])
    sizes = known.groupby("pathway")["gene"].transform("size")
    return _incidence(known[sizes.between(MIN_SHARED_GENES, len(genes) - 1)], "pathway", genes)


def _incidence(rows: pd.DataFrame, column: str, genes: pd.Index) -> tuple[pd.Index, sparse.csr_array]:
    codes, names = pd.factorize(rows[column], sort=True)
    ones = np.ones(len(rows), dtype=np.int64), (codes, genes.get_indexer(rows["gene"]))
    return names, sparse.csr_array(ones, shape=(len(names), len(genes)))


def _overlap_p_values(both: np.ndarray, first: np.ndarray, second: np.ndarray, total: int) -> np.ndarray:
    # SciPy sums each tail on its own, and few of the tables differ.
    tables, positions = np.unique(np.stack([both, first, second]), axis=1, return_inverse=True)
    return stats.hypergeom.sf(tables[0] - 1, total, tables[1], tables[2])[positions.ravel()]


def _active(effect: np.ndarray, p_values: np.ndarray, pathways: pd.Index, types: pd.Index) -> pd.DataFrame:
    """The surest pathways of each type. Ranking by effect would favour the smallest pathways."""
    adjusted = stats.false_discovery_control(p_values, axis=0) if p_values.size else p_values
    rows, columns = np.nonzero(adjusted <= MAX_FALSE_DISCOVERY)
    edges = pd.DataFrame(
        {"pathway": pathways[rows], "cell_type": types[columns], "weight": effect[rows, columns].round(2)}
    )
    # Rounded, so that the last bits of a platform's arithmetic do not decide ties.
    order = np.argsort(stats.norm.ppf(p_values[rows, columns]).round(6), kind="stable")
    return edges.iloc[order].groupby("cell_type").head(PATHWAYS_PER_TYPE).reset_index(drop=True)


def _similar_pairs(markers: pd.DataFrame, profiles: pd.DataFrame) -> pd.DataFrame:
    values = profiles.to_numpy()
    rows = []
    for cell_type, top in _top(markers, GENES_PAIRED).groupby("cell_type"):
        genes = sorted(top["gene"])
        vectors = values[profiles.index.get_indexer(genes)]
        vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
        cosine = (vectors @ vectors.T).round(2)
        first, second = np.nonzero(np.triu(cosine >= MIN_SIMILARITY, 1))
        best = np.argsort(-cosine[first, second], kind="stable")[:PAIRS_PER_TYPE]
        rows += [
            (genes[i], genes[j], cell_type, cosine[i, j])
            for i, j in zip(first[best], second[best], strict=True)
        ]
    return pd.DataFrame(rows, columns=["gene", "partner", "cell_type", "weight"])
