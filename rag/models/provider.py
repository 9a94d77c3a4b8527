"""litellm: what it knows about a model, and which key it is sent. Import it late, and off the event loop."""

import ipaddress
import logging
import os
import re
import warnings
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

import httpx
import litellm
from litellm.constants import openai_compatible_providers
from litellm.router import Router

from rag.errors import DocentError
from rag.models.budget import Spend
from rag.settings import Endpoint

__all__ = ["Deployment", "Router", "deployment", "litellm"]

log = logging.getLogger(__name__)

litellm.suppress_debug_info = True
litellm.drop_params = True
litellm.disable_hf_tokenizer_download = True
# For a `huggingface/` model it asks the Hub about the window, even offline and at a server of one's own.
vars(litellm.utils)["_get_max_position_embeddings"] = lambda model_name: None
for _name in ("LiteLLM", "LiteLLM Router"):
    logging.getLogger(_name).setLevel(logging.CRITICAL)
# litellm builds each request in a thread. If the call is dropped meanwhile, nothing is left to await the request.
warnings.filterwarnings("ignore", r"coroutine '\w+\.(acompletion|async_\w+)\w*' was never awaited", RuntimeWarning)
warnings.filterwarnings("ignore", ".*`ReadOnly` qualifier", UserWarning)

# A copy, since a router adds each model that it is given to the map, as if it were known and free.
_MODELS = {name: dict(entry) for name, entry in litellm.model_cost.items()}
_SMALL_WINDOW = 4096  # what Ollama and llama.cpp give a model unless told otherwise

NO_KEY = "none"  # Given no key at all, litellm looks for one, and ends up at OPENAI_API_KEY.
OPENAI_LIKE = ("openai", "custom_openai", "text-completion-openai", "aiohttp_openai")
_SIGNED = ("bedrock", "sagemaker", "vertex_ai")  # They use the cloud's own credentials.
_GATEWAYS = ("openrouter", "vercel_ai_gateway")  # They name a model maker/model, and charge about the maker's price.
_CLOSED = ("openai", "anthropic", "gemini", "vertex_ai-language-models", "xai")  # Nobody runs their models at home.
_SELLERS = ("openai", "system", "anthropic", "google", "xai", "azure", "openrouter")  # as a model's `owned_by`
_PRIVATE_NAMES = (".local", ".localhost", ".internal", ".lan", ".home.arpa", ".ts.net")
_MAKERS_KEYS = {  # the form of the keys that a provider issues, and its domain
    "openai": ("sk-(proj|svcacct|admin)-|sk-.*T3BlbkFJ", "openai.com"),
    "anthropic": ("sk-ant-", "anthropic.com"),
    "gemini": ("AIza", "googleapis.com"),
    "openrouter": ("sk-or-", "openrouter.ai"),
    "groq": ("gsk_", "groq.com"),
    "xai": ("xai-", "x.ai"),
}


@dataclass(frozen=True)
class Deployment:
    parameters: dict[str, Any] = field(repr=False)  # with its key
    is_local: bool
    window: int
    prices: tuple[float, float] | None  # dollars a token, in and out; None if unknown
    search_price: float = 0  # Some rerankers charge by the query.
    known: Mapping[str, Any] = field(default_factory=dict)  # its entry in litellm's map

    def spend(self, tokens_in: int, tokens_out: int) -> Spend:
        if self.prices is None:
            return Spend(tokens=tokens_in + tokens_out)
        return Spend(self.prices[0] * tokens_in + self.prices[1] * tokens_out)


def deployment(endpoint: Endpoint, window: int | None, configured: Collection[Endpoint] = ()) -> Deployment:
    """Looks up an endpoint's key, window and prices. `configured`, all in use, decide whose key is whose."""
    model, (name, provider, base) = endpoint.model or "", route(endpoint)
    is_local, key = _is_local(base, provider), api_key(endpoint, configured)
    needs_usual_key = not (is_local or endpoint.api_base or endpoint.api_key_env)
    if needs_usual_key and (missing := litellm.validate_environment(model)["missing_keys"]):
        raise DocentError(f"The model {model} needs {' and '.join(missing)}. Put it in .env beside the config.")
    parameters = {"model": model, "api_base": endpoint.api_base, **endpoint.parameters}
    parameters |= {each: value for each, value in (("api_key", key), ("base_model", endpoint.base_model)) if value}
    known = _entry(endpoint, name, provider, is_local)
    is_free = is_local and not known
    if is_free and base and not endpoint.price and not provider.startswith("ollama"):
        is_free, known = _behind_alias(base, name, key)
    prices, search_price = None, 0 if endpoint.price else known.get("input_cost_per_query") or 0
    if endpoint.price:
        prices = endpoint.price[0] / 1e6, endpoint.price[1] / 1e6
    elif "input_cost_per_token" in known or search_price:
        prices = known.get("input_cost_per_token", 0), known.get("output_cost_per_token", 0)
    elif is_free:
        prices = 0, 0
    # What is known to be paid for at a local address is behind a proxy.
    is_local = is_local and (prices == (0, 0) or not (prices or known)) and not search_price
    if not is_local:
        window = window or known.get("max_input_tokens") or 2 * _SMALL_WINDOW
    if provider.startswith("ollama"):  # It cuts a longer prompt without a word.
        window = parameters.setdefault("num_ctx", window or _SMALL_WINDOW)
    return Deployment(parameters, is_local, window or _served_window(base, name, key), prices, search_price, known)


def _entry(endpoint: Endpoint, name: str, provider: str, is_local: bool) -> Mapping[str, Any]:
    """What litellm's map says of the model. Empty if it lacks the model, or only a hosted one shares its name."""
    if base := endpoint.base_model:
        if (known := _look_up(base, base.partition("/")[2])) or endpoint.price:
            return known
        raise DocentError(f'litellm does not know the base_model "{base}". Correct it, or give the price too.')
    known = _look_up(endpoint.model or "", name)
    if provider in _GATEWAYS and not known:
        bare = name.rpartition("/")[2]
        return _look_up(bare, bare.replace(".", "-"))
    is_paid = known.get("input_cost_per_token") or known.get("input_cost_per_query")
    return known if not is_local or (is_paid and known.get("litellm_provider") in (provider, *_CLOSED)) else {}


def _look_up(*names: str) -> Mapping[str, Any]:
    return next((_MODELS[name] for name in names if name in _MODELS), {})


def _behind_alias(api_base: str, name: str, key: str | None) -> tuple[bool, Mapping[str, Any]]:
    """Asks a local server whether it is a proxy. Gives whether the model is free, and its entry if that is known."""
    try:
        owners = {str(each.get("owned_by")).lower() for each in _listed(api_base, "models", key) if each["id"] == name}
        if owners.isdisjoint(_SELLERS):  # LiteLLM's proxy says "openai" of every model.
            return True, {}
        served = [each for each in _listed(api_base, "model/info", key) if each["model_name"] == name]
        entries = [{k: v for k, v in each["model_info"].items() if v is not None} for each in served]
        if paid := [each for each in entries if each.get("input_cost_per_token")]:
            return False, max(paid, key=lambda each: each.get("output_cost_per_token", 0))
        routes = [each["litellm_params"] for each in served]
        return bool(routes) and all(_is_local(to.get("api_base"), to["model"].partition("/")[0]) for to in routes), {}
    except httpx.HTTPError:  # It may be a proxy that has not started yet.
        return False, {}
    except (LookupError, TypeError, AttributeError):
        return True, {}


def _listed(api_base: str, path: str, key: str | None) -> list[Any]:
    """Empty if the server has no such list. Raises if it does not answer."""
    headers = {"Authorization": f"Bearer {key}"} if key and key != NO_KEY else {}
    response = httpx.get(f"{api_base.rstrip('/')}/{path}", headers=headers, timeout=2)
    if response.status_code in (502, 503, 504):
        response.raise_for_status()
    try:
        return list(response.json()["data"])
    except (LookupError, TypeError, ValueError):
        return []


def _served_window(api_base: str | None, name: str, key: str | None) -> int:
    """vLLM and llama.cpp say in their list of models how large a window they were started with."""
    try:
        models = _listed(api_base or "", "models", key)
        model = next((each for each in models if each["id"] == name), models[0])
        return int(model.get("max_model_len") or model["meta"]["n_ctx"])
    except (httpx.HTTPError, LookupError, TypeError, ValueError):
        return _SMALL_WINDOW


def _is_local(api_base: str | None, provider: str) -> bool:
    host = urlsplit(api_base or "").hostname
    if host is None:
        return provider in ("ollama", "ollama_chat", "lm_studio", "llamafile")
    try:
        return not ipaddress.ip_address(host).is_global  # This includes Tailscale's range, which is_private lacks.
    except ValueError:
        return "." not in host or host.endswith(_PRIVATE_NAMES)


def route(endpoint: Endpoint) -> tuple[str, str, str | None]:
    """The model's bare name, its provider, and its address where that is known."""
    try:
        name, provider, _, base = litellm.get_llm_provider(endpoint.model or "", api_base=endpoint.api_base)
    except Exception as error:
        raise DocentError(
            f'The model name "{endpoint.model}" has no provider that litellm knows. Write it as provider/model, '
            "such as openai/gpt-6-luna or ollama_chat/llama3.2."
        ) from error
    if provider == "openai" and not base:
        base = os.environ.get("OPENAI_BASE_URL") or os.environ.get("OPENAI_API_BASE") or "https://api.openai.com/v1"
    return name, provider, endpoint.api_base or base


def api_key(endpoint: Endpoint, configured: Collection[Endpoint]) -> str | None:
    """The key that it names. Else its provider's usual key, unless that may be meant for another host.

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
    issuer = "openai" if borrows and not usual else family
    if _is_foreign(usual or os.environ.get(f"{issuer.upper()}_API_KEY", "").strip(), issuer, endpoint):
        log.warning(
            "%s is sent no key, since the one in %s_API_KEY was not issued by %s. Name its key with `api_key_env`.",
            *(endpoint.model, issuer.upper(), urlsplit(route(endpoint)[2] or "").hostname or family),
        )
        return NO_KEY
    return usual or (NO_KEY if family == "openai" or (borrows and others) else None)


def _is_foreign(key: str, issuer: str, endpoint: Endpoint) -> bool:
    """Whether the key is plainly the issuer's own, and the endpoint neither the issuer's nor the operator's."""
    if issuer not in _MAKERS_KEYS or (not endpoint.api_base and _place(endpoint)[0] == issuer):
        return False
    (form, domain), (_, provider, base) = _MAKERS_KEYS[issuer], route(endpoint)
    is_issuers = f".{urlsplit(base or '').hostname}".endswith(f".{domain}")
    return bool(re.match(form, key)) and not is_issuers and not _is_local(base, provider)


def _place(endpoint: Endpoint) -> tuple[str, str]:
    """The providers that share its usual key, and its host."""
    _, provider, base = route(endpoint)
    return "openai" if provider in OPENAI_LIKE else provider, urlsplit(base or "").netloc.lower()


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
