"""How many clusters of healthy cells are called malignant, as they are and made harder.

    python -m benchmarks.copy_number.healthy FOLDER [FOLDER ...]

The folders hold .h5ad files with obs['cl_id'], uns['species'] and uns['tissue']. Those whose tissue names a
tumour are left out.
"""

import argparse
import logging
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from knowledge.fit.cell_cases import as_counts, cluster, drawn, read_cells, thinned
from schilda.annotation.copy_number.genome import LEAST_GENES
from schilda.annotation.options import Options
from schilda.annotation.pipeline import annotate_markers
from schilda.graph.knowledge import load_graph
from schilda.graph.tumours import find_tumours
from schilda.result.labels import MALIGNANT, POSSIBLY_MALIGNANT

RESPONSES = {
    "hypoxia": "CA9 VEGFA SLC2A1 NDRG1 BNIP3 BNIP3L PGK1 LDHA ENO1 ALDOA ADM EGLN3 P4HA1 ANKRD37 HILPDA DDIT4",
    "stress": "FOS FOSB JUN JUNB EGR1 ATF3 HSPA1A HSPA1B HSPA6 HSPB1 HSP90AA1 DNAJB1 BAG3 DDIT3 GADD45B",
}
RESPONSE_SHARE, SHALLOW = 0.1, 100


def versions(cases, rng):
    yield from (("as clustered", case) for case in cases)
    case = as_counts(cases[0], rng)
    yield "no tissue", replace(cases[-1], tissue=None)
    yield "by type", replace(case, groups=case.truths)
    yield "over-clustered", replace(case, groups=cluster(case, min(len(case.truths) // 6, 40)))
    groups = rng.permutation(np.unique(case.groups))
    yield "a subset", case.cells(np.isin(case.groups, groups[:2]))
    alone = case.cells(case.codes == np.bincount(case.codes).argmax())
    yield "one cluster alone", replace(alone, groups=cluster(alone, 3))
    depths = case.values.sum(axis=1)
    yield f"{SHALLOW} counts", thinned(case, min(SHALLOW / np.median(depths), 1), rng)
    for name, genes in RESPONSES.items():
        responding, profile = (
            rng.random(len(depths)) < 0.5,
            pd.Index(case.genes).str.upper().isin(genes.split()),
        )
        if profile.any():
            values = case.values + drawn(RESPONSE_SHARE * depths * responding, profile, rng)
            yield name, replace(case, values=values, groups=2 * case.codes + responding)


def counted(path, graph, rng):
    cases = read_cells(path, graph)
    if find_tumours(cases[0].tissue).named or len(cases[0].genes) < LEAST_GENES:
        return
    for version, case in versions(cases, rng):
        table = annotate_markers(case.markers(), graph, Options(case.species, case.tissue)).table
        yield {
            "data": path.stem,
            "version": version,
            "clusters": len(table),
            "malignant": (table.cl_id == MALIGNANT).sum(),
            "possibly": table.state.fillna("").str.contains(POSSIBLY_MALIGNANT).sum(),
        }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    paths = sorted(path for folder in parser.parse_args().folders for path in folder.glob("*.h5ad"))
    logging.getLogger("schilda").setLevel(logging.ERROR)
    graph, rng = load_graph(), np.random.default_rng(0)
    rows = pd.DataFrame([row for path in paths for row in counted(path, graph, rng)])
    print(
        f"{rows.data.nunique()} data sets",
        rows.groupby("version", sort=False).sum(numeric_only=True),
        sep="\n",
    )
    print(rows.query("malignant + possibly > 0").to_string())
