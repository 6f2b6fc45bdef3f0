import anndata
import numpy as np
import pytest

import schilda
from schilda.graph.store import BUNDLED

BETA, ALPHA, ENDOCRINE = "type B pancreatic cell", "pancreatic A cell", "pancreatic endocrine cell"


@pytest.fixture(scope="module")
def pancreas():
    return anndata.read_h5ad(BUNDLED.parent / "pancreas.h5ad")


def halved(pancreas, cell_type):
    cells = pancreas[pancreas.obs.cell_type == cell_type].copy()
    cells.X = cells.X.toarray()
    cells.obs["half"] = np.resize(["a", "b"], cells.n_obs)
    return cells


@pytest.mark.parametrize("cell_type", [BETA, ALPHA])
def test_subclusters_without_markers_are_named_by_what_they_share(pancreas, cell_type):
    result = schilda.annotate(halved(pancreas, cell_type), groupby="half")
    assert result.table.cell_type[0] in str(result.explain("a"))
    assert set(result.table.cell_type) <= {cell_type, ENDOCRINE, "enteroendocrine cell"}


def test_a_few_stray_genes_neither_rename_a_subcluster_nor_make_it_mixed(pancreas):
    cells = halved(pancreas, BETA)
    stray = cells.var_names.isin(["PRSS1", "PRSS2", "CELA3A", "CTRB1"])
    cells.X[np.ix_(cells.obs.half == "a", stray)] += 3
    table = schilda.annotate(cells, groupby="half").table
    assert set(table.cell_type) <= {BETA, ENDOCRINE}
    assert "mixed" not in set(table.status)


def test_one_ambient_gene_of_a_users_type_does_not_claim_other_clusters(pancreas):
    cells = pancreas.copy()
    cells.X = cells.X.toarray()
    cells.X[:, cells.var_names == "INS"] += 3
    table = schilda.annotate(cells, groupby="cell_type", knowledge={BETA: ["INS"]}).table
    assert table.cluster[table.cell_type == BETA].tolist() == [BETA]
    assert table.set_index("cluster").confidence["endothelial cell"] > 0.83


def test_a_list_of_the_other_species_gives_the_same_label(pancreas):
    genes = ["KRT19", "CFTR", "SPP1", "MMP7", "KRT7", "TACSTD2"]
    tables = [
        schilda.annotate(
            pancreas.copy(), groupby="cell_type", knowledge={"pancreatic ductal cell": spelled}
        ).table.set_index("cluster")
        for spelled in (genes, [gene.title() for gene in genes])
    ]
    human, mouse = (table.loc["pancreatic ductal cell"] for table in tables)
    assert human.cell_type == mouse.cell_type == "pancreatic ductal cell"
    assert mouse.confidence == pytest.approx(human.confidence, abs=0.03)
