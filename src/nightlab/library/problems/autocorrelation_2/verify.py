"""The second autocorrelation inequality: a lower bound from a step function that is nowhere negative."""

from pathlib import Path
from typing import Any

from nightlab import Reference, Score
from nightlab.library.formats.constructions import Size, best_known, instance_text
from nightlab.library.formats.step_functions import (
    convolution,
    draw,
    heights_of,
    load,
    normalised,
    read_solution,
    steps_note,
)

__all__ = ["draw", "instance_text", "load", "read_solution", "reference", "score"]


def score(instance: Size, solution: Any) -> Score:
    f = normalised(heights_of(instance, solution, low=0))
    c = convolution(f, f)
    squares = 2 * (c * c).sum() + (c[:-1] * c[1:]).sum()
    return Score(float(squares / (3 * c.sum() * c.max())), steps_note(f))


def reference(path: Path) -> Reference | None:
    return best_known(__file__, load(path))
