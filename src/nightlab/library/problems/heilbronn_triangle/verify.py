"""Heilbronn's problem in the equilateral triangle on (0, 0) and (1, 0). Areas are exact."""

import math
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from nightlab import Infeasible, Reference, Score
from nightlab.library.formats.constructions import Size, best_known, instance_text, read_size
from nightlab.library.formats.point_sets import (
    MAX_TRIANGLE_POINTS,
    Point,
    draw_triangles,
    exact_points,
    least_triangles,
    triangle_notes,
)

__all__ = ["draw", "instance_text", "load", "reference", "score"]

ROOT_3 = Fraction(math.isqrt(3 * 10**120), 10**60)
ROUNDING = 1e-15  # no double lies on a sloping side, so a point that is meant to may be this far outside


def load(path: Path) -> Size:
    return read_size(path, {"n": range(3, MAX_TRIANGLE_POINTS + 1)}, "the number of points, such as 11")


def enclosing_height(points: list[Point], unit: int) -> Fraction:
    """The triangle's height once each side has been moved out to its farthest point, so that rounding gains nothing."""
    moved = [Fraction(0)] * 3
    for number, point in enumerate(points, 1):
        x, y = (Fraction(value, unit) for value in point)
        beyond = [-y, (y - ROOT_3 * x) / 2, (y - ROOT_3 * (1 - x)) / 2]
        if max(beyond) > ROUNDING:
            distance = float(min(max(beyond), Fraction(1e308)))
            raise Infeasible(f"point {number} lies outside the triangle, by {distance:.3g}")
        moved = [max(pair) for pair in zip(moved, beyond, strict=True)]
    return ROOT_3 / 2 + sum(moved)


def score(instance: Size, solution: Any) -> Score:
    points, unit = exact_points(solution, instance["n"])
    area = enclosing_height(points, unit) ** 2 / ROOT_3
    doubled, triangles = least_triangles(points)
    return Score(float(Fraction(doubled, 2 * unit**2) / area), triangle_notes(triangles))


def reference(path: Path) -> Reference | None:
    return best_known(__file__, load(path))


def draw(instance: Size, solution: Any, axes: Any) -> None:
    _, triangles = least_triangles(exact_points(solution, instance["n"])[0])
    draw_triangles(axes, np.array(solution, float), triangles, np.array([[0, 0], [1, 0], [0.5, math.sqrt(0.75)]]))
