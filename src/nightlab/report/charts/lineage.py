"""Which candidate came from which."""

from nightlab.report.charts.chart import BLUE, GREY, Axes, Chart, Spot, titled
from nightlab.report.charts.marks import scatter
from nightlab.report.experiments import Experiment, Results
from nightlab.report.sheets import Row, cells


def lineage(results: Results) -> Chart | None:
    """None for a log, and for a study without candidates."""
    if not results.study or len(results.experiments) < 2:
        return None
    depths: list[int] = []
    rows: list[Row] = []
    for e in results.experiments:
        depths.append(0 if e.parent is None else depths[e.parent] + 1)
        place = cells(results, e, "number commit parent") | {"generation": depths[-1]}
        rows.append(place | cells(results, e, "status gain description"))
    caption = "A line joins each candidate to the program that it changed."
    return Chart("lineage", titled(results, "lineage"), lambda axes: _draw(axes, results, depths), caption, rows)


def _descent(results: Results) -> list[Experiment]:
    """From the start program to the champion, or else to the last leader."""
    line = [results.champion] if results.champion else results.leaders[-1:]
    while line and (parent := line[0].parent) is not None:
        line.insert(0, results.experiments[parent])
    return line


def _draw(axes: Axes, results: Results, depths: list[int]) -> list[Spot]:
    from matplotlib.collections import LineCollection

    edges = [
        [(e.parent, depths[e.parent]), (e.number, depths[e.number])] for e in results.marked if e.parent is not None
    ]
    axes.add_collection(LineCollection(edges, colors=GREY, linewidths=0.6))
    if len(line := _descent(results)) > 1:
        name = f"the {'champion' if results.champion else 'leader'}'s descent"
        axes.plot([e.number for e in line], [depths[e.number] for e in line], color=BLUE, linewidth=1.6, label=name)
    for e in line[:: -1 - len(line) // 12]:
        place = (e.number, depths[e.number])
        axes.annotate(f"#{e.number}", place, xytext=(-4, -11), textcoords="offset points", fontsize=8, ha="right")
    axes.locator_params("y", integer=True)
    axes.margins(0.05, 0.1)
    axes.invert_yaxis()
    axes.set_ylabel("generation")
    return scatter(axes, results, [Spot(e.role, e.number, depths[e.number], e.number) for e in results.marked])
