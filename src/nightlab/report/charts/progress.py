"""Progress: every experiment, the line of leaders, and its noise band."""

import re
from typing import Any

from nightlab.report.charts.axes import fractions, log_scale, name_level, spans_decades
from nightlab.report.charts.chart import (
    BLUE,
    GREEN,
    GREY,
    INK,
    Axes,
    Chart,
    Spot,
    gain_axis,
    label,
    score_label,
    titled,
)
from nightlab.report.charts.marks import scatter
from nightlab.report.claims import brief_text
from nightlab.report.experiments import Results
from nightlab.report.sheets import Row, cells, without_empty_columns
from nightlab.report.text import size_of
from nightlab.study.settings import SCORE

_NAMED_STEPS = 6


def progress(results: Results) -> Chart:
    """Every table has this chart. Its title says what was confirmed."""
    subject = "progress"
    if results.hypothesis:
        subject = f"the search; {(results.hypothesis.verdict or 'no verdict').lower().replace('_', ' ')}"
    elif results.study:
        subject = "a hunt" if results.study.hunt else "nothing confirmed"
        if champion := results.study.champion:
            subject = f"{'gain' if results.caveat else 'confirmed'} {brief_text(size_of(champion))}"
    caption = results.noise_source
    if results.in_gains:
        caption += " The gain of a candidate that was dropped early is estimated through the leader that it raced."
    return Chart("progress", titled(results, subject), lambda axes: _draw(axes, results), caption, _rows(results))


def _rows(results: Results) -> list[Row]:
    rows: list[Row] = []
    leader, name = None, "leader_gain" if results.in_gains else "leader_score"
    for e in results.experiments:
        leader = e if e.leads else leader
        line = {name: results.height(leader) if leader else None, "noise": leader.noise if leader else None}
        rows.append(
            cells(results, e, "number commit status score early_score gain") | line | {"description": e.description}
        )
    return without_empty_columns(rows)


def _draw(axes: Axes, results: Results) -> list[Spot]:
    sign = 1 if results.in_gains else results.sign
    heights = {e.number: height for e in results.experiments if (height := results.height(e)) is not None}
    limit, edge = _worst_shown(results, heights, sign)
    if sign < 0 and spans_decades([heights[e.number] for e in results.leaders]) and min(heights.values()) >= 0:
        limit = max(heights.values())
        edge = 2.5 * limit
        log_scale(axes, "y", [*heights.values(), edge])
    spots = []
    for e in results.marked:
        if e.role == "failed":
            spots.append(Spot("failed", e.number, edge, e.number))
        elif e.number in heights and sign * heights[e.number] < sign * limit:
            spots.append(Spot("outside", e.number, edge, e.number))
        elif e.number in heights:
            kind = "noise" if e.role == "leader" and e.number in results.within_noise else e.role
            spots.append(Spot(kind, e.number, heights[e.number], e.number))
    spots = scatter(axes, results, spots)
    name, ringed = ("finalist", results.finalist) if results.study else ("best", results.best)
    if ringed and ringed.number in heights:
        axes.scatter([ringed.number], [heights[ringed.number]], 130, "none", edgecolors=GREEN, label=name, zorder=4)

    last = len(results.experiments) - 0.6
    if leaders := results.leaders:
        xs, ys = [*(e.number for e in leaders), last], [heights[e.number] for e in (*leaders, leaders[-1])]
        axes.step(xs, ys, where="post", color=BLUE, linewidth=1)
        if any(widths := [e.noise or 0.0 for e in (*leaders, leaders[-1])]):
            least, most = results.height_bounds
            low = [max(y - width, least) for y, width in zip(ys, widths, strict=True)]
            high = [min(y + width, most) for y, width in zip(ys, widths, strict=True)]
            name = "seed noise, 95%" if results.study else "what a change of seed gave"
            axes.fill_between(xs, low, high, step="post", color=BLUE, alpha=0.14, linewidth=0, label=name)
    if (start := results.start) and start.number in heights:
        value = "" if results.in_gains else f", {heights[start.number]:.5g}"
        name_level(axes, heights[start.number], f"the {'start' if results.study else 'baseline'}'s score{value}")
    if results.in_gains:
        gain_axis(axes.yaxis, results.relative)
        if results.study and (champion := results.study.champion) and champion.claim.measured_pairs:
            errors = [[champion.gain - champion.interval[0]], [champion.interval[1] - champion.gain]]
            name = "gain on fresh seeds, 95% interval"
            axes.errorbar([last * 1.04], [champion.gain], errors, fmt="s", color=GREEN, capsize=4, label=name)
    elif not heights:
        axes.set_yticks([])
    axes.set_ylabel(_gain_label(results) if results.in_gains else score_label(results))
    if heights and any(spot.kind in ("failed", "outside") for spot in spots):
        _set_apart(axes, (limit + edge) / 2, sign)
    axes.grid(axis="y", linewidth=0.4, alpha=0.5)
    _name_steps(axes, results, {e.number: heights[e.number] for e in results.marked if e.number in heights}, sign)
    return spots


def _gain_label(results: Results) -> str:
    """Short enough for a phone."""
    is_named = results.score_name != SCORE
    return f"gain in {label(results.score_name, 20)}, on dev" if is_named else "gain over the start, on dev"


def _set_apart(axes: Axes, height: float, sign: int) -> None:
    """Beyond this line a mark's height means nothing, so there is no tick."""
    axes.axhline(height, color=GREY, linewidth=0.8, linestyle=":")
    axes.autoscale_view()
    low, high = axes.get_ylim()
    ticks = [tick for tick in axes.get_yticks() if low <= tick <= high and sign * tick > sign * height]
    axes.set_yticks(ticks)


def _worst_shown(results: Results, heights: dict[int, float], sign: int) -> tuple[float, float]:
    """The worst height that is drawn in place, so that one disaster flattens nothing; and where the rest go."""
    merits = sorted(sign * height for height in heights.values())
    if not merits:
        return 0.0, 0.0
    always = [sign * height for n, height in heights.items() if results.experiments[n].role != "rejected"]
    low = min([*always, merits[len(merits) // 2]])
    span = max(merits[-1] - low, *(e.noise or 0.0 for e in results.experiments)) or merits[-1] - merits[0]
    worst = min(merit for merit in merits if merit >= low - 3 * span)
    worst = min([worst, *(sign * heights[e.number] - (e.noise or 0.0) for e in results.leaders)])
    return sign * worst, sign * (worst - 0.07 * ((merits[-1] - worst) or abs(worst) or 1.0))


def _name_steps(axes: Axes, results: Results, heights: dict[int, float], sign: int) -> None:
    """Write the description beside the largest steps, where there is room."""
    places = dict(zip(heights, fractions(axes, [*heights.items()]), strict=True))
    inches = axes.get_position().width * axes.figure.bbox.width / axes.figure.dpi
    taken: list[float] = []
    for number in sorted(results.steps.keys() - results.within_noise, key=lambda n: -results.steps[n])[:_NAMED_STEPS]:
        text = label(re.split(r" [(\u2014]", results.experiments[number].description)[0], 42)
        (x, y), width = places[number], 0.06 * len(text) / inches
        for side, middle in ((-1, y + 0.02 * sign), (1, y - 0.03 * sign)):
            left, right = sorted((x + 0.012 * side, x + (0.012 + width) * side))
            covers = any(left < a < right and abs(b - middle) < 0.02 for a, b in places.values())
            if text and left > 0 and right < 1 and not covers and all(abs(middle - other) > 0.04 for other in taken):
                style: dict[str, Any] = {"ha": "right" if side < 0 else "left", "va": "center", "fontsize": 7.5}
                axes.text(x + 0.012 * side, middle, text, transform=axes.transAxes, color=INK, in_layout=False, **style)
                taken.append(middle)
                break
