"""Comparisons from the file to the verdict, on real trials."""

import json
import signal
from pathlib import Path

import pytest

import nightlab
from nightlab.api import nights
from nightlab.errors import InputError, NightlabError
from nightlab.kinds.comparison.study import ComparisonStudy
from nightlab.ledger import Ledger
from nightlab.report.comparison import details, headline
from tests.support.nights import write_config
from tests.support.repository import COMMANDS, FAST, PATH, git, repository, write
from tests.support.toy import cli, reply, rows, serving, solver, start_cli, toy_problem, wait_until

SIZES = {"dev": (100,), "confirm": (700, 900), "sealed": (500,)}
THESIS = "Thinking about giraffes helps."


def effort(level, salt=0, pause=0):
    return f"time.sleep({pause})\nreturn {level} + random.Random(seed + {salt}).gauss(0, 0.01)"


def hypothesis(treatment=None, smallest="5%"):
    toy_problem(solver(effort(1.0), "import random, time"), sizes=SIZES)
    if treatment:
        write("new", {"solver.py": solver(treatment, "import random, time")})
    named = "treatment: new\n" if treatment else ""
    Path("h.yaml").write_text(f"thesis: {THESIS}\nproblem: toy\n{named}smallest_effect: {smallest}\n")
    return "h.yaml"


def run(**options):
    return nightlab.run_hypothesis("h.yaml", **{"study": "s", "yes": True, "trials": 30, "seed": 1} | options)


def test_a_killed_comparison_goes_on_with_its_plan_and_is_confirmed_reported_and_released():
    hypothesis(effort(1.2, 1, pause=0.03))
    process = start_cli("hypothesis", "run", "h.yaml", "--study", "s", "--yes", "--trials", 30, "--workers", 1)
    wait_until(lambda: rows("trials", label="measure/1/1"))
    process.send_signal(signal.SIGKILL)
    process.communicate()
    before, (attempt,) = rows("trials"), rows("attempts")
    write("new", {"solver.py": "broken"})

    found = nightlab.resume("s")
    assert found.verdict == "CONFIRMED" and found.interval[0] < found.gain == pytest.approx(0.2, abs=0.03)
    assert rows("trials")[: len(before)] == before and [a.terms for a in rows("attempts")] == [attempt.terms]
    assert found.trials <= 30 and found.pairs == found.plan.pairs and found.model_calls == 0
    assert THESIS not in found.tested and "solver.py" in found.tested and "2 confirm instances" in found.tested
    first, second, *rest = cli("show", "s").stdout.splitlines()
    assert first.startswith("CONFIRMED: the treatment is better") and "95% interval" in second and len(rest) < 20

    nightlab.write_report("s", "report")
    assert len(Path("report/pairs.tsv").read_text().splitlines()) == 1 + found.pairs
    assert json.loads(Path("report/evidence.json").read_text())["verdict"] == "CONFIRMED"
    nightlab.export("s", "out")
    assert Path("out/champion.patch").read_text() == found.terms.diff
    nightlab.approve("s")
    nightlab.publish("s", out="bundle")
    assert f"{found.gain:+.2%}" in nightlab.recheck("bundle").claim
    git("toy", "init", "-q")
    message = git("toy", "log", "-1", "--format=%B", nightlab.apply("s").branch)
    assert message.startswith(first) and "start program" not in message


def test_no_effect_is_refuted_after_consent_and_a_repeat_is_named():
    hypothesis(effort(1.0, 1))
    waiting = run(yes=False, trials=None)
    assert (waiting.status, waiting.verdict, waiting.lock, waiting.trials) == ("open", None, None, 0)
    found = run()
    assert (found.verdict, found.ground) == ("REFUTED", "no_gain") and found.interval[0] < 0 < found.interval[1] < 0.05
    assert found.trials == 30  # a limit that comes with the consent holds
    with pytest.raises(InputError, match="already has a verdict"):
        nightlab.resume("s", trials=100)
    assert headline(found) == "REFUTED: the treatment gains less than 5%, if anything."
    with pytest.raises(NightlabError, match="no champion"):
        nightlab.approve("s")
    assert run(study="again", trials=14).earlier_tests == ["s"]
    write("new", {"solver.py": solver("return 2")})
    with pytest.raises(InputError, match="has changed since s began"):
        run()


def test_too_few_trials_are_inconclusive_with_the_interval_and_the_number_that_it_would_take():
    hypothesis(effort(1.0, 1), "0.01%")
    with pytest.raises(InputError, match="at least 14"):
        run(trials=13)
    found = run(trials=40)
    assert found.verdict == "INCONCLUSIVE" and found.interval[0] < 0 < 0.0001 < found.interval[1]
    assert found.trials <= 40 and found.plan.needed > 10_000 and "it takes about" in dict(details(found))["Plan"]


def test_a_treatment_that_cannot_run_gets_no_verdict():
    hypothesis("return effrot")
    with pytest.raises(NightlabError, match=r"(?s)treatment fails every time.*effrot"):
        run()
    assert nightlab.show("s").verdict is None


def test_terms_that_change_after_the_lock_are_refused():
    hypothesis(effort(1.0, 1))
    run(yes=False)
    with Ledger() as ledger:
        study = ComparisonStudy(ledger, "s")
        study.entry.update(lock=study.terms.sha256, terms=study.entry.row.terms | {"smallest_effect": 0.5})
    with pytest.raises(InputError, match="changed since they were locked"):
        nightlab.resume("s")


def test_a_model_writes_the_treatment_once_and_the_verdict_is_about_its_change():
    hypothesis()
    with pytest.raises(InputError, match="--model"):
        run()
    with serving([reply(effort(1.3), header="import random, time")] * 2) as server:
        waiting = run(yes=False, model="openai:scripted", trials=14)
        assert waiting.message == "waiting for consent" and "+    return 1.3" in waiting.terms.diff
        agreed = run(trials=14)
        assert len(server.requests) == 1 and THESIS in server.requests[0]["messages"][-1]["content"]
        unseen = run(study="t", model="openai:scripted", trials=14)
    assert (agreed.verdict, agreed.unseen, unseen.verdict, unseen.unseen) == ("CONFIRMED", False, "CONFIRMED", True)
    said = " ".join([headline(unseen), unseen.tested, *(text for _, text in details(unseen))])
    assert "giraffes" not in said and "Nobody saw the treatment" in said and "written by openai:scripted" in said


def test_an_agent_writes_the_treatment_and_learns_only_the_verdict():
    hypothesis()
    assert run(model="agent", trials=14).status == "open"
    asked = nightlab.ask("s")
    with pytest.raises(InputError, match="same program as the control"):
        nightlab.tell("s", [asked.folder])
    Path(asked.files[0]).write_text(solver("return 0.5"))
    told = nightlab.tell("s", [asked.folder])
    assert THESIS in asked.brief and told.verdict == "REFUTED" and "gain" not in dict(told)


def test_two_revisions_of_a_repository_are_timed_side_by_side(monkeypatch):
    monkeypatch.setenv("PATH", PATH)
    root = repository("sums")
    git(root, "checkout", "-qb", "faster")
    write(root, {"src/sums/__init__.py": FAST, "tests/test_more.py": ""})
    git(root, "add", "."), git(root, "commit", "-qm", "Do not sleep"), git(root, "checkout", "-q", "main")
    text = f"control: main\ntreatment: faster\nbench: {COMMANDS['bench']}\nsmallest_effect: 5%\n"
    write(root, {"h.yaml": text})
    found = nightlab.run_hypothesis(root / "h.yaml", yes=True, trials=18)
    assert found.terms.files == ["src/sums/__init__.py"] and found.terms.left_out == ["tests/test_more.py"]
    assert found.verdict and found.pairs >= 3 and "a lower running time" in found.tested
    assert git(root, "status", "--porcelain") == "?? h.yaml\n"


def test_a_night_runs_a_comparison_without_a_model_and_again_only_once_its_treatment_changes():
    write_config("workers = 1", f'hypothesis = "{hypothesis(effort(0.5))}"\ntrials = 14')
    (slot,) = nights.run_night().night.slots
    assert (slot.status, slot.verdict, slot.trials) == ("finished", "REFUTED", 14)
    assert nights.plan_night().slots[0].skipped
    write("new", {"solver.py": solver("return 2")})
    assert not nights.plan_night().slots[0].skipped
