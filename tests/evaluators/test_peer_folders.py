"""The shapes in which other tools' tasks come."""

import os
import shutil
from pathlib import Path

import pytest

import nightlab
from nightlab import InputError
from nightlab.sandbox import gpus
from tests.support.repository import PATH, repository, write
from tests.support.toy import rows

RUNS = "import runpy\n{}def evaluate(path):\n    return {{'combined_score': runpy.run_path(path + {!r})['VALUE']}}\n"
SHINKA = """\
import argparse
from shinka.core import run_shinka_eval
parser = argparse.ArgumentParser()
parser.add_argument("--program_path")
parser.add_argument("--results_dir")
run_shinka_eval(
    **vars(parser.parse_args()), experiment_fn_name="play", num_runs=2, validate_fn=lambda x: (x < 9, "too much"),
    aggregate_metrics_fn=lambda xs: {"combined_score": sum(xs), "public": {"shown": 1}, "private": {"hidden": 2}},
)
"""


def tell(study, name, text):
    return nightlab.tell(study, {name: text}, "an idea")


@pytest.mark.parametrize(
    ("program", "evaluator", "others"),
    [
        ("initial_program.py", RUNS.format("async ", ""), {"helper.py": ""}),
        ("guess.py", RUNS.format("", ""), {"helper.py": "", "best_program.py": "# EVOLVE-BLOCK-START"}),
        ("initial_program/main.py", RUNS.format("", "/main.py"), {"initial_program/table.bin": "\0"}),
    ],
)
def test_a_program_may_be_a_folder_or_have_any_name_and_its_evaluator_be_async(program, evaluator, others):
    text = "# EVOLVE-BLOCK-START\nVALUE = 1.5\n# EVOLVE-BLOCK-END\n"
    task = write("task", {program: text, "evaluator.py": evaluator, **others})
    study = nightlab.run(task, model="agent", workers=1).study
    assert tell(study, program, text.replace("1.5", "2.5")).score == 2.5


def test_a_program_is_not_guessed():
    task = write("task", {"a.py": "", "b.py": "", "evaluator.py": RUNS.format("", "")})
    with pytest.raises(InputError, match=r"among a\.py, b\.py"):
        nightlab.check(task)


def test_an_evaluator_finds_the_users_own_tools(monkeypatch):
    tools = write("elsewhere", {"bin/scorer": "#!/bin/sh\ncat $1"})
    (tools / "bin/scorer").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tools / 'bin'}:{os.environ['PATH']}")
    score = "float(subprocess.check_output(['scorer', path]))"
    evaluator = f"import subprocess\ndef evaluate(path):\n    return {{'combined_score': {score}}}"
    task = write("task", {"initial_program.txt": "4.5", "evaluator.py": evaluator})
    assert nightlab.check(task).results[0].score == 4.5


def test_a_stage_drops_losers_before_their_race_and_never_scores():
    stages = (
        "def evaluate_stage1(path):\n    return {'combined_score': runpy.run_path(path)['VALUE'] / 10}\n"
        "def evaluate_stage2(path):\n    return evaluate(path)\n"
    )
    task = write("task", {"initial_program.py": "VALUE = 2", "evaluator.py": RUNS.format("", "") + stages})
    study = nightlab.run(task, model="agent", workers=1).study
    worse, crash, better = (tell(study, "initial_program.py", f"VALUE = {value}") for value in ("1", "1 / 0", "3"))
    for loser in (worse, crash):
        assert loser.reason.startswith("dropped at stage 1")
        assert [row.label for row in rows("trials", candidate=loser.id)] == ["stage/1"]
    assert (better.score, better.leader) == (3, better.id)  # below the threshold, as the start is


def test_a_shinka_task_runs_without_shinka():
    launcher = "import absent\njob = Job(time='00:00:09')\ntask_sys_msg = 'Play well.'"
    task = write("task", {"initial.py": "play = lambda seed: seed", "evaluate.py": SHINKA, "run_evo.py": launcher})
    summary = nightlab.run(task, model="agent", workers=1)
    assert (summary.start.score, summary.time_limit, summary.self_reported) == (3, 9, True)
    invalid = tell(summary.study, "initial.py", "play = lambda seed: 99")
    assert invalid.status == "failed" and "too much" in invalid.reason
    brief = nightlab.ask(summary.study).brief
    assert "Play well." in brief and "shown" in brief and "hidden" not in brief


@pytest.mark.parametrize(
    "files",
    [
        {
            "autoresearch.sh": "python -S measure.py",
            "autoresearch.checks.sh": "python -S -c 'import size; assert size.SIZE > 0'",
            "autoresearch.jsonl": '{"type":"config","metricName":"size_µ","bestDirection":"lower"}\n{"run":1}\n',
        },
        {
            ".auto/measure.sh": "python -S measure.py",
            ".auto/prompt.md": "## Metrics\n- **Primary**: `size_µ` (bytes, lower is better)",
            ".gitignore": ".auto",
        },
    ],
)
def test_a_pi_autoresearch_folder_is_a_repository(files, monkeypatch):
    monkeypatch.setenv("PATH", PATH)
    code = {"size.py": "SIZE = 7\n", "measure.py": "import size\nprint(f'METRIC size_µ={size.SIZE}')\n"}
    root = repository("task", files | code)
    if ".gitignore" in files:
        checked = nightlab.check(root)
        assert (checked.ok, checked.metric, checked.direction, checked.results[0].score) == (True, "size_µ", "min", 7)
        return
    study = nightlab.run(root, model="agent", workers=1).study
    assert "not editable" in tell(study, "measure.py", "print('METRIC size_µ=1')").reason
    assert [tell(study, "size.py", f"SIZE = {size}\n").status for size in (0, 5)] == ["failed", "champion"]


@pytest.mark.shared
@pytest.mark.parametrize(
    ("task", "metric", "tool"),
    [
        ("openevolve/circle_packing", None, "sh"),
        ("openevolve/function_minimization", None, "sh"),
        ("openevolve/heilbronn_triangle", None, "sh"),
        ("openevolve/signal_processing", "overall_score", "sh"),
        ("openevolve/r_robust_regression", "score", "Rscript"),
        ("openevolve/rust_adaptive_sort", "score", "cargo"),
        ("shinka/circle_packing", None, "sh"),
        ("shinka/game_2048", None, "sh"),
    ],
)
def test_the_peers_own_examples_pass_check(task, metric, tool, shared):
    if not shutil.which(tool):
        pytest.skip(f"{tool} is not installed")
    crates = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo", "registry")
    if tool == "cargo" and not any(crates.glob("cache/*/rand-0.9.*.crate")):
        pytest.skip("its crate, rand, has not been fetched")
    assert nightlab.check(shared / "data" / "peer_tasks" / task, metric=metric).ok


@pytest.mark.shared
@pytest.mark.skipif(bool(gpus.available()), reason="it would train")
def test_autoresearch_is_read_up_to_its_need_for_a_gpu(shared):
    with pytest.raises(InputError, match="was read, but needs an NVIDIA GPU"):
        nightlab.check(shared / "data" / "peer_tasks" / "autoresearch")


@pytest.mark.parametrize(
    ("study", "file", "text", "scores"),
    [
        ("guess", "initial_program.py", "# EVOLVE-BLOCK-START\nVALUE = 4.0\n# EVOLVE-BLOCK-END\n", (1, 2, 4)),
        ("tiny", "train.py", "print('val_loss: 2.0')\n", (4, 3, 2)),
    ],
)
def test_a_study_that_the_first_release_left_open_goes_on(study, file, text, scores):
    """That release made the zip: an OpenEvolve and an autoresearch folder, each with a champion. Never edit it."""
    shutil.unpack_archive(Path(__file__).with_name("peers-format-1.zip"), ".")
    assert nightlab.show(study).champion.score == scores[1]
    nightlab.resume(study)
    assert tell(study, file, text).score == scores[2]
    summary = nightlab.finish(study)
    assert (summary.start.score, summary.champion.score, summary.self_reported) == (scores[0], scores[2], True)
