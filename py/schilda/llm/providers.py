"""Where a model's requests go, and which key may go with them."""

import ipaddress
import os
import re
from dataclasses import dataclass
from urllib.parse import urlsplit

from schilda.errors import InputError, arg


@dataclass(frozen=True)
class Provider:
    name: str
    base_url: str
    key_variables: tuple[str, ...] = ()
    # Names that only this provider serves. Open models, which anyone may host, must not match.
    family: str | None = None


PROVIDERS = {
    provider.name: provider
    for provider in (
        Provider("openai", "https://api.openai.com/v1", ("OPENAI_API_KEY",), r"gpt-\d|chatgpt-|o\d(-|$)"),
        Provider(
            "deepseek",
            "https://api.deepseek.com",
            ("DEEPSEEK_API_KEY",),
            r"deepseek-(chat|reasoner|flash|pro|v[4-9])",
        ),
        Provider(
            "gemini",
            "https://generativelanguage.googleapis.com/v1beta/openai",
            ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
            r"gemini-",
        ),
        Provider("anthropic", "https://api.anthropic.com/v1", ("ANTHROPIC_API_KEY",), r"claude-"),
        Provider("ollama", "http://localhost:11434/v1"),
        Provider("vllm", "http://localhost:8000/v1"),
        Provider("llamacpp", "http://localhost:8080/v1"),
    )
}
_OLLAMA_PORT = urlsplit(PROVIDERS["ollama"].base_url).port
KEY_OWNERS = {variable: provider for provider in PROVIDERS.values() for variable in provider.key_variables}


@dataclass(frozen=True)
class Endpoint:
    """`model` is the name as the server knows it. Batch files need no `base_url`."""

    model: str
    base_url: str | None = None
    provider: str | None = None
    key_variables: tuple[str, ...] = ()

    @property
    def is_local(self) -> bool:
        host = urlsplit(self.base_url or "").hostname or ""
        try:
            address = ipaddress.ip_address(host)
        except ValueError:
            return host == "localhost"
        # vLLM and llama.cpp print 0.0.0.0 as their address, and users copy it.
        return address.is_loopback or address.is_unspecified

    @property
    def is_ollama(self) -> bool:
        return self.provider == "ollama" or urlsplit(self.base_url or "").port == _OLLAMA_PORT

    def key(self) -> str | None:
        """The key, read only when a request is about to leave."""
        if not self.key_variables:
            return None
        for variable in self.key_variables:
            if key := os.environ.get(variable, "").strip():
                if not re.fullmatch(r"[!-~]+", key):
                    raise InputError(f"{variable} holds spaces or characters that no key has. Set it again.")
                return key
        raise InputError(
            f"{self.base_url} needs a key, and {self.key_variables[0]} is not set. Set that environment "
            f"variable, or name another with {arg.api_key_env}."
        )


def find_endpoint(model: str, base_url: str | None, api_key_env: str | None) -> Endpoint:
    prefix, _, rest = model.partition("/")
    prefixed = PROVIDERS.get(prefix) if rest else None
    if base_url is None:
        provider = prefixed or _provider_of_family(model)
        base_url = provider.base_url if provider else None
    else:
        provider = _provider_of_url(base_url)
    # Gateways and vLLM have names of their own such as "openai/gpt-oss-20b", which must stay whole.
    if prefixed and (prefixed is provider or not prefixed.key_variables):
        model, provider = rest, provider or prefixed
    owner = KEY_OWNERS.get(api_key_env or "")
    if owner and owner is not provider:
        raise InputError(
            f"{api_key_env} is sent to {owner.base_url} only. Put this server's key in a variable of another "
            f"name, and give that name as {arg.api_key_env}."
        )
    variables = (api_key_env,) if api_key_env else provider.key_variables if provider else ()
    return Endpoint(model, base_url and base_url.rstrip("/"), provider.name if provider else None, variables)


def _provider_of_family(model: str) -> Provider | None:
    if ":" in model or "/" in model:  # Ollama's tags and Hugging Face's paths name local copies.
        return None
    return next((p for p in PROVIDERS.values() if p.family and re.match(p.family, model)), None)


def _provider_of_url(base_url: str) -> Provider | None:
    # No message repeats the URL, which may hold a key.
    try:
        url = urlsplit(base_url)
        port = url.port
    except ValueError:
        url = None
    if url is None or url.scheme not in ("http", "https") or not url.hostname or re.search(r"\s", base_url):
        raise InputError(
            f"{arg.base_url} is not an http or https address. Give one like http://localhost:8080/v1."
        )
    if "api-version=" in url.query:
        raise InputError(
            f"{arg.base_url} is one of Azure's dated addresses, whose query cannot be sent. Give "
            "https://RESOURCE.openai.azure.com/openai/v1, and the deployment's name as the model."
        )
    if "@" in url.netloc or url.query or url.fragment:
        raise InputError(
            f"{arg.base_url} holds a user name, a password or a query, which would be saved with the result. "
            "Give the bare address, put the key in an environment variable, and name that with "
            f"{arg.api_key_env}."
        )
    for provider in KEY_OWNERS.values():
        if url.hostname == urlsplit(provider.base_url).hostname:
            if url.scheme != "https" or port not in (None, 443):
                raise InputError(f"{url.hostname} takes its key over https only. Use {provider.base_url}.")
            return provider
    return None
