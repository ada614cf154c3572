"""AlphaEvolve's eleven problems: our best solutions beside the best open tool, AlphaEvolve and the best known.

python -m benchmarks.constructions --seconds 60 --runs 5    # hunts each from nothing, with the shipped program
python -m benchmarks.constructions --lab lab                # runs nothing, and reports that lab's hunts

A hunt that began with someone's construction is listed apart, and counts towards nothing.
"""

import argparse
import tempfile
from collections import Counter
from pathlib import Path

import nightlab
from nightlab import Reference
from nightlab.ledger import Ledger
from nightlab.library.formats.constructions import known_values
from nightlab.problem import Problem
from nightlab.study.hunt import HuntResult, hunt_results

STEP_FUNCTIONS = ("autocorrelation_1", "autocorrelation_2", "autocorrelation_3", "erdos_overlap")
PROBLEMS = (*STEP_FUNCTIONS, "heilbronn_triangle", "heilbronn_convex", "distance_ratio", "hexagon_packing")
COLUMNS = ("open tool", "AlphaEvolve", "best known")


def standing(result: HuntResult, known: Reference) -> str:
    """To the digits that the value has. It is beaten only beyond its last digit."""
    ahead, slack = result.ahead_of(known.value), known.margin if "cut short" in known.source else known.margin / 2
    return "better" if ahead > known.margin else "as good" if ahead >= -slack else "worse"


def hunts_in(lab: Path, problem: str, size: str) -> list[tuple[HuntResult, float]]:
    """Each result, with its trials' seconds on that instance. A step function may have any number of steps."""
    with Ledger(lab) as ledger:
        return [
            (result, ledger.trials.value("total(seconds)", study=study.name, instance=result.instance))
            for study in ledger.studies.all(problem=problem)
            for result in hunt_results(ledger, study.name)
            if problem in STEP_FUNCTIONS or result.instance == size
        ]


def report(lab: Path, names: list[str]) -> None:
    print(f"| Problem | Ours | Seconds of trials | {' | '.join(COLUMNS)} |\n|---|---|---|{'---|' * len(COLUMNS)}")
    counts, apart = {column: Counter[str]() for column in COLUMNS}, []
    for problem in map(Problem, names):
        for instance in problem.splits["dev"]:
            hunts = hunts_in(lab, problem.name, instance.name)
            seconds = sum(spent for result, spent in hunts if not result.credit)  # also of hunts that found nothing
            found = sorted((result for result, _ in hunts if result.chain), key=lambda result: -result.ahead_of(0))
            own = [result for result in found if not result.credit]
            name = problem.name if problem.name in STEP_FUNCTIONS else f"{problem.name} {instance.name}"
            apart += [f"{name}: {r.score:.13g}, from a construction by {r.credit}" for r in found if r.credit][:1]
            if not own:
                print(f"| {name} | not hunted from nothing | |{' |' * len(COLUMNS)}")
                continue
            size = dict(enumerate(map(int, instance.name.split("x"))))
            known, best, cells = known_values(problem.folder / "best_known.csv", size), own[0], []
            for column in COLUMNS:
                cells.append(f"{known[column].value:.12g}: {standing(best, known[column])}" if column in known else "")
                counts[column].update([standing(best, known[column])] if column in known else [])
            print(f"| {name} | {best.score:.13g} | {seconds:.0f} | {' | '.join(cells)} |")
    totals = (
        ", ".join(f"{count[word]} {word}" for word in ("better", "as good", "worse")) for count in counts.values()
    )
    print(f"| All | | | {' | '.join(totals)} |", *apart, sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--problems", nargs="+", choices=PROBLEMS, default=PROBLEMS)
    parser.add_argument("--seconds", type=float, default=60, help="for each trial")
    parser.add_argument("--runs", type=int, default=5, help="in turn, each from the best so far and on every core")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--lab", type=Path, help="report this lab's hunts, and run nothing")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name in () if given.lab else given.problems:
            start = "shipped" if Problem(name).shipped_champion else None
            limits = {"candidates": given.runs - 1, "time_limit": given.seconds, "seed": given.seed}
            nightlab.run(name, model="repeat", start=start, lab=folder, **limits)
        report(given.lab or Path(folder), given.problems)


if __name__ == "__main__":
    main()
