"""A small git repository with a slow function, a benchmark and tests."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import nightlab

SLOW = """import time


def total(count):
    time.sleep(0.06)
    return sum(range(count))
"""
FAST = SLOW.replace("    time.sleep(0.06)\n", "")
FILES = {
    "src/sums/__init__.py": SLOW,
    "src/sums/spare.py": "UNUSED = 1\n",
    "bench.py": "import sys\nimport sums\n\nprint(sums.total(int(open(sys.argv[1]).read())))\n",
    "dev.txt": "1000",
    "held_out.txt": "7777",
    "tests/test_sums.py": (
        "import unittest\nimport sums\n\n\nclass T(unittest.TestCase):\n"
        "    def test_small(self):\n        assert sums.total(3) == 3\n\n"
        "    def test_broken_already(self):\n        assert False\n"
    ),
    ".gitignore": "*.log\n",
}
COMMANDS = {
    "bench": "python -S bench.py dev.txt",
    "confirm_bench": "python -S bench.py held_out.txt",
    "test": "python -S -m unittest tests/test_sums.py",
}
PATH = os.pathsep.join([os.path.dirname(sys.executable), "/usr/bin", "/bin"])


def git(folder, *arguments):
    identity = ["-c", "user.name=A", "-c", "user.email=a@example.org"]
    return subprocess.run(["git", *identity, *arguments], cwd=folder, check=True, capture_output=True, text=True).stdout


def run_without_mounts(kind, outside, root="repo"):
    """A study in a sandbox that unpacks the tree, with a build, and data inside and outside the repository."""
    data = write(outside, {"seen": "1", "held": "20"})
    files = {
        "build/make": "#!/bin/sh\npython3 -Sc 'import os; os.remove(\"gone\")'\n"
        f"cp lib.sh built.sh; cp {data}/seen n; echo $PWD > where",
        "lib.sh": "COST=5\n",
        "gone": "",
        "unseen": "300",
        "ignored/m": "0",
        ".gitignore": "ignored\n",
        "bench.sh": ". ./built.sh; read N < n; read M < ignored/m; read H < $1; read S < $2; test ! -e gone || exit 1\n"
        'read W < where; test $W = $PWD -a ! -e left || exit 1; : > left; echo "$PWD cost=$((COST + N + M + H + S))"',
    }
    root = write(root, files)
    (root / "build/make").chmod(0o755)
    bench = "build/make && sh bench.sh "
    commands = {"bench": f"{bench} n n", "confirm_bench": f"{bench} {data}/held unseen", "metric": "cost"}
    data_paths = [data, root / "ignored"]
    summary = nightlab.run(root, model="agent", study="s", sandbox=kind, data=data_paths, direction="min", **commands)
    assert summary.start.score == 8
    told = nightlab.tell("s", {"lib.sh": "COST=2\n"}, "Cheaper")
    assert (told.status, told.score) == ("champion", 5)
    assert nightlab.show("s").champion.gain == pytest.approx(3 / 326)
    return nightlab.problem.open_problem(summary.problem_source)


def write(folder, files):
    for name, text in files.items():
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_text(text)
    return Path(folder).resolve()


def repository(folder, files=FILES):
    root = write(folder, files)
    for command in (["init", "-qb", "main"], ["add", "."], ["commit", "-qm", "Begin"]):
        git(root, *command)
    return root
