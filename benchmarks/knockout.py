"""How well knockouts rank known targets, how often they find something in noise, and how they agree with peers.

python -m benchmarks.knockout targets REGULONS.csv CELLS.h5ad:GROUP ...
python -m benchmarks.knockout activity REGULONS.csv CELLS.h5ad          # needs decoupler
python -m benchmarks.knockout tenifold CELLS.h5ad GENE                  # needs sctenifoldpy

Cells hold counts, and their groups are in obs["cell_type"].
"""

import argparse
import time
from itertools import combinations

import anndata
import numpy as np
import pandas as pd
from scipy import sparse

import schilda
from schilda.stats.expression import log_normalised

GROUPS = "cell_type"
FEWEST_TARGETS = 10
# Both methods and the plain correlation rank the same genes: as many as scTenifoldKnk's method takes.
GENES = 3000


def targets(regulons: str, *groups: str) -> None:
    """Each factor's targets' mean percentile: 0.5 by chance. In brackets, that of the other factors' targets."""
    known = pd.read_csv(regulons).groupby("source").target.agg(set)
    for path, _, group in (each.rpartition(":") for each in groups):
        cells = anndata.read_h5ad(path)
        cells.var_names = cells.var_names.str.upper()
        cells = cells[cells.obs[GROUPS] == group, ~cells.var_names.duplicated()].copy()
        expressed = cells.var_names[np.asarray((cells.X > 0).mean(axis=0)).ravel() >= 0.05]
        factors = [name for name in known.index if name in expressed]
        factors = [name for name in factors if expressed.isin(known[name]).sum() >= FEWEST_TARGETS]
        tables = {
            method: schilda.knockout(cells, factors, method=method, n_genes=GENES).table
            for method in ("coexpression", "sctenifoldknk")
        }
        scores = {
            "coexpression": tables["coexpression"].pivot_table("z", "gene", "knockout").abs(),
            "sctenifoldknk": tables["sctenifoldknk"].pivot_table("distance", "gene", "knockout"),
        }
        genes = scores["coexpression"].index
        levels = log_normalised(sparse.csr_array(cells.X))[:, cells.var_names.get_indexer(genes)]
        r = pd.DataFrame(np.corrcoef(levels.toarray().T), genes, genes)[factors]
        scores |= {"correlation": r, "absolute correlation": r.abs()}
        members = pd.DataFrame({name: genes.isin(known[name] - {name}) for name in factors}, genes)
        members = members.loc[:, members.any() & members.columns.isin(scores["sctenifoldknk"].columns)]
        print(f"{group}: {cells.n_obs} cells, {members.shape[1]} factors")
        for method, score in scores.items():
            ranks = score.loc[genes, members.columns].rank(pct=True).fillna(1)
            means = ranks.T.to_numpy() @ (members / members.sum()).to_numpy()
            print(f"  {method}: {np.diag(means).mean():.3f} ({means.mean():.3f})")
        shuffled = anndata.AnnData(
            np.random.default_rng(0).permuted(cells.X.toarray(), axis=0), var=cells.var
        )
        for name, data in (("real", cells), ("shuffled", shuffled)):
            least = schilda.knockout(data, factors).table.groupby("knockout").p_adj.min()
            print(f"  {name}: {(least < 0.05).sum()} of {len(least)} knockouts have a significant gene")


def activity(regulons: str, path: str) -> None:
    import decoupler

    cells, table = anndata.read_h5ad(path), pd.read_csv(regulons)
    cells.X = sparse.csr_matrix(log_normalised(sparse.csr_array(cells.X)))
    for _ in range(2):  # The first round compiles.
        start = time.process_time()
        found = schilda.regulators(cells, evidence="expression", groupby=GROUPS, regulons=table).dropna(
            subset="activity"
        )
        middle = time.process_time()
        decoupler.mt.ulm(cells, table)
        end = time.process_time()
    means = cells.obsm["score_ulm"].groupby(cells.obs[GROUPS], observed=True).mean().stack()
    theirs = means.reindex(pd.MultiIndex.from_frame(found[["cluster", "gene"]])).to_numpy()
    both = found.assign(theirs=theirs).dropna(subset="theirs")
    gap = (both.activity - both.theirs).abs()
    print(f"{len(both)} rows: r {both.activity.corr(both.theirs):.4f}, median difference {gap.median():.1e}")
    print(f"CPU seconds: {middle - start:.2f} for all of regulators, {end - middle:.2f} for decoupler")


def tenifold(path: str, gene: str) -> None:
    from benchmarks.speed.peers import sctenifold_table

    counts = anndata.read_h5ad(path).to_df().T
    counts = counts.loc[(counts > 0).sum(axis=1).mask(counts.index == gene, np.inf).nlargest(GENES).index]
    runs = {}
    for seed in (1, 2):
        found = schilda.knockout(anndata.AnnData(counts.T), gene, method="sctenifoldknk", seed=seed)
        runs[f"ours {seed}"] = found.table.set_index("gene").distance.drop(gene)
        runs[f"theirs {seed}"] = sctenifold_table(counts, gene, seed).set_index("Gene").Distance.drop(gene)
    for a, b in combinations(runs, 2):
        shared = len(runs[a].nlargest(50).index.intersection(runs[b].nlargest(50).index))
        print(
            f"{a} and {b}: Spearman {runs[a].corr(runs[b], method='spearman'):.2f}, {shared} of the top 50 shared"
        )


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (targets, activity, tenifold)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("arguments", nargs="+")
    options = parser.parse_args()
    jobs[options.job](*options.arguments)
