"""A study keeps its inputs, and goes on after a move, an edit or an upgrade."""

import errno
import gc
import json
import os
import shutil
import tempfile
from pathlib import Path

import pytest

import nightlab
from nightlab import InputError
from nightlab.api.release import approve, publish, recheck
from nightlab.report.text import evidence
from nightlab.study import kept
from nightlab.study.study import Study
from tests.support.mornings import files_in, quick_problem, sql
from tests.support.toy import VERIFY, cli, solver

SCALED = VERIFY.replace('instance["size"] * solution', 'instance["size"] * solution * factor()')
BESIDE = "from pathlib import Path\nHERE = Path(__file__).resolve().parent\n"


def open_study(problem="toy", **options):
    return nightlab.run(problem, **{"study": "s", "model": "agent", "workers": 1, "seed": 1} | options)


def tell(effort):
    return nightlab.tell("s", {"solver.py": solver(f"return {effort}")}, "another effort")


def factor_in(told, effort):
    """By how much the verifier multiplied the instances' sizes and this effort."""
    trials = sql("SELECT instance, score FROM trials WHERE candidate = ?", told.id)
    (factor,) = {score / effort / int(instance.rpartition("case")[2]) for instance, score in trials}
    return factor


def edit(path, old, new):
    Path(path).write_text(Path(path).read_text().replace(old, new))


def in_project(monkeypatch, name="project"):
    Path(name).mkdir(exist_ok=True)
    monkeypatch.chdir(name)


def stop_when(monkeypatch, condition):
    add = Study.add_trial

    def add_then_stop(self, trial):
        add(self, trial)
        if condition(trial):
            monkeypatch.setattr(Study, "add_trial", add)
            raise KeyboardInterrupt

    monkeypatch.setattr(Study, "add_trial", add_then_stop)


def test_a_renamed_project_goes_on_and_publishes_without_a_word(tmp_path, monkeypatch, caplog):
    in_project(monkeypatch)
    open_study(quick_problem())
    monkeypatch.chdir(Path.cwd().rename(tmp_path / "renamed"))
    assert tell(1.5).confirmed
    assert nightlab.resume("s").champion
    approve("s")
    assert recheck(publish("s").bundle).solutions
    assert nightlab.solve("toy", "toy/dev/dev_case100.json").score == 150
    assert not caplog.messages


def test_a_copied_project_is_not_scored_by_the_originals_verifier(tmp_path, monkeypatch, caplog):
    in_project(monkeypatch)
    open_study(quick_problem())
    shutil.copytree(".", tmp_path / "copy")
    edit("toy/verify.py", "* solution", "* solution * 1000")
    monkeypatch.chdir(tmp_path / "copy")
    assert factor_in(tell(0.5), 0.5) == 1
    assert not caplog.messages


EDITS = {
    "verify.py": lambda: edit("toy/verify.py", "* solution", "* solution * 1000"),
    "problem.toml": lambda: edit("toy/problem.toml", '"max"', "'not TOML"),
    "solver.py": lambda: edit("toy/solver.py", "1.0", "2.0"),
    "dev/dev_case100.json": lambda: edit("toy/dev/dev_case100.json", "100", "5"),
    "dev/dev_case200.json": lambda: os.remove("toy/dev/dev_case200.json"),
    "dev/added.json": lambda: Path("toy/dev/added.json").write_text('{"size": 5, "tag": ""}'),
    "is gone": lambda: shutil.rmtree("toy"),
}


@pytest.mark.parametrize("what", EDITS)
def test_an_edit_is_named_once_and_has_no_effect(what, caplog):
    open_study(quick_problem())
    EDITS[what]()
    assert factor_in(tell(0.5), 0.5) == 1
    (line,) = caplog.messages
    assert what in line and "\n" not in line


def test_the_instructions_may_be_edited_to_steer_a_study(caplog):
    open_study(quick_problem())
    edit("toy/program.md", "greatest", "very greatest")
    assert "very greatest" in nightlab.ask("s").brief and not caplog.messages


def test_the_command_line_says_so_beside_its_json():
    open_study(quick_problem())
    edit("toy/verify.py", "import json", "import json  # a comment")
    done = cli("ask", "s", "--json")
    assert json.loads(done.stdout)["parent"] and "a new study uses the change" in done.stderr


@pytest.mark.parametrize("place", ["factor.txt", "tables/deep/factor.txt", "../shared/factor.txt"])
@pytest.mark.parametrize("when", ["import", "score"])
def test_a_data_file_that_the_verifier_reads_cannot_be_replaced_unnoticed(place, when, caplog):
    read = f"float((HERE / {place[:-4]!r}).with_suffix('.txt').read_text())"
    factor = f"factor = lambda: {read}" if when == "score" else f"factor = lambda value={read}: value"
    quick_problem(f"{BESIDE}{factor}\n{SCALED}")
    (data := Path("toy", place)).parent.mkdir(parents=True, exist_ok=True)
    data.write_text("2")
    assert open_study().start.score == 300
    data.write_text("1000")
    told = tell(0.5)
    assert (told.status, factor_in(told, 0.5)) == ("rejected", 2)
    assert nightlab.show("s").start.score == 300
    assert "factor.txt" in caplog.text


def test_a_bundle_has_the_data_that_its_verifier_read_from_beside_the_folder():
    quick_problem(f"{BESIDE}factor = lambda: float((HERE / '../shared/factor.txt').read_text())\n{SCALED}")
    Path("shared").mkdir()
    Path("shared/factor.txt").write_text("2")
    open_study()
    shutil.rmtree("shared")
    assert tell(1.5).confirmed and "shared/factor.txt" in approve("s").files
    assert recheck(publish("s").bundle).solutions


def test_a_file_outside_is_named_when_it_changes_and_the_start_is_measured_again(tmp_path, monkeypatch, caplog):
    (data := tmp_path / "factor.txt").write_text("1")
    open_study(quick_problem(f"factor = lambda: float(open({str(data)!r}).read())\n{SCALED}"))
    data.write_text("10")
    assert tell(0.5).status == "rejected"  # it scores five times what the start did before
    assert "the file factor.txt has changed" in caplog.text

    add = Study.add_trial
    with monkeypatch.context() as patch, pytest.raises(InputError, match="changed during the study"):
        patch.setattr(Study, "add_trial", lambda self, trial: (add(self, trial), data.write_text("100")))
        tell(0.9)
    assert tell(0.9).status == "rejected"


def test_a_module_and_instances_beside_the_folder_are_kept(tmp_path, monkeypatch):
    quick_problem(f"{BESIDE}import sys\nsys.path.append(str(HERE.parent / 'code'))\nfrom rates import factor\n{SCALED}")
    Path("code").mkdir()
    Path("code/rates.py").write_text("factor = lambda: 2")
    shutil.move("toy/dev", "cases"), shutil.move("toy/confirm", "held")
    edit("toy/problem.toml", "dev/*", "../cases/*"), edit("toy/problem.toml", "confirm/*", f"{tmp_path}/held/*")
    assert cli("run", "toy", "--study", "s", "--model", "agent", "--workers", 1).returncode == 0
    for folder in ("code", "cases", "held"):
        shutil.rmtree(folder)
    Path("solver.py").write_text(solver("return 1.5"))
    told = json.loads(cli("tell", "s", "solver.py", "--idea", "more", "--json").stdout)
    assert (told.get("score"), told.get("confirmed")) == (450, True), told


def test_data_that_is_too_large_to_keep_is_read_in_place_and_named_when_it_changes(monkeypatch, caplog):
    monkeypatch.setattr(kept, "_SPARE_BYTES", 0)
    problem = quick_problem(f"{BESIDE}factor = lambda: float((HERE / 'large/part/0').read_text())\n{SCALED}")
    (data := problem / "large/part/0").parent.mkdir(parents=True)
    data.write_text("2.000")
    assert open_study().start.score == 300 and (b"2.000",) not in sql("SELECT content FROM blobs")
    data.write_text("10")
    assert tell(0.5).status == "rejected" and "the file 0 has changed" in caplog.text


def test_a_checker_that_the_verifier_runs_is_kept_as_a_program():
    run = "factor = lambda: float(subprocess.check_output([HERE / 'bin' / 'check']))"
    problem = quick_problem(f"{BESIDE}import subprocess\n{run}\n{SCALED}")
    (check := problem / "bin" / "check").parent.mkdir()
    check.write_text("#!/bin/sh\necho 2\n")
    check.chmod(0o755)
    open_study()
    check.unlink()
    assert factor_in(tell(0.5), 0.5) == 2


def test_a_verifiers_own_temporary_files_are_no_inputs(caplog):
    scratch = """
import pathlib, subprocess, tempfile
def factor():
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run("echo 1 > out", shell=True, cwd=folder)
        return float(pathlib.Path(folder, "out").read_text())
"""
    open_study(quick_problem(scratch + SCALED))
    assert factor_in(tell(0.5), 0.5) == 1 and not caplog.messages


def test_a_newer_library_is_named_and_a_confirmation_does_not_mix(monkeypatch, caplog):
    open_study(quick_problem())
    stop_when(monkeypatch, lambda trial: trial.label.startswith("measure"))
    with pytest.raises(KeyboardInterrupt):
        tell(1.5)
    sql("UPDATE studies SET frozen = json_set(frozen, '$.environment.NumPy', '1.0.1')")
    sql("UPDATE trials SET score = 1e6 * score WHERE candidate = ? AND solution IS NULL", nightlab.show("s").start.id)
    summary = nightlab.resume("s")
    assert "NumPy was 1.0.1 and is" in caplog.text
    assert (summary.start.score, summary.champion.gain) == (150, pytest.approx(0.5))
    approve("s")
    assert recheck(publish("s").bundle).solutions


def test_a_claim_from_before_an_upgrade_says_so_and_is_published():
    open_study(quick_problem())
    assert tell(1.5).confirmed
    sql("UPDATE studies SET frozen = json_set(frozen, '$.environment.NumPy', '1.0.1')")
    assert tell(1.2).status == "rejected"
    assert dict(evidence(nightlab.show("s")))["Changed"].endswith("(the champion was confirmed before that)")
    limits = " ".join(approve("s").limits)
    assert "before this: NumPy was 1.0.1" in limits and ", NumPy 1.0.1," in limits
    assert recheck(publish("s").bundle).solutions


def test_no_secret_tool_or_lab_is_kept_and_nothing_lies_beside_a_working_copy(monkeypatch):
    monkeypatch.chdir(quick_problem())
    marked = [".env", ".git/config", "venv/lib.py", "server.pem", "aws_credentials.json"]
    for name in marked:
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text("do not keep")
    Path("venv/pyvenv.cfg").touch()
    Path("notes.json").write_text('{"api_key": "0123456789abcdef0123", "do not keep": 1}')
    open_study(".")
    blobs = sql("SELECT digest FROM blobs")
    open_study(".", study="t")
    nightlab.ask("s")
    assert not any(b"do not keep" in content for content in files_in("lab").values())
    assert not any(b"tag7001" in content for content in files_in("lab/studies").values())
    assert len(sql("SELECT digest FROM blobs")) <= len(blobs) + 1


def test_a_peers_key_is_not_kept():
    Path("task").mkdir()
    Path("task/initial_program.py").write_text("X = 1\n")
    Path("task/evaluator.py").write_text("def evaluate(path):\n    return {'combined_score': 1.0}\n")
    Path("task/config.yaml").write_text("llm: {api_key: hunter2, models: [{api_key: 'hunter2'}]}\n")
    open_study("task")
    shutil.rmtree("task")
    assert nightlab.tell("s", {"initial_program.py": "X = 2\n"}, "two").score == 1
    assert not any(b"hunter2" in content for content in files_in("lab").values())


def test_a_solver_cannot_see_the_copy_which_is_gone_afterwards(tmp_path, monkeypatch):
    (temporary := tmp_path / "tmp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    (temporary / "nightlab-inputs-of-a-killed-run/files").mkdir(parents=True)
    look = f"import glob\nreturn 1 + len(glob.glob('{temporary}/nightlab-inputs-*/*'))"
    assert open_study(quick_problem()).start.score == 150
    assert nightlab.tell("s", {"solver.py": solver(look)}, "look").score == 150
    gc.collect()
    assert not list(temporary.glob("nightlab-inputs-*"))


def test_gc_keeps_the_copy():
    open_study(quick_problem())
    shutil.rmtree("toy")
    nightlab.gc()
    assert tell(1.5).confirmed


def test_a_lab_goes_on_where_its_problems_folder_may_not_be_entered(monkeypatch, caplog):
    """As on another account. Root may enter any folder, so the refusal is imitated."""
    closed = quick_problem().resolve()
    open_study(closed)
    shutil.copytree("lab", "other/lab")
    monkeypatch.chdir("other")
    stat = os.stat

    def refusing(path, **options):
        if str(path).startswith(str(closed)):
            raise PermissionError(errno.EACCES, "Permission denied", str(path))
        return stat(path, **options)

    monkeypatch.setattr(os, "stat", refusing)
    assert factor_in(tell(0.5), 0.5) == 1 and "uses the files that it froze" in caplog.text
