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
from typing import Any, NamedTuple, TypeVar
from urllib.error import HTTPError
from urllib.parse import quote_plus, urlencode
from urllib.request import urlopen

from schilda import progress
from schilda.errors import InputError, listed
from schilda.io.literature.pubmed_xml import parse_xml, read_articles
from schilda.literature.extraction.abstracts import Abstract
from schilda.llm.cache import JsonFolder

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
_CACHE_SECONDS = 7 * 24 * 3600
# A quoted phrase, with no tag or with one of those that a proximity search allows.
_PHRASE = re.compile(r'("[^"]*")(?:\s*\[(tiab|ti|title|title/abstract)\]|(\s*\[))?', re.IGNORECASE)


class Search(NamedTuple):
    """How many papers match, the PMIDs of the most relevant, and the term as it was finally sent."""

    matches: int
    pmids: list[str]
    term: str


def search_term(aliases: Sequence[str], query: str | None) -> str:
    phrases = dict.fromkeys(" ".join(re.sub(r'["\[\]*]', " ", alias).split()) for alias in aliases)
    either = " OR ".join(f'"{phrase}"[tiab]' for phrase in phrases)
    return f"({either}) AND hasabstract" + (f" AND ({query})" if query else "")


class PubMed:
    def __init__(self, cache: Path | None) -> None:
        self._cache = JsonFolder(cache / "pubmed") if cache else None
        self._key = os.environ.get("NCBI_API_KEY", "").strip()
        self._interval = 1 / (10 if self._key else 3)
        self._next_request = 0.0

    def search(self, term: str, most: int) -> Search:
        """PubMed drops or splits a phrase that its index lacks, so such a one is asked for as adjacent words."""
        progress.report("Searching PubMed", 0, 1)

        def ask(term: str) -> list[Any]:
            return self._cached("esearch", _search_result, term=term, retmax=most, sort="relevance")

        count, pmids, *ignored = ask(term)
        if (rewritten := _as_adjacent_words(term, ignored)) != term:
            logger.info("PubMed's index lacks the phrases %s. Searching for adjacent words.", listed(ignored))
            count, pmids, *ignored = ask(rewritten)
        progress.report("Searching PubMed", 1, 1)
        if ignored:
            logger.warning(
                "PubMed does not know %s, and searched without it. Check the query.", listed(ignored)
            )
        return Search(count, pmids, rewritten)

    def fetch(self, pmids: Sequence[str]) -> list[Abstract]:
        """One for each PMID. Those of a page that failed have a fault, and the next run asks for them again."""
        wanted = sorted(set(pmids), key=int)
        fetched: dict[str, Abstract] = {}
        failures, cause = 0, ""
        for start in progress.track(range(0, len(wanted), PAGE), "Fetching abstracts"):
            if failures < _FAILED_PAGES:
                try:
                    page = self._cached("efetch", _page, id=",".join(wanted[start : start + PAGE]))
                    fetched |= {row[0]: Abstract(*row) for row in page}
                    failures = 0
                except InputError as error:
                    failures, cause = failures + 1, str(error)
        if cause and not fetched:
            raise InputError(cause)
        if missing := len(set(wanted) - fetched.keys()):
            logger.warning("PubMed did not send %d of %d papers. %s", missing, len(wanted), cause)
        return [fetched.get(pmid) or Abstract(pmid, fault=NOT_FETCHED) for pmid in wanted]

    def _cached(self, utility: str, read: Callable[[bytes], list[Any]], **parameters: object) -> list[Any]:
        name = hashlib.sha256(json.dumps([ADDRESS, utility, parameters]).encode()).hexdigest()[:40]
        entry = self._cache.get(name) if self._cache else None
        if entry and time() - entry.get("time", 0) < _CACHE_SECONDS:
            return entry["content"]
        content = self._ask(utility, read, parameters)
        try:
            if self._cache:
                self._cache.put(name, {"time": time(), "content": content})
        except InputError as error:
            logger.warning("PubMed's replies are not cached. %s", error)
            self._cache = None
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
                return reply.status, self._redacted(reply.read()), int(wait) if wait.isdecimal() else 0
        except (OSError, HTTPException) as error:
            return 0, self._redacted(str(error).encode()), 0
        finally:
            self._next_request = monotonic() + self._interval

    def _redacted(self, body: bytes) -> bytes:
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
    lists = ("ErrorList/*", "WarningList/QuotedPhraseNotFound", "WarningList/PhraseIgnored")
    return [int(count), pmids, *(each.text for path in lists for each in root.iterfind(path) if each.text)]


def _as_adjacent_words(term: str, ignored: Sequence[str]) -> str:
    missing = {match[1].casefold() for text in ignored for match in _PHRASE.finditer(text)}

    def rewritten(match: re.Match[str]) -> str:
        phrase, tag, other_tag = match.groups()
        is_possible = phrase.casefold() in missing and not other_tag and "*" not in phrase
        return f"{phrase}[{tag or 'tiab'}:~0]" if is_possible else match[0]

    return _PHRASE.sub(rewritten, term)


def _page(body: bytes) -> list[Any]:
    if not (abstracts := read_articles(body, "The reply")):
        raise InputError("the page of results is empty")
    return [astuple(abstract) for abstract in abstracts]
