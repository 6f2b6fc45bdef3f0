import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import schilda
from schilda import annotate
from tests.python.support.textbook import BLOOD, MARKERS, TEXTBOOK, seurat_table

GRAPH = schilda.load_graph()
TYPES = GRAPH.cell_types
NUISANCE = ["RPL13", "RPS27", "RPLP1", "MT-CO1", "MT-ND4", "FOS", "JUN", "HSPA1A", "MALAT1", "XIST"]
DOUBLET = [gene for pair in zip(MARKERS["T"], MARKERS["hepatocyte"], strict=True) for gene in pair]


def is_a(term, ancestor):
    return TYPES.is_a(TYPES.index[term], TYPES.index[ancestor])


def wrong(table):
    return {
        row.cluster: row.cell_type
        for row in table.itertuples()
        if not row.cl_id or not is_a(row.cl_id, TEXTBOOK[row.cluster][0])
    }


@pytest.mark.parametrize(
    ("spell", "species"), [(str, "human"), (str.lower, "human"), (str.capitalize, "mouse")]
)
def test_textbook_markers(spell, species):
    result = annotate({name: list(map(spell, genes)) for name, genes in MARKERS.items()})
    assert wrong(result.table) == {}
    assert result.provenance["species"] == species


def test_upper_case_does_not_contradict_mouse():
    result = annotate(BLOOD, species="mouse")
    assert (wrong(result.table), result.provenance["species"]) == ({}, "mouse")


def test_a_tissue_is_no_filter():
    assert wrong(annotate(BLOOD | {"hepatocyte": MARKERS["hepatocyte"]}, tissue="PBMC").table) == {}


def test_every_column_keeps_its_contract():
    table = annotate(MARKERS | {"doublet": DOUBLET, 7: [], "01": NUISANCE}).table
    assert table.cluster.tolist() == [*MARKERS, "doublet", "7", "01"]
    assert (
        {"confident", "mixed", "unknown"}
        <= set(table.status)
        <= {"confident", "uncertain", "mixed", "unknown"}
    )
    for row in table.itertuples():
        assert 0 <= row.confidence <= row.lineage_confidence <= 1
        assert pd.notna(row.second_cl_id) == pd.notna(row.second_cell_type) == (row.status == "mixed")
        assert pd.isna(row.cl_id) == pd.notna(row.reason) == (row.status == "unknown")
        if row.status == "unknown":
            assert (row.cell_type, row.lineage, row.lineage_cl_id) == ("Unknown", "Unknown", None)
        else:
            assert row.cell_type == TYPES.names[TYPES.index[row.cl_id]]
            assert row.lineage == TYPES.names[TYPES.index[row.lineage_cl_id]]
            assert is_a(row.cl_id, row.lineage_cl_id)
            assert set(row.supporting_genes.split(", ")) <= set(MARKERS.get(row.cluster, DOUBLET))


def test_depth_follows_the_evidence():
    treg = ["FOXP3", "IL2RA", "CTLA4", "IKZF2", "TNFRSF18", "CD4", "CD3D"]
    broad, fine = annotate({"T": ["CD3D", "CD3E", "CD3G", "TRAC"], "Treg": treg}).table.itertuples()
    assert broad.cell_type == "T cell"
    assert is_a(fine.cl_id, "CL:0000815")
    assert fine.confidence < fine.lineage_confidence


def test_nuisance_genes_change_nothing():
    led = annotate({name: NUISANCE + genes for name, genes in MARKERS.items()}).table
    assert_frame_equal(led.drop(columns="state"), annotate(MARKERS).table.drop(columns="state"))


def test_cycling_is_a_state_and_not_a_type():
    table = annotate({"T": ["MKI67", "TOP2A", "STMN1", "UBE2C", "BIRC5", *MARKERS["T"]]}).table
    assert (wrong(table), table.state[0]) == ({}, "cycling")


def test_random_genes_are_mostly_unknown():
    genes = GRAPH.table("genes").to_pandas().query("species == 'human' and biotype == 'protein_coding'")
    draws = np.random.default_rng(0).choice(genes.symbol.to_numpy(), (50, 20))
    status = annotate(dict(enumerate(draws.tolist()))).table.status
    assert (status == "unknown").mean() >= 0.8
    assert (status == "confident").sum() <= 1


def test_a_mixture_names_both_parts():
    row = annotate({"doublet": DOUBLET}).row("doublet")
    assert row["status"] == "mixed"
    for part in ("T", "hepatocyte"):
        assert any(is_a(row[column], TEXTBOOK[part][0]) for column in ("cl_id", "second_cl_id"))


def test_a_fresh_graph_gives_the_same_result():
    assert annotate(BLOOD, graph=GRAPH.store.folder).to_dict() == annotate(BLOOD).to_dict()


def test_row_order_changes_nothing():
    table = seurat_table(MARKERS)
    ordered, shuffled = (
        annotate(rows).table.set_index("cluster") for rows in (table, table.sample(frac=1, random_state=0))
    )
    assert_frame_equal(shuffled.loc[ordered.index], ordered)


@pytest.mark.parametrize(("relation", "facts"), [("pathways", "pathways"), ("coexpression", "coexpressed")])
def test_a_relation_can_be_left_out(relation, facts):
    result = annotate(BLOOD, without=relation)
    assert any(evidence[facts] for evidence in annotate(BLOOD).evidence.values())
    assert not any(evidence[facts] for evidence in result.evidence.values())
    assert wrong(result.table) == {}


def test_provenance_records_versions_and_options():
    record = annotate(BLOOD, tissue="PBMC", n_markers=8, without="msigdb_c8").provenance
    assert (record["schilda"], record["graph"]["version"]) == (schilda.__version__, GRAPH.version)
    assert record["graph"]["sources"] == [source for source in GRAPH.sources if source != "msigdb_c8"]
    assert record["options"].items() >= {"tissue": "PBMC", "n_markers": 8}.items()
    assert (record["options"]["without"], record["tissues"]) == (["msigdb_c8"], ["blood"])


@pytest.mark.parametrize("option", [{"n_markers": 0}, {"n_candidates": 1.5}, {"tissue": ["lung"]}])
def test_a_bad_option_is_named(option):
    with pytest.raises(schilda.InputError, match=next(iter(option))):
        annotate(BLOOD, **option)


@pytest.mark.parametrize("tissue", [None, "pancreas", "healthy pancreas", "tumour-free lung"])
def test_markers_alone_name_no_tumour(tissue):
    carcinoma = [
        "KRT8",
        "KRT18",
        "KRT19",
        "EPCAM",
        "CD24",
        "KRT7",
        "MDK",
        "CLDN4",
        "S100P",
        "CEACAM6",
        "CEACAM5",
        "PRAME",
    ]
    lists = {"pure": carcinoma, "mixed": ["CD3D", "CD3E", "CD2", "TRAC", "IL7R", *carcinoma[5:]]}
    table = schilda.annotate(lists, tissue=tissue).table
    assert not {"CL:0001063", "CL:0001064"} & {*table.cl_id, *table.second_cl_id}
    assert schilda.annotate(lists, tissue="lung cancer").table.cl_id[0] == "CL:0001064"
