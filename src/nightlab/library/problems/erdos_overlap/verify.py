"""Erdős's minimum overlap problem: an upper bound from a step function h between 0 and 1 whose mean is 1/2."""

import math
from pathlib import Path
from typing import Any

from nightlab import Infeasible, Reference, Score
from nightlab.library.formats.constructions import Floats, Size, best_known, instance_text
from nightlab.library.formats.step_functions import (
    convolution,
    draw_curve,
    draw_steps,
    heights_of,
    load,
    read_solution,
    steps_note,
)

__all__ = ["draw", "instance_text", "load", "read_solution", "reference", "score"]

SUM_MAY_MISS = 1e-9


def overlaps(h: Floats) -> Floats:
    """The overlap of h with 1 - h, at every shift."""
    return 2 * convolution(h, 1 - h[::-1]) / len(h)


def score(instance: Size, solution: Any) -> Score:
    h = heights_of(instance, solution, low=0, high=1)
    missed = math.fsum([*h.tolist(), -len(h) / 2])
    if abs(missed) > SUM_MAY_MISS:
        raise Infeasible(f"the {len(h):,} heights must add up to {len(h) / 2:.15g}, and miss that by {missed:+.3g}")
    # Heights can be moved by that much in all to make the sum exact, which adds at most as much to any correlation.
    return Score(float(overlaps(h).max()) + 2 * abs(missed) / len(h), steps_note(h))


def reference(path: Path) -> Reference | None:
    return best_known(__file__, load(path))


def draw(instance: Size, solution: Any, axes: Any) -> None:
    h = heights_of(instance, solution)
    draw_steps(axes, h, (-1, 1), "h")
    draw_curve(axes, overlaps(h), (-2, 2), "overlap with 1 - h, by shift")
