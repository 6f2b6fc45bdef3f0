import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from schilda import load_graph
from schilda.graph import stages, tumours
from schilda.graph.tissues import _EVERYDAY, Site, find_site

TISSUES, TYPES = load_graph().tissues, load_graph().cell_types


def names_of(site):
    return [TISSUES.names[term] for term in site.terms]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("PBMCs", ["blood"]),
        ("UBERON_0002048", ["lung"]),
        ("adult human Lung", ["lung"]),
        ("foetal lung", ["lung bud", "lung"]),
        ("liver, spleen and liver", ["liver", "spleen"]),
        ("bone marrow", ["bone marrow"]),
        ("renal cortex", ["cortex of kidney"]),
        ("pancreatic islets", ["islet of Langerhans"]),
        ("ovaries", ["ovary"]),
        ("whole region", []),
        ("(xyzzy[", []),
    ],
)
def test_free_text(text, names):
    assert names_of(find_site(text, TISSUES)) == names


@pytest.mark.parametrize("text", ["lung tumour", "Melanoma", "HCC", "GBM", "cancer and non-tumor liver"])
def test_tumours(text):
    assert find_site(text, TISSUES).tumour


@pytest.mark.parametrize("text", ["stroma", "glaucoma", "granuloma", "non-tumor lung", "cancer-free colon"])
def test_not_tumours(text):
    assert not find_site(text, TISSUES).tumour


def test_blank_text_is_no_site():
    assert find_site(None, TISSUES) == find_site("  ", TISSUES) == Site()


def test_everyday_words_point_to_real_terms():
    assert set(_EVERYDAY) <= set(TISSUES.names)


@settings(max_examples=15)
@given(st.text(max_size=20))
def test_no_text_hides_a_tissue(text):
    assert TISSUES.names.index("lung") in find_site(f"lung xyzzy {text}", TISSUES, "mouse", TYPES).terms


def test_only_tumours_among_the_omas_are_tumours():
    texts = [
        "subdural haematoma",
        "hematoma",
        "ileal stoma",
        "neuronal somas",
        "glioblastoma",
        "lung sarcoma",
    ]
    assert [text for text in texts if find_site(text, TISSUES).tumour] == texts[-2:]


@pytest.mark.parametrize(
    ("text", "organs", "arises_from", "not_from"),
    [
        ("oligodendroglioma", ["brain"], "oligodendrocyte precursor cell", "microglial cell"),
        ("brain tumour", ["brain"], "astrocyte", "endothelial cell"),
        ("brain metastasis", ["brain"], "epithelial cell", "astrocyte"),
        ("HNSCC", ["oral cavity"], "keratinocyte", "fibroblast"),
        ("lung tumour", ["lung"], "pulmonary alveolar type 2 cell", "macrophage"),
        ("lung sarcoma", ["lung"], "fibroblast", "epithelial cell"),
        ("uveal melanomas", ["eye"], "melanocyte", "epithelial cell"),
        ("DLBCL", ["lymph node"], "B cell", "T cell"),
        ("Hodgkin's lymphoma", ["lymph node"], "B cell", "T cell"),
        ("T-cell ALL", ["bone marrow"], "thymocyte", "B cell"),
        ("Acute Myeloid Leukaemia", ["bone marrow"], "monocyte", "T cell"),
        ("Wilms' tumour", ["kidney"], "kidney epithelial cell", "T cell"),
    ],
)
def test_a_tumours_name_gives_its_organ_and_origin(text, organs, arises_from, not_from):
    site = find_site(text, TISSUES)
    assert (site.tumour, site.healthy, names_of(site)) == (True, False, organs)
    arises = [
        any(TYPES.is_a(TYPES.find(name), TYPES.index[origin]) for origin in site.origins)
        for name in (arises_from, not_from)
    ]
    assert arises == [True, False]


def test_healthy_needs_its_word_and_no_tumour():
    healthy = ["healthy pancreas", "Normal lung", "control colon", "non-tumour liver", "cancer-free breast"]
    others = ["lung", "abnormal lung", "normal lung and NSCLC", "all cells", "ALL CELLS"]
    sites = {text: find_site(text, TISSUES) for text in healthy + others}
    assert [text for text, site in sites.items() if site.healthy] == healthy
    assert [text for text, site in sites.items() if site.tumour or site.origins] == ["normal lung and NSCLC"]


def test_the_tumour_and_stage_tables_name_real_terms():
    table = tomllib.loads(tumours.TABLE.read_text(encoding="utf-8"))
    organs = {row["organ"] for row in table["tumours"]} | {*table["by_organ"], *stages._TABLE_OF}
    assert organs - {""} <= set(TISSUES.names)
    kinds = {row["origin"] for row in table["tumours"]}.union(*table["by_organ"].values())
    assert kinds == table["origins"].keys()
    for terms in table["origins"].values():
        assert terms == {term: TYPES.names[TYPES.index[term]] for term in terms}


@pytest.mark.parametrize(
    ("species", "text", "names"),
    [
        (None, "morula", ["blastocyst"]),
        (None, "E8.5", ["gastrula"]),
        ("mouse", "E6", ["gastrula"]),
        ("human", "E6", ["blastocyst"]),
        ("mouse", "embryos, E3.5 to 9.5", ["blastocyst", "gastrula", "embryo"]),
        ("human", "Carnegie stage 7", ["gastrula"]),
        ("human", "PCW 9", ["embryo"]),
        ("human", "5 weeks of gestation", ["gastrula"]),
        ("zebrafish", "24 hpf embryo", ["embryo"]),
        (None, "embryo", ["blastocyst", "gastrula", "embryo"]),
        (None, "fetal pancreas", ["pancreas primordium", "pancreas"]),
        (None, "fetal adrenal", ["embryo", "adrenal gland"]),
        ("human", "GW18 prefrontal cortex", ["future brain", "prefrontal cortex"]),
        ("mouse", "E8.25 heart", ["primitive heart tube", "gastrula", "heart"]),
        ("mouse", "P0 retina", ["optic cup", "retina"]),
        (None, "cerebral organoid", ["future brain", "brain"]),
        ("human", "lung, 12 weeks", ["lung bud", "lung"]),
        ("mouse", "lung, 12 weeks", ["lung"]),
        ("human", "PBMC 12 weeks after vaccination", ["blood"]),
        ("human", "maternal blood, 20 weeks", ["blood"]),
        ("human", "placenta, 10 weeks", ["placenta"]),
        ("human", "P3 skin", ["skin of body"]),
        ("mouse", "E2-treated uterus", ["uterus"]),
        (None, "intestinal organoid", ["intestine"]),
    ],
)
def test_a_stage_leads_to_its_table(species, text, names):
    site = find_site(text, TISSUES, species)
    assert names_of(site) == names
    assert site.developing == (names[0] in stages.DEVELOPING_TISSUES)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("CD8 T cells from melanoma", ["CD8-positive, alpha-beta T cell"]),
        ("T and NK cells from lung", ["T cell", "natural killer cell"]),
        ("sorted CD45+ cells, lung tumour", ["leukocyte"]),
        ("lung and liver fibroblasts", ["fibroblast"]),
        ("lung epithelial cells", ["epithelial cell"]),
        ("microglia", ["microglial cell"]),
        ("T cell lymphoma", []),
        ("T cell-depleted PBMC", []),
        ("lung without immune cells", []),
        ("bone marrow cells", []),
        ("peripheral blood mononuclear cells", []),
        ("tumour cells and T cells", []),
        ("hepatocytes and NPCs", []),
        ("basal nuclei", []),
        ("embryonic stem cells", []),
    ],
)
def test_sorted_cells_are_read_only_where_the_text_is_clear(text, names):
    found = find_site(text, TISSUES, cell_types=TYPES).cell_types
    assert [TYPES.names[TYPES.index[term]] for term in found] == names
