"""Decides which key an endpoint is sent. It imports litellm, which takes seconds."""

import os
from collections.abc import Collection
from urllib.parse import urlsplit

import litellm
from litellm.constants import openai_compatible_providers

from rag.errors import DocentError
from rag.settings import Endpoint

NO_KEY = "none"  # Given no key at all, litellm looks for one, and ends up at OPENAI_API_KEY.
_OPENAI = ("openai", "custom_openai", "text-completion-openai", "aiohttp_openai")
_SIGNED = ("bedrock", "sagemaker", "vertex_ai")  # They use the cloud's own credentials.


def route(endpoint: Endpoint) -> tuple[str, str, str | None]:
    """The model's bare name, its provider, and its address where that is known."""
    try:
        name, provider, _, base = litellm.get_llm_provider(endpoint.model or "", api_base=endpoint.api_base)
    except Exception as error:
        raise DocentError(
            f'The model name "{endpoint.model}" has no provider that litellm knows. Write it as provider/model, '
            "such as openai/gpt-4o-mini or ollama_chat/llama3.2."
        ) from error
    if provider == "openai" and not base:
        base = os.environ.get("OPENAI_BASE_URL") or os.environ.get("OPENAI_API_BASE") or "https://api.openai.com/v1"
    return name, provider, endpoint.api_base or base


def api_key(endpoint: Endpoint, configured: Collection[Endpoint]) -> str | None:
    """The key that it names. Else its provider's usual key, unless that may be meant for another of `configured`.

    None leaves it to litellm to find the usual key.
    """
    if name := endpoint.api_key_env:
        if key := os.environ.get(name, "").strip():
            return key
        raise DocentError(f"The model {endpoint.model} needs {name}. Put it in .env beside the config.")
    family, host = _place(endpoint)
    if family in _SIGNED:
        return None
    usual = _usual_key(endpoint, family)
    others = [each for each in configured if _place(each) != (family, host) and not _is_same_server(each, host)]
    if not _is_providers_own(endpoint) and any(_may_own(each, family, usual) for each in others):
        return NO_KEY
    borrows = family in (*openai_compatible_providers, "openai_like")
    return usual or (NO_KEY if family == "openai" or (borrows and others) else None)


def _place(endpoint: Endpoint) -> tuple[str, str]:
    """The providers that share its usual key, and its host."""
    _, provider, base = route(endpoint)
    return "openai" if provider in _OPENAI else provider, urlsplit(base or "").netloc.lower()


def _is_same_server(endpoint: Endpoint, host: str) -> bool:
    return bool(host) and _place(endpoint)[1] == host


def _is_providers_own(endpoint: Endpoint) -> bool:
    """Whether it is at the address that its provider has when none is given."""
    if not endpoint.api_base:
        return True
    try:
        return _place(endpoint) == _place(Endpoint(model=endpoint.model))
    except DocentError:  # Only its address told the provider.
        return False


def _usual_key(endpoint: Endpoint, family: str) -> str | None:
    found: str | None = litellm.get_llm_provider(endpoint.model or "", api_base=endpoint.api_base)[2]
    return (found or os.environ.get(f"{family.upper()}_API_KEY", "")).strip() or None


def _may_own(other: Endpoint, family: str, key: str | None) -> bool:
    return _place(other)[0] == family or bool(key and os.environ.get(other.api_key_env or "", "").strip() == key)
