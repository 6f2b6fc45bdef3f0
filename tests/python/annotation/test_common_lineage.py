"""A marker list is read among its siblings."""

import pytest

import schilda

SUBSETS = {
    "naive": "CCR7 SELL LEF1 TCF7 IL7R MAL",
    "regulatory": "FOXP3 IL2RA CTLA4 TIGIT IKZF2 BATF",
    "memory": "GZMK CCL5 CD8A CD8B CST7 NKG7",
    "exhausted": "CXCL13 PDCD1 HAVCR2 LAG3 TOX CD8A",
}
STATES = {
    "interferon response": "ISG15 IFIT1 IFIT3 MX1 IFI6 OAS1 RSAD2 IFI44L LY6E IRF7",
    "cycling": "MKI67 TOP2A STMN1 TYMS UBE2C BIRC5 PCLAF HMGB2",
    "stressed": "HSPA1A HSPA1B DNAJB1 FOS JUN HSPH1",
}


def labelled(lists, **options):
    table = schilda.annotate({name: genes.split() for name, genes in lists.items()}, **options).table
    return table.set_index("cluster")


@pytest.mark.parametrize("state", STATES)
def test_a_state_among_t_cell_subsets_is_a_t_cell_in_that_state(state):
    row = labelled(SUBSETS | STATES).loc[state]
    assert (row.lineage, row.state) == ("T cell", state)
    assert row.status == "uncertain"


def test_the_tissue_can_say_what_was_sorted():
    table = labelled(STATES, tissue="CD8 T cells from melanoma")
    assert all("CD8" in name for name in table.cell_type)


def test_cell_cycle_genes_name_no_type():
    cycling = STATES["cycling"]
    table = labelled({"alone": cycling, "skin": cycling + " KRT5 KRT14", "stroma": "DCN LUM COL1A1"})
    assert table.status["alone"] == "unknown"
    assert "T cell" not in table.cell_type["skin"] and table.state["skin"] == "cycling"


def test_a_more_distant_species_is_less_sure():
    sure = [labelled(SUBSETS, species=each).confidence["regulatory"] for each in ("human", "macaque", "pig")]
    assert sure[0] > sure[1] > sure[2]


def test_variable_segments_speak_for_their_lineage():
    lists = {
        "plasma": "IGKV2-28 IGHV5-51 IGLV8-61 IGKV1-12 IGHV2-5",
        "clone": "TRBV9 TRAV21 TRBV6-5 TRAV12-2",
    }
    assert labelled(lists).lineage.tolist() == ["plasma cell", "T cell"]


def test_unlisted_pseudogenes_change_nothing():
    genes = "SFTPC SFTPA1 NAPSA"
    alone, among = (labelled({"0": each}).iloc[0] for each in (genes, genes + " YWHAQP7 RNU7-134P"))
    assert (among.cl_id, among.confidence) == (alone.cl_id, alone.confidence)
