"""Inputs, drawn by a seed from one file of counts. A maker writes into the working folder."""

import json
import sys
from contextlib import chdir
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import scipy.io
from scipy import sparse

import schilda
from benchmarks.speed import features
from benchmarks.speed.model_server import SENTENCE

KEPT_MOLECULES = 0.9
CLUSTERS, ROWS_PER_CLUSTER, GENE_SETS, NETWORK_CELLS = 300, 200, 200, 1000
SAMPLES = 4
# Copies of a planted tumour's changed arms, of two.
TUMOUR = {"1q": 3, "3p": 1, "3q": 3, "6q": 1, "8q": 4, "17p": 1}
LAYOUTS = {
    features.BY_COLUMNS: lambda matrix: matrix.tocsc(),
    features.DENSE: lambda matrix: matrix.toarray(),
    # HDF5 stores by rows, so jobs turn it after reading.
    features.DENSE_BY_COLUMNS: lambda matrix: matrix.astype(np.float64).toarray(),
}


@dataclass(frozen=True)
class Draw:
    source: anndata.AnnData
    size: int
    shape: str
    rng: np.random.Generator

    def counts(self, cells: int, *, tumour: bool = False) -> anndata.AnnData:
        """Cells drawn evenly from the labels, with replacement, each losing molecules at random.

        In a `tumour`, the cells of the largest label keep molecules in proportion to their arm's copies.
        """
        members = list(self.source.obs.groupby("label", observed=True).indices.values())
        types = self.rng.permutation(np.arange(cells) % len(members))
        rows = [self.rng.choice(members[number]) for number in types]
        matrix = self.source.X[rows]
        kept = np.full(matrix.nnz, KEPT_MOLECULES)
        if tumour:
            malignant = np.repeat(types == np.argmax(list(map(len, members))), np.diff(matrix.indptr))
            kept[malignant] *= _doses(self.source.var_names)[matrix.indices[malignant]]
        matrix.data = self.rng.binomial(matrix.data, kept).astype(np.int32)
        matrix.eliminate_zeros()
        clusters = types
        if self.shape == features.MANY_CLUSTERS:
            clusters = np.argsort(np.argsort(types, kind="stable")) * min(CLUSTERS, cells // 5) // cells
        obs = pd.DataFrame({"label": self.source.obs.label.to_numpy()[rows], "cluster": clusters.astype(str)})
        obs["sample"] = (np.arange(cells) % SAMPLES).astype(str)
        return anndata.AnnData(matrix, obs.astype("category").rename(index="cell{}".format), self.source.var)

    def cells(self, *, tumour: bool = False) -> anndata.AnnData:
        adata = self.counts(self.size, tumour=tumour)
        if self.shape not in (features.INTEGERS, features.MATRIX_MARKET):
            matrix = adata.X.astype(np.float32)
            matrix.data *= np.repeat(1e4 / matrix.sum(axis=1).A1, np.diff(matrix.indptr))
            adata.X = LAYOUTS.get(self.shape, lambda same: same)(matrix.log1p())
        return adata


def cells(draw: Draw) -> None:
    adata = draw.cells()
    if draw.shape == features.MATRIX_MARKET:
        _write_matrix_market(adata)
    else:
        _write_cells(adata, "cells", draw)
    sizes = np.geomspace(10, 300, GENE_SETS).astype(int)
    sets = ("\t".join(draw.rng.choice(adata.var_names, size, replace=False)) for size in sizes)
    Path("sets.gmt").write_text("".join(f"set{n}\t\t{genes}\n" for n, genes in enumerate(sets)))
    _known_markers().to_parquet("known.parquet")


def tumour_cells(draw: Draw) -> None:
    _write_cells(draw.cells(tumour=True), "cells", draw)
    _known_markers().to_parquet("known.parquet")


def two_samples(draw: Draw) -> None:
    for name in ("cells", "query"):
        _write_cells(draw.cells(), name, draw)


def labelled_cells(draw: Draw) -> None:
    adata = draw.cells()
    places = draw.rng.normal(0, 10, (adata.obs.cluster.nunique(), 2))[adata.obs.cluster.cat.codes]
    adata.obsm["X_umap"] = draw.rng.normal(places)
    pd.DataFrame(adata.obsm["X_umap"], adata.obs_names, ["UMAP_1", "UMAP_2"]).to_csv("embedding.csv")
    schilda.annotate(adata, groupby="cluster")
    _write_cells(adata, "cells", draw)
    leading = schilda.find_markers(adata, groupby="cluster", only_pos=True).groupby("cluster").head(5)
    leading.to_csv("markers.csv", index=False)


def network_cells(draw: Draw) -> None:
    """The most detected genes. The first is the one to knock out."""
    adata = draw.counts(NETWORK_CELLS)
    adata = adata[:, np.argsort(-adata.X.getnnz(axis=0), kind="stable")[: draw.size]].copy()
    adata.X.sort_indices()
    _write_cells(adata, "cells", draw)


def marker_table(draw: Draw) -> None:
    """Each cluster draws its rows from the leading markers of one label."""
    found = schilda.find_markers(draw.source, groupby="label", only_pos=True)
    leading = [rows.head(2 * ROWS_PER_CLUSTER) for _, rows in found.groupby("cluster")]
    drawn = (
        leading[n % len(leading)].sample(frac=0.5, random_state=draw.rng).sort_index().assign(cluster=n)
        for n in range(draw.size)
    )
    pd.concat(drawn).to_csv("markers.csv", index=False)
    _known_markers().to_parquet("known.parquet")


def labels(draw: Draw) -> None:
    """Two thirds of the predictions are the true name."""
    truth, others = draw.rng.choice(_known_markers().name.unique(), (2, draw.size))
    predicted = np.where(draw.rng.random(draw.size) < 2 / 3, truth, others)
    for name, column in (("truth", truth), ("predicted", predicted)):
        pd.DataFrame({"cell_type": column}).to_csv(f"{name}.csv", index_label="cluster")


def questions(draw: Draw) -> None:
    drawn = draw.rng.choice(_known_markers().source.unique(), draw.size)
    Path("types.txt").write_text("".join(f"{term}\n" for term in drawn))


def triples(draw: Draw) -> None:
    """Genes act on cell types and on each other, mostly within one of ten modules."""
    tables = []
    for relation, kind, tails in (("REGULATES", "cell", 20), ("INTERACTS", "gene", draw.size // 5)):
        head = draw.rng.integers(draw.size // 5, size=draw.size // 2)
        tail = draw.rng.integers(tails, size=len(head))
        tail = np.where(draw.rng.random(len(head)) < 0.8, tail - tail % 10 + head % 10, tail)
        tail[0] = 0
        rows = [(f"gene:{a}", relation, f"{kind}:{b}") for a, b in zip(head, tail, strict=True)]
        tables.append(pd.DataFrame(rows, columns=["head", "relation", "tail"]).query("head != tail"))
    pd.concat(tables).drop_duplicates().to_csv("triples.tsv", sep="\t", index=False)


def abstracts(draw: Draw) -> None:
    filler = "Tissue was collected from adult mice and the cells were counted in sections. " * 15
    texts = [filler + SENTENCE.format(gene) for gene in draw.rng.choice(draw.source.var_names, draw.size)]
    pd.DataFrame({"pmid": np.arange(draw.size) + 1, "abstract": texts}).to_csv("abstracts.csv", index=False)


def _doses(genes: pd.Index) -> np.ndarray:
    graph = schilda.load_graph()
    loci = graph.positions.reindex(graph.genes.resolve(genes.tolist(), "human")).astype(object)
    return (loci.chromosome + loci.arm).map(TUMOUR).fillna(2).to_numpy() / max(TUMOUR.values())


@cache
def _known_markers() -> pd.DataFrame:
    """The graph's human markers in decoupler's form, so that both sides weigh the same knowledge."""
    graph = schilda.load_graph()
    edges = graph.table("marker_of", ["gene", "cell_type", "weight"]).to_pandas().query("weight > 0")
    genes = graph.table("genes").to_pandas().query("species == 'human'").drop_duplicates("id")
    known = pd.DataFrame(
        {"source": edges.cell_type.astype(str), "target": edges.gene.map(genes.set_index("id").symbol)}
    )
    names = dict(zip(graph.cell_types.ids, graph.cell_types.names, strict=True))
    return known.assign(name=known.source.map(names)).dropna().drop_duplicates().astype(str)


def _write_cells(adata: anndata.AnnData, name: str, draw: Draw) -> None:
    adata.uns["by_columns"] = draw.shape == features.DENSE_BY_COLUMNS
    adata.write_h5ad(f"{name}.h5ad")
    Path(f"{name}.genes").write_text("".join(f"{gene}\n" for gene in adata.var_names))
    if draw.shape == features.USUAL:  # R has no reader of .h5ad among the package's dependencies.
        adata.obs[["label", "cluster", "sample"]].to_csv(f"{name}.csv")
        for part, kind in (("data", "f4"), ("indices", "i4"), ("indptr", "i4")):
            getattr(adata.X, part).astype(kind).tofile(f"{name}.{part}")


def _write_matrix_market(adata: anndata.AnnData) -> None:
    Path("matrix").mkdir()
    scipy.io.mmwrite("matrix/matrix.mtx", adata.X.T)
    Path("matrix/genes.tsv").write_text("".join(f"{gene}\t{gene}\n" for gene in adata.var_names))
    Path("matrix/barcodes.tsv").write_text("".join(f"{cell}\n" for cell in adata.obs_names))
    adata.obs.cluster.to_csv("clusters.csv", index_label="barcode")


def main(path: str, label: str, seed: str, wanted: str) -> None:
    read = anndata.read_h5ad(path)
    counts = sparse.csr_matrix(read.X, dtype=np.int32).sorted_indices()
    source = anndata.AnnData(counts, read.obs[label].astype(str).to_frame("label"), read.var[[]])
    for folder, maker, size, shape in json.loads(wanted):
        Path(folder).mkdir(parents=True)
        with chdir(folder):
            globals()[maker](Draw(source, size, shape, np.random.default_rng(int(seed))))


if __name__ == "__main__":
    main(*sys.argv[1:])
