"""The third autocorrelation inequality: an upper bound from a step function of any sign."""

from pathlib import Path
from typing import Any

from nightlab import Reference, Score
from nightlab.library.formats.constructions import Size, best_known, instance_text
from nightlab.library.formats.step_functions import draw, heights_of, load, peak_score, read_solution

__all__ = ["draw", "instance_text", "load", "public", "read_solution", "reference", "score"]


def public(instance: Size) -> Size:
    return instance | {"signed": True}


def score(instance: Size, solution: Any) -> Score:
    return peak_score(heights_of(instance, solution))


def reference(path: Path) -> Reference | None:
    return best_known(__file__, load(path))
