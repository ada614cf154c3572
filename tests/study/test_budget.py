"""How a study spends its trials and hours."""

from pathlib import Path

import pytest

import nightlab
from benchmarks.climb import Night, none, study
from nightlab import InputError
from nightlab.report.text import evidence
from tests.support.model_server import Answer
from tests.support.toy import configure, reply, rows, run_replies, serving, solver, statuses, toy_problem

ONE = {"dev": [100], "confirm": [7001]}
HEADER = "import random, time"


def noisy(effort):
    return f"return random.Random(repr([seed, {effort}])).gauss({effort}, 0.01)"


def tell(name, text, **options):
    return nightlab.tell(name, {"solver.py": text}, "an idea", **options)


def test_a_night_of_few_trials_goes_to_ideas_and_ends_with_a_confirmed_gain():
    night = study(Night(1, 60), 1, in_turn=True)
    assert night.trials <= 60 and night.ideas >= 48 and night.gain > 0.7 * night.peer > 0


def test_a_night_of_no_better_ideas_claims_nothing():
    night = study(Night(2, 40, mix=none), 0, in_turn=True)
    assert night.trials <= 40 and night.covered is None


def test_what_cannot_differ_is_not_run_again():
    night = study(Night(1, ideas=20, noise=0.0), 0, in_turn=True)
    assert night.trials <= 30 and night.gain == pytest.approx(night.peer)


def test_the_claim_says_which_test_it_rests_on():
    problem = toy_problem(solver(noisy(1.0), HEADER), sizes=ONE)
    few, many = (run_replies(problem, [reply(noisy(1.5), header=HEADER)], trials=n)[0] for n in (14, 5000))
    assert (few.champion.claim.test, many.champion.claim.test) == ("t", "bounded")
    said = dict(evidence(few))
    assert (
        "t test" in said["Plan"] and "bell-shaped" in said["Evidence"] and "could have been missed" in said["Evidence"]
    )


def test_too_few_trials_are_refused_at_once_with_what_would_fit():
    problem = toy_problem(solver("return EFFORT", "EFFORT = 1.0  # tune: 1.0..2.0"), sizes=ONE)
    with pytest.raises(InputError, match=r"at least --trials (\d+)") as refusal:
        nightlab.run(problem, trials=5)
    assert not Path("lab").exists()
    enough = int(refusal.value.args[0].partition("at least --trials ")[2].partition(",")[0])
    summary = nightlab.run(problem, trials=enough, seed=1)
    assert summary.champion and summary.trials <= enough


def test_too_few_hours_are_refused_after_one_round_with_what_would_fit():
    problem = toy_problem(solver("time.sleep(1)\nreturn 1.0", HEADER))
    with pytest.raises(InputError, match=r"too short.*`nightlab resume s --hours 0\.\d+`"):
        nightlab.run(problem, model="agent", study="s", hours=3 / 3600, workers=1)
    assert len(rows("trials")) == 1


def test_a_dear_test_waits_for_finish():
    nightlab.run(toy_problem(solver(noisy(1.0), HEADER), sizes=ONE), model="agent", study="s", trials=40)
    told = [tell("s", solver(noisy(effort), HEADER)) for effort in (1.3, 1.6)]
    assert [(one.status, one.confirmed) for one in told] == [("leader", None)] * 2 and not rows("attempts")
    summary = nightlab.finish("s")
    assert (summary.status, summary.champion.id, len(rows("attempts"))) == ("finished", told[1].id, 1)
    assert summary.trials <= 40


def test_a_stopped_study_is_finished_without_its_model_or_goes_on_with_another():
    problem = toy_problem(solver(noisy("EFFORT"), f"{HEADER}\nEFFORT = 1.0  # tune: 1.0..1.9"), sizes=ONE)
    for name in ("ended", "changed"):
        replies = [reply(noisy(1.1), header=f"{HEADER}\nX = 1  # tune: 1..9"), Answer(status=401)]
        stopped, _ = run_replies(problem, replies, study=name, candidates=4, trials=60)
        assert (stopped.status, stopped.champion) == ("stopped", None)
    assert nightlab.finish("ended").champion
    summary = nightlab.resume("changed", model="tuner")
    assert (summary.status, [c.proposer for c in summary.candidates][1:]) == ("finished", ["tuner"] * 3)


def test_a_finished_study_goes_on_when_it_is_given_more():
    problem = toy_problem(solver("return EFFORT", "EFFORT = 1.0  # tune: 1.0..2.0"), sizes=ONE)
    first = nightlab.run(problem, study="s", candidates=2, seed=1)
    with pytest.raises(InputError, match="is a total"):
        nightlab.resume("s", trials=first.trials)
    later = nightlab.resume("s", trials=first.trials + 20)
    assert len(later.candidates) > 2 and later.trials <= first.trials + 20


def test_an_edit_of_an_earlier_leader_is_carried_over_to_the_new_one():
    problem = toy_problem(solver("return 1 + A + B", "A = 0.0\nB = 0.0"))
    edits = [f"IDEA: {name}\n<<<<<<< SEARCH\n{name} = 0.0\n=======\n{name} = 0.25\n>>>>>>> REPLACE\n" for name in "AB"]
    configure("in_flight = 2")
    with serving(edits) as server:
        summary = nightlab.run(problem, model="openai:scripted", candidates=2)
    assert "A = 0.0" in server.requests[1]["messages"][-1]["content"]
    assert summary.champion.gain == pytest.approx(0.5) and summary.candidates[1].parent == summary.candidates[0].id


def test_an_edit_that_improves_a_runner_up_is_tried_on_the_leader():
    body = 'return 1 + B + (A if instance["size"] == 100 else -A)'
    problem = toy_problem(solver(body, "A = 0.0\nC = 0.0\nB = 0.0"))
    changes = [("A", 0.5), ("C", 1.0), ("C", 2.0), ("B", 0.125)]  # the fourth is asked for as a branch
    edits = [f"IDEA: {n}\n<<<<<<< SEARCH\n{n} = 0.0\n=======\n{n} = {v}\n>>>>>>> REPLACE\n" for n, v in changes]
    summary, _ = run_replies(problem, edits)
    first, *_, branch, carried = summary.candidates
    assert (branch.parent, branch.status, carried.parent) == (first.id, "rejected", summary.start.id)
    assert (summary.champion.id, summary.model_calls) == (carried.id, 4)
    assert summary.champion.gain == pytest.approx(0.125)


def test_an_agents_second_edit_of_one_working_copy_is_taken_as_it_stands():
    nightlab.run(toy_problem(), model="agent", study="s")
    (file,) = map(Path, nightlab.ask("s").files)
    for effort in (1.2, 1.4):
        file.write_text(f"EFFORT = {effort}\n" + solver("return EFFORT"))
        told = nightlab.tell("s", [file], "an idea")
    assert Path(nightlab.show("s").champion.files, "solver.py").read_text() == file.read_text() and told.confirmed


def test_only_new_marks_are_tuned_after_a_tell():
    old = "OLD = 1.0  # tune: 0.5..1.1"
    nightlab.run(toy_problem(solver("return OLD", old), sizes=ONE), model="agent", study="s", seed=1, tune=6)
    told = tell("s", solver("return OLD + NEW", f"{old}\nNEW = 0.1  # tune: 0.0..0.9"))
    assert "tuner: NEW 0.1 -> " in told.reason and "OLD" not in told.reason


def test_a_close_call_may_be_told_again_and_a_clear_loser_may_not():
    start = "return 1 + (-1) ** seed / 50 + random.Random(seed).random() / 100"
    nightlab.run(toy_problem(solver(start, HEADER), sizes=ONE), model="agent", study="s", seed=1)
    close, poor = solver(f"{start} - 1e-4", HEADER), solver("return 0.5")
    first, again, *losers = (tell("s", text) for text in (close, close, poor, poor))
    assert [told.status for told in (first, again, *losers)] == ["rejected", "rejected", "rejected", "duplicate"]
    assert rows("candidates")[1].trials > rows("candidates")[0].trials


def timed(seconds):
    return toy_problem(
        solver(f"time.sleep({seconds})\nreturn 1", HEADER),
        toml='objective = "time"',
        direction="min",
        sizes=ONE,
        time_limit=60,
    )


def test_times_are_compared_only_with_times_taken_beside_them():
    summary, _ = run_replies(
        timed(0.02), [reply(f"time.sleep(0.02)\nreturn {n}", header=HEADER) for n in (0, 2)], trials=24
    )
    for candidate in summary.candidates:
        own = {trial.seed for trial in rows("trials", candidate=candidate.id, label="dev")}
        assert own and own == {trial.seed for trial in rows("trials", label=f"dev/beside/{candidate.id}")}


def test_a_timed_run_is_stopped_once_it_has_lost():
    summary, _ = run_replies(timed(0.02), [reply("time.sleep(50)\nreturn 1", header=HEADER)])
    assert statuses(summary) == ["rejected"]
    assert {trial.failure for trial in rows("trials", candidate=summary.candidates[0].id)} == {"outrun"}
