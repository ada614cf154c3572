"""Hunts: the result is the best solution, with its chain and its standing, and never a program's gain."""

import json
import shutil
from pathlib import Path

import pytest

import nightlab
from nightlab import InputError, NightlabError
from nightlab.files import sha256
from nightlab.kinds.improve.hunt import HuntSearch
from nightlab.ledger import Ledger
from nightlab.problem.program import id_of
from nightlab.report.card import result_text
from nightlab.report.study import read_study
from nightlab.report.text import answer
from tests.support.nights import write_config
from tests.support.toy import VERIFY, cli, reply, rows, run_replies, solver, statuses, toy_problem

# An instance is a size; the best known is an effort of 1.5.
HUNTED = f"""{VERIFY}
from nightlab import Reference

def instance_text(argument):
    return json.dumps({{"size": int(argument), "tag": argument}}) if argument.isdecimal() else None

def reference(path):
    return Reference(1.5 * load(path)["size"], "a table", "2026-10-01", margin=0.01)
"""
STEP = "return instance.get('best', 0.75) + 0.25"


def toy(**options):
    return toy_problem(**{"start": solver(STEP), "verify": HUNTED, "sizes": {"dev": (10,), "confirm": (77,)}} | options)


def hunt(problem, **options):
    return nightlab.run(problem, **{"model": "repeat", "workers": 1} | options)


def chain(result):
    return [(link.candidate, link.objective) for link in result.chain]


def test_each_candidate_is_handed_the_best_so_far_and_the_result_is_a_solution_that_a_stranger_can_check():
    problem = toy(toml="hunt = true")
    study = hunt(problem, model="agent").study
    assert '`instance["best"]`' in (brief := nightlab.ask(study).brief)
    assert "10, short of the value of 2026-10-01 by 5 (15, a table)" in brief
    bodies = ["return instance['best'] + 0.5", "return 0.1", "return 3", "return instance['best'] + 0.125"]
    told = [nightlab.tell(study, {"solver.py": solver(body)}, "an idea") for body in bodies]
    assert [one.status for one in told] == ["leader", "rejected", "failed", "leader"]
    assert told[1].reason == "1 is no better than the best so far, 15"

    summary = nightlab.finish(study)
    (result,) = summary.hunt
    assert (chain(result), result.standing) == ([(0, 10), (1, 15), (4, 16.25)], "better")
    assert "16.25, better than the value of 2026-10-01 by 1.25" in answer(summary)[0]
    assert json.loads(Path("lab/studies", study, result.file).read_text()) == 1.625
    # One trial a candidate, and no program is said to have gained.
    assert (summary.trials, rows("attempts"), summary.champion, summary.leader) == (5, [], None, None)
    assert {candidate.dev_gain for candidate in summary.candidates} == {None}
    assert nightlab.solve(problem, "10").program == "the start program"

    assert "better than the value of 2026-10-01" in result_text(nightlab.list_studies()[0])
    assert nightlab.approve(study).standing == "verified"
    bundle = Path(nightlab.publish(study, out="bundle").bundle)
    shutil.rmtree(problem)
    assert "better than the value of 2026-10-01" in nightlab.recheck(bundle).claim
    assert (bundle / "finders" / told[0].id / "solver.py").is_file()
    assert not list(bundle.rglob("confirm_*"))

    for change, fault in [
        (lambda found: found["reference"].update(value=14), "reference value of .* is not that of the bundle"),
        (lambda found: found["chain"][-1].update(objective=17), "does not end in the solution"),
        (lambda found: found["chain"][0].update(objective=16), "does not improve at every step"),
    ]:
        forged = Path(shutil.copytree(bundle, "forged", dirs_exist_ok=True))
        evidence, manifest = (json.loads((forged / name).read_text()) for name in ("evidence.json", "manifest.json"))
        change(evidence["hunt"][0])
        (forged / "evidence.json").write_text(json.dumps(evidence))
        manifest["approved"]["evidence.json"] = sha256(forged / "evidence.json")
        (forged / "manifest.json").write_text(json.dumps(manifest | {"approval": id_of(manifest["approved"])}))
        with pytest.raises(NightlabError, match=fault):
            nightlab.recheck(forged)


def test_a_find_that_a_kill_left_unrecorded_is_kept_without_running_again(monkeypatch, caplog):
    keep = HuntSearch._keep_if_better

    def dying(search, number, trial):
        if (number, trial.instance) == (1, "5"):
            raise KeyboardInterrupt
        keep(search, number, trial)

    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(HuntSearch, "_keep_if_better", dying)
        hunt(toy(), hunt="4-5", trials=4)
    summary = nightlab.resume("toy-1")
    assert [chain(result) for result in summary.hunt] == [[(0, 4), (1, 5)], [(0, 5), (1, 6.25)]]
    assert (summary.status, summary.trials, statuses(summary)) == ("finished", 4, ["leader"])
    assert summary.start.score == 4.5  # though the same program ran again as the candidate
    assert Path("lab/studies/toy-1/best/5.json").read_text() == "1.25\n"
    assert "differs" not in caplog.text


def test_a_construction_keeps_its_credit_through_every_hunt_that_goes_on_from_it():
    problem = toy(start=solver("return instance['best'] + 0.25 * (instance['size'] > 10)"))
    Path("theirs.json").write_text("1.5")
    first = hunt(problem, hunt="10", polish="theirs.json", credit="A. *Author*", candidates=0)
    assert answer(first)[0] == "No improvement on the construction by A. *Author*"
    assert (first.hunt[0].score, first.hunt[0].file) == (15, None)
    with pytest.raises(NightlabError, match="no solution of its own"):
        nightlab.approve(first.study)

    second = hunt(problem, hunt="20", polish=first.study, candidates=0)
    assert (second.hunt[0].given.objective, chain(second.hunt[0])) == (30, [(0, 35)])
    assert "starting from a construction by A. *Author*: 35, better than" in cli("show", second.study).stdout
    nightlab.approve(second.study)
    readme = Path(nightlab.publish(second.study).bundle, "README.md").read_text()
    assert "began with a construction by A. \\*Author\\*" in readme


def test_a_best_solution_that_a_changed_verifier_refuses_gives_way():
    (cap := Path("cap.txt").resolve()).write_text("2")
    verify = HUNTED.replace("solution > 2", f"solution > float(open({str(cap)!r}).read())")
    study = hunt(toy(verify=verify), hunt="10", candidates=2).study
    cap.write_text("1.3")
    (result,) = nightlab.resume(study, trials=5).hunt
    assert chain(result) == [(0, 10), (1, 12.5)]
    assert Path("lab/studies", study, result.file).read_text() == "1.25\n"


def test_a_model_repairs_its_crash_and_is_told_what_matched():
    replies = [reply("return instance['bset']"), reply("return instance['best']"), reply(STEP, header="# again")]
    summary, briefs = run_replies(toy(), replies, hunt="10")
    assert statuses(summary) == ["failed", "rejected", "leader"]
    assert "KeyError: 'bset'" in briefs[1]
    assert summary.candidates[1].reason == "it only matched the best so far, 10"
    assert chain(summary.hunt[0]) == [(0, 10), (3, 12.5)]


def test_trials_that_ran_side_by_side_make_one_link():
    start = solver("return instance.get('best', 0) + 0.25 + seed / 2**40")
    summary = hunt(toy(start=start), hunt="10", candidates=1, workers=2)
    assert (summary.trials, [link.candidate for link in summary.hunt[0].chain]) == (2 * summary.workers, [0, 1])
    assert summary.hunt[0].score == max(trial.score for trial in rows("trials"))


def test_a_hunt_can_be_turned_off():
    summary = hunt(toy(toml="hunt = true"), hunt="none", candidates=1)
    assert (summary.hunt, summary.start.score, summary.message) == ([], 10, "the repeat has nothing more to try")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"hunt": "ten"}, "'ten' is not a file, a size or a dev instance"),
        ({"hunt": "9-3"}, "a range goes upwards"),
        ({"hunt": "1-99999"}, "at most 10,000 sizes"),
        ({"hunt": "10", "instances": "dev_case10"}, "Leave --instances out"),
        ({"polish": "good.json"}, "Say whose construction good.json is"),
        ({"polish": "good.json", "credit": "A", "hunt": "1,2"}, "a solution of one instance"),
        ({"polish": "bad.json", "credit": "A"}, "bad.json is not a solution of dev_case10: infeasible"),
        ({"polish": "toy-7"}, "neither a file nor a hunt"),
        ({"credit": "A"}, "are for a hunt"),
    ],
)
def test_options_that_make_no_hunt_are_refused_before_anything_is_written(options, message):
    Path("good.json").write_text("1")
    Path("bad.json").write_text("3")
    with pytest.raises(InputError, match=message):
        hunt(toy(), **options)
    assert not Path("lab").exists()


def test_a_running_time_cannot_be_hunted():
    with pytest.raises(InputError, match="recomputed from the solution"):
        hunt(toy(toml='objective = "time"', direction="min"), hunt="dev")


def test_a_table_that_a_run_printed_is_shown_whole():
    study = hunt(toy(toml="hunt = true"), model="agent").study
    table = "print(*(f'setting {row} scored 0.123456789' for row in range(40)), sep='\\n'); return 2"
    nightlab.tell(study, {"solver.py": solver(table)}, "an idea")
    assert "setting 0 scored" in nightlab.ask(study).brief


def test_a_run_is_held_against_the_best_and_the_chart_follows_the_best_solutions():
    study = hunt(toy(start=solver("return 1")), hunt="4,8", model="agent").study
    told = nightlab.tell(study, {"solver.py": solver("return 2 if instance['size'] == 4 else 0.25")}, "an idea")
    assert "got 8 in" in told.diagnostics and "got 2 (75% behind) in" in told.diagnostics
    with Ledger("lab") as ledger:
        assert [e.score for e in read_study(ledger, study).experiments] == [6, 8]


def test_a_night_goes_on_from_the_last_nights_best_solution():
    toy(toml="hunt = true")
    write_config("workers = 1", 'problem = "toy"\nmodel = "repeat"\ncandidates = 1')
    studies = [nightlab.run_night().night.slots[0].study for _ in range(2)]
    assert [nightlab.show(study).hunt[0].score for study in studies] == [12.5, 17.5]
