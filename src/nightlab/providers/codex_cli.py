"""A ChatGPT subscription, through OpenAI's CLI."""

import contextlib
import glob
import json
import os
import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

from pydantic import BaseModel, NonNegativeInt, ValidationError

from nightlab.providers.cli_process import CliOutput, CliProvider
from nightlab.providers.faults import cost_of_status, kind_of_status, seconds_until_reset
from nightlab.providers.provider import (
    LONGEST_REPLY,
    Billing,
    ErrorKind,
    ModelError,
    ModelRequest,
    Overage,
    Reply,
    ToolCall,
    Usage,
)
from nightlab.providers.wire import Shape, at

_FEATURES_OFF = (
    *("shell_tool", "unified_exec", "view_image", "multi_agent", "plugins", "apps", "goals", "sleep_tool"),
    *("image_generation", "tool_suggest", "hooks", "memories", "shell_snapshot"),
    "unbounded_connection_retries",
)
_SETTINGS = (
    'web_search="disabled"',
    'approval_policy="never"',
    "agents.enabled=false",
    "tools.experimental_request_user_input.enabled=false",
    "tools.update_plan.enabled=false",
    "project_doc_max_bytes=0",
    "skills.include_instructions=false",
    "skills.bundled.enabled=false",
    "include_permissions_instructions=false",
    "include_environment_context=false",
    "include_collaboration_mode_instructions=false",
    "analytics.enabled=false",
    # The built-in provider's retries cannot be changed. With no base URL, this one goes where that one does.
    'model_provider="nightlab"',
    'model_providers.nightlab.name="OpenAI"',
    "model_providers.nightlab.requires_openai_auth=true",
    "model_providers.nightlab.request_max_retries=0",
    "model_providers.nightlab.stream_max_retries=0",
    # A request would follow each call of a tool, even of one that does not exist, and no setting counts requests.
    # With these weights the first token uses the run's budget up, so that the first response ends it.
    f"features.rollout_budget={{enabled=true,limit_tokens={LONGEST_REPLY},reminder_at_remaining_tokens=[],"
    f"sampling_token_weight={LONGEST_REPLY},prefill_token_weight={LONGEST_REPLY}}}",
)
_FLAGS = (
    *("--ignore-user-config", "--json", "--sandbox", "read-only", "--skip-git-repo-check"),
    *(word for feature in _FEATURES_OFF for word in ("--disable", feature)),
)
# A model's entry in the CLI's catalog turns these tools on, whatever the flags say.
_NO_TOOLS: dict[str, object] = {
    "tool_mode": None,
    "multi_agent_version": None,
    "apply_patch_tool_type": None,
    "shell_type": "disabled",
    "supports_search_tool": False,
    "supports_parallel_tool_calls": False,
    "experimental_supported_tools": [],
}
# A failed turn has a message and nothing else. One without a status is known by the CLI's wording.
_STATUS = re.compile(r"(?:unexpected status|last status:) (\d{3})\b")
_WORDINGS: dict[ErrorKind, str] = {
    "quota": r"usage limit|rate limit|quota exceeded|out of credits|spend cap",
    "auth": r"sign in again|log in again|not logged in|could not be refreshed|upgrade to plus",
    "unknown_model": r"model\b.*(does not exist|is not supported when|requires a newer version)|model_not_found",
    "refused": r"context window|invalid_request_error|invalid prompt|flagged|^\{",
    "garbage": r"stream closed before|failed to parse",
}
_NEVER_BEGUN = r"high demand|at capacity"  # its words for a 500 and a 503
_ONE_REQUEST_MADE = "session_budget_exceeded"
_SKILL_DEPTH = 8
_LOG_IN = "run `codex login` and sign in with ChatGPT"


class _Catalog(BaseModel):
    models: list[dict[str, Any]]


class _Usage(BaseModel):
    input_tokens: NonNegativeInt  # the cached ones included
    output_tokens: NonNegativeInt
    cached_input_tokens: NonNegativeInt = 0


class _Window(BaseModel):
    used_percent: float = 0.0
    resets_at: int | None = None


class _Limits(BaseModel):
    primary: _Window | None = None
    secondary: _Window | None = None
    has_credits: bool = at("credits", "has_credits", default=False)


class _Entry(BaseModel):
    """A line of the CLI's record of its run, which has what its output leaves out of a turn that it ends early."""

    type: str = at("payload", "type", default="")
    tool: str = at("payload", "name", default="")
    arguments: str = at("payload", "arguments", default="{}")
    usage: _Usage | None = at("payload", "info", "total_token_usage")
    limits: _Limits | None = at("payload", "rate_limits")
    fault: Any = at("payload", "error", "codex_error_info")


class _Event(BaseModel):
    type: str
    item_type: str = at("item", "type", default="")
    text: str = at("item", "text", default="")
    usage: _Usage | None = None
    error: str = at("error", "message", default="codex failed and did not say why")


class CodexProvider(CliProvider):
    """OpenAI's models on a ChatGPT subscription. It refuses a login that would bill an API key."""

    name, package, inherited = "codex", "@openai/codex", ("CODEX_CA_CERTIFICATE",)
    aliases: ClassVar = {"astra": "gpt-6-astra", "sol": "gpt-5.6-sol"}
    variables = ("CODEX_HOME",)
    billing = Billing(can_cap=False)  # the CLI has no setting for the length of a reply
    _catalog: list[dict[str, Any]] | None = None

    async def preflight(self) -> None:
        with self.folder() as folder:
            output = await self._run(folder, ["login", "status"])
        said = f"{output.stdout}\n{output.stderr}"
        if output.status == 0 and re.search(r"^Logged in using ChatGPT", said, re.MULTILINE):
            return
        if re.search(r"^(Logged in|API key)", said, re.MULTILINE):  # the rest of the line shows part of the key
            raise ModelError("auth", f"codex would bill an API key, not a subscription; {_LOG_IN}")
        if re.search(r"^Not logged in", said, re.MULTILINE):
            raise ModelError("auth", f"codex is not logged in; {_LOG_IN} (a login in the keyring is not used)")
        raise ModelError("auth", f"codex did not say how it is logged in ({output.last_words}); {_LOG_IN}")

    async def complete(self, request: ModelRequest) -> Reply:
        model, prompt = request.model, request.prompt.retold()
        entries = [entry | _NO_TOOLS for entry in await self._models() if entry.get("slug") == model]
        with self.folder() as folder:
            # In place of the CLI's own instructions, which describe tools that are not there. Never empty.
            (folder / "system.md").write_bytes((prompt.system.strip() or "Answer.").encode(errors="replace"))
            values = {"model_instructions_file": str(folder / "system.md")}
            if entries:
                (folder / "catalog.json").write_text(json.dumps({"models": entries}))
                values["model_catalog_json"] = str(folder / "catalog.json")
            if self.config.reasoning_effort:
                values["model_reasoning_effort"] = self.config.reasoning_effort
            settings = [*_SETTINGS, _no_skills(), *(f"{key}={_toml(value)}" for key, value in values.items())]
            if prompt.tools:
                program, words = self.tool_server(folder, prompt.tools)
                server = f"command={_toml(program)},args=[{','.join(map(_toml, words))}],required=true"
                settings.append(f'mcp_servers.nightlab={{{server},default_tools_approval_mode="approve"}}')
            options = [word for setting in settings for word in ("-c", setting)]
            output = await self._run(folder, ["exec", "--model", model, *_FLAGS, *options, "-"], prompt.user)
            files = folder.glob("home/sessions/**/*.jsonl")
            record = [entry for file in files for entry in _lines(_Entry, file.read_bytes())]
        overage = None if self.config.allow_overage else _overage(record)
        calls = [ToolCall("", e.tool, e.arguments) for e in record if e.type == "function_call" and prompt.tools]
        return replace(_reply(output, record), calls=calls, overage=overage)

    async def _models(self) -> list[dict[str, Any]]:
        """The catalog that ships inside the CLI. Reading it sends nothing."""
        if self._catalog is None:
            with self.folder() as folder:
                output = await self._run(folder, ["debug", "models", "--bundled"])
            try:
                self._catalog = _Catalog.model_validate_json(output.stdout).models
            except ValidationError:  # the flags still take away every tool that reads the disk
                self._catalog = []
        return self._catalog

    async def _run(self, folder: Path, arguments: Sequence[str], stdin: str = "") -> CliOutput:
        """With a home that has only the login in it: no flag keeps the user's own AGENTS.md from the model."""
        theirs = os.environ.get("CODEX_HOME") or os.path.expanduser("~/.codex")
        (folder / "home").mkdir()
        # A link and not a copy, so that a renewed token reaches the user's file.
        (folder / "home" / "auth.json").symlink_to(Path(theirs, "auth.json").absolute())
        return await self.run(folder, arguments, {"CODEX_HOME": str(folder / "home")}, stdin)


def _toml(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _no_skills() -> str:
    """`$name` in a brief would send the user's skill of that name. Skills can only be turned off one by one."""
    root = glob.escape(os.path.expanduser("~/.agents/skills"))
    paths = [path for depth in range(_SKILL_DEPTH) for path in glob.glob(f"{root}/{'*/' * depth}SKILL.md")]
    return "skills.config=[" + ",".join(f"{{path={_toml(path)},enabled=false}}" for path in paths) + "]"


def _lines(shape: type[Shape], content: bytes) -> Iterator[Shape]:
    for line in content.splitlines():
        with contextlib.suppress(ValidationError):
            yield shape.model_validate_json(line)


def _reply(output: CliOutput, record: list[_Entry]) -> Reply:
    events = list(_lines(_Event, output.stdout.encode()))
    texts = [e.text for e in events if (e.type, e.item_type) == ("item.completed", "agent_message")]
    text = texts[-1] if texts else ""  # any before the last are remarks on the way
    end = next((event for event in events if event.type in ("turn.completed", "turn.failed")), None)
    if end is None:
        raise ModelError("garbage", f"codex did not finish its turn ({output.last_words})")
    usage, counted = None, end.usage or next((entry.usage for entry in reversed(record) if entry.usage), None)
    if counted and counted.input_tokens:
        cached = min(counted.cached_input_tokens, counted.input_tokens)
        usage = Usage(counted.input_tokens, counted.output_tokens, cached)
    if end.type == "turn.completed" or any(entry.fault == _ONE_REQUEST_MADE for entry in record):
        return Reply(text, "end", usage=usage)  # the CLI does not say which model answered
    if cut := re.search(r"Incomplete response returned, reason: (\w+)", end.error):
        return Reply(text, "filtered" if cut[1] == "content_filter" else "length", usage=usage)
    raise _error(end.error)


def _overage(record: list[_Entry]) -> Overage | None:
    """Once a limit of the plan is used up, an account's credits pay."""
    for limits in (entry.limits for entry in record if entry.limits and entry.limits.has_credits):
        if full := [w for w in (limits.primary, limits.secondary) if w and w.used_percent >= 100]:
            seconds = max(window.resets_at or 0 for window in full) - time.time()
            return Overage(seconds if seconds > 0 else None, whole_plan=True)
    return None


def _error(message: str) -> ModelError:
    worded = (kind for kind, words in _WORDINGS.items() if re.search(words, message, re.IGNORECASE))
    status = _STATUS.search(message)
    kind = kind_of_status(int(status[1])) if status and status[1] != "400" else next(worded, None)
    kind = kind or ("refused" if status else "overload")
    wait = seconds_until_reset(message, time.time()) if kind == "quota" else None
    cost = cost_of_status(int(status[1])) if status else None
    if re.search(_NEVER_BEGUN, message, re.IGNORECASE):
        cost = 0.0
    return ModelError(kind, f"{message[:300]}; {_LOG_IN}" if kind == "auth" else message, reset_after=wait, cost=cost)
