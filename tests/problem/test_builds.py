"""Which program `solve` runs, which programs are compiled, and builds that are kept between commands."""

import re
import shutil
from pathlib import Path

import pytest

import nightlab
from nightlab import InputError
from nightlab.execute import builds
from nightlab.problem import Problem
from nightlab.sandbox.cores import usable_cores
from tests.support.toy import solver, toy_problem

# The compiler is named but not run. Each build leaves another stamp, which the solver returns.
STAMPED = """\
editable = ["solver.py", "*.c"]
build_for = "*.c"
build = "true cc; od -An -N4 -tu4 /dev/urandom > stamp"
"""
CHAMPION = "def solve(instance, seed, time_limit):\n    return 1 + int(open('stamp').read()) / 2**32\n"


@pytest.fixture
def problem():
    folder = toy_problem(toml=STAMPED)
    (folder / "champion").mkdir()
    (folder / "champion" / "solver.py").write_text(CHAMPION)
    (folder / "champion" / "fast.c").write_text("// one\n")
    return folder


def solve(problem, **options):
    return nightlab.solve(problem, problem / "dev" / "dev_case100.json", time_limit=20, **options)


@pytest.mark.skipif(not shutil.which("cc"), reason="needs cc")
def test_a_build_is_kept_until_its_source_changes_or_the_cache_is_damaged(problem):
    first = solve(problem).score
    assert solve(problem).score == first > 100
    (kept,) = Path("cache/builds").iterdir()
    kept.write_bytes(kept.read_bytes()[:-30])
    second = solve(problem).score
    (problem / "champion" / "fast.c").write_text("// two\n")
    assert len({first, second, solve(problem).score}) == 3


def test_the_cache_keeps_only_so_many_builds(problem, monkeypatch):
    monkeypatch.setattr(builds, "KEPT_ON_DISK", 2)
    found = Problem(problem)
    for number in range(4):
        builds.KeptProducts(found, found.start.changed({"a.c": str(number)}), "native").write({"a": b"1"})
    assert len(list(Path("cache/builds").iterdir())) == 2


def test_without_a_compiler_the_start_program_runs_and_the_champion_says_what_to_install(problem, monkeypatch):
    which = shutil.which
    monkeypatch.setattr(shutil, "which", lambda name, **options: None if name == "cc" else which(name, **options))
    with pytest.raises(InputError, match=r"(?s)shipped champion is built with cc.*apt install gcc.*--program start"):
        solve(problem)
    with pytest.raises(InputError, match="apt install gcc"):
        nightlab.run(problem, start="champion", candidates=0)
    assert solve(problem, program="start").score == 100
    assert not Path("cache/builds").exists()
    assert "this machine has no cc" in Problem(problem).contract_in("native")
    assert "this machine" not in Problem(problem).contract_in("podman")


def test_solve_runs_the_program_in_a_folder(problem):
    Path("mine").mkdir()
    Path("mine/solver.py").write_text("def solve(instance, seed, time_limit):\n    return 1.5\n")
    solved = solve(problem, program="mine")
    assert (solved.score, solved.program) == (150, "the program in mine")
    with pytest.raises(InputError, match="best is not champion, shipped, start or a folder"):
        solve(problem, program="best")


def test_build_for_needs_a_build():
    with pytest.raises(InputError, match="build_for: needs a `build` command"):
        Problem(toy_problem(toml='build_for = "*.c"'))


SPIN = """#include <time.h>
__attribute__((noinline)) static void churn(void) { for (volatile int i = 0; i < 1000000; i++); }
int main(void) { while (clock() < CLOCKS_PER_SEC / 12) churn(); return 0; }
"""


@pytest.mark.skipif(not shutil.which("cc") or not shutil.which("addr2line"), reason="needs cc and addr2line")
@pytest.mark.parametrize(
    "toml",
    ['build = "cc -shared -fPIC -o spin.so spin.c"', 'build = "cc -o spin spin.c"\nrun = "./spin {seed} && echo 1"'],
)
def test_the_brief_of_a_compiled_solver_names_its_hot_function(toml):
    start = solver("import ctypes\nctypes.CDLL('./spin.so').main()\nyield 1")
    folder = toy_problem(start, toml=f'editable = ["solver.py", "spin.c"]\n{toml}', sizes={"dev": (100,)})
    (folder / "spin.c").write_text(SPIN)
    nightlab.run(folder, model="agent", study="s")
    assert re.search(r"on the first dev instance:\n- \d+% churn ", nightlab.ask("s").brief)


def test_solve_makes_do_with_the_cores_that_there_are_and_a_study_does_not():
    folder = toy_problem(toml=f"threads = {usable_cores() + 1}")
    assert solve(folder).score == 100
    with pytest.raises(InputError, match="each trial is promised"):
        nightlab.run(folder, model="agent")
