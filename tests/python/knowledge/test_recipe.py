import re
import tomllib

import anndata
import pandas as pd
import pytest

from knowledge.recipe import KNOWLEDGE, cellmarker, msigdb, ontologies, written
from knowledge.recipe.assemble import stack
from knowledge.recipe.disagreements import disagreements
from knowledge.recipe.genes import Genes, settle
from knowledge.recipe.materials import Materials, marker_edges
from knowledge.recipe.ontologies import MALIGNANT, Ontology
from knowledge.recipe.orthologs import well_supported
from knowledge.recipe.same_types import chosen_terms, merge_same_types
from schilda.errors import InputError
from schilda.graph.schema import SPECIES, TABLES
from schilda.graph.store import BUNDLED, Store

T_CELL, B_CELL, PERICYTE = "CL:0000084", "CL:0000236", "CL:0000669"
BRAIN, LUNG = "UBERON:0000955", "UBERON:0002048"
ENTRY = """
["CL:0000669"]
name = "pericyte"
usage = "common"
lineage = true
tissues = ["any", "lung"]
markers = "RGS5 NOTCH3 CTGF"
mouse = "Rgs5"
against = "MYH11"
differs = "No MYH11."
[["CL:0000669".variants]]
context = "activated"
species = "human"
tissues = ["brain", "lung"]
markers = "NOTCH3"
[["CL:0000669".variants]]
context = "activated"
species = "human"
markers = "RGS5"
"""


@pytest.fixture(scope="module")
def graph():
    store = Store.open(BUNDLED)
    return {
        name: store.read(name, schema.names, store.manifest["sources"]).to_pandas()
        for name, schema in TABLES.items()
    }


@pytest.fixture(scope="module")
def materials(graph):
    """The bundled graph's own nodes stand in for the downloads."""

    def ontology(nodes, edges):
        parents = edges.groupby("child")["parent"].agg(lambda ids: dict.fromkeys(ids, 1)).to_dict()
        return Ontology(
            {
                id_: {
                    "label": name,
                    "synonyms": synonyms,
                    "ancestors": parents.get(id_, {}),
                    "deprecated": False,
                }
                for id_, name, synonyms in nodes[["id", "name", "synonyms"]].to_numpy()
            }
        )

    def by_species(names, genes):
        table = pd.Series(genes.to_numpy(), names)
        return {species: table[table.str.startswith(species)].to_dict() for species in SPECIES}

    current = by_species(graph["genes"]["symbol"].str.upper(), graph["genes"]["id"])
    genes = Genes(None, current, by_species(graph["gene_names"]["name"], graph["gene_names"]["gene"]), None)
    cell_types = ontology(graph["cell_types"], graph["is_a"])
    return Materials(None, cell_types, ontology(graph["tissues"], graph["part_of"]), genes)


def test_every_edge_of_the_bundled_graph_joins_its_nodes(graph):
    ends = {
        "genes": ["gene", "partner", "mouse", "human"],
        "cell_types": ["cell_type"],
        "tissues": ["tissue"],
        "pathways": ["pathway"],
    }
    for name, table in graph.items():
        assert len(table) or name not in {*ends, "marker_of", "found_in", "is_a", "part_of", "ortholog_of"}, (
            name
        )
        for nodes, columns in ends.items():
            for column in table.columns.intersection(columns):
                assert set(table[column]) - {""} <= set(graph[nodes]["id"]), (name, column)
    assert all(graph[nodes]["id"].is_unique for nodes in ends)
    for edges, nodes in [("is_a", "cell_types"), ("part_of", "tissues")]:
        assert {*graph[edges]["child"], *graph[edges]["parent"]} <= set(graph[nodes]["id"])
    markers = graph["marker_of"]
    # A zebrafish's gene stands as its human counterpart where it has one.
    own = markers["gene"].str.partition(":")[0] == markers["species"]
    assert (own | (markers["gene"].str.startswith("human") & (markers["species"] == "zebrafish"))).all()


def test_the_manifest_credits_every_source_and_the_graph_is_small(graph):
    sources = tomllib.loads((KNOWLEDGE / "sources.toml").read_text(encoding="utf-8"))["sources"]
    assert Store.open(BUNDLED).manifest["sources"] == sources
    assert set().union(*(table["source"].unique() for table in graph.values())) == sources.keys()
    assert all({"title", "citation", "terms"} <= source.keys() for source in sources.values())
    assert sum(path.stat().st_size for path in BUNDLED.iterdir()) < 10e6


def test_no_name_leads_to_two_genes_of_a_species(graph):
    symbols = pd.DataFrame({"name": graph["genes"]["symbol"].str.upper(), "gene": graph["genes"]["id"]})
    names = pd.concat([symbols, graph["gene_names"]]).drop_duplicates(["name", "gene"])
    assert (names["gene"].str[:5] + names["name"]).is_unique


@pytest.mark.parametrize(
    ("species", "old", "current"),
    [
        ("human", "SEPT7 SEPT2 MARCH1 H2AFZ HIST1H4C", "SEPTIN7 SEPTIN2 MARCHF1 H2AZ1 H4C3"),
        ("human", "FAM46C GPR56 IGJ SEPP1 CTGF C10orf10", "TENT5C ADGRG1 JCHAIN SELENOP CCN2 DEPP1"),
        ("human", "ENSG00000167286 H3F3A H3F3B NOV", "CD3D H3-3A H3-3B CCN3"),
        ("mouse", "Sepp1 Ctgf Lyz2 H2-Aa Emr1 ENSMUSG00000032094", "Selenop Ccn2 Lyz2 H2-Aa Adgre1 Cd3d"),
    ],
)
def test_names_from_old_references_resolve(materials, species, old, current):
    found = [materials.genes.find(name, species) for name in old.split()]
    assert found == [f"{species}:{symbol}" for symbol in current.split()]


def test_an_ambiguous_alias_needs_an_official_use():
    official = [("NOV", "CCN3")]
    aliases = [("Nov", "CCN3"), ("NOV", "RPL10"), ("p38", "A"), ("P38", "B"), ("IgJ", "JCHAIN"), ("CAT", "B")]
    assert settle([official, aliases], {"CAT": "CAT"}) == {"NOV": "CCN3", "IGJ": "JCHAIN"}


def test_obsolete_terms_lead_to_the_end_of_their_chain():
    ontology = Ontology(
        {
            "root": {"label": "cell", "deprecated": False, "ancestors": {}},
            "mid": {"label": "mid", "deprecated": False, "ancestors": {"root": 1}, "synonyms": ["both"]},
            "new": {
                "label": "new",
                "deprecated": False,
                "ancestors": {"mid": 1, "root": 2},
                "synonyms": ["both"],
            },
            "old": {"deprecated": True, "replaced_by": "new"},
            "older": {"deprecated": True, "replaced_by": "old"},
            "gone": {"deprecated": True},
        }
    )
    tables = ontologies.cell_type_tables(ontology)
    assert list(tables["cell_types"]["replaces"]) == [[], [], ["old", "older"]]
    assert tables["is_a"].to_numpy().tolist() == [["mid", "root"], ["new", "mid"]]
    assert ontology.current("gone") is None
    assert ontology.named("both") is None


@pytest.mark.parametrize("name", ["cell_names", "msigdb_c8"])
def test_mapping_tables_fit_the_ontologies(materials, name):
    assert set(materials.mapping(name)["cell_type"]) <= materials.cell_types.live.keys()


def test_the_written_table_passes_its_checks(materials):
    assert len(written.read(materials)["cell_type_notes"]) >= 400


def test_a_written_entry_becomes_edges(materials, tmp_path):
    (tmp_path / "a.toml").write_text(ENTRY)
    tables = written.read(materials, tmp_path)
    assert tables["marker_of"].set_index(["profile", "tissue", "gene"])["weight"].to_dict() == pytest.approx(
        {
            ("cells", "", "human:RGS5"): 1,
            ("cells", "", "human:NOTCH3"): 1 / 1.1,
            ("cells", "", "human:CCN2"): 1 / 1.2,
            ("cells", "", "mouse:Rgs5"): 1,
            ("against", "", "human:MYH11"): -1,
            ("activated", BRAIN, "human:NOTCH3"): 1,
            ("activated 2", "", "human:RGS5"): 1,
        }
    )
    assert sorted(tables["found_in"]["tissue"]) == [BRAIN, LUNG]
    assert tables["cell_type_notes"].to_numpy().tolist() == [
        [PERICYTE, "common", True, True, [], "No MYH11."]
    ]


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("CL:0000669", "CL:0000003", "not a live Cell Ontology term"),
        ('"pericyte"', '"fibroblast"', "is named 'pericyte'"),
        ("CTGF", "NOSUCHGENE", "unknown human gene 'NOSUCHGENE'"),
        ("Rgs5", "HLA-DRA", "unknown mouse gene 'HLA-DRA'"),
        ("brain", "brian", "unknown tissue 'brian'"),
        ("common", "often", "unknown usage"),
        ('markers = "RGS5 N', 'marker = "RGS5 N', "unknown key 'marker'"),
        ('"human"', '"rat"', "known species"),
        ("= true", "= yes", "not valid TOML"),
    ],
)
def test_a_faulty_entry_stops_the_build(materials, tmp_path, right, wrong, message):
    (tmp_path / "a.toml").write_text(ENTRY.replace(right, wrong))
    with pytest.raises(InputError, match=re.escape(message)):
        written.read(materials, tmp_path)


def test_a_term_in_two_files_stops_the_build(materials, tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.toml").write_text(ENTRY)
    with pytest.raises(InputError, match=r"b\.toml: CL:0000669 is also in a\.toml"):
        written.read(materials, tmp_path)


def test_cellmarker_counts_distinct_papers_and_finds_cancer_cells(materials):
    names = ["T cell"] * 8 + ["Cancer stem cell", "Cancer-associated fibroblast", "Wnt2+ cell"]
    records = pd.DataFrame(
        {"cell_name": names, "PMID": ["9", "9", "10", "11", "12", "13", "14", "15", "1", "1", "1"]}
    ).assign(
        species="Human",
        tissue_class="Lung",
        tissue_type="Lung",
        uberonongology_id="",
        cellontology_id="",
        cancer_type="Lung Cancer",
        marker="CD3D",
        Symbol="",
    )
    tables = cellmarker.from_records(records, materials)
    assert tables["marker_of"][["cell_type", "weight", "profile", "citations"]].to_numpy().tolist() == [
        [T_CELL, 7, "", "15,14,13,12,11"],
        ["CL:0000057", 1, "", "1"],
        [MALIGNANT, 1, "lung cancer", "1"],
    ]
    assert tables["found_in"].set_index(["cell_type", "tissue"])["weight"][T_CELL, LUNG] == 7


def test_msigdbs_set_names_become_words():
    assert msigdb.process_name("GOBP_T_CELL_MRNA_SIGNALING_TYPE_II") == "T cell mRNA signaling type II"


def test_tables_do_not_depend_on_the_order_of_their_rows():
    rows = pd.DataFrame({"gene": ["a", "a", "b", "c", None], "cell_type": T_CELL, "weight": [1, 3, 2, 2, 9]})
    first, second = (
        stack({"source": {"marker_of": marker_edges(table, most=2)}})["marker_of"]
        for table in (rows, rows[::-1])
    )
    pd.testing.assert_frame_equal(first, second)
    assert first[["gene", "weight"]].to_numpy().tolist() == [["a", 3], ["b", 2]]


def test_swapped_markers_are_a_disagreement(materials):
    def listing(source, cell_type, symbols):
        genes = [f"human:{symbol}" for symbol in symbols]
        return pd.DataFrame({"gene": genes, "cell_type": cell_type, "source": source})

    independent = [listing("cellmarker", T_CELL, "abcde"), listing("cellmarker", B_CELL, "vwxyz")]
    ours = [listing("schilda", T_CELL, "abcde"), listing("schilda", B_CELL, "abcdez")]
    markers = pd.concat(independent + ours).assign(weight=1.0, species="human", profile="cells")
    found = disagreements(markers, materials.cell_types)
    assert found[["cell_type", "assigned_to", "share"]].to_numpy().tolist() == [[B_CELL, T_CELL, 0.2]]


def test_the_demo_holds_real_counts_under_neutral_cluster_names():
    path = BUNDLED.parent / "pancreas.h5ad"
    cells = anndata.read_h5ad(path)
    assert path.stat().st_size <= 1.2e6
    assert cells.X.dtype.kind == "i"
    assert cells.obs["cluster"].str.isdigit().all()
    assert len(cells.obs.drop_duplicates()) == cells.obs["cluster"].nunique() == 9
    assert cells.obsm["X_tsne"].shape == (cells.n_obs, 2)
    means = cells[:, ["INS", "GCG"]].to_df().groupby(cells.obs["cell_type"], observed=True).mean()
    assert list(means.idxmax()) == ["type B pancreatic cell", "pancreatic A cell"]


def test_a_paralog_is_no_ortholog_where_either_gene_has_a_far_better_partner():
    pairs = [("Ly6h", "LY6H", 12), ("Ly6c1", "LY6H", 2), ("Lyz1", "LYZ", 7), ("Lyz2", "LYZ", 8)]
    pairs += [("Gzmb", "GZMB", 8), ("Gzmb", "GZMH", 2), ("Trbc1", "TRBC1", 3), ("Trbc1", "TRBC2", 4)]
    reported = pd.DataFrame(pairs, columns=["mouse", "human", "support"])
    namesakes = reported.loc[reported.mouse.str.upper() == reported.human, ["mouse", "human"]]
    kept = well_supported(reported, namesakes, 0.7)
    assert list(kept.mouse + " " + kept.human) == [
        "Gzmb GZMB",
        "Ly6h LY6H",
        "Lyz1 LYZ",
        "Lyz2 LYZ",
        "Trbc1 TRBC1",
    ]


def test_a_synonymous_terms_lists_tissues_and_notes_move_to_the_chosen_one(materials):
    notes = [
        (B_CELL, "common", True, False, ["B"], "Its own."),
        (T_CELL, "rare", False, True, ["T"], "Kept."),
    ]
    tables = {
        "marker_of": pd.DataFrame({"gene": "a", "cell_type": [T_CELL, B_CELL], "profile": "cells"}),
        "found_in": pd.DataFrame({"cell_type": [T_CELL, B_CELL], "tissue": LUNG, "weight": [0.2, 0.7]}),
        "cell_type_notes": pd.DataFrame(notes, columns=TABLES["cell_type_notes"].names[:-1]),
    }
    merged = merge_same_types(tables, {B_CELL: T_CELL}, materials.cell_types)
    assert {name: rows.to_numpy().tolist() for name, rows in merged.items()} == {
        "marker_of": [["a", T_CELL, "cells"], ["a", T_CELL, "cells as B cell"]],
        "found_in": [[T_CELL, LUNG, 0.7]],
        "cell_type_notes": [[T_CELL, "common", True, True, ["T", "B", "B cell"], "Kept."]],
    }


def test_no_source_speaks_of_a_term_that_another_replaces(graph, materials):
    replaced = chosen_terms(materials.cell_types).keys()
    assert replaced <= set(graph["cell_types"]["id"])
    assert all(replaced.isdisjoint(rows["cell_type"]) for rows in graph.values() if "cell_type" in rows)
