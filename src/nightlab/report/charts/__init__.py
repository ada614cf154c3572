"""Charts of the table of experiments. Each function gives a `Chart`, or None where there is nothing to show."""

from nightlab.report.charts.chart import Chart
from nightlab.report.charts.front import front
from nightlab.report.charts.lineage import lineage
from nightlab.report.charts.networks import (
    architecture_summary,
    learning_curves,
    parameters_vs_error,
    validation_curves,
)
from nightlab.report.charts.progress import progress
from nightlab.report.experiments import Results

__all__ = ["Chart", "charts_of", "front", "lineage", "progress"]


def charts_of(results: Results) -> list[Chart]:
    """Every chart that the table has something for."""
    makers = (progress, front, architecture_summary, parameters_vs_error, learning_curves, validation_curves, lineage)
    return [chart for make in makers if (chart := make(results))]
