"""What large data costs, on the real command with the sandbox on. It needs Linux, and 2 GB in the temporary folder.

python -m benchmarks.data [MEGABYTES]
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.harness import NIGHTLAB, command
from nightlab.execute import Trial, TrialRunner
from nightlab.problem import open_problem
from tests.support.toy import descendants, solver, toy_problem

KINDS = ("solver", "training", "unmapped")
WIDTH = 256  # numbers of four bytes, so a row is a kilobyte
VERIFY = """
from pathlib import Path
import numpy as np

def load(path):
    x = np.load(Path(__file__).parent / "data/x.npy", mmap_mode={mode!r})
    return {instance}

def score(instance, solution):
    return 1.0
"""
ARRAYS = '{"train": {"inputs": {"x": x[:, 1:]}, "labels": {"y": x[:, :1]}}, "test": {"inputs": {"x": x[:9, 1:] + 1}}}'
TRAIN = """
import time
from onnx import parser

def train(data, seed, time_limit):
    data["inputs"]["x"].sum()
    time.sleep(3)  # so that its memory is seen
    graph = "g (float[1, 255] x) => (float[1, 1] y) {y = ReduceMax<axes = [1]>(x)}"
    return parser.parse_model('<ir_version: 8, opset_import: ["": 17]>' + graph)
"""


def problem_with(megabytes: int, kind: str) -> Path:
    """`kind` is solver, training, or unmapped for a training problem whose `load` reads its arrays, without `data`."""
    toml = "memory_mb = 4096\n" + ("" if kind == "unmapped" else 'data = ["data"]\n')
    toml += "" if kind == "solver" else "[training]\n"
    verify = VERIFY.format(mode=None if kind == "unmapped" else "r", instance="x" if kind == "solver" else ARRAYS)
    start = solver("return float(instance[-1, -1])")
    folder = toy_problem(start, verify, toml, f"{kind}-{megabytes}", {"dev": [1], "confirm": [2]}, time_limit=60)
    (folder / "train.py").write_text(TRAIN)
    (folder / "data").mkdir()
    if not (first := Path(f"x-{megabytes}.npy")).exists():
        np.save(first, np.ones((megabytes << 10, WIDTH), np.float32))
    (folder / "data/x.npy").hardlink_to(first)
    return folder


def trial_milliseconds(folder: Path) -> float:
    """From asking for a trial to its score, for a solver that reads one number."""
    problem, seconds = open_problem(folder), []
    with TrialRunner(problem, 60, "native", 1, []) as runner:
        for seed in range(201):
            began = time.perf_counter()
            ((_, result),) = runner.run([Trial(problem.start, problem.splits["dev"][0].path, seed)])
            seconds.append(time.perf_counter() - began)
            assert result.assessment.score, result.assessment.reason
    return 1000 * median(seconds)


def command_seconds(folder: Path) -> tuple[float, float]:
    """To open a first study, which hashes the data, and a later one."""
    first, *later = (command("run", folder, "--model", "agent", "--workers", 1)[1] for _ in range(4))
    return first, median(later)


def peak_megabytes(folder: Path) -> float:
    """The proportional set size of all of a `solve`'s processes together, whose script reads every number."""
    arguments = [NIGHTLAB, "solve", str(folder), str(folder / "dev/dev_case1.json")]
    process, peak = subprocess.Popen(arguments, stdout=subprocess.DEVNULL), 0
    while process.poll() is None:
        peak = max(peak, sum(map(_kilobytes, {process.pid, *descendants(process.pid)})))
        time.sleep(0.02)
    assert process.returncode == 0
    return peak / 1024


def _kilobytes(pid: int) -> int:
    try:
        rows = Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
    except OSError:  # it has ended
        return 0
    return sum(int(row.split()[1]) for row in rows if row.startswith("Pss:"))


def main() -> None:
    sizes = 2, int(sys.argv[1]) if sys.argv[1:] else 2048
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ |= {"NIGHTLAB_LAB": str(Path(folder, "lab")), "NIGHTLAB_CACHE": str(Path(folder, "cache"))}
        problems = {
            (size, kind): problem_with(size, kind) for size in sizes for kind in ("solver", "training", "unmapped")
        }
        for kind, what in (("training", "mapped from `data`"), ("unmapped", "read by `load`")):
            small, large = (peak_megabytes(problems[size, kind]) for size in sizes)
            ratio = (large - small) / (sizes[1] - sizes[0])
            print(f"peak memory, arrays {what}: {small:.0f} MB, then {large:.0f} MB: {ratio:.2f} times the data")
        for size in sizes:
            first, later = command_seconds(problems[size, "solver"])
            trial = trial_milliseconds(problems[size, "solver"])
            print(f"{size} MB: a trial {trial:.1f} ms; opening a first study {first:.1f} s, a later one {later:.1f} s")


if __name__ == "__main__":
    main()
