"""OpenAI's chat completions, which LM Studio, llama.cpp, vLLM and most hosted APIs speak too."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import asdict, replace
from typing import Any

from pydantic import BaseModel, NonNegativeInt

from nightlab.providers.config import Endpoint, ModelsConfig
from nightlab.providers.provider import ModelError, ModelRequest, Prompt, Reply, Stop, ToolCall, Usage, believable_cost
from nightlab.providers.proxies import as_served, cost_in
from nightlab.providers.wire import HttpProvider, at

# How OpenRouter (403) and Azure and OpenAI (400) turn down one prompt for its words.
_MODERATION = re.compile(r"moderation|flagged|content_filter|content_policy|guardrail|request blocked", re.IGNORECASE)
_SENT_BACK = ("content", "tool_calls", "reasoning_content", "reasoning_details", "extra_content")  # of a message


class _Part(BaseModel):
    text: str = ""


class _Call(BaseModel):
    id: str | None = None
    name: str = at("function", "name", default="")
    arguments: str | dict[str, Any] | None = at("function", "arguments")


class _Message(BaseModel):
    content: str | list[_Part] | None = None
    refusal: str | None = None
    tool_calls: list[_Call] | None = None


class _Usage(BaseModel):
    prompt_tokens: NonNegativeInt | None = None
    completion_tokens: NonNegativeInt | None = None
    total_tokens: NonNegativeInt | None = None
    cached: NonNegativeInt | None = at("prompt_tokens_details", "cached_tokens")
    stored: NonNegativeInt | None = at("prompt_tokens_details", "cache_write_tokens")
    thinking: NonNegativeInt | None = at("completion_tokens_details", "reasoning_tokens")
    cost: float | dict[str, Any] | None = None  # OpenRouter's is a number
    total_cost: float | None = at("cost", "total_cost")  # Perplexity's
    is_byok: bool | None = None  # OpenRouter took only a fee, and the vendor bills the user's own key
    upstream_cost: float | None = at("cost_details", "upstream_inference_cost")
    cost_in_usd_ticks: float | None = None  # xAI's


class _Completion(BaseModel):
    message: _Message | None = at("choices", 0, "message")  # a reply that was filtered may have none
    native: dict[str, Any] | None = at("choices", 0, "message")
    finish_reason: str | None = at("choices", 0, "finish_reason")
    choice_error: dict[str, Any] | str | None = at("choices", 0, "error")
    error: dict[str, Any] | str | None = None
    model: str | None = None
    usage: _Usage | None = None


class _Moderated(ModelError):
    """The server has turned down this prompt, and would take another."""


class ChatProvider(HttpProvider):
    """A provider whose server speaks chat completions."""

    def __init__(self, config: ModelsConfig, address: str | None = None) -> None:
        super().__init__(config, address)
        if self.host.endswith(".x.ai"):  # xAI does not count thinking against the cap
            self.billing = replace(self.billing, can_cap=False)
        # OpenAI has retired the name that other servers know.
        is_openai = self.host.endswith(("api.openai.com", ".openai.azure.com"))
        self._cap_name = "max_completion_tokens" if is_openai else "max_tokens"

    def body(self, request: ModelRequest) -> dict[str, Any]:
        """The request in the protocol's words. Servers differ in what they accept, so it has only what is set."""
        prompt = request.prompt
        body = self.config.model_dump(include={"temperature", "top_p", "reasoning_effort"}, exclude_none=True)
        body["model"] = request.model
        body |= chat_of(prompt, lambda call: {"tool_call_id": call.id})
        if request.max_tokens:
            body[self._cap_name] = request.max_tokens
        return body

    async def complete(self, request: ModelRequest) -> Reply:
        body = self.body(request)
        try:
            content, headers = await self.post("/chat/completions", body)
            return as_served(self._reply(self.read(_Completion, content), headers), headers, content)
        except _Moderated as error:
            return Reply("", "filtered", cost=error.cost)
        except ModelError as error:
            if "max_tokens" in body and "max_completion_tokens" in str(error) and "support" in str(error):
                self._cap_name, error.adjusted = "max_completion_tokens", True
            raise

    def failure(self, status: int, text: str, headers: Mapping[str, str]) -> ModelError:
        if status in (400, 403) and _MODERATION.search(text):
            return _Moderated("refused", "the prompt was flagged")
        return super().failure(status, text, headers)

    def _reply(self, completion: _Completion, headers: Mapping[str, str]) -> Reply:
        counted = completion.usage or _Usage()
        usage, cost = _usage(counted), _cost(counted, headers)
        fault = completion.error or completion.choice_error
        if fault or completion.finish_reason == "error":  # after the status has been sent
            code = str(fault.get("code")) if isinstance(fault, dict) else ""
            status = int(code) if re.fullmatch(r"[45]\d\d", code) else 502
            error = self.failure(status, json.dumps({"error": fault or "the model failed while it wrote"}), headers)
            if cost is not None or (usage and usage.output_tokens):
                error.cost = believable_cost(cost)
            raise error
        message = completion.message or _Message()
        stop: Stop = "end"
        if completion.finish_reason == "length":
            stop = "length"
        elif (completion.finish_reason or "").startswith("content_filter") or message.refusal:
            stop = "filtered"
        elif completion.message is None:
            raise ModelError("garbage", f"the answer from {self.host} has no message")
        content = message.content or ""
        text = content if isinstance(content, str) else "".join(part.text for part in content)
        calls = [
            ToolCall(call.id or "", call.name, a if isinstance(a := call.arguments, str) else json.dumps(a or {}))
            for call in message.tool_calls or ()
        ]
        native = {key: value for key, value in (completion.native or {}).items() if key in _SENT_BACK and value}
        return Reply(text, stop, completion.model, usage, cost, calls=calls, native=native if calls else None)


class EndpointProvider(ChatProvider):
    """A server that nightlab.toml names. It is sent no key but its own."""

    def __init__(self, config: ModelsConfig, endpoint: Endpoint) -> None:
        self.key_variables = [endpoint.api_key_env] if endpoint.api_key_env else []
        super().__init__(config, endpoint.base_url)

    def lacking(self) -> str | None:
        return f"set {self.key_variables[0]}" if self.key_variables and not self.key else super().lacking()


def chat_of(prompt: Prompt, answers: Callable[[ToolCall], dict[str, str]]) -> dict[str, Any]:
    """A request's messages and tools. `answers` gives the fields that tie a result to its call."""
    messages = [{"role": "system", "content": prompt.system}, {"role": "user", "content": prompt.user}]
    for turn in prompt.turns:
        messages.append({"role": "assistant", "content": "", **turn.native})
        messages += [{"role": "tool", "content": result, **answers(call)} for call, result in turn.answered]
    tools = [{"type": "function", "function": asdict(tool)} for tool in prompt.tools]
    return {"messages": messages, "tools": tools} if tools else {"messages": messages}


def _usage(counted: _Usage) -> Usage | None:
    read, written = counted.prompt_tokens, counted.completion_tokens
    if not read or (written is None and not counted.total_tokens):
        return None
    # OpenAI counts thinking among the completion's tokens. Gemini and xAI count it only in the total.
    written = max(written or 0, (counted.total_tokens or 0) - read)
    if counted.thinking and counted.thinking > written:
        written += counted.thinking
    cached = min(counted.cached or 0, read)
    return Usage(read, written, cached, min(counted.stored or 0, read - cached))


def _cost(counted: _Usage, headers: Mapping[str, str]) -> float | None:
    if isinstance(counted.cost, dict):
        return counted.total_cost
    if counted.cost is not None:
        return counted.cost + (counted.upstream_cost or 0.0) if counted.is_byok else counted.cost
    if counted.cost_in_usd_ticks is not None:
        return counted.cost_in_usd_ticks / 1e10
    return cost_in(headers)
