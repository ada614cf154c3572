"""Containment and separation of regular hexagons, computed with 400 digits.

Their corners are irrational, so no arithmetic is exact. But the error here is below 1e-380, and a gap or an overlap
under `UNSEEN` is far below the least step that a double can take. Call these functions inside `PRECISE`.
"""

import functools
import math
from decimal import Context, Decimal
from typing import NamedTuple

Vector = tuple[Decimal, Decimal]

PRECISE = Context(prec=400)
UNSEEN = Decimal("1e-350")


class Hexagon(NamedTuple):
    """A regular hexagon, as the checks need it."""

    centre: Vector
    corners: list[Vector]
    normals: list[Vector]  # of its sides, pointing outwards
    apothem: Decimal


def hexagon(x: float, y: float, side: float, degrees: float) -> Hexagon:
    """The one with a corner at this angle from its centre."""
    height = _half_root_3()
    cosine, sine = _direction(Decimal(math.fmod(degrees, 60)) * _pi() / 180)
    spokes = [(cosine, sine)]
    for _ in range(11):  # every 30 degrees: a corner, then a side's normal
        cosine, sine = cosine * height - sine / 2, sine * height + cosine / 2
        spokes.append((cosine, sine))
    centre, radius = (Decimal(x), Decimal(y)), Decimal(side)
    corners = [(centre[0] + radius * dx, centre[1] + radius * dy) for dx, dy in spokes[::2]]
    return Hexagon(centre, corners, spokes[1::2], radius * height)


def protrusion(inner: Hexagon, outer: Hexagon) -> Decimal:
    """How far a corner of one is beyond a side of the other; at most 0 if it lies inside."""
    return max(max(_beyond_sides(outer, corner)) for corner in inner.corners)


def overlap(first: Hexagon, second: Hexagon) -> Decimal:
    """The least move that parts two hexagons; at most 0 if they are apart.

    Two convex shapes are apart exactly if all corners of one lie beyond a side of the other.
    """
    gaps: list[Decimal] = []
    for one, other in ((first, second), (second, first)):
        by_corner = [_beyond_sides(one, corner) for corner in other.corners]
        gaps += map(min, zip(*by_corner, strict=True))
    return -max(gaps)


def _beyond_sides(shape: Hexagon, point: Vector) -> list[Decimal]:
    x, y = point[0] - shape.centre[0], point[1] - shape.centre[1]
    along = [x * dx + y * dy for dx, dy in shape.normals[:3]]
    return [distance - shape.apothem for distance in (*along, *(-distance for distance in along))]


def _direction(radians: Decimal) -> Vector:
    """Cosine and sine, from the series of exp(i * radians)."""
    cosine, sine, real, imaginary, order = Decimal(0), Decimal(0), Decimal(1), Decimal(0), 0
    while (real + imaginary).adjusted() > -PRECISE.prec and (real or imaginary):
        cosine, sine, order = cosine + real, sine + imaginary, order + 1
        real, imaginary = -imaginary * radians / order, real * radians / order
    return cosine, sine


@functools.cache
def _pi() -> Decimal:
    pi = Decimal(math.pi)
    for _ in range(3):  # each step triples the digits that are right
        pi += _direction(pi)[1]
    return pi


@functools.cache
def _half_root_3() -> Decimal:
    return Decimal(3).sqrt() / 2
