"""What every evaluator promises. A new one adds a case: a small problem, and a good and a broken program for it."""

import math
import pickle
import sys
from pathlib import Path

import pytest

from nightlab import InputError, registry
from nightlab.config import Config
from nightlab.evaluators import Evaluator, FailureKind
from nightlab.execute import Trial, TrialRunner
from nightlab.problem import open_problem
from nightlab.study.repository import open_repository
from tests.support.learning import learning_problem, script
from tests.support.plugin import installed_plugin
from tests.support.repository import write
from tests.support.toy import solver, toy_problem


def folder_of(**files):
    Path("task").mkdir()
    for name, text in files.items():
        Path("task", name.replace("_md", ".md").replace("_py", ".py")).write_text(text)
    return "task"


def openevolve_task():
    evaluate = "import runpy\ndef evaluate(path):\n    return {'combined_score': runpy.run_path(path)['VALUE']}"
    return folder_of(initial_program_py="VALUE = 1.5", evaluator_py=evaluate)


def shinka_task():
    evaluate = (
        "import runpy, sys\nfrom shinka.core.wrap_eval import save_json_results\n"
        "path = sys.argv[sys.argv.index('--program_path') + 1]\n"
        "save_json_results(sys.argv[-1], {'combined_score': runpy.run_path(path)['VALUE']}, True)"
    )
    return folder_of(initial_py="VALUE = 1.5", evaluate_py=evaluate)


def autoresearch_task():
    return folder_of(prepare_py="", train_py="print('val_loss: 1.5')", program_md="Lower val_loss.")


def repository_task():
    root = write("repo", {"bench.py": "import code_\nprint('cost:', code_.COST)", "code_.py": "COST = 1.5"})
    commands = {"bench": f"{sys.executable} bench.py", "metric": "cost", "direction": "min"}
    return open_repository(root, commands, Config(), None).source


# The problem, whether its scores are self-reported, and a program that crashes.
CASES = {
    "solver": (toy_problem, False, solver("1 / 0")),
    "training": (lambda: learning_problem(script("return linear(fitted(data, seed))")), False, script("1 / 0")),
    "openevolve": (openevolve_task, True, "1 / 0"),
    "shinka": (shinka_task, True, "1 / 0"),
    "autoresearch": (autoresearch_task, True, "1 / 0"),
    "command": (repository_task, True, "1 / 0"),
    "example": (lambda: "example", False, solver("1 / 0")),
}
ADAPTED = {"openevolve", "shinka", "autoresearch"}  # other tools' folders, for `command`
NONSENSE = [None, "text", [], {}, [[["a"]]], {"status": 0, "stdout": 2}, {"metrics": {}}, float("nan")]


@pytest.fixture(scope="module", autouse=True)
def _plugin(tmp_path_factory):
    with installed_plugin(tmp_path_factory):
        yield


def test_every_registered_evaluator_has_a_case():
    assert set(registry.names("evaluators")) == set(CASES) - ADAPTED


@pytest.mark.parametrize("name", CASES)
def test_an_evaluator_keeps_the_contract(name):
    make, self_reported, crashing = CASES[name]
    problem = open_problem(make())
    evaluator, path = problem.evaluator, problem.splits["dev"][0].path
    registered = registry.load("evaluators", "command" if name in ADAPTED else name)
    assert {registered, Evaluator} <= {*type(evaluator).__mro__}
    assert evaluator.self_reported is self_reported
    assert evaluator.contract.strip() in problem.contract_in("native")
    assert evaluator.recognise(Path.cwd()) is None

    trial = Trial(problem.start, path, 1)
    broken = Trial(problem.start.changed(dict.fromkeys(problem.start.texts, crashing)), path, 1)
    with TrialRunner(problem, 20, "native", 1, []) as runner:
        results, instance = dict(runner.run([trial, broken])), runner.load(path)
        good, bad = results[0], results[1]
        assert pickle.loads(pickle.dumps(evaluator.task(runner.job(trial), instance)))  # for a cluster
        controls = {label: result.assessment for label, _, result in runner.controls(trial, good.run.solution)}

    assert good.assessment.status == "ok" and math.isfinite(good.assessment.score)
    assert not good.assessment.self_reported or self_reported
    assert (bad.assessment.score, bad.assessment.failure) == (None, FailureKind.CRASH)
    assert "ZeroDivisionError" in bad.assessment.reason

    assert problem.assess_read(instance, good.run.solution).score == pytest.approx(good.assessment.score)
    for solution in NONSENSE:
        found = problem.assess_read(instance, solution)
        assert (found.score, found.failure) == (None, FailureKind.INFEASIBLE)

    assert bool(controls) == evaluator.has_controls
    assert not controls or evaluator.control_from(controls).outcome == "passed"
    structure, curve = evaluator.details(good.run)
    assert isinstance(evaluator.describe(structure, [good.assessment.metrics], [curve]), str)
    assert evaluator.details(bad.run)[0] is None


def test_an_unknown_evaluator_is_named_with_those_that_there_are():
    with pytest.raises(InputError, match=r"'guess' is not among the evaluators \(solver, training"):
        open_problem(toy_problem(toml='evaluator = "guess"'))
