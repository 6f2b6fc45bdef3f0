"""PubMed's XML. Its DTD is never fetched, and a document that declares or uses other entities is refused."""

from collections.abc import Callable, Collection
from typing import NoReturn
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from schilda.errors import InputError
from schilda.io.file_contents import damaged
from schilda.literature.extraction.abstracts import Abstract

_PAPERS = ("PubmedArticle", "PubmedBookArticle")


def read_articles(data: bytes, source: str) -> list[Abstract]:
    abstracts: list[Abstract] = []
    root = parse_xml(data, source, _PAPERS, lambda paper: abstracts.append(_abstract(paper)))
    if not abstracts and root.tag != "PubmedArticleSet":
        raise InputError(f"{source} holds <{root.tag}>, not PubMed's articles. Give XML from EFetch.")
    return abstracts


def parse_xml(
    data: bytes, source: str, tags: Collection[str] = (), take: Callable[[Element], None] = Element.clear
) -> Element:
    """Elements with these `tags` go to `take` and are then emptied, so that a baseline file fits in memory."""

    def end(tag: str) -> None:
        element = builder.end(tag)
        if tag in tags:
            take(element)
            element.clear()

    def refuse(name: str, *_: object) -> NoReturn:
        raise InputError(
            f"{source} has the XML entity {name[:40]!r}. Entities are never fetched or expanded, and PubMed "
            "writes none. Export the file again."
        )

    builder, parser = TreeBuilder(), expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = builder.start, end
    parser.CharacterDataHandler = builder.data
    parser.EntityDeclHandler = parser.SkippedEntityHandler = refuse
    try:
        parser.Parse(data, True)
    except InputError:
        raise
    except (expat.ExpatError, LookupError, ValueError) as error:
        raise damaged(source, f"malformed XML: {error}") from None
    return builder.close()


def _abstract(paper: Element) -> Abstract:
    # Exact paths, since references and translations have PMIDs and abstracts too.
    sections = paper.findall("*/Article/Abstract/AbstractText") + paper.findall("*/Abstract/AbstractText")
    titles = paper.findall(".//ArticleTitle") + paper.findall(".//BookTitle")
    return Abstract.of(
        paper.findtext("*/PMID", ""),
        _text(titles[0]) if titles else "",
        " ".join(map(_text, sections)),
        [_text(kind) for kind in paper.iter("PublicationType")],
    )


def _text(element: Element) -> str:
    return "".join(element.itertext())
