"""The shipped MIP champion beside HiGHS and the start solver: in the sandbox, two threads each, one after another.

python -m benchmarks.mip confirm    # also: dev, open
python -m benchmarks.mip generated --seconds 30 --solvers shipped HiGHS

Run this on an idle machine. A run with no feasible point counts as a gap of 100%. A generated model has no known
optimum, so its gaps are to the best of these runs; --seed also decides the models.
"""

import argparse
import random
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import mean

import nightlab
from benchmarks.mip_families import FAMILIES, HELD_OUT
from nightlab.problem import Problem

MIP = Problem("miplib_heur")
PROGRAMS = {"shipped": "shipped", "HiGHS": MIP.folder / MIP.config.baselines["HiGHS"], "start": "start"}
TIE = 1e-4  # of the gap: HiGHS stops within this of its bound


def generated(folder: Path, each: int, seed: int) -> Iterator[Path]:
    for name, family in FAMILIES.items():
        for number in range(each):
            (path := folder / f"{name}-{number}.lp").write_text(family(random.Random(f"{name}/{seed}/{number}")))
            yield path


def gaps_on(instance: Path, solvers: list[str], seconds: float, seed: int) -> list[float | None]:
    programs = [PROGRAMS.get(solver, solver) for solver in solvers]
    runs = [nightlab.solve(MIP.name, instance, program=one, time_limit=seconds, seed=seed) for one in programs]
    best = runs[0].reference
    if best is None:
        best = min((run.score for run in runs if run.feasible), default=0)
    return [
        min(1, (run.score - best) / (max(abs(run.score), abs(best)) or 1)) if run.feasible else None for run in runs
    ]


def record(name: str, ours: list[float], theirs: list[float]) -> str:
    behind = [own - other for own, other in zip(ours, theirs, strict=True)]
    wins, losses = sum(by < -TIE for by in behind), sum(by > TIE for by in behind)
    worst = f"; the worst by {100 * max(behind):.2f} points" if losses else ""
    return f"{name} against HiGHS: wins {wins}, ties {len(behind) - wins - losses}, losses {losses}{worst}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("row", choices=("dev", "confirm", "open", "generated"))
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--each", type=int, default=1, help="generated models of each family")
    parser.add_argument("--solvers", nargs="+", default=[*PROGRAMS], help=f"{', '.join(PROGRAMS)}, or folders")
    parser.add_argument("--data", type=Path, default=Path("../shared/data/miplib"), help="with a folder for the row")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if given.row == "generated":
            instances = [*generated(Path(folder), given.each, given.seed)]
        elif not (instances := sorted((given.data / given.row).glob("*.mps.gz"))):
            parser.error(f"{given.data / given.row} has no .mps.gz file. Name the instances' folder with --data.")
        print(f"| Primal gap, {given.seconds:g} s | {' | '.join(given.solvers)} |\n|---|{'---|' * len(given.solvers)}")
        table = []
        for instance in instances:
            gaps = gaps_on(instance, given.solvers, given.seconds, given.seed)
            table.append([1 if found is None else found for found in gaps])
            cells = ("no point" if found is None else f"{found:z.2%}" for found in gaps)
            name = instance.name.partition(".")[0]
            note = " (held out)" if FAMILIES.get(name.rpartition("-")[0]) in HELD_OUT else ""
            print(f"| {name}{note} | {' | '.join(cells)} |", flush=True)
    columns = dict(zip(given.solvers, map(list, zip(*table, strict=True)), strict=True))
    print(f"| Mean | {' | '.join(f'{mean(gaps):.2%}' for gaps in columns.values())} |")
    for name in columns.keys() - {"HiGHS"} if "HiGHS" in columns else ():
        print(record(name, columns[name], columns["HiGHS"]))


if __name__ == "__main__":
    main()
