"""Keys, endpoints, caching and passing errors, as each vendor has them."""

import asyncio
import email.utils
import json
import time
from dataclasses import replace
from pathlib import Path

import pytest

import nightlab
from nightlab.config import load_config
from nightlab.providers import ModelError, ModelRequest, ModelsConfig, Prompt, Usage, open_provider
from nightlab.providers.config import provider_class
from nightlab.providers.waiting import place_in_queue
from tests.support.model_server import Answer, ModelServer, event_stream
from tests.support.toy import configure, reply, statuses, toy_problem


@pytest.fixture
def serve(monkeypatch, request):
    def start(family, script):
        server = ModelServer(script).__enter__()
        request.addfinalizer(server.__exit__)
        address = server.url if family in ("openai", "openrouter") else server.host
        monkeypatch.setenv(provider_class(family).address_variable, address)
        return server

    return start


def ask(family, model="m", **settings):
    provider = open_provider(family, ModelsConfig(**settings))
    return asyncio.run(provider.complete(ModelRequest(model, Prompt("the rules", "the brief"))))


def failure(family):
    with pytest.raises(ModelError) as caught:
        ask(family)
    return caught.value


def raw(body, status=200, **headers):
    return Answer(raw=json.dumps(body), status=status, headers=headers)


@pytest.mark.parametrize(
    ("family", "variable", "header", "value"),
    [
        ("anthropic", "ANTHROPIC_API_KEY", "x-api-key", "made-up"),
        ("anthropic", "ANTHROPIC_API_KEY", "authorization", "Bearer made-up"),
        ("anthropic", "ANTHROPIC_AUTH_TOKEN", "authorization", "Bearer made-up"),
        ("google", "GEMINI_API_KEY", "x-goog-api-key", "made-up"),
        ("google", "GOOGLE_API_KEY", "x-goog-api-key", "made-up"),
        ("openrouter", "OPENROUTER_API_KEY", "authorization", "Bearer made-up"),
        ("openai", "OPENAI_API_KEY", "authorization", "Bearer made-up"),
    ],
)
def test_a_vendors_usual_variable_is_asked_for_and_sent(family, variable, header, value, serve, monkeypatch):
    assert variable in open_provider(family, ModelsConfig()).lacking()
    monkeypatch.setenv(variable, "made-up\r\n")
    assert open_provider(family, ModelsConfig()).lacking() is None
    server = serve(family, ["an idea"])
    ask(family)
    assert server.headers[0][header] == value


@pytest.mark.parametrize(
    ("family", "effort", "sent"),
    [
        ("anthropic", "low", {"output_config": {"effort": "low"}}),
        ("google", "low", {"generationConfig": {"thinkingConfig": {"thinkingLevel": "LOW"}}}),
        ("google", "none", {"generationConfig": {"thinkingConfig": {"thinkingBudget": 0}}}),
        ("openrouter", "low", {"reasoning": {"effort": "low"}}),
        ("ollama", "none", {"think": False}),
        ("ollama", "low", {"think": True}),
    ],
)
def test_reasoning_effort_is_put_in_the_vendors_words(family, effort, sent, serve):
    server = serve(family, ["an idea"])
    ask(family, reasoning_effort=effort)
    assert {name: server.requests[0][name] for name in sent} == sent


@pytest.mark.parametrize("route", ["anthropic:claude-opus-5", "openrouter:anthropic/claude-opus-5"])
def test_the_start_that_briefs_share_is_marked_for_the_cache_and_stays_the_same(route, serve):
    server = serve(route.partition(":")[0], [reply("return 1.5"), reply("return 0.5"), "No code."])
    configure("in_flight = 1", "tune = 0")
    summary = nightlab.run(toy_problem(), model=route, candidates=3, budget=5)
    (start, rest), (again, _) = (request["messages"][-1]["content"] for request in server.requests[1:])
    assert start == again and start["cache_control"] == {"type": "ephemeral"} and "cache_control" not in rest
    assert "Hand in the greatest effort." in start["text"] and "return 1.5" in rest["text"]
    assert summary.spend.units == pytest.approx(3 * (100 * 5 + 20 * 25) / 1e6)


@pytest.mark.parametrize(("model", "marked"), [("gpt-5.6-sol", True), ("gpt-6-astra", True), ("gpt-5.5", False)])
def test_openais_newer_models_are_told_where_the_shared_start_ends(model, marked):
    request = ModelRequest(model, Prompt("the rules", "always\n\nnew"), unchanged=6)
    body = open_provider("openai", ModelsConfig()).body(request)
    start = {"type": "text", "text": "always", "prompt_cache_breakpoint": {"mode": "explicit"}}
    blocks = [start, {"type": "text", "text": "\n\nnew"}]
    assert body["messages"][1]["content"] == (blocks if marked else request.prompt.user)
    assert ("prompt_cache_options" in body) == marked
    routed = open_provider("openrouter", ModelsConfig()).body(replace(request, model=f"openai/{model}"))
    assert ("cache_control" in json.dumps(routed)) == marked


def test_anthropics_cached_tokens_are_counted_and_priced(serve):
    usage = {"input_tokens": 1000, "cache_read_input_tokens": 10_000, "cache_creation_input_tokens": 2000}
    content = [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": "No code."}]
    serve("anthropic", [raw({"content": content, "stop_reason": "end_turn", "usage": usage | {"output_tokens": 100}})])
    answer = ask("anthropic")
    assert (answer.text, answer.usage) == ("No code.", Usage(13_000, 100, 10_000, 2000))
    summary = nightlab.run(toy_problem(), model="anthropic:claude-opus-5", candidates=1)
    assert summary.spend.units == pytest.approx((1000 * 5 + 10_000 * 0.5 + 2000 * 6.25 + 100 * 25) / 1e6)


def test_a_local_and_a_hosted_endpoint_share_a_study_and_each_gets_only_its_own_key(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "not-for-them")
    monkeypatch.setenv("FAR_KEY", "made-up-key")
    with ModelServer(["No code."]) as near, ModelServer([Answer(status=401), Answer("No code.", cost=0.02)]) as far:
        Path("nightlab.toml").write_text(
            f'[models]\nin_flight = 1\n[endpoints.near]\nbase_url = "{near.url}"\n'
            f'[endpoints.Far]\nbase_url = "{far.url}/"\napi_key_env = "FAR_KEY"\n'
        )
        problem = toy_problem()
        stopped = nightlab.run(problem, model="far:b", candidates=1)
        both = nightlab.run(problem, model="near:a,far:b", candidates=2)
        Path("nightlab.toml").unlink()
        assert (stopped.status, nightlab.resume(stopped.study).status) == ("stopped", "finished")
    assert both.spend.by_model == {"near:a": 0, "far:b": 0.02}
    assert (near.headers[0]["authorization"], far.headers[0]["authorization"]) == (None, "Bearer made-up-key")


@pytest.mark.parametrize(
    ("table", "said"),
    [
        ('[endpoints.openai]\nbase_url = "http://box/v1"', "a provider already"),
        ('[endpoints."a:b"]\nbase_url = "http://box/v1"', "cannot name an endpoint"),
        ('[endpoints.a]\nbase_url = "box:1234"', "must be a URL"),
        ('[endpoints.a]\nbase_url = "http://me:secret@box/v1"', "no password"),
        ('[endpoints.a]\nbase_url = "http://box/v1"\napi_key_env = "sk-secret"', "name the variable"),
        ('[endpoints.a]\nbase_url = "http://box/v1"\napi_key = "secret"', "api_key"),
    ],
)
def test_an_endpoint_that_cannot_work_or_would_store_a_secret_is_refused(table, said):
    Path("nightlab.toml").write_text(table)
    with pytest.raises(nightlab.InputError, match=said) as caught:
        load_config()
    assert "secret" not in str(caught.value)


RETRY = {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "7s"}
EXHAUSTED = {"error": {"code": 429, "message": "Quota exceeded.", "details": [RETRY]}}
BAD_KEY = {"error": {"code": 400, "message": "API key not valid.", "details": [{"reason": "API_KEY_INVALID"}]}}
DOWN = {"code": 502, "message": "Provider returned error", "metadata": {"raw": "the reason"}}
HALF = {"message": {"content": "def solve("}, "finish_reason": "error"}
OVERLOADED = {"type": "error", "error": {"type": "overloaded_error", "message": "the reason"}}
BEGUN = {"type": "content_block_delta", "delta": {"type": "text_delta", "text": "def"}}


@pytest.mark.parametrize(
    ("family", "answer", "kind", "wait", "cost", "said"),
    [
        ("google", raw(EXHAUSTED, 429), "quota", 7, 0, "Quota exceeded."),
        ("openai", raw([EXHAUSTED], 429), "quota", 7, 0, "429 Quota exceeded."),
        ("google", Answer("Please retry in 7.5s.", status=429), "quota", 7.5, 0, "retry"),
        ("openai", Answer("Please try again in 1m12.5s.", status=429), "quota", 72.5, 0, "again"),
        ("google", raw(BAD_KEY, 400), "auth", None, 0, "not valid"),
        ("anthropic", Answer("Your credit balance is too low.", status=400), "quota", None, 0, "credit"),
        ("openrouter", raw({"error": DOWN}), "overload", None, 0, "the reason"),
        ("openai", raw({"error": {"code": "429", "message": "the reason"}}), "quota", None, 0, "the reason"),
        ("openai", raw({"error": "the reason", "choices": None}), "overload", None, 0, "the reason"),
        ("openai", raw({"choices": [HALF]}), "overload", None, 0, "failed while"),
        (
            "openrouter",
            raw({"choices": [HALF | {"error": DOWN}], "usage": {"cost": 0.1}}),
            "overload",
            None,
            0.1,
            "reas",
        ),
        ("openrouter", Answer("Key limit exceeded", status=403), "auth", None, 0, "Key limit"),
        ("anthropic", Answer(raw=event_stream(OVERLOADED)), "overload", None, 0, "the reason"),
        ("anthropic", Answer(raw=event_stream(BEGUN, OVERLOADED)), "overload", None, None, "the reason"),
        ("anthropic", Answer(raw=event_stream(BEGUN)), "garbage", None, None, "did not finish"),
    ],
)
def test_an_error_is_read_wherever_its_vendor_puts_it(family, answer, kind, wait, cost, said, serve):
    serve(family, [answer])
    error = failure(family)
    assert (error.kind, error.reset_after, error.cost) == (kind, wait, cost)
    assert said in str(error)


def test_a_wait_may_be_stated_as_a_date(serve):
    serve(
        "openai", [Answer(status=429, headers={"Retry-After": email.utils.formatdate(time.time() + 900, usegmt=True)})]
    )
    assert failure("openai").reset_after == pytest.approx(900, abs=60)


FLAGGED = {"error": {"code": 403, "message": "Not taken.", "metadata": {"reasons": ["x"], "flagged_input": "..."}}}


@pytest.mark.parametrize(
    ("family", "answer"),
    [
        ("openrouter", raw(FLAGGED, 403)),
        ("openai", raw({"error": {"code": "content_filter", "message": "The response was filtered."}}, 400)),
        ("google", raw({"promptFeedback": {"blockReason": "SAFETY"}})),
    ],
)
def test_a_flagged_brief_costs_one_candidate_and_not_the_study(family, answer, serve):
    serve(family, [answer, reply("return 1.5")])
    configure("in_flight = 1", "tune = 0")
    assert statuses(nightlab.run(toy_problem(), model=f"{family}:m", candidates=2)) == ["invalid", "champion"]


def test_briefs_that_are_all_flagged_do_not_go_on_for_ever(serve):
    serve("openrouter", [raw(FLAGGED, 403)])
    configure("in_flight = 1", "tune = 0")
    summary = nightlab.run(toy_problem(), model="openrouter:openai/gpt-4o", budget=1)
    assert (summary.status, summary.model_calls, "in a row were filtered" in summary.message) == ("stopped", 8, True)


def test_the_time_that_a_call_waits_in_a_local_servers_queue_is_not_held_against_it(serve):
    serve("ollama", [Answer("No code.", delay=0.3)])
    configure("timeout = 0.01\nretries = 0", "tune = 0")
    problem = toy_problem()
    with place_in_queue(open_provider("ollama", ModelsConfig()).billing):  # an earlier call, still being answered
        behind = nightlab.run(problem, model="ollama:m", candidates=1)
    first = nightlab.run(problem, model="ollama:m", candidates=1)
    assert [call.status for call in (*behind.calls, *first.calls)] == ["ok", "timeout"]
