import gzip

import pytest

from schilda.errors import InputError
from schilda.io.literature.abstract_files import read_abstracts
from schilda.literature.extraction.abstracts import Abstract, distinct
from tests.python.support.pubmed_server import PROLOGUE, article_set

TEXT = "We gave IL-1β, twice. Ca2+ rose (p < 0.05)."
XML = f"""{PROLOGUE}<PubmedArticleSet><PubmedArticle><MedlineCitation><PMID>12345</PMID><Article>
<ArticleTitle>On <i>glia</i>.</ArticleTitle><Abstract>
<AbstractText Label="METHODS">We gave IL-1&#x3b2;, twice.</AbstractText>
<AbstractText Label="RESULTS">Ca<sup>2+</sup> rose (p &lt; 0.05).</AbstractText>
<CopyrightInformation>Not part of it.</CopyrightInformation></Abstract></Article>
<OtherAbstract><AbstractText>Une traduction.</AbstractText></OtherAbstract>
<CommentsCorrectionsList><CommentsCorrections><PMID>99</PMID></CommentsCorrections></CommentsCorrectionsList>
</MedlineCitation></PubmedArticle><PubmedBookArticle><BookDocument><PMID>13</PMID>
<Book><BookTitle>A letter.</BookTitle></Book></BookDocument></PubmedBookArticle></PubmedArticleSet>"""
MEDLINE = """
PMID- 12345
TI  - On glia.
AB  - We gave IL-1β, twice. Ca2+
      rose (p < 0.05).
AD  - An institute,
      somewhere.

PMID- 13
TI  - A letter.
"""
FORMS = {
    "xml": XML.encode(),
    "gzip": gzip.compress(XML.encode()),
    "medline": MEDLINE.encode(),
    "medline from Windows": MEDLINE.replace("\n", "\r\n").encode("utf-8-sig"),
    "csv": f'pmid,title,abstract\n12345,On glia.,"{TEXT}"\n13,A letter.,NA\n'.encode(),
    "export": (
        f'Article Title;Abstract;PubMed ID\nOn glia.;"{TEXT.replace(". ", "." + chr(10))}";12,345\n'
        "A letter.;[No abstract available];13.0\n"
    ).encode(),
}


def read(tmp_path, data):
    (tmp_path / "papers").write_bytes(data)
    return read_abstracts(tmp_path / "papers")


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_papers(tmp_path, form):
    expected = [Abstract("12345", "On glia.", TEXT), Abstract("13", "A letter.", "", "no abstract")]
    assert read(tmp_path, FORMS[form]) == expected


@pytest.mark.parametrize("declaration", ['[<!ENTITY x "words">]', '[<!ENTITY x SYSTEM "{}">]', 'SYSTEM "{}"'])
def test_entities_are_neither_expanded_nor_fetched(tmp_path, declaration):
    (tmp_path / "other.dtd").write_text('<!ENTITY x "words">')
    doctype = f"<!DOCTYPE PubmedArticleSet {declaration.format((tmp_path / 'other.dtd').as_uri())}>"
    with pytest.raises(InputError, match="has the XML entity 'x'"):
        read(tmp_path, XML.replace(PROLOGUE, doctype).replace("twice", "&x;").encode())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (XML[:-30], "malformed XML.* line 11"),
        ("<html></html>", "not PubMed's articles"),
        ("PMID,Title\n1,A study\n", "no column 'abstract'"),
    ],
)
def test_a_file_without_abstracts_says_why(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text.encode())


def test_one_copy_of_a_paper_is_kept_and_a_retraction_stands(tmp_path):
    papers = read(
        tmp_path, article_set({"12345": "A longer copy of the same abstract, " * 3, "13": TEXT}).encode()
    )
    papers += read(tmp_path, MEDLINE.replace("AD  - An", "PT  - Retracted Publication\nAD  - An").encode())
    assert [(paper.pmid, paper.fault) for paper in distinct(papers)] == [("13", ""), ("12345", "retracted")]
    assert distinct(papers[::-1]) == distinct(papers)
