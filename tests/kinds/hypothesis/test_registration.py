from pathlib import Path

import pytest

import nightlab
from nightlab import InputError
from nightlab.kinds.hypothesis.records import Entry
from nightlab.ledger import Ledger
from nightlab.problem import open_problem
from nightlab.sandbox import decode
from tests.support.hypotheses import LEARNS, design, hypothesis_file, run_scripted
from tests.support.learning import VERIFY
from tests.support.toy import cli, rows

GENERATOR = """
import numpy as np
def generate():
    x = np.arange(600) % 400
    return {"inputs": {"x": x[:, None] / 400}, "label": x % 2, "family": x // 2}
"""


def as_agent(**options):
    return nightlab.run_hypothesis("hypothesis.yaml", model="agent", study="h", tune=0, workers=1, **options)


def test_nothing_runs_before_consent_and_prose_is_turned_into_predicates_once():
    file = hypothesis_file(success_criteria=["Is mostly right"])
    evidence, _ = run_scripted(
        [{"S1": [{"metric": "loss_ratio", "op": "<", "value": 0.1}]}, {"S1": "accuracy > 0.5"}], file, yes=False
    )
    assert (evidence.status, evidence.message, evidence.lock) == ("open", "waiting for consent", None)
    assert [*map(str, evidence.terms.success[0].predicates)] == ["score > 0.5"] and not rows("trials")
    shown = cli("resume", "h")
    assert "Is mostly right => score > 0.5" in shown.stdout and "--study h --yes" in shown.stdout
    assert len(rows("calls")) == 2 and not rows("trials")


def test_a_criterion_that_cannot_be_checked_is_refused_by_name():
    with pytest.raises(InputError, match="'Is elegant' cannot be made checkable: taste is not measured"):
        run_scripted(
            [{"S2": "taste is not measured"}], hypothesis_file(success_criteria=["accuracy > 0.5", "Is elegant"])
        )
    assert not rows("trials")


def test_an_agent_drives_every_stage_and_what_was_locked_outlasts_a_move_and_an_edit(monkeypatch, caplog):
    file = hypothesis_file(success_criteria=["Is nearly always right"], search={"round": 1})
    assert as_agent(candidates=2).message == "waiting for an answer: predicates"
    assert "S1: Is nearly always right" in nightlab.ask("h").brief
    with pytest.raises(InputError, match="'wisdom' is not measured"):
        nightlab.tell("h", {"answer.md": '{"S1": "wisdom > 1"}'})
    assert nightlab.tell("h", {"answer.md": '```json\n{"S1": "score > 0.9"}\n```'}).message == "waiting for consent"
    assert as_agent(yes=True).lock

    def edit_terms(change):
        with Ledger() as ledger:
            Entry(ledger, "h").update(terms=Entry(ledger, "h").row.terms | change)

    edit_terms({"seeds": [1, 2, 3]})
    for stage in (lambda: nightlab.resume("h"), lambda: nightlab.ask("h"), lambda: nightlab.tell("h", design(), "x")):
        with pytest.raises(InputError, match="changed since they were locked"):
            stage()
    assert (nightlab.show("h").status, nightlab.show("h").verdict) == ("stopped", None) and not rows("candidates")
    edit_terms({"seeds": [42, 137, 256]})

    moved = Path("moved").resolve()
    moved.mkdir()
    for name in ("lab", "plane", file.name):
        Path(name).rename(moved / name)
    monkeypatch.chdir(moved)
    Path(file.name).write_text(Path(file.name).read_text().replace("0.1", "0.5"))
    Path("plane/verify.py").write_text("raise ValueError('edited')")
    asked = nightlab.ask("h")
    for name, content in design().items():
        Path(asked.folder, name).write_text(content)
    told = nightlab.tell("h", [asked.folder], "cast a shadow")
    assert told.status == "leader" and "met: score > 0.9" in told.diagnostics and "look back" in told.message
    nightlab.tell("h", {"answer.md": "It took the plane for flat."})
    assert "plane for flat" in nightlab.ask("h").brief
    assert nightlab.tell("h", design(f"{LEARNS}\npass", refines=told.id), "again").verdict == "DISCOVERY_CONFIRMED"
    found = nightlab.show("h")
    assert found.judge.outcome == "not judged" and "judge" not in " ".join(found.reasons)
    assert "uses the text that it locked" in caplog.text and "froze, in verify.py" in caplog.text
    with pytest.raises(InputError, match="is over"):
        nightlab.tell("h", design(), "one more")


def test_with_no_task_a_model_drafts_one_and_none_of_its_code_runs_outside():
    trap = "\ntry:\n    open({!r}, 'w')\nexcept OSError:\n    pass\n".format(str(Path("escaped").resolve()))
    files = {"program.md": "# Parity\n", "generate.py": GENERATOR + trap, "train.py": trap, "verify.py": trap}
    draft = "".join(f"{name}\n````\n{text}````\n" for name, text in files.items())
    evidence, sent = run_scripted([draft.replace("x % 2,", "x * 0,"), draft], hypothesis_file(problem=None), yes=False)
    assert evidence.terms.drafted and evidence.terms.task_description == "Parity" and "two or more classes" in sent[1]
    task = open_problem("lab/studies/h/task")
    dev, test = (task.verifier.load(task.splits[split][0].path) for split in ("dev", "confirm"))
    parts = [decode(dev.public), decode(dev.whole)["test"], decode(test.whole)["test"]]
    families = [set((part["inputs"]["x"].ravel() * 400).round() // 2) for part in parts]
    assert [len(part["labels"]["label"]) for part in parts] == [280, 60, 60] and len(set().union(*families)) == 200
    assert sum(map(len, families)) == 200 and dev.public == test.public and not Path("escaped").exists()


def test_a_primary_metric_that_the_task_does_not_declare_is_not_taken_for_its_score():
    verify = VERIFY.replace('{"accuracy": accuracy}', '{"accuracy": accuracy, "solved": 0}')
    hypothesis_file({"verify": verify}, pre_registered_metrics={"primary": "solved"}, success_criteria="solved > 0.5")
    with pytest.raises(InputError, match="another figure as solved"):
        as_agent(yes=True)


def test_a_study_needs_a_designer_and_a_training_task():
    with pytest.raises(InputError, match="Name a model"):
        nightlab.run_hypothesis(hypothesis_file())
    with pytest.raises(InputError, match="not a training problem"):
        as_agent(problem="cvrp_small")
    with pytest.raises(InputError, match="allows a training run 6 s"):
        hypothesis_file(training_budget={"max_wall_clock_minutes": 0.1})
        as_agent(time_limit=7)
    assert not Path("lab").exists()
