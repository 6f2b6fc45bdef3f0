import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from schilda import load_graph
from schilda.graph.tissues import _EVERYDAY, Site, find_site

TISSUES = load_graph().tissues


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("PBMCs", ["blood"]),
        ("UBERON_0002048", ["lung"]),
        ("adult human Lung", ["lung"]),
        ("foetal lung", ["embryo", "lung"]),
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
    assert [TISSUES.names[term] for term in find_site(text, TISSUES).terms] == names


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
    assert TISSUES.names.index("lung") in find_site(f"lung xyzzy {text}", TISSUES).terms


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
