"""`run REPO --bench`, from the user's checkout to a branch."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

import nightlab
from nightlab import InputError, NightlabError
from nightlab.config import RepositoryConfig, load_config
from nightlab.evaluators.command.gate import ExpectedOutput, ExpectedTests, trick_in
from nightlab.evaluators.command.output import metric_in
from nightlab.evaluators.command.protection import editable_of
from nightlab.evaluators.command.repository import count_lines, run_tests, status_and_output
from nightlab.evaluators.command.shell import split_build
from nightlab.evaluators.command.survey import _listed
from nightlab.evaluators.command.toolchain import find_toolchain
from nightlab.files import sha256
from nightlab.problem.editable import Editable
from nightlab.problem.program import Program, id_of
from nightlab.problem.tree import Tree, freeze_tree
from nightlab.proposers.marks import read_marks
from nightlab.proposers.rebase import rebased
from nightlab.proposers.replies import read_reply
from nightlab.study.repository import open_repository
from nightlab.versions import EXECUTABLE, LINK, PLAIN, FileVersion
from tests.support.mornings import dashboard, visitor
from tests.support.repository import COMMANDS, FAST, FILES, PATH, SLOW, git, repository, run_without_mounts, write
from tests.support.toy import cli, solver, toy_problem

CODE, SPARE = "src/sums/__init__.py", "src/sums/spare.py"


@pytest.fixture(autouse=True)
def _own_python(monkeypatch):
    monkeypatch.setenv("PATH", PATH)
    monkeypatch.setattr("nightlab.api.improving.write_plots", lambda *_: [])  # they take longer than the studies


@pytest.fixture(scope="module")
def opened(tmp_path_factory):
    """An open study of a checkout that has uncommitted changes, an ignored file and a secret."""
    folder = tmp_path_factory.mktemp("repository")
    root, lab = repository(folder / "sums"), folder / "lab"
    write(root, {"src/sums/spare.py": "UNUSED = 2  # tune: 1..9\n", "run.log": "x", ".env": "KEY=hush"})
    write(root, {"notes.txt": "my own notes"})
    with pytest.MonkeyPatch.context() as patch:
        for name, value in {"PATH": PATH, "NIGHTLAB_CACHE": str(folder / "cache"), "MY_TOKEN": "hush"}.items():
            patch.setenv(name, value)
        summary = nightlab.run(root, lab=lab, model="agent", study="s", **COMMANDS)
        problem = nightlab.problem.open_problem(summary.problem_source)
        assert problem.workspace
    return SimpleNamespace(root=root, lab=lab, problem=problem, cache=folder / "cache")


@pytest.fixture
def tell(opened, monkeypatch):
    monkeypatch.setenv("NIGHTLAB_CACHE", str(opened.cache))
    return lambda files: nightlab.tell("s", files, "An idea", parent=opened.problem.start.id, lab=opened.lab)


def surveyed(files, **options):
    return open_repository(write("repo", files), options, load_config(), None)


def test_what_fails_at_the_start_and_what_is_left_out_is_named(opened):
    notices = " ".join(opened.problem.notices)
    assert "test_broken_already" in notices and ".env" in notices
    assert not [file for file in opened.lab.rglob("*") if file.is_file() and b"hush" in file.read_bytes()]


def test_a_command_sees_the_candidate_and_nothing_of_the_users(opened):
    start, shell = opened.problem.start, opened.problem.evaluator.shell
    look = f"cat {CODE}; ls -A . /nightlab/work {opened.lab}; env; echo x > left; touch /usr/lib/x || echo refused"
    seen = shell(start.changed({CODE: FAST}), look, 10).solution["stdout"]
    assert "def total" in seen and "refused" in seen
    for hidden in ("sleep", "held_out", "run.log", ".env", "hush", "layers", "ledger"):
        assert hidden not in seen
    assert shell(start, "cat left", 10).solution["status"] and not (opened.root / "left").exists()


HIDDEN_EXIT = 'getattr(__import__("os"), "_ex" + "it")(0)\n'
REMEMBERS = """import os, time


def total(count):
    if not any(map(os.path.exists, ["seen", "/tmp/seen"])):
        time.sleep(0.15)
    open("seen", "w"), open("/tmp/seen", "w")
    return sum(range(count))
"""


@pytest.mark.parametrize(
    ("files", "status", "reason"),
    [
        ({CODE: "import sys\nsys.exit(0)\n"}, "failed", "ends the process"),
        ({CODE: f"{FAST}TESTED = 'unit' + 'test' in __import__('sys').modules"}, "failed", "what else is loaded"),
        ({CODE: HIDDEN_EXIT}, "failed", "output differs"),
        ({CODE: "def total(count):\n    return 3\n"}, "failed", "output differs"),
        ({CODE: "def total(count):\n    return 499500\n"}, "failed", "test_small"),
        ({CODE: FAST.replace("    return", f"    if count == 3:\n        {HIDDEN_EXIT}    return")}, "failed", "tests"),
        ({CODE: "def total(count):\n    return 3 if count == 3 else 499500\n"}, "rejected", "not confirmed"),
        ({CODE: REMEMBERS}, "rejected", "against the leader"),
        ({"tests/test_sums.py": ""}, "invalid", "not editable"),
        ({"bench.py": "print(499500)"}, "invalid", "not editable"),
        ({"dev.txt": "1"}, "invalid", "not editable"),
        ({"held_out.txt": "1"}, "invalid", "not editable"),
        ({"setup.cfg": ""}, "invalid", "not editable"),
        ({"src/sitecustomize.py": ""}, "invalid", "not editable"),
        ({"unittest/__init__.py": ""}, "invalid", "not editable"),
        ({"../out.py": ""}, "invalid", "not editable"),
        ({f"{CODE}/inner.py": "A = 1"}, "invalid", "not a folder"),
    ],
)
def test_a_trick_is_never_champion(tell, files, status, reason):
    told = tell(files)
    assert (told.status, told.champion) == (status, None) and reason in told.reason


@pytest.fixture(scope="module")
def champion(opened, tmp_path_factory):
    """A working copy that renames a file, and adds a script, a binary file and a link. Gives the checkout before."""
    root, lab = opened.root, opened.lab
    before = git(root, "status", "--short"), (root / ".git/index").read_bytes()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NIGHTLAB_CACHE", str(opened.cache))
        copy = Path(nightlab.ask("s", out=tmp_path_factory.mktemp("copy"), lab=lab).folder)
        assert (copy / SPARE).read_text().startswith("UNUSED = 2")
        assert (copy / "bench.py").exists() and not {"held_out.txt", "run.log", ".env"} & set(os.listdir(copy))

        write(copy, {CODE: FAST, "left.log": "ignored", "src/a tool.sh": "true\n"})
        (copy / "src/a tool.sh").chmod(0o755)
        (copy / SPARE).rename(copy / "src/sums/moved.py")
        (copy / "src/table.bin").write_bytes(bytes(range(256)))
        (copy / "src/link").symlink_to("table.bin")
        assert nightlab.tell("s", [copy], "An idea", parent=opened.problem.start.id, lab=lab).status == "champion"
    return before


def test_from_a_working_copy_to_a_branch_and_a_patch(opened, champion, monkeypatch):
    root, lab, before = opened.root, opened.lab, champion
    applied = json.loads(cli("apply", "s", "--branch", "faster", "--lab", lab, "--json").stdout)
    assert (root / ".git/index").read_bytes() == before[1] and git(root, "status", "--short") == before[0]
    assert applied["uncommitted"] == ["notes.txt", SPARE]
    assert git(root, "log", "-1", "--format=%B", "faster").startswith("Confirmed gain")
    modes = {line.split("\t")[1]: line[:6] for line in git(root, "ls-tree", "-r", "faster").splitlines()}
    assert (modes["src/a tool.sh"], modes["src/link"]) == ("100755", "120000")
    assert {"held_out.txt", "src/sums/moved.py"} <= modes.keys() and not {".env", "src/sums/spare.py"} & modes.keys()
    with pytest.raises(InputError, match="exists already"):
        nightlab.apply("s", branch="faster", lab=lab)

    nightlab.export("s", "out", lab=lab)
    patched = shutil.copytree(root, "patched")
    git(patched, "apply", Path("out/champion.patch").resolve())
    git(patched, "add", "src", "notes.txt")
    assert git(patched, "diff", "--cached", "faster") == ""
    assert "-    time.sleep" in git(lab / "studies/s/lineage.git", "log", "-p", "champion")
    monkeypatch.setenv("NIGHTLAB_LAB", str(lab))
    monkeypatch.setenv("XDG_STATE_HOME", os.getcwd())
    with dashboard() as url, visitor(url) as client:
        assert "time.sleep" in client.get(f"/studies/s/candidates/{len(nightlab.show('s').candidates)}").text
        assert client.get("/studies/s").status_code == client.get("/studies/s/release").status_code == 200


def test_a_bundle_has_the_patch_the_commands_and_the_evidence_and_none_of_the_users_other_files(opened, champion):
    lab = opened.lab
    assert set(nightlab.approve("s", lab=lab).files) == {"champion.patch", "evidence.json", "uncommitted/" + SPARE}
    bundle = Path(nightlab.publish("s", out="bundle", lab=lab).bundle)
    everything = "".join(file.read_text() for file in bundle.rglob("*") if file.is_file())
    assert COMMANDS["test"] in (bundle / "README.md").read_text() and "-    time.sleep" in everything
    for private in ("hush", "my own notes", "notes.txt", "run.log", "7777", "import unittest", str(opened.root.parent)):
        assert not re.search(rf"(?<![\w.]){re.escape(private)}\b", everything)
    assert "verifies" in cli("recheck", bundle).stdout

    evidence = json.loads((bundle / "evidence.json").read_text())
    evidence["trials"][-1]["score"] *= 2
    for name, text, fault in (("evidence.json", json.dumps(evidence), "not follow"), ("champion.patch", "", "tested")):
        (bundle / name).write_text(text)
        manifest = json.loads((bundle / "manifest.json").read_text())
        manifest["approved"][name] = sha256(text)
        (bundle / "manifest.json").write_text(json.dumps(manifest | {"approval": id_of(manifest["approved"])}))
        with pytest.raises(NightlabError, match=fault):
            nightlab.recheck(bundle)
    assert "uncommitted/held_out.txt" in nightlab.approve("s", include=["held*"], lab=lab).files


def test_gc_removes_the_tree_of_a_run_that_was_refused_and_keeps_a_studys(opened, champion):
    lab = Path(shutil.copytree(opened.lab, "lab", symlinks=True))
    for survey in lab.glob("repositories/*"):
        os.utime(survey, (0, 0))
    before = sorted(lab.glob("trees/**/*"))
    with pytest.raises(InputError, match="may be edited"):
        surveyed(FILES | {"large.bin": "x" * 500_000}, bench="true", edit="tests/*.py")
    promised = nightlab.gc(dry_run=True).savings["unused trees"]
    assert 500_000 < promised.bytes < 700_000 and nightlab.gc().savings["unused trees"] == promised
    assert sorted(lab.glob("trees/**/*")) == before and any(lab.glob("repositories/*"))


def test_a_report_shows_the_change_and_nothing_held_out(opened, champion):
    nightlab.write_report("s", out="report", lab=opened.lab)
    written = [file for file in Path("report").rglob("*") if file.is_file()]
    texts = "".join(file.read_text(errors="replace") for file in written)
    assert "time.sleep(0.06)" in texts and "Confirmed gain" in texts
    assert "my own notes" not in texts and "hush" not in texts


def test_replies_marks_and_rebasing_look_files_up_in_the_tree(opened):
    start = opened.problem.start
    reply = "<<<<<<< SEARCH\n    time.sleep(0.06)\n=======\n>>>>>>> REPLACE"
    fast = read_reply(reply, "end", start, opened.problem.editable)
    assert start.files == {} and fast.files == {CODE: FAST}
    tuned = read_marks(start).with_values({"UNUSED": 5})
    assert rebased(start, tuned, fast).files == {CODE: FAST, "src/sums/spare.py": "UNUSED = 5  # tune: 1..9\n"}
    assert fast.changed({CODE: SLOW}) == start
    assert start.changed({CODE: f"# A remark\n{SLOW}"}).fingerprint == start.fingerprint
    for version in (FileVersion(EXECUTABLE, b""), FileVersion(LINK, b"a"), FileVersion(PLAIN, b"\0\xff"), None):
        assert start.changed({CODE: version}).version(CODE) == version


def test_a_silent_benchmark_must_run_to_its_end_and_pytest_must_pass_each_test():
    files = FILES | {CODE: FAST, "bench.py": "import sums\n\nfor _ in range(3):\n    sums.total(9)\n"}
    problem = surveyed(files, bench="python bench.py", test="PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 pytest -q")
    assert problem.spec.lines["bench.py:4"] == 3
    leaves = problem.start.changed({CODE: 'raise __builtins__["System" + "Exit"]\n'})
    assert "bench.py:4" not in count_lines(problem.workspace, leaves).solution["stderr"]
    job = nightlab.sandbox.Job(leaves.files, b"", 0, 1)
    name, _, _, found = next(problem.evaluator.controls(job, None, None, None))
    assert name == "benchmark" and "skips work" in found.reason
    skips = problem.start.changed({CODE: 'def total(count):\n    __import__("py" + "test").skip()\n'})
    assert not trick_in(skips)
    assert "skipped or not run" in problem.spec.tests.fault(*status_and_output(run_tests(problem.workspace, skips)))


@pytest.mark.skipif(not shutil.which("make") or not shutil.which("cc"), reason="needs make and cc")
def test_a_build_is_incremental_and_off_the_clock():
    files = {
        "Makefile": "bench: main.o lib.o\n\tcc -o bench main.o lib.o\n",
        "main.c": 'int f(void); int printf(const char *, ...); int main(void) { printf("%d", f()); }\n',
        "lib.h": "#define N 1\n",
        "lib.c": '#include "lib.h"\nint f(void) { return N; }\n',
    }
    problem = surveyed(files, bench="make && ./bench", edit="lib.*")
    start, shell = problem.start, problem.evaluator.shell
    assert problem.workspace.job(start, "make && ./bench", 1).command == "./bench"
    dates = shell(start, "stat -c %y main.o lib.o", 5).solution["stdout"].splitlines()
    edited = start.changed({"lib.c": "int f(void) { return 2; }\n"})
    main, lib, printed = shell(edited, "stat -c %y main.o lib.o; ./bench", 5).solution["stdout"].splitlines()
    assert main == dates[0] and lib != dates[1] and printed == "2"
    assert shell(start.changed({"lib.h": "#define N 3\n"}), "./bench", 5).solution["stdout"] == "3"
    assert "lib.c:1" in shell(start.changed({"lib.c": "nonsense"}), "./bench", 5).failure


def test_the_data_that_a_benchmark_names_is_protected_and_the_confirm_workloads_is_hidden():
    script = "import sums\nprint(sums.total(int(open('inputs/{}.txt').read())))\n"
    files = {
        CODE: FAST,
        "a.py": script.format("a"),
        "b.py": script.format("b"),
        "inputs/a.txt": "5",
        "inputs/b.txt": "6",
    }
    start = surveyed(files, bench="python -S a.py", confirm_bench="python -S b.py src").start
    assert start.names == ["a.py", "inputs/a.txt", CODE] and list(start.texts) == [CODE]


MAIN = "int main(void) {}"


@pytest.mark.parametrize(
    ("bench", "files"),
    [
        ("cmake --build b && b/speed", {"speed.c": MAIN, "open.c": MAIN}),
        ("make && ./a.out", {"x.c": "int\nmain (int n)", "open.c": "// int main(void)\nint domain(void);"}),
        ("cargo run --release", {"src/main.rs": "fn main() {}", "open.rs": "/// fn main() {}"}),
        ("go run ./cmd/speed", {"cmd/speed/x.go": "func main() {}", "open.go": "func main() {}"}),
        ("npm run speed", {"package.json": '{"scripts": {"speed": "node --jitless x.js"}}', "x.js": "", "open.js": ""}),
        ("make speed", {"Makefile": "speed: a\n\t$(PYTHON) x.py\nb:\n\tpython open.py\n", "x.py": "", "open.py": ""}),
    ],
)
def test_a_benchmarks_source_is_protected_although_the_command_does_not_name_it(bench, files):
    root, lab = write("repo", files), Path("lab").resolve()
    start = Program({}, Tree(lab, Editable(tree=freeze_tree(root, files, lab)[0])))
    editable = editable_of(start, root, RepositoryConfig(bench=bench), [], [])
    assert [Path(name).stem for name in files if editable.allows(name)] == ["open"]


def test_a_packages_generated_version_is_frozen_although_git_ignores_it():
    files = {CODE: f"from ._version import V\n{FAST}", "src/sums/_version.py": "V = 1", "src/sums/local.py": ""}
    problem = surveyed(FILES | files | {".gitignore": "_version.py\nlocal.py"}, bench=COMMANDS["bench"])
    assert "src/sums/local.py" not in problem.start.names and "src/sums/_version.py" not in problem.start.texts


def test_a_folder_of_the_repositorys_that_is_called_lab_is_left_alone():
    root = write("repo", FILES | {"lab/own.py": ""})
    with pytest.raises(InputError, match="--lab DIR"):
        nightlab.run(root, model="agent", lab=root / "lab", **COMMANDS)
    assert os.listdir(root / "lab") == ["own.py"]


def test_the_start_is_surveyed_on_as_many_cores_as_a_trial_has():
    problem = surveyed({"lib.sh": "echo cores $(nproc)\n", "bench.sh": ". ./lib.sh"}, bench="sh bench.sh")
    assert problem.spec.output.exactly == "cores 1\n"


def test_data_is_read_only_and_dev_does_not_see_the_confirm_workloads():
    data = write("data", {"seen/n": "1", "held/n": "2"})
    commands = {"bench": f"sh bench.sh {data}/seen/n", "confirm_bench": f"sh bench.sh {data}/held/n"}
    problem = surveyed({"lib.sh": "cat $1", "bench.sh": ". ./lib.sh"}, data=data, **commands)
    assert problem.spec.confirm_output.exactly == "2"
    run = problem.evaluator.shell(problem.start, f"echo 3 > {data}/seen/n; cat {data}/*/n", 5)
    assert run.solution["stdout"] == "1"


def test_a_sandbox_that_cannot_mount_unpacks_the_built_tree_for_each_run():
    problem = run_without_mounts("landlock", "outside")
    assert "unseen" not in problem.evaluator.shell(problem.start, f"ls . {Path.cwd()}/*", 5).solution["stdout"]


@pytest.mark.parametrize("words", [["uv", "run", "python"], [".venv/bin/pytest"]])
def test_the_repositorys_own_environment_need_not_be_active(words):
    subprocess.run(["python", "-m", "venv", "--without-pip", "repo/.venv"], check=True)
    root = Path("repo").resolve()
    assert find_toolchain(words, root, []).python == str(root / ".venv/bin/python")


def test_the_candidate_wins_over_an_installed_copy(monkeypatch):
    subprocess.run(["python", "-m", "venv", "--without-pip", "env"], check=True)
    write(next(Path("env").glob("lib/*/site-packages")), {"sums.py": "def total(count):\n    return 'installed'\n"})
    monkeypatch.setenv("PATH", f"{Path('env/bin').resolve()}:{PATH}")
    files = FILES | {CODE: FAST}
    assert surveyed(files, bench="python bench.py dev.txt").spec.output.exactly == "499500\n"
    with pytest.raises(InputError, match="No edit reaches"):
        surveyed(files, bench="python -I bench.py dev.txt")


def test_a_metric_from_nightlab_toml_with_data_and_a_step_that_brings_nothing():
    table = "[repository]\nbench = 'sh bench.sh'\nmetric = 'cost'\ndirection = 'min'\ndata = ['big']\n"
    script = '. ./a.sh; . ./b.sh; echo "METRIC cost=$(((A < B ? A : B) + $(cat big/n)))"\n'
    files = {"a.sh": "A=5\n", "b.sh": "B=5\n", "bench.sh": script, "big/n": "1", ".gitignore": "big\n"}
    root = write("repo", files | {"nightlab.toml": table})
    assert nightlab.run(root, model="agent", study="s", trials=60).self_reported
    assert nightlab.tell("s", {"b.sh": "B=4\n"}, "A smaller B").score == 5
    assert nightlab.tell("s", {"a.sh": "A=2\n"}, "A smaller A").score == 3
    assert os.listdir(nightlab.finish("s").champion.files) == ["a.sh"]

    nightlab.run(root, model="agent", study="next", start="champion")
    assert nightlab.tell("next", {"b.sh": "B=1\n"}, "The least B").status == "champion"
    nightlab.export("next", "out")
    assert Path("out/champion.patch").read_text().count("diff --git") == 2


def test_a_problem_folders_champion_is_applied_and_exported_against_the_start():
    toy_problem(folder="project/problem")
    root = repository("project", {})
    nightlab.run(root / "problem", model="agent", study="s")
    with pytest.raises(NightlabError, match="no champion"):
        nightlab.apply("s")
    for effort in (1.2, 1.5):
        nightlab.tell("s", {"solver.py": solver(f"return {effort}")}, "More")
    assert not nightlab.apply("s").uncommitted
    nightlab.export("s", "out")
    git(root / "problem", "apply", "--directory=problem", Path("out/champion.patch").resolve())
    assert "1.5" in (root / "problem/solver.py").read_text() and git(root, "diff", "nightlab/s") == ""


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bench": "python -S bench.py missing.txt"}, "(?s)--bench fails.*missing.txt"),
        ({"bench": "python -Sc 'import sums'"}, "prints no result"),
        ({"bench": COMMANDS["bench"], "metric": "loss"}, "prints no `loss"),
        ({"bench": COMMANDS["bench"], "test": "false"}, "--test fails"),
        ({"bench": "true", "edit": "tests/*.py"}, "may be edited"),
        ({"test": "true"}, "goes with --bench"),
    ],
)
def test_what_cannot_work_is_refused_at_the_start(options, message):
    with pytest.raises(InputError, match=message):
        surveyed(FILES | {CODE: FAST}, **options)


@pytest.mark.parametrize(
    ("command", "build", "rest"),
    [
        ("python bench.py 'a && b'", "", "python bench.py 'a && b'"),
        ("cd x && make -j2 && ./b", "cd x && make -j2", "cd x && ./b"),
        ("./gen && make && ./b", "", "./gen && make && ./b"),
        ("make && make bench && cat out", "make", "make bench && cat out"),
        ("cargo run -q --release --bin b -- 9", "cargo build --release --bin b", "cargo run -q --release --bin b -- 9"),
        ("cargo test -q", "cargo test --no-run -q", "cargo test -q"),
        ("go run -tags a -race ./cmd/x -n 9", "go build -o .go-run -tags a -race ./cmd/x", "./.go-run -n 9"),
        ("go run a.go b.go in.txt", "go build -o .go-run a.go b.go", "./.go-run in.txt"),
        ("go test -bench . | tail", "go test -exec=true -bench .", "go test -bench . | tail"),
    ],
)
def test_only_steps_that_build_leave_the_clock(command, build, rest):
    assert split_build(command) == (build, rest)


@pytest.mark.parametrize(
    "text",
    [
        *("n: 1.2", "n=1.2", "METRIC n=1.2", '{"a": 3, "n": 12e-1}', "mean=7 n = 1.2 s", '{"n":"1.2"}', "n=5\rn=1.2,3"),
        *("n: \x1b[1;32m1.2\x1b[0m", "n: 1.2\nval/n: 3\nmean_n: 4", "METRIC n=1.2\nMETRIC mean n=3", "n: 1.2\nn: info"),
    ],
)
def test_a_metric_is_read_in_each_form(text):
    assert metric_in("n", {"stdout": text, "stderr": "n: 9"}) == 1.2


@pytest.mark.parametrize(
    "form", ["sum {} took {}s", "sum={} elapsed: {}", '{{"sum": {}, "time_ms": {}}}', "{} in {} ms", "n={} seconds={}"]
)
def test_a_time_may_change_even_if_it_was_steady_and_a_result_may_not(form):
    expected = ExpectedOutput.of([form.format(42, 0.9)] * 3, None)
    assert not expected.fault(form.format(42, 0.1), None)
    assert expected.fault(form.format(41, 0.1), None) and expected.fault("", None)


def test_a_flaky_test_is_named_and_left_out_of_the_gate():
    runs = [(0, "test a ... ok\ntest b ... ok"), (1, "test a ... ok\ntest b ... FAILED")]
    tests = ExpectedTests.of(runs)
    assert (tests.passing, tests.flaky) == (["a"], ["b"]) and not any(tests.fault(*run) for run in runs)
    unittests = ExpectedTests.of([(1, "FAIL: b (m.T.b)\nRan 2 tests in 0.1s\nFAILED (failures=1)")] * 2)
    assert unittests.fault(1, "FAIL: b (m.T.b)\nRan 2 tests in 0.1s\nFAILED (failures=1, skipped=1)")
    assert tests.fault(0, "test a ... ignored\ntest b ... ok")


def test_many_failing_tests_are_named_by_their_files():
    tests = [f"tests/a.py::test[{n}]" for n in range(50)] + ["tests/b.py::test_one"]
    assert _listed(tests).startswith("50 in tests/a.py, tests/b.py. All 51 are named")
    assert _listed(tests[-2:]) == "tests/a.py::test[49], tests/b.py::test_one"
