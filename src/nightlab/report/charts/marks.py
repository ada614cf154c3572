"""How each role is marked, the same on every chart."""

from collections.abc import Iterable
from typing import NamedTuple

from nightlab.report.charts.chart import BLUE, GREEN, GREY, INK, RED, Axes, Spot
from nightlab.report.experiments import Results


class _Mark(NamedTuple):
    in_study: str
    in_log: str
    marker: str
    colour: str
    size: int
    hollow: bool = False


_MARKS = {
    "rejected": _Mark("rejected (often on few trials)", "not kept", "o", GREY, 14),
    "outside": _Mark("rejected, beyond this chart", "not kept, beyond this chart", "d", GREY, 24),
    "failed": _Mark("failed or invalid", "crashed", "x", RED, 24),
    "duplicate": _Mark("duplicate", "", "_", GREY, 24),
    "refuted": _Mark("led on dev, not confirmed", "", "+", BLUE, 50),
    "front": _Mark("on the Pareto front", "", "D", BLUE, 18),
    "start": _Mark("start program", "baseline", "s", INK, 30),
    "noise": _Mark("leader, within the noise", "kept, within the noise", "o", BLUE, 28, hollow=True),
    "leader": _Mark("leader on dev", "kept", "o", BLUE, 28),
    "earlier": _Mark("earlier champion", "", "*", GREEN, 110, hollow=True),
    "champion": _Mark("champion, on dev", "", "*", GREEN, 170),
}


def scatter(axes: Axes, results: Results, spots: Iterable[Spot]) -> list[Spot]:
    """Mark the spots, and name the axis that counts experiments. Gives them with the topmost last."""
    last = results.champion.number if results.champion else None
    spots = [s._replace(kind="earlier") if s.kind == "champion" and s.number != last else s for s in spots]
    ordered = sorted(spots, key=lambda spot: [*_MARKS].index(spot.kind))
    for kind, mark in _MARKS.items():
        if places := [(spot.x, spot.y) for spot in ordered if spot.kind == kind]:
            name = mark.in_study if results.study else mark.in_log
            xs, ys = zip(*places, strict=True)
            dots = axes.scatter(xs, ys, mark.size, mark.colour, marker=mark.marker, label=name, zorder=3)
            if mark.hollow:
                dots.set(facecolor="white", edgecolor=mark.colour)
    left_out = len(results.experiments) - len(results.marked)
    axes.set_xlabel(
        ("candidate" if results.study else "experiment") + (f" ({left_out:,} are not drawn)" if left_out else "")
    )
    axes.locator_params("x", integer=True, min_n_ticks=1)
    return ordered
