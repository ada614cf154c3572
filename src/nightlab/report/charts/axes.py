"""Scales and places on a chart's axes."""

import math
from collections.abc import Mapping, Sequence
from typing import Literal

from nightlab.report.charts.chart import INK, Axes

Point = tuple[float, float]


def spans_decades(errors: Sequence[float]) -> bool:
    """Whether these need a logarithmic scale."""
    least = min((error for error in errors if error > 0), default=math.inf)
    return bool(errors) and min(errors) >= 0 and 20 * least < max(errors)


def log_scale(axes: Axes, axis: Literal["x", "y"], errors: Sequence[float]) -> None:
    """A logarithmic scale that holds these, with room for an error of 0. Its ticks are plain numbers."""
    least, set_scale = min(error for error in errors if error > 0), axes.set_xscale if axis == "x" else axes.set_yscale
    high = 1.6 * max(errors)
    if min(errors) > 0:
        set_scale("log")
        low = least / 1.6
        ticks = _round_numbers(low, high)
    else:
        floor = 10.0 ** max(math.floor(math.log10(least)), -12)
        set_scale("symlog", linthresh=floor, linscale=0.6)
        low, ticks = -0.25 * floor, [0, *_round_numbers(floor, high)]
    line = axes.xaxis if axis == "x" else axes.yaxis
    line.set_ticks(ticks)
    line.set_major_formatter("{x:g}")
    line.set_ticks([], minor=True)
    axes.set(**{f"{axis}lim": (low, high)})


def _round_numbers(low: float, high: float) -> list[float]:
    """About four to ten of them."""
    decades = math.log10(high) - math.log10(low)
    firsts = (1, 2, 5) if decades < 3.2 else (1, 3) if decades < 5 else (1,)
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1, 1 + int(decades // 10))
    return [tick for power in powers for first in firsts if low <= (tick := float(f"{first}e{power}")) <= high]


def fractions(axes: Axes, points: Sequence[Point]) -> list[Point]:
    """Where points lie, from 0 to 1 along each axis. Ask once everything is drawn."""
    axes.autoscale_view()
    to_axes = (axes.transScale + axes.transLimits).transform
    return [(x, y) for x, y in map(to_axes, points)]


def number_points(axes: Axes, points: Mapping[int, Point]) -> None:
    """Write experiments' numbers beside them: the first, and each further one that has room."""
    taken: list[Point] = []
    for number, (x, y) in zip(points, fractions(axes, [*points.values()]), strict=True):
        if all(abs(x - a) > 0.05 or abs(y - b) > 0.04 for a, b in taken):
            axes.text(x - 0.01, y + 0.01, f"#{number}", transform=axes.transAxes, fontsize=8, ha="right", va="bottom")
            taken.append((x, y))


def name_level(axes: Axes, height: float, name: str) -> None:
    """A dashed line across the chart, which the legend names."""
    axes.axhline(height, color=INK, linewidth=0.8, linestyle="--", label=name, zorder=1)
