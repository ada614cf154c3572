"""Breakers, the journal and the allowance, through real studies."""

import json
from collections import defaultdict

import pytest

import nightlab
from tests.support.fake_cli import FakeCli
from tests.support.model_server import Answer
from tests.support.toy import cli, configure, reply, rows, serving, start_cli, statuses, toy_problem


def by_model(**scripts):
    """Each model goes through its own steps, and then stays at its last."""
    seen = defaultdict(int)

    def script(request):
        steps, model = scripts[request["model"]], request["model"]
        seen[model] += 1
        return steps[min(seen[model], len(steps)) - 1]

    return script


def study(script, models="", **options):
    configure(f"in_flight = 1\n{models}" if "in_flight" not in models else models)
    with serving(script) as server:
        return nightlab.run(toy_problem(), **{"model": "openai:a", "candidates": 2} | options), server


def journal(summary):
    return [(call.route.partition(":")[2], call.status) for call in summary.calls]


@pytest.mark.parametrize(
    ("answer", "attempts", "minutes"),
    [
        (Answer(status=429), ["quota"], 60),
        (Answer(status=429, headers={"Retry-After": "7200"}), ["quota"], 120),
        (Answer(status=404), ["unknown_model"], None),
        (Answer(status=529), ["overload"] * 2, 20),
        (Answer(hang=True), ["timeout"] * 2, 20),
        (Answer(raw="<html>"), ["garbage"] * 2, 20),
    ],
)
def test_each_error_rests_its_model_and_the_chain_takes_over(answer, attempts, minutes):
    summary, _ = study(
        by_model(a=[answer], b=["No code."]), "timeout = 1" if answer.hang else "", model_chain="openai:b"
    )
    assert journal(summary) == [*(("a", kind) for kind in attempts), ("b", "ok"), ("b", "ok")]
    last = rows("calls")[len(attempts) - 1]
    assert (last.rest_until and round((last.rest_until - last.created) / 60)) == minutes
    assert {call.requested for call in summary.calls} == {"openai:a"}


def test_an_authentication_failure_turns_off_the_family_and_stops_cleanly():
    summary, _ = study([Answer(status=401)], model_chain="openai:b")
    assert (journal(summary), summary.status) == ([("a", "auth")], "stopped")
    assert "openai:b is off (auth" in summary.message


def test_a_bad_candidate_is_no_reason_to_switch():
    summary, _ = study(["No code.", reply("return 3")], model_chain="openai:b")
    assert journal(summary) == [("a", "ok")] * 2


@pytest.mark.parametrize(
    "answer", [Answer(status=500), Answer(status=429), Answer(status=429, headers={"Retry-After": "1"})]
)
def test_a_lone_model_is_tried_again_or_waited_for(answer):
    summary, _ = study([answer, reply("return 1.5")], candidates=1)
    assert (statuses(summary), summary.model_calls) == (["champion"], 2)


def test_a_rest_that_outlasts_the_deadline_stops_the_study_after_confirming_what_it_has():
    summary, _ = study([reply("return 1.5"), Answer(status=429, headers={"Retry-After": "9000"})], hours=1)
    assert (summary.status, statuses(summary)) == ("stopped", ["champion"])
    assert "is paused until" in summary.message


def test_concurrent_calls_never_start_beyond_the_budget_and_every_paid_reply_is_evaluated():
    replies = [Answer(reply(f"return 0.{n}"), delay=0.1, usage=None) for n in range(1, 9)]
    settings = 'in_flight = 4\nmax_tokens = 300\nprices = { "openai:a" = { input = 0, output = 1000 } }'
    summary, server = study(replies, settings, budget=1, candidates=None)
    assert (len(server.requests), statuses(summary)) == (3, ["rejected"] * 3)
    assert (summary.status, summary.spend.units, summary.spend.unpriced_calls) == ("finished", pytest.approx(0.9), 3)


def test_a_known_model_settles_at_its_list_price():
    answer = Answer("No code.", usage=(100_000, 0), model="gpt-4o-2024-08-06")
    summary, _ = study([answer], budget=1, candidates=None, model="openai:gpt-4o")
    assert [(call.actual, call.units, call.input_tokens) for call in summary.calls] == [
        (answer.model, 0.25, 100_000)
    ] * 3
    assert summary.spend.by_model == {"openai:gpt-4o": 0.75}


def test_no_key_is_stored_in_the_lab(monkeypatch, tmp_path):
    monkeypatch.setenv("OPENAI_API_KEY", "made-up-key-0123")
    study([Answer("Bad key made-up-key-0123", status=401)])
    assert not [f for f in (tmp_path / "lab").rglob("*") if f.is_file() and b"made-up-key" in f.read_bytes()]


def test_a_night_of_faults_and_a_kill_leaves_a_correct_journal_and_an_allowance_that_adds_up(monkeypatch):
    priced = Answer(reply("return 1.5"), usage=(100, 50))
    script = by_model(
        locked=[Answer(status=401)],
        limited=[Answer(status=429)],
        shaky=[Answer(status=529), priced, Answer(hang=True), Answer(raw="rubbish"), Answer("No code.", usage=None)],
        last=[Answer(hang=True)],
    )
    prices = "".join(f'\n"openai:{name}" = {{ input = 0, output = 1000 }}' for name in ("limited", "shaky", "last"))
    configure(f"in_flight = 1\ntimeout = 5\nmax_tokens = 100\n[models.prices]{prices}")
    chain = "ollama:locked,openai:limited,openai:shaky,openai:last"
    with serving(script) as server:
        monkeypatch.setenv("OLLAMA_HOST", server.host)
        options = ("--model-chain", chain, "--routing", "ordered", "--budget", 0.6, "--candidates", 9)
        process = start_cli("run", toy_problem(), "--study", "s", *options)
        server.wait_for_requests(7)
        process.kill()
        process.communicate()
        summary = json.loads(cli("resume", "s", "--json").stdout)

    assert [(call["route"], call["status"], call["units"]) for call in summary["calls"]] == [
        ("ollama:locked", "auth", 0),
        ("openai:limited", "quota", 0),
        ("openai:shaky", "overload", 0),
        ("openai:shaky", "ok", 0.05),
        ("openai:shaky", "timeout", 0.1),
        ("openai:shaky", "garbage", 0.1),
        ("openai:last", "lost", 0.1),
        ("ollama:locked", "auth", 0),  # a resume asks again, in case of a new login; a usage limit stays
        ("openai:shaky", "ok", 0.1),
        ("openai:shaky", "ok", 0.1),
    ]
    assert summary["model_calls"] == len(server.requests)
    assert summary["spend"]["units"] == pytest.approx(0.55)
    assert [c["status"] for c in summary["candidates"]] == ["champion", "invalid", "invalid"]
    assert (summary["status"], "allowance" in summary["message"]) == ("finished", True)


def test_subscriptions_fall_back_within_the_family_and_then_across(tmp_path):
    configure("in_flight = 1")
    with (
        FakeCli("claude", [Answer(status=429), Answer(status=401)], tmp_path),
        FakeCli("codex", [reply("return 1.5")], tmp_path) as codex,
    ):
        summary = nightlab.run(toy_problem(), model="fable", model_chain="astra,opus", candidates=1)
        assert "Hand in the greatest effort." in codex.prompts[0]
    assert journal(summary) == [("claude-fable-5-1", "quota"), ("claude-opus-5", "auth"), ("gpt-6-astra", "ok")]
    assert (statuses(summary), summary.calls[-1].priced) == (["champion"], True)


def test_a_cli_that_would_bill_an_api_key_is_never_called(tmp_path):
    with FakeCli("claude", [reply("return 1.5")], tmp_path, login="api_key") as claude:
        summary = nightlab.run(toy_problem(), model="fable")
        assert (summary.status, summary.model_calls, claude.prompts) == ("stopped", 0, [])


@pytest.mark.parametrize("hours", [None, 2])
def test_a_proposer_that_rests_leaves_its_turns_to_the_others(hours):
    script = by_model(a=[Answer(status=429, headers={"Retry-After": "3000"})], b=["No code."])
    summary, _ = study(script, "in_flight = 2", model="openai:a,openai:b,tuner", candidates=4, hours=hours)
    assert (summary.status, journal(summary)) == ("finished", [("a", "quota"), *[("b", "ok")] * 4])


def test_a_study_stops_when_its_last_proposer_is_out():
    summary, _ = study([Answer(status=404)], model="openai:a,tuner,openai:b")
    assert (summary.status, len(summary.calls)) == ("stopped", 2)
