"""What a repository's study costs: a trial in a large tree, and the wait for a one-second benchmark's verdict."""

import argparse
import os
import random
import statistics
import tempfile
import time
from pathlib import Path
from typing import Any

import nightlab
from nightlab.execute import Trial, TrialRunner
from nightlab.housekeeping.leftovers import size
from nightlab.problem import open_problem
from nightlab.sandbox import pinned

SLOW = "def total(count):\n    result = 0\n    for n in range(count):\n        result += n\n    return result\n"
FAST = "def total(count):\n    return count * (count - 1) // 2\n"


def large_tree(folder: Path, files: int, megabytes: int, sandbox: str) -> None:
    """The benchmark only prints a line, so all that a trial takes is nightlab's."""
    root, lab, draw = folder / "large", folder / "large-lab", random.Random(0)
    for number in range(files):
        (path := root / f"part{number // 100}" / f"{number}.bin").parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(draw.randbytes(megabytes * 10**6 // files))
    (root / "bench.sh").write_text(". ./lib.sh\n")
    (root / "lib.sh").write_text("echo cost=2\n")
    options: dict[str, Any] = {"bench": "sh bench.sh", "metric": "cost", "direction": "min", "sandbox": sandbox}
    began = time.monotonic()
    summary = nightlab.run(root, model="agent", study="s", lab=lab, **options)
    ready, before = time.monotonic() - began, size(lab)
    nightlab.tell("s", {"lib.sh": "echo cost=1\n"}, "Cheaper", lab=lab)
    problem, seconds = open_problem(summary.problem_source), []
    with TrialRunner(problem, 30, pinned(sandbox), 1, []) as runner:
        for seed in range(5):
            began = time.monotonic()
            ((_, result),) = runner.run([Trial(problem.start, problem.splits["dev"][0].path, seed)])
            assert result.assessment.score == 2
            seconds.append(time.monotonic() - began)
    print(
        f"{files} files, {megabytes} MB: ready in {ready:.0f} s; a trial takes {1000 * statistics.median(seconds):.0f} "
        f"ms; the lab takes {before / 1e6:.0f} MB, and {(size(lab) - before) / 1e6:.1f} MB more after a champion"
    )


def one_second(folder: Path, sandbox: str) -> None:
    """From `tell` to a champion, with tests and a held-out workload."""
    began = time.process_time()
    exec(f"{SLOW}total(10**6)", {})
    count, root, lab = round(10**6 / (time.process_time() - began)), folder / "sums", folder / "sums-lab"
    root.mkdir()
    (root / "sums.py").write_text(SLOW)
    (root / "bench.py").write_text("import sys, sums\nprint(sums.total(int(sys.argv[1])))\n")
    (root / "test_sums.py").write_text("import sums\nassert sums.total(4) == 6\nprint('passed')\n")
    commands = {"bench": f"python3 bench.py {count}", "confirm_bench": f"python3 bench.py {count + 1}"}
    options: dict[str, Any] = commands | {"test": "python3 test_sums.py", "sandbox": sandbox}
    summary = nightlab.run(root, model="agent", study="s", lab=lab, **options)
    began = time.monotonic()
    status = nightlab.tell("s", {"sums.py": FAST}, "A closed form", lab=lab).status
    print(f"A benchmark of {summary.start.score:.2f} s: {status}, {time.monotonic() - began:.0f} s after `tell`")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=10_000)
    parser.add_argument("--megabytes", type=int, default=500)
    parser.add_argument("--sandbox", default="auto")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["NIGHTLAB_CACHE"] = f"{folder}/cache"
        large_tree(Path(folder), given.files, given.megabytes, given.sandbox)
        one_second(Path(folder), given.sandbox)


if __name__ == "__main__":
    main()
