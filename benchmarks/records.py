"""Check every kept packing exactly, and say by how much they beat the best values that we know of.

python -m benchmarks.records
"""

import argparse
import csv
import sys
from pathlib import Path
from statistics import mean

import nightlab
from nightlab.problem import Problem

BANDS = (range(1, 101), range(101, 201), range(201, 301), range(301, 401), range(401, 501), range(501, 10_001))


def gains(folder: Path) -> dict[int, float]:
    """For each N, the share by which its packing is above the table and the later claims."""
    found = {}
    for path in folder.glob("csqv*.pck"):
        n = path.stem.removeprefix("csqv")
        checked = nightlab.verify("circle_packing", n, path)
        if not checked.beats_reference:
            sys.exit(f"{path} should not be kept: {checked.reason or 'it is no better than the known value'}.")
        found[int(n)] = checked.score / checked.reference - 1
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, nargs="?", default=Path("records/circle_packing"))
    folder = parser.parse_args().folder
    if not (found := gains(folder)):
        parser.error(f"{folder} has no file named like csqv26.pck.")
    with (Problem("circle_packing").folder / "best_known.csv").open() as file:
        known = [int(row["n"]) for row in csv.DictReader(file)]

    print("| N | Values in the table | Better | Their mean gain | The greatest gain |\n|---|---|---|---|---|")
    for name, band in [*((f"{band[0]:,} to {band[-1]:,}", band) for band in BANDS), ("All", set(known))]:
        better = {n: gain for n, gain in found.items() if n in band}
        best = max(better, key=better.__getitem__, default=None)
        sizes = f"{mean(better.values()):.3%} | {better[best]:.3%}, at N = {best:,}" if best else " | "
        print(f"| {name} | {sum(n in band for n in known)} | {len(better)} | {sizes} |")


if __name__ == "__main__":
    main()
