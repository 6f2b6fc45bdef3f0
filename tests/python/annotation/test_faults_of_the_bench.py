"""Doublets, empty droplets, ambient RNA, treatments and panels, laid over the demo's cells."""

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import schilda
from schilda.graph.store import BUNDLED

BETA, ALPHA, VESSEL, DUCT = (
    "type B pancreatic cell",
    "pancreatic A cell",
    "endothelial cell",
    "pancreatic ductal cell",
)
INTERFERON = ["ISG15", "IFIT1", "IFIT2", "IFIT3", "IFI6", "MX1", "OAS1", "RSAD2", "IRF7"]


@pytest.fixture(scope="module")
def demo():
    cells = anndata.read_h5ad(BUNDLED.parent / "pancreas.h5ad")
    return cells.X.toarray().astype(float), cells.obs.cell_type.to_numpy(str), cells.var_names


def labelled(counts, groups, genes, **options):
    obs = pd.DataFrame({"group": np.asarray(groups, str)}, list(map(str, range(len(counts)))))
    cells = anndata.AnnData(sparse.csr_matrix(counts), obs, pd.DataFrame(index=genes))
    return schilda.annotate(cells, groupby="group", tissue="pancreas", **options).table.set_index("cluster")


def drawn(depths, profile, seed=0):
    return np.random.default_rng(seed).multinomial(np.asarray(depths, int), profile / profile.sum())


def with_cluster(demo, extra, kept=slice(None)):
    counts, types, genes = demo
    return labelled(np.vstack([counts[kept], extra]), [*types[kept], *["new"] * len(extra)], genes)


@pytest.mark.parametrize(("first", "second"), [(BETA, VESSEL), (ALPHA, DUCT), (BETA, ALPHA)])
def test_sums_of_two_cells_are_doublets_and_no_other_cluster_is(demo, first, second):
    counts, types, _ = demo
    rng = np.random.default_rng(0)
    table = with_cluster(demo, sum(rng.choice(counts[types == each], 40) for each in (first, second)))
    assert table.index[table.state.str.contains("doublet", na=False)].tolist() == ["new"]
    assert table.status["new"] == "mixed"
    assert {table.cell_type["new"], table.second_cell_type["new"]} == {first, second}


def test_two_populations_side_by_side_are_no_doublets(demo):
    counts, types, _ = demo
    row = with_cluster(demo, np.vstack([counts[types == BETA][:20], counts[types == VESSEL][:15]])).loc["new"]
    assert (row.status, row.cell_type, row.state) == ("mixed", BETA, None)


def test_empty_droplets_are_unknown_and_shallow_cells_are_not(demo):
    counts, types, _ = demo
    empty = with_cluster(demo, drawn([300] * 80, counts.sum(axis=0))).loc["new"]
    shallow = with_cluster(demo, drawn([300] * 80, counts[types == VESSEL].sum(axis=0))).loc["new"]
    assert (empty.status, empty.state) == ("unknown", "low quality")
    assert shallow.cell_type == VESSEL


@pytest.mark.parametrize("kind", [VESSEL, DUCT])
def test_ambient_rna_does_not_rename_a_subcluster(demo, kind):
    counts, types, genes = demo
    own = counts[types == kind]
    parts = np.arange(len(own)) % 3
    table = labelled(own + drawn(0.15 * own.sum(axis=1) * (parts == 0), counts.sum(axis=0)), parts, genes)
    assert set(table.cell_type) <= {kind, "epithelial cell"}
    assert "mixed" not in set(table.status)


def test_another_type_among_subclusters_keeps_its_own_name(demo):
    counts, types, genes = demo
    kept = np.isin(types, [BETA, ALPHA])
    groups = np.where(types[kept] == ALPHA, 3, np.arange(kept.sum()) % 3)
    assert labelled(counts[kept], groups, genes).cell_type[["0", "3"]].tolist() == [BETA, ALPHA]


def test_a_little_haemoglobin_makes_no_red_cell_and_much_does(demo):
    counts, types, genes = demo
    own, globins = counts[types == DUCT], ["HBB", "HBA1", "HBA2"]
    own = np.column_stack([own[:, ~genes.isin(globins)], np.zeros((len(own), 3))])
    genes, parts = genes[~genes.isin(globins)].append(pd.Index(globins)), np.arange(len(own)) % 3
    own[parts == 2] = np.floor(own[parts == 2] / 200)
    added = np.choose(parts, [0.03, 0, 20]) * (own.sum(axis=1) + 50)
    table = labelled(own + drawn(added, genes.isin(globins) * 1.0), parts, genes)
    assert table.cell_type["0"] == table.cell_type["1"] == DUCT
    assert "HBB" in table.supporting_genes["2"]


def test_a_treatment_is_a_state_and_changes_no_term(demo):
    counts, types, genes = demo
    treated = np.arange(len(types)) % 2 == 0
    response = drawn(0.03 * counts.sum(axis=1) * treated, genes.isin(INTERFERON) * 1.0)
    table = labelled(counts + response, np.char.add(types, np.where(treated, "+", "-")), genes)
    for kind in (BETA, ALPHA, VESSEL, DUCT):
        after, before = table.loc[f"{kind}+"], table.loc[f"{kind}-"]
        assert after.cell_type == before.cell_type == kind
        assert "interferon response" in after.state and "interferon" not in (before.state or "")


def test_a_marker_counts_against_a_type_only_where_it_was_measured(demo):
    counts, types, genes = demo
    telling = genes.isin(["INS", "IAPP", "ADCYAP1", "MAFA", "NKX6-1", "HADH", "PDX1", "DLK1", "NPTX2"])

    def belief_in_beta(values, names):
        obs = pd.DataFrame({"group": types}, list(map(str, range(len(types)))))
        cells = anndata.AnnData(values, obs, pd.DataFrame(index=names))
        lineages = schilda.annotate(cells, groupby="group", tissue="pancreas").evidence[BETA]["lineages"]
        return sum(each["probability"] for each in lineages if each["name"] == BETA)

    assert belief_in_beta(counts * ~telling, genes) < belief_in_beta(counts[:, ~telling], genes[~telling])


def test_a_small_panel_and_a_matrix_with_no_zeros_are_labelled(demo):
    counts, types, genes = demo
    wanted = "INS IAPP GCG TTR SST PPY CHGA KRT19 CFTR SPP1 PRSS1 CPA1 PECAM1 PLVAP COL1A1 DCN CD68 ACTB"
    panel = genes.isin(wanted.split())
    smooth = np.log1p(counts / counts.sum(axis=1, keepdims=True) * 1e4)
    smooth = 0.3 * smooth + 0.7 * pd.DataFrame(smooth).groupby(types).transform("mean").to_numpy() + 0.01
    for table in (labelled(counts[:, panel], types, genes[panel]), labelled(smooth, types, genes)):
        assert table.cell_type[[BETA, ALPHA, VESSEL]].tolist() == [BETA, ALPHA, VESSEL]


def test_shuffled_gene_names_give_no_confident_label(demo):
    counts, types, genes = demo
    table = labelled(counts, types, np.random.default_rng(0).permutation(genes))
    assert "confident" not in set(table.status) and (table.status == "unknown").mean() > 0.5


def test_a_label_is_supported_by_genes_that_all_clusters_share(demo):
    counts, types, genes = demo
    own = counts[types == BETA]
    table = labelled(own, np.arange(len(own)) % 2, genes)
    assert all("INS" in each.split(", ") for each in table.supporting_genes)
