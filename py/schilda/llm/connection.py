"""Requests over the network. The only module that reads a key or imports openai."""

import asyncio
import json
import os
import re
from contextlib import suppress
from dataclasses import replace
from typing import Any
from urllib.parse import urljoin, urlsplit

import openai

from schilda.errors import InputError, arg, install_command
from schilda.llm.request_bodies import Refused
from schilda.llm.responses import Response
from schilda.llm.settings import LLM, LOCAL_CONTEXT
from schilda.version import __version__

_PLAIN_HEADERS = {"host", "content-length", "content-type", "accept", "accept-encoding", "connection"}
_OPENAI_ACCOUNT = {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"}
# A shorter key is a placeholder such as "none", and hiding it would damage ordinary words.
_SHORTEST_SECRET = 8
_QUOTED_OF_KEY = 4


class Connection:
    def __init__(self, llm: LLM) -> None:
        _refuse_ambiguous_address(llm)
        self._endpoint = llm.endpoint
        self._timeout = llm.timeout
        self._context = llm.context_tokens
        self._key = self._endpoint.key()
        self._client = openai.AsyncOpenAI(
            api_key="unused",
            base_url=self._endpoint.base_url,
            max_retries=0,
            timeout=None,
            http_client=self._http_client(),
        )

    def _http_client(self) -> Any:
        try:
            return openai.DefaultAsyncHttpxClient(
                follow_redirects=False,
                trust_env=not self._endpoint.is_local,  # A proxy cannot reach this machine's loopback.
                event_hooks={"request": [self._sign]},
            )
        except Exception as error:  # Its kinds share no base, and its text may hold a proxy's password.
            raise InputError(
                f"The proxy or certificate settings cannot be used ({type(error).__name__}), so nothing was "
                "sent. Check HTTPS_PROXY, ALL_PROXY, NO_PROXY and SSL_CERT_FILE. A socks5:// proxy needs: "
                f"{install_command('socksio')}"
            ) from None

    async def close(self) -> None:
        await self._client.close()

    async def send(self, name: str, body: dict[str, Any], refused: Refused) -> Response:
        try:
            # One deadline for it all: a server that trickles blank lines never trips a read timeout.
            async with asyncio.timeout(self._timeout):
                text = await self._client.post("/chat/completions", body=body, cast_to=str)
            response = Response(200, self._hidden(text), refused)
            if self._may_have_shifted(response):
                return replace(response, context_tokens=self._context or await self._ollama_context())
            return response
        except openai.APIStatusError as error:
            answer = error.response
            text = self._hidden(answer.text)
            text = self._without_key_ends(text) if answer.status_code in (401, 403) else text
            return Response(answer.status_code, text, refused, answer.headers)
        except TimeoutError:
            fault = f"No reply came within the timeout of {self._timeout:g} s."
            return Response(0, fault, refused, may_be_billed=True, timed_out=True)
        except openai.APIError as error:
            reason = self._hidden(str(error.__cause__ or "") or str(error)).rstrip(".")
            fault = f"The connection to {self._endpoint.base_url} failed: {reason}."
            return Response(0, fault, refused, may_be_billed=type(error.__cause__).__name__ != "ConnectError")

    def _may_have_shifted(self, response: Response) -> bool:
        """With its context full, Ollama drops the oldest tokens and goes on. Its hosted models have large ones."""
        endpoint = self._endpoint
        is_hosted = (
            endpoint.model.endswith("cloud") or urlsplit(endpoint.base_url or "").hostname == "ollama.com"
        )
        is_long = sum(response.usage or ()) > (self._context or LOCAL_CONTEXT)
        return (endpoint.is_ollama or response.is_from_ollama) and is_long and not is_hosted

    async def _ollama_context(self) -> int:
        """As its list of running models states it. Older versions state none, and have the default."""
        names = (self._endpoint.model, f"{self._endpoint.model}:latest")
        with suppress(openai.APIError, TimeoutError, ValueError, LookupError, TypeError):
            async with asyncio.timeout(self._timeout):
                text = await self._client.get(
                    urljoin(f"{self._endpoint.base_url}/", "../api/ps"), cast_to=str
                )
            return max(
                int(each["context_length"]) for each in json.loads(text)["models"] if each["name"] in names
            )
        return LOCAL_CONTEXT

    async def _sign(self, request: Any) -> None:
        """Replace the headers, to which openai adds whatever it finds in the environment, for any host."""
        for name in set(request.headers) - _PLAIN_HEADERS:
            del request.headers[name]
        request.headers["User-Agent"] = f"schilda/{__version__}"
        if self._key:
            request.headers["Authorization"] = f"Bearer {self._key}"
        if self._endpoint.provider == "openai":
            request.headers.update(
                {h: os.environ[v] for h, v in _OPENAI_ACCOUNT.items() if os.environ.get(v)}
            )

    def _without_key_ends(self, text: str) -> str:
        """An error's words are shown to the user, and may quote how a refused key begins or ends."""
        if not self._key or len(self._key) < _SHORTEST_SECRET:
            return text
        start, end = re.escape(self._key[:_QUOTED_OF_KEY]), re.escape(self._key[-_QUOTED_OF_KEY:])
        return re.sub(rf"\b{start}[\w*.-]*|[\w*.-]*{end}\b", "[key]", text)

    def _hidden(self, text: str) -> str:
        if self._key and len(self._key) >= _SHORTEST_SECRET:
            escaped = json.dumps(self._key)[1:-1]
            for form in (self._key, escaped, escaped.replace("/", r"\/")):
                text = text.replace(form, "[key]")
        return text


def _refuse_ambiguous_address(llm: LLM) -> None:
    endpoint = llm.endpoint
    elsewhere = os.environ.get("OPENAI_BASE_URL", "").rstrip("/") not in ("", endpoint.base_url)
    if elsewhere and llm.base_url is None and endpoint.provider == "openai":
        raise InputError(
            "OPENAI_BASE_URL names a server other than OpenAI, so it is unclear where the data and the key "
            f"should go. Nothing was sent. Give {arg.base_url}: that server's, or {endpoint.base_url}."
        )
