"""What is particular to the providers that run a vendor's CLI."""

import asyncio
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from datetime import datetime
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nightlab.providers import open_provider
from nightlab.providers.config import ModelsConfig
from nightlab.providers.faults import seconds_until_reset
from nightlab.providers.provider import ModelError, ModelRequest, Overage, Prompt, Reply, Usage
from tests.support.fake_cli import FakeCli
from tests.support.model_server import Answer, Body

both = pytest.mark.parametrize("family", ["claude", "codex"])

PROMPT = Prompt("the rules", "the brief")
RECORDED = Path(__file__).parents[2].parent / "shared/providers/outputs.json"


def ask(family: str, prompt: Prompt = PROMPT, effort: str | None = None) -> Reply:
    provider = open_provider(family, ModelsConfig(reasoning_effort=effort))
    return asyncio.run(provider.complete(ModelRequest("some-model", prompt)))


def preflight(family: str) -> None:
    asyncio.run(open_provider(family, ModelsConfig()).preflight())


def failure(call: Callable[[str], object], family: str) -> ModelError:
    with pytest.raises(ModelError) as caught:
        call(family)
    return caught.value


def install(program: Path, text: str, monkeypatch: pytest.MonkeyPatch) -> None:
    program.write_text(text)
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(program.parent))


def runs(pid: int) -> bool:
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout
    return state.strip()[:1] not in ("", "Z")


def start_children(cli: FakeCli) -> Callable[[], list[int]]:
    """Makes the fake start a child and, where it can be found again, an orphan in a session of its own."""
    pids = cli.program.with_name("pids")
    lines = [f"sleep 120 & echo $! > {pids}"]
    if sys.platform == "linux":
        lines.append(f"(setsid sleep 120 & echo $! >> {pids})")
    cli.program.write_text(cli.program.read_text().replace("\n", "\n".join(["", *lines, ""]), 1))
    return lambda: [cli.requests[0]["pid"], *map(int, pids.read_text().split())]


@both
def test_the_cli_gets_an_empty_folder_and_no_key(family: str, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    dropped = ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_BASE_URL", "CLAUDE_CODE_USE_BEDROCK"]
    dropped += ["OPENAI_API_KEY", "CODEX_API_KEY", "OPENAI_BASE_URL", "SOME_OTHER_SECRET"]
    for name in (*dropped, "HTTPS_PROXY", "SSL_CERT_FILE", "TMPDIR"):
        monkeypatch.setenv(name, str(tmp_path))
    with FakeCli(family, ["an idea"], tmp_path) as cli:
        ask(family)
        ask(family)
    first, second = cli.requests
    assert not set(dropped) & set(first["environment"])
    assert first["environment"]["HTTPS_PROXY"] == first["environment"]["SSL_CERT_FILE"] == str(tmp_path)
    assert first["files"] == [] and first["folder"] != second["folder"]
    assert str(tmp_path) not in first["folder"] and not Path(first["folder"]).parent.exists()
    assert cli.prompts == [str(PROMPT)] * 2 and "the brief" not in " ".join(first["arguments"])


@pytest.mark.parametrize(("family", "words"), [("claude", "--effort low"), ("codex", 'reasoning_effort="low"')])
def test_effort_is_passed_only_if_set(family: str, words: str, tmp_path: Path) -> None:
    with FakeCli(family, ["an idea"], tmp_path) as cli:
        ask(family, effort="low")
        ask(family)
    given_effort, without = (" ".join(request["arguments"]) for request in cli.requests)
    assert words in given_effort and "effort" not in without


def test_codex_gets_the_users_login_and_nothing_else_of_theirs(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    for name in ("codex-home/AGENTS.md", "codex-home/auth.json", ".agents/skills/mine/SKILL.md"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("CODEX_HOME", str(tmp_path / "codex-home"))

    def look(request: Body) -> str:
        return " ".join(str(path.resolve()) for path in Path(request["environment"]["CODEX_HOME"]).iterdir())

    with FakeCli("codex", look, tmp_path) as cli:
        assert Path(ask("codex").text).samefile(tmp_path / "codex-home/auth.json")
    skill = tmp_path / ".agents/skills/mine/SKILL.md"
    assert f'skills.config=[{{path="{skill}",enabled=false}}]' in cli.requests[0]["arguments"]


def test_a_turn_that_codex_ends_after_one_request_is_read_from_its_record(tmp_path: Path) -> None:
    limits = {"primary": {"used_percent": 100.0}, "secondary": None, "credits": {"has_credits": True}}
    payloads = [
        {"type": "function_call", "name": "look", "arguments": "{}"},
        {"info": {"total_token_usage": {"input_tokens": 100, "output_tokens": 20}}, "rate_limits": limits},
        {"error": {"codex_error_info": "session_budget_exceeded"}},
    ]

    def run(request: Body) -> Answer:
        record = Path(request["environment"]["CODEX_HOME"], "sessions/2027/01/02/rollout.jsonl")
        record.parent.mkdir(parents=True)
        record.write_text("\n".join(json.dumps({"payload": payload}) for payload in payloads))
        return Answer(raw=json.dumps({"type": "turn.failed", "error": {"message": "budget reached"}}))

    with FakeCli("codex", run, tmp_path):
        assert ask("codex") == Reply("", "end", None, Usage(100, 20), overage=Overage(None, whole_plan=True))


def test_what_claude_would_ignore_or_cannot_be_given_is_refused(tmp_path: Path) -> None:
    with FakeCli("claude", ["an idea"], tmp_path) as cli:
        assert failure(lambda family: ask(family, effort="minimal"), "claude").kind == "refused"
        assert failure(lambda family: ask(family, Prompt("\0", "the brief")), "claude").kind == "refused"
    assert not cli.requests


@both
@pytest.mark.parametrize(("login", "said"), [("none", "not logged in"), ("api_key", "bill an API key")])
def test_preflight_refuses_all_but_a_subscription(family: str, login: str, said: str, tmp_path: Path) -> None:
    with FakeCli(family, ["unused"], tmp_path, login=login):
        error = failure(preflight, family)
    assert error.kind == "auth" and said in str(error) and f"run `{family} " in str(error)
    assert "sk-" not in str(error)


@pytest.mark.parametrize(
    "login",
    [
        {"authMethod": "claude.ai", "apiKeySource": "/login managed key"},
        {"authMethod": "claude.ai", "apiProvider": "bedrock"},
        {"authMethod": "oauth_token"},
    ],
)
def test_claude_logins_that_only_look_like_a_subscription(
    login: Body, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.delenv("CLAUDE_CODE_OAUTH_TOKEN", raising=False)
    with FakeCli("claude", ["unused"], tmp_path, login=(json.dumps(login | {"loggedIn": True}), "", 0)):
        assert failure(preflight, "claude").kind == "auth"


def test_a_subscriptions_long_lived_token_is_accepted(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("CLAUDE_CODE_OAUTH_TOKEN", "made-up")
    login = ('{"loggedIn": true, "authMethod": "oauth_token"}', "", 0)
    with FakeCli("claude", ["an idea"], tmp_path, login=login) as cli:
        preflight("claude")
        ask("claude")
    assert cli.requests[0]["environment"]["CLAUDE_CODE_OAUTH_TOKEN"] == "made-up"


@both
@pytest.mark.parametrize("program", ["other", "broken"])
def test_a_cli_that_cannot_start_is_missing(
    family: str, program: str, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    install(tmp_path / (family if program == "broken" else program), "#!/no/such/node\n", monkeypatch)
    for error in (failure(preflight, family), failure(ask, family)):
        assert error.kind == "missing" and "npm install" in str(error)


@pytest.mark.parametrize("stream", [1, 2])
def test_endless_output_is_garbage(stream: int, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    install(tmp_path / "claude", f"#!/bin/sh\nexec /bin/cat /dev/zero >&{stream}\n", monkeypatch)
    error = failure(ask, "claude")
    assert error.kind == "garbage" and "MiB" in str(error)


def test_no_process_outlives_a_reply(tmp_path: Path) -> None:
    with FakeCli("claude", ["an idea"], tmp_path) as cli:
        pids = start_children(cli)
        assert ask("claude").text == "an idea"
        assert not any(map(runs, pids()))


@both
def test_no_process_outlives_a_cancelled_call(family: str, tmp_path: Path) -> None:
    async def cancel() -> None:
        call = asyncio.ensure_future(open_provider(family, ModelsConfig()).complete(ModelRequest("some-model", PROMPT)))
        await asyncio.to_thread(cli.wait_for_requests, 1)
        assert all(map(runs, pids()))
        call.cancel()
        await asyncio.wait([call])

    with FakeCli(family, [Answer(hang=True)], tmp_path) as cli:
        pids = start_children(cli)
        asyncio.run(cancel())
        assert not any(map(runs, pids()))


def test_no_process_and_no_folder_outlives_a_killed_nightlab(tmp_path: Path) -> None:
    code = (
        "import asyncio; from nightlab.providers.claude_cli import ClaudeProvider\n"
        "from nightlab.providers import ModelRequest, ModelsConfig, Prompt\n"
        "asyncio.run(ClaudeProvider(ModelsConfig()).complete(ModelRequest('some-model', Prompt('a', 'b'))))"
    )
    with FakeCli("claude", [Answer(hang=True)], tmp_path) as cli:
        pids = start_children(cli)
        with subprocess.Popen([sys.executable, "-c", code], start_new_session=True) as nightlab:
            try:
                cli.wait_for_requests(1)
                assert all(map(runs, pids()))
            finally:
                os.killpg(nightlab.pid, 9)
        folder, deadline = Path(cli.requests[0]["folder"]).parent, time.monotonic() + 60
        while folder.exists() and time.monotonic() < deadline:
            time.sleep(0.02)
        assert not folder.exists() and not any(map(runs, pids()))


def test_claude_joins_pieces_counts_cached_tokens_and_names_the_main_model(tmp_path: Path) -> None:
    def said(model: str, text: str) -> Body:
        blocks = [{"type": "thinking", "thinking": "hm"}, {"type": "text", "text": text}]
        return {"type": "assistant", "message": {"model": model, "content": blocks}}

    usage = {"input_tokens": 1, "cache_creation_input_tokens": 20, "cache_read_input_tokens": 300}
    result = {"type": "result", "is_error": False, "result": "two", "usage": usage | {"output_tokens": 9}}
    result["modelUsage"] = {"small": {"outputTokens": 1}, "main": {"outputTokens": 8}}
    events = [said("main", "one "), said("<synthetic>", "a notice"), said("main", "two"), result]
    with FakeCli("claude", [Answer(raw=json.dumps(events))], tmp_path):
        assert ask("claude") == Reply("one two", "end", "main", Usage(321, 9, 300, 20))


@pytest.mark.parametrize(("structured", "wait"), [(True, 5000), (False, 7200)])
def test_claude_prefers_the_structured_reset_time(structured: bool, wait: int, tmp_path: Path) -> None:
    limit = {"status": "rejected" if structured else "allowed", "resetsAt": int(time.time()) + 5000}
    result = {"type": "result", "is_error": True, "api_error_status": 429, "result": "resets in 2 hours"}
    events = [{"type": "rate_limit_event", "rate_limit_info": limit}, result]
    with FakeCli("claude", [Answer(raw=json.dumps(events))], tmp_path):
        assert failure(ask, "claude").reset_after == pytest.approx(wait, abs=120)


@pytest.mark.parametrize(
    ("message", "kind", "wait"),
    [
        ("You\u2019ve hit your usage limit. Upgrade to Pro or try again in 2 hours.", "quota", 7200),
        ("Your access token could not be refreshed. Please sign in again.", "auth", None),
        ('{"detail":"The \'x\' model is not supported when using Codex with this account."}', "unknown_model", None),
        ("Codex ran out of room in the model's context window.", "refused", None),
        ("unexpected status 503 Service Unavailable: the rate limit service is down", "overload", None),
        ("error sending request", "overload", None),
    ],
)
def test_codex_is_judged_by_its_failed_turn_alone(message: str, kind: str, wait: int | None, tmp_path: Path) -> None:
    warning = {"type": "error", "message": "Reconnecting... (unexpected status 404)"}
    raw = "\n".join(map(json.dumps, [warning, {"type": "turn.failed", "error": {"message": message}}]))
    with FakeCli("codex", [Answer(raw=raw)], tmp_path):
        error = failure(ask, "codex")
    assert (error.kind, error.reset_after) == (kind, wait)


@pytest.mark.parametrize(
    ("message", "wait"),
    [
        ("You've hit your limit · resets 8pm (Australia/Sydney)", 3600),
        ("You've hit your 5-hour limit · resets 12:30am (Australia/Sydney)", 5.5 * 3600),
        ("resets 6pm (Australia/Sydney)", 23 * 3600),
        ("resets 6:59pm (Australia/Sydney)", 60),
        ("resets 12pm (Etc/GMT+5)", 9 * 3600),
        ("You've hit your weekly limit · resets Jan 3, 2027, 8am (UTC)", 3 * 86400),
        ("resets Jan 1 at 8am (UTC)", 86400),
        ("try again in 2 days 17 hours 14 minutes.", 2 * 86400 + 17 * 3600 + 14 * 60),
        ("Please try again in 1.5s.", 1.5),
        ("try again in 20ms", 0.02),
        ("Please retry after 7 seconds.", 7),
        ("try again in a moment", None),
        ("try again at Aug 20, 2026, 7:38 AM", None),
        ("resets Feb 30, 8pm (UTC)", None),
        ("resets 8pm (Nowhere/Land)", None),
    ],
)
def test_a_stated_reset_time_is_read(message: str, wait: float | None) -> None:
    assert seconds_until_reset(message, datetime.fromisoformat("2026-12-31T08:00Z").timestamp()) == wait


@settings(derandomize=True, database=None, deadline=None)
@given(now=st.integers(1_767_225_600, 2_000_000_000), minutes=st.integers(1, 20_000))
def test_a_local_reset_time_reads_back(now: int, minutes: int) -> None:
    end = datetime.fromtimestamp(now // 60 * 60 + minutes * 60).replace(fold=0)
    day = "" if end.date() == datetime.fromtimestamp(now).date() else f"{end:%b} {end.day}th, {end.year} "
    wait = seconds_until_reset(f"or try again at {day}{end.hour % 12 or 12}:{end:%M %p}.", now)
    assert wait == end.timestamp() - now


@pytest.mark.shared
def test_every_recorded_output_is_understood(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    kinds = {"401": "auth", "404": "unknown_model", "429": "quota", "500": "overload", "529": "overload"}
    kinds |= {"loggedout": "auth", "status": "auth"}
    cases = json.loads(RECORDED.read_text())
    assert cases
    for case in cases:
        family, what, *_ = case["case"].split()
        for stream in ("stdout", "stderr"):
            (tmp_path / stream).write_text(case[stream])
        replay = f"#!/bin/sh\ncd {tmp_path}; /bin/cat stdout; /bin/cat stderr >&2; exit {case['exit']}\n"
        install(tmp_path / family, replay, monkeypatch)
        if what == "200":
            reply = ask(family)
            assert "def solve" in reply.text and (reply.stop, reply.usage) == ("end", Usage(100, 20))
            assert (reply.model, reply.cost) in (("claude-sonnet-5-6", 0.0004), (None, None))
            assert (reply.cost is None) == (family == "codex")
        else:
            assert failure(preflight if what == "status" else ask, family).kind == kinds[what], case["case"]
