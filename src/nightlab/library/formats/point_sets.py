"""Sets of points in integer arithmetic: their triangles, their hull and their pictures."""

import itertools
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from nightlab.library.formats.constructions import Floats, finite_rows
from nightlab.scores import Infeasible

Point = tuple[int, ...]

MAX_TRIANGLE_POINTS = 100  # every three of them are looked at
_TIGHT = Fraction(1_000_001, 1_000_000)  # a triangle so near to the least is drawn as one of the least


def exact_points(solution: Any, count: int, dimensions: int = 2) -> tuple[list[Point], int]:
    """Distinct points as whole numbers, with nothing rounded, and the number that stands for 1."""
    table = finite_rows(solution, count, dimensions, "point").tolist()
    unit = max(value.as_integer_ratio()[1] for row in table for value in row)  # all are powers of two
    points = [tuple(int(Fraction(value) * unit) for value in row) for row in table]
    seen: dict[Point, int] = {}
    for number, point in enumerate(points, 1):
        if seen.setdefault(point, number) != number:
            raise Infeasible(f"points {seen[point]} and {number} are the same")
    return points, unit


def turn(a: Point, b: Point, c: Point) -> int:
    """Twice a triangle's area; negative if its corners go clockwise."""
    return (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])


def least_triangles(points: Sequence[Point]) -> tuple[int, list[tuple[int, ...]]]:
    """Twice the least area of a triangle, and the triangles that are as small, to a millionth."""
    areas = [abs(turn(*corners)) for corners in itertools.combinations(points, 3)]
    least = min(areas)
    most = int(least * _TIGHT)
    triples = itertools.combinations(range(len(points)), 3)
    return least, [triple for triple, area in zip(triples, areas, strict=True) if area <= most]


def triangle_notes(triangles: Sequence[tuple[int, ...]]) -> str:
    """Which triangles decide the score."""
    corners = ", ".join(str(index + 1) for index in triangles[0])
    others = f" and {len(triangles) - 1} more" if len(triangles) > 1 else ""
    return f"the least triangle: points {corners}{others}"


def hull(points: Sequence[Point]) -> list[Point]:
    """The corners of the convex hull, anticlockwise: its lower chain from left to right, then its upper one."""
    corners: list[Point] = []
    for ordered in (sorted(points), sorted(points, reverse=True)):
        chain: list[Point] = []
        for point in ordered:
            while len(chain) > 1 and turn(chain[-2], chain[-1], point) <= 0:
                chain.pop()
            chain.append(point)
        corners += chain[:-1]
    return corners


def in_unit_box(points: Sequence[Point]) -> Floats:
    """Moved and scaled to lie between 0 and 1, for the picture of a problem in which neither matters."""
    lows = [min(axis) for axis in zip(*points, strict=True)]
    shifted = [[value - low for value, low in zip(point, lows, strict=True)] for point in points]
    extent = max(map(max, shifted))
    return np.array([[value / extent for value in point] for point in shifted])


def draw_triangles(axes: Any, places: Floats, triangles: Sequence[tuple[int, ...]], outline: Floats) -> None:
    """The points inside their outline, with the least triangles shaded."""
    axes.fill(*outline.T, fill=False, edgecolor="black", linewidth=1.2)
    for triangle in triangles[:200]:
        axes.fill(*places[list(triangle)].T, alpha=0.25, linewidth=0)
    axes.plot(*places.T, "ko", markersize=5)
    axes.set(aspect="equal")
