"""Unit hexagons that do not overlap, inside the smallest regular hexagon. They may touch, and there is no tolerance."""

import itertools
import math
from decimal import localcontext
from pathlib import Path
from typing import Any

import numpy as np
from exact_hexagons import PRECISE, UNSEEN, Hexagon, hexagon, overlap, protrusion

from nightlab import Infeasible, Reference, Score
from nightlab.library.formats.constructions import (
    Size,
    best_known,
    finite_numbers,
    finite_rows,
    instance_text,
    read_size,
)

__all__ = ["draw", "instance_text", "load", "reference", "score"]

MAX_HEXAGONS = 300
MAX_NUMBER = 1e6
SURELY_APART = 2.001  # between centres


def load(path: Path) -> Size:
    return read_size(path, {"n": range(1, MAX_HEXAGONS + 1)}, "the number of hexagons, such as 11")


def shapes_of(instance: Size, solution: Any) -> tuple[list[Hexagon], Hexagon]:
    """The unit hexagons, and the outer one."""
    if not isinstance(solution, dict) or not {"hexagons", "outer"} <= solution.keys():
        raise Infeasible('a solution is {"hexagons": [[x, y, degrees], ...], "outer": [x, y, side, degrees]}')
    inner = finite_rows(solution["hexagons"], instance["n"], 3, "hexagon")
    outer = finite_numbers(solution["outer"], "outer")
    if len(outer) != 4 or outer[2] <= 0:
        raise Infeasible("outer is [x, y, side, degrees], with a side above 0")
    if max(np.abs(inner).max(), np.abs(outer).max()) > MAX_NUMBER:
        raise Infeasible(f"a number is beyond the limit of {MAX_NUMBER:,.0f}")
    with localcontext(PRECISE):
        return [hexagon(x, y, 1, degrees) for x, y, degrees in inner.tolist()], hexagon(*outer.tolist())


def score(instance: Size, solution: Any) -> Score:
    inner, outer = shapes_of(instance, solution)
    centres = [(float(x), float(y)) for x, y in (shape.centre for shape in inner)]
    with localcontext(PRECISE):
        for number, shape in enumerate(inner, 1):
            if (depth := protrusion(shape, outer)) > UNSEEN:
                raise Infeasible(f"hexagon {number} crosses a side of the outer one by {depth:.2e}")
        for i, j in itertools.combinations(range(len(inner)), 2):
            if math.dist(centres[i], centres[j]) < SURELY_APART and (depth := overlap(inner[i], inner[j])) > UNSEEN:
                raise Infeasible(f"hexagons {i + 1} and {j + 1} overlap by {depth:.2e}")
    side = float(solution["outer"][2])
    return Score(side, f"{len(inner) / side**2:.1%} is covered")


def reference(path: Path) -> Reference | None:
    return best_known(__file__, load(path))


def draw(instance: Size, solution: Any, axes: Any) -> None:
    inner, outer = shapes_of(instance, solution)
    axes.fill(*np.array(outer.corners, float).T, fill=False, edgecolor="black", linewidth=1.2)
    for shape in inner:
        axes.fill(*np.array(shape.corners, float).T, facecolor="C0", edgecolor="white", alpha=0.8)
    axes.set(aspect="equal")
