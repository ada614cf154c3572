import json
import random
import shutil
import signal
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import nightlab
from nightlab import InputError
from nightlab.api import exploring, worlds
from nightlab.kinds.explore.archive import Archive
from nightlab.kinds.explore.moves import read_move
from nightlab.ledger import Ledger
from tests.support.explorer import (
    LAW,
    LINE,
    MODEL,
    PREDICTOR,
    WHOLE,
    YES,
    check,
    claim,
    experiment,
    explorer,
    hand_in,
    look,
    reviewed,
    serving,
    tell,
    text_of,
    thread,
    toy_world,
)
from tests.support.model_server import Answer, half_a_unit_a_call
from tests.support.toy import configure, start_cli, wait_until

GOOD = [look(1), look(2), claim("a is 3x + 7", LINE)]


@pytest.fixture
def world():
    return toy_world()


def turns(world):
    with Ledger() as ledger:
        return Archive(ledger, world).turns.all(study=world)


def test_surprise_and_calibration_come_from_the_assertions(world):
    half = tell(world, look(1, "result[0] == 10", "result[1] == 0", confidence=80))
    assert half.surprise == 5
    assert "Failed: result[1] == 0" in half.feedback
    assert (
        tell(world, experiment("print('hi')\nresult = (1, {2})", "result == (1, {2}) and 'hi' in output")).surprise == 0
    )
    assert tell(world, experiment("print(1)")).surprise is None  # no assertions, and no judge
    calibration = worlds.status(world).calibration
    assert (calibration.predictions, calibration.brier) == (2, pytest.approx((0.8**2 + 0.5**2) / 2))
    assert Path(worlds.reliability_plot(world)).read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("steps", "closed"),
    [
        ([look(5, "result[0] != 22")], 10),  # wrong, but nothing seen had said so
        ([look(5, "result == 'banana'")], 0),
        ([look(5, "result != result")], 0),
        ([look(3), look(4), look(5, "result[0] != 22")], 0),  # the answer followed from what was seen
        ([experiment("import os, oracle\noracle.query(5)\nresult = os.urandom(8)", "result == b''")], 0),
        ([experiment("result = 1", "result == 2")], 0),
    ],
)
def test_faked_surprise_earns_nothing(world, steps, closed):
    told = tell(world, *steps, look(1), look(2), claim("both", WHOLE))
    (found,) = worlds.status(world).threads
    assert max(step.surprise for step in found.steps) == 10
    assert (told.reward, found.closed_surprise, found.fitness) == (1, closed, 1 + closed / 40)


def test_surprise_without_a_claim_earns_nothing(world):
    tell(world, look(5, "result[0] != 22"), look(1), "QUESTION: why 22?")
    tell(world, look(6, "result[0] != 25"), look(1), "NOISE: nothing")
    assert [thread.fitness for thread in worlds.status(world).threads] == [0, -0.1]


def test_a_thread_has_eight_experiments_and_three_unusable_replies(world):
    assert "That was the last" in tell(world, *map(look, range(8))).feedback
    assert "has had all its experiments" in tell(world, look(9)).feedback
    last = tell(world, "hello", experiment("pass", "False"))
    assert (last.status, last.reward, worlds.status(world).stats.queries) == ("unfinished", -0.25, 8)


def test_questions_are_shown_until_a_claim_answers_them(world):
    worlds.seed_world(world, "What is a?")
    tell(world, "QUESTION: And b?")
    assert "1. What is a?\n2. And b?" in nightlab.ask(world).brief
    thread(world, claim("a is 3x + 7", LINE, "ANSWERS: 1"))
    brief = nightlab.ask(world).brief
    assert ("What is a?" in brief, "And b?" in brief, "a == 3 * x + 7" in brief) == (False, True, True)


def test_a_killed_run_loses_no_reply_and_its_prediction_came_first(world):
    slow = experiment("import time, oracle\noracle.query(1)\ntime.sleep(1)", "result is None", confidence=77)
    with serving(explorer([slow, *GOOD[1:]])) as server:
        process = start_cli("world", "run", world, "-n", 1, "--model", MODEL)
        wait_until(lambda: turns(world))
        process.send_signal(signal.SIGKILL)
        process.communicate()
        assert turns(world)[0].move["confidence"] == 77
        assert nightlab.show(world).status == "interrupted"
        summary = nightlab.resume(world)
    prompts = [json.dumps(request) for request in server.requests]
    assert (summary.status, summary.stats.claims, summary.claims[0].reviewed) == ("finished", 1, True)
    assert len(set(prompts)) == 4


def test_the_budget_is_for_one_run_and_the_next_takes_up_its_thread(world):
    configure(half_a_unit_a_call(MODEL))
    with serving(explorer(GOOD)) as server:
        first = worlds.run_world(world, model=MODEL, budget=1)
        second = worlds.run_world(world, model=MODEL, budget=1, threads=1)
    assert ("allowance is used up" in first.message, first.threads[0].outcome) == (True, "open")
    assert ([t.outcome for t in second.threads], len(server.requests), second.units) == (["claim"], 4, 2)


def test_a_run_stops_for_want_of_a_model_or_of_time_and_survives_nonsense(world):
    with serving([Answer(status=401)]):
        assert worlds.run_world(world, model=MODEL).status == "stopped"
    with serving(["", Answer("PREDICTION: x", finish_reason="length"), "\x00\ufffd CLAIM: ```"]):
        summary = nightlab.resume(world)
    assert summary.stats.outcomes == {"unfinished": 5}, summary.message
    with serving([Answer(hang=True)]):
        assert worlds.run_world(world, model=MODEL, hours=1e-4).message == "its time is up"
    with pytest.raises(InputError, match="needs a model"):
        worlds.run_world(world)


def test_a_run_goes_on_with_another_model_and_more_budget(world):
    configure(half_a_unit_a_call(MODEL))
    with serving(explorer(GOOD)) as server:
        assert worlds.run_world(world, model=MODEL, budget=1, threads=1).threads[0].outcome == "open"
        summary = nightlab.resume(world, model="openai:other", budget=5, cluster="none")
    assert [request["model"] for request in server.requests] == ["scripted"] * 2 + ["other"] * 2
    assert (summary.status, [thread.outcome for thread in summary.threads]) == ("finished", ["claim"])
    with pytest.raises(InputError, match="hours"):
        nightlab.resume(world, hours=0)


def test_an_agents_run_that_was_finished_gives_no_new_thread(world):
    worlds.run_world(world, model="agent")
    tell(world, "NOISE: none")
    assert exploring.finish(world, None, None).status == "finished"
    with pytest.raises(InputError, match="has no threads left"):
        nightlab.ask(world)


def test_a_second_failure_demotes_a_claim_and_the_explorer_sees_no_verify_or_audit(world, monkeypatch):
    hand_in(world, "a is 3x + 7", LINE)
    unlucky = 0
    fragile = f"import random\nassert random.random() != {random.Random(unlucky).random()}, 'SECRET'\n"
    thread(world, PREDICTOR + claim("both", fragile + WHOLE, "SUPERSEDES: 1"))
    monkeypatch.setattr("secrets.randbits", lambda _: unlucky)
    assert [(r.passed, r.demoted) for r in worlds.verify_world(world)] == [(True, False), (False, False)]
    assert worlds.status(world).threads[0].reward > 0
    assert worlds.verify_world(world)[1].demoted
    summary = worlds.audit_world(world)
    assert ([c.status for c in summary.claims], summary.threads[0].reward) == (["admitted", "demoted"], -1)
    brief = nightlab.ask(world).brief.partition("## How to answer")[0]
    assert not any(word in brief for word in ("SECRET", "both", "audit", "verif", "demot"))


def test_an_audit_scores_the_predictor_without_the_oracle_and_the_archive_by_its_gain(world):
    tell(world, "TOOL: predictor\n```\nimport oracle\npredict = oracle.query\n```\nNOISE: none")
    assert worlds.audit_world(world).audits[-1].predictor.mean == 0
    thread(world, PREDICTOR + claim("both", WHOLE))

    def reader(request):
        lines = [line.split() for line in text_of(request).split("\n") if line.startswith("Question ")]
        known = "1. This check passes." in text_of(request)
        return "\n".join(f"ANSWER {n} {[3 * int(x) + 7, 41 + int(x) % 2] if known else 0}" for _, n, x in lines)

    with serving(reader):
        found = worlds.audit_world(world, model=MODEL, questions=25).audits[-1]
    assert (found.predictor.mean, found.predictor.count, found.gain.mean, found.gain.count) == (1, 200, 1, 25)
    assert 0.7 < found.gain.interval[0] < 1


def test_without_an_oracle_an_audit_asks_what_programs_print():
    reviewed("python", "Halves round to even", "assert round(2.5) == 2")
    written = "```python\nprint(round(4.5))\n```\n```python\nimport random\nprint(random.random())\n```"
    with serving([written, "ANSWER 1: 5", "ANSWER 1: `4`"]) as server:
        found = worlds.audit_world("python", model=MODEL).audits[-1]
    assert (found.gain.count, found.without_archive.mean, found.with_archive.mean) == (1, 0, 1)
    assert ["Halves" in text_of(request) for request in server.requests] == [False, False, True]


def test_agents_share_an_archive_and_refute_each_other(world):
    def moves(brief):
        if "try to refute it" in brief:
            return [f"REFUTE: 1\n```python\n{check('a != 3 * x + 7 or b != 0')}assert query(0)[0] < 8\n```"]
        return ["QUESTION: what else?"] if "1. a is" in brief else [*GOOD[:2], claim("a is 3x + 7, over 7", LINE)]

    with serving(explorer(moves)):
        summary = worlds.run_world(world, model=MODEL, agents="a,b", threads=4)
    assert [(t.agent, t.outcome) for t in summary.threads] == [
        *[("a", "claim"), ("b", "question"), ("a", "question"), ("b", "refutation")]
    ]
    assert {name: stats.reward for name, stats in summary.agents.items()} == {"a": -1, "b": 0.5}


def test_a_refutation_must_observe_the_world_and_convince_the_judge(world):
    hand_in(world, "a is 3x + 7", LINE)
    with serving([YES.replace("CONTRADICTS: yes", "CONTRADICTS: no")]) as server:
        worlds.run_world(world, model="agent", judge=MODEL, threads=2)
        told = [tell(world, f"REFUTE: 1\n```\n{code}\n```") for code in (check("True"), LINE)]
    assert ([t.reward for t in told], len(server.requests), told[1].study_status) == ([-0.25] * 2, 1, "finished")
    assert worlds.status(world).claims[0].status == "admitted"


def test_a_changed_law_is_refused_and_a_reset_keeps_a_backup(world):
    with serving(explorer(GOOD)):
        worlds.run_world(world, model=MODEL, threads=1)
    Path("toy-folder/law.py").write_text(LAW.replace("7", "8"))
    with pytest.raises(InputError, match=r"law\.py has changed"):
        nightlab.ask(world)
    backup, fresh = worlds.status(worlds.reset_world(world)), worlds.status(world)
    assert (backup.stats.claims, backup.model_calls, fresh.claims, fresh.model_calls) == (1, 4, [], 0)
    assert {card.name: card.calls for card in nightlab.list_studies()} == {world: 0, backup.study: 4}
    assert "[11, 42]" in tell(world, look(1)).feedback


def test_a_run_after_a_reset_has_its_whole_budget(world):
    configure(half_a_unit_a_call(MODEL))
    with serving(["NOISE: none"]):
        worlds.run_world(world, model=MODEL, budget=1)
        worlds.reset_world(world)
        assert worlds.run_world(world, model=MODEL, budget=1).stats.threads == 2


def test_a_world_goes_on_in_a_copy_after_a_comment_and_without_its_folder(tmp_path, monkeypatch):
    Path("first").mkdir()
    monkeypatch.chdir("first")
    world = toy_world()
    shutil.copytree(".", tmp_path / "second")
    Path("toy-folder/law.py").write_text(LAW.replace("7", "8"))
    monkeypatch.chdir(tmp_path / "second")
    Path("toy-folder/law.py").write_text(f"# Mine\n{LAW}")
    Path("toy-folder/world.md").write_text("Edited in the copy.")
    assert "Edited in the copy." in nightlab.ask(world).brief
    assert "[10, 42]" in tell(world, look(1)).feedback
    shutil.rmtree("toy-folder")
    shutil.rmtree(tmp_path / "first")
    assert "[13, 41]" in tell(world, look(2)).feedback
    assert worlds.status(world).territory == "The oracle takes an integer and gives two."


@pytest.mark.parametrize(
    ("law", "fault"),
    [("x = 1", "must define LAW"), (LAW.replace('"slope"] *', '"slop"] *'), "line 6: KeyError"), ("LAW = (", "Syntax")],
)
def test_a_broken_law_is_reported_when_the_world_is_made(law, fault):
    with pytest.raises(InputError, match=fault):
        toy_world(law=law)


def test_a_move_is_read_as_models_write_it():
    reply = (
        "<think>CLAIM: no</think>Well.\r\n**Prediction:** it\r\nholds\r\n- Confidence: 80%\r\nASSERT: `result > 1`\r\n"
    )
    move = read_move(reply + "```python\r\nnoise: int = 1\r\n```")
    assert (move.text, move.confidence, move.assertions) == ("it holds", 80, ["result > 1"])
    assert move.code == "noise: int = 1\n"


@given(st.lists(st.sampled_from([*"\n".join([*GOOD, PREDICTOR, "REFUTE: x"]).split("\n")]) | st.text(max_size=9)))
def test_any_reply_is_some_move(lines):
    move = read_move("\n".join(lines))
    assert move.text
    assert move.kind != "experiment" or 0 <= move.confidence <= 100
