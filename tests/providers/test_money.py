"""Budgets, costs and overage, through real studies against servers that keep their own bill."""

import json
import os
import sqlite3
import sys
import time
from pathlib import Path

import pytest

import nightlab
from nightlab.ledger import Ledger
from nightlab.providers import AllowanceSpent, Models, ModelsConfig, Prompt, plan_routing
from nightlab.providers.addresses import is_local, with_addresses
from tests.support.fake_cli import FakeCli
from tests.support.model_server import Answer
from tests.support.toy import configure, reply, rows, serving, statuses, toy_problem


class Vendor:
    """A model that would write `length` tokens, keeps to a cap, and adds up what it bills."""

    def __init__(self, input_price, output_price, length, *, reports=False, longest=None, deaf=False, **answer):
        self.prices, self.length, self.reports, self.longest = (input_price, output_price), length, reports, longest
        self.deaf, self.answer, self.bills = deaf, answer, []

    def __call__(self, request):
        cap = request.get("max_tokens") or request.get("max_completion_tokens") or self.length
        if self.longest and cap > self.longest:
            return Answer(f"max_tokens is too large: this model writes at most {self.longest} tokens", status=400)
        length = 250 if "Count from" in request["messages"][-1]["content"] else self.length
        cap = length if self.deaf else cap
        usage = (len(json.dumps(request["messages"])) // 3, min(length, cap))
        cost = (usage[0] * self.prices[0] + usage[1] * self.prices[1]) / 1e6
        self.bills.append(cost)
        reason = "length" if cap < length else "stop"
        return Answer("No code.", reason, usage=usage, cost=cost if self.reports else None, **self.answer)


def study(script, model, settings="", **options):
    configure(settings, "tune = 0")
    with serving(script) as server:
        return nightlab.run(toy_problem(), model=f"openai:{model}", workers=1, **options), server


def completion(usage, model="unlisted", **choice):
    choice = {"message": {"content": "No code."}, "finish_reason": "stop"} | choice
    return json.dumps({"model": model, "choices": [choice], "usage": usage})


STATED = 'prices = { "OpenAI:mine" = { input = 100, output = 900 } }'


@pytest.mark.parametrize(
    ("model", "vendor", "budget", "settings"),
    [
        ("o1-pro", Vendor(150, 600, 20_000), 1, ""),
        ("gpt-5-pro", Vendor(15, 120, 30_000), 8, ""),
        ("gpt-5-pro", Vendor(15, 120, 30_000, delay=0.05), 14, "in_flight = 4"),
        ("gpt-5-pro", Vendor(15, 120, 30_000), 5, "max_tokens = 100000"),
        ("gpt-4o", Vendor(2.5, 10, 1500), 0.05, ""),
        ("gpt-4o", Vendor(2.5, 10, 4000, longest=4096), 0.2, ""),
        ("anthropic/claude-opus-4-1", Vendor(15, 75, 30_000), 1, ""),
        ("an-alias", Vendor(15, 75, 9000, model="claude-opus-4-1"), 1, ""),
        ("unlisted", Vendor(10, 50, 9000, reports=True), 1, ""),
        ("unlisted", Vendor(150, 600, 20_000, reports=True), 1, ""),
        ("unlisted", Vendor(10, 50, 9000, reports=True), 0.1, ""),  # too little for the brief at the assumed price
        ("an-alias", Vendor(15, 75, 9000, model="claude-opus-4-1"), 0.1, ""),
        ("gpt-4o", Vendor(10, 40, 9000, reports=True), 1, ""),  # a proxy that adds to the list price
        ("mine", Vendor(100, 900, 20_000), 2, STATED),
    ],
)
def test_a_budget_is_used_and_never_exceeded(model, vendor, budget, settings):
    summary, _ = study(vendor, model, settings, budget=budget, candidates=20)
    assert budget / 3 < sum(vendor.bills) <= budget
    assert summary.spend.units == pytest.approx(sum(vendor.bills))
    assert (summary.status, "allowance" in summary.message) == ("finished", True)


def test_a_budget_that_covers_no_call_sends_none_and_says_what_one_costs():
    summary, server = study(["No code."], "o1-pro", budget=0.1)
    assert not server.requests and "a call to openai:o1-pro can cost" in summary.message


def test_an_attempt_that_may_have_been_billed_keeps_its_worst_case_and_a_turned_down_one_costs_nothing():
    script = [Answer(status=503, headers={"Retry-After": "0.01"}), Answer(raw="<html>"), "No code."]
    summary, server = study(script, "gpt-5-pro", "retries = 2\nin_flight = 1", budget=1)
    assert [(call.status, call.units) for call in summary.calls] == [
        ("overload", 0),
        ("garbage", pytest.approx(1, abs=0.001)),
    ]
    assert server.requests[1]["max_tokens"] * 120e-6 < 1


def test_a_server_that_ignores_the_cap_is_then_taken_to_have_none():
    summary, server = study([Answer("No code.", usage=(100, 50_000))], "gpt-4o", budget=1.6)
    assert len(server.requests) == 1 and "cannot be capped" in summary.message


def test_a_server_that_wants_the_caps_newer_name_gets_it():
    def azure(request):
        refusal = "Unsupported parameter: 'max_tokens' is not supported. Use 'max_completion_tokens' instead."
        return Answer(refusal, status=400) if "max_tokens" in request else "No code."

    summary, server = study(azure, "o3", "retries = 0\nin_flight = 1", budget=1, candidates=2)
    assert [call.status for call in summary.calls] == ["refused", "ok", "ok"]
    assert server.requests[-1]["max_completion_tokens"]


TOKENS = {"prompt_tokens": 1000, "completion_tokens": 800}
THINKING = {"completion_tokens_details": {"reasoning_tokens": 10_000}}
BYOK = {"cost": 0.01, "is_byok": True, "cost_details": {"upstream_inference_cost": 0.2}}


BILLS = [  # the free ones first: a server that has once shown a cost is no longer taken to be free
    (Answer(raw=completion(TOKENS)), 0),
    (Answer(raw=completion(None)), 0),
    (Answer(raw=completion(TOKENS, "openai/gpt-oss-20b")), 0),
    (Answer(raw=completion(TOKENS | {"cost": 0.3, "cost_details": {"upstream_inference_cost": 0.3}})), 0.3),
    (Answer(raw=completion(TOKENS | BYOK)), 0.21),
    (Answer(raw=completion(TOKENS | {"cost_in_usd_ticks": 2_500_000_000})), 0.25),
    (Answer(raw=completion(TOKENS), headers={"x-litellm-response-cost": "0.07"}), 0.07),
    (Answer(raw=completion(TOKENS | THINKING | {"total_tokens": 11_800}, "grok-4")), 0.165),
    (Answer(raw=completion(TOKENS | THINKING, "grok-4")), 0.165),
    (Answer(raw=completion(TOKENS | {"total_tokens": 11_800}, "models/gemini-2.5-flash")), 0.0273),
    (Answer(raw=completion(TOKENS | THINKING | {"completion_tokens": 10_800}, "o3")), 0.0884),
]


def test_a_call_costs_what_its_vendor_bills():
    summary, _ = study([answer for answer, _ in BILLS], "unlisted", "in_flight = 1", candidates=len(BILLS))
    assert [(call.units, call.priced) for call in summary.calls] == [(pytest.approx(units), True) for _, units in BILLS]


def test_a_local_server_needs_no_budget_and_no_budget_ends_its_study(monkeypatch):
    monkeypatch.setattr("nightlab.study.create.DEFAULT_CANDIDATES", 3)
    summary, server = study([Answer(status=504), "No code."], "qwen3", budget=0.001)
    assert (len(summary.candidates), summary.spend.units) == (3, 0)
    assert "max_tokens" not in server.requests[-1]


@pytest.mark.parametrize(
    ("address", "has_key", "local"),
    [
        ("http://localhost:1234/v1", True, True),
        ("http://[::1]:8080/v1", True, True),
        ("http://192.168.1.20:1234/v1", False, True),
        ("http://gpu-box:8000/v1", False, True),
        ("http://10.0.0.5:4000/v1", True, False),
        ("https://localhost.example.com/v1", False, False),
    ],
)
def test_which_servers_are_local(address, has_key, local):
    assert is_local(address, has_key=has_key) == local


@pytest.fixture
def hosted(monkeypatch):
    monkeypatch.setattr("nightlab.providers.wire.is_local", lambda *_, **__: False)


def test_a_hosted_model_with_no_price_is_charged_as_the_dearest(hosted):
    vendor = Vendor(150, 600, 20_000)
    summary, _ = study(vendor, "unlisted", budget=2)
    assert 1 < sum(vendor.bills) <= summary.spend.units <= 2
    assert summary.spend.unpriced_calls == len(vendor.bills) and "[models.prices]" in summary.message


def test_a_cheap_model_that_reports_its_cost_gets_a_full_reply_from_a_small_budget(hosted):
    summary, _ = study(Vendor(0.3, 1.2, 9000, reports=True), "unlisted", budget=0.2, candidates=2)
    assert [(call.role == "probe", call.output_tokens) for call in summary.calls] == [(True, 16), *[(False, 9000)] * 2]


def test_a_gateway_that_ignores_the_cap_is_found_out_by_a_probe_and_stays_so_after_a_resume(hosted):
    vendor = Vendor(2.5, 10, 100_000, deaf=True)
    with serving(vendor):
        summary = nightlab.run(toy_problem(), model="openai:gpt-4o", budget=0.5)
        assert "cannot be capped" in summary.message
        config = with_addresses(ModelsConfig())
        with (
            Ledger() as ledger,
            Models(ledger, summary.study, plan_routing(config, ["openai:gpt-4o"]), config, 0.5) as resumed,
            pytest.raises(AllowanceSpent, match="cannot be capped"),
        ):
            resumed.call("propose", "openai:gpt-4o", Prompt("the rules", "the brief"))
    assert len(vendor.bills) == 1 and sum(vendor.bills) < 0.01


def test_a_gateway_that_refuses_a_probe_gets_the_brief(hosted):
    script = [Answer("max_tokens must exceed the thinking budget", status=400), reply("return 1.5")]
    summary, server = study(script, "gpt-4o", "in_flight = 1", budget=1, candidates=1)
    assert (statuses(summary), server.requests[1]["max_tokens"]) == (["champion"], 32_000)


def test_a_free_servers_reply_that_the_first_cap_cut_off_is_asked_for_again():
    summary, _ = study(Vendor(0, 0, 9000), "qwen3", budget=2, candidates=1)
    cut, whole = summary.calls
    assert (cut.role, whole.output_tokens, len(summary.candidates)) == ("probe", 9000, 1)


@pytest.mark.parametrize("choice", [{"message": None}, {"message": {"refusal": "No."}, "finish_reason": "stop"}])
def test_a_filtered_reply_with_no_message_is_an_invalid_candidate(choice):
    raw = completion(None, **{"finish_reason": "content_filter"} | choice)
    summary, _ = study([Answer(raw=raw)], "unlisted", candidates=2)
    assert (summary.status, statuses(summary)) == ("finished", ["invalid"] * 2)
    assert [call.stop for call in rows("calls")] == ["filtered"] * 2


def test_claude_is_told_how_long_a_reply_may_be_and_when_to_stop_continuing_it(tmp_path):
    with FakeCli("claude", ["No code."], tmp_path) as claude:
        nightlab.run(toy_problem(), model="opus", budget=1, candidates=1)
    (request,) = claude.requests
    limit = float(request["arguments"][request["arguments"].index("--max-budget-usd") + 1])
    assert 0.2 < int(request["environment"]["CLAUDE_CODE_MAX_OUTPUT_TOKENS"]) * 25e-6 < limit <= 1 / 3


def test_codex_is_called_only_while_its_longest_reply_fits(tmp_path):
    problem = toy_problem()
    with FakeCli("codex", [Answer("No code.", usage=(100, 20_000))], tmp_path) as codex:
        summary = nightlab.run(problem, model="astra", budget=8)
        assert len(codex.requests) == 2 and "cannot be capped" in summary.message
        with FakeCli("claude", ["No code."], tmp_path):
            summary = nightlab.run(problem, model_chain="astra,opus", budget=1, candidates=1)
    assert [call.route for call in summary.calls] == ["claude:claude-opus-5"]


def billed(**limit):
    result = {"type": "result", "is_error": False, "result": reply("return 1.5"), "total_cost_usd": 0.1}
    return Answer(raw=json.dumps([{"type": "rate_limit_event", "rate_limit_info": limit}, result]))


def test_overage_keeps_its_reply_and_stops_the_subscription_in_the_whole_lab_until_it_is_allowed(tmp_path):
    answer = billed(status="rejected", isUsingOverage=True, rateLimitType="five_hour", resetsAt=int(time.time()) + 9000)
    configure("in_flight = 1", "tune = 0")
    problem = toy_problem()
    with FakeCli("claude", [answer], tmp_path) as claude:
        summary = nightlab.run(problem, model_chain="fable,opus", candidates=3)
        assert (summary.status, statuses(summary)) == ("stopped", ["champion"])
        assert "allow_overage" in summary.message
        assert nightlab.resume(summary.study).status == nightlab.run(problem, model="opus").status == "stopped"
        assert len(claude.requests) == 1
        configure("allow_overage = true", "tune = 0")
        assert nightlab.run(problem, model="opus", candidates=2).model_calls == 2


def test_a_model_that_only_usage_credits_pay_for_gives_way_to_one_in_the_plan(tmp_path):
    configure("in_flight = 1", "tune = 0")
    script = [billed(status="allowed", isUsingOverage=False, overageInUse=True), billed(isUsingOverage=False)]
    with FakeCli("claude", script, tmp_path) as claude:
        nightlab.run(toy_problem(), model_chain="fable,opus", candidates=3)
    assert [request["model"] for request in claude.requests] == ["claude-fable-5-1", *["claude-opus-5"] * 2]


@pytest.mark.skipif(sys.platform != "linux", reason="names a synced file through /proc")
@pytest.mark.parametrize("words", [1, 20_000])
def test_a_paid_reply_is_on_the_disk_before_it_is_used(monkeypatch, words):
    events, sync, connect = [], os.fsync, sqlite3.connect

    def traced(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.set_trace_callback(events.append)
        return connection

    monkeypatch.setattr(sqlite3, "connect", traced)
    monkeypatch.setattr(os, "fsync", lambda file: (sync(file), events.append(os.readlink(f"/proc/self/fd/{file}"))))
    study(["No code." * words], "gpt-4o", candidates=1)
    (call,) = rows("calls")
    blob = next(place for place, event in enumerate(events) if call.reply[2:] in event)
    row = next(place for place, event in enumerate(events) if event.startswith("UPDATE calls") and call.reply in event)
    assert "INTO blobs" in events[blob] if words == 1 else str(Path(events[blob]).parent) in events[blob:row]
    assert events[row - 2 : row] == ["PRAGMA synchronous = FULL", "BEGIN IMMEDIATE"]
    assert not any(event.startswith("INSERT INTO candidates") for event in events[blob:row])


def test_a_price_that_no_route_would_match_is_refused():
    with pytest.raises(nightlab.InputError, match="PROVIDER:NAME"):
        study(["unused"], "mine", STATED.replace("OpenAI:", ""))
