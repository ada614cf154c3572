"""A Claude subscription, through Anthropic's CLI."""

import json
import math
import os
import time
from dataclasses import replace
from typing import Annotated, Any, ClassVar

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from nightlab.providers.anthropic_api import AnthropicMessage, AnthropicUsage
from nightlab.providers.cli_process import CliOutput, CliProvider
from nightlab.providers.faults import kind_of_status, seconds_until_reset
from nightlab.providers.provider import Billing, ErrorKind, ModelError, ModelRequest, Overage, Reply, Stop

_TOKEN = "CLAUDE_CODE_OAUTH_TOKEN"  # from `claude setup-token`, which needs a subscription
_FLAGS = (
    *("--max-turns", "1", "--no-session-persistence"),
    *("--strict-mcp-config", "--setting-sources", "", "--tools", ""),
    # The CLI asks the model to go on after a reply that was cut off, and `result` has only the last piece.
    "--verbose",
)
_SWITCHES = (
    # Even with no tools, `@path` in a prompt would send that file, and a candidate can write into a brief.
    *("DISABLE_FILE_MENTIONS", "DISABLE_ATTACHMENTS"),
    *("DISABLE_CLAUDE_MDS", "DISABLE_AUTO_MEMORY", "DISABLE_ENVIRONMENT_INFO", "DISABLE_NONESSENTIAL_TRAFFIC"),
    # Each of these is a second request that the journal would not see.
    *("DISABLE_NONSTREAMING_FALLBACK", "DISABLE_REFUSAL_RETRY", "DISABLE_REFUSAL_FALLBACK", "NO_MODEL_FALLBACK"),
)
_SETTINGS = {f"CLAUDE_CODE_{switch}": "1" for switch in _SWITCHES} | {"CLAUDE_CODE_MAX_RETRIES": "0"}
_EFFORTS = ("low", "medium", "high", "xhigh", "max")
_KINDS: dict[str | None, ErrorKind] = {
    "no_credential": "auth",
    "usage_limit_reached": "quota",
    "connection_failed": "overload",
    "unexpected_response": "garbage",
}
_LOG_IN = "run `claude auth login` and choose your subscription"


class _Login(BaseModel):
    loggedIn: bool
    authMethod: str = "none"
    apiProvider: str = "firstParty"
    apiKeySource: str | None = None


class _Share(BaseModel):
    outputTokens: int = 0


class _Result(BaseModel):
    is_error: bool  # `subtype` says "success" on a failure too
    result: str = ""
    errors: list[str] = []
    stop_reason: str | None = None
    terminal_reason: str | None = None
    api_error: str | None = None
    api_error_status: int | None = None
    total_cost_usd: Annotated[float, Field(ge=0, allow_inf_nan=False)] | None = None
    usage: AnthropicUsage | None = None
    modelUsage: dict[str, _Share] = {}


class _Limit(BaseModel):
    status: str = ""
    resetsAt: int | None = None
    rateLimitType: str | None = None
    isUsingOverage: bool | None = None  # a limit of the plan is used up, and usage credits pay
    overageInUse: bool | None = None  # usage credits pay although no limit is used up


_EVENTS: TypeAdapter[list[dict[str, Any]] | dict[str, Any]] = TypeAdapter(list[dict[str, Any]] | dict[str, Any])


class ClaudeProvider(CliProvider):
    """Claude's models on a subscription. It refuses a login that would bill an API key."""

    name, package = "claude", "@anthropic-ai/claude-code"
    inherited = (
        *(_TOKEN, "CLAUDE_CONFIG_DIR", "NODE_EXTRA_CA_CERTS", "CLAUDE_CODE_CERT_STORE"),
        *("CLAUDE_CODE_CLIENT_CERT", "CLAUDE_CODE_CLIENT_KEY", "CLAUDE_CODE_CLIENT_KEY_PASSPHRASE"),
    )
    aliases: ClassVar = {"fable": "claude-fable-5-1", "opus": "claude-opus-5"}
    variables = ("CLAUDE_CONFIG_DIR",)
    # The CLI goes on after a reply that was cut off, until it has spent `--max-budget-usd`. That is set to the price
    # of one request, and the last request, which reads the earlier pieces as well, costs at most two.
    billing = Billing(requests=3)

    async def preflight(self) -> None:
        with self.folder() as folder:
            output = await self.run(folder, ["auth", "status", "--json"], _SETTINGS)
        try:
            login = _Login.model_validate_json(output.stdout)
        except ValidationError as error:
            message = f"claude did not say how it is logged in ({output.last_words}); try `claude update`"
            raise ModelError("garbage", message) from error
        if not login.loggedIn:
            raise ModelError("auth", f"claude is not logged in; {_LOG_IN}")
        subscription = "oauth_token" if os.environ.get(_TOKEN) else "claude.ai"
        keyed = login.apiKeySource not in (None, "none") or login.apiProvider != "firstParty"
        if keyed or login.authMethod not in (subscription, "claude.ai"):
            how = login.apiKeySource or login.authMethod
            raise ModelError("auth", f"claude would bill an API key ({how}), not a subscription; {_LOG_IN}")

    async def complete(self, request: ModelRequest) -> Reply:
        level = self.config.reasoning_effort
        if level not in (None, *_EFFORTS):  # the CLI would go on with its default
            message = f"claude has no reasoning_effort '{level}'; set one of {', '.join(_EFFORTS)}"
            raise ModelError("refused", message)
        effort = ["--effort", level] if level else []
        prompt, settings = request.prompt, dict(_SETTINGS)
        arguments = ["-p", "--model", request.model, *_FLAGS, *effort, "--system-prompt", prompt.system]
        if request.max_tokens:
            settings["CLAUDE_CODE_MAX_OUTPUT_TOKENS"] = str(request.max_tokens)
        if request.max_cost:
            arguments += ["--max-budget-usd", f"{request.max_cost / self.billing.requests:.9f}"]
        # The CLI itself would answer a prompt that starts with a slash, as a command.
        user = f"\n{prompt.user}" if prompt.user.startswith("/") else prompt.user
        with self.folder() as folder:
            if prompt.tools:
                program, words = self.tool_server(folder, prompt.tools)
                servers = {"mcpServers": {"nightlab": {"command": program, "args": words, "alwaysLoad": True}}}
                arguments += ["--mcp-config", json.dumps(servers), "--allowedTools", "mcp__nightlab"]
                arguments += ["--input-format", "stream-json", "--output-format", "stream-json"]
                # The vendor's cache holds whole blocks. The CLI's own mark would follow words that the next run lacks.
                blocks: list[dict[str, Any]] = [{"type": "text", "text": str(part)} for part in (user, *prompt.turns)]
                blocks[-1]["cache_control"], settings["DISABLE_PROMPT_CACHING"] = {"type": "ephemeral"}, "1"
                user = json.dumps({"type": "user", "message": {"role": "user", "content": blocks}}) + "\n"
            else:
                arguments += ["--output-format", "json"]
            output = await self.run(folder, arguments, settings, user)
        if prompt.tools:  # one event a line
            output = replace(output, stdout="[" + ",".join(filter(None, output.stdout.split("\n"))) + "]")
        reply = _reply(output, self.config.allow_overage)
        return reply if prompt.tools else replace(reply, calls=[])


def _reply(output: CliOutput, allow_overage: bool) -> Reply:
    try:
        parsed = _EVENTS.validate_json(output.stdout)
        events = parsed if isinstance(parsed, list) else [parsed]
        result = _Result.model_validate(_of_type(events, "result")[-1])
        messages = [AnthropicMessage.model_validate(event["message"]) for event in _of_type(events, "assistant")]
        limits = [_Limit.model_validate(e["rate_limit_info"]) for e in _of_type(events, "rate_limit_event")]
    except (ValidationError, LookupError) as error:
        raise ModelError("garbage", f"claude gave no result ({output.last_words})") from error
    overage = None if allow_overage else _overage(limits)
    stop: Stop = "end"
    if result.stop_reason == "refusal":
        stop = "filtered"
    elif result.stop_reason == "max_tokens" or result.api_error == "max_output_tokens":
        stop = "length"
    elif result.is_error and result.terminal_reason not in ("budget_exhausted", "max_turns"):
        if overage:  # another try would be billed as well
            wait = overage.seconds or math.inf
            raise ModelError("quota", "claude is billing usage credits", reset_after=wait, cost=result.total_cost_usd)
        raise _error(result, limits)
    # The CLI's own notices come as messages of a model by this name.
    pieces = [block.text for m in messages if m.model != "<synthetic>" for block in m.content]
    text = "".join(pieces) or ("" if result.is_error else result.result)
    model = max(result.modelUsage, key=lambda name: result.modelUsage[name].outputTokens, default=None)
    usage = result.usage.billed() if result.usage else None
    calls = [replace(call, name=call.name.removeprefix("mcp__nightlab__")) for m in messages for call in m.calls]
    usage = usage if usage and usage.input_tokens else None
    return Reply(text, stop, model, usage, result.total_cost_usd, overage, calls)


def _overage(limits: list[_Limit]) -> Overage | None:
    for limit in limits:
        if limit.isUsingOverage:
            seconds = (limit.resetsAt or 0) - time.time()
            return Overage(seconds if seconds > 0 else None, limit.rateLimitType in (None, "five_hour", "seven_day"))
        if limit.overageInUse:
            return Overage()
    return None


def _of_type(events: list[dict[str, Any]], name: str) -> list[dict[str, Any]]:
    return [event for event in events if event.get("type") == name]


def _error(result: _Result, limits: list[_Limit]) -> ModelError:
    # With neither a name nor a status, no whole answer came from the server.
    kind = kind_of_status(result.api_error_status) if result.api_error_status else "garbage"
    kind = "refused" if result.terminal_reason == "prompt_too_long" else _KINDS.get(result.api_error, kind)
    message = result.result or "; ".join(result.errors) or "claude failed and did not say why"
    wait, now = None, time.time()
    if kind == "quota":
        stated = [limit.resetsAt - now for limit in limits if limit.status == "rejected" and limit.resetsAt]
        wait = stated[-1] if stated and stated[-1] > 0 else seconds_until_reset(message, now)
    if kind == "auth":
        message = f"{message[:300]}; {_LOG_IN}"
    return ModelError(kind, message, reset_after=wait, cost=result.total_cost_usd)
