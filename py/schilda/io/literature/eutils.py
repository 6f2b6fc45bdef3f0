"""PubMed through NCBI's E-utilities. The only module that reads NCBI's key."""

import hashlib
import json
import logging
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import astuple
from http import HTTPStatus
from http.client import HTTPException
from pathlib import Path
from time import monotonic, sleep, time
from typing import Any, TypeVar
from urllib.error import HTTPError
from urllib.parse import quote_plus, urlencode
from urllib.request import urlopen

from schilda import progress
from schilda.errors import InputError, listed
from schilda.io.literature.pubmed_xml import parse_xml, read_articles
from schilda.literature.extraction.abstracts import Abstract
from schilda.llm.cache import Shelf

logger = logging.getLogger(__name__)

Content = TypeVar("Content")

ADDRESS = "https://eutils.ncbi.nlm.nih.gov/entrez/eutils"
# The documentation says 10,000, and the service stops one short.
MOST_RESULTS = 9_999
PAGE = 200
ATTEMPTS = 4
NOT_FETCHED = "not fetched"
_FAILED_PAGES = 3
_LONGEST_WAIT = 120
# Not 400, which is also how the service reports a passing fault of its own.
_REFUSALS = set(range(401, 500)) - {408, 429}
# Long enough for the rounds of a batch job to see the same abstracts.
_SHELF_LIFE = 7 * 24 * 3600


def search_term(aliases: Sequence[str], query: str | None) -> str:
    phrases = dict.fromkeys(" ".join(re.sub(r'["\[\]*]', " ", alias).split()) for alias in aliases)
    either = " OR ".join(f'"{phrase}"[tiab]' for phrase in phrases)
    return f"({either}) AND hasabstract" + (f" AND ({query})" if query else "")


class PubMed:
    def __init__(self, cache: Path | None) -> None:
        self._shelf = Shelf(cache / "pubmed") if cache else None
        self._key = os.environ.get("NCBI_API_KEY", "").strip()
        self._interval = 1 / (10 if self._key else 3)
        self._next_request = 0.0

    def search(self, term: str, most: int) -> tuple[int, list[str]]:
        """How many papers match, and the PMIDs of the most relevant."""
        progress.report("Searching PubMed", 0, 1)
        found = self._kept("esearch", _search_result, term=term, retmax=most, sort="relevance")
        progress.report("Searching PubMed", 1, 1)
        if ignored := found[2:]:
            logger.warning(
                "PubMed does not know %s, and searched without it. Check the query.", listed(ignored)
            )
        return found[0], found[1]

    def fetch(self, pmids: Sequence[str]) -> list[Abstract]:
        """One for each PMID. Those of a page that failed have a fault, and the next run asks for them again."""
        wanted = sorted(set(pmids), key=int)
        fetched: dict[str, Abstract] = {}
        failures, cause = 0, ""
        for start in progress.track(range(0, len(wanted), PAGE), "Fetching abstracts"):
            if failures < _FAILED_PAGES:
                try:
                    page = self._kept("efetch", _page, id=",".join(wanted[start : start + PAGE]))
                    fetched |= {row[0]: Abstract(*row) for row in page}
                    failures = 0
                except InputError as error:
                    failures, cause = failures + 1, str(error)
        if cause and not fetched:
            raise InputError(cause)
        if missing := len(set(wanted) - fetched.keys()):
            logger.warning("PubMed did not send %d of %d papers. %s", missing, len(wanted), cause)
        return [fetched.get(pmid) or Abstract(pmid, fault=NOT_FETCHED) for pmid in wanted]

    def _kept(self, utility: str, read: Callable[[bytes], list[Any]], **parameters: object) -> list[Any]:
        name = hashlib.sha256(json.dumps([ADDRESS, utility, parameters]).encode()).hexdigest()[:40]
        entry = self._shelf.get(name) if self._shelf else None
        if entry and time() - entry.get("time", 0) < _SHELF_LIFE:
            return entry["content"]
        content = self._ask(utility, read, parameters)
        try:
            if self._shelf:
                self._shelf.put(name, {"time": time(), "content": content})
        except InputError as error:
            logger.warning("PubMed's replies are not cached. %s", error)
            self._shelf = None
        return content

    def _ask(self, utility: str, read: Callable[[bytes], Content], parameters: dict[str, object]) -> Content:
        for attempt in range(ATTEMPTS):
            status, body, asked_wait = self._post(utility, parameters)
            fault = (f"status {status}: " if status else "") + " ".join(
                body.decode(errors="replace").split()
            )[:200]
            if status == HTTPStatus.OK:
                try:
                    return read(body)
                except InputError as error:
                    fault = str(error).partition(". ")[0]
            elif "API key" in fault or status in _REFUSALS or asked_wait > _LONGEST_WAIT:
                break
            self._next_request = monotonic() + max(asked_wait, 2**attempt)
        advice = (
            "Check NCBI_API_KEY, or unset it." if "API key" in fault else "Try again later, or give files."
        )
        raise InputError(f"PubMed's {utility} failed ({fault}). {advice}")

    def _post(self, utility: str, parameters: dict[str, object]) -> tuple[int, bytes, int]:
        """The status (0 for none), the body and the seconds to wait. A POST keeps the key out of addresses."""
        form = {"db": "pubmed", "retmode": "xml", "tool": "schilda", **parameters}
        form |= {"api_key": self._key, "email": os.environ.get("NCBI_EMAIL")}
        data = urlencode({name: value for name, value in form.items() if value}).encode()
        while (left := self._next_request - monotonic()) > 0:
            progress.pulse()
            sleep(min(left, progress.PULSE_SECONDS))
        try:
            try:
                reply = urlopen(f"{ADDRESS}/{utility}.fcgi", data, timeout=120)
            except HTTPError as refusal:
                reply = refusal
            with reply:
                wait = reply.headers.get("Retry-After", "")
                return reply.status, self._hidden(reply.read()), int(wait) if wait.isdecimal() else 0
        except (OSError, HTTPException) as error:
            return 0, self._hidden(str(error).encode()), 0
        finally:
            self._next_request = monotonic() + self._interval

    def _hidden(self, body: bytes) -> bytes:
        """NCBI repeats a key that it refuses. A very short one is a placeholder, and may be a word."""
        for form in (self._key, quote_plus(self._key)) if len(self._key) >= 8 else ():
            body = body.replace(form.encode(), b"[key]")
        return body


def _search_result(body: bytes) -> list[Any]:
    root = parse_xml(body, "The reply")
    count, pmids = root.findtext("Count", ""), [pmid.text or "" for pmid in root.iterfind("IdList/Id")]
    if root.find("ERROR") is not None or not all(map(str.isdecimal, [count, *pmids])):
        raise InputError(root.findtext("ERROR", "the reply is no search result")[:200])
    if int(count) and not pmids:
        raise InputError("the page of results is empty")
    # A mistyped tag or term does not fail the search: it is left out, and named beside the results.
    return [int(count), pmids, *(unknown.text for unknown in root.iterfind("ErrorList/*") if unknown.text)]


def _page(body: bytes) -> list[Any]:
    if not (abstracts := read_articles(body, "The reply")):
        raise InputError("the page of results is empty")
    return [astuple(abstract) for abstract in abstracts]
