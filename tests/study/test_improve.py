from collections import Counter
from itertools import pairwise
from pathlib import Path

import pytest

import nightlab
from nightlab import InputError, NightlabError
from nightlab.report.text import headline
from tests.support.toy import SIZES, VERIFY, reply, rows, run_replies, solver, statuses, toy_problem

TUNABLE = solver("return EFFORT + random.gauss(0, 0.01)", "import random\nEFFORT = 1.0  # tune: 0.8..1.9")


def test_every_kind_of_reply_gets_its_status_and_only_programs_cost_trials():
    bodies = ["return 1.5", "return 1.2", "return 3", "return 1.5  # again"]
    summary, _ = run_replies(toy_problem(), [*map(reply, bodies), "No code.", reply("return 1.8")])
    assert statuses(summary) == ["leader", "rejected", "failed", "duplicate", "invalid", "champion"]
    first, *_, last = summary.candidates
    assert (first.parent, last.parent, summary.model_calls) == (summary.start.id, first.id, 6)
    assert [candidate.trials for candidate in summary.candidates][3:5] == [0, 0]
    assert (summary.start.score, summary.champion.score) == (250, 450)
    assert summary.champion.gain == pytest.approx(0.8)  # over the start program, not over the last champion
    assert (summary.champion.claim.incumbent, len(rows("attempts"))) == (summary.start.id, 1)  # only the last is tested
    assert summary.trials == len(rows("trials"))
    assert "return 1.8" in Path(summary.champion.files, "solver.py").read_text()


def test_lower_is_better_where_the_problem_says_so_even_below_zero():
    problem = toy_problem(solver("return -1.0"), direction="min")
    summary, _ = run_replies(problem, [reply("return -0.5"), reply("return -1.25")])
    assert statuses(summary) == ["rejected", "champion"]
    assert summary.champion.gain == pytest.approx(0.25)


def test_the_tuner_is_the_default_and_its_champion_is_used_from_then_on():
    problem = toy_problem(TUNABLE)
    first = nightlab.run(problem, candidates=4, seed=1)
    assert (first.model_free, first.model_calls, len(first.candidates)) == (True, 0, 4)
    assert 0 < first.champion.interval[0] < first.champion.gain < first.champion.interval[1]
    assert Path(first.plots[0]).is_file()

    run_replies(problem, [reply("return 1.05")])  # a later, lesser champion
    solved = nightlab.solve(problem, problem / "dev" / "dev_case100.json")
    assert solved.program == f"the champion of study {first.study}"
    assert solved.score == pytest.approx(100 * (1 + first.champion.gain), rel=0.05)
    assert nightlab.run(problem, start="champion", candidates=0).start.id == first.champion.id


def test_solve_falls_back_on_the_shipped_champion_and_then_the_start_program():
    problem = toy_problem()
    instance = problem / "dev" / "dev_case100.json"
    assert nightlab.solve(problem, instance).score == 100
    (problem / "champion").mkdir()
    (problem / "champion" / "solver.py").write_text(solver("return 1.5"))
    assert nightlab.solve(problem, instance).score == 150
    assert not Path("lab").exists()


def test_pairs_share_a_seed_that_is_new_and_run_side_by_side():
    problem = toy_problem(TUNABLE)
    for _ in range(2):
        run_replies(problem, [reply("return 1.5 + seed % 7 / 1000")], seed=1)
    trials = rows("trials")
    paired = [t for t in trials if t.label.startswith(("confirm", "measure"))]
    assert {t.instance.partition("_")[0] for t in paired} == {"confirm"}
    assert set(Counter(t.seed for t in paired).values()) == {2}
    assert set(Counter((t.study, t.instance, t.seed) for t in paired).values()) == {2}
    assert not {t.seed for t in paired} & {t.seed for t in trials if t not in paired}
    order = [(t.study, t.label) for t in paired]
    assert sum(a != b for a, b in pairwise(order)) == len(set(order)) - 1
    assert not any("sealed" in t.instance for t in trials)
    assert nightlab.show("toy-1").champion.claim.lab_uses == 2


def test_a_failure_on_one_confirm_instance_blocks():
    summary, _ = run_replies(toy_problem(), [reply("return 2 if instance['size'] != 7003 else 1 / 0")])
    assert (summary.champion, summary.status) == (None, "finished")
    assert "it fails more often" in summary.candidates[0].confirmation


def test_solving_what_the_start_program_fails_is_a_gain():
    start = solver("return 1.0 if instance['size'] not in (100, 7001) else 1 / 0")
    summary, _ = run_replies(toy_problem(start), [reply("return 1.0")])
    assert (summary.start.failed_trials, summary.champion.failed_trials) == (2, 0)
    assert "pairs solved that the start program failed" in headline(summary)


def test_without_confirm_instances_the_claim_says_so():
    summary, _ = run_replies(toy_problem(sizes={"dev": SIZES["dev"]}), [reply("return 1.5")])
    assert summary.champion.claim.split == "dev"


def test_a_probe_and_a_gain_below_min_gain_claim_nothing():
    probe, _ = run_replies(toy_problem(), [reply("return 1.5")], instances="dev_case100,*200.json")
    assert {trial.instance for trial in rows("trials")} == {"dev_case100", "dev_case200"}
    small, _ = run_replies(toy_problem(toml="min_gain = 0.6", folder="other"), [reply("return 1.5")])
    assert [(statuses(s), s.champion) for s in (probe, small)] == [(["leader"], None)] * 2


def test_a_verifiers_bug_fails_the_candidate_but_stops_a_study_whose_start_it_hits():
    verify = f"{VERIFY}\ndef score(instance, solution):\n    return 1 / (solution - 2)"
    summary, _ = run_replies(toy_problem(verify=verify), [reply("return 2")])
    assert "a bug in the verifier" in summary.candidates[0].reason
    assert summary.verifier_errors > 0
    with pytest.raises(NightlabError, match="a bug in the verifier"):
        nightlab.run(toy_problem(solver("return 2"), verify, folder="other"), candidates=0)


def test_hours_end_a_study(monkeypatch):
    monkeypatch.setattr("nightlab.study.study.Study.elapsed", lambda study: 3600.0 if study.count >= 3 else 0.0)
    summary = nightlab.run(toy_problem(TUNABLE), hours=1, workers=1)
    assert (summary.status, summary.message) == ("finished", "its time is up") and len(summary.candidates) <= 3


def test_the_tuner_stops_when_every_setting_is_tried():
    summary = nightlab.run(toy_problem(solver("return EFFORT", "EFFORT = 1.0  # tune: 0.5|1.0|1.5")))
    assert sorted(statuses(summary)) == ["champion", "rejected"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "no marked constant"),
        ({"candidates": -1}, "--candidates"),
        ({"time_limit": 0}, "--time-limit"),
        ({"hours": float("nan")}, "--hours"),
        ({"workers": 0}, "--workers"),
        ({"model": "gpt"}, "'gpt' is not a model"),
        ({"start": "champion"}, "no champion yet"),
        ({"instances": "confirm_case7001"}, "is not a dev instance"),
    ],
)
def test_a_bad_option_is_refused_before_anything_is_written(options, message):
    with pytest.raises(InputError, match=message):
        nightlab.run(toy_problem(), **options)
    assert not Path("lab").exists()


def test_a_front_keeps_and_confirms_the_trade_offs_only():
    verify = f"{VERIFY}\ndef score(instance, solution):\n    return Score(solution[0], metrics={{'cost': solution[1]}})"
    problem = toy_problem(solver("return [10, 10]"), verify, '[metrics.cost]\ndirection = "min"\nmax = 50')
    points = ["[14, 15]", "[8, 5]", "[9, 12]", "[99, 51]", "[15, 14]"]
    summary, _ = run_replies(problem, [reply(f"return {point}") for point in points])
    assert statuses(summary) == ["leader", "leader", "rejected", "failed", "champion"]
    front = [(*member.scores.values(), member.confirmed_in) for member in summary.front]
    assert front == [(8, 5, "cost"), (10, 10, None), (15, 14, "score")]
    assert {name: size.gain for name, size in summary.front[0].gains.items()} == pytest.approx(
        {"score": -0.2, "cost": 0.5}
    )
    assert sum(attempt.terms["alpha"] for attempt in rows("attempts")) < 0.05
    assert "[8, 5]" in Path(summary.front[0].files, "solver.py").read_text()
    assert [Path(plot).name for plot in summary.plots] == ["progress.png", "front.png"]


def test_the_tuner_fills_out_a_front_that_holds_the_champion():
    verify = f"{VERIFY}\ndef score(instance, solution):\n    return Score(solution, metrics={{'cost': solution**2}})"
    start = solver("return EFFORT", "EFFORT = 1.0  # tune: 0.5..2.0")
    summary = nightlab.run(toy_problem(start, verify, '[metrics.cost]\ndirection = "min"'), candidates=6, seed=1)
    assert {member.confirmed_in for member in summary.front} >= {"score", "cost"}
    assert summary.front[-1].id == summary.champion.id


def test_a_loser_that_hung_does_not_scare_off_confirmation():
    replies = [reply("time.sleep(60)", header="import time"), reply("return 1.5")]
    summary, _ = run_replies(toy_problem(), replies, time_limit=1, hours=30 / 3600)
    assert statuses(summary) == ["failed", "champion"]


def test_solve_prefers_a_champion_over_todays_start_program():
    problem = toy_problem()
    run_replies(problem, [reply("return 1.5")])
    (problem / "solver.py").write_text(solver("return 1.6"))
    run_replies(problem, [reply("return 1.7")])
    assert nightlab.solve(problem, problem / "dev" / "dev_case100.json").score == 170


def test_workers_that_one_race_cannot_fill_run_several_candidates_at_once(monkeypatch):
    monkeypatch.setattr("nightlab.execute.local.most_workers", lambda _: 3)
    monkeypatch.setattr("nightlab.study.create.most_workers", lambda _: 3)
    monkeypatch.setattr("nightlab.execute.local._claim_cores", lambda *_: [])
    start = solver("return EFFORT", "EFFORT = 1.0  # tune: 0.5..2.0")
    problem = toy_problem(start, toml="dev_trials = 2\nworst = 0.0", sizes={"dev": (100,), "confirm": (7001, 7002)})
    summary, again = (nightlab.run(problem, candidates=9, workers=3, seed=1, lab=lab) for lab in (None, "other"))
    dev, proposed = rows("trials", label="dev"), [row.created for row in rows("candidates")]
    first = min(trial.created for trial in dev if trial.candidate != summary.start.id)
    assert sum(created < first for created in proposed) == 3
    assert [(c.id, c.status) for c in summary.candidates] == [(c.id, c.status) for c in again.candidates]
    assert summary.status == "finished"
    assert summary.champion.score == max(candidate.score for candidate in summary.candidates) > 100
