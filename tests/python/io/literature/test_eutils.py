import traceback

import pytest

from schilda import progress
from schilda.errors import InputError
from schilda.io.literature.eutils import PubMed, search_term
from tests.python.support.pubmed_server import KEY, PubMedServer, article_set

PAPERS = {str(pmid): f"Microglia were counted {pmid} times." for pmid in range(1, 451)}
TERM = search_term(["microglia"], None)


@pytest.fixture
def server(monkeypatch):
    with PubMedServer(PAPERS, monkeypatch) as server:
        yield server


def test_aliases_are_phrases_joined_by_or():
    term = search_term(["T cell", 'T "helper" [x]'], "2020[dp] OR 2021[dp]")
    assert term == '("T cell"[tiab] OR "T helper x"[tiab]) AND hasabstract AND (2020[dp] OR 2021[dp])'


def test_abstracts_come_in_pages_and_then_from_the_cache(server, tmp_path):
    for _ in range(2):
        pubmed = PubMed(tmp_path)
        count, pmids, _ = pubmed.search(TERM, 430)
        assert count == 450
        assert [paper.text for paper in pubmed.fetch(pmids + pmids)] == list(PAPERS.values())[:430]
    assert [len(form["id"].split(",")) for form in server.forms[1:]] == [200, 200, 30]


@pytest.mark.parametrize(("key", "rate"), [("", 3), (KEY, 10)])
def test_requests_keep_to_the_rate_limit(server, monkeypatch, key, rate):
    monkeypatch.setenv("NCBI_API_KEY", key)
    pubmed = PubMed(None)
    for _ in range(13):
        pubmed.search(TERM, 1)
    assert server.statuses == [200] * 13
    assert server.now == pytest.approx(12 / rate)


def test_a_wait_that_the_server_asks_for_is_kept(server):
    server.fault = lambda form: (429, "", {"Retry-After": "30"}) if len(server.forms) == 1 else None
    assert PubMed(None).search(TERM, 2) == (450, ["1", "2"], TERM)
    assert server.times == [0, 30]


@pytest.mark.parametrize(
    "reply",
    [(500, "Oops"), (200, ""), (200, article_set({})), (200, article_set(PAPERS)[:900]), (200, "<html/>")],
)
def test_a_failed_page_is_counted_and_alone_is_asked_for_again(server, tmp_path, caplog, reply):
    server.fault = lambda form: (*reply, {}) if form["id"].startswith("201,") else None
    papers = PubMed(tmp_path).fetch(list(PAPERS))
    assert [int(paper.pmid) for paper in papers if paper.fault == "not fetched"] == list(range(201, 401))
    assert "did not send 200 of 450" in caplog.text
    server.fault, before = lambda form: None, len(server.forms)
    assert not any(paper.fault for paper in PubMed(tmp_path).fetch(list(PAPERS)))
    assert len(server.forms) == before + 1


@pytest.mark.parametrize(
    ("inside", "message"),
    [("<ERROR>Search Backend failed</ERROR>", "Backend failed"), ("<Count>5</Count><IdList/>", "is empty")],
)
def test_a_failed_search_is_not_taken_for_no_results(server, inside, message):
    server.fault = lambda form: (200, f"<eSearchResult>{inside}</eSearchResult>", {})
    with pytest.raises(InputError, match=message):
        PubMed(None).search(TERM, 5)


def test_a_refused_key_is_not_repeated(server, monkeypatch):
    mistyped = KEY[:-1]
    monkeypatch.setenv("NCBI_API_KEY", mistyped)
    with pytest.raises(InputError, match="Check NCBI_API_KEY") as refusal:
        PubMed(None).search(TERM, 5)
    assert server.statuses == [400]
    assert mistyped not in "".join(traceback.format_exception(refusal.value))


def test_a_tag_that_pubmed_left_out_is_named_on_every_run(server, tmp_path, caplog):
    inside = "<Count>1</Count><IdList><Id>7</Id></IdList><ErrorList><FieldNotFound>year</FieldNotFound></ErrorList>"
    server.fault = lambda form: (200, f"<eSearchResult>{inside}</eSearchResult>", {})
    for _ in range(2):
        assert PubMed(tmp_path).search(search_term(["microglia"], "2020[year]"), 5).pmids == ["7"]
    assert (caplog.text.count("does not know 'year'"), len(server.forms)) == (2, 1)


def test_a_phrase_that_the_index_lacks_is_searched_as_adjacent_words(server, caplog):
    def reply(form):
        phrases = ('"pia cells"[tiab]', '"odd term"[mh]')
        lacking = "".join(
            f"<QuotedPhraseNotFound>{each}</QuotedPhraseNotFound>" for each in phrases if each in form["term"]
        )
        found = f"<Count>1</Count><IdList><Id>{len(server.forms)}</Id></IdList>"
        return 200, f"<eSearchResult>{found}<WarningList>{lacking}</WarningList></eSearchResult>", {}

    server.fault = reply
    search = PubMed(None).search(search_term(["pia cell", "pia cells"], '"odd term"[mh]'), 5)
    sent = '("pia cell"[tiab] OR "pia cells"[tiab:~0]) AND hasabstract AND ("odd term"[mh])'
    assert search == (1, ["2"], sent) and server.forms[1]["term"] == sent
    assert """does not know '"odd term"[mh]', and""" in caplog.text


@pytest.mark.parametrize("reply", [(400, "<ERROR>Backend failed</ERROR>"), (200, '{"error": "rate limit"}')])
def test_a_passing_fault_under_a_misleading_status_is_tried_again(server, reply):
    server.fault = lambda form: (*reply, {}) if len(server.forms) == 1 else None
    assert [paper.text for paper in PubMed(None).fetch(["7"])] == [PAPERS["7"]]


def test_a_listener_can_stop_a_long_wait(server, monkeypatch):
    def interrupt(*step):
        if server.now > 10:
            raise KeyboardInterrupt

    monkeypatch.setattr(progress, "monotonic", lambda: server.now)
    server.fault = lambda form: (429, "Too many", {"Retry-After": "100"})
    with progress.listening(interrupt), pytest.raises(KeyboardInterrupt):
        PubMed(None).search(TERM, 1)
    assert (server.now, len(server.forms)) == (10.5, 1)
