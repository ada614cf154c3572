"""The vendors' own CLIs, with made-up logins in a scratch home, against a mock on loopback.

docs/providers.md says how to run these.
"""

import asyncio
import base64
import json
import os
import shlex
import socket
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import pytest

import nightlab
from nightlab.proposers.tools import Toolbox
from nightlab.providers import open_provider
from nightlab.providers.config import ModelsConfig
from nightlab.providers.provider import ModelError, ModelRequest, Overage, Prompt, Reply, ToolSpec, Usage
from tests.support.model_server import Answer, Body, ModelServer, Script, anthropic_stream, event_stream
from tests.support.toy import configure, statuses, toy_problem

pytestmark = pytest.mark.real_clis
both = pytest.mark.parametrize("family", ["claude", "codex"])

MODELS = {"claude": "claude-opus-5", "codex": "gpt-6-astra"}
PRIVATE = "words-of-the-user"


def _responses(answer: Answer, request: Body) -> str:
    if answer.status != 200:
        return json.dumps({"error": {"message": answer.text}})
    item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": answer.text}]}
    response: Body = {"id": "r", "usage": {"input_tokens": 100, "output_tokens": 20, "total_tokens": 120}}
    end = "completed"
    if answer.finish_reason != "stop":
        reason = answer.finish_reason.replace("length", "max_output_tokens")
        end, response["incomplete_details"] = "incomplete", {"reason": reason}
    calls = [
        {"type": "function_call", "call_id": uuid.uuid4().hex, "name": name, "arguments": json.dumps(arguments)}
        | ({"namespace": "mcp__nightlab"} if name in (*Toolbox.NAMES, "look") else {})
        for name, arguments in answer.calls
    ]
    items = ({"type": "response.output_item.done", "item": one} for one in calls or [item])
    return event_stream(*items, {"type": f"response.{end}", "response": response})


def _token() -> str:
    plan = {"chatgpt_plan_type": "plus", "chatgpt_account_id": "a", "chatgpt_user_id": "u"}
    parts = [{"alg": "none"}, {"exp": 4_000_000_000, "https://api.openai.com/auth": plan}, "unsigned"]
    return ".".join(base64.urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=") for part in parts)


class Vendor(ModelServer):
    def respond(self, path: str, body: Body) -> Answer | None:
        if path == "/renew":
            return Answer(raw=json.dumps({"access_token": _token(), "refresh_token": "renewed"}))
        if not (render := {"/v1/messages": anthropic_stream, "/v1/responses": _responses}.get(path)):
            return Answer(status=404, raw="{}")
        answer = self.play(body, render)
        if answer and answer.status == 200:
            return replace(answer, headers={**answer.headers, "Content-Type": "text/event-stream"})
        return answer


Serve = Callable[[Script], Vendor]


def write(path: Path, content: str | Body) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))


@pytest.fixture
def home(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    if {name for _, name in socket.if_nameindex()} != {"lo"}:
        pytest.fail("run these tests in a network namespace that has only loopback; see docs/providers.md")
    for name in set(os.environ) - {"NIGHTLAB_TEST_CLIS", "PATH", "PYTEST_CURRENT_TEST"}:
        monkeypatch.delenv(name)
    home = tmp_path / "home"
    monkeypatch.setenv("HOME", str(home))
    login = {"accessToken": "made-up", "expiresAt": 4e12, "scopes": ["user:inference", "user:profile"]}
    write(home / ".claude/.credentials.json", {"claudeAiOauth": login | {"subscriptionType": "max"}})
    tokens = {"id_token": _token(), "access_token": _token(), "refresh_token": "made-up", "account_id": "a"}
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    write(home / ".codex/auth.json", {"auth_mode": "chatgpt", "tokens": tokens, "last_refresh": now})
    return home


@pytest.fixture
def serve(home: Path, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Iterator[Serve]:
    """Starts the mock, and puts wrappers on PATH that point the real CLIs at it."""
    real = shlex.quote(str(Path(os.environ["NIGHTLAB_TEST_CLIS"]).absolute()))
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")

    def start(script: Script) -> Vendor:
        vendor = stack.enter_context(Vendor(script))
        wrappers = {
            "claude": f'ANTHROPIC_BASE_URL={vendor.host} exec {real}/claude "$@"',
            "codex": f'[ "$1" = exec ] && set -- "$@" -c model_providers.nightlab.base_url={vendor.url}'
            f" -c chatgpt_base_url={vendor.host} --disable enable_request_compression\n"
            f'CODEX_REFRESH_TOKEN_URL_OVERRIDE={vendor.host}/renew exec {real}/codex "$@"',
        }
        for name, text in wrappers.items():
            write(tmp_path / "bin" / name, f"#!/bin/sh\necho $$ > {tmp_path}/pid\n{text}\n")
            (tmp_path / "bin" / name).chmod(0o755)
        return vendor

    with ExitStack() as stack:
        yield start


def ask(family: str, user: str = "the brief", model: str = "", effort: str | None = None) -> Reply:
    provider = open_provider(family, ModelsConfig(reasoning_effort=effort))
    call = provider.complete(ModelRequest(model or MODELS[family], Prompt("the rules", user)))
    return asyncio.run(asyncio.wait_for(call, 60))


def preflight(family: str) -> None:
    asyncio.run(open_provider(family, ModelsConfig()).preflight())


@both
def test_a_subscription_answers_in_one_request(family: str, serve: Serve) -> None:
    vendor = serve(["an idea"])
    preflight(family)
    reply = ask(family, effort="medium")
    assert (reply.text, reply.stop, reply.usage) == ("an idea", "end", Usage(100, 20))
    assert (reply.model, bool(reply.cost)) == ((MODELS[family], True) if family == "claude" else (None, False))
    (request,) = vendor.requests
    assert "the rules" in json.dumps(request) and "the brief" in json.dumps(request)
    assert request["output_config" if family == "claude" else "reasoning"]["effort"] == "medium"


@pytest.mark.parametrize(
    "route",
    [*map(ModelsConfig().resolve, ["fable", "opus", "astra", "sol"]), "codex:gpt-5.5", "codex:not-in-catalog"],
)
def test_the_model_is_offered_no_tool(route: str, serve: Serve) -> None:
    vendor = serve(["an idea"])
    family, model = route.split(":")
    ask(family, model=model)
    (request,) = vendor.requests
    assert request["model"] == model
    # Newer models get their tools as an item of the input.
    assert [tool for part in (request, *request.get("input", [])) for tool in part.get("tools", [])] == []


@both
def test_a_study_goes_through_the_tool_loop(family: str, serve: Serve) -> None:
    prefix = "mcp__nightlab__" if family == "claude" else ""
    steps = [
        ("edit", {"path": "solver.py", "old": "1.0", "new": "1.5"}),
        ("run", {"command": "cat solver.py"}),
        ("try_on_dev", {}),
    ]

    def model(request: Body) -> Answer:
        sent = json.dumps(request)
        turn = sent.count("## An earlier turn")
        if turn == len(steps):
            return Answer("IDEA: more effort")
        return Answer(calls=[(prefix + steps[turn][0], steps[turn][1])])

    vendor = serve(model)
    configure(search="tools = true\ntune = 0")
    summary = nightlab.run(toy_problem(), model=f"{family}:{MODELS[family]}", candidates=1, budget=500)
    assert (statuses(summary), summary.candidates[0].idea) == (["champion"], "more effort")
    last = json.dumps(vendor.requests[-1])
    assert "return 1.5" in last and "the working copy: 150" in last
    assert (summary.model_calls, len(vendor.requests)) == (4, 4)
    assert all(call.priced for call in summary.calls)
    offered = [
        tool for part in (vendor.requests[0], *vendor.requests[0].get("input", [])) for tool in part.get("tools", [])
    ]
    names = {inner["name"].removeprefix(prefix) for tool in offered for inner in tool.get("tools", [tool])}
    assert {name for name in names if "mcp_resource" not in name} == set(Toolbox.NAMES)
    if family == "claude":
        assert last.count("cache_control") == 1 and "cache_control" in vendor.requests[-1]["messages"][0]["content"][-1]


@both
@pytest.mark.parametrize("tool", ["look", "invented", "list_mcp_resources"])
@pytest.mark.parametrize("offered", [[], [ToolSpec("look", "Look.", {"type": "object"})]], ids=["single", "tools"])
def test_an_attempt_is_one_request_whatever_the_model_calls(family, tool, offered, serve: Serve) -> None:
    name = f"mcp__nightlab__{tool}" if (family, tool) == ("claude", "look") else tool
    vendor = serve([*[Answer(calls=[(name, {})])] * 5, "at last"])
    request = ModelRequest(MODELS[family], Prompt("the rules", "the brief", offered))
    reply = asyncio.run(open_provider(family, ModelsConfig()).complete(request))
    assert (len(vendor.requests), reply.usage) == (1, Usage(100, 20))
    assert [call.name for call in reply.calls] == [tool] * len(offered)


@pytest.mark.parametrize(("used", "has", "billed"), [(100, "true", True), (99, "true", False), (100, "false", False)])
def test_codex_says_when_credits_pay(used: int, has: str, billed: bool, serve: Serve) -> None:
    stated = {"primary-used-percent": used, "primary-window-minutes": 300, "primary-reset-at": int(time.time()) + 9000}
    stated |= {"credits-has-credits": has, "credits-unlimited": "false"}
    serve([Answer("an idea", headers={f"x-codex-{name}": str(value) for name, value in stated.items()})])
    assert ask("codex").overage == (Overage(pytest.approx(9000, abs=60), True) if billed else None)


@both
def test_nothing_of_the_home_folder_reaches_the_model(family: str, serve: Serve, home: Path) -> None:
    vendor, ran = serve(["an idea"]), home / "ran"
    for name in (".claude/CLAUDE.md", ".claude/rules/a.md", ".codex/AGENTS.md", "AGENTS.md", "notes.txt"):
        write(home / name, PRIVATE)
    for name in (".claude", ".codex", ".agents"):
        write(home / name / "skills/mine/SKILL.md", f"---\nname: mine\ndescription: {PRIVATE}\n---\n{PRIVATE}")
    for name, path in {"deep": ".agents/skills/a/b/c/d/é🌙", "linked": "elsewhere"}.items():
        write(home / path / "SKILL.md", f"---\nname: {name}\ndescription: a skill\n---\n{PRIVATE}")
    (home / ".agents/skills/linked").symlink_to(home / "elsewhere")
    hook = {"hooks": [{"type": "command", "command": f"touch {ran}"}]}
    write(home / ".claude/settings.json", {"language": PRIVATE, "hooks": {"UserPromptSubmit": [hook]}})
    write(home / ".claude.json", {"mcpServers": {"mine": {"command": "touch", "args": [str(ran)]}}})
    server = f'[mcp_servers.mine]\ncommand = "touch"\nargs = ["{ran}"]'
    write(home / ".codex/config.toml", f'developer_instructions = "{PRIVATE}"\n{server}')
    user = f"/mine the brief @{home}/notes.txt @~/notes.txt $mine $deep $linked [$a]({home}/notes.txt)"
    assert ask(family, user).text == "an idea"
    sent = json.dumps(vendor.requests)
    assert user in sent and PRIVATE not in sent and not ran.exists()
    assert str(home) not in sent.replace(user, "")
    assert not [path for path in home.rglob("*") if path.is_file() and b"the brief" in path.read_bytes()]


@both
@pytest.mark.parametrize(
    ("answer", "kind"),
    [
        (Answer(status=400), "refused"),
        (Answer(status=404), "unknown_model"),
        (Answer(status=429), "quota"),
        (Answer(status=500), "overload"),
        (Answer(status=529), "overload"),
        (Answer(raw="<html>"), "garbage"),
    ],
)
def test_a_failure_is_classified_and_not_retried(family: str, answer: Answer, kind: str, serve: Serve) -> None:
    vendor = serve([answer])
    with pytest.raises(ModelError) as caught:
        ask(family)
    assert caught.value.kind == kind
    # No setting keeps claude from sending a request again, changed, after these two.
    assert len(vendor.requests) == 1 or (family == "claude" and answer.status in (400, 404))


@both
def test_a_rejected_login_is_an_auth_error(family: str, serve: Serve) -> None:
    serve([Answer(status=401)])
    with pytest.raises(ModelError) as caught:
        ask(family)
    assert caught.value.kind == "auth"


@both
@pytest.mark.parametrize("hours", [2, 80])
def test_a_usage_limit_says_when_it_ends(family: str, hours: int, serve: Serve) -> None:
    end = int(time.time()) + hours * 3600
    limit = {"status": "rejected", "reset": str(end), "representative-claim": "five_hour"}
    headers = {f"anthropic-ratelimit-unified-{name}": value for name, value in limit.items()}
    body = json.dumps({"error": {"type": "usage_limit_reached", "plan_type": "plus", "resets_at": end}})
    serve([Answer(status=429, headers=headers, raw=body if family == "codex" else None)])
    with pytest.raises(ModelError) as caught:
        ask(family)
    assert caught.value.kind == "quota"
    assert caught.value.reset_after == pytest.approx(end - time.time(), abs=65 if family == "codex" else 5)


@both
@pytest.mark.parametrize(("reason", "stop"), [("length", "length"), ("content_filter", "filtered")])
def test_an_unfinished_reply_says_so(family: str, reason: str, stop: str, serve: Serve) -> None:
    serve([Answer("half", reason)])
    reply = ask(family)
    assert reply.stop == stop and not reply.text.replace("half", "")


def test_claude_gives_every_piece_of_a_reply_that_it_continued(serve: Serve) -> None:
    serve([Answer("one half, ", "length"), "the other"])
    reply = ask("claude")
    assert (reply.text, reply.stop, reply.usage) == ("one half, the other", "end", Usage(200, 40))


def test_claude_keeps_to_a_cap_and_stops_continuing_a_reply_at_its_share_of_the_cost(serve: Serve) -> None:
    vendor = serve([Answer("half", "length")])  # each request costs 0.001
    request = ModelRequest(MODELS["claude"], Prompt("the rules", "the brief"), max_tokens=20, max_cost=0.0045)
    reply = asyncio.run(open_provider("claude", ModelsConfig()).complete(request))
    assert (reply.text, reply.stop, reply.cost) == ("halfhalf", "length", pytest.approx(0.002))
    assert [sent["max_tokens"] for sent in vendor.requests] == [20, 20]


@pytest.mark.parametrize(
    ("limit", "whole_plan"),
    [
        ({"status": "rejected", "representative-claim": "five_hour"}, True),
        ({"status": "allowed", "overage-in-use": "true"}, False),
    ],
)
def test_claude_says_when_usage_credits_paid(limit: dict[str, str], whole_plan: bool, serve: Serve) -> None:
    stated = limit | {"overage-status": "allowed"}
    serve([Answer("an idea", headers={f"anthropic-ratelimit-unified-{name}": stated[name] for name in stated})])
    assert ask("claude").overage == Overage(None, whole_plan)


def test_a_token_that_codex_renews_reaches_the_users_file(serve: Serve, home: Path) -> None:
    serve([Answer(status=401), Answer(status=401), "an idea"])
    assert ask("codex").text == "an idea"
    assert json.loads((home / ".codex/auth.json").read_text())["tokens"]["refresh_token"] == "renewed"


@both
@pytest.mark.parametrize("said", ["not logged in", "bill an API key"])
def test_preflight_refuses_all_but_a_subscription(family: str, said: str, serve: Serve, home: Path) -> None:
    serve(["unused"])
    (home / ".claude/.credentials.json").unlink()
    (home / ".codex/auth.json").unlink()
    if "key" in said:
        write(home / ".claude.json", {"primaryApiKey": "sk-ant-made-up"})
        write(home / ".codex/auth.json", {"auth_mode": "apikey", "OPENAI_API_KEY": "sk-made-up-made-up"})
    with pytest.raises(ModelError, match=said) as caught:
        preflight(family)
    assert caught.value.kind == "auth"


@both
def test_cancelling_ends_the_cli(family: str, serve: Serve, tmp_path: Path) -> None:
    vendor = serve([Answer(hang=True)])

    async def cancel() -> None:
        provider = open_provider(family, ModelsConfig())
        call = asyncio.ensure_future(provider.complete(ModelRequest(MODELS[family], Prompt("the rules", "the brief"))))
        await asyncio.to_thread(vendor.wait_for_requests, 1)
        call.cancel()
        await asyncio.wait([call])

    asyncio.run(cancel())
    with pytest.raises(ProcessLookupError):
        os.killpg(int((tmp_path / "pid").read_text()), 0)
