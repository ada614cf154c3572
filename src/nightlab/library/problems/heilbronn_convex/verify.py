"""Heilbronn's problem in any convex region: the least triangle against the points' hull. Areas are exact."""

import itertools
from pathlib import Path
from typing import Any

from nightlab import Infeasible, Reference, Score
from nightlab.library.formats.constructions import Size, best_known, instance_text, read_size
from nightlab.library.formats.point_sets import (
    MAX_TRIANGLE_POINTS,
    draw_triangles,
    exact_points,
    hull,
    in_unit_box,
    least_triangles,
    triangle_notes,
    turn,
)

__all__ = ["draw", "instance_text", "load", "reference", "score"]


def load(path: Path) -> Size:
    return read_size(path, {"n": range(3, MAX_TRIANGLE_POINTS + 1)}, "the number of points, such as 13")


def score(instance: Size, solution: Any) -> Score:
    points, _ = exact_points(solution, instance["n"])
    corners = hull(points)
    whole = sum(turn(corners[0], a, b) for a, b in itertools.pairwise(corners))
    if not whole:
        raise Infeasible("all points lie on one line")
    least, triangles = least_triangles(points)
    return Score(least / whole, f"{len(corners)} points on the hull; {triangle_notes(triangles)}")


def reference(path: Path) -> Reference | None:
    return best_known(__file__, load(path))


def draw(instance: Size, solution: Any, axes: Any) -> None:
    points, _ = exact_points(solution, instance["n"])
    places = in_unit_box(points)
    outline = places[[points.index(corner) for corner in hull(points)]]
    draw_triangles(axes, places, least_triangles(points)[1], outline)
