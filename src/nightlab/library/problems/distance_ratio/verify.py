"""Points with the least ratio of their greatest distance to their least. The score is its square, and is exact."""

import itertools
from pathlib import Path
from typing import Any

import numpy as np

from nightlab import Infeasible, Reference, Score
from nightlab.library.formats.constructions import Size, best_known, instance_text, read_size
from nightlab.library.formats.point_sets import Point, exact_points, in_unit_box

__all__ = ["draw", "instance_text", "load", "reference", "score"]

MILLION = 10**6


def load(path: Path) -> Size:
    return read_size(path, {"n": range(2, 301), "d": range(1, 9)}, "n points in d dimensions, such as 16x2")


def extreme_pairs(points: list[Point]) -> tuple[float, list[tuple[int, int]], list[tuple[int, int]]]:
    """The squared ratio, and the pairs that are nearest and farthest, to a millionth."""
    squares = {
        (i, j): sum((a - b) ** 2 for a, b in zip(points[i], points[j], strict=True))
        for i, j in itertools.combinations(range(len(points)), 2)
    }
    least, greatest = min(squares.values()), max(squares.values())
    nearest = [pair for pair, square in squares.items() if square <= least + least // MILLION]
    farthest = [pair for pair, square in squares.items() if square >= greatest - greatest // MILLION]
    if greatest > least * 10**300:
        raise Infeasible(f"points {nearest[0][0] + 1} and {nearest[0][1] + 1} are all but the same")
    return greatest / least, nearest, farthest


def score(instance: Size, solution: Any) -> Score:
    ratio, nearest, farthest = extreme_pairs(exact_points(solution, instance["n"], instance["d"])[0])
    return Score(ratio, f"pairs at the least distance: {len(nearest)}; at the greatest: {len(farthest)}")


def reference(path: Path) -> Reference | None:
    return best_known(__file__, load(path))


def draw(instance: Size, solution: Any, axes: Any) -> None:
    """Points of more than two dimensions are seen along the directions in which they spread least."""
    points, _ = exact_points(solution, instance["n"], instance["d"])
    places = np.pad(in_unit_box(points), [(0, 0), (0, instance["d"] == 1)])
    if instance["d"] > 2:
        places -= places.mean(axis=0)
        places = places @ np.linalg.svd(places)[2][:2].T
        axes.set(xlabel="projected on a plane")
    _, nearest, farthest = extreme_pairs(points)
    for pairs, style, label in ((nearest, "C0-", "least distance"), (farthest, "C1:", "greatest distance")):
        axes.plot(*places[np.array(pairs)].T, style, linewidth=1.2)[0].set_label(label)
    axes.plot(*places.T, "ko", markersize=5)
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False, borderaxespad=0)
    axes.set_aspect("equal", adjustable="datalim")
