import json
import os
import pty
import re
import subprocess
import sys
from pathlib import Path

import pytest
import typer.main
from typer.testing import CliRunner

from nightlab.cli.app import app
from tests.support.toy import VERIFY, cli, reply, serving, toy_problem

COMMANDS = list(typer.main.get_command(app).commands)


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help_with_an_example(command):
    assert f"nightlab {command}" in CliRunner().invoke(app, [command, "--help"]).output.partition("Example:")[2]


def test_help_lists_every_command_under_a_job():
    listed = re.findall(r"(?m)^  ([a-z]+)  ", CliRunner().invoke(app, ["--help"]).output)
    assert sorted(listed) == sorted(COMMANDS)


def test_help_imports_nothing_heavy():
    code = "import sys, nightlab.cli.app; print({'numpy', 'pydantic', 'rich', 'optuna'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_commands_that_only_read_import_nothing_slow():
    cli("run", toy_problem(), "--study", "s", "--candidates", 0)
    slow = {"numpy", "scipy", "matplotlib", "dulwich", "rich", "httpx2", "optuna", "fastapi", "jinja2", "yaml"}
    for words in ("show s", "show", "problems", "night list", "world list", "atlas list"):
        command = [sys.executable, "-X", "importtime", "-m", "nightlab", *words.split()]
        log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
        imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
        assert "nightlab.files" in imported and (words, imported & slow) == (words, set())


def test_json_is_alone_on_stdout_and_exit_statuses_tell_the_cases_apart():
    problem = toy_problem(verify=VERIFY + "\nimport os\nprint('noise')\nos.write(1, b'noise')")
    instance = problem / "dev" / "dev_case100.json"
    for name, text in {"good": "2", "bad": "3", "nan": "NaN", "broken": "["}.items():
        Path(name).write_text(text)
    cases = [
        (["verify", problem, instance, "good"], 0, {"feasible": True, "score": 200, "reason": None}),
        (["verify", problem, instance, "bad"], 1, {"feasible": False, "score": None}),
        (["verify", problem, instance, "nan"], 1, {"feasible": False, "score": None}),
        (["verify", problem, instance, "broken"], 2, {}),
        (["solve", problem, instance], 0, {"feasible": True, "score": 100, "reason": None}),
        (["solve", problem, "absent.json"], 2, {}),
        (["check", problem], 0, {"ok": True}),
        (["run", problem, "--candidates", 0, "--study", "s", "--lab", "far"], 0, {"champion": None, "candidates": []}),
        (["--lab", "far", "show", "s"], 0, {"study": "s", "status": "finished", "trials": 8, "model_calls": 0}),
        (["show", "s"], 2, {}),
        (["run", problem, "--model", "openai:m"], 1, {"status": "stopped", "model_calls": 0}),
        (["run", "nowhere"], 2, {}),
        (["doctor"], 0, {"ok": True}),
    ]
    for arguments, status, expected in cases:
        done = cli(*arguments, "--json")
        assert done.returncode == status, arguments
        assert json.loads(done.stdout).items() >= expected.items(), arguments
        assert status != 2 or "Error: " in done.stderr


def shown(*words):
    return cli("show", *words).stdout


def test_the_summary_says_what_was_confirmed_and_what_to_do_next():
    cli("new", "mine")
    done = cli("run", "mine", "--candidates", 12, "--seed", 1)
    first, second, third = done.stdout.splitlines()[:3]
    assert first.startswith("Confirmed gain: +") and "95% interval" in first
    assert second.startswith("The champion scores") and third == "Get it: lab/studies/mine-1/champion"
    assert Path("lab/studies/mine-1/progress.png").read_bytes().startswith(b"\x89PNG")
    for part in ("model-free", "6 confirm instances", "progress.png", "solve ./mine"):
        assert part in done.stdout
    short, whole = (shown(*words) for words in (["mine-1"], ["mine-1", "--all"]))
    assert short == done.stdout and len(short.splitlines()) <= 24
    assert "#12 " in whole and "#12 " not in short
    assert re.search(r"mine-1 +mine .* finished +\+\d.*%, confirmed", shown())
    assert [(card["name"], card["status"]) for card in json.loads(shown("--json"))] == [("mine-1", "finished")]
    assert "no study yet" in shown("--lab", "elsewhere")
    assert "#12 " in done.stderr and "on fresh seeds ..." in done.stderr
    assert "\x1b" not in done.stdout + done.stderr


def test_a_terminal_gets_a_live_view_that_a_models_text_cannot_steer():
    replies = [reply("raise ValueError('\\x1b]0;hijack\\x07')", "[red]markup[/] \x1b]0;hijack\x07")]
    ours, theirs = pty.openpty()
    with serving(replies):
        command = [sys.executable, "-m", "nightlab", "run", toy_problem(), "--model", "openai:m", "--candidates", "1"]
        environment = os.environ | {"TERM": "xterm", "COLUMNS": "200"}
        process = subprocess.Popen(command, stdout=theirs, stderr=theirs, env=environment)
        os.close(theirs)
        screen = b""
        with open(ours, "rb", 0) as terminal, pytest.raises(OSError):  # once the other end is closed
            while True:
                screen += terminal.read(4096)
    assert process.wait() == 0
    for part in (b"candidate 1 of 1", b"champion  none yet", b"units", b"[red]markup[/]", b"Nothing confirmed"):
        assert part in screen
    assert b"\x1b]0;" not in screen


@pytest.mark.parametrize("argument", ["mine.json", "mine.json:first"])
def test_solve_never_writes_over_its_instance(argument):
    Path("mine.json").write_text('{"size": 1, "tag": ""}')
    verify = f"{VERIFY}\ndef instance_text(argument):\n    return open('mine.json').read()"
    assert cli("solve", toy_problem(verify=verify), argument, "--out", "./mine.json").returncode == 2
    assert "size" in Path("mine.json").read_text()


def test_the_containerfile_is_printed_where_a_pipe_can_take_it():
    assert "FROM " in cli("image", "cvrp", "--print").stdout


def test_a_study_of_a_solver_begins_without_git_or_what_a_repository_needs():
    slow = {"dulwich", "nightlab.evaluators.command.survey", "nightlab.evaluators.command.workspace"}
    code = f"import sys, nightlab.api.studies, nightlab.kinds.improve.stages; print({slow} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
