"""A note reaches the next brief of every kind of proposer, and is on record."""

import json

import pytest
from typer.testing import CliRunner

import nightlab
from nightlab import InputError
from nightlab.cli.app import app
from nightlab.ledger import Ledger
from nightlab.release.claims import limits
from nightlab.release.evidence import gather
from nightlab.report.hypothesis import details
from nightlab.study.study import Study
from tests.support import explorer
from tests.support.hypotheses import UPHOLD, proposal, run_scripted
from tests.support.model_server import Answer
from tests.support.mornings import quick_problem
from tests.support.toy import configure, reply, serving


def command(*words):
    return CliRunner().invoke(app, words)


def test_a_note_reaches_the_next_brief_survives_a_resume_and_is_in_the_evidence():
    def model(request):
        turn = len(server.requests)
        if turn == 1:
            nightlab.steer("s", "Try MORE\r\neffort.")
        if turn == 3:
            nightlab.steer("s", withdraw=1)
        return Answer(status=401) if turn == 2 else reply(f"return 1.{turn}")

    configure("in_flight = 1", "tune = 0")
    with serving(model) as server:
        assert nightlab.run(quick_problem(), study="s", model="openai:m", candidates=3, workers=1).status == "stopped"
        nightlab.steer("s", "never shown"), nightlab.steer("s", withdraw=2)
        summary = nightlab.resume("s")
    briefs = [request["messages"][-1]["content"] for request in server.requests]
    assert ["- Try MORE\n  effort." in brief for brief in briefs] == [False, True, True, False]
    assert not any("never shown" in brief for brief in briefs)
    assert [note.state for note in summary.steering] == ["withdrawn", "withdrawn before any brief"]
    assert "Try MORE effort." in command("steer", "s").stdout
    with Ledger() as ledger:
        evidence = gather(Study(ledger, "s"))
    assert [note["text"] for note in json.loads(evidence.as_bytes())["steering"]] == ["Try MORE\neffort."]
    assert any("steered the search with 1 note" in limit for limit in limits(evidence))
    with pytest.raises(InputError, match="finished"):
        nightlab.steer("s", "too late")


def test_an_agent_gets_the_notes_and_bad_ones_are_refused():
    nightlab.run(quick_problem(), study="s", model="agent", workers=1)
    assert "Notes from the user" not in nightlab.ask("s").brief
    for _ in range(2):
        (note,) = json.loads(command("steer", "s", "Keep it short", "--json").stdout)
    assert note["first_shown"] is None and "- Keep it short" in nightlab.ask("s").brief
    assert nightlab.show("s").steering[0].first_shown >= note["created"]
    for number in range(9):
        nightlab.steer("s", f"note {number}")
    for words, cause in [([" "], "empty"), (["x" * 1001], "1,000"), (["one more"], "--withdraw 1")]:
        assert (done := command("steer", "s", *words)).exit_code == 2 and cause in done.output
    assert "has no note" in command("steer", "s", "--withdraw", "9" * 30).output


def test_a_world_gets_a_note_in_the_middle_of_a_thread():
    explorer.toy_world("w")
    first = nightlab.ask("w")
    nightlab.steer("w", "Look at odd numbers")
    again = nightlab.ask("w")
    assert again.thread == first.thread and "- Look at odd numbers" in again.brief
    assert "Look at odd numbers" in command("show", "w").stdout


def test_a_hypothesis_gets_a_note_and_its_blind_judge_does_not():
    run_scripted([], yes=False)
    nightlab.steer("h", "Think of shadows")
    evidence, (design, judge) = run_scripted([proposal(), UPHOLD])
    assert "- Think of shadows" in design and "shadows" not in judge
    assert "Think of shadows" in dict(details(evidence))["Steering"]
