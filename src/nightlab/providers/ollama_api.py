"""Ollama, through its native API: its OpenAI endpoint cannot set the context, and cuts prompts in silence."""

import json
from typing import Any
from urllib.parse import urlsplit

from pydantic import BaseModel

from nightlab.providers.chat_completions import chat_of
from nightlab.providers.config import ModelsConfig
from nightlab.providers.provider import Billing, ModelError, ModelRequest, Reply, Stop, ToolCall, Usage
from nightlab.providers.wire import HttpProvider, at

_REPLY_ROOM = 8192  # tokens, unless max_tokens says otherwise
_PORT = 11434


class _Call(BaseModel):
    name: str = at("function", "name", default="")
    arguments: Any = at("function", "arguments")


class _Message(BaseModel):
    content: str | None = None
    tool_calls: list[_Call] | None = None


class _Chat(BaseModel):
    message: _Message
    native: Any = at("message")
    model: str | None = None
    done_reason: str | None = None
    prompt_eval_count: int | None = None
    eval_count: int | None = None


class _Card(BaseModel):
    model_info: dict[str, object] = {}
    architecture: str | None = at("model_info", "general.architecture")
    capabilities: list[str] = []


class OllamaProvider(HttpProvider):
    """Models that Ollama serves. They cost nothing."""

    address_variable, default_address = "OLLAMA_HOST", f"http://127.0.0.1:{_PORT}"
    key_variables = ("OLLAMA_API_KEY",)
    if_unreachable = "is `ollama serve` running?"

    def __init__(self, config: ModelsConfig) -> None:
        super().__init__(config, _url(config.address(self.address_variable) or ""))
        self.billing = Billing(free=True, local=True, address=self.address)

    async def complete(self, request: ModelRequest) -> Reply:
        prompt, card = request.prompt, await self._card(request.model)
        context = _context(request, card)
        options = self.config.model_dump(include={"temperature", "top_p"}, exclude_none=True)
        body: dict[str, object] = {
            "model": request.model,
            **chat_of(prompt, lambda call: {"tool_name": call.name}),
            "options": options | {"num_ctx": context, "num_predict": request.max_tokens or context},
            "stream": False,
            "truncate": False,  # else it cuts a long prompt
            "shift": False,  # else it forgets the prompt's start during a long reply
        }
        if (effort := self.config.reasoning_effort) == "none":
            body["think"] = False
        elif effort and "thinking" in card.capabilities:  # any other model refuses it; only gpt-oss has levels
            body["think"] = effort if card.architecture == "gptoss" else True
        try:
            chat = self.read(_Chat, (await self.post("/api/chat", body))[0])
        except ModelError as error:
            hint = f"; try `ollama pull {request.model}`" if error.kind == "unknown_model" else ""
            if "context length" in str(error):
                hint = f" of {context} tokens; use a model with a longer context"
            raise ModelError(error.kind, f"{error}{hint}", reset_after=error.reset_after, cost=0.0) from error
        read = chat.prompt_eval_count
        if read and read >= context:  # a server that does not know `truncate`
            raise ModelError("refused", f"Ollama cut the brief to the context of {read} tokens")
        usage = Usage(read, chat.eval_count or 0) if read else None
        stop: Stop = "length" if chat.done_reason == "length" else "end"
        calls = [ToolCall("", call.name, json.dumps(call.arguments or {})) for call in chat.message.tool_calls or ()]
        native = chat.native if calls else None
        return Reply(chat.message.content or "", stop, chat.model, usage, cost=0.0, calls=calls, native=native)

    async def _card(self, model: str) -> _Card:
        try:
            return self.read(_Card, (await self.post("/api/show", {"model": model}))[0])
        except ModelError:  # the chat request fails in the same way, and says why
            return _Card()


def _url(host: str) -> str:
    """OLLAMA_HOST may lack the scheme, the port or the host."""
    if "://" in host:
        return host
    parts = urlsplit(f"//{host}")
    place = parts.netloc if parts.hostname else f"127.0.0.1{parts.netloc}"
    port = "" if ":" in place.rpartition("]")[2] else f":{_PORT}"
    return f"http://{place}{port}{parts.path}"


def _context(request: ModelRequest, card: _Card) -> int:
    """A context that should hold the brief and the reply. Only the server can count, and it refuses."""
    text = str(request.prompt.retold())
    # Code has about three bytes a token, but many tokenizers give each digit a token of its own.
    brief = request.prompt.size // 2 + sum(map(str.isdigit, text))
    # A power of two, since each new size reloads the model.
    context = 1 << (brief + (request.max_tokens or _REPLY_ROOM)).bit_length()
    longest = card.model_info.get(f"{card.architecture}.context_length")
    return min(context, longest) if longest and isinstance(longest, int) else context
