"""Anthropic's Messages API, with a key."""

import contextlib
import json
from typing import Any, ClassVar

from pydantic import BaseModel, Field, NonNegativeInt

from nightlab.providers.provider import ModelError, ModelRequest, Reply, Stop, ToolCall, Usage
from nightlab.providers.proxies import as_served
from nightlab.providers.wire import HttpProvider, cached_blocks

_VERSION = "2026-10-21"  # it has no temperature and no top_p
_USUAL_CAP = 32_000  # the API demands one
_STOPS: dict[str, Stop] = {"max_tokens": "length", "model_context_window_exceeded": "length", "refusal": "filtered"}
_STATUSES = {"invalid_request_error": 400, "rate_limit_error": 429, "timeout_error": 504, "overloaded_error": 529}


class AnthropicUsage(BaseModel):
    """Tokens as Anthropic counts them, in its API and in its CLI."""

    input_tokens: NonNegativeInt | None = None  # without those read from the cache and written to it
    output_tokens: NonNegativeInt | None = None
    cache_read_input_tokens: NonNegativeInt | None = None
    cache_creation_input_tokens: NonNegativeInt | None = None

    def billed(self) -> Usage | None:
        cached, stored = self.cache_read_input_tokens or 0, self.cache_creation_input_tokens or 0
        if self.input_tokens is None or self.output_tokens is None:
            return None
        return Usage(self.input_tokens + cached + stored, self.output_tokens, cached, stored)


class _Part(BaseModel, extra="allow"):
    """A block of content, a change to one or to the message, or an error."""

    type: str = ""
    text: str = ""
    thinking: str = ""
    signature: str = ""
    id: str = ""  # of a call of a tool, like the next three
    name: str = ""
    input: Any = None
    partial_json: str = Field(default="", exclude=True)
    stop_reason: str | None = None

    def extend(self, delta: "_Part") -> None:
        for field in ("text", "thinking", "signature", "partial_json"):
            if piece := getattr(delta, field):
                setattr(self, field, getattr(self, field) + piece)


class AnthropicMessage(BaseModel):
    """A model's whole reply."""

    model: str | None = None
    content: list[_Part] = []
    stop_reason: str | None = None
    usage: AnthropicUsage = AnthropicUsage()

    @property
    def calls(self) -> list[ToolCall]:
        """The tools that it calls."""
        return [ToolCall(p.id, p.name, json.dumps(p.input)) for p in self.content if p.type == "tool_use"]


class _Event(BaseModel):
    type: str
    message: AnthropicMessage = AnthropicMessage()
    content_block: _Part = _Part()
    delta: _Part = _Part()
    usage: AnthropicUsage = AnthropicUsage()
    error: _Part = _Part()


class AnthropicProvider(HttpProvider):
    """Claude's models, billed to an API key. A reply is streamed, since networks drop a connection that stays idle."""

    address_variable, default_address = "ANTHROPIC_BASE_URL", "https://api.anthropic.com"
    key_variables = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")
    bad_requests: ClassVar = {"credit balance": "quota", "usage limits": "quota"}

    def headers(self) -> dict[str, str]:
        headers = super().headers() | {"anthropic-version": _VERSION}
        if self.key and self.address != self.default_address:  # a gateway may know only the older header
            headers["x-api-key"] = self.key
        return headers

    async def complete(self, request: ModelRequest) -> Reply:
        system, user = cached_blocks(request)
        messages: list[dict[str, Any]] = [{"role": "user", "content": user}]
        for turn in request.prompt.turns:
            results = [{"type": "tool_result", "tool_use_id": c.id, "content": text} for c, text in turn.answered]
            messages += [{"role": "assistant", "content": turn.native}, {"role": "user", "content": results}]
        body: dict[str, object] = {
            "model": request.model,
            "system": system,
            "messages": messages,
            "max_tokens": request.max_tokens or _USUAL_CAP,
            "stream": True,
        }
        if tools := request.prompt.tools:
            body["tools"] = [
                {"name": t.name, "description": t.description, "input_schema": t.parameters} for t in tools
            ]
            messages[-1]["content"][-1]["cache_control"] = {"type": "ephemeral"}  # for the next turn
        if self.config.reasoning_effort:
            body["output_config"] = {"effort": self.config.reasoning_effort}
        content, headers = await self.post("/v1/messages", body)
        streamed = headers.get("content-type", "").startswith("text/event-stream")  # a gateway may not stream
        message = self._join(content) if streamed else self.read(AnthropicMessage, content)
        if not message.stop_reason:
            raise ModelError("garbage", f"{self.host} did not finish its message")
        text = "".join(part.text for part in message.content)
        blocks = [p.model_dump(exclude_unset=True) for p in message.content if p.type != "text" or p.text.strip()]
        stop, calls = _STOPS.get(message.stop_reason, "end"), message.calls
        reply = Reply(text, stop, message.model, message.usage.billed(), calls=calls, native=blocks if calls else None)
        return as_served(reply, headers, content)

    def _join(self, stream: bytes) -> AnthropicMessage:
        message = AnthropicMessage()
        for line in stream.splitlines():
            if not line.startswith(b"data:"):
                continue
            event = self.read(_Event, line.removeprefix(b"data:"))
            if event.type == "message_start":
                message = event.message
            elif event.type == "content_block_start":
                message.content.append(event.content_block)
            elif event.type == "content_block_delta":
                message.content = message.content or [_Part(type="text")]
                message.content[-1].extend(event.delta)
            elif event.type == "content_block_stop" and message.content:
                with contextlib.suppress(ValueError):  # there is none, or it was cut off
                    message.content[-1].input = json.loads(message.content[-1].partial_json)
            elif event.type == "message_delta":  # its counts are totals so far
                message.stop_reason = event.delta.stop_reason
                message.usage = message.usage.model_copy(update=event.usage.model_dump(exclude_none=True))
            elif event.type == "error":
                status = _STATUSES.get(event.error.type, 500)
                error = self.failure(status, line.removeprefix(b"data:").decode(), {})
                if message.content:  # what was written may be billed
                    error.cost = None
                raise error
        return message
