"""OpenRouter: many vendors' models under one key."""

from typing import Any

from nightlab.providers.chat_completions import ChatProvider
from nightlab.providers.openai_api import caches_at_marks
from nightlab.providers.provider import ModelRequest
from nightlab.providers.wire import cached_blocks


class OpenRouterProvider(ChatProvider):
    """It reports each call's cost itself."""

    address_variable, default_address = "OPENROUTER_BASE_URL", "https://openrouter.ai/api/v1"
    key_variables = ("OPENROUTER_API_KEY",)

    def body(self, request: ModelRequest) -> dict[str, Any]:
        body = super().body(request)
        if effort := body.pop("reasoning_effort", None):
            body["reasoning"] = {"effort": effort}
        if request.model.startswith("anthropic/") or caches_at_marks(request):  # OpenRouter translates the marks
            system, user, *_ = body["messages"]
            system["content"], user["content"] = cached_blocks(request)
            if request.prompt.tools:  # up to the last message
                body["cache_control"] = {"type": "ephemeral"}
        return body
