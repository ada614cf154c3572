"""What a reply's headers and extra fields show of who really answered: a paid service, or a server of the user's."""

import contextlib
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pydantic_core import from_json

from nightlab.errors import InputError
from nightlab.providers.addresses import is_local
from nightlab.providers.provider import Origin, Reply

# Of OpenAI, Anthropic, Azure, Bedrock and Cloudflare. Not openai-processing-ms, which llama-cpp-python sends too.
_HOSTED_HEADERS = {"openai-organization", "anthropic-organization-id", "apim-request-id", "x-amzn-requestid", "cf-ray"}
# What LiteLLM, Portkey, Helicone and Bifrost call the servers that people run themselves.
_OWN_SERVERS = {"ollama", "ollama_chat", "vllm", "hosted_vllm", "sgl", "lm_studio", "llamafile", "triton"}


def as_served(reply: Reply, headers: Mapping[str, str], content: bytes) -> Reply:
    """The reply with what a proxy has added: the cost, the model behind an alias, and the kind of its origin."""
    body: dict[str, Any] = {}
    with contextlib.suppress(ValueError):  # a stream
        body = found if isinstance(found := from_json(content), dict) else {}
    cost = cost_in(headers) if reply.cost is None else reply.cost
    behind = headers.get("x-litellm-model-name") or headers.get("helicone-model") or ""
    model = behind.rpartition("/")[2] if behind and cost is None else reply.model  # only its price is wanted
    return replace(reply, cost=cost, model=model, origin=_origin(headers, body))


def cost_in(headers: Mapping[str, str]) -> float | None:
    """What a LiteLLM proxy reports. It says 0 where it knows no price."""
    with contextlib.suppress(ValueError):
        return float(headers.get("x-litellm-response-cost", "")) or None
    return None


def _origin(headers: Mapping[str, str], body: dict[str, Any]) -> Origin | None:
    upstream = headers.get("x-litellm-model-api-base")
    passed_on = {name.lower().removeprefix("llm_provider-") for name in headers}  # LiteLLM's prefix
    if passed_on & _HOSTED_HEADERS or (upstream and _is_hosted(upstream)):
        return "hosted"
    provider = _provider(headers, body).lower()
    if provider in _OWN_SERVERS or _is_own_server(headers, body):
        return "own"
    return "hosted" if provider and not upstream else None  # a local upstream may be called "openai" for its protocol


def _is_hosted(address: str) -> bool:
    with contextlib.suppress(InputError):
        return not is_local(address, has_key=False)
    return False


def _provider(headers: Mapping[str, str], body: dict[str, Any]) -> str:
    """The proxy's name for the service that it has called."""
    if named := headers.get("x-portkey-provider") or headers.get("helicone-provider"):
        return named
    match body:
        case {"provider": str(named)} | {"extra_fields": {"provider": str(named)}}:  # OpenRouter, Portkey; Bifrost
            return named
    return headers.get("x-litellm-model-name", "").partition("/")[0]


def _is_own_server(headers: Mapping[str, str], body: dict[str, Any]) -> bool:
    match body:
        case {"system_fingerprint": "fp_ollama"} | {"timings": {"predicted_n": _}}:  # Ollama; llama.cpp
            return True
        case {"prompt_logprobs": _}:  # vLLM
            return True
        case {"stats": dict(), "system_fingerprint": fingerprint, "model": model}:  # LM Studio
            return bool(fingerprint == model)
    return headers.get("server") == "llama.cpp"
