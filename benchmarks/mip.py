"""The shipped MIP champion beside HiGHS and the start solver: in the sandbox, two threads each, one after another.

python -m benchmarks.mip confirm    # also: dev, open

Run this on an idle machine. A run with no feasible point counts as a gap of 100%.
"""

import argparse
from pathlib import Path
from statistics import mean

import nightlab
from nightlab.problem import Problem

MIP = Problem("miplib_heur")
PROGRAMS = {"shipped": "shipped", "HiGHS": MIP.folder / MIP.config.baselines["HiGHS"], "start": "start"}


def gap(solver: str, instance: Path, seconds: float, seed: int) -> float | None:
    solved = nightlab.solve("miplib_heur", instance, program=PROGRAMS[solver], time_limit=seconds, seed=seed)
    if not solved.feasible:
        return None
    return min(1, (solved.score - solved.reference) / max(abs(solved.score), abs(solved.reference)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("row", choices=("dev", "confirm", "open"))
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--solvers", nargs="+", choices=PROGRAMS, default=[*PROGRAMS])
    parser.add_argument("--data", type=Path, default=Path("../shared/data/miplib"), help="with a folder for the row")
    given = parser.parse_args()
    if not (instances := sorted((given.data / given.row).glob("*.mps.gz"))):
        parser.error(f"{given.data / given.row} has no .mps.gz file. Name the instances' folder with --data.")

    print(f"| Primal gap, {given.seconds:g} s | {' | '.join(given.solvers)} |\n|---|{'---|' * len(given.solvers)}")
    table = []
    for instance in instances:
        gaps = [gap(solver, instance, given.seconds, given.seed) for solver in given.solvers]
        table.append([1 if found is None else found for found in gaps])
        cells = ("no point" if found is None else f"{found:z.2%}" for found in gaps)
        print(f"| {instance.name.removesuffix('.mps.gz')} | {' | '.join(cells)} |", flush=True)
    print(f"| Mean | {' | '.join(f'{mean(gaps):.2%}' for gaps in zip(*table, strict=True))} |")


if __name__ == "__main__":
    main()
