"""Google's Gemini API, with a key."""

import json
from typing import Any, ClassVar
from urllib.parse import quote

from pydantic import BaseModel, NonNegativeInt

from nightlab.providers.provider import ModelError, ModelRequest, Reply, Stop, ToolCall, Usage
from nightlab.providers.proxies import as_served
from nightlab.providers.wire import HttpProvider, at

_FILTERS = ("SAFETY", "RECITATION", "LANGUAGE", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "MODEL_ARMOR")
_STOPS: dict[str | None, Stop] = {"STOP": "end", "MAX_TOKENS": "length", **dict.fromkeys(_FILTERS, "filtered")}


class _Part(BaseModel):
    text: str = ""
    thought: bool = False
    function: str | None = at("functionCall", "name")
    arguments: dict[str, Any] | None = at("functionCall", "args")
    call_id: str = at("functionCall", "id", default="")


class _Generated(BaseModel):
    model: str | None = at("modelVersion")
    blocked: str | None = at("promptFeedback", "blockReason")
    candidates: list[dict[str, Any]] = []
    parts: list[_Part] = at("candidates", 0, "content", "parts", default=[])
    native: Any = at("candidates", 0, "content", "parts")
    finish_reason: str | None = at("candidates", 0, "finishReason")
    read: NonNegativeInt = at("usageMetadata", "promptTokenCount", default=0)  # the cached ones included
    cached: NonNegativeInt = at("usageMetadata", "cachedContentTokenCount", default=0)
    written: NonNegativeInt = at("usageMetadata", "candidatesTokenCount", default=0)  # without the thinking
    thought: NonNegativeInt = at("usageMetadata", "thoughtsTokenCount", default=0)


class GoogleProvider(HttpProvider):
    """Gemini's models. It uses v1beta, which has the newest. The server caches a prompt's start unasked."""

    address_variable, default_address = "GOOGLE_GEMINI_BASE_URL", "https://generativelanguage.googleapis.com"
    key_variables = ("GOOGLE_API_KEY", "GEMINI_API_KEY")
    bad_requests: ClassVar = {"API_KEY_INVALID": "auth"}

    def headers(self) -> dict[str, str]:
        return {"x-goog-api-key": self.key} if self.key else {}

    async def complete(self, request: ModelRequest) -> Reply:
        settings: dict[str, object] = {
            "temperature": self.config.temperature,
            "topP": self.config.top_p,
            "maxOutputTokens": request.max_tokens,
        }
        if effort := self.config.reasoning_effort:
            thinking = {"thinkingBudget": 0} if effort == "none" else {"thinkingLevel": effort.upper()}
            settings["thinkingConfig"] = thinking
        body: dict[str, Any] = {
            "systemInstruction": {"parts": [{"text": request.prompt.system}]},
            "contents": [{"role": "user", "parts": [{"text": request.prompt.user}]}],
            "generationConfig": {name: value for name, value in settings.items() if value is not None},
        }
        for turn in request.prompt.turns:
            results = [_response(call, result) for call, result in turn.answered]
            body["contents"] += [{"role": "model", "parts": turn.native}, {"role": "user", "parts": results}]
        if tools := request.prompt.tools:
            each = [{"name": t.name, "description": t.description, "parametersJsonSchema": t.parameters} for t in tools]
            body["tools"] = [{"functionDeclarations": each}]
        model = quote(request.model.removeprefix("models/"), safe="")
        content, headers = await self.post(f"/v1beta/models/{model}:generateContent", body)
        return as_served(self._reply(self.read(_Generated, content)), headers, content)

    def _reply(self, answer: _Generated) -> Reply:
        read, written = answer.read, answer.written + answer.thought
        usage = Usage(read, written, min(answer.cached, read)) if read else None
        if answer.blocked:
            return Reply("", "filtered", answer.model, usage)
        if not answer.candidates:
            raise ModelError("garbage", f"the answer from {self.host} has no candidate")
        text = "".join(part.text for part in answer.parts if not part.thought)
        # For any other reason, such as a malformed call of a tool, the reply is paid for and is not whole.
        stop = _STOPS.get(answer.finish_reason or "STOP", "filtered")
        calls = [ToolCall(p.call_id, p.function, json.dumps(p.arguments or {})) for p in answer.parts if p.function]
        return Reply(text, stop, answer.model, usage, calls=calls, native=answer.native if calls else None)


def _response(call: ToolCall, result: str) -> dict[str, Any]:
    response = {"name": call.name, "response": {"output": result}}
    return {"functionResponse": response | {"id": call.id} if call.id else response}
