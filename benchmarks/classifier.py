"""The default classifier's accuracy beside that of CellTypist, singler and logistic regression.

    python -m benchmarks.classifier DATA --peers PYTHON

DATA's folders hold the .h5ad files that classifier_pairs.py names. PYTHON has peers.txt.
"""

import argparse
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import anndata as ad
import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score

from benchmarks.classifier_pairs import PAIRS, pair


def with_celltypist(reference, query):
    import celltypist

    model = celltypist.train(reference, labels="label", check_expression=False)
    return celltypist.annotate(query, model=model).predicted_labels.predicted_labels


def with_singler(reference, query, markers):
    import singler

    found = singler.annotate_single(
        query.X.T,
        reference.X.T,
        ref_labels=list(reference.obs.label),
        test_features=list(query.var_names),
        ref_features=list(reference.var_names),
        train_args={"marker_method": markers},
    )
    return found.column("best")


def with_logistic(reference, query):
    return LogisticRegression(max_iter=300).fit(reference.X, reference.obs.label).predict(query.X)


PEERS = {
    "logistic": with_logistic,
    "singler": partial(with_singler, markers="classic"),
    "singler-auc": partial(with_singler, markers="auc"),
    "celltypist": with_celltypist,
}


def for_peers(reference, query):
    """Both on the genes that they share, by schilda's matching, as log(1 + counts per 10,000)."""
    import schilda
    from schilda.classifier.alignment import match_genes, normalised
    from schilda.io.inputs import as_cells

    places = match_genes(list(query.var_names), list(reference.var_names), schilda.load_graph().genes)
    theirs, own = np.unique(places, return_index=True)
    theirs, own = theirs[theirs >= 0], own[theirs >= 0]
    for cells, genes in ((reference, theirs), (query, own)):
        levels = sparse.csr_matrix(normalised(as_cells(cells, grouped=False).expression())[:, genes]).expm1()
        levels.data *= np.repeat(1e4 / np.maximum(np.ravel(levels.sum(axis=1)), 1e-9), np.diff(levels.indptr))
        found = ad.AnnData(levels.log1p(), cells.obs[["label"]])
        found.var_names = [f"G{gene}" for gene in theirs]
        yield found


def macro_f1(query, labels):
    truth = query.obs.label.astype(str).to_numpy()
    return f1_score(truth, np.array(list(labels), str), labels=np.unique(truth), average="macro")


def run_peers(folder, tools):
    for name in (folder / "pairs.txt").read_text().split():
        reference, query = (ad.read_h5ad(folder / f"{name}.{part}.h5ad") for part in ("reference", "query"))
        for tool in tools:
            print(name, tool, f"{macro_f1(query, PEERS[tool](reference, query)):.3f}", flush=True)


def compare(args, folder):
    import schilda

    (folder / "pairs.txt").write_text("\n".join(args.pairs))
    for name in args.pairs:
        reference, query = pair(args.data, name)
        found = schilda.train_classifier(reference, label="label").predict(query)
        print(
            name,
            "schilda",
            f"{macro_f1(query, found.cell_type):.3f} novel {found.novel.mean():.2f}",
            flush=True,
        )
        for part, cells in zip(("reference", "query"), for_peers(reference, query), strict=True):
            cells.write_h5ad(folder / f"{name}.{part}.h5ad")
    command = [args.peers, "-m", __spec__.name, folder, "--prepared", "--tools", *args.tools]
    subprocess.run(command, check=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--peers", default=sys.executable)
    parser.add_argument("--pairs", nargs="+", default=PAIRS, help="NAME to split, or REFERENCE>QUERY")
    parser.add_argument("--tools", nargs="+", choices=PEERS, default=list(PEERS))
    parser.add_argument("--prepared", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.prepared:
        run_peers(args.data, args.tools)
    else:
        with tempfile.TemporaryDirectory() as folder:
            compare(args, Path(folder))
