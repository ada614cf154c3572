"""Circles in the unit square with the greatest sum of radii. No tolerance, and no floating point in the check."""

import csv
import math
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from exact_circles import Circle, Overlap, least_shrinking, overlaps
from packing_files import MAX_CIRCLES, read_packing, write_pck

from nightlab import Infeasible, Reference, Score, read_text
from nightlab.library.formats.numeric_text import (
    MAX_PLACES,
    NUMBER,
    lines_of,
    places_of,
    scaled,
    unscaled,
    without_title,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Instance = dict[str, int]

RECORD_MARGIN = 1e-10
MIN_RADIUS = Decimal("1e-30")
SOLUTION_SUFFIX = ".pck"


def instance_text(argument: str) -> str | None:
    return argument if NUMBER.fullmatch(argument) else None


def load(path: Path) -> Instance:
    lines = without_title(lines_of(path))
    if len(lines) != 1 or len(lines[0].fields) != 1:
        raise ValueError("an instance is the number of circles alone, as in: nightlab solve circle_packing 26")
    (count,) = lines[0].decimals()
    if not 1 <= count <= MAX_CIRCLES or count != int(count):
        raise ValueError(f"the number of circles must be a whole number from 1 to {MAX_CIRCLES:,}.")
    return {"n": int(count)}


def decimal_of(value: Any, as_text: bool) -> Decimal | None:
    """A float stands for the shortest decimal that prints it, so that a file can hold it exactly."""
    if as_text:
        number = Decimal(value) if isinstance(value, str) and NUMBER.fullmatch(value) else None
    elif isinstance(value, float):
        number = Decimal(repr(float(value))) if math.isfinite(value) else None
    else:
        number = Decimal(value) if type(value) is int else None
    return number if number is not None and abs(number.adjusted()) <= MAX_PLACES else None


def circles_of(instance: Instance, solution: Any) -> tuple[list[Circle], int]:
    """The circles in a square from 0 to a power of ten, and that power."""
    from_file = isinstance(solution, dict) and type(solution.get("centred")) is bool
    rows = solution.get("decimals") if from_file else solution
    rows = rows.tolist() if isinstance(rows, np.ndarray) else rows
    if not isinstance(rows, list):
        raise Infeasible("a solution is a list of rows [x, y, r]")
    if len(rows) != instance["n"]:
        raise Infeasible(f"there are {len(rows)} circles, not {instance['n']}")
    table = []
    for number, row in enumerate(rows, 1):
        row = row.tolist() if isinstance(row, np.ndarray) else row
        values = [decimal_of(value, from_file) for value in row] if isinstance(row, list) and len(row) == 3 else [None]
        if len(numbers := [value for value in values if value is not None]) != 3:
            raise Infeasible(f"circle {number} is {row!r:.80}, not three finite numbers [x, y, r]")
        if numbers[2] < MIN_RADIUS:
            raise Infeasible(f"circle {number} has radius {numbers[2]:g}; a radius is at least {MIN_RADIUS:g}")
        table.append(numbers)
    # The further places are for the square roots in the depth of an overlap. The verdict needs no roots.
    unit = 10 ** (2 * places_of(value for row in table for value in row) + 20)
    shift = unit // 2 if from_file and solution["centred"] else 0
    return [Circle(scaled(x, unit) + shift, scaled(y, unit) + shift, scaled(r, unit)) for x, y, r in table], unit


def described(overlap: Overlap, circles: list[Circle], unit: int) -> str:
    depth = f"{Decimal(overlap.depth) / unit:.2e}"
    if len(overlap.circles) == 1:
        return f"circle {overlap.circles[0] + 1} crosses a side by {depth}"
    i, j = overlap.circles
    a, b = circles[i], circles[j]
    squared = Decimal((a.r + b.r) ** 2 - (a.x - b.x) ** 2 - (a.y - b.y) ** 2) / unit**2  # as many checkers measure it
    return f"circles {i + 1} and {j + 1} overlap by {depth} ({squared:.2e} in squared distance)"


def wrong_square(circles: list[Circle], unit: int) -> str:
    for low in (-unit // 2, unit // 2):
        if all(low < value < low + unit for circle in circles for value in circle[:2]):
            return "; plain rows of x y r lie in [0, 1]², and a .pck file or a numbered listing is centred on 0"
    return ""


def score(instance: Instance, solution: Any) -> Score:
    circles, unit = circles_of(instance, solution)
    total, found = sum(circle.r for circle in circles), []
    for overlap in overlaps(circles, unit):
        smallest = min(circles[index].r for index in overlap.circles)
        if overlap.depth > min(unit // 1000, smallest // 10):  # more than rounding explains
            hint = "" if overlap.circles[1:] else wrong_square(circles, unit)
            raise Infeasible(described(overlap, circles, unit) + hint)
        found.append(overlap)
    if found:
        repaired = total - sum(least_shrinking(found, len(circles)))
        others = f", the worst of {len(found)} overlaps" if len(found) > 1 else ""
        raise Infeasible(
            f"{described(max(found), circles, unit)}{others}. "
            f"After the least shrinking that repairs it, the sum of radii is "
            f"{unscaled(repaired * 10**15 // unit, 10**15)}"
        )
    radii = [circle.r / unit for circle in circles]
    return Score(total / unit, f"radii from {min(radii):.4g} to {max(radii):.4g}")


def reference(path: Path) -> Reference | None:
    count = str(load(path)["n"])
    table = read_text(Path(__file__).with_name("best_known.csv")).splitlines()
    row = next((row for row in csv.DictReader(table) if row["n"] == count), None)
    return Reference(float(row["sum_radii"]), row["source"], row["date"], RECORD_MARGIN) if row else None


def read_solution(instance: Instance, path: Path) -> object:
    return read_packing(path)


def plain_solution(instance: Instance, solution: Any) -> list[list[float]]:
    circles, unit = circles_of(instance, solution)
    return [[value / unit for value in circle] for circle in circles]


def write_solution(instance: Instance, solution: Any, path: Path) -> None:
    write_pck(*circles_of(instance, solution), path)


def draw(instance: Instance, solution: Any, axes: "Axes") -> None:
    from matplotlib.collections import EllipseCollection

    circles, unit = circles_of(instance, solution)
    table = np.array([[value / unit for value in circle] for circle in circles])
    widths = 2 * table[:, 2]
    discs = EllipseCollection(widths, widths, 0, units="xy", offsets=table[:, :2], offset_transform=axes.transData)
    discs.set(array=table[:, 2], cmap="viridis", alpha=0.85)
    axes.add_collection(discs)
    axes.figure.colorbar(discs, ax=axes, label="radius", shrink=0.7)
    axes.spines[:].set_visible(True)
    axes.set(xlim=(0, 1), ylim=(0, 1), aspect="equal")
