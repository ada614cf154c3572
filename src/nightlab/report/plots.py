"""The pictures in a study's folder."""

from pathlib import Path
from typing import TYPE_CHECKING

from nightlab.files import write_whole
from nightlab.ledger import Ledger
from nightlab.study.summary import Summary

if TYPE_CHECKING:
    from nightlab.report.charts import Chart

_NAMES = ("progress.png", "front.png")


def existing_plots(folder: Path) -> list[str]:
    """The paths of those that have been drawn."""
    return [str(folder / name) for name in _NAMES if (folder / name).is_file()]


def discard_plots(folder: Path) -> None:
    """Remove them, since the study is about to change."""
    for name in _NAMES:
        (folder / name).unlink(missing_ok=True)


def write_plots(summary: Summary, folder: Path) -> list[str]:
    """Draw them. Gives their paths."""
    if not summary.candidates:
        return []
    from nightlab.report.charts import front, progress  # slow to import
    from nightlab.report.study import read_study

    with Ledger(summary.lab) as ledger:
        results = read_study(ledger, summary.study, summary)
    for chart in filter(None, (progress(results), front(results))):
        _save(chart, folder / f"{chart.name}.png")
    return existing_plots(folder)


def _save(chart: "Chart", path: Path) -> None:
    write_whole(path, *chart.render("png"))
