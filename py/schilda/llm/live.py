"""Requests over the network. The only module that reads a key or imports openai."""

import asyncio
import json
import os
from typing import Any

import openai

from schilda.errors import InputError, arg, install_command
from schilda.llm.dialect import Refused
from schilda.llm.responses import Response
from schilda.llm.settings import LLM
from schilda.version import __version__

_PLAIN_HEADERS = {"host", "content-length", "content-type", "accept", "accept-encoding", "connection"}
_OPENAI_ACCOUNT = {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"}
# A shorter key is a placeholder such as "none", and hiding it would damage ordinary words.
_SHORTEST_SECRET = 8


class Connection:
    def __init__(self, llm: LLM) -> None:
        _refuse_ambiguous_address(llm)
        self._endpoint = llm.endpoint
        self._timeout = llm.timeout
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
            return Response(200, self._hidden(text), refused)
        except openai.APIStatusError as error:
            answer = error.response
            return Response(answer.status_code, self._hidden(answer.text), refused, answer.headers)
        except TimeoutError:
            return Response(
                0, f"No reply came within the timeout of {self._timeout:g} s.", refused, may_be_billed=True
            )
        except openai.APIError as error:
            reason = self._hidden(str(error.__cause__ or "") or str(error)).rstrip(".")
            fault = f"The connection to {self._endpoint.base_url} failed: {reason}."
            return Response(0, fault, refused, may_be_billed=type(error.__cause__).__name__ != "ConnectError")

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
