"""The Pareto front, in the first two objectives."""

from nightlab.report.charts.axes import number_points
from nightlab.report.charts.chart import BLUE, GREEN, INK, Axes, Chart, label, titled
from nightlab.report.experiments import BETTER, Results
from nightlab.report.sheets import Row
from nightlab.study.summary import Summary


def front(results: Results) -> Chart | None:
    """None unless the study has several objectives."""
    if not (study := results.study) or not study.front:
        return None
    rows: list[Row] = [{"commit": m.id, **m.scores, "confirmed_in": m.confirmed_in} for m in study.front]
    caption = "The programs that no other beats in every objective, on dev."
    title = titled(results, "the Pareto front, dev means")
    return Chart("front", title, lambda axes: _draw(axes, results, study), caption, rows)


def _draw(axes: Axes, results: Results, summary: Summary) -> None:
    x, y = list(summary.objectives)[:2]
    members = [member for member in summary.front if member.scores]
    others = [m for m in members if not summary.champion or m.id != summary.champion.id]
    kinds = (
        ("on dev only", BLUE, "o", [m for m in others if not m.confirmed_in and m.id != summary.start.id]),
        ("confirmed against the start program", GREEN, "o", [m for m in others if m.confirmed_in]),
        ("start program", INK, "s", [m for m in members if m.id == summary.start.id]),
    )
    for name, colour, marker, some in kinds:
        if some:
            xs, ys = [m.scores[x] for m in some], [m.scores[y] for m in some]
            axes.scatter(xs, ys, color=colour, marker=marker, label=name)
    for member in (m for m in members if summary.champion and m.id == summary.champion.id):
        axes.scatter(member.scores[x], member.scores[y], 190, GREEN, marker="*", label="champion")
    axes.margins(0.06)
    axes.set_xlabel(f"{label(results.score_name)} ({BETTER[summary.objectives[x]]})")
    axes.set_ylabel(f"{label(y)} ({BETTER[summary.objectives[y]]})")
    numbers = {e.commit: e.number for e in reversed(results.experiments)}
    confirmed_first = sorted((m for m in members if m.id in numbers), key=lambda m: not m.confirmed_in)
    number_points(axes, {numbers[m.id]: (m.scores[x], m.scores[y]) for m in confirmed_first})
