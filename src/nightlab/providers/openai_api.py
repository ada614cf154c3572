"""OpenAI's API."""

import os
import re
from typing import Any

from nightlab.providers.chat_completions import ChatProvider
from nightlab.providers.provider import ModelRequest
from nightlab.providers.wire import cached_blocks

_ACCOUNT_HEADERS = {"OPENAI_ORG_ID": "OpenAI-Organization", "OPENAI_PROJECT_ID": "OpenAI-Project"}


def caches_at_marks(request: ModelRequest) -> bool:
    """From gpt-5.6 on, a prompt is cached only whole or up to a mark. Whole suits the turns of a model with tools."""
    version = re.match(r"(?:openai/)?gpt-(\d+)(?:\.(\d+))?", request.model)
    return bool(version and (int(version[1]), int(version[2] or 0)) >= (5, 6) and not request.prompt.tools)


class OpenAIProvider(ChatProvider):
    """OpenAI's models, or those of whichever server OPENAI_BASE_URL names."""

    address_variable, default_address = "OPENAI_BASE_URL", "https://api.openai.com/v1"
    key_variables = ("OPENAI_API_KEY",)

    def headers(self) -> dict[str, str]:
        account = {header: os.environ[name] for name, header in _ACCOUNT_HEADERS.items() if os.environ.get(name)}
        return super().headers() | account

    def body(self, request: ModelRequest) -> dict[str, Any]:
        body = super().body(request)
        if self.address == self.default_address and caches_at_marks(request):  # another server may refuse the fields
            system, user = body["messages"]
            mark = {"prompt_cache_breakpoint": {"mode": "explicit"}}
            system["content"], user["content"] = cached_blocks(request, mark)
            body["prompt_cache_options"] = {"mode": "explicit"}  # else the whole brief is stored too, at a higher price
        return body
