"""Fit the genes' usual levels and the calibration of copy number, and write both into the package.

Prints how often each kind of cluster is called malignant, by fits without its study.
"""

import argparse
import json
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from knowledge.fit.cell_cases import CellCase, read_cells
from knowledge.fit.copy_number.calibration import called_malignant, fit, left_out
from knowledge.fit.copy_number.cases import clusters_of
from knowledge.fit.copy_number.gene_levels import fit_gene_levels, normal_types
from schilda.annotation.copy_number.estimates import CALIBRATION, KINDS
from schilda.annotation.copy_number.genome import GENE_LEVELS, LEAST_GENES
from schilda.files import replacing
from schilda.graph.knowledge import Graph, load_graph


def unseen_clusters(
    files: list[list[CellCase]], types: pd.DataFrame, graph: Graph, folder: Path
) -> Iterator[dict]:
    """Each study is read with gene levels that were fitted without it, as a user's will be."""
    rng = np.random.default_rng(0)
    for cases in files:
        study = cases[0].study
        if not (levels := folder / f"{study}.parquet").exists():
            fit_gene_levels(types.drop(index=study, level="study", errors="ignore")).to_parquet(levels)
        yield from clusters_of(cases, graph, levels, rng)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m knowledge.fit.copy_number", description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, help="of .h5ad files with obs['cl_id']")
    graph, folders = load_graph(), parser.parse_args().folders
    files = [read_cells(path, graph) for folder in folders for path in sorted(folder.glob("*.h5ad"))]
    files = [cases for cases in files if len(cases[0].genes) >= LEAST_GENES]
    types = pd.concat([found for cases in files if len(found := normal_types(cases[0], graph))])
    with replacing(GENE_LEVELS) as draft:
        fit_gene_levels(types).to_parquet(draft, index=False, compression="zstd")
    with TemporaryDirectory() as folder:
        clusters = pd.DataFrame(unseen_clusters(files, types, graph, Path(folder)))
    fitted = {KINDS[referenced]: asdict(calibration) for referenced, calibration in fit(clusters).items()}
    with replacing(CALIBRATION) as draft:
        draft.write_text(json.dumps(fitted, indent=1) + "\n", encoding="utf-8")
    print(called_malignant(left_out(clusters)).to_string())


if __name__ == "__main__":
    main()
