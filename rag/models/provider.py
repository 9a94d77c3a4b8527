"""litellm, and what it knows about one model. Importing this takes seconds: do it late, and off the event loop."""

import ipaddress
import logging
import os
import warnings
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

import httpx

from rag.errors import DocentError
from rag.models.budget import Spend
from rag.settings import Endpoint

# Read as litellm is imported: fetch no price list, and load no .env from a parent folder.
os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")
os.environ.setdefault("LITELLM_MODE", "PRODUCTION")

import litellm
from litellm.router import Router

__all__ = ["Deployment", "Router", "deployment", "litellm"]

litellm.suppress_debug_info = True
litellm.drop_params = True
litellm.disable_hf_tokenizer_download = True
for _name in ("LiteLLM", "LiteLLM Router"):
    logging.getLogger(_name).setLevel(logging.CRITICAL)
# litellm builds each request in a thread. If the call is dropped meanwhile, nothing is left to await the request.
warnings.filterwarnings("ignore", r"coroutine '\w+\.(acompletion|async_\w+)\w*' was never awaited", RuntimeWarning)
warnings.filterwarnings("ignore", ".*`ReadOnly` qualifier", UserWarning)

_SMALL_WINDOW = 4096  # what Ollama and llama.cpp give a model unless told otherwise


@dataclass(frozen=True)
class Deployment:
    parameters: dict[str, Any]
    is_local: bool
    window: int
    prices: tuple[float, float] | None  # dollars a token, in and out; None if unknown

    def spend(self, tokens_in: int, tokens_out: int) -> Spend:
        if self.prices is None:
            return Spend(tokens=tokens_in + tokens_out)
        return Spend(self.prices[0] * tokens_in + self.prices[1] * tokens_out)


def deployment(endpoint: Endpoint, window: int | None) -> Deployment:
    model = endpoint.model or ""
    try:
        name, provider, _, default_base = litellm.get_llm_provider(model, api_base=endpoint.api_base)
    except Exception as error:
        raise DocentError(
            f'The model name "{model}" has no provider that litellm knows. Write it as provider/model, '
            "such as openai/gpt-4o-mini or ollama_chat/llama3.2."
        ) from error
    parameters: dict[str, Any] = {"model": model, "api_base": endpoint.api_base}
    is_local = _is_local(endpoint.api_base or default_base, provider)
    if not is_local and not endpoint.api_base and (missing := litellm.validate_environment(model)["missing_keys"]):
        raise DocentError(f"The model {model} needs {' and '.join(missing)}. Put it in .env beside the config.")
    if provider == "openai" and endpoint.api_base and not os.environ.get("OPENAI_API_KEY"):
        parameters["api_key"] = "none"  # The client insists on one, though a server of one's own may not.
    known = litellm.model_cost.get(model) or litellm.model_cost.get(name) or {}
    # A hosted model's name at a private address is a proxy, and costs the same.
    if is_local and not (known.get("input_cost_per_token") and known.get("litellm_provider") == provider):
        if provider.startswith("ollama"):  # It cuts a longer prompt without a word.
            parameters["num_ctx"] = window = window or _SMALL_WINDOW
        return Deployment(parameters, True, window or _served_window(endpoint.api_base, name), (0, 0))
    is_priced = "input_cost_per_token" in known
    prices = (known["input_cost_per_token"], known.get("output_cost_per_token", 0)) if is_priced else None
    return Deployment(parameters, False, window or known.get("max_input_tokens") or 2 * _SMALL_WINDOW, prices)


def _served_window(api_base: str | None, name: str) -> int:
    """vLLM and llama.cpp say in their list of models how large a window they were started with."""
    try:
        models = httpx.get(f"{api_base}/models", timeout=2).json()["data"]
        model = next((each for each in models if each["id"] == name), models[0])
        return int(model.get("max_model_len") or model["meta"]["n_ctx"])
    except (httpx.HTTPError, LookupError, TypeError, ValueError):
        return _SMALL_WINDOW


def _is_local(api_base: str | None, provider: str) -> bool:
    host = urlsplit(api_base or "").hostname
    if host is None:
        return provider in ("ollama", "ollama_chat", "lm_studio", "llamafile")
    try:
        return ipaddress.ip_address(host).is_private
    except ValueError:
        return "." not in host or host.endswith((".local", ".internal", ".lan"))
