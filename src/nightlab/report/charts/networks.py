"""Charts of trained networks: their families, their sizes and their learning curves."""

import math
from collections.abc import Sequence
from statistics import median
from typing import Literal

from nightlab.problem.evaluator import VALIDATION
from nightlab.report.charts.axes import log_scale, number_points, spans_decades
from nightlab.report.charts.chart import BLUE, GREEN, GREY, INK, Axes, Chart, label, score_label, titled
from nightlab.report.experiments import BETTER, Experiment, Results
from nightlab.report.sheets import Row, cells, without_empty_columns
from nightlab.report.wording import amount

_COLOURS = (BLUE, "#e07b00", "#8e44ad", "#00969e", "#a0522d", "#d6479b", "#7a8b00")
_MARKERS = "o^DvP<>"
_MOST_FAMILIES, _MOST_CURVES = 20, 6
_EARLY = " A hollow mark is a candidate that was dropped after a few trials."


def architecture_summary(results: Results) -> Chart | None:
    """The scores in each family of architectures."""
    if not (bests := results.family_bests):
        return None
    rows: list[Row] = []
    for name, best in bests.items():
        everyone, scored = [e for e in results.experiments if e.family == name], results.families[name]
        graphs = {e.architecture.fingerprint for e in everyone if e.architecture}
        rows.append(
            {
                "family": name,
                "experiments": len(everyone),
                "failed": sum(e.role == "failed" for e in everyone),
                "designs": len(graphs) or None,
                "best_score": best.any_score,
                "median_score": median(e.any_score or 0.0 for e in scored),
                "best_commit": best.commit,
                "best_parameters": best.parameters,
                "best_flops": best.flops,
            }
        )
    shown = dict([*bests.items()][:_MOST_FAMILIES])

    def draw(axes: Axes) -> None:
        for place, (name, best) in enumerate(shown.items()):
            _dots(axes, [(e, e.any_score or 0.0, place) for e in results.families[name]], place)
            size = f", {amount(best.parameters)} parameters" if best.parameters else ""
            axes.plot(best.any_score or 0.0, place, "|", color=INK, markersize=20)
            text = f"best {best.any_score:.6g}{size}"
            axes.annotate(text, (1.01, place), xycoords=("axes fraction", "data"), va="center", fontsize=8.5)
            if results.start and results.start.family == name and results.start.any_score is not None:
                _square(axes, results, results.start.any_score, place)
            if results.champion and results.champion.family == name:
                _star(axes, results.champion.any_score or 0.0, place)
        axes.set_yticks(range(len(shown)), [f"{label(name, 24)} ({len(results.families[name])})" for name in shown])
        axes.set(ylim=(len(shown) - 0.4, -0.6), xlabel=score_label(results))
        _scale(axes, "x", results, [e for name in shown for e in results.families[name]])

    source = "by its graph" if results.study else "as the log states it"
    caption = f"Each scored experiment, in its family {source}.{_early_note(results)}"
    title, size = titled(results, "architecture families"), (9, 1.9 + 0.5 * len(shown))
    return Chart("architecture_summary", title, draw, caption, without_empty_columns(rows), size)


def parameters_vs_error(results: Results) -> Chart | None:
    """Size against score, and the best up to each size."""
    sized = [e for e in results.experiments if e.parameters and e.any_score is not None]
    if not sized:
        return None
    frontier: list[Experiment] = []
    for e in sorted(sized, key=lambda e: (e.parameters, -results.sign * (e.any_score or 0.0))):
        if not frontier or results.sign * ((e.any_score or 0.0) - (frontier[-1].any_score or 0.0)) > 0:
            frontier.append(e)
    efficient = {e.number for e in frontier}
    rows: list[Row] = [
        cells(results, e, "number commit status family parameters flops score early_score")
        | {"on_frontier": "yes" if e.number in efficient else "no", "description": e.description}
        for e in sized
    ]

    def draw(axes: Axes) -> None:
        from matplotlib.ticker import LogLocator, NullFormatter

        named = [*results.family_bests][: len(_COLOURS)]
        for place, name in enumerate(named):
            _dots(axes, [(e, e.parameters or 0, e.any_score or 0.0) for e in sized if e.family == name], place, name)
        rest = [(e, e.parameters or 0, e.any_score or 0.0) for e in sized if e.family not in named]
        _dots(axes, rest, None if named else 0, "other" if named else "experiment")
        xs, ys = [e.parameters or 0 for e in frontier], [e.any_score or 0.0 for e in frontier]
        widest = max(e.parameters or 0 for e in sized)
        axes.step([*xs, widest], [*ys, ys[-1]], where="post", color=INK, linewidth=0.8, label="best up to this size")
        if (start := results.start) and start.parameters and start.any_score is not None:
            _square(axes, results, start.parameters, start.any_score)
        if (champion := results.champion) and champion.parameters:
            _star(axes, champion.parameters, champion.any_score or 0.0)
        axes.margins(x=0.08)
        if widest > 10 * xs[0]:
            axes.set_xscale("log")
            axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if widest < 1000 * xs[0] else (1,)))
            axes.xaxis.set_minor_formatter(NullFormatter())
        else:
            axes.locator_params("x", integer=True, min_n_ticks=1)
        axes.xaxis.set_major_formatter(lambda x, _: amount(x) if widest > 1.1 * xs[0] else f"{x:,.0f}")
        axes.set(xlabel="parameters", ylabel=score_label(results))
        _scale(axes, "y", results, sized)
        number_points(axes, {e.number: (e.parameters or 0, e.any_score or 0.0) for e in reversed(frontier)})

    source = "counted from each graph" if any(e.architecture for e in sized) else "as each run reported them"
    caption = f"Parameters are {source}.{_early_note(results)}"
    title = titled(results, f"parameters against {results.score_name}")
    return Chart("parameters_vs_error", title, draw, caption, without_empty_columns(rows))


def learning_curves(results: Results) -> Chart | None:
    """The training loss of the experiments that matter most."""
    caption = "One dev trial of each. A script reports its own loss, so a curve is a diagnostic and no evidence."
    names = "seconds of training", "training loss, self-reported"
    return _curves(results, "learning_curves", ("seconds", "loss"), names, caption)


def validation_curves(results: Results) -> Chart | None:
    """Their scores on the way, where those were measured."""
    caption = "One dev trial of each. Networks that the script handed over while it trained were scored outside it."
    names = "share of the time limit", f"{label(results.score_name, 30)} ({BETTER[results.direction]})"
    return _curves(results, "validation_curves", (f"{VALIDATION}share", f"{VALIDATION}score"), names, caption)


def _curves(results: Results, name: str, series: tuple[str, str], names: tuple[str, str], caption: str) -> Chart | None:
    wanted, (x, y) = [results.start, results.champion, results.best, *results.family_bests.values()], series
    curves = {
        e.number: points
        for e in (*wanted, *results.leaders[:: -1 - len(results.leaders) // _MOST_CURVES])
        if e and e.curve
        if (points := [p for p in zip(e.curve.get(x, []), e.curve.get(y, []), strict=False) if _real(p)])
    }
    if not (curves := dict(sorted([*curves.items()][:_MOST_CURVES]))):
        return None
    rows: list[Row] = [
        {"number": number, "commit": results.experiments[number].commit, x: point[0], y: point[1]}
        for number, points in curves.items()
        for point in points
    ]

    def draw(axes: Axes) -> None:
        colours = iter(_COLOURS)
        for number, points in curves.items():
            e = results.experiments[number]
            colour = INK if e is results.start else GREEN if e is results.champion else next(colours)
            marker = "." if len(points) < 20 else ""
            axes.plot(*zip(*points, strict=True), marker=marker, color=colour, label=_curve_name(e), linewidth=1.2)
        values = [value for points in curves.values() for _, value in points]
        if spans_decades(values):
            log_scale(axes, "y", values)
        axes.set(xlabel=names[0], ylabel=names[1], xlim=(0, None))
        axes.grid(axis="y", linewidth=0.4, alpha=0.5)

    return Chart(name, titled(results, name.replace("_", " ")), draw, caption, rows)


def _curve_name(e: Experiment) -> str:
    return label(f"#{e.number} {e.status}" + (f": {e.description}" if e.number and e.description else ""), 32)


def _real(point: tuple[float, float]) -> bool:
    return all(isinstance(value, int | float) and math.isfinite(value) and abs(value) < 1e30 for value in point)


def _early_note(results: Results) -> str:
    return _EARLY if any(e.early_score is not None for e in results.experiments) else ""


def _dots(axes: Axes, points: Sequence[tuple[Experiment, float, float]], family: int | None, name: str = "") -> None:
    if points:
        colour = GREY if family is None else _COLOURS[family % len(_COLOURS)]
        marker = "o" if family is None else _MARKERS[family % len(_MARKERS)]
        some, xs, ys = zip(*sorted(points, key=lambda point: point[0].score is None), strict=True)
        faces = ["white" if e.score is None else colour for e in some]
        axes.scatter(xs, ys, 30, faces, marker=marker, edgecolors=colour, alpha=0.85, label=label(name, 24), zorder=3)


def _scale(axes: Axes, axis: Literal["x", "y"], results: Results, some: list[Experiment]) -> None:
    if results.direction == "min" and spans_decades(errors := [e.any_score or 0.0 for e in some]):
        log_scale(axes, axis, errors)
    axes.grid(axis=axis, linewidth=0.4, alpha=0.5)


def _square(axes: Axes, results: Results, x: float, y: float) -> None:
    axes.scatter([x], [y], 44, INK, marker="s", label="start program" if results.study else "baseline", zorder=4)


def _star(axes: Axes, x: float, y: float) -> None:
    axes.scatter([x], [y], 190, GREEN, marker="*", label="champion", zorder=4)
