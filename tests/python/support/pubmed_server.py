"""A loopback server that behaves as ESearch and EFetch are documented to. Its papers are made up."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl
from xml.sax.saxutils import escape

from schilda.io.literature import eutils

KEY = "0123planted4567ncbi89abcdef0123456789"
PROLOGUE = '<?xml version="1.0" ?>\n<!DOCTYPE PubmedArticleSet PUBLIC "-//NLM//DTD PubMedArticle//EN" "pubmed.dtd">\n'


def article_set(papers):
    articles = (
        f'<PubmedArticle><MedlineCitation><PMID Version="1">{pmid}</PMID><Article><ArticleTitle>A study.'
        f"</ArticleTitle><Abstract><AbstractText>{escape(text)}</AbstractText></Abstract></Article>"
        "</MedlineCitation></PubmedArticle>"
        for pmid, text in papers.items()
    )
    return f"{PROLOGUE}<PubmedArticleSet>{''.join(articles)}</PubmedArticleSet>"


class PubMedServer(HTTPServer):
    """Takes PubMed's place, on a clock that only the client's waits move.

    `fault` gets a request's form, and may return the status, body and headers to send in place of the answer.
    """

    def __init__(self, papers, monkeypatch):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.papers, self.fault = papers, lambda form: None
        self.now, self.forms, self.times, self.statuses = 0.0, [], [], []
        monkeypatch.setattr(eutils, "ADDRESS", f"http://127.0.0.1:{self.server_port}/entrez/eutils")
        monkeypatch.setattr(eutils, "monotonic", lambda: self.now)
        monkeypatch.setattr(eutils, "sleep", lambda seconds: setattr(self, "now", self.now + seconds))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("NCBI_API_KEY", raising=False)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,)).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def answer(self, path, form):
        self.forms.append(form)
        self.times.append(self.now)
        if form.get("api_key", KEY) != KEY:
            return 400, json.dumps({"error": "API key invalid", "api-key": form["api_key"]}), {}
        if sum(self.now - then < 0.999 for then in self.times) > (10 if "api_key" in form else 3):
            return 429, json.dumps({"error": "API rate limit exceeded"}), {}
        utilities = {"/entrez/eutils/esearch.fcgi": self._search, "/entrez/eutils/efetch.fcgi": self._fetch}
        if path not in utilities or form.get("db") != "pubmed":
            return 400, "<ERROR>Unknown utility or database</ERROR>", {}
        return self.fault(form) or (200, utilities[path](form), {})

    def _search(self, form):
        phrases = re.findall(r'"(.*?)"\[tiab\]', form["term"])
        pattern = re.compile(rf"(?i)\b({'|'.join(map(re.escape, phrases))})\b")
        found = [pmid for pmid, text in self.papers.items() if pattern.search(text)]
        start = int(form.get("retstart", 0))
        page = found[:9999][start : start + int(form.get("retmax", 20))]
        return (
            f"<eSearchResult><Count>{len(found)}</Count><RetMax>{len(page)}</RetMax><RetStart>{start}</RetStart>"
            f"<IdList>{''.join(f'<Id>{pmid}</Id>' for pmid in page)}</IdList></eSearchResult>"
        )

    def _fetch(self, form):
        return article_set({pmid: self.papers[pmid] for pmid in form["id"].split(",") if pmid in self.papers})


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        status, body, headers = self.server.answer(self.path, form)
        self.server.statuses.append(status)
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *arguments):
        pass
